"""Worker processes that share stores, and the trials that the tests run small and the benchmarks in full."""

import asyncio
import itertools
import multiprocessing
import os
import random
import sqlite3
import time
from collections import Counter
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from groundwire import GroundwireError, StoreError, Web

PATIENCE = 90

# Workers are forked from a server that has done the slow imports, and has no thread.
_forks = "forkserver" in multiprocessing.get_all_start_methods()
_processes = multiprocessing.get_context("forkserver" if _forks else "spawn")
if _forks:
    _processes.set_forkserver_preload(
        [
            "groundwire._net.service_client",
            "groundwire._search.service",
            "groundwire._web.web",
            "groundwire_plugins.caches.redis",
            "groundwire_plugins.records.postgres",
            "groundwire_plugins.records.sqlite",
            __name__,
        ]
    )


def settings_for(provider, home, **more):
    """Return the arguments of a `Web` that asks only this mock, and is patient with a busy machine."""
    return {
        "config": os.devnull,
        "home": str(home),
        "providers": {provider.name: provider.settings},
        "search": {"timeout": PATIENCE},
        **more,
    }


class Worker:
    """Runs `job(web, pipe, *arguments)` in a process, once `go` is called."""

    def __init__(self, settings, job, *arguments):
        self.pipe, theirs = _processes.Pipe()
        self.process = _processes.Process(target=_work, args=(settings, job, theirs, arguments), daemon=True)
        self.process.start()
        theirs.close()

    def receive(self, patience=PATIENCE):
        assert self.pipe.poll(patience), "the worker fell silent"
        return self.pipe.recv()

    def go(self):
        self.pipe.send("go")

    def kill(self):
        """Kill it, and return what it had sent that was not yet received."""
        self.process.kill()
        self.process.join()
        messages = []
        with self.pipe, suppress(EOFError, OSError):
            while True:
                messages.append(self.pipe.recv())
        return messages


def _work(settings, job, pipe, arguments):
    with Web(**settings) as web:
        web.active_providers()
        pipe.send("ready")
        pipe.recv()
        result = job(web, pipe, *arguments)
    pipe.send(result)


@contextmanager
def started(settings, job, each_arguments):
    """Let a worker for each tuple of arguments begin at the same moment, with its stores not yet open."""
    workers = [Worker(settings, job, *arguments) for arguments in each_arguments]
    try:
        for worker in workers:
            worker.receive()
        for worker in workers:
            worker.go()
        yield workers
    finally:
        for worker in workers:
            worker.kill()


def together(settings, job, each_arguments, patience=PATIENCE):
    """Return each worker's result."""
    with started(settings, job, each_arguments) as workers:
        return [worker.receive(patience) for worker in workers]


async def outcome_of(call):
    try:
        await call
    except GroundwireError as error:
        return error.code
    return "ok"


def search_at_once(web, _, queries):
    async def search_all():
        return Counter(await asyncio.gather(*(outcome_of(web.asearch(query)) for query in queries)))

    return asyncio.run(search_all())


def crowd(settings, processes, calls, *, identical=False):
    """Have each process make its calls all at once, and count the outcomes."""
    queries = [["same" if identical else f"query {p} {n}" for n in range(calls)] for p in range(processes)]
    return sum(together(settings, search_at_once, [(each,) for each in queries]), Counter())


def search_until_told(web, pipe, name, in_flight=8):
    """Send the query of each call as it returns. A third of the calls repeat another's query."""
    numbers, outcomes = itertools.count(), Counter()

    async def keep_searching():
        while not pipe.poll():
            number = next(numbers)
            query = f"query {name} {number if number % 3 else 0}"
            outcome = await outcome_of(web.conversation(f"{name} {number}").asearch(query))
            outcomes[outcome] += 1
            if outcome == "ok":
                pipe.send(f"{name} {number}")

    async def main():
        await asyncio.gather(*(keep_searching() for _ in range(in_flight)))

    asyncio.run(main())
    return outcomes


def unrecorded(settings, conversations):
    """Return the conversations that have no whole record."""
    with Web(**settings) as web:
        recorded = {r.conversation for r in web.records() if r.outcome == "ok" and r.sources and r.text}
    return set(conversations) - recorded


def integrity(home):
    """Return SQLite's verdict on each database in the folder."""
    verdicts = {}
    for path in Path(home).glob("*.sqlite3"):
        with closing(sqlite3.connect(path)) as connection:
            verdicts[path.name] = connection.execute("PRAGMA integrity_check").fetchone()[0]
    return verdicts


def kill_under_load(settings, kills, at_once=2):
    """Kill workers at random moments, a fifth of them as they start. Return the calls that had ended."""
    chance, returned = random.Random(7), []
    for first in range(0, kills, at_once):
        with started(settings, search_until_told, [(f"w{first + n}",) for n in range(at_once)]) as workers:
            for worker in workers:
                if chance.random() > 0.2:
                    returned.append(worker.receive())
                time.sleep(chance.uniform(0, 0.1))
                returned += worker.kill()
    return returned


def restart_under_load(settings, service, down_for, processes=2, calls=20):
    """Restart a server between two runs of good calls. Return the outcomes and the calls that succeeded."""
    returned, outcomes = [], Counter()

    def listen(workers, seconds):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            returned.extend(worker.receive() for worker in workers if worker.pipe.poll(0.001))

    with started(settings, search_until_told, [(f"w{n}",) for n in range(processes)]) as workers:
        returned += [worker.receive() for worker in workers for _ in range(calls)]
        service.stop()
        listen(workers, down_for)
        service.start()
        listen(workers, 0.2)
        returned += [worker.receive() for worker in workers for _ in range(calls)]
        for worker in workers:
            worker.go()
            while isinstance(message := worker.receive(), str):
                returned.append(message)
            outcomes += message
    return outcomes, returned


def fill_the_disk(web, _, limit):
    """Search until files may grow no more, and again once they may. Return who succeeded, and the errors."""
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, before[1]))
    returned, errors = [], []
    for number in range(limit // 1000):
        try:
            web.conversation(str(number)).search(f"query {number}")
            returned.append(str(number))
        except StoreError as error:
            errors.append(str(error))
            if len(errors) == 10:
                break
    resource.setrlimit(resource.RLIMIT_FSIZE, before)
    web.conversation("after").search("after")
    return [*returned, "after"], errors
