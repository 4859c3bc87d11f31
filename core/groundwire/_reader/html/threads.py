"""Find the posts of a discussion: the elements that each hold one person's dated turn."""

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from groundwire._base.dates import MONTHS
from groundwire._reader.html.blocks import Flags, Outline, between, totals
from groundwire._reader.html.features import Features
from groundwire._reader.html.tree import Element

_THREAD_ADDRESS = re.compile(
    r"//(?:\w+\.)?(?:forums?|community|discuss\w*|bbs|answers)\.|/(?:item|(?:view|show)(?:topic|thread)\.php)\?"
    r"|/(?:forums?|threads?|topics?|t|questions?|issues|pull|merge_requests|discussions?|comments)[/-]"
)
_THREAD_KINDS = re.compile("kind(?:qapage|discussionforumposting|socialmediaposting)")
_ARTICLE_KINDS = re.compile(r"kind\w{0,40}(?:article|blogposting)")
_POST_NAME = re.compile(
    r"(?:post|comment|answer|reply|message|question)(?:[-_]{0,2}(?:item|container|wrapper|bit|row))?(?![\w-])",
    re.IGNORECASE,
)
_MONTH = rf"(?:{'|'.join(sorted(MONTHS))}|mär|okt|dez)\b\.?"
_MOMENT = re.compile(
    rf"\d(?:\d{{3}}[-/.年] ?\d\d?[-/.月] ?\d|[-/.]\d\d?[-/.]\d\d|:\d\d|(?:\w\w|\.)? {_MONTH}\b"
    rf"| ?(?:\w++\.? ago\b|[^\W\d]{{1,3}}前))|\b(?:(?=\w++\.? '?\d){_MONTH} '?\d"
    r"|(?:an?|last) (?:hour|day|week|month|year)\b|yesterday|\d\d?(?:y|mo|[wdh])$)",
    re.IGNORECASE,
)
_MAY_BE_MOMENT = re.compile(r"\d|hour|day|week|month|year")
"""Many times as quick, and most blocks fail it."""
PROFILE_LINE = re.compile(
    r"(?:join(?:ed| date)|registered|member since|posts|messages|registriert|beiträge)\b"
    rf"[\s:]*+(?:$|(?:\w{{2,3}},? )?(?:{_MONTH} )?\d(?!.*[.?!]$))",
    re.IGNORECASE,
)
"""What is told of an author. A date of joining could be taken for the post's."""
_DATED = "time, relative-time, [data-time], [data-timestamp]"
_NOT_POSTS = ("body", "main", "form", "header", "footer", "menu", "table", "a")
_BROKEN_UP = 0.8
_TITLE = 20
_TAIL = 60
_SHORT_OPENING = 1000
_LEAST_UNLINKED = 0.55


class Post(NamedTuple):
    """An element, and the blocks that it holds."""

    element: Element
    start: int
    end: int


class Thread(NamedTuple):
    """A page's posts, in order."""

    posts: list[Post]
    blocks: Flags
    """The blocks that are in them."""
    stamps: Flags
    """The blocks that say when something was written."""


def find_thread(page: Outline, features: Features, keep: Flags, url: str, kind: str) -> Thread | None:
    """Return the discussion that a page is about. The comments under an article are not one."""
    is_stated = bool(_THREAD_ADDRESS.search(url) or _THREAD_KINDS.search(kind))
    is_article = bool(_ARTICLE_KINDS.search(kind)) or b"entry" in features.names
    is_short = not is_article and features.sizes @ keep < _SHORT_OPENING
    is_hinted = is_short or (not is_article and (b"forum" in features.names or b"thread" in features.names))
    asks = page.texts[features.headline or 0].endswith(("?", "？"))
    # An article is one run of text, where a discussion is broken up by names and buttons.
    if not (is_stated or is_hinted or asks or keep.sum() < _BROKEN_UP * between(keep).sum()):
        return None
    stamps = _stamps(page)
    posts = _one_for_each_turn(
        _dated_boxes(page, features, stamps, named_only=not (is_stated or asks)), stamps
    )
    if len(posts) > 2 and posts[0].start <= (features.headline or -1) and posts[0].end >= posts[-1].end:
        opening = slice(posts[0].start, posts[1].start)
        if features.unlinked[opening] @ keep[opening] < _TAIL:
            del posts[0]  # it is the frame around the thread, dated by its statistics
    is_trusted = keep & (is_stated or is_hinted)
    posts = [
        post
        for post in posts
        if is_trusted[post.start : post.end].any() or not _is_teaser(page, features, post)
    ]
    begun = sum(keep[post.start : post.end].any() for post in posts)
    if not posts or not (is_stated or begun > 1 or (is_short and begun < len(posts))):
        return None
    blocks = page.covered(*np.array([(post.start, post.end) for post in posts]).T)
    if not (is_stated or is_hinted) and features.sizes @ (keep & blocks) < features.sizes @ (keep & ~blocks):
        return None
    is_listing = all(
        features.unlinked @ part < _LEAST_UNLINKED * (features.sizes @ part) for part in (blocks, keep)
    )
    return None if is_listing else Thread(posts, blocks, stamps)


