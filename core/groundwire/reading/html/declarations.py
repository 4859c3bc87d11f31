"""Read CSS declarations for the ways in which they hide text."""

import re
from collections.abc import Sequence
from enum import Enum
from functools import lru_cache


class Hiding(Enum):
    """The ways to hide text, each named by the property that undoes it."""

    DISPLAY = "display"
    VISIBILITY = "visibility"
    OPACITY = "opacity"
    FONT_SIZE = "font-size"
    COLOUR = "color"
    POSITION = "position"
    HEIGHT = "height"


_ZERO = r"(?:0*\.)?0++(?:[a-z]{1,4}|%)?"
_SUSPECT = re.compile(
    r"none|hidden|collapse|transparent|rgba|background|clip|scale|(?:opacity|font|size)\s*:\s*[0.1]|-\d{3}"
)
_HIDING_VALUES = {
    "display": (Hiding.DISPLAY, re.compile("none")),
    "visibility": (Hiding.VISIBILITY, re.compile("hidden|collapse")),
    "opacity": (Hiding.OPACITY, re.compile(rf"{_ZERO}|0?\.0[01]\d*")),
    "font-size": (Hiding.FONT_SIZE, re.compile(rf"{_ZERO}|(?:1|0?\.\d+)p[xt]|0?\.0\d+r?em")),
    "font": (Hiding.FONT_SIZE, re.compile(r"0(?:px)?[/ ].*")),
    "color": (Hiding.COLOUR, re.compile(r"transparent|rgba\((?:[^,]*,){3}\s*0\s*\)")),
    "clip": (Hiding.POSITION, re.compile(r"rect\((?:[01](?:px)?[\s,]*+){4}\)")),
    "clip-path": (Hiding.POSITION, re.compile(r"inset\((?:50|100)%\)")),
    "transform": (Hiding.POSITION, re.compile(r"scale\(0\)|translate[xy]?\(-\d{4,}px.*")),
    **dict.fromkeys(
        ("left", "right", "top", "text-indent", "margin-left", "margin-top"),
        (Hiding.POSITION, re.compile(r"-(?:999|\d{4,})(?:\.\d+)?(?:p[xt]|%)|-\d{3,}(?:r?em|v[wh])")),
    ),
}
_INHERITED = ("inherit", "initial", "unset", "transparent", "")
_SHORT_STYLE = 500
_DECLARATION = re.compile(r"(?:^|;)\s*+([a-z-]++)\s*+:([^;!]*+)(!?)")
COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)


def declared(style: str) -> dict[str, str]:
    """Return the winning value of each property in a list of declarations."""
    found = _DECLARATION.findall(COMMENT.sub("", style.lower()))
    return {name: value.strip() for name, value, _ in sorted(found, key=lambda each: each[2])}


def is_important(style: str, way: Hiding) -> bool:
    """Whether the property for this way of hiding is declared `!important`."""
    return "!" in style and any(bang for name, _, bang in _DECLARATION.findall(style) if name == way.value)


def ways_hidden(style: str) -> Sequence[Hiding]:
    """Return the ways in which a list of declarations hides an element."""
    return (_remembered if len(style) < _SHORT_STYLE else _ways_hidden)(style)


def _ways_hidden(style: str) -> list[Hiding]:
    if not _SUSPECT.search(style.lower()):
        return []
    values = declared(style)
    ways = [
        test[0]
        for name, value in values.items()
        if (test := _HIDING_VALUES.get(name)) and test[1].fullmatch(value)
    ]
    sizes = (values.get(name, "auto") for name in ("height", "max-height", "width"))
    is_flat = values.get("overflow") == "hidden" and any(size in ("0", "0px", "1px") for size in sizes)
    # A box with no height is also how pages keep an aspect ratio and fold a panel.
    if is_flat and not any(name.startswith(("padding", "transition")) for name in values):
        ways.append(Hiding.HEIGHT)
    if any(name.startswith(("transition", "animation", "transform", "will-change")) for name in values):
        ways = [way for way in ways if way is not Hiding.OPACITY]  # it fades in
    if any("background" in name for name in values):
        ways = [way for way in ways if way is not Hiding.COLOUR]  # the letters show a gradient
    if "color" in values and values["color"] in (values.get("background"), values.get("background-color")):
        ways += [Hiding.COLOUR] if values["color"] not in _INHERITED else []
    return ways


_remembered = lru_cache(maxsize=1024)(_ways_hidden)  # pages repeat a few styles many times
