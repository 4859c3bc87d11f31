"""Small pages with the class names and data paths of the real sites."""

import json
from html import escape

from groundwire.plugin import Download
from groundwire_plugins import sites

READERS = {spec.name: spec for spec in sites.groundwire_readers()}
FETCHERS = {spec.name: spec for spec in sites.groundwire_fetchers()}
CODE = ["def tide(hour):", "\tif hour < 6:", "", '        return "```[a](b)"', "    return None"]


def reply(body, kind="application/json", status=200):
    body = body if isinstance(body, str | bytes) else json.dumps(body)
    data = body if isinstance(body, bytes) else body.encode()
    return Download(url="", status=status, body=data, headers={"content-type": kind})


def script(data):
    return json.dumps(data).replace("<", "\\u003c")


def github(main="", payload=None, title="Tides"):
    data = (
        '<script type="application/json" data-target="react-app.embeddedData">'
        f"{script({'payload': payload})}</script>"
    )
    return (
        f"<!doctype html><title>{title} · GitHub</title><meta"
        ' name="expected-hostname" content="code.example">'
        f"<body><main>{data if payload else ''}{main}</main><aside>Milestone: Spring tides</aside>"
    )


def code_table(lines):
    cells = (
        f'<tr><td id="LC{n}" class="blob-code blob-code-inner">{escape(line) or chr(10)}</td></tr>'
        for n, line in enumerate(lines, 1)
    )
    return f'<div class="blob-wrapper"><table>{"".join(cells)}</table></div>'


def issue_comment(number):
    return {
        "__typename": "IssueComment",
        "id": f"IC_{number}",
        "databaseId": number,
        "author": {"login": f"user{number}"},
        "authorAssociation": "MEMBER",
        "createdAt": f"2025-05-02T10:{number // 60:02}:{number % 60:02}Z",
        "bodyHTML": f'<p>Reply {number} has <a href="/docs">a link</a>.</p>',
    }


def issue(front=(1, 2), back=(), total=3):
    closed = {
        "__typename": "ClosedEvent",
        "id": "CE",
        "actor": {"login": "ann"},
        "stateReason": "NOT_PLANNED",
        "createdAt": "2025-06-01T00:00:00Z",
    }
    data = {
        "title": "Tide is late",
        "number": 7,
        "state": "CLOSED",
        "stateReason": "NOT_PLANNED",
        "author": {"login": "ann"},
        "createdAt": "2025-05-01T09:00:00Z",
        "body": "<!-- Describe it -->\r\n# Steps\r\n```sh\r\n# run\r\n  f[0](x) <!-- kept -->\r\n```",
        "labels": {"edges": [{"node": {"name": "bug"}}, {"node": {"name": "tides"}}]},
        "frontTimelineItems": {"totalCount": total, "edges": [{"node": issue_comment(n)} for n in front]},
        "backTimelineItems": {"edges": [{"node": node} for node in (*map(issue_comment, back), closed)]},
    }
    return {"preloadedQueries": [{"result": {"data": {"repository": {"issue": data}}}}]}


def comment(author, text, anchor):
    return (
        f'<div class="js-comment"><a class="author" href="/{author}">{author}</a><span'
        ' class="Label">Member</span>'
        f'<a href="#{anchor}"><relative-time datetime="2025-03-04T10:00:00Z">March</relative-time></a>'
        f'<table><tr><td class="comment-body markdown-body js-comment-body">{text}</td></tr></table>'
        '<form><div class="comment-body">Nothing to preview</div></form></div>'
    )


def load_more(cursor, hidden):
    return (
        f'<form class="js-ajax-pagination" action="/o/r/pull/4/more?after={cursor}"><button>'
        f"{hidden} hidden items</button></form>"
    )


PULL = github(
    '<h1><bdi class="js-issue-title">Mend the gauge</bdi></h1><span class="State">Merged</span>'
    '<div class="js-issue-labels"><a data-name="good first issue">good…</a></div><div class="js-discussion">'
    + comment("ann", "<p>It sticks.</p>", "issue-1")
    + '<div class="TimelineItem-body"><a class="author">bob</a> requested changes</div>'
    '<div class="TimelineItem-body"><a class="author">bob</a> added a commit: closed this valve</div>'
    '<details class="review-thread-component"><summary><a class="text-mono">src/gauge.py</a>'
    '</summary><table class="diff-table">'
    '<tr><td class="blob-code blob-code-deletion"><span class="blob-code-inner">  old()</span></td></tr>'
    '<tr><td class="blob-code blob-code-addition"><span'
    ' class="blob-code-inner">  new()</span></td></tr></table>'
    + comment("bob", f"<p>As here:</p>{code_table(['if low:', '    wait()'])}", "discussion_r2")
    + "</details>"
    + load_more("a", 40)
    + '<details class="review-thread-component" data-resolved="true"'
    ' data-deferred-content-url="/o/r/pull/4/threads/9">'
    '<summary><a class="text-mono">README.md</a></summary></details>'
    + comment("cy", "<p>Thanks.</p>", "issuecomment-5")
    + "</div>",
    title="Mend the gauge by ann · Pull Request #4 · o/r",
)


