"""Decide which blocks are the main content."""

import numpy as np

from groundwire._reader.html.blocks import Flags, Outline
from groundwire._reader.html.features import Features, Floats

LANDMARKS = (
    "nav, aside, footer, body > header, "
    "[role=navigation], [role=banner], [role=contentinfo], [role=complementary]"
)
"""What the markup itself says is not the main content."""

_NO_CHANCE = 0.15
_SHARE_OF_BEST = 0.5
_SOME_CHANCE = 0.1
_MAIN = "main, article, [role=main]"
_NAMED_BOXES = "form, :is(div, section, ul):is([class], [id]):not(:has(h1, pre, table))"
_ALL_LINKS = 0.8
_PLAIN_CLASSES = 12
_PLAIN_LINKS = 40


def choose(page: Outline, features: Features, chances: Floats) -> Flags:
    """Keep the likeliest blocks, and what they need to make sense. A page of menus alone keeps none."""
    best = chances.max()
    keep: Flags = (chances > _SHARE_OF_BEST * best) & (best > _NO_CHANCE)
    if _is_plain(page):
        keep |= _unmarked(page, features, keep)
    elif not keep.any():
        keep = (page.share_inside(_matching(page, _MAIN)) > 0.5) & (features.linked < _ALL_LINKS)
    if keep.any():
        keep |= _supporting(page, features, chances, keep)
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
    """On a plain page all is content, but for landmarks, named boxes and links outside the main text."""
    without_content = ~page.holding(keep)
    landmarks = page.share_inside(_matching(page, LANDMARKS) & without_content) > 0.5
    allowed = ~landmarks & (page.share_inside(_matching(page, _NAMED_BOXES) & without_content) <= 0.5)
    in_main = page.share_inside(_matching(page, _MAIN)) > 0.5
    under_heading = np.append(False, _is_heading(features)[:-1])
    wanted = allowed & (in_main | under_heading | (features.linked < _ALL_LINKS))
    is_index = features.sizes[wanted | keep].sum() * 2 < features.sizes[allowed].sum()
    wanted = allowed if is_index else allowed & _between(wanted)
    if wanted.any() or keep.any():
        return wanted
    return landmarks if landmarks.all() else ~landmarks


def _matching(page: Outline, selector: str) -> Flags:
    found = set(page.elements[-1].select(selector))
    return np.array([element in found for element in page.elements])


def _is_heading(features: Features) -> Flags:
    """The first block counts as one."""
    return np.asarray(features.headings == np.arange(len(features.headings)))


def _between(keep: Flags) -> Flags:
    return np.logical_or.accumulate(keep) & np.logical_or.accumulate(keep[::-1])[::-1]


def _supporting(page: Outline, features: Features, chances: Floats, keep: Flags) -> Flags:
    """The subheadings over kept blocks, the code next to them, and what their colons announce."""
    before_kept, after_kept = np.append(keep[1:], False), np.append(False, keep[:-1])
    is_code = np.zeros(len(keep), bool)
    if "pre" in page.tags:
        is_code[page.block_of(page.starts[[tag == "pre" for tag in page.tags]])] = True
    headings = _is_heading(features) & before_kept & _between(keep) & (chances > _SOME_CHANCE)
    announced = after_kept & (chances > _SOME_CHANCE)
    for index in (announced & ~keep).nonzero()[0].tolist():
        announced[index] = page.texts[index - 1].endswith((":", "："))
    return np.asarray(headings | announced | (is_code & (before_kept | after_kept)))
