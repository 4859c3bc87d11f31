"""Keep each post of a discussion with its author, date, score and comments, set apart from the next."""

import re
from collections import Counter
from itertools import takewhile

import numpy as np

from groundwire._reader.html.blocks import Flags, Outline
from groundwire._reader.html.features import Features, Floats
from groundwire._reader.html.threads import PROFILE_LINE, Thread
from groundwire._reader.html.tree import Element, with_text
from groundwire._reader.html.visibility import has_text

_NAMES = (
    "[class*=username i], [class*=user-name], [class*=author-name], .author, .user-details > a, "
    "[itemprop=author], a:is([class*=user i], [class*=author i], [href*='/user'], [href*='/member'], "
    "[href*='/u/'], [href*='/people/'], [href*=profile]):not([href*=login])"
)
_PROFILES = (
    "[class*=flair], [class*=badge]:not(a), [class*=reputation], [class*=userExtras], [class*=userTitle], "
    "[class*=stats i], [class*=location], [class*=profile] > dd, .userinfo dd"
)
_SIGNATURES = ":is([class*=signature i], .sig):not([class*=has-sig], pre *, code, code *)"
_SCORES = (
    ":is([class*=vote i], [class*=score i], [itemprop=upvoteCount]):not([class*=down i], :has(div, button))"
)
_NUMBER = re.compile(r"[-+−]?\d[\d,.]{0,9}k?")
_VOTES = re.compile(r"[1-9][\d,.]{0,9}k? (?:like|(?:up)?vote|point)s?", re.IGNORECASE)
_CONTROLS = ("nav", "button", "label")
_WRITING = ("p", "pre", "blockquote", "table")
_BOXES = ":is(div, article, section, td)[class]"
_SUBJECT = 12
_SENTENCE = 30
_NAME = 50
_LINE = 100
_OFTEN = 3
_BYLINE_REACH = 10
_SLIGHT_CHANCE = 0.02
_LIKELY = 0.3
_SURE = 0.9


def with_posts(page: Outline, features: Features, chances: Floats, keep: Flags, thread: Thread) -> Flags:
    """Return the choice with all that the posts say, but not their buttons or their authors' profiles."""
    profiles = _profiles(page, features, chances)
    thread = thread._replace(stamps=thread.stamps & ~profiles)
    said, messages = _said(page, features, chances, keep, thread, profiles)
    wanted = said | _bylines(page, features, thread, said, profiles)
    for index in (thread.blocks & page.touching(_SCORES)).nonzero()[0].tolist():
        wanted[index] |= bool(_NUMBER.fullmatch(page.texts[index]))
    wanted |= [_VOTES.fullmatch(text) is not None for text in page.texts]
    # Messages outside the known posts belong to ones that are undated, or marked up unlike the rest.
    messages &= chances > _SLIGHT_CHANCE
    keep = np.where(thread.blocks, wanted, keep | messages)
    is_sure = thread.blocks | messages | ((chances > _SURE) & (features.unlinked > _SENTENCE))
    keep[is_sure.nonzero()[0][-1] + 1 :] = False
    if (headline := features.headline) is not None:
        start = thread.posts[0].start
        if headline <= start and features.sizes[headline] > _SUBJECT:
            keep[:headline] &= messages[:headline]
        keep[headline] = True
        byline = slice(headline, min(start, headline + _BYLINE_REACH))
        keep[byline] |= (thread.stamps | (page.touching(_NAMES) & (features.sizes < _SENTENCE)))[byline]
    return keep


def _said(
    page: Outline, features: Features, chances: Floats, keep: Flags, thread: Thread, profiles: Flags
) -> tuple[Flags, Flags]:
    """What the posts' authors wrote, and the part of it that is in boxes known to hold messages."""
    counts = Counter(page.texts)
    is_stock = np.array([counts[text] >= _OFTEN for text in page.texts])
    is_own = ~profiles & ~_furniture(page, features, thread, is_stock)
    is_short, is_writing = features.sizes < _SENTENCE, page.tagged(*_WRITING)
    is_prose = is_own & ~is_short & (features.linked < 0.5)
    says = is_prose | (is_own & (is_writing | (keep & ~is_short) | (chances > _LIKELY)))
    is_remark = says & ~is_stock & ~features.is_copy & ~_subjects(page, features)
    weights = features.sizes * (chances + _SLIGHT_CHANCE) * (is_prose & is_remark & ~thread.stamps)
    messages = _messages(page, thread, weights) & is_own
    is_remark &= ~is_short | is_writing | (chances > _SURE)
    said = messages.copy()
    for _, start, end in thread.posts:
        if (message := messages[start:end]).any():  # a short line above it tells of the author
            said[start:end] |= is_remark[start:end] & (
                np.logical_or.accumulate(message) | ~is_short[start:end]
            )
        else:
            said[start:end] |= says[start:end]
    return said, messages


