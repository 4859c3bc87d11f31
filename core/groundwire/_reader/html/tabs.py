"""Say which tab each version of an example is under, since all of them are shown one after another."""

from collections import defaultdict
from itertools import islice

from groundwire._reader.html.tree import Element, elements_in, with_text

_TABS = (
    "[role=tab], .tabbed-labels > label, .vp-code-group label, "
    "[data-toggle=tab], [data-bs-toggle=tab], .nav-tabs a"
)
_PANELS = "[role=tabpanel], .tabbed-block, .vp-code-group > .blocks > div, .tab-pane"
_TARGETS = ("aria-controls", "data-bs-target", "data-target", "href")
_MAX_LABEL = 60
_MAX_DISTANCE = 5


def label_tabs(body: Element) -> None:
    """Move each tab's name to its panel, in every set of tabs that holds a listing."""
    tabs = body.select(_TABS)
    if not tabs:
        return
    sets: defaultdict[Element, list[Element]] = defaultdict(list)
    for panel in body.select(_PANELS):
        if isinstance(panel.parent, Element):
            sets[panel.parent].append(panel)
    strips = _by_nearest_set(tabs, sets)
    named = {key: tab for tab in tabs for key in _keys(tab)}
    for holder, panels in sets.items():
        if holder.find("pre") is None:
            continue
        strip = strips[holder] if len(strips[holder]) == len(panels) else []
        for place, panel in enumerate(panels):
            if strip:  # pages repeat ids, so a name counts only among a set's own tabs
                tab = (
                    _named_tab(panel, {key: tab for tab in strip[:50] for key in _keys(tab)}) or strip[place]
                )
            elif (found := _named_tab(panel, named)) is not None:
                tab = found
            else:
                continue
            if 0 < len(label := " ".join(tab.text.split())) <= _MAX_LABEL:
                _label(panel, label)
                tab.extract()


def _keys(tab: Element) -> list[str]:
    targets = [f"#{value.lstrip('#')}" for name in _TARGETS if (value := tab.attr(name))]
    return [*targets, own] if (own := tab.attr("id")) else targets


def _named_tab(panel: Element, named: dict[str, Element]) -> Element | None:
    return named.get(f"#{panel.attr('id')}") or named.get(panel.attr("aria-labelledby") or "")


def _by_nearest_set(
    tabs: list[Element], sets: dict[Element, list[Element]]
) -> defaultdict[Element, list[Element]]:
    around = {holder: holder for holder in sets}
    for holder in sets:
        for outer in elements_in(islice(holder.ancestors, 2)):
            around.setdefault(outer, holder)
    strips = defaultdict(list)
    for tab in tabs:
        for outer in elements_in(islice(tab.ancestors, _MAX_DISTANCE)):
            if outer in around:
                strips[around[outer]].append(tab)
                break
    return strips


def _label(panel: Element, label: str) -> None:
    """A label on the fence stays with its code wherever the page is cut."""
    listings = list(panel.iter_elements("pre", include_self=True))
    if len(listings) == 1 and listings[0].text.strip() == panel.text.strip():
        names = listings[0].attr("class") or ""
        language = names if names.startswith("language-") else "language-text"
        # The library ends a language at a space, and a no-break space is written as one.
        words = "\xa0".join(label.replace("`", "").replace('"', "").split())
        listings[0].attrs["class"] = f'{language}\xa0tab="{words}"'
    else:
        panel.insert(0, with_text("p", f"{label.rstrip(':')}:"))
