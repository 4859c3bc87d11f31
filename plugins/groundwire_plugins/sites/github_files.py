"""GitHub's files, gists and folders."""

import re
from typing import Any
from urllib.parse import unquote, urlsplit

import attrs
from turbohtml import Document as Tree, Element

from groundwire import Document, UnreadablePage, decode_text
from groundwire.plugin import (
    Body,
    Download,
    Fetcher,
    PageRequest,
    ServiceSettings,
    dig,
    fenced,
    html_to_markdown,
)
from groundwire_plugins.sites.markup import field, rows, words
from groundwire_plugins.sites.posts import as_shown, markdown_of

_BLOB = re.compile(r"(https?://[^/]+/[^/?]+/[^/?]+)/blob/([^?#]+)")
_LINES = "td.blob-code-inner, .react-file-line"
_RENDERED = "article.markdown-body"
_GITHUB = 'meta[name="expected-hostname"]'
_ENTRIES = ".react-directory-filename-column a, .js-navigation-item [role=rowheader] a, .files td.content a"
# These would end a line here, and do not in GitHub's numbering.
_OTHER_LINE_ENDS = re.compile("[\r\n\v\f\x1c-\x1e\x85\u2028\u2029]")


class RawDocument(Fetcher[ServiceSettings]):
    """Gets a PDF or an office file itself, since its page has only a viewer."""

    async def fetch(self, request: PageRequest) -> Download | None:
        raw = await request.gate.get(_raw_url(request.url) or request.url)
        is_document = raw.status == 200 and raw.body.startswith((b"%PDF", b"PK\3\4"))
        return attrs.evolve(raw, url=request.url) if is_document else None


def _raw_url(url: str) -> str | None:
    """Only the site knows where a branch's name ends and the path begins, so the two stay together."""
    return f"{blob[1]}/raw/{blob[2]}" if (blob := _BLOB.match(url)) else None


def read_file(body: Body, payload: Any) -> Document | None:
    """Return the file that a `/blob/` page shows."""
    # The data has moved between keys such as `blob` and `codeViewBlobLayoutRoute.StyledBlob`.
    routes = [payload, *payload.values()] if isinstance(payload, dict) else []
    routes += [dig(route, "blob") for route in routes]
    is_blob = any(isinstance(route, dict) and "rawLines" in route for route in routes)
    raw_url = _raw_url(body.url)
    if not (
        is_blob or raw_url or (body.tree.select_one(_GITHUB) and body.tree.select_one(".blob-wrapper #LC1"))
    ):
        return None
    path = next(filter(None, (field(route, "path") for route in routes)), unquote(urlsplit(body.url).path))
    title = words(body.tree, "title").removesuffix(" · GitHub") or path
    lines = next(filter(None, (rows(route, "rawLines") for route in routes)), None) or _lines(body.tree)
    rendered = next(filter(None, (field(route, "richText") for route in routes)), "")
    is_cut = any(dig(route, flag) is True for route in routes for flag in ("truncated", "richTextTruncated"))
    if not lines and not is_cut:
        text = html_to_markdown(rendered, body.url) or markdown_of(body.tree.select_one(_RENDERED), body)
        if text:
            return Document(content=as_shown(text, body), title=title, abridged=True)
    if (is_cut or not lines) and raw_url and (is_blob or body.tree.select_one("#raw-url")):
        raw = body.part(raw_url)
        if raw and b"\0" in raw[:8000] and not raw.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise UnreadablePage(
                "The file is not text. For its bytes, put /raw/ in place of /blob/ in the URL."
            )
        if raw and b'<meta name="expected-hostname"' not in raw:  # That would be the page to log in.
            lines, is_cut = decode_text(raw).removesuffix("\n").split("\n"), False
    text = _listing(path, lines) if lines else as_shown(html_to_markdown(rendered, body.url), body)
    if not text.strip():
        return None
    return Document(
        content=text,
        title=title,
        anchors={"L1": 0 if _is_markdown(path) else text.index("\n") + 1} if lines else {},
        missing="The page holds only the start of the file, and the rest could not be loaded."
        if is_cut
        else None,
    )


def read_gist(body: Body) -> Document | None:
    """Return a gist's files. Its comments are in the full text."""
    files = [file for file in body.tree.select(".file") if file.select_one(".gist-blob-name")]
    if not files or not body.tree.select_one(_GITHUB):
        return None
    about = words(body.tree, "[itemprop=about]")
    content, anchors, unread = about and f"{about}\n\n", {}, 0
    for file in files:
        name, lines = words(file, ".gist-blob-name"), _lines(file)
        text = (
            _listing(name, lines)
            if lines
            else as_shown(markdown_of(file.select_one(".markdown-body"), body), body)
        )
        anchors[file.attr("id") or name] = len(content)
        content += f"# {name}\n\n{text}\n\n"
        unread += not text
    if unread == len(files):
        return None
    if body.full:
        for file in files:
            file.extract()
        content += markdown_of(body.tree.select_one("body"), body)
    comments = len(body.tree.select(".js-comment-body"))
    return Document(
        content=content,
        title=about or words(files[0], ".gist-blob-name"),
        anchors=anchors,
        note=f"{comments} comments were left out." if comments else None,
        missing=f"The page has no text for {unread} of the gist's files." if unread else None,
        abridged=True,
    )


def read_folder(body: Body) -> Document | None:
    """Return what a repository or a folder is and holds, and its README."""
    tree = body.tree
    names = dict.fromkeys(" ".join(link.text.split()) for link in tree.select(_ENTRIES))
    readme = tree.select_one(_RENDERED)
    if body.full or not names or not readme:
        return None
    side = tree.select_one(".BorderGrid-cell")
    facts = [words(side, each) for each in ('a[href$="/stargazers"]', "a:has(.octicon-law)")]
    blocks = (
        words(tree, ".flash-warn.flash-full:not([hidden])"),  # It says so if the repository is archived.
        words(side, "p") or words(tree, "[itemprop=about]"),
        " · ".join(filter(None, facts)),
        f"Files: {', '.join(name for name in names if name.strip('. '))}",
    )
    lead = "".join(f"{block}\n\n" for block in blocks if block)
    return Document(
        content=lead + as_shown(markdown_of(readme, body), body),
        title=words(tree, "title").removeprefix("GitHub - ").removesuffix(" · GitHub"),
        anchors={"readme": len(lead)},
        abridged=True,
    )


def _lines(node: Tree | Element) -> list[str]:
    return [line.text for line in node.select(_LINES)]


def _is_markdown(path: str) -> bool:
    return path.lower().endswith((".md", ".markdown", ".mdx"))


def _listing(path: str, lines: list[Any]) -> str:
    text = "\n".join(_OTHER_LINE_ENDS.sub(" ", str(line).rstrip("\r\n")) for line in lines)
    suffix = re.search(r"\.(\w{1,10})\Z", path)
    return text if _is_markdown(path) else fenced(text, suffix[1] if suffix else "")