def _profiles(page: Outline, features: Features, chances: Floats) -> Flags:
    """What is told of an author. A box with a message in it is no profile, whatever it is called."""
    boxes = page.selected(_PROFILES) & ~page.holding((chances > _SURE) & (features.unlinked > _NAME))
    lines = [PROFILE_LINE.match(text) is not None for text in page.texts]
    return np.asarray(((page.share_inside(boxes) > 0.5) | lines) & (features.sizes < _LINE))


def _furniture(page: Outline, features: Features, thread: Thread, is_stock: Flags) -> Flags:
    """Buttons and signatures. A link that many posts repeat is a button, unless it says who is quoted."""
    buttons = is_stock & (features.linked == 1) & [not text.endswith(":") for text in page.texts]
    signatures = page.selected(_SIGNATURES) & ~page.holding(thread.stamps)
    return np.asarray(page.tagged(*_CONTROLS) | buttons | (page.share_inside(signatures) > 0.5))


def _subjects(page: Outline, features: Features) -> Flags:
    """The lines that only repeat the thread's subject."""
    subject = page.texts[features.headline or 0]
    longest, ending = len(subject) + _NAME, subject[-_SENTENCE:]
    return np.array(
        [len(text) < longest and (text.startswith("Re: ") or ending in text) for text in page.texts]
    )


def _messages(page: Outline, thread: Thread, weights: Floats) -> Flags:
    """The blocks in boxes of the same class as one that holds a post's weightiest prose."""
    classes = set()
    for post in thread.posts:
        index = post.start + weights[post.start : post.end].argmax()
        holder = page.pieces[page.block_starts[index]].parent
        box = holder.closest(_BOXES) if weights[index] and isinstance(holder, Element) else None
        if box is not None and post.element in box.ancestors:
            classes.add(box.attr("class"))
    return page.share_inside(np.array([each.attr("class") in classes for each in page.elements])) > 0.5


def _bylines(page: Outline, features: Features, thread: Thread, said: Flags, profiles: Flags) -> Flags:
    """Each date, and each name once. A name that is not marked as one opens its post."""
    found, texts = thread.stamps.copy(), page.texts
    is_spare = ~said & ~found & (features.sizes > 1) & (features.sizes < _NAME)
    is_name = page.touching(_NAMES) & (is_spare | found)
    owners = np.full(len(texts), -1)
    for number, (_, start, end) in enumerate(thread.posts):
        owners[start:end] = number  # a comment comes after its post, and takes its blocks from it
    for number, (_, start, end) in enumerate(thread.posts):
        own = (start + (owners[start:end] == number).nonzero()[0]).tolist()
        if not (names := [index for index in own if is_name[index]]):
            opening = takewhile(lambda index: not said[index], own)
            names = [index for index in opening if is_spare[index] and any(map(str.isalpha, texts[index]))][
                :1
            ]
        told = set(next((texts[index].split() for index in own if found[index]), ()))
        for index in names:
            if index == names[0] or (features.linked[index] > _LIKELY and not profiles[index]):
                found[index] |= not told.issuperset(words := texts[index].split())
                told.update(words)
    return found


def set_apart(body: Element, thread: Thread) -> None:
    """Draw a rule above each post that is not an item of a list, and say what its bare number is."""
    for post in thread.posts:
        if has_text(post.element) and post.element.closest("li, body") == body:
            post.element.insert_before(with_text("p", "---"))
            post.element.attrs["role"] = "comment"
    for score in reversed(body.select(_SCORES)):
        if _NUMBER.fullmatch(number := score.text.strip()):
            line = score.closest("div, td, p, li")
            if line is not None and line.text.strip() == number:
                score.text = f"Score: {number}"
