"""Forks, pools, gevent and trio."""

import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import trio

from groundwire.testing import FakeWeb, ScriptedModel
from tests.support.pdfs import pdf as make_pdf
from tests.support.processes import run_python
from tests.support.providers import Hit

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

PATCH = "from gevent import monkey; monkey.patch_all()\n"
QUIET = "import warnings; warnings.simplefilter('ignore')\n"


@pytest.fixture
def program(brave):
    brave.hits = lambda text: [Hit(url=f"https://a.example/{text}", title=text)]
    settings = f"providers={{'brave': {brave.settings!r}}}, fetch={{'allow_private': ['127.0.0.1']}}"
    return f"import groundwire, os, sys, threading, time\nweb = groundwire.Web({settings})\n"


@pytest.mark.parametrize("delay", [0.005, 0.03, 0.1, 0.25])
def test_a_child_forked_during_the_first_call_works(program, site, delay):
    url = site.page("/p", "<p>The ferry leaves at nine every morning, and returns at five.</p>")
    code = f"""
import faulthandler
def both(name):
    return web.search(name)[0].title == name and "ferry" in web.fetch({url!r}, fresh=True).content
parent = threading.Thread(target=both, args=["parent"])
parent.start()
time.sleep({delay})
if not os.fork():
    faulthandler.dump_traceback_later(60, exit=True)
    os._exit(not both("child"))
parent.join()
print(os.wait()[1], both("again"))
"""
    assert run_python(QUIET + program + code) == "0 True\n"


@pytest.mark.parametrize("patched_late", [False, True])
def test_greenlets_search_fetch_and_fork(program, brave, site, patched_late):
    brave.delay = 0.02
    page = site.page("/p", "<p>The ferry leaves at nine every morning, and returns at five.</p>")
    pdf = site.page("/d", make_pdf("The tide turns at noon."), "application/pdf")
    code = f"""
import asyncio, gevent
def work(n):
    assert web.search(f"q{{n}}")[0].title == f"q{{n}}"
    return asyncio._get_running_loop()
print({{job.get() for job in [gevent.spawn(work, n) for n in range(40)]}})
print("ferry" in web.fetch({page!r}).content, "noon" in web.fetch({pdf!r}).content)
print(asyncio.run(web.asearch("own"))[0].title, flush=True)
if not os.fork():
    os._exit(web.search("child")[0].title != "child")
print(os.wait()[1], web.search("parent")[0].title)
"""
    start = program + PATCH if patched_late else PATCH + program
    assert run_python(QUIET + start + code) == "{None}\nTrue True\nown\n0 parent\n"
    assert len(brave.requests) == 43


def test_gunicorn_with_gevent_workers_and_a_preloaded_web(program, tmp_path):
    (tmp_path / "site_app.py").write_text(
        f"""{program}web.search("warm")
def app(environ, start):
    title = web.search(environ["PATH_INFO"][1:])[0].title
    start("200 OK", [])
    return [title.encode()]
"""
    )
    with socket.create_server(("127.0.0.1", 0), backlog=64) as listener:
        url, bind = f"http://127.0.0.1:{listener.getsockname()[1]}", f"fd://{listener.fileno()}"
        command = [sys.executable, "-m", "gunicorn", "-k", "gevent", "-w2", "--preload", "-b", bind]
        server = subprocess.Popen(
            [*command, "site_app:app"], cwd=tmp_path, pass_fds=[listener.fileno()], stderr=subprocess.DEVNULL
        )
    try:
        with httpx.Client(timeout=60) as client, ThreadPoolExecutor(20) as pool:
            titles = list(pool.map(lambda n: client.get(f"{url}/q{n}").text, range(40)))
    finally:
        server.terminate()
        server.wait()
    assert titles == [f"q{n}" for n in range(40)]


@pytest.mark.parametrize(("pool", "workers"), [("gevent", 40), ("prefork", 2)])
def test_a_celery_worker_with_a_preloaded_web(program, brave, site, redis_server, tmp_path, pool, workers):
    celery = pytest.importorskip("celery")
    brave.delay = 0.02
    page = site.page("/p", "<p>The ferry leaves at nine every morning, and returns at five.</p>")
    options = {"broker": redis_server.url, "backend": redis_server.url, "task_default_queue": pool}
    (tmp_path / "jobs.py").write_text(
        f"""{program}web.search("warm")
import celery
app = celery.Celery("jobs", **{options!r})
@app.task
def look_up(query):
    talk = web.conversation()
    return talk.search(query)[0].title, "ferry" in talk.fetch({page!r}).content, len(talk.sources())
"""
    )
    command = [sys.executable, "-m", "celery", "-A", "jobs", "worker", "-P", pool, f"-c{workers}"]
    worker = subprocess.Popen([*command, "--without-mingle", "--without-gossip"], cwd=tmp_path)
    try:
        with celery.Celery(set_as_current=False, **options) as client:
            jobs = [client.send_task("jobs.look_up", [f"q{n}"]) for n in range(40)]
            assert [job.get(60) for job in jobs] == [[f"q{n}", True, 2] for n in range(40)]
    finally:
        worker.terminate()
        worker.wait(60)
    assert (len(brave.requests), worker.returncode) == (41, 0)


def test_trio_searches_verifies_and_cancels(brave, web_on):
    async def main():
        async with web_on(brave) as web:
            talk = web.conversation()
            hit = (await talk.asearch("tea"))[0]
            assert (await talk.averify(f"See [this]({hit.url}).")).citations
            brave.fail = "hang"
            async with trio.open_nursery() as nursery:
                nursery.start_soon(talk.asearch, "coffee")
                while len(brave.requests) < 2:  # noqa: ASYNC110
                    await trio.sleep(0.01)
                nursery.cancel_scope.cancel()
        return web

    assert [record.outcome for record in trio.run(main).records()] == ["cancelled", "ok"]


def test_trio_asks_and_searches_in_batches_with_callbacks_of_its_own():
    web, heard = FakeWeb(models={"m": ScriptedModel("It is a leaf.")}), []

    async def hear(item):
        await trio.lowlevel.checkpoint()
        heard.append(item)

    async def main():
        await web.conversation().aask("What is tea?", model="m", on_text=hear)
        await web.asearch_many(["a"], on_progress=hear)

    trio.run(main)
    assert (heard[0], heard[1].query) == ("It is a leaf.", "a")
