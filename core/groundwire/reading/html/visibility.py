"""Leave in the tree just the text that a person could see or open."""

import re
from itertools import islice

from groundwire.reading.html.declarations import Hiding, ways_hidden
from groundwire.reading.html.deferred import place_deferred_content
from groundwire.reading.html.stylesheet import Stylesheet
from groundwire.reading.html.tree import Element, Text, Tree

_NEVER_TEXT = (
    "script", "style", "template", "title", "svg", "iframe", "object", "embed", "canvas", "video", "audio",
    "select", "datalist", "textarea", "noframes", "noembed", "map", "rp", "rt", "link", "meta",
)  # fmt: skip
_HIDDEN_BY_CONVENTION = ".sr-only, .visually-hidden, .visuallyhidden, .screen-reader-text, [role=tooltip]"
_PANEL = re.compile(
    r"(?<![a-z])tabs?(?![a-z])|tab(?:bed|pane|content)|accordi[oa]n|collaps"
    r"|toggle|faq|spoiler|expand|read-?more",
    re.IGNORECASE,
)
_CONTROLS = ("aria-controls", "data-target", "data-bs-target", "data-tab")
_REVEALED_BY_SCRIPT = "[data-w-id], [data-aos], [data-framer-appear-id], [data-framer-name]"
_OPENER = (
    "[aria-expanded=false]:not([aria-controls]), [role=button]:has(> :is(h2, h3, h4)), "
    ":is(h2, h3, h4) > button"
)
_LITTLE_TEXT = 400
_PAGE_ELEMENTS = 25
_MAX_CLOAKS = 50


def keep_visible(tree: Tree, body: Element) -> None:
    """Remove what is out of sight, and move into place what a browser would."""
    place_deferred_content(body)
    sheet = Stylesheet(tree)
    hidden = list(sheet.hidden(body))
    for element in body.select("[hidden], [style], dialog:not([open])"):
        if (element.attr("hidden", "until-found") or "").lower() != "until-found" or _is_closed_dialog(
            element
        ):
            hidden.append((element, Hiding.DISPLAY))
        else:
            hidden += ((element, way) for way in ways_hidden(element.attr("style") or ""))
    _remove_unsized_text(
        tree, sheet, [element for element, way in hidden if way is Hiding.FONT_SIZE and has_text(element)]
    )
    for element in list(body.iter_elements(_NEVER_TEXT)):
        element.extract()
    _remove_hidden(body, [(element, way) for element, way in hidden if way is not Hiding.FONT_SIZE])
    body.remove(_HIDDEN_BY_CONVENTION)
    _settle_noscript(body)


def has_text(element: Element) -> bool:
    """Whether there is anything but space in an element."""
    return any(element.stripped_strings)


def text_size(element: Element) -> int:
    """Count the characters in an element, leaving out indentation."""
    return sum(map(len, element.stripped_strings))


def _is_closed_dialog(element: Element) -> bool:
    return element.tag == "dialog" and element.attr("open") is None


def _remove_hidden(body: Element, hidden: list[tuple[Element, Hiding]]) -> None:
    hidden = [(element, way) for element, way in hidden if has_text(element)]
    if not hidden:
        return
    controlled = _controlled_ids(body)
    cloaks = _cloaks(body, [element for element, _ in hidden])
    for element, way in hidden:
        if way in (Hiding.COLOUR, Hiding.POSITION) or not (
            element in cloaks or _can_be_opened(element, way, controlled)
        ):
            element.extract()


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
        size = text_size(region)
        inside = (each for each in large if region in each.ancestors and each.select_one("h1, h2, h3"))
        cloaks.update(each for each in inside if size - text_size(each) < min(_LITTLE_TEXT, size // 10))
    return cloaks


def _controlled_ids(body: Element) -> set[str]:
    """The ids that a tab, button or link on the page opens."""
    controls = body.select(", ".join(f"[{name}]" for name in _CONTROLS))
    targets = [control.attr(name) or "" for control in controls for name in _CONTROLS]
    targets += (link.attr("href") or "" for link in body.select("a[href^='#']"))
    return set(" ".join(targets).replace("#", " ").split())


def _can_be_opened(element: Element, way: Hiding, controlled: set[str]) -> bool:
    if element.attr("id") in controlled or element.attr("role") == "tabpanel":
        return True
    if way is Hiding.OPACITY and element.matches(_REVEALED_BY_SCRIPT):
        return True
    parent = element.parent
    outer = parent.attr("class") if isinstance(parent, Element) and parent.tag != "body" else ""
    if _PANEL.search(f"{element.attr('class')} {element.attr('id')} {element.attr('data-testid')} {outer}"):
        return True
    before = next((node for node in islice(element.previous_siblings, 4) if isinstance(node, Element)), None)
    return before is not None and any(
        each.matches(_OPENER) for each in islice(before.iter_elements(include_self=True), 4)
    )


def _remove_unsized_text(tree: Tree, sheet: Stylesheet, pending: list[Element]) -> None:
    """A font size of zero also closes the gaps between columns, each of which then sets its own size."""
    if not pending:
        return
    sized, has_other_sheet = sheet.sized_classes(), tree.select_one("link[rel~=stylesheet]") is not None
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
