"""The checks of a release find what they are for. `.ci/release` runs them on the real archives."""

import runpy
from pathlib import Path

import pytest
from packaging.version import Version

import groundwire

ROOT = Path(__file__).parent.parent
CHECKS = runpy.run_path(str(ROOT / ".ci" / "check_release.py"))


def test_the_version_and_the_changelog_agree():
    changelog = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
    assert list(CHECKS["version_faults"](Version(groundwire.__version__), changelog)) == []


@pytest.mark.parametrize(
    ("version", "sections", "fault"),
    [
        ("0.2.0", "0.2.0 0.1.0", None),
        ("0.10.0rc1", "0.10.0rc1 0.9.0", None),
        ("0.2.0.dev0", "Unreleased 0.1.0", None),
        ("0.2.0", "Unreleased 0.1.0", "must begin with '## 0.2.0'"),
        ("0.2.0.dev0", "0.1.0", "must begin with '## Unreleased'"),
        ("0.1.0.dev0", "Unreleased 0.1.0", "does not come after 0.1.0"),
        ("0.2.0", "0.2.0 Unreleased 0.1.0", "below its first"),
    ],
)
def test_a_version_needs_its_section(version, sections, fault):
    changelog = "".join(f"## {section}\n\n### Searching\n\n" for section in sections.split())
    found = list(CHECKS["version_faults"](Version(version), changelog))
    assert [fault in each for each in found] == ([True] if fault else [])


def test_a_missing_file_and_a_stray_one_are_named():
    assert list(CHECKS["content_faults"]("wheel", {"a.py", ".env"}, {"a.py", "network.npz"})) == [
        "The wheel leaves out: network.npz",
        "The wheel should not hold: .env",
    ]
