"""Leave in the tree just the text that a person could see or open."""

import re
from collections import Counter
from collections.abc import Container, Iterator
from itertools import islice

from groundwire._reader.html.blocks import BLOCK_TAGS
from groundwire._reader.html.classes import Classes
from groundwire._reader.html.declarations import Hiding, background, declared, plain_colour, ways_hidden
from groundwire._reader.html.labels import LABELLED, Labels, set_aside
from groundwire._reader.html.reveals import shown_by_script
from groundwire._reader.html.stylesheet import Stylesheet
from groundwire._reader.html.tree import Element, Text, Tree, elements_in

_NEVER_TEXT = (
    "script", "style", "template", "title", "iframe", "object", "embed", "canvas", "video", "audio",
    "datalist", "noframes", "noembed", "map", "rp", "rt", "link", "meta",
    "annotation", "annotation-xml", "mphantom",
)  # fmt: skip
SCREEN_READER_CLASSES = (".sr-only", ".visually-hidden", ".visuallyhidden", ".screen-reader-text")
_HIDING_CLASSES = (".hidden", ".d-none")
_SHOWING_CLASS = re.compile(
    r"(?<!print):!?(?:block|flex|grid|inline|table|contents|list-item)|\bd-(?:sm|md|lg|xx?l)-(?!none)"
)
_PANEL = re.compile(r"tab[-_]*(?:bed|pane|content)|accordi[oa]n|collaps|spoiler|read-?more", re.IGNORECASE)
_MAYBE_PANEL = re.compile(rf"{_PANEL.pattern}|(?<![a-z])tabs?(?![a-z])|toggle|faq|expand", re.IGNORECASE)
_ONE_PANEL = re.compile(r"tab[-_]*pane(?!l?s)", re.IGNORECASE)
_CONTROLS = ("aria-controls", "data-target", "data-bs-target", "data-tab", "commandfor", "popovertarget")
_QUOTED_ID = re.compile(r"""["']#?([\w-]{1,80})["']""")
_CLICKABLE = "a, button, label, dt, h2, h3, h4, h5, [onclick], [role=button]"
_REVEALED_BY_SCRIPT = "[data-w-id], [data-aos], [data-framer-appear-id], [data-framer-name]"
_OPENER = (
    "[aria-expanded=false]:not([aria-controls]), [role=button]:has(> :is(h2, h3, h4)), "
    ":is(h2, h3, h4) > button"
)
_RENDERED = "data-groundwire-rendered"
"""The browser fetcher's mark on a page whose scripts have run, so that no cloak is still to be lifted."""
_LITTLE_TEXT = 400
_PAGE_ELEMENTS = 25
_MAX_CLOAKS = 50


def keep_visible(tree: Tree, body: Element, classes: Classes) -> Labels:
    """Remove what is out of sight, and set the labels aside."""
    sheet = Stylesheet(tree, classes)
    for struck in sheet.struck(body):
        classes.add(struck, "line-through")
    scripts = tree.select("script")
    styled = [(element, element.attr("style") or "") for element in body.select("[style]")]
    hidden = [
        *_hidden_by_class(body, sheet, classes),
        *_hidden_by_attribute(body, styled),
        *sheet.hidden_by_variables(body, styled),
    ]
    if sheet.is_empty and not sheet.has_linked_sheet:
        hidden += ((element, Hiding.COLOUR) for element in _camouflaged(body))
    _remove_unsized_text(
        sheet, [element for element, way in hidden if way is Hiding.FONT_SIZE and has_text(element)]
    )
    labelled = _remove_non_text(body)
    hidden = [(element, way) for element, way in hidden if way is not Hiding.FONT_SIZE and has_text(element)]
    if hidden:
        shown = shown_by_script(body, hidden, scripts)
        hidden = [each for each in hidden if each not in shown] if shown else hidden
        _remove_hidden(body, hidden, sheet, has_script=bool(scripts))
    for element in classes.select(body, (*SCREEN_READER_CLASSES, "[role=tooltip]")):
        element.extract()
    labels = set_aside(labelled)
    _settle_noscript(body)
    return [(place, words) for place, words in labels if not place.closest("noscript")]


def _remove_non_text(body: Element) -> list[Element]:
    """Return the drawings and fields that have words, which stay until it is known which are hidden."""
    labelled = []
    for element in list(body.iter_elements(_NEVER_TEXT + LABELLED)):
        tag = element.tag
        if tag == "textarea" and element.attr("readonly") is not None:
            element.tag = "pre"  # text offered for copying
        elif tag in LABELLED and has_text(element):
            labelled.append(element)
        else:
            element.extract()
    return labelled


