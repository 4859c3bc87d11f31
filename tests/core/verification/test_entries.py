"""In a reference manual, a figure belongs to the entry that it stands in."""

import pytest

from groundwire import check_claim
from groundwire._verify import entries

MANUAL = """# Kettles in Brew

## Reference

class brew.Kettle(litres)

Heats water. It stops once it is emptied.

New in version 2.4.

get_temperature()

Return the temperature of the water.

```python
assert brew.Kettle(2).get_temperature() == 20  # added to Brew
```

New in version 2.1.

emptied()

Say whether the kettle is dry.

`boil_timeout` (`integer`)

How long to heat. The default is five minutes.

`warm_timeout` (`integer`)

How long to keep warm. The default is 30 minutes.

## History

Changed in version 2.3: `boil_timeout` was added.
"""


@pytest.mark.parametrize(
    "claim",
    [
        "Kettle.get_temperature() is new in version 2.1.",
        "brew.Kettle is new in version 2.4.",
        "The default of warm_timeout in Brew is 30 minutes.",
        "boil_timeout was added in version 2.3.",
    ],
)
def test_a_figure_of_the_entry_is_supported(claim):
    assert check_claim(claim, MANUAL)


@pytest.mark.parametrize(
    ("claim", "missing"),
    [
        ("Kettle.get_temperature() is new in version 2.4.", "2.4"),
        ("Kettle.emptied() is new in version 2.4.", "2.4"),
        ("The default of warm_timeout is five minutes.", "five"),
        ("Kettle.set_temperature() is new in version 2.1.", "set_temperature"),
    ],
)
def test_a_figure_of_another_entry_is_not(claim, missing):
    check = check_claim(claim, MANUAL)
    assert not check
    assert missing in check.missing


def test_prose_is_searched_whole():
    text = "We wrote about get_temperature last week.\n\nThe method is new in version 2.1."
    assert check_claim("The get_temperature method is new in version 2.1.", text)


def test_an_identifier_is_found_amid_chinese_and_with_escapes():
    assert not check_claim("get_name返回任务的名称。", "方法get_name返回任务的名称。").missing
    assert not check_claim("get_name returns the name.", r"get\_name returns the name.").missing


def test_a_manual_is_split_once_for_all_claims(monkeypatch):
    texts, split = [], entries.split_blocks
    monkeypatch.setattr(entries, "split_blocks", lambda text: texts.append(text) or split(text))
    manual = f"{MANUAL}\nRead once."
    for version in "2.1", "2.4", "2.9":
        check_claim(f"get_temperature() is new in version {version}.", manual)
    assert texts == [manual]
