"""Time groundwire beside its peers, and through each of its interfaces."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from tests.benchmarks.speed import report
from tests.benchmarks.speed.peers import WORKLOADS
from tests.benchmarks.speed.stage import open_stage, real_pages


def through_interfaces(stage, scale):
    command = [sys.executable, "-m", "tests.benchmarks.speed.interfaces", str(scale)]
    return json.loads(
        subprocess.check_output(command, env=stage.environment("now" if scale == 1 else "large"))
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a folder with pages-mixed-dev.jsonl.xz")
    parser.add_argument(
        "--only", nargs="+", choices=[*WORKLOADS, "interfaces"], default=[*WORKLOADS, "interfaces"]
    )
    parser.add_argument("--chart", type=Path, help="write the chart to this SVG file")
    options = parser.parse_args()

    with open_stage(real_pages(options.data, 120)) as stage:
        rows = [row for name, work in WORKLOADS.items() if name in options.only for row in work(stage)]
        print(f"\n{report.peers_table(rows)}\n", flush=True)
        if options.chart:
            options.chart.write_text(report.chart(rows), encoding="utf-8")
        if "interfaces" in options.only:
            print(report.interfaces_table(through_interfaces(stage, 1), through_interfaces(stage, 10)))


if __name__ == "__main__":
    main()
