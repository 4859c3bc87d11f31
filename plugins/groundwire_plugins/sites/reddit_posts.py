"""Writing a Reddit thread, whichever form it came in."""

import re
from collections.abc import Sequence

import attrs
from turbohtml import Element

from groundwire import Document
from groundwire.plugin import Body
from groundwire_plugins.sites.posts import ThreadPost, thread


def opening_post(
    author: str | None, score: str | None, date: str | None, link: str | None, text: str
) -> ThreadPost:
    is_outside = link and link.startswith("http") and not re.search(r"/(?:r|user)/[\w-]+/comments/", link)
    return comment_post(author, score, date, f"Link: {link}\n\n{text}" if is_outside else text, 0, None)


def comment_post(
    author: str | None, score: str | None, date: str | None, text: str, depth: int, name: str | None
) -> ThreadPost:
    points = [f"{score} point{'s' * (score != '1')}"] if score else []
    return ThreadPost(
        author=author or "[deleted]", facts=points, date=date or "", text=text, depth=depth, anchor=name or ""
    )


def reddit_thread(
    body: Body,
    title: str,
    group: str,
    opening: ThreadPost,
    comments: Sequence[ThreadPost],
    total: int,
    has_more: bool,
    read: list[Element] | None,
) -> Document | None:
    if not title:
        return None
    posts, above = [opening], list[ThreadPost]()
    for comment in comments:
        while above and above[-1].depth >= comment.depth:
            above.pop()
        reply = [f"reply to {above[-1].author}"] if above else []
        date = "" if comment.date[:10] == opening.date[:10] else comment.date  # Most are of the post's day.
        posts.append(attrs.evolve(comment, facts=[*comment.facts, *reply], date=date))
        above.append(comment)
    missing = "The thread has more comments, which were not loaded." if has_more else None
    if total > len(comments):
        missing = (
            f"{total - len(comments)} of the thread's {total} comments were not loaded, or were removed."
        )
    return thread(body, title, group, posts, missing=missing, read=read)
