import copy
import json
import logging
import random
import subprocess
import sys
from contextlib import suppress

import pytest

from groundwire import FetchError, read_document
from tests.plugins.sites import pages
from tests.support.sites import article

ODD = [None, True, -1, 1e300, "", "\ud800", "http://[", [], [None], {}, {"a": []}]
DATA = {
    "issue": (pages.issue(total=9), lambda data: pages.github(payload=data)),
    "file": (
        {"path": "a.py", "blob": {"rawLines": pages.CODE, "richText": "<p>a"}},
        lambda data: pages.github(payload=data),
    ),
    "reddit": (pages.reddit_json(), json.dumps),
    "youtube": (pages.player(pages.track("en"), audioTracks=[{"defaultCaptionTrackIndex": 0}]), pages.watch),
}


def places(data):
    for key in data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ():
        yield data, key
        yield from places(data[key])


@pytest.mark.parametrize("name", DATA)
def test_no_change_in_a_sites_data_breaks_its_reader(name, caplog):
    dice, (original, write) = random.Random(0), DATA[name]
    for _ in range(200):
        data = copy.deepcopy(original)
        holder, key = dice.choice([*places(data)])
        holder[key] = dice.choice(ODD)
        with suppress(FetchError):
            read_document(write(data).encode(), "https://a.example/o/r/issues/7").content.encode()
    assert not [record.message for record in caplog.records if record.levelno >= logging.WARNING]


def test_an_ordinary_page_imports_none_of_them():
    program = (
        "import sys; from groundwire.testing import FakeWeb\n"
        f"FakeWeb(pages={{'https://a.example/': {article()!r}}}).fetch('https://a.example/')\n"
        "print([name for name in sys.modules if name.startswith('groundwire_plugins.sites')])"
    )
    printed = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert printed.strip() == "['groundwire_plugins.sites']"
