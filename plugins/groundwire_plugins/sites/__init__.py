"""Sites whose pages the ordinary reader cannot do justice. Each is known by its markup, on any host."""

from functools import partial

from groundwire.plugin import ReaderSpec, Spec, hookimpl

_HOST = r"https?://[^/]+/"


@hookimpl
def groundwire_readers() -> list[ReaderSpec]:
    # Every page is searched for every marker, so they are few, and long ones are the quickest. Some are
    # in the real sites' heads, and the others serve copies that were saved without them.
    spec = partial(ReaderSpec, media_types=("text/html",), fallback=True)
    github = (
        b'name="expected-hostname"',
        b'data-target="react-app.embeddedData"',
        b'data-testid="issue-body"',
    )
    return [
        spec(
            "github", f"{__name__}.github:GitHub", markers=(*github, b"js-comment-body", b"blob-code-inner")
        ),
        spec(
            "reddit",
            f"{__name__}.reddit:Reddit",
            markers=(b"shreddit-", b"redditstatic.com/reddit", b'class="commentarea"'),
        ),
        spec(
            "reddit-json",
            f"{__name__}.reddit:RedditJson",
            media_types=("application/json",),
            markers=(b'"Listing"',),
        ),
        spec("youtube", f"{__name__}.youtube:YouTube", markers=(b"ytcfg.set(", b"ytInitialPlayerResponse")),
    ]


@hookimpl
def groundwire_fetchers() -> list[Spec]:
    spec = partial(Spec, fallback=True)
    return [
        spec(
            "github",
            f"{__name__}.github_files:RawDocument",
            claims=rf"{_HOST}[^/?]+/[^/?]+/blob/[^?]+\.(?i:pdf|docx|xlsx|pptx)(?:\?|$)",
        ),
        spec(
            "reddit",
            f"{__name__}.reddit:RedditThread",
            claims=rf"{_HOST}(?:r|u|user)/[\w-]+/(?:comments|s)/\w+|https?://(?:redd\.it|(?:\w+\.)?reddit\.com/comments)/\w",
        ),
    ]
