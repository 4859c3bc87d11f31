"""Find the frames that may hold a page's content."""

import re

from groundwire._reader.html.page import visible_page
from groundwire._reader.html.tree import Element, Text, Tree
from groundwire._reader.html.walls import BESIDE

FRAMES = (
    "frame, iframe, embed[src]:is([type*=pdf], [src$='.pdf']), object[data]:is([type*=pdf], [data$='.pdf']), "
    "turbo-frame[src], include-fragment[src], [hx-get][hx-trigger^=load]"
)
_WIDGET = re.compile(
    r"youtu\.?be|vimeo|dailymotion|player|spotify|soundcloud|/maps?\b|openstreetmap|googletagmanager|doubleclick"
    r"|googlesyndication|(?<![a-z])ads?(?![a-z])|advert|banner|captcha|turnstile|challenge|consent|cookie|disqus"
    r"|facebook\.com/(?:v[\d.]+/)?plugins|twitter\.com|//x\.com|widget|(?<![a-z])chat|pixel|instagram|tiktok|stripe\.com",
    re.I,
)
_MOST = 50


def address(frame: Element) -> str:
    """Return what a frame loads, as written."""
    return next(filter(None, map(frame.attr, ("data-src", "src", "data", "hx-get"))), "").strip()


def content_frames(tree: Tree) -> list[Element]:
    """Return those in sight that are neither beside the content nor a widget, taking the tree apart."""
    frames = list(filter(_may_be_content, tree.select(FRAMES)[:_MOST]))
    if not frames or frames[0].tag == "frame":
        return frames
    for frame in frames:  # Whatever would hide text in its place hides the frame.
        frame.tag = "div"
        frame.append(Text("frame"))
    body = visible_page(tree).body
    return [frame for frame in frames if body in frame.ancestors and frame.text.strip()]


def _may_be_content(frame: Element) -> bool:
    if frame.tag == "frame":
        return bool(address(frame))
    sizes = [frame.attr("width") or "", frame.attr("height") or ""]
    sizes += re.findall(r"(?<!-)(?:width|height)\s*:\s*(\d+)(?:px)?\s*(?:;|$)", frame.attr("style") or "")
    names = f"{address(frame).partition('?')[0]} {frame.attr('id')} {frame.attr('class')}"
    return (
        bool(address(frame) or frame.attr("srcdoc"))
        and not any(re.fullmatch(r"[0-9]{1,2}(?:px)?", size) for size in sizes)
        and not _WIDGET.search(names)
        and not frame.closest(f"noscript, :is({BESIDE}, #aside, #footer, .aside, .footer):not(body)")
    )


def is_large(frame: Element) -> bool:
    """Whether it is given much of a screen."""
    stated = re.search(r"(?<!-)height\s*:\s*(\w+%?)", frame.attr("style") or "")
    height = stated[1] if stated else frame.attr("height") or ""
    return bool(re.fullmatch(r"(?:[4-9]\d\d|\d{4})(?:px)?|(?:[5-9]\d|100)(?:%|vh)", height))