def _is_teaser(page: Outline, features: Features, post: Post) -> bool:
    """Whether it opens with the linked title of some other thread."""
    subject = page.texts[features.headline or 0][:_TITLE]
    return any(
        features.linked[index] > 0.5
        and features.sizes[index] > _TITLE
        and not (subject in (text := page.texts[index]) or "://" in text or _MOMENT.search(text))
        for index in range(post.start, min(post.end, post.start + 2))
    )


def _stamps(page: Outline) -> Flags:
    stamps = np.array(
        [
            not text.endswith((".", "?", "。"))
            and _MAY_BE_MOMENT.search((tail := text[-_TAIL:]).lower()) is not None
            and _MOMENT.search(tail) is not None
            for text in page.texts
        ]
    )
    dated = page.selected(_DATED)
    stamps[page.first[dated & (page.last - page.first == 1)]] = True
    for index in stamps.nonzero()[0].tolist():
        stamps[index] = not PROFILE_LINE.match(page.texts[index])
    return np.asarray(stamps & ~page.tagged("blockquote"))


def _dated_boxes(page: Outline, features: Features, stamps: Flags, *, named_only: bool) -> list[Post]:
    """The elements with a date and some words that are named as posts are, or that come in a series."""
    first, last = page.first, page.last
    words = features.unlinked * (~stamps | (features.sizes > _TAIL))
    likely = (totals(stamps, first, last) > 0) & (totals(words, first, last) > 0) & page.is_whole_blocks()
    likely &= (last > (features.headline or 0)) & ~page.having(*_NOT_POSTS)
    named, series = [], defaultdict(list)
    for index in likely.nonzero()[0].tolist():
        element = page.elements[index]
        box, classes = Post(element, int(first[index]), int(last[index])), element.attr("class") or ""
        if element.closest("aside, nav, blockquote"):
            continue
        if _POST_NAME.search(classes):
            named.append(box)
        elif not named_only and box.end - box.start > 1:
            series[element.parent, element.tag, classes.partition(" ")[0]].append(box)
    # In a named post, a series is of its parts: who edited it, and who wrote it.
    is_named = np.zeros(len(stamps), bool)
    for box in named:
        is_named[box.start : box.end] = True
    return named + [
        box
        for boxes in series.values()
        if len(boxes) > 1 and not all(is_named[box.start : box.end].all() for box in boxes)
        for box in boxes
    ]


def _one_for_each_turn(boxes: list[Post], stamps: Flags) -> list[Post]:
    """A box with no date of its own is either the whole of the one post in it, or a list of several."""
    before = np.append(0, stamps.cumsum()).tolist()
    posts: list[Post] = []
    outermost: list[Post] = []
    for box in sorted(boxes, key=lambda box: (box.end, -box.start)):
        inner = []
        while outermost and outermost[-1].start >= box.start:
            inner.append(outermost.pop())
        if before[box.end] - before[box.start] == sum(
            before[each.end] - before[each.start] for each in inner
        ):
            if len(inner) > 1:
                outermost += reversed(inner)
                continue
            posts.pop()
        posts.append(box)
        outermost.append(box)
    return sorted(posts, key=lambda post: post.start)
