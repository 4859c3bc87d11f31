"""Processes that share stores, at full size and under faults: python -m tests.benchmarks.fleet"""

import argparse
import itertools
import tempfile
import threading
import time
from pathlib import Path

from groundwire import Web
from tests.support import fleet
from tests.support.providers import MockProvider
from tests.support.services import PostgresServer, RedisServer


def identical_calls(brave, settings):
    brave.delay = 0.2
    outcomes = fleet.crowd(settings, 8, 50, identical=True)
    return f"8 x 50 calls: {dict(outcomes)}; {len(brave.queries)} request"


def race_for_a_cap(brave, settings):
    outcomes = fleet.crowd({**settings, "budget": {"calls_per_day": 100}}, 8, 50)
    return f"8 x 50 calls for a cap of 100: {dict(outcomes)}; {len(brave.queries)} requests"


def pacing(brave, settings):
    settings["providers"]["brave"]["rate_per_second"] = 20
    arrivals = []
    brave.delay = lambda _: arrivals.append(time.monotonic())
    outcomes = fleet.crowd(settings, 8, 25)
    rate = (len(arrivals) - 1) / (arrivals[-1] - arrivals[0])
    busiest = max(sum(start <= other < start + 1 for other in arrivals) for start in arrivals)
    return f"8 x 25 calls at 20 a second: {dict(outcomes)}; {rate:.1f} a second, {busiest} in the busiest"


def rest(brave, settings):
    brave.fail = "no_credit"
    with MockProvider("tavily") as tavily:
        settings["providers"]["tavily"] = tavily.settings
        fleet.crowd(settings, 1, 1)
        outcomes = fleet.crowd(settings, 8, 50)
    return f"8 x 50 calls after one found no credit: {dict(outcomes)}; {len(brave.queries) - 1} more asked it"


def dead_lease_holder(brave, settings):
    asked = threading.Event()
    brave.fail = lambda _: None if asked.is_set() else asked.set() or "hang"
    with fleet.started(settings, fleet.search_at_once, [(["same"],)]):
        asked.wait()
    killed = time.monotonic()
    with Web(**settings) as web:
        web.search("same")
    return f"the next caller was answered {time.monotonic() - killed:.1f} s after the kill"


def kills(_, settings):
    returned = fleet.kill_under_load(settings, 100, at_once=4)
    missing = fleet.unrecorded(settings, returned)
    return (
        f"100 kills: {len(missing)} of {len(returned)} calls unrecorded; {fleet.integrity(settings['home'])}"
    )


def full_disk(_, settings):
    [(returned, errors)] = fleet.together(settings, fleet.fill_the_disk, [(3_000_000,)])
    missing = fleet.unrecorded(settings, returned)
    return (
        f"{len(missing)} of {len(returned)} calls unrecorded, {len(errors)} errors; "
        f"{fleet.integrity(settings['home'])}"
    )


def restart_of(service, down_for):
    def restart(_, settings):
        outcomes, returned = fleet.restart_under_load(settings, service, down_for, processes=4, calls=200)
        return f"down {down_for} s: {dict(outcomes)}; {len(fleet.unrecorded(settings, returned))} unrecorded"

    return restart


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="the trials to run; by default all")
    only = parser.parse_args().only
    with RedisServer() as redis, PostgresServer(fsync=True) as postgres:
        stores = {
            "sqlite": dict,
            "redis": lambda: {"cache": redis.fresh()},
            "postgres": lambda: {"records": postgres.fresh()},
        }
        trials = [
            *itertools.product((identical_calls, pacing, rest, dead_lease_holder), ("sqlite", "redis")),
            *itertools.product((race_for_a_cap, kills), ("sqlite", "postgres")),
            (full_disk, "sqlite"),
            (restart_of(redis, 1), "redis"),
            (restart_of(postgres, 1), "postgres"),
            (restart_of(postgres, 8), "postgres"),
        ]
        for trial, store in trials:
            if only and trial.__name__ not in only:
                continue
            with MockProvider("brave") as brave, tempfile.TemporaryDirectory() as home:
                result = trial(brave, fleet.settings_for(brave, Path(home), **stores[store]()))
            print(f"{trial.__name__}, {store}: {result}", flush=True)


if __name__ == "__main__":
    main()
