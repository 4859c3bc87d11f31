"""Know a site's own Markdown for a page."""

import re
from urllib.parse import unquote, urlsplit

from groundwire._types.documents import Download

_LINK = re.compile(r"<([^<>]*+)>([^<]*+)")
_ALTERNATE = re.compile(r"""\brel\s*=\s*["']?[\w ]{0,40}\balternate\b""", re.I)
_ENDING = re.compile(r"(?:\.(?:html?|php|aspx?|mdx?|markdown|txt))+$")
_A_FILE = re.compile(r"\.(?:mdx?|markdown|txt)$", re.I)
_OF_THE_SITE = re.compile(r"llms?(?:[-_]\w+)*|sitemap|agents?|skill")
_OF_A_FOLDER = ("index", "readme")


def is_negotiated(reply: Download) -> bool:
    """Whether it is Markdown that came because of `Accept`, so that the same URL has HTML too."""
    if "markdown" not in reply.headers.get("content-type", "").lower():
        return False
    varies = reply.headers.get("vary", "").lower().replace(" ", "").split(",")
    return "accept" in varies or not _A_FILE.search(urlsplit(reply.url).path)  # Many sites forget `Vary`.


def linked_twins(header: str) -> list[str]:
    """Return the Markdown alternates in a `Link` header."""
    links = _LINK.findall(header)
    return [url for url, said in links if "markdown" in said.lower() and _ALTERNATE.search(said)]


def is_same_page(twin: str, page: str) -> bool:
    """Sites put one link on every page, to an index of the whole site or to their front page."""
    there, here = urlsplit(twin), urlsplit(page)
    its, own = _steps(there.path), _steps(here.path)
    if its == own:
        return True
    if its and _OF_THE_SITE.fullmatch(its[-1]):
        return False
    if not own:
        return there.netloc == here.netloc
    is_numbered = bool(its and re.search(r"\d{3}", its[-1])) and there.netloc == here.netloc
    return own[-1] in (*its[-1:], *_steps(there.query.rpartition("=")[2])[-1:]) or is_numbered


def _steps(path: str) -> list[str]:
    steps = [step for step in _ENDING.sub("", unquote(path[:2000]).lower()).split("/") if step]
    return steps[:-1] if steps and steps[-1] in _OF_A_FOLDER else steps
