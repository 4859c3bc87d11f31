"""The text of Word's paragraphs, with tracked changes accepted."""

import re
from collections import defaultdict
from collections.abc import Iterator

import attrs

from groundwire_plugins.readers.office.equations import write_equation
from groundwire_plugins.readers.office.package import TRUE, Element, Part, link_target, name_of
from groundwire_plugins.readers.office.word_styles import Styles, W, value
from groundwire_plugins.readers.office.writing import Omissions, StyledRun

DELETED = ("del", "moveFrom")

_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_MARKS = {"b": "**", "i": "*", "strike": "~~", "dstrike": "~~"}
_NOTES = ("footnoteReference", "endnoteReference", "commentReference")
_HYPERLINK = re.compile(r'\s*HYPERLINK\s+"?([^"\s\\][^"]*?)(?:"|\s*$)(?:.*?\\l\s+"([^"]*)")?')
_SYMBOL_FONT = dict(
    zip(
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIKLMNOPQRSTUWXYZ£¥¬®°±³´·¸¹»ÒÓÔÖÞå",
        "αβχδεφγηιϕκλμνοπθρστυϖωξψζΑΒΧΔΕΦΓΗΙΚΛΜΝΟΠΘΡΣΤΥΩΞΨΖ≤∞←→°±≥×•÷≠≈®©™√⇒∑",
        strict=True,
    )
) | {sign: sign for sign in " !#%&()+,-./0123456789:;<=>?[]_{|}"}
_FONTS = {"Symbol": _SYMBOL_FONT, "Wingdings": dict(zip("üûþýxo¨qßàèJL§l", "✓✗☑☒☒☐☐☐←→→☺☹▪●", strict=True))}


@attrs.define
class _Field:
    """Its code comes first, and then the result, which is all that a person sees."""

    code: str = ""
    has_result: bool = False


class NoteMarks(defaultdict[str, dict[str, str]]):
    """For each kind of note, the marks of those that the text refers to, in its order."""

    def __init__(self) -> None:
        super().__init__(dict)

    def mark(self, kind: str, identity: str) -> str:
        """Return a note's mark: `[^1]` for the first footnote, `[^e1]` and `[^c1]` for the other kinds."""
        return self[kind].setdefault(identity, f"[^{kind[0].strip('f')}{len(self[kind]) + 1}]")


class TextReader:
    """Reads the paragraphs of one part in order, since a field may go on over several."""

    def __init__(self, part: Part, styles: Styles, omissions: Omissions, notes: NoteMarks) -> None:
        self._part, self._styles, self._omissions, self._notes = part, styles, omissions, notes
        self._fields: list[_Field] = []

        self.drawings: list[Element] = []
        """Those met so far, for the caller to take."""

    def runs(self, parent: Element, style: str | None, link: str = "") -> Iterator[StyledRun]:
        """Yield the text in a paragraph of that style, or in something inside one."""
        for child in parent:
            name = name_of(child)
            if name == "r":
                yield from self._run(child, style, link)
            elif name in ("oMath", "oMathPara"):
                yield StyledRun(write_equation(child).rstrip())
            elif name == "hyperlink":
                target, place = link_target(self._part, child), child.get(f"{W}anchor")
                yield from self.runs(child, style, f"{target}#{place}" if place else target)
            elif name not in DELETED and not name.endswith("Pr"):
                yield from self.runs(child, style, _target(child.get(f"{W}instr", "")) or link)

    def _run(self, run: Element, style: str | None, link: str) -> Iterator[StyledRun]:
        look = {name_of(each): each for found in run.iterchildren(f"{W}rPr") for each in found}
        own_style = value(look.get("rStyle"))

        def stated(name: str) -> str | None:
            return value(look.get(name)) or self._styles.inherited(own_style, "rPr", name)

        is_hidden = (stated("vanish") or self._styles.inherited(style, "rPr", "vanish")) in TRUE
        marks = tuple(dict.fromkeys(mark for name, mark in _MARKS.items() if stated(name) in TRUE))
        marks = ("^",) * (stated("vertAlign") == "superscript") + marks
        for child in run:
            if (name := name_of(child)) in ("fldChar", "instrText"):
                yield StyledRun(self._follow_field(child))
            elif is_hidden:
                self._omissions.remarks.update(["Hidden text is left out."] * (name == "t"))
            elif not all(field.has_result for field in self._fields):
                self._fields[-1].code += child.text or ""
            elif name in _NOTES:
                yield StyledRun(self._notes.mark(name.removesuffix("Reference"), child.get(f"{W}id")))
            elif name == "ruby":
                yield from (
                    each for base in child.iterfind(f"{W}rubyBase") for each in self.runs(base, style, link)
                )
            elif name in ("drawing", "pict", "object"):
                self.drawings.append(child)
            else:
                targets = filter(None, (_target(field.code) for field in self._fields))
                yield StyledRun(self._characters(child, name, look.get("rFonts")), marks, next(targets, link))

    def _characters(self, element: Element, name: str, fonts: Element | None) -> str:
        """Return an element's text. In a font of symbols, "m" is "μ"."""
        if name == "sym":
            text, font = chr(int(element.get(f"{W}char", "20"), 16)), element.get(f"{W}font")
        elif name == "t":
            text, font = element.text or "", None if fonts is None else fonts.get(f"{W}ascii")
        else:
            return _CHARACTERS.get(name, "")
        if name == "t" and font not in _FONTS:
            return text
        signs = _FONTS.get(font, {}) | {" ": " "}
        shown = "".join(
            signs.get(chr(ord(each) & 0xFF), "□") if ord(each) >> 8 in (0, 0xF0) else each for each in text
        )
        self._omissions.counts["unknown symbol"] += shown.count("□")
        return shown

    def _follow_field(self, element: Element) -> str:
        """Note where a field begins or ends, and return the state of a form's box or list."""
        step = element.get(f"{W}fldCharType")
        if step == "begin":
            self._fields.append(_Field())
        elif self._fields and step == "end":
            self._fields.pop()
        elif self._fields:
            self._fields[-1].code += element.text or ""
            self._fields[-1].has_result |= step == "separate"
        for box in element.iter(f"{W}checkBox"):
            return "☒" if (value(box, "checked") or value(box, "default")) in TRUE else "☐"
        for choices in element.iter(f"{W}ddList"):
            entries = [value(each) or "" for each in choices.iter(f"{W}listEntry")]
            return "".join(entries[int(value(choices, "result") or 0) :][:1])
        return ""


def _target(code: str) -> str:
    found = _HYPERLINK.match(code)
    return "#".join(filter(None, found.groups())) if found else ""
