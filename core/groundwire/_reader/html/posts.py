"""Keep each post of a discussion with its author, date, score and comments, set apart from the next."""

import re

import numpy as np

from groundwire._reader.html.blocks import Flags, Outline
from groundwire._reader.html.features import Features, Floats
from groundwire._reader.html.threads import Thread
from groundwire._reader.html.tree import Element
from groundwire._reader.html.visibility import has_text

_AUTHORS = (
    "[class*=author i], [class*=username i], [class*=user-name], .user-details > a, [itemprop=author], "
    "a:is([class*=user i], [href*='/user'], [href*='/member'], [href*='/u/'], [href*='/people/'], "
    "[href*=profile])"
)
_PROFILES = (
    "[class*=flair], [class*=badge]:not(a), [class*=reputation], [class*=userExtras], [class*=userTitle], "
    "[class*=userstats], [class*=profile] > dd, .userinfo dd"
)
_PROFILE_LINE = re.compile(
    r"(?:join(?:ed| date)|registered|member since|posts|messages|registriert|beiträge)\b"
    r"[\s:]*+(?:$|\d|\w+ \d)",
    re.IGNORECASE,
)
_SIGNATURES = ".signature, .message-signature, .signaturecontainer"
_SCORES = (
    ":is([class*=vote i], [class*=score i], [itemprop=upvoteCount]):not([class*=down i], :has(div, button))"
)
_NUMBER = re.compile(r"[-+−]?\d[\d,.]{0,9}k?")
_CONTROLS = ("nav", "button", "label")
_WRITING = ("p", "pre", "blockquote", "table")
_SENTENCE = 30
_LINE = 100
_BYLINE_REACH = 10
_LIKELY = 0.3


def with_posts(page: Outline, features: Features, chances: Floats, keep: Flags, thread: Thread) -> Flags:
    """Return the choice with all that the posts say, but not their buttons or their authors' profiles."""
    is_short = features.sizes < _SENTENCE
    is_prose = ~is_short & (features.linked < 0.5) & ~features.is_copy
    says = (is_prose | page.tagged(*_WRITING)) & ~page.tagged(*_CONTROLS) & ~page.matching(_SIGNATURES)
    wanted = (says | (keep & ~is_short) | (chances > _LIKELY) | thread.stamps) & ~_profiles(page, features)
    authors = page.touching(_AUTHORS) & is_short & (features.sizes > 1)
    for post in thread.posts:
        named = (post.start + authors[post.start : post.end].nonzero()[0]).tolist()
        linked = [index for index in named if features.linked[index] > 0.5] or named[:1]
        wanted[list({page.texts[index]: index for index in reversed(linked)}.values())] = True
    for index in (thread.blocks & page.touching(_SCORES)).nonzero()[0].tolist():
        wanted[index] |= bool(_NUMBER.fullmatch(page.texts[index]))
    keep = np.where(thread.blocks, wanted, keep)
    if features.headline is not None:
        keep[features.headline] = True
        # The opening post is often marked up unlike the replies.
        byline = slice(features.headline, min(thread.posts[0].start, features.headline + _BYLINE_REACH))
        keep[byline] |= (thread.stamps | authors)[byline]
    return keep


def _profiles(page: Outline, features: Features) -> Flags:
    """What is told of an author, such as a date of joining that could be taken for the post's."""
    found = np.array([_PROFILE_LINE.match(text) is not None for text in page.texts])
    return np.asarray((found | page.matching(_PROFILES)) & (features.sizes < _LINE))


def set_apart(body: Element, thread: Thread) -> None:
    """Draw a rule above each post that is not an item of a list, and say what its bare number is."""
    for post in thread.posts:
        if has_text(post.element) and post.element.closest("li, body") == body:
            rule = Element("p")
            rule.text = "---"
            post.element.insert_before(rule)
            post.element.attrs["role"] = "comment"
    for score in reversed(body.select(_SCORES)):
        if _NUMBER.fullmatch(number := score.text.strip()):
            line = score.closest("div, td, p, li")
            if line is not None and line.text.strip() == number:
                score.text = f"Score: {number}"
