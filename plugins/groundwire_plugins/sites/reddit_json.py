"""A Reddit thread from its own JSON, which is at its URL with `.json` added."""

import html
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

import attrs

from groundwire import Document
from groundwire.plugin import Body, Download, Fetcher, PageRequest, Reader, ServiceSettings, dig
from groundwire_plugins.sites.markup import count, field, load, on_site, rows
from groundwire_plugins.sites.reddit_posts import comment_post, opening_post, reddit_thread

_THREAD = re.compile(r"(?:/(?:r|u|user)/[\w-]+)?/comments/\w+[^.]*")


class RedditThread(Fetcher[ServiceSettings]):
    """Gets the page, and the thread's JSON if the page is withheld. Short and share links redirect to it."""

    async def fetch(self, request: PageRequest) -> Download:
        page = await request.gate.get(request.url, {"Accept": "text/html,*/*;q=0.8"})
        is_shell = page.status == 200 and not re.search(b"<shreddit-post|commentarea", page.body)
        if (is_shell or page.status == 403) and (url := json_url(page.url)):
            data = await request.gate.get(url)
            if data.status == 200 and b'"Listing"' in data.body[:100]:
                return attrs.evolve(data, url=page.url)
        return page


class RedditJson(Reader):
    def read(self, body: Body) -> Document | None:
        # Whoever asks for all of a `.json` URL wants the data.
        is_data = body.full and urlsplit(body.url).path.endswith(".json")
        return None if is_data else from_json(load(body.text), body)


def json_url(url: str) -> str | None:
    parts = urlsplit(url)
    query = "&".join(filter(None, ["raw_json=1", *re.findall(r"\b(?:sort|context)=\w+", parts.query)]))
    return on_site(url, f"{parts.path.rstrip('/')}.json?{query}") if _THREAD.fullmatch(parts.path) else None


def from_json(data: Any, body: Body) -> Document | None:
    if not isinstance(data, list) or len(data) != 2 or not (posts := rows(data[0], "data.children")):
        return None
    post, things = dig(posts[0], "data"), list(_things(data[1]))
    # Without `raw_json`, the site escapes `<`, `>` and `&`.
    unescaped = (
        html.unescape if urlsplit(body.url).path.endswith(".json") and "raw_json=1" not in body.url else str
    )
    original = next(iter(rows(post, "crosspost_parent_list")), None)
    source = original and f"Crossposted from {on_site(body.url, field(original, 'permalink'))}"
    text = unescaped(
        "\n\n".join(filter(None, (field(post, "selftext"), source, field(original, "selftext"))))
    )
    opening = opening_post(
        field(post, "author"), field(post, "score"), _date(post), unescaped(field(post, "url")), text
    )
    comments = [
        comment_post(
            field(each, "author"),
            "" if dig(each, "score_hidden") else field(each, "score"),
            _date(each),
            unescaped(field(each, "body")),
            depth,
            field(each, "name"),
        )
        for kind, each, depth in things
        if kind == "t1"
    ]
    title, group = unescaped(field(post, "title")), field(post, "subreddit_name_prefixed")
    total, has_more = count(field(post, "num_comments")), len(comments) < len(things)
    return reddit_thread(body, title, group, opening, comments, total, has_more, None)


def _things(listing: Any, depth: int = 0) -> Iterator[tuple[str, Any, int]]:
    for child in rows(listing, "data.children"):
        yield field(child, "kind"), dig(child, "data"), depth
        yield from _things(dig(child, "data.replies"), depth + 1)


def _date(thing: Any) -> str:
    seconds = dig(thing, "created_utc")
    is_time = isinstance(seconds, int | float) and 0 < seconds < 1e10
    return datetime.fromtimestamp(seconds, UTC).isoformat() if is_time else ""
