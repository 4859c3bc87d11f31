"""PowerPoint: a section for each slide."""

from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any, NamedTuple

from pptx.package import Package

from groundwire import Document
from groundwire_plugins.readers.office.drawings import graphic_blocks, plain_text, text_blocks
from groundwire_plugins.readers.office.package import (
    TRUE,
    Element,
    OfficeReader,
    choose_alternatives,
    described,
    elements_in,
    link_target,
    name_of,
    related,
    xml_of,
    xml_parts,
)
from groundwire_plugins.readers.office.writing import Omissions, TextBlock, heading, join_blocks, write_link

_TITLES = ("title", "ctrTitle")
_FURNITURE = ("sldNum", "dt", "hdr", "sldImg")


class _Placed(NamedTuple):
    """A shape, and where it begins and ends on each axis."""

    shape: Any
    extents: tuple[tuple[int, int], tuple[int, int]]


class _Placer:
    """Places shapes. What a placeholder inherits is looked up once for each layout, as that is slow."""

    def __init__(self) -> None:
        self._inherited: dict[tuple[object, ...], _Placed] = {}

    def __call__(self, shape: Any, slide: Any) -> _Placed:
        element = shape.element
        if (holder := element.find("*/{*}nvPr/{*}ph")) is None or element.find(".//{*}xfrm") is not None:
            return _placed(shape)
        key = type(shape), holder.get("idx"), *related(slide.part, "slideLayout")
        if key not in self._inherited:
            self._inherited[key] = _placed(shape)
        return self._inherited[key]._replace(shape=shape)


class PowerPointReader(OfficeReader):
    kind = "PowerPoint"

    def convert(self, data: bytes, omissions: Omissions) -> Document:
        # Not `Presentation()`, which refuses shows and templates.
        package: Any = Package.open(xml_parts(data))
        blocks, titles, footers = [], [], set[str]()
        placed = _Placer()
        for number, slide in enumerate(package.main_document_part.presentation.slides, 1):
            is_hidden = slide.element.get("show", "1") not in TRUE
            if is_hidden and omissions.holds_back("slide"):
                continue
            choose_alternatives(slide.element)
            shapes = list(slide.shapes)
            title = next((each for each in shapes if _role(each.element) in _TITLES), None)
            titles.append(plain_text(title.element) if title else "")
            name = f"Slide {number}{' (hidden)' * is_hidden}"
            blocks.append(heading(2, f"{name}: {titles[-1]}" if titles[-1] else name))
            shapes = [each for each in shapes if each != title and not _is_furniture(each, footers)]
            blocks += _shapes(shapes, slide, omissions, placed)
            blocks += _remarks(slide)
        return described(package, join_blocks(blocks), "".join(titles[:1]))


def _role(shape: Element) -> str | None:
    """Return the type of a placeholder."""
    found = shape.find("*/{*}nvPr/{*}ph")
    return None if found is None else found.get("type", "body")


def _is_furniture(shape: Any, footers: set[str]) -> bool:
    """Say whether it is a slide's number or date, or a footer that was already shown."""
    if (role := _role(shape.element)) != "ftr":
        return role in _FURNITURE
    was_shown = (text := plain_text(shape.element)) in footers
    footers.add(text)
    return was_shown


def _shapes(shapes: Iterable[Any], slide: Any, omissions: Omissions, placed: _Placer) -> Iterator[TextBlock]:
    for shape, _ in _in_reading_order([placed(each, slide) for each in shapes]):
        element, about = shape.element, shape.element.find("*/{*}cNvPr")
        if about is not None and about.get("hidden") in TRUE and omissions.holds_back("shape"):
            continue
        if name_of(element) == "grpSp":
            yield from _shapes(shape.shapes, slide, omissions, placed)
        elif (body := element.find("{*}txBody")) is None:
            yield from graphic_blocks(element, slide.part, omissions)
        else:
            yield from text_blocks(body, slide.part, _list_styles(shape, slide))
            if target := link_target(slide.part, element.find("*/*/{*}hlinkClick")):
                yield TextBlock(write_link("Link", target))


def _list_styles(shape: Any, slide: Any) -> list[Element]:
    """Return the styles from which a placeholder takes its bullets."""
    if (role := _role(shape.element)) is None:
        return []
    layouts = elements_in(slide.part, "slideLayout", "{*}cSld/{*}spTree/{*}sp")
    index = str(shape.placeholder_format.idx)
    styles = [
        each.find("{*}txBody/{*}lstStyle")
        for each in layouts
        if each.find(f"*/*/{{*}}ph[@idx='{index}']") is not None
    ]
    if role in ("body", "obj") and layouts:
        styles.append(slide.slide_layout.slide_master.element.find("{*}txStyles/{*}bodyStyle"))
    return [style for style in styles if style is not None]


def _placed(shape: Any) -> _Placed:
    try:
        left, top, width, height = (size or 0 for size in (shape.left, shape.top, shape.width, shape.height))
    except (KeyError, AttributeError, ValueError):  # It inherits its place from a layout that lacks it.
        left = top = width = height = 0
    # Frames are larger than their text, and often overlap a little.
    return _Placed(shape, ((top, top + height * 4 // 5), (left, left + width * 4 // 5)))


def _in_reading_order(shapes: list[_Placed], depth: int = 30) -> list[_Placed]:
    """Part the shapes at the widest empty band, across or down, and then each side in the same way."""
    widest, parts = 0, None
    for axis in (0, 1) if len(shapes) > 1 and depth else ():
        ordered = sorted(shapes, key=lambda each: each.extents[axis])
        ends = accumulate((each.extents[axis][1] for each in ordered), max)
        for at, (end, following) in enumerate(zip(ends, ordered[1:], strict=False), 1):
            if (gap := following.extents[axis][0] - end) > widest:
                widest, parts = gap, (ordered, at)
    if parts is None:
        return sorted(shapes, key=lambda each: (each.extents[0][0], each.extents[1][0]))
    ordered, at = parts
    return _in_reading_order(ordered[:at], depth - 1) + _in_reading_order(ordered[at:], depth - 1)


def _remarks(slide: Any) -> Iterator[TextBlock]:
    notes = [
        block
        for part in related(slide.part, "notesSlide")
        for shape in xml_of(part).iter("{*}sp")
        if _role(shape) not in (*_FURNITURE, "ftr")
        for body in shape.iterfind("{*}txBody")
        for block in text_blocks(body, part)
    ]
    yield from [heading(3, "Speaker notes"), *notes] if notes else ()
    for comment in elements_in(slide.part, "comments", "{*}cm"):
        yield TextBlock(f"Comment: {' '.join((comment.findtext('{*}text') or plain_text(comment)).split())}")
