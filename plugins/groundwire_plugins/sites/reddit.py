"""A Reddit thread, from today's markup, from old.reddit's, or from the JSON at its URL with `.json` added."""

import html
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

import attrs
from turbohtml import Element

from groundwire import Document
from groundwire.plugin import Body, Download, Fetcher, PageRequest, Reader, ServiceSettings, dig, parse_html
from groundwire_plugins.sites.markup import attribute, count, field, load, on_site, rows, words
from groundwire_plugins.sites.posts import ThreadPost, markdown_of, thread

_THREAD = re.compile(r"(?:/(?:r|u|user)/[\w-]+)?/comments/\w+[^.]*")
_NEW, _OLD = "shreddit-comment", ".commentarea .thing.comment"
_MORE = '.morecomments, .deepthread, faceplate-partial[src*="/more-comments/"]'


class Reddit(Reader):
    def read(self, body: Body) -> Document | None:
        posts = body.tree.select("shreddit-post")
        if (
            posts
            and (len(posts) == 1 or _json_url(body.url))
            and "Feed" not in (posts[0].attr("view-context") or "")
        ):
            return _from_new(posts[0], body)
        post = body.tree.select_one("#siteTable .thing.link") or body.tree.select_one(".thing.link")
        return _from_old(post, body) if post and body.tree.select_one(".commentarea") else None


def _from_new(post: Element, body: Body) -> Document | None:
    tree, total = body.tree, count(post.attr("comment-count"))
    if not tree.select_one(_NEW) and post.attr("comment-count") != "0":
        later = attribute(tree, 'faceplate-partial[src*="/shreddit/comments/"]', "src")
        if later and (part := body.part(on_site(body.url, later))):
            tree = parse_html(part, "utf-8")
        url = _json_url(body.url) or _json_url(on_site(body.url, post.attr("permalink") or ""))
        if url and not tree.select_one(_NEW) and (whole := _from_json(load(body.part(url)), body)):
            return whole
    title = post.attr("post-title") or words(post, "h1")
    text = markdown_of(post.select_one("[slot=text-body] .md") or post.select_one("[slot=text-body]"), body)
    opening = _opening_post(
        post.attr("author"),
        post.attr("score"),
        post.attr("created-timestamp"),
        post.attr("content-href"),
        text,
    )
    comments = [
        _comment_post(
            each.attr("author"),
            each.attr("score"),
            each.attr("created") or attribute(each, "faceplate-timeago", "ts"),
            markdown_of(_own(each, "[slot=comment]", _NEW), body),
            count(each.attr("depth")) or _depth(each, _NEW),
            each.attr("thingid"),
        )
        for each in tree.select(_NEW)
    ]
    group, read = post.attr("subreddit-prefixed-name") or "", [post, *tree.select(_NEW)]
    return _reddit_thread(body, title, group, opening, comments, total, bool(tree.select_one(_MORE)), read)


def _from_old(post: Element, body: Body) -> Document | None:
    opening = _opening_post(
        post.attr("data-author"),
        post.attr("data-score"),
        attribute(post, "time", "datetime"),
        post.attr("data-url"),
        markdown_of(post.select_one(".usertext-body"), body),
    )
    comments = [
        _comment_post(
            each.attr("data-author"),
            attribute(entry := _own(each, ".entry", _OLD), ".score.unvoted", "title")
            or words(entry, ".score.unvoted").partition(" ")[0],
            attribute(entry, "time", "datetime"),
            markdown_of(_own(each, ".usertext-body", _OLD), body),
            _depth(each, _OLD),
            each.attr("data-fullname"),
        )
        for each in body.tree.select(_OLD)
    ]
    group = f"r/{name}" if (name := post.attr("data-subreddit")) else ""
    total, has_more = count(post.attr("data-comments-count")), bool(body.tree.select_one(_MORE))
    read = [post, *body.tree.select(_OLD)]
    return _reddit_thread(body, words(post, "a.title"), group, opening, comments, total, has_more, read)


def _own(comment: Element, selector: str, kind: str) -> Element | None:
    """A deleted comment has no text, and must not be given that of a reply inside it."""
    found = comment.select_one(selector)
    return found if found and found.closest(kind) == comment else None


def _depth(comment: Element, kind: str) -> int:
    return sum(isinstance(each, Element) and each.matches(kind) for each in comment.ancestors)


class RedditThread(Fetcher[ServiceSettings]):
    """Gets the page, and the thread's JSON if the page is withheld. Short and share links redirect to it."""

    async def fetch(self, request: PageRequest) -> Download:
        page = await request.gate.get(request.url, {"Accept": "text/html,*/*;q=0.8"})
        is_shell = page.status == 200 and not re.search(b"<shreddit-post|commentarea", page.body)
        if (is_shell or page.status == 403) and (url := _json_url(page.url)):
            data = await request.gate.get(url)
            if data.status == 200 and b'"Listing"' in data.body[:100]:
                return attrs.evolve(data, url=page.url)
        return page


class RedditJson(Reader):
    def read(self, body: Body) -> Document | None:
        # Whoever asks for all of a `.json` URL wants the data.
        is_data = body.full and urlsplit(body.url).path.endswith(".json")
        return None if is_data else _from_json(load(body.text), body)


def _json_url(url: str) -> str | None:
    parts = urlsplit(url)
    query = "&".join(filter(None, ["raw_json=1", *re.findall(r"\b(?:sort|context)=\w+", parts.query)]))
    return on_site(url, f"{parts.path.rstrip('/')}.json?{query}") if _THREAD.fullmatch(parts.path) else None


def _from_json(data: Any, body: Body) -> Document | None:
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
    opening = _opening_post(
        field(post, "author"), field(post, "score"), _date(post), unescaped(field(post, "url")), text
    )
    comments = [
        _comment_post(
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
    return _reddit_thread(body, title, group, opening, comments, total, has_more, None)


def _things(listing: Any, depth: int = 0) -> Iterator[tuple[str, Any, int]]:
    for child in rows(listing, "data.children"):
        yield field(child, "kind"), dig(child, "data"), depth
        yield from _things(dig(child, "data.replies"), depth + 1)


def _date(thing: Any) -> str:
    seconds = dig(thing, "created_utc")
    is_time = isinstance(seconds, int | float) and 0 < seconds < 1e10
    return datetime.fromtimestamp(seconds, UTC).isoformat() if is_time else ""


def _opening_post(
    author: str | None, score: str | None, date: str | None, link: str | None, text: str
) -> ThreadPost:
    is_outside = link and link.startswith("http") and not re.search(r"/(?:r|user)/[\w-]+/comments/", link)
    return _comment_post(author, score, date, f"Link: {link}\n\n{text}" if is_outside else text, 0, None)


def _comment_post(
    author: str | None, score: str | None, date: str | None, text: str, depth: int, name: str | None
) -> ThreadPost:
    points = [f"{score} point{'s' * (score != '1')}"] if score else []
    return ThreadPost(
        author=author or "[deleted]", facts=points, date=date or "", text=text, depth=depth, anchor=name or ""
    )


def _reddit_thread(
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