def shreddit(comments="", total=3):
    return (
        "<!doctype html><title>Reddit</title><body><shreddit-app><shreddit-post"
        ' post-title="Best tide app?" author="ann"'
        f' score="12" comment-count="{total}" subreddit-prefixed-name="r/sea"'
        ' permalink="/r/sea/comments/x1/best/"'
        ' content-href="https://www.reddit.com/r/sea/comments/x1/best/"'
        ' created-timestamp="2026-03-04T23:03:50.740000+0000">'
        '<div slot="text-body"><div class="md"><p>Mine is wrong.</p></div>'
        "<button>Read more</button></div></shreddit-post>"
        f"{comments}<faceplate-partial"
        ' src="/svc/shreddit/comments/r/sea/x1?render-mode=partial"></faceplate-partial>'
    )


NEW_COMMENTS = (
    '<shreddit-comment author="bob" score="5" depth="0"><div slot="comment"><p>Use a table.</p></div>'
    '<shreddit-comment depth="1"><shreddit-comment author="cy" score="1" depth="2"'
    ' created="2026-03-06T01:00:00+0000">'
    '<div slot="comment"><p>Salt &amp; ink.</p></div></shreddit-comment>'
    "</shreddit-comment></shreddit-comment>"
)


def old_comment(author, score, text, replies="", day="04"):
    said = (
        f'<span class="score likes">99 points</span><span class="score unvoted">{score} points</span>'
        f'<div class="usertext-body"><p>{text}</p></div>'
    )
    entry = (
        f'<div class="entry"><time datetime="2026-03-{day}T23:30:00+00:00"></time>'
        f"{said if text else ''}</div>"
    )
    return (
        f'<div class="thing comment" data-author="{author}">{entry}<div class="child">{replies}</div></div>'
    )


OLD_REDDIT = (
    '<!doctype html><body><div class="side"><div class="usertext-body">Rules</div></div><div id="siteTable">'
    '<div class="thing link" data-author="ann" data-score="12" data-subreddit="sea" data-comments-count="3"'
    ' data-url="/r/sea/comments/x1/best/"><a class="title">Best tide app?</a><time'
    ' datetime="2026-03-04T23:03:50+00:00"></time>'
    '<div class="usertext-body"><p>Mine is wrong.</p></div></div></div><div class="commentarea">'
    + old_comment(
        "bob", 5, "Use a table.", old_comment("", 0, "", old_comment("cy", 1, "Salt &amp; ink.", day="06"))
    )
)


def listing(*children):
    return {
        "kind": "Listing",
        "data": {"children": [{"kind": kind, "data": data} for kind, data in children]},
    }


def reddit_json(*more, ampersand="&"):
    last = {
        "author": "cy",
        "score": 1,
        "body": f"Salt {ampersand} ink.",
        "created_utc": 1772758800.0,
        "replies": "",
    }
    gone = {"author": "[deleted]", "score": 1, "score_hidden": True, "replies": listing(("t1", last))}
    first = {"author": "bob", "score": 5, "body": "Use a table.", "replies": listing(("t1", gone))}
    post = {
        "title": "Best tide app?",
        "author": "ann",
        "score": 12,
        "selftext": "Mine is wrong.",
        "num_comments": 3,
    }
    post |= {"subreddit_name_prefixed": "r/sea", "created_utc": 1772665430}
    return [listing(("t3", post)), listing(("t1", first), *more)]


def track(language, kind=""):
    return {
        "baseUrl": f"https://www.youtube.com/api/timedtext?lang={language}{kind}",
        "languageCode": language,
        "kind": kind,
    }


def player(*tracks, **offer):
    return {
        "playabilityStatus": {"status": "OK"},
        "videoDetails": {
            "title": "Tides",
            "author": "Sea School",
            "lengthSeconds": "3725",
            "shortDescription": "Why }; they turn.",
        },
        "microformat": {"playerMicroformatRenderer": {"publishDate": "2024-10-17T05:00:00-07:00"}},
        "captions": {"playerCaptionsTracklistRenderer": {"captionTracks": list(tracks), **offer}},
    }


def watch(data, layout=None):
    return (
        "<!doctype html><script>ytcfg.set({});var ytInitialPlayerResponse = null;</script><body>"
        f"<script>var ytInitialPlayerResponse = {script(data)};var ytInitialData = {script(layout)};</script>"
    )
