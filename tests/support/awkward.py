"""Pages that hang, flood or crash a careless client, and a process of limited memory that fetches them."""

import asyncio
import itertools
import json
import subprocess
import sys
import time
import zlib
from pathlib import Path

import brotli
import psutil

from groundwire import GroundwireError, Web
from groundwire._base.zstd import zstd
from tests.support import office, pdfs
from tests.support.sites import article, cut_short, gzip_bomb, long_article, redirect, streaming

MEMORY_CAP = 1 << 30
BINARY = "application/octet-stream"
ENDING = "The vault code is heron."


def _bombs():
    """Each holds 1 GB or more, and asks for the largest window that its coding allows on the web."""
    spaces, packer = b" " * 10_000_000, brotli.Compressor(quality=2, lgwin=24)
    in_brotli = b"".join([*(packer.process(spaces) for _ in range(100)), packer.finish()])
    in_zstd = zstd.compress(spaces * 4, options={zstd.CompressionParameter.window_log: 23}) * 100
    return {
        "deflate": ("deflate", gzip_bomb()[10:]),
        "brotli": ("br", in_brotli),
        "zstd": ("zstd", in_zstd),
        "stacked": ("gzip, zstd, br", brotli.compress(zstd.compress(gzip_bomb()))),
    }


def serve_awkward_pages(site):
    """Add the pages to a server, and return their URLs by name."""
    gzip, many = {"Content-Encoding": "gzip"}, [f"Page {number} of the ledger." for number in range(1999)]
    big = long_article(20_000_000, ENDING).encode()
    site.routes |= {
        "/endless": streaming(lambda: itertools.repeat(b"<p>more</p>" * 20_000)),
        "/drip": streaming(lambda: itertools.repeat(b"x"), pause=0.1),
        # In pieces, or the server would stall the other calls by buffering whole copies.
        "/20mb": streaming(lambda: (big[at : at + 200_000] for at in range(0, len(big), 200_000))),
        "/loop": redirect("/loop"),
        "/cut": cut_short,
    }
    site.page("/small", article())
    site.page("/bomb", gzip_bomb(), headers=gzip)
    site.page(
        "/double-bomb", zlib.compress(gzip_bomb(), wbits=31), headers={"Content-Encoding": "gzip, gzip"}
    )
    for name, (coding, body) in _bombs().items():
        site.page(f"/{name}-bomb", body, headers={"Content-Encoding": coding})
    site.page("/nested", f"<!doctype html><title>Deep</title>{'<div>' * 20_000}<p>{ENDING}</p>")
    site.page("/dense", article("</p><p>".join(["Tide."] * 490_000 + [ENDING])))
    site.page("/long-pdf", pdfs.pdf(*many, ENDING), "application/pdf")
    site.page("/broken-pdf", pdfs.pdf("whole")[:60], "application/pdf")
    site.page("/office-far-cell", office.far_corner(ENDING), BINARY)
    site.page("/office-diagonal", office.diagonal(), BINARY)
    site.page("/office-long-xlsx", office.long_sheet(60_000), BINARY)
    site.page("/office-long-docx", office.docx("".join(map(office.paragraph, [*many * 25, ENDING]))), BINARY)
    site.page("/office-zip-bomb", office.zip_bomb(), BINARY)
    site.page("/office-tag-flood", office.tag_flood(), BINARY)
    site.page("/office-entities", office.entity_bomb(), BINARY)
    site.page("/office-locked", office.compound_file("EncryptedPackage"), BINARY)
    return {path[1:]: site.url + path for path in site.routes if path != "/small"}


def fetch_under_cap(site, urls, *, timeout, home):
    """Fetch the URLs at once in a new process. Return the outcomes, peak memory and other calls' times."""
    job = json.dumps({"address": site.address, "urls": urls, "timeout": timeout, "home": str(home)})
    done = subprocess.run([sys.executable, "-m", __name__, job], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


async def _outcome(web, url):
    started = time.perf_counter()
    try:
        page = await web.afetch(url, fresh=True)
        seconds = time.perf_counter() - started
        end = await web.afetch(url, start=max(page.total_chars - 100, 0))
        return {"outcome": "ok", "text": end.content, "seconds": seconds}
    except GroundwireError as error:
        return {"outcome": error.code, "text": str(error), "seconds": time.perf_counter() - started}


async def _run(address, urls, timeout, home):
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    settings = {"allow_private": [address], "rate_per_host": 0, "timeout": timeout}
    async with Web(home=home, fetch=settings) as web:
        small = f"http://{address}/small"
        await web.afetch(small, fresh=True)
        cpu = time.process_time()
        awkward, others = asyncio.gather(*(_outcome(web, url) for url in urls)), []
        while not awkward.done():
            started = time.perf_counter()
            await web.afetch(small, fresh=True)
            others.append(time.perf_counter() - started)
            await asyncio.wait([awkward], timeout=0.02)
        cpu = time.process_time() - cpu
    # A worker that was stopped is known only to `getrusage`.
    stopped = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
    worker = max([stopped, *(_peak(child.pid) for child in psutil.Process().children())])
    return {
        "pages": awkward.result(),
        "others": others,
        "peak_bytes": _peak("self"),
        "worker_bytes": worker,
        "cpu": cpu,
    }


def _peak(process):
    """The peak in `getrusage` would be the parent's, which a child inherits."""
    return int(Path(f"/proc/{process}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024


if __name__ == "__main__":
    print(json.dumps(asyncio.run(_run(**json.loads(sys.argv[1])))))
