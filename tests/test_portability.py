"""The library runs without the calls that only POSIX has, and never relies on the default encoding."""

import os

from tests.support.pdfs import pdf
from tests.support.processes import run_python

WITHOUT_POSIX = """
import os, signal, sys, warnings

# These choose their POSIX side by the platform's name, so they load first.
import asyncio, mcp, shutil, subprocess, tempfile

for module, names in {
    os: "fork register_at_fork getuid geteuid getgid fchmod killpg setsid nice"
    " pread pwrite mkfifo O_NOFOLLOW O_NONBLOCK O_DIRECTORY",
    signal: "SIGHUP SIGALRM SIGUSR1 SIGPIPE alarm setitimer",
    asyncio.SelectorEventLoop: "add_signal_handler",
}.items():
    for name in filter(vars(module).__contains__, names.split()):
        delattr(module, name)
sys.modules.update(dict.fromkeys(["fcntl", "resource", "pwd", "grp", "termios", "uvloop"]))
warnings.filterwarnings("error", category=EncodingWarning, module="groundwire")

import groundwire_cli, groundwire_gateway, groundwire_mcp
from groundwire import Web

provider, key, site, folder = sys.argv[1:]
brave = {"brave": {"base_url": provider, "api_key": key}}
with Web(providers=brave, fetch={"allow_private": [site]}) as web:
    talk = web.conversation()
    print(talk.search("tea")[0].title, talk.search("tea").cached)
    print(talk.fetch(f"http://{site}/page").content, talk.fetch(f"http://{site}/paper").content)
    print(talk.verify(f"[Tea](http://{site}/page)").citations[0].seen)
    groundwire_gateway.create_app(web), groundwire_mcp.create_app(web)
with Web(providers={"folder": {"path": folder}}) as web:
    print(web.fetch(web.search("oolong")[0].url).content)
sys.stderr = sys.stdout  # The command reports there.
groundwire_cli.main(["sources", "export", "-o", os.path.join(folder, "out.jsonl")], standalone_mode=False)
"""


def test_search_fetch_and_verify_need_no_posix_call(brave, site, tmp_path):
    site.page("/page", "<title>Tea</title><main><p>Steep green tea for two minutes.</p></main>")
    site.page("/paper", pdf("Black tea takes four."), "application/pdf")
    (tmp_path / "thé noir.md").write_text("Oolong lies between the two.", encoding="utf-8")
    printed = run_python(
        WITHOUT_POSIX,
        *(brave.url, brave.settings["api_key"], site.address, tmp_path),
        env=os.environ | {"PYTHONWARNDEFAULTENCODING": "1", "PYTHONWARNINGS": "ignore"},
    )
    for expected in "Title 1 True", "two minutes", "takes four", "\nread\n", "Oolong lies":
        assert expected in printed
    assert "oolong" in (tmp_path / "out.jsonl").read_text(encoding="utf-8")
