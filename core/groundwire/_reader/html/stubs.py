"""Find where a page sends its reader, if that is all that it does."""

import re
from itertools import islice
from urllib.parse import parse_qsl, unquote, urldefrag, urlsplit

from groundwire._reader.html.literals import STRING, unquoted
from groundwire._reader.html.tree import Tree

STUB_BYTES = 300
"""A page that says more than this is no mere stub."""

_REFRESH = re.compile(r"\s*+([\d.]*+)\s*+[;,]?\s*+(?:url\s*+[=:]\s*+)?(.*)", re.I | re.S)
_LONGEST_WAIT = 30
_LONGEST_SCRIPT = 3000
_COMMENT_OR_STRING = re.compile(rf"//[^\n]*|/\*.*?(?:\*/|\Z)|({STRING})", re.S)
_TERM = rf"(?>{STRING}|[\w$.]++)"
_SUM = rf"({_TERM}(?:\s*+\+\s*+{_TERM})*+)(?![ \t]*+[(\[?|+])"
_WINDOW = r"(?:(?:window|document|top|self|parent)\.)*+"
_NAVIGATION = re.compile(
    rf"(?<![\w$.])(?<!var )(?<!let )(?<!const ){_WINDOW}location"
    rf"(?:(?:\.href)?\s*+=(?!=)|\.(?:replace|assign)\s*+\()\s*+{_SUM}"
)
_WITH_FRAGMENT = re.compile(r"""\+\s*+\([^()]{0,60}["']#["'][^()]{0,60}\)""")
_CONDITION = re.compile(r"\b(?:if|switch|catch|then)\b|[?]|&&|\.cookie\b")
_LONG_TIMER = re.compile(r",\s*+(?:[4-9]\d{4}|\d{6,}+|\d++\s*+\*\s*+60\b[\d\s*]*+)\s*+\)")
_ON_ACTION = re.compile(r"click|submit|change|key(?:up|down)|message", re.I)
MOVED = re.compile(
    r"(?:page|document|site|content|object|article|post|blog|docs)\W(?:\w+ ){0,3}moved"
    r"|moved (?:permanently|here)"
    r"|\b(?:be|being|not|been)(?: automatically)? (?:redirected|forwarded)|^\W*redirect(?:ing)?\b"
    r"|you(?: are|.re) (?:now )?(?:about to leave|leaving)|link will take you"
    r"|weitergeleitet|seite ist umgezogen|redirigé|redirigid|redirecionad|reindirizzat|doorgestuurd"
    r"|перенаправлен|跳转|即将离开|リダイレクト|移転しました"
    r"|^\W*(?:please )?(?:click here|continue)(?: to (?:continue|proceed|enter)[\w ]{0,20})?\W*$",
    re.I | re.M,
)
_WAY_OUT = re.compile(
    r"(?<![a-z])(?:redir\w*|link\w*|url|out\w*|away|leav\w+|exit|go|goto|jump|external|l)\b"
)
_LINK = re.compile(r"\]\((https?://[^\s)]+)\)|<(https?://[^\s>]+)>")


def refresh_target(value: str, *, is_bare: bool) -> str | None:
    """Read a `Refresh`. One that waits counts only on a page that says next to nothing."""
    found = _REFRESH.match(value)
    assert found
    seconds, target = found[1].partition(".")[0].lstrip("0")[:9], found[2].strip()
    if int(seconds or 0) > (_LONGEST_WAIT if is_bare else 1) or not (found[1] or "url" in value[:9].lower()):
        return None
    return (target[1:].partition(target[0])[0] if target.startswith(("'", '"')) else target) or None


def refreshes(tree: Tree, *, is_bare: bool, in_noscript: bool) -> str | None:
    """Return where a `<meta http-equiv="refresh">` leads."""
    for meta in tree.select("meta[http-equiv*=refresh i][content]"):
        is_in_force = bool(meta.closest("noscript")) == in_noscript
        if is_in_force and (target := refresh_target(meta.attr("content") or "", is_bare=is_bare)):
            return target
    return None


def scripted(tree: Tree, url: str, links: list[str]) -> str | None:
    """Return where the scripts go by themselves: in any case, or to an address that the page also links."""
    sources = [each.text for each in tree.select("script:not([src], [type*=json], [type*=template])")[:20]]
    sources = [_COMMENT_OR_STRING.sub(r"\1", each) for each in sources if len(each) < _LONGEST_SCRIPT]
    sources = [_WITH_FRAGMENT.sub("", each) for each in sources]
    sources += ((each.attr("onload") or "")[:_LONGEST_SCRIPT] for each in tree.select("body[onload]"))
    everything, targets = "\n".join(sources), set()
    for source in sources:
        for found in islice(_NAVIGATION.finditer(source), 3):
            before = source[: found.start()]
            code = _COMMENT_OR_STRING.sub("", before)
            functions = re.findall(r"function\s+([\w$]+)", code) if code.count("{") > code.count("}") else []
            is_called = not functions or everything.count(functions[-1]) > 1
            target = _evaluate(found[1], everything, url)
            is_certain = is_called and not _CONDITION.search(code) and not _ON_ACTION.search(before)
            is_certain = is_certain and not _LONG_TIMER.search(source)
            if target and (is_certain or (len(links) == 1 and links[0].endswith(target))):
                targets.add(target)
    return targets.pop() if len(targets) == 1 else None


def _evaluate(expression: str, script: str, url: str, depth: int = 0) -> str | None:
    """Add up strings, variables that are set once, and the parts of the page's own address."""
    here, values = urlsplit(url), []
    parts = {
        "hash": "",
        "search": here.query and f"?{here.query}",
        "pathname": here.path,
        "host": here.netloc,
        "hostname": here.hostname,
        "protocol": f"{here.scheme}:",
        "origin": f"{here.scheme}://{here.netloc}",
    }
    for term in re.findall(_TERM, expression)[:8]:
        if term[0] in "\"'`":
            value = None if "${" in term else unquoted(term)
        elif "location." in term:
            value = parts.get(term.rpartition(".")[2])
        else:
            settings = re.findall(rf"(?<![\w$.]){re.escape(term)}\s*+(\+?)=(?!=)\s*+(?:{_SUM})?", script)
            is_fixed = len(settings) == 1 and not settings[0][0] and depth < 2
            value = _evaluate(settings[0][1], script, url, depth + 1) if is_fixed else None
        if value is None:
            return None
        values.append(value)
    return "".join(values)


def links_in(markdown: str) -> list[str]:
    """Return each target once."""
    return list(dict.fromkeys(named or bare for named, bare in _LINK.findall(markdown)))


def lone_link(tree: Tree, links: list[str], text: str) -> str | None:
    """Return the page's only link, if its words or its canonical address say that the page is there."""
    canonical = tree.select_one("link[rel=canonical]")
    if len(links) == 1 and (MOVED.search(text) or (canonical and canonical.attr("href") == links[0])):
        return links[0]
    return None


def outbound(url: str, links: list[str], text: str) -> str | None:
    """Return the address on another site that a warning page was given, and shows."""
    here = urlsplit(url)
    if not (_WAY_OUT.search(f"{here.netloc.partition('.')[0]} {here.path}".lower()) or MOVED.search(text)):
        return None
    for target in (*(value for _, value in parse_qsl(here.query)), unquote(here.query)):
        is_elsewhere = re.match(r"https?://", target) and target.split("/")[2] != here.netloc
        if is_elsewhere and urldefrag(target).url.rstrip("/") in unquote(f"{text} {' '.join(links)}"):
            return target
    return None
