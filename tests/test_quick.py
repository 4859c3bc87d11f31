"""The list of slow tests stays true as tests are moved and renamed."""

import re
from fnmatch import filter as matching

from tests.conftest import SLOW, TESTS


def test_each_pattern_names_something():
    names = []
    for path in TESTS.rglob("test_*.py"):
        file = path.relative_to(TESTS).as_posix()
        tests = re.findall(r"(?:def|class) ([Tt]est\w+)", path.read_text(encoding="utf-8"))
        names += [file, *(f"{file}::{test}" for test in tests)]
    assert [pattern for pattern in SLOW if not matching(names, pattern)] == []
