"""Time groundwire beside its peers, and through each of its interfaces."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from tests.benchmarks.speed import report
from tests.benchmarks.speed.peers import WORKLOADS
from tests.benchmarks.speed.stage import open_stage, real_pages

PARTS = [*WORKLOADS, "interfaces", "crowds"]


def measured(stage, module, provider, *arguments):
    command = [sys.executable, "-m", f"tests.benchmarks.speed.{module}", *arguments]
    return json.loads(subprocess.check_output(command, env=stage.environment(provider)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a folder with pages-mixed-dev.jsonl.xz")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--chart", type=Path, help="write the chart to this SVG file")
    options = parser.parse_args()

    with open_stage(real_pages(options.data, 120)) as stage:
        rows = [row for name, work in WORKLOADS.items() if name in options.only for row in work(stage)]
        print(f"\n{report.peers_table(rows)}\n", flush=True)
        if options.chart:
            options.chart.write_text(report.chart(rows), encoding="utf-8")
        if "interfaces" in options.only:
            usual, large = (
                measured(stage, "interfaces", "now", "1"),
                measured(stage, "interfaces", "large", "10"),
            )
            print(f"{report.interfaces_table(usual, large)}\n")
        if "crowds" in options.only:
            print(report.crowds_table(measured(stage, "crowds", "slow")))


if __name__ == "__main__":
    main()
