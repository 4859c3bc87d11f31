"""Read CSS declarations for the ways in which they hide text."""

import re
from collections.abc import Sequence
from enum import Enum
from functools import lru_cache
from operator import itemgetter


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
    r"none|hidden|collapse|transparent|rgba|background|clip|scale|filter|#0000|\\"
    r"|(?:opacity|font|size)\s*:\s*[0.1]|-\d{3}|\d{3}(?:\d|v)"
)
_FAR = r"(?:999|\d{4,})(?:\.\d+)?(?:p[xt]|%)|\d{3,}(?:r?em|v[wh])"
_FAR_ACROSS = re.compile(r"(?:[5-9]\d{3}|\d{5,})px|(?:[2-9]\d\d|\d{4,})vw")
_HIDING_VALUES = {
    "display": (Hiding.DISPLAY, re.compile("none")),
    "visibility": (Hiding.VISIBILITY, re.compile("hidden|collapse")),
    "content-visibility": (Hiding.VISIBILITY, re.compile("hidden")),
    "filter": (Hiding.OPACITY, re.compile(r"opacity\(0%?\)")),
    "scale": (Hiding.POSITION, re.compile("0")),
    "opacity": (Hiding.OPACITY, re.compile(rf"{_ZERO}|0?\.0[01]\d*")),
    "font-size": (Hiding.FONT_SIZE, re.compile(rf"{_ZERO}|(?:1|0?\.\d+)p[xt]|0?\.0\d+r?em")),
    "font": (Hiding.FONT_SIZE, re.compile(r"0(?:px)?[/ ].*")),
    "color": (
        Hiding.COLOUR,
        re.compile(r"transparent|#0{4}|#\w{6}00|(?:rgb|hsl)a?\((?:(?:[^,]*,){3}|[^/]*/)\s*0\s*\)"),
    ),
    "clip": (Hiding.POSITION, re.compile(r"rect\((?:[01](?:px)?[\s,]*+){4}\)")),
    "clip-path": (Hiding.POSITION, re.compile(r"inset\((?:50|100)%\)|circle\(0(?:px|%)?\)")),
    "transform": (Hiding.POSITION, re.compile(r"scale\(0\)|translate[xy]?\(-\d{4,}px.*")),
    **dict.fromkeys(
        ("left", "right", "top", "text-indent", "margin-left", "margin-top"),
        (Hiding.POSITION, re.compile(rf"-(?:{_FAR})")),
    ),
}
_MOTION = ("transition", "animation", "transform", "will-change")
_INHERITED = ("inherit", "initial", "unset", "transparent", "")
_DISPLAY = re.compile(
    r"none|block|in(?:line|herit|itial)|flex|grid|table|flow|contents|list-item|ruby|unset|revert|var\(|-"
)
_NAMED_COLOURS = {"white": "#ffffff", "black": "#000000"}
_RGB = re.compile(r"rgb\(\s*(\d{1,3})[\s,]+(\d{1,3})[\s,]+(\d{1,3})\s*\)")
_ESCAPE = re.compile(r"\\0{0,4}([67][\da-f]) ?|\\(?=[g-z])")
_SHORT_STYLE = 500
_DECLARATION = re.compile(r"(?:^|;)\s*+([\w-]++)\s*+:([^;!]*+)(!?)")
COMMENT = re.compile(r"/\*[^*]*+(?:\*(?!/)[^*]*+)*+(?:\*/|\Z)")


def unescape(css: str) -> str:
    """Spell out the letters that are written as escapes."""
    return (
        _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else "", css) if "\\" in css else css
    )


def declared(style: str) -> dict[str, str]:
    """Return the winning value of each property in a list of declarations."""
    style = unescape(COMMENT.sub("", style.lower()))
    found = _DECLARATION.findall(style)
    values: dict[str, str] = {}
    for name, value, _ in sorted(found, key=itemgetter(2)) if "!" in style else found:
        if name == "background":
            values.pop("background-color", None)
        if name != "display" or _DISPLAY.match(
            value.lstrip()
        ):  # a browser skips a value that it does not know
            values[name] = value.strip()
    return values


def plain_colour(colour: str) -> str:
    """Spell a colour in one way, so that two can be compared."""
    if channels := _RGB.fullmatch(colour):
        return "#" + "".join(f"{int(channel):02x}" for channel in channels.groups())
    if len(colour) == len("#rgb") and colour[0] == "#":
        return "#" + "".join(2 * digit for digit in colour[1:])
    return _NAMED_COLOURS.get(colour, colour)


def background(values: dict[str, str]) -> str:
    """Return what some declarations put behind the text, if anything."""
    return plain_colour(
        values.get("background-image") or values.get("background-color") or values.get("background", "")
    )


def is_important(style: str, name: str) -> bool:
    """Whether a property is declared `!important`."""
    return "!" in style and any(bang for each, _, bang in _DECLARATION.findall(style) if each == name)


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
    if values.get("position") in ("absolute", "fixed") and any(
        _FAR_ACROSS.fullmatch(values.get(side, "")) for side in ("left", "right")
    ):
        ways.append(Hiding.POSITION)
    sizes = (values.get(name, "auto") for name in ("height", "max-height", "line-height", "width"))
    is_flat = values.get("overflow") == "hidden" and any(size in ("0", "0px", "1px") for size in sizes)
    # A box with no height is also how pages keep an aspect ratio and fold a panel.
    if is_flat and not any(name.startswith(("padding", "transition")) for name in values):
        ways.append(Hiding.HEIGHT)
    if Hiding.OPACITY in ways and any(name.startswith(_MOTION) for name in values):
        ways = [way for way in ways if way is not Hiding.OPACITY]  # it fades in
    if Hiding.COLOUR in ways and any("background" in name for name in values):
        ways.remove(Hiding.COLOUR)  # the letters show a gradient
    if (colour := values.get("color", "")) not in _INHERITED and plain_colour(colour) == background(values):
        ways.append(Hiding.COLOUR)
    return ways


_remembered = lru_cache(maxsize=1024)(_ways_hidden)  # pages repeat a few styles many times
