"""Write an equation on one line, much as it would be typed."""

import re
from collections.abc import Callable

from groundwire_plugins.readers.office.package import Element, name_of

_VALUE = "{http://schemas.openxmlformats.org/officeDocument/2006/math}val"
_SIMPLE = re.compile(r"[\d.]+|.|\([^()]*\)|")


def write_equation(node: Element | None) -> str:
    """Write an element of Office Math, or nothing for None."""
    if node is None or name_of(node) in ("del", "moveFrom"):
        return ""

    def inner(name: str) -> str:
        return write_equation(node.find(f"{{*}}{name}"))

    def term(name: str, sign: str = "") -> str:
        text = inner(name).strip()
        return text and sign + (text if _SIMPLE.fullmatch(text) else f"({text})")

    def stated(name: str, default: str) -> str:
        found = node.find(f"{node.tag}Pr/{{*}}{name}")
        return default if found is None else found.get(_VALUE, "")

    def each(name: str, between: str) -> str:
        return between.join(map(write_equation, node.iterfind(f"{{*}}{name}")))

    forms: dict[str, Callable[[], str]] = {
        "t": lambda: node.text or "",
        "f": lambda: f"({term('num')}{' choose ' if stated('type', '') == 'noBar' else '/'}{term('den')})",
        "sSub": lambda: inner("e") + term("sub", "_") + " ",
        "sSup": lambda: inner("e") + term("sup", "^") + " ",
        "sSubSup": lambda: inner("e") + term("sub", "_") + term("sup", "^") + " ",
        "sPre": lambda: term("sub", "_") + term("sup", "^") + inner("e"),
        "limLow": lambda: inner("e") + term("lim", "_"),
        "limUpp": lambda: inner("e") + term("lim", "^"),
        "rad": lambda: f"root({degree}, {inner('e')})" if (degree := inner("deg")) else f"√({inner('e')})",
        "nary": lambda: f"{stated('chr', '∫')}{term('sub', '_')}{term('sup', '^')} {inner('e')}",
        "d": lambda: stated("begChr", "(") + each("e", stated("sepChr", "|")) + stated("endChr", ")"),
        "func": lambda: f"{inner('fName')} {term('e')}",
        "acc": lambda: term("e") + stated("chr", "\u0302"),
        "bar": lambda: f"bar({inner('e')})",
        "m": lambda: f"[{each('mr', '; ')}]",
        "mr": lambda: each("e", ", "),
        "eqArr": lambda: each("e", "; "),
        "oMathPara": lambda: each("oMath", "\n"),
    }
    form = forms.get(name_of(node))
    return form() if form else "".join(map(write_equation, node))
