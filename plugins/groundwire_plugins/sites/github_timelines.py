"""GitHub's pull requests, discussions and issues, from their markup."""

import re
import time

import attrs
from turbohtml import Element

from groundwire import DeadlineExceeded, Document
from groundwire.plugin import Body, fenced, parse_html
from groundwire_plugins.sites.github_issues import READ, state_and_labels
from groundwire_plugins.sites.markup import attribute, count, on_site, words
from groundwire_plugins.sites.posts import ThreadPost, code_in, markdown_of, thread

_TIMELINE = '.js-discussion, [data-testid="issue-body"], #discussion_bucket'
_BOX = f"{READ}, .js-comment, .timeline-comment, .review-comment, .js-comment-container"
_TEXT = f":is(.js-comment-body, .comment-body, :is({READ}) .markdown-body):not(form *, .markdown-body *)"
_WRITTEN = ".js-comment-body, .comment-body, .markdown-body"
_TITLE = '.js-issue-title, [data-testid="issue-title"]'
_STATE = '[data-testid="header-state"], [data-component="StateLabel"], .gh-header-meta .State'
_REVIEW_THREAD = ".review-thread-component, .js-resolvable-timeline-thread-container"
_VERDICT = re.compile(
    r"approved these changes|requested changes|merged (?:commit|\d+ commits?)|(?:closed|reopened) this"
)
_AUTHOR = (
    'a.author, a[data-hovercard-type="user"], [data-testid="issue-body-header-author"],'
    ' [data-testid="comment-header"] a'
)
_ANCHOR = re.compile(
    r"(?:issue|issuecomment|pullrequestreview|discussion|discussioncomment)-\d+|discussion_r\d+"
)
_ANSWER = ".timeline-chosen-answer"
_LOAD_MORE = "form.js-ajax-pagination"
_FOLDED = f":is({_REVIEW_THREAD})[data-deferred-content-url]"
_ROLES = ("Owner", "Member", "Collaborator", "Contributor", "Maintainer", "Bot")


def read_timeline(body: Body) -> Document | None:
    """Return the conversation, with the stretches and the resolved reviews that the page loads on a click."""
    tree = body.tree
    is_other_tab = re.search(r"/pull/\d+/(?:files|changes|commits|checks)", body.url)
    if is_other_tab or not tree.select_one(_TIMELINE) or not tree.select_one(_TEXT):
        return None
    missing = _load_the_rest(body)
    posts, read = _posts(body)
    title = words(tree, _TITLE) or words(tree, "title").partition(" · ")[0]
    number = re.search(r" · (?:Issue|Pull Request|Discussion)( #\d+)", words(tree, "title"))
    state = words(tree, _STATE) or words(tree, ".State")
    labels = [
        each.attr("data-name") or words(each, '[class*="TokenText"], span') or each.text.strip()
        for each in tree.select(':is(.js-issue-labels, [data-testid="issue-labels"]) a')
    ]
    lead = state_and_labels(state, labels)
    return thread(body, title + (number[1] if number else ""), lead, posts, missing=missing, read=read)


def _load_the_rest(body: Body) -> str | None:
    """Put what can be loaded into the tree, and say what is left."""
    tree, asked = body.tree, set()
    for selector, name in (_LOAD_MORE, "action"), (_FOLDED, "data-deferred-content-url"):
        while places := [each for each in tree.select(selector) if each.attr(name) not in asked]:
            for place in places:
                link = place.attr(name)
                part = link and link not in asked and body.part(on_site(body.url, link))
                asked.add(link)
                loaded = parse_html(part, "utf-8").select_one("body") if part else None
                if (
                    loaded
                    and not loaded.select_one(_TIMELINE)
                    and loaded.select_one(f"{_TEXT}, .TimelineItem")
                ):
                    (place.replace_with if selector == _LOAD_MORE else place.append)(loaded)
    buttons = tree.select(f'{_LOAD_MORE}, [data-testid^="issue-timeline-load-more-count"]')
    hidden = sum(count(each.text) or 1 for each in buttons)
    folded = sum(not each.select_one(_TEXT) for each in tree.select(_FOLDED))
    left = (hidden and f"{hidden} more comments or events", folded and f"{folded} of the resolved reviews")
    return f"{' and '.join(each for each in left if each)} were not loaded." if any(left) else None


def _posts(body: Body) -> tuple[list[ThreadPost], list[Element]]:
    """Return the comments, reviews and verdicts in their order, and the elements that held the comments."""
    posts: dict[object, ThreadPost] = {}
    bylines: dict[Element, ThreadPost] = {}
    texts: list[Element] = []
    for element in body.tree.select(f"{_TEXT}, {_REVIEW_THREAD}, .TimelineItem-body"):
        if time.monotonic() > body.deadline:
            raise DeadlineExceeded("The conversation is too long to read in the time left (fetch.timeout).")
        if element.matches(_REVIEW_THREAD):
            post = _review_thread(element)
        elif element.matches(_TEXT):
            if (box := element.closest(_BOX) or element) not in bylines:
                bylines[box] = _byline(box)
            post = attrs.evolve(bylines[box], text=markdown_of(element, body))
            texts.append(element)
        else:
            post = _event(element)
        if post:  # A page shows some comments twice, such as an answer under its question.
            posts.setdefault((post.anchor or element, post.text), post)
    return [*posts.values()], texts + [box for box in bylines if not box.select_one(_BOX)]


def _byline(box: Element) -> ThreadPost:
    def own(selector: str) -> list[Element]:
        """A box also holds its text's mentions, and in a discussion its replies."""
        return [each for each in box.select(selector) if each.closest(f"{_BOX}, {_WRITTEN}") == box]

    links = [(each.attr("href") or "").partition("#")[2] for each in own('a[href*="#"]')]
    ids = [each.attr("id") or "" for each in (box, *own("[id]"), box.closest("[id*=comment-]") or box)]
    badges = {each.text.strip() for each in own('.Label, [data-testid="comment-author-association"]')}
    is_answer = (box.closest(f"{_ANSWER}, .js-comment-container") or box).matches(_ANSWER) or own(_ANSWER)
    return ThreadPost(
        author=next(filter(None, (each.text.strip() for each in own(_AUTHOR))), "ghost"),
        facts=[*(role for role in _ROLES if role in badges), "marked as the answer" if is_answer else ""],
        date=next((each.attr("datetime") or "" for each in own("[datetime]")), ""),
        text="",
        depth=int(bool(box.closest(f'[id^="child-comments-"], {_REVIEW_THREAD}'))),
        anchor=next(filter(_ANCHOR.fullmatch, links + ids), ""),
    )


def _review_thread(element: Element) -> ThreadPost | None:
    """Return the file and the lines that the comments below are about."""
    if not element.select_one(_TEXT):
        return None
    diff = element.select_one(".diff-table:not(.comment-body *)")
    path = words(element, "a.text-mono, summary a, .file-info")
    facts = ["resolved"] * (element.attr("data-resolved") == "true")
    return ThreadPost(
        author=f"Review of {path or 'a file'}",
        facts=facts,
        text=fenced(code_in(diff), "diff") if diff else "",
    )


def _event(element: Element) -> ThreadPost | None:
    author = element.select_one("a.author")
    if not author or element.select_one(_TEXT):
        return None
    said = " ".join(element.text.split()).partition(author.text.strip() or "\0")[2].lstrip()
    verdict = _VERDICT.match(said)
    date = attribute(element, "[datetime]", "datetime")
    return verdict and ThreadPost(
        author=author.text, facts=[verdict[0].replace("merged commit", "merged this")], date=date, text=""
    )