def has_text(element: Element) -> bool:
    """Whether there is anything but space in an element."""
    return any(element.stripped_strings)


def text_size(element: Element) -> int:
    """Count the characters in an element, leaving out indentation."""
    return sum(map(len, element.stripped_strings))


def _hidden_by_class(body: Element, sheet: Stylesheet, classes: Classes) -> Iterator[tuple[Element, Hiding]]:
    """What the page's rules hide, and what the usual frameworks would from a linked sheet."""
    hidden = list(sheet.hidden(body))
    for name in _HIDING_CLASSES:
        marked = classes.select(body, (f"{name}:not(li, [style*=display])",))
        alone = [
            each for each in marked if each.has_class(name[1:]) and has_text(each) and _stands_alone(each)
        ]
        if alone and not sheet.mentions(name):
            hidden += ((element, Hiding.DISPLAY) for element in alone)
    for element, way in hidden:
        if way is not Hiding.DISPLAY or not _SHOWING_CLASS.search(element.attr("class") or ""):
            yield element, way


def _stands_alone(element: Element) -> bool:
    """Whether it is neither next to a button nor one of a series, as a panel or the rest of a list is."""
    classes = set((element.attr("class") or "").split()) if element.tag not in ("p", "span") else set()
    return not any(
        each.tag == "button" or not classes.isdisjoint((each.attr("class") or "").split())
        for each in _neighbours(element)
    )


def _hidden_by_attribute(
    body: Element, styled: list[tuple[Element, str]]
) -> Iterator[tuple[Element, Hiding]]:
    for element in body.select("[hidden]:not([hidden=until-found i]), [popover], dialog:not([open])"):
        yield element, Hiding.DISPLAY
    for element, style in styled:
        for way in ways_hidden(style) if has_text(element) else ():
            yield element, way


def _camouflaged(body: Element) -> Iterator[Element]:
    """Text in the colour of what is behind it, which is known only on a page without sheets."""
    for element in body.select("[style*=color], font[color]"):
        stated = declared(element.attr("style") or "").get("color") or element.attr("color")
        if stated and plain_colour(stated.lower()) == _backdrop(element):
            yield element


def _backdrop(element: Element) -> str | None:
    # A class may be styled by a script, and a positioned box may lie over a picture.
    painted = element.closest("[style*=background i], [bgcolor], [background], [class], [style*=position]")
    if painted is None:
        return plain_colour("white")
    if painted.attr("background"):
        return None
    return background(declared(painted.attr("style") or "")) or plain_colour(
        (painted.attr("bgcolor") or "").lower()
    )


def _remove_hidden(
    body: Element, hidden: list[tuple[Element, Hiding]], sheet: Stylesheet, *, has_script: bool
) -> None:
    has_ids = any(element.attr("id") for element, _ in hidden)
    controlled = _controlled_ids(body, has_script=has_script) if has_ids else set()
    is_rendered = isinstance(body.parent, Element) and body.parent.attr(_RENDERED) is not None
    # Without a script only an animation can lift a cloak.
    liftable = [element for element, way in hidden if has_script or way is not Hiding.DISPLAY]
    cloaks = set() if is_rendered else _cloaks(body, liftable)
    lifted = sheet.hidden_with(cloaks) if cloaks and has_script else set()
    closed = [
        (element, way)
        for element, way in hidden
        if way in (Hiding.COLOUR, Hiding.POSITION)
        or not (
            element in cloaks
            or ((element, way) in lifted and way not in ways_hidden(element.attr("style") or ""))
            or _can_be_opened(element, way, controlled)
        )
    ]
    counts = Counter(element for element, _ in set(closed))
    for element, way in closed:
        if way in (Hiding.COLOUR, Hiding.VISIBILITY) and counts[element] == 1 and element.parent:
            for inner in _shown_inside(element, way, counts):
                element.insert_before(inner)
        element.extract()


def _shown_inside(element: Element, way: Hiding, closed: Container[Element]) -> list[Element]:
    """Colour and visibility are inherited, so an inner element can set its own."""
    shown, pending = [], list(element)[::-1]
    while pending:
        if isinstance(inner := pending.pop(), Element) and inner not in closed:
            if declared(inner.attr("style") or "").get(way.value, "inherit") == "inherit":
                pending += list(inner)[::-1]
            else:
                shown.append(inner)
    return shown


