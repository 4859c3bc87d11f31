"""List the locked dependencies that have no wheel for a platform: python .ci/missing_wheels.py.

The README's table of platforms comes from this. Only the newest system of each kind is considered.
"""

import tomllib
from collections import defaultdict
from itertools import product
from pathlib import Path

from packaging import tags
from packaging.markers import Marker
from packaging.utils import parse_wheel_filename

PYTHONS = (11, 12, 13, 14)


def linux(libc, machine):
    newer = {"glibc": [f"manylinux_2_{n}" for n in range(5, 50)], "musl": ["musllinux_1_1", "musllinux_1_2"]}
    older = ["manylinux1", "manylinux2010", "manylinux2014"] if libc == "glibc" else []
    return "linux", "Linux", machine, [f"{kind}_{machine}" for kind in newer[libc] + older]


PLATFORMS = {
    "Linux glibc x86-64": linux("glibc", "x86_64"),
    "Linux glibc ARM": linux("glibc", "aarch64"),
    "Linux musl x86-64": linux("musl", "x86_64"),
    "Linux musl ARM": linux("musl", "aarch64"),
    "macOS Intel": ("darwin", "Darwin", "x86_64", list(tags.mac_platforms((26, 0), "x86_64"))),
    "macOS ARM": ("darwin", "Darwin", "arm64", list(tags.mac_platforms((26, 0), "arm64"))),
    "Windows x64": ("win32", "Windows", "AMD64", ["win_amd64"]),
    "Windows ARM": ("win32", "Windows", "ARM64", ["win_arm64"]),
}


def needed(packages, dependencies, environment, seen):
    """Yield the packages that these dependencies bring on one platform."""
    for wanted in dependencies:
        if "marker" in wanted and not Marker(wanted["marker"]).evaluate(environment):
            continue
        [package] = [p for p in packages[wanted["name"]] if wanted.get("version") in (None, p["version"])]
        for extra in (None, *wanted.get("extra", ())):
            if (wanted["name"], extra) not in seen:
                seen.add((wanted["name"], extra))
                further = (
                    package["optional-dependencies"][extra] if extra else package.get("dependencies", ())
                )
                yield package
                yield from needed(packages, further, environment, seen)


def has_wheel(package, usable):
    names = (wheel["url"].rpartition("/")[2] for wheel in package.get("wheels", ()))
    return any(parse_wheel_filename(name)[3] & usable for name in names)


def main():
    packages = defaultdict(list)
    for package in tomllib.loads((Path(__file__).parents[1] / "uv.lock").read_text("utf-8"))["package"]:
        packages[package["name"]].append(package)
    [own] = packages["groundwire"]
    extras = {name: each for name, each in own["optional-dependencies"].items() if name != "all"}
    gaps = defaultdict(set)
    for (name, (platform, system, machine, kinds)), minor in product(PLATFORMS.items(), PYTHONS):
        usable = {
            *tags.cpython_tags((3, minor), [f"cp3{minor}"], kinds),
            *tags.compatible_tags((3, minor), f"cp3{minor}", kinds),
        }
        environment = {
            "python_version": f"3.{minor}",
            "python_full_version": f"3.{minor}.0",
            "sys_platform": platform,
            "platform_system": system,
            "platform_machine": machine,
            "os_name": "nt" if platform == "win32" else "posix",
        }
        in_base = set()
        for part, dependencies in {"base": own["dependencies"], **extras}.items():
            seen = in_base if part == "base" else in_base.copy()
            for package in needed(packages, dependencies, environment, seen):
                if not has_wheel(package, usable):
                    source = "" if "sdist" in package else " (no sdist either)"
                    gaps[name, part, f"{package['name']} {package['version']}{source}"].add(f"3.{minor}")
    for gap, pythons in sorted(gaps.items()):
        print(*gap, " ".join(sorted(pythons)), sep=" | ")


if __name__ == "__main__":
    main()
