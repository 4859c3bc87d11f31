"""`site:` and `-site:` in a query, which mean the domain filters whatever a provider would make of them."""

import re

import attrs

from groundwire._base.domains import DomainRules, covers
from groundwire._base.urls import host_of
from groundwire._contracts.provider import Query
from groundwire._types.options import MAX_DOMAINS
from groundwire.errors import InvalidRequest

# Chinese and Japanese put no space after an operator, so a name ends where their script begins.
_LABEL = r"(?-i:(?:(?=[\x00-\u1fff])[\w-]){1,63}|[^\W\x00-\u1fff]{1,63})"
# Without a dot, any word but these is more likely a site's name than its suffix.
_NAME = rf"""
    (?:{_LABEL}\.){{0,12}}(?<=\.)(?:[a-z][a-z0-9-]{{1,62}}|[^\W\d_a-z]{{2,63}})
    | com|org|net|edu|gov|mil|int|[a-z]{{2}} | \d{{1,3}}(?:\.\d{{1,3}}){{3}}
"""
_SITE = rf"""
    ["'“]?(?:https?://)?(?:\*?\.)?(?P<host>{_NAME})(?![a-z0-9_@-]|\.[a-z0-9*]|:[^\s\d])\.?(?::\d+)?
    (?P<path>/(?>(?:[^\s"“”(),;|?\#\[\]]|\([\w-]++\))*))?(?:[?\#][^\s"”()]++)?["'”]?
"""
_ANY_SITE = "(?>" + re.sub(r"\?P<\w+>", "?:", _SITE) + ")"
_JOINT = r"(?:\s*+(?:(?:OR|AND)(?=[\s(])|[|,])\s*+|\s++)"
_OPERATOR = rf"""
    site:(?>\(\s*+{_ANY_SITE}(?:{_JOINT}{_ANY_SITE})*\s*+\)|{_ANY_SITE}(?:[,|](?=[\w-]++\.\w){_ANY_SITE})*)
"""
_RUN = rf"{_OPERATOR}(?:{_JOINT}{_OPERATOR})*"
_FLAGS = re.IGNORECASE | re.VERBOSE
_PHRASE_OR_OPERATORS = re.compile(
    rf"""
    (?<![a-z0-9])(?:"[^"]*+"|“[^“”]*+”|`[^`]*+`|(?<!\w)'(?>(?:[^']|(?<=\w)'(?=\w))*)'|「[^「」]*+」)
    | (?<![a-z0-9_/.:=&?\#@%+-])(?:
        (?P<minus>-|(?-i:NOT)\s++)(?P<excluded>\(\s*+{_RUN}\s*+\)|{_OPERATOR}) | \+?(?P<included>{_RUN})
    )
    """,
    _FLAGS,
)
_EACH_SITE = re.compile(rf"site:|(?<!\S)(?:OR|AND)(?=[\s(])|{_SITE}", _FLAGS)

_GAP = "\0"
_LEFT_OVER = re.compile(r"(?:(?:\b(?:OR|AND)\b|[|,;]) ?)?\0(?: ?(?:\0|\b(?:OR|AND)\b|[|,;]))*")
_EMPTY_BRACKETS = re.compile(r"\( ?\0 ?\)")


def narrowed(query: Query, rules: DomainRules) -> tuple[Query, DomainRules]:
    """Move the operators out of the text and into the filters, within what the rules allow."""
    included: list[tuple[str, str]] = []
    excluded: list[tuple[str, str]] = []

    def take(found: re.Match[str]) -> str:
        sites = _read(found["included"] or found["excluded"] or "")
        (excluded if found["minus"] else included).extend(sites)
        return _GAP if sites else found[0]

    text = _PHRASE_OR_OPERATORS.sub(take, query.text)
    if not (included or excluded):
        return query, rules
    if max(len(included), len(excluded)) > MAX_DOMAINS:
        raise InvalidRequest(f"A query takes at most {MAX_DOMAINS} of site: and as many of -site:.")
    if not (text := _closed_up(text)) and not included:
        raise InvalidRequest("The query only leaves sites out. Say what to search for.")
    whole = frozenset(host for host, path in excluded if not path)
    rules = rules.narrowed(DomainRules(frozenset(host for host, _ in included) or None, whole))
    allowed, blocked = rules.as_lists()
    sites = {each + path for host, path in included for each in allowed if covers(frozenset([host]), each)}
    return attrs.evolve(
        query,
        text=text,
        allowed_domains=allowed,
        blocked_domains=blocked,
        sites=tuple(sorted(sites)),
        blocked_paths=tuple(sorted({host + path for host, path in excluded if path})),
    ), rules


def _read(operators: str) -> list[tuple[str, str]]:
    """Return each host and path, or nothing if one of them is not a site after all."""
    sites = []
    for site in _EACH_SITE.finditer(operators):
        if site["host"]:
            if not (host := host_of(f"https://{site['host']}")):
                return []
            sites.append((host, (site["path"] or "").rstrip("/*.'")))
    return sites


def _closed_up(text: str) -> str:
    """Drop the brackets and conjunctions that only served the operators."""
    for _ in range(3):  # Brackets go no deeper in a real query.
        text = _EMPTY_BRACKETS.sub(_GAP, _LEFT_OVER.sub(_GAP, text))
    text = " ".join(text.replace(_GAP, " ").split())
    return text if any(map(str.isalnum, text)) else ""