def _cloaks(body: Element, hidden: list[Element]) -> set[Element]:
    """The wrappers that keep a whole page out of sight until a script has laid it out."""
    large = [each for each in hidden if any(islice(each.iter_elements(), _PAGE_ELEMENTS, None))][:_MAX_CLOAKS]
    if not large:
        return set()
    cloaks: set[Element] = set()
    for tag in ("main", "h1"):
        lineages = [{each, *each.ancestors} for each in body.find_all(tag, limit=5)]
        if lineages and not any(lineage.isdisjoint(hidden) for lineage in lineages):
            cloaks.update(each for each in large if each in lineages[0])
    for region in filter(None, (body, body.find("main"))):
        inside = [each for each in large if region in each.ancestors and each.select_one("h1, h2, h3")]
        size = text_size(region) if inside else 0
        cloaks.update(each for each in inside if size - text_size(each) < min(_LITTLE_TEXT, size // 10))
    return cloaks


def _controlled_ids(body: Element, *, has_script: bool) -> set[str]:
    """The ids that a tab, button or link on the page opens. A bare link needs a script to do so."""
    link = "a[href^='#']" if has_script else "a[href^='#']:is(li *, [role], [class], [data-toggle])"
    controls = body.select(", ".join(f"[{name}]" for name in _CONTROLS))
    targets = [control.attr(name) or "" for control in controls for name in _CONTROLS]
    targets += (each.attr("href") or "" for each in body.select(link))
    targets += _QUOTED_ID.findall(" ".join(each.attr("onclick") or "" for each in body.select("[onclick]")))
    return set(" ".join(targets).replace("#", " ").split())


def _can_be_opened(element: Element, way: Hiding, controlled: set[str]) -> bool:
    if element.attr("id") in controlled or element.attr("role") == "tabpanel":
        return True
    if way is Hiding.OPACITY and element.matches(_REVEALED_BY_SCRIPT):
        return True
    names = f"{element.attr('class')} {element.attr('id')} {element.attr('data-testid')}"
    before = _nearest(element.previous_siblings)
    if _PANEL.search(names) or (before is not None and _starts_with(before, _OPENER)):
        return True
    if (_MAYBE_PANEL.search(names) or element.attr("x-show")) and any(
        _starts_with(each, _CLICKABLE) or each.attr("x-show") or _MAYBE_PANEL.search(each.attr("class") or "")
        for each in _neighbours(element)
    ):
        return True
    parent = element.parent
    outer = parent.attr("class") or "" if isinstance(parent, Element) and parent.tag != "body" else ""
    if not _MAYBE_PANEL.search(outer) or _ONE_PANEL.search(outer):
        return False
    return element.tag in BLOCK_TAGS or any(_starts_with(each, _CLICKABLE) for each in _neighbours(element))


def _neighbours(element: Element) -> list[Element]:
    nearest = _nearest(element.previous_siblings), _nearest(element.next_siblings)
    return [each for each in nearest if each is not None]


def _nearest(siblings: Iterator[object]) -> Element | None:
    return next(elements_in(islice(siblings, 4)), None)


def _starts_with(element: Element, selector: str) -> bool:
    return any(each.matches(selector) for each in islice(element.iter_elements(include_self=True), 4))


def _remove_unsized_text(sheet: Stylesheet, pending: list[Element]) -> None:
    """A font size of zero also closes the gaps between columns, each of which then sets its own size."""
    if not pending:
        return
    sized, has_other_sheet = sheet.sized_classes(), sheet.has_linked_sheet
    done = set(pending)
    while pending:
        for child in list(pending.pop()):
            if isinstance(child, Text):
                child.extract()
            elif isinstance(child, Element) and child not in done and not child.matches("[style*=font-size]"):
                classes = (child.attr("class") or "").split()
                if sized.isdisjoint(classes) and not (classes and has_other_sheet):
                    pending.append(child)


def _settle_noscript(body: Element) -> None:
    """Most people never see `<noscript>`, so it counts only where it stands in for the whole page."""
    notes = [note for note in body.iter_elements("noscript") if has_text(note)]
    if not notes:
        return
    inside = sum(map(text_size, notes))
    stands_in = inside > _LITTLE_TEXT and text_size(body) - inside < _LITTLE_TEXT
    for note in notes:
        if stands_in:
            note.tag = "div"
        else:
            note.extract()
