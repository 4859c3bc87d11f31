"""A GitHub issue from the data in its page, which has more of it than the markup does."""

import re
from typing import Any

from groundwire import Document
from groundwire.plugin import Body, dig
from groundwire_plugins.sites.markup import count, field, load, on_site, rows
from groundwire_plugins.sites.posts import ThreadPost, from_html, thread

_ISSUE = re.compile(r"https?://([^/]+)/([\w.-]+/[\w.-]+/issues/\d+)")
_EVENTS = {"ClosedEvent": "closed this", "ReopenedEvent": "reopened this"}
_PER_PAGE = 100
READ = '[data-testid="issue-body"], .react-issue-comment'


def read_issue_data(body: Body, payload: Any) -> Document | None:
    """Return the issue with its comments, asking the site's API for those that the page lacks."""
    found = (dig(query, "result.data.repository.issue") for query in rows(payload, "preloadedQueries"))
    issue = {key: value for each in found if isinstance(each, dict) for key, value in each.items()}
    ends = [
        issue[key] for key in ("frontTimelineItems", "backTimelineItems", "timelineItems") if key in issue
    ]
    if not field(issue, "title") or not ends:
        return None
    nodes = [dig(edge, "node") for end in ends for edge in rows(end, "edges")]
    nodes = list({field(node, "id") or at: node for at, node in enumerate(nodes)}.values())
    unloaded = count(field(ends[0], "totalCount")) - len(nodes)
    more, is_whole = _from_api(body) if unloaded > 0 else ([], True)

    posts = {
        post.anchor or at: post for at, post in enumerate(filter(None, (_post(node, body) for node in nodes)))
    }
    added = [post for post in more if post.anchor not in posts]
    comments = sorted([*posts.values(), *added], key=lambda post: post.date) if added else posts.values()
    labels = [field(edge, "node.name") for edge in rows(issue, "labels.edges")]
    state = field(issue, "state").capitalize() + (_reason(issue) if field(issue, "state") == "CLOSED" else "")
    left = unloaded - len(added)
    return thread(
        body,
        f"{field(issue, 'title')} #{field(issue, 'number')}".removesuffix(" #"),
        state_and_labels(state, labels),
        [_comment(issue, body), *comments],
        missing=None if is_whole or left <= 0 else f"{left} more comments or events were not loaded.",
        read=body.tree.select(READ),
    )


def state_and_labels(state: str, labels: list[str]) -> str:
    """Return the line under a title."""
    names = ", ".join(dict.fromkeys(filter(None, labels)))
    return " · ".join(filter(None, (state and f"State: {state}", names and f"Labels: {names}")))


def _post(node: Any, body: Body) -> ThreadPost | None:
    if (kind := field(node, "__typename")) in _EVENTS:
        facts = [_EVENTS[kind] + _reason(node) * (kind == "ClosedEvent")]
        return ThreadPost(
            author=field(node, "actor.login"), facts=facts, date=field(node, "createdAt"), text=""
        )
    return _comment(node, body) if kind == "IssueComment" else None


def _comment(node: Any, body: Body) -> ThreadPost:
    text = from_html(field(node, "bodyHTML"), body) or field(node, "body")
    is_hidden = dig(node, "isHidden") is True
    return ThreadPost(
        author=field(node, "author.login") or "ghost",
        facts=[_role(field(node, "authorAssociation")), "hidden by a moderator" * is_hidden],
        date=field(node, "createdAt"),
        text="" if is_hidden else text,
        anchor=field(node, "url").partition("#")[2]
        or (field(node, "databaseId") and f"issuecomment-{field(node, 'databaseId')}"),
    )


def _from_api(body: Body) -> tuple[list[ThreadPost], bool]:
    """Return comments, and whether they are all."""
    posts: list[ThreadPost] = []
    if not (issue := _ISSUE.match(body.url)):
        return posts, False
    api = "https://api.github.com" if issue[1] == "github.com" else on_site(body.url, "api/v3")
    while True:
        page = len(posts) // _PER_PAGE + 1
        reply = load(body.part(f"{api}/repos/{issue[2]}/comments?per_page={_PER_PAGE}&page={page}"))
        if not isinstance(reply, list) or not all(field(each, "id") for each in reply):
            return posts, False
        posts += (
            ThreadPost(
                author=field(each, "user.login") or "ghost",
                facts=[_role(field(each, "author_association"))],
                date=field(each, "created_at"),
                text=field(each, "body"),
                anchor=f"issuecomment-{field(each, 'id')}",
            )
            for each in reply
        )
        if len(reply) < _PER_PAGE:
            return posts, True


def _role(association: str) -> str:
    return (
        association.capitalize() if association in ("OWNER", "MEMBER", "COLLABORATOR", "CONTRIBUTOR") else ""
    )


def _reason(node: Any) -> str:
    return f" as {reason.lower().replace('_', ' ')}" if (reason := field(node, "stateReason")) else ""
