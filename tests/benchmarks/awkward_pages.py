"""Time pages that misbehave, each in a new process capped at 1 GiB, while small fetches go on beside it.

    python -m tests.benchmarks.awkward_pages [NAME ...]

It needs Linux. The deadline is the default 30 s, and 120 s where many copies are fetched at once.
"""

import os
import statistics
import sys
import tempfile

from tests.support.awkward import fetch_under_cap, serve_awkward_pages
from tests.support.server import Server


def main():
    os.environ["no_proxy"] = "*"
    with Server() as site:
        urls = serve_awkward_pages(site)
        cases = {name: [url] for name, url in urls.items()}
        for name, copies in (
            ("endless", 40),
            ("bomb", 40),
            ("brotli-bomb", 40),
            ("zstd-bomb", 40),
            ("20mb", 20),
        ):
            cases[f"{copies}x-{name}"] = [f"{urls[name]}?{copy}" for copy in range(copies)]
        cases["all"] = [url for name, url in urls.items() if not name.startswith(("drip", "office"))]
        cases["all-office"] = [url for name, url in urls.items() if name.startswith("office")]
        print(
            f"{'page':18}{'outcome':20}{'seconds':>8}{'CPU s':>7}{'peak MB':>9}{'worker MB':>11}"
            "   others' median ms  worst ms"
        )
        for name in sys.argv[1:] or cases:
            with tempfile.TemporaryDirectory() as home:
                run = fetch_under_cap(site, cases[name], timeout=120 if "x-" in name else 30, home=home)
            outcome = "+".join(sorted({page["outcome"] for page in run["pages"]}))
            seconds, others = max(page["seconds"] for page in run["pages"]), run["others"]
            print(
                f"{name:18}{outcome:20}{seconds:8.2f}{run['cpu']:7.2f}{run['peak_bytes'] / 1e6:9.0f}"
                f"{run['worker_bytes'] / 1e6:11.0f}"
                f"{statistics.median(others) * 1000:20.0f}{max(others) * 1000:10.0f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
