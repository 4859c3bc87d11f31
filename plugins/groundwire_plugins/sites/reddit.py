"""A Reddit thread, from today's markup or from old.reddit's."""

from turbohtml import Element

from groundwire import Document
from groundwire.plugin import Body, Reader, parse_html
from groundwire_plugins.sites.markup import attribute, count, load, on_site, words
from groundwire_plugins.sites.posts import markdown_of
from groundwire_plugins.sites.reddit_json import from_json, json_url
from groundwire_plugins.sites.reddit_posts import comment_post, opening_post, reddit_thread

_NEW, _OLD = "shreddit-comment", ".commentarea .thing.comment"
_MORE = '.morecomments, .deepthread, faceplate-partial[src*="/more-comments/"]'


class Reddit(Reader):
    def read(self, body: Body) -> Document | None:
        posts = body.tree.select("shreddit-post")
        if (
            posts
            and (len(posts) == 1 or json_url(body.url))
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
        url = json_url(body.url) or json_url(on_site(body.url, post.attr("permalink") or ""))
        if url and not tree.select_one(_NEW) and (whole := from_json(load(body.part(url)), body)):
            return whole
    title = post.attr("post-title") or words(post, "h1")
    text = markdown_of(post.select_one("[slot=text-body] .md") or post.select_one("[slot=text-body]"), body)
    opening = opening_post(
        post.attr("author"),
        post.attr("score"),
        post.attr("created-timestamp"),
        post.attr("content-href"),
        text,
    )
    comments = [
        comment_post(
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
    return reddit_thread(body, title, group, opening, comments, total, bool(tree.select_one(_MORE)), read)


def _from_old(post: Element, body: Body) -> Document | None:
    opening = opening_post(
        post.attr("data-author"),
        post.attr("data-score"),
        attribute(post, "time", "datetime"),
        post.attr("data-url"),
        markdown_of(post.select_one(".usertext-body"), body),
    )
    comments = [
        comment_post(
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
    return reddit_thread(body, words(post, "a.title"), group, opening, comments, total, has_more, read)


def _own(comment: Element, selector: str, kind: str) -> Element | None:
    """A deleted comment has no text, and must not be given that of a reply inside it."""
    found = comment.select_one(selector)
    return found if found and found.closest(kind) == comment else None


def _depth(comment: Element, kind: str) -> int:
    return sum(isinstance(each, Element) and each.matches(kind) for each in comment.ancestors)
