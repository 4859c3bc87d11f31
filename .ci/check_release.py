"""Check that the archives hold the checkout's files and fit the changelog: check_release.py SDIST WHEEL."""

import re
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

from packaging.utils import parse_wheel_filename
from packaging.version import Version

ROOT = Path(__file__).parents[1]
PACKAGED = ("core/", "plugins/", "integrations/")


def git(*arguments):
    return subprocess.check_output(["git", *arguments], cwd=ROOT, encoding="utf-8")


def version_faults(version, changelog):
    """A development version goes with unreleased changes, and any other with a section of its own."""
    first, *earlier = re.findall(r"^## (\S+)", changelog, re.MULTILINE)
    due = "Unreleased" if version.is_devrelease else str(version)
    if first != due:
        yield f"The version is {version}, so CHANGELOG.md must begin with '## {due}', not '## {first}'."
    if "Unreleased" in earlier:
        yield "CHANGELOG.md has an 'Unreleased' section below its first one."
    elif earlier and version <= (latest := max(map(Version, earlier))):
        yield f"The version {version} does not come after {latest}, which is released."


def content_faults(archive, packed, due):
    if missing := sorted(due - packed):
        yield f"The {archive} leaves out: {', '.join(missing)}"
    if stray := sorted(packed - due):
        yield f"The {archive} should not hold: {', '.join(stray)}"


def faults(sdist, wheel):
    listed = git("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    files = {name for name in listed if (ROOT / name).is_file()}
    with tarfile.open(sdist) as archive:
        packed = {name.partition("/")[2] for name in archive.getnames()}
    yield from content_faults("sdist", packed, files | {"PKG-INFO"})
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    yield from content_faults("wheel", packed, {f.partition("/")[2] for f in files if f.startswith(PACKAGED)})

    version = parse_wheel_filename(Path(wheel).name)[1]
    yield from version_faults(version, (ROOT / "CHANGELOG.md").read_text(encoding="utf-8"))
    if not version.is_devrelease and git("status", "--porcelain"):
        yield "The checkout has changes that are not committed, so no commit would match this release."


if __name__ == "__main__":
    sys.exit("\n".join(faults(*sys.argv[1:])) or 0)
