"""Decide which blocks are the main content."""

import numpy as np

from groundwire._reader.html.blocks import Flags, Outline, between
from groundwire._reader.html.features import Features, Floats
from groundwire._reader.html.posts import with_posts
from groundwire._reader.html.products import offer_blocks
from groundwire._reader.html.threads import Thread, find_thread
from groundwire._reader.html.units import complete

LANDMARKS = (
    "nav, aside, footer, body > header, "
    "[role=navigation], [role=banner], [role=contentinfo], [role=complementary]"
)
"""What the markup itself says is not the main content."""

_NO_CHANCE = 0.15
_SHARE_OF_BEST = 0.5
_MAIN = "main, article, [role=main]"
# A box in the main text that has a heading and a paragraph is one of its sections.
_SECTION = f":is({_MAIN}) :has(> :is(h2, h3, h4) ~ p)"
_NAMED_BOXES = f"form, :is(div, section, ul):is([class], [id]):not(:has(h1, pre, table), {_SECTION})"
_ALL_LINKS = 0.8
_PLAIN_CLASSES = 12
_PLAIN_LINKS = 40


def choose(
    page: Outline, features: Features, chances: Floats, url: str, kind: str
) -> tuple[Flags, Thread | None]:
    """Return the blocks to keep, and the discussion that they make if they make one."""
    keep = _likeliest(page, features, chances)
    if not keep.any():
        return keep, None
    keep = complete(page, features, chances, keep, kind) | offer_blocks(page, features, kind)
    thread = find_thread(page, features, keep, url, kind)
    return with_posts(page, features, chances, keep, thread) if thread else keep, thread


def _likeliest(page: Outline, features: Features, chances: Floats) -> Flags:
    """A page of menus alone keeps none."""
    best = chances.max()
    keep: Flags = (chances > _SHARE_OF_BEST * best) & (best > _NO_CHANCE)
    if _is_plain(page):
        keep |= _unmarked(page, features, keep)
    elif not keep.any():
        is_text = features.linked < _ALL_LINKS
        in_articles = page.tagged("article") & is_text
        keep = in_articles if in_articles.any() else page.matching(_MAIN) & is_text
    return keep


def _is_plain(page: Outline) -> bool:
    """Whether the page is simple markup with no site's template around it, which the network never saw."""
    classes = set()
    for element in page.elements:
        classes.add(element.attr("class"))
        if len(classes) > _PLAIN_CLASSES:
            return False
    return page.tags.count("a") <= max(_PLAIN_LINKS, len(page.texts) // 4)


def _unmarked(page: Outline, features: Features, keep: Flags) -> Flags:
    """On a plain page all is content, but for landmarks, links and named boxes that are not prose amid it."""
    without_content = ~page.holding(keep)
    landmarks = page.share_inside(page.selected(LANDMARKS) & without_content) > 0.5
    allowed = ~landmarks & (page.share_inside(page.selected(_NAMED_BOXES) & without_content) <= 0.5)
    in_main = page.matching(_MAIN)
    under_heading = np.append(False, features.is_heading[:-1])
    wanted = allowed & (in_main | under_heading | (features.linked < _ALL_LINKS))
    is_index = features.sizes[wanted | keep].sum() * 2 < features.sizes[allowed].sum()
    wanted = allowed if is_index else allowed & between(wanted)
    wanted |= between(wanted) & ~landmarks & page.tagged("p") & (features.linked == 0)
    if wanted.any() or keep.any():
        return wanted
    return landmarks if landmarks.all() else ~landmarks
