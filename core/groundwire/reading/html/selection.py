"""Decide which blocks are the main content."""

import numpy as np

from groundwire.reading.html.blocks import Flags, Outline
from groundwire.reading.html.features import Features, Floats

LANDMARKS = (
    "nav, aside, footer, body > header, "
    "[role=navigation], [role=banner], [role=contentinfo], [role=complementary]"
)
"""What the markup itself says is not the main content."""

_NO_CHANCE = 0.15
_BOLDNESS = 0.8
"""Under 1, a doubtful block is dropped a little more readily than expected F1 alone would have it."""
_SOME_CHANCE = 0.1
_PLAIN_CLASSES = 12
_PLAIN_LINKS = 40


def choose(page: Outline, features: Features, chances: Floats) -> Flags:
    """Keep the likeliest blocks, and what they need to make sense. A page of menus alone keeps none."""
    keep = _likeliest(chances, features.sizes)
    if _is_plain(page):
        keep |= _unmarked(page, features, keep)
    if keep.any():
        keep |= _supporting(page, features, chances, keep)
    return keep


def _likeliest(chances: Floats, sizes: Floats) -> Flags:
    """Take blocks in order of likelihood for as long as that raises the expected F1."""
    order = np.argsort(-chances)
    hits = (chances * sizes)[order].cumsum()
    best = (hits / (sizes[order].cumsum() + _BOLDNESS * hits[-1])).argmax()
    return np.asarray((chances >= chances[order[best]]) & (chances[order[0]] > _NO_CHANCE))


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
    body = page.elements[-1]

    def matching(selector: str) -> Flags:
        found = set(body.select(selector))
        return np.array([element in found for element in page.elements])

    unwanted = page.share_inside(matching(LANDMARKS) & ~page.holding(keep)) > 0.5
    boxes = matching("form, :is(div, section, ul):is([class], [id]):not(:has(h1, pre, table))")
    named = page.share_inside(boxes & ~page.holding(keep)) > 0.5
    in_main = page.share_inside(matching("main, article, [role=main]")) > 0.5
    wanted = ~unwanted & ~named & (in_main | (features.linked < 0.8))
    wanted |= _between(wanted) & ~unwanted & ~named
    return wanted if wanted.any() or keep.any() else ~unwanted


def _between(keep: Flags) -> Flags:
    return np.logical_or.accumulate(keep) & np.logical_or.accumulate(keep[::-1])[::-1]


def _supporting(page: Outline, features: Features, chances: Floats, keep: Flags) -> Flags:
    """The subheadings over kept blocks, the code next to them, and what their colons announce."""
    before_kept, after_kept = np.append(keep[1:], False), np.append(False, keep[:-1])
    is_heading = features.headings == np.arange(len(keep))
    is_code = np.zeros(len(keep), bool)
    if "pre" in page.tags:
        is_code[page.block_of(page.starts[[tag == "pre" for tag in page.tags]])] = True
    headings = is_heading & before_kept & _between(keep) & (chances > _SOME_CHANCE)
    announced = after_kept & (chances > _SOME_CHANCE)
    for index in (announced & ~keep).nonzero()[0].tolist():
        announced[index] = page.texts[index - 1].endswith((":", "："))
    return np.asarray(headings | announced | (is_code & (before_kept | after_kept)))
