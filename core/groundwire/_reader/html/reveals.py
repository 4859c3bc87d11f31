"""Tell a page's body, which waits out of sight for its script, from text that is meant to stay hidden."""

import re

from groundwire._reader.html.declarations import Hiding
from groundwire._reader.html.tree import Element

_WAITING = (Hiding.DISPLAY, Hiding.VISIBILITY, Hiding.OPACITY)
_ALWAYS_SHOWN = "#js_content.rich_media_content"
"""WeChat's article, which may be shorter than the menus around it."""
_WHOLE_PAGE = (
    "main, #app, #root, #__next, #__nuxt, [v-cloak], [x-cloak], [ng-cloak], [data-ng-cloak], .ng-cloak"
)
_SHOWS = re.compile(
    r"""["'](?:visible|block|flex|grid)\b|(?:display|visibility|opacity|cssText|className)\s*[=:]\s*(?:["']{2}|["']?1)"""
    r"|\.(?:show|fadeIn|slideDown|remove(?:Attr|Class|Property)\w*|classList\.(?:add|remove))\(|hidden\s*=\s*(?:false|!1)"
)
_LEAST_TEXT = 150
_LEAST_SHARE = 0.6
_NEARBY = 200


def shown_by_script(
    body: Element, hidden: list[tuple[Element, Hiding]], scripts: list[Element]
) -> set[tuple[Element, Hiding]]:
    """Return what holds most of the page's text, and is a whole application or is shown by name."""
    if not scripts:
        return set()
    waiting = [(each, way) for each, way in hidden if way in _WAITING]
    shown = {
        pair for pair in waiting if pair[0].attr("id") == "js_content" and pair[0].matches(_ALWAYS_SHOWN)
    }
    sizes = [
        (len(pair[0].text), pair)
        for pair in waiting[:200]
        if pair[0].tag in ("div", "main", "article", "section")
    ]
    if max((size for size, _ in sizes), default=0) < _LEAST_TEXT:
        return shown
    least = max(_LEAST_TEXT, _LEAST_SHARE * len(body.text))
    for element, way in [pair for size, pair in sizes if size >= least][:6]:
        if element.matches(_WHOLE_PAGE) or _is_shown_by_name(element, scripts):
            shown.add((element, way))
    return shown


def _is_shown_by_name(element: Element, scripts: list[Element]) -> bool:
    names = [f"#?{re.escape(name[:80])}" for name in (element.attr("id") or "").split()[:1]]
    names += (rf"\.{re.escape(name[:80])}" for name in (element.attr("class") or "").split()[:5])
    names += [element.tag] if element.tag in ("main", "article") else []
    named = re.compile("[\"'](?:" + "|".join(names) + ")[\"'][)]")
    return bool(names) and any(
        _SHOWS.search(found.string, found.end(), found.end() + _NEARBY)
        for script in scripts
        for found in named.finditer(script.text)
    )
