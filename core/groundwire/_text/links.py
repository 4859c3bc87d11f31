"""Markdown links, and URLs in prose."""

import re

from groundwire._text.words import UNSPACED

LINK_TARGET = (
    r"\]\( *+(?:<(?P<angled>[^<>\n]{1,4000}+)>|(?P<target>(?:[^\s()\\]++|\\.|\([^\s()]{0,200}+\))++))"
    r"""(?: ++(?:"[^"\n]{0,300}+"|'[^'\n]{0,300}+'))? *+\)"""
)
"""The pattern of what follows a link's words, from their closing bracket on."""

MARKDOWN_LINK = (
    r"(?P<image>!)?\[(?<!\\\[)(?P<anchor>(?:[^\[\]\\\n]++|\\.|\n(?!\n)|\[[^\[\]]{0,200}+\])*+)" + LINK_TARGET
)
"""The pattern of a link or an image, with the groups `image`, `anchor`, and `target` or `angled`."""

_CODE_COMMENT_OR_LINK = (
    r"(?m)(?P<code>^[ \t]*+(?:```|~~~)(?s:.*?)(?:^[ \t]*+(?:```|~~~)|\Z)|`[^`\n]++`"
    rf"|^(?: {{4}}|\t)[ \t]*+(?![-*+\d]).*+)|<!--[^<>]*+(?<=--)>|(?=[!\[]){MARKDOWN_LINK}"
)

_NEVER = r"\s<>\"`\x00\[\]“”‘«»…\u3000-\u3004\u3008-\u303f\uff00-\uff65\u2600-\u27bf\U0001f000-\U0001faff"
_UNLIKELY = r"|\\—’"
_START = r"(?:https?|file)://"
_SURE = f"[^{_NEVER}{_UNLIKELY}{UNSPACED}()]"
_REST = (
    rf"(?:(?![,;(]https?://)(?:{_SURE}|\({_SURE}*+\))|\[\])*+"
    # From here on it may be prose, so the next URL ends it.
    rf"(?:(?![,;(]?(?:{_START}|www\.))[^{_NEVER}]|\[[\w.-]{{0,80}}+\](?!\())*+"
)
_HOST_START = rf"(?:\[[\da-f:]{{2,45}}\]|(?=[^{_NEVER}{_UNLIKELY}()]))"
BARE_URL = rf"(?:{_START}{_HOST_START}|(?<![\w./@-])www\.(?=\w)){_REST}"
"""The pattern of a URL in prose, as far as it may go. `url_readings` says where it may end."""

_BARE_HOST = r"(?<![\w@./-])(?:[a-z0-9-]{1,63}+\.){1,8}[a-z]{2,24}+(?::\d{1,5})?(?![\w@-])"
_WEB_ADDRESS = rf"(?ai:(https?://)(?u:{_HOST_START}{_REST})|{_BARE_HOST}(?u:(?=[/?]){_REST})?)"
_LIKELY_PART = rf"(?:[^{_UNLIKELY}\[()]++|\[[\da-fA-F]*+:[\da-fA-F:]*+\]|\[\]|\([^()]*+\))*+"
_PROSE_AFTER_URL = rf"(?<=[A-Za-z0-9])[,.;:!?)]?[{UNSPACED}]"
_CLOSING = ".,;:!?*_~'|"


def without_links(markdown: str) -> str:
    """Put each link's words in its place, and leave images out."""
    if "[" not in markdown:
        return markdown
    return re.sub(MARKDOWN_LINK, lambda link: "" if link["image"] else _words_of(link), markdown)


def without_targets(markdown: str) -> str:
    """Like `without_links`, for a whole document: code stays as it is, and comments go."""
    return re.sub(
        _CODE_COMMENT_OR_LINK, lambda found: found["code"] or without_targets(found["anchor"] or ""), markdown
    )


def url_readings(written: str) -> list[str]:
    """Return what a match of `BARE_URL` may mean, if punctuation or Chinese follows a URL without a space.

    The last reading is the shortest, and the likeliest.
    """
    if written[-1] not in _CLOSING and re.fullmatch(r"(?a)[\w:/.?=&%#+-]++", written):
        return [written]
    likely = _start_of(written, _LIKELY_PART)
    readings: list[str] = []
    for form in dict.fromkeys((written, likely)):
        trimmed = _without_closing(form)
        readings += trimmed, form[: len(trimmed) + 1]
    return [*readings, _without_closing(re.split(_PROSE_AFTER_URL, likely, maxsplit=1)[0])]


def urls_in(text: str) -> list[str]:
    """Return the web addresses in prose or Markdown, be it a bare host, each in all of its readings."""
    urls: dict[str, None] = {}
    for found in re.finditer(_WEB_ADDRESS, text):
        url = found[0] if found[1] else f"https://{found[0]}"
        urls |= dict.fromkeys((*url_readings(url), url))
        if not url.isascii():
            urls[_without_closing(_start_of(url, "[!-~]*"))] = None
    return list(urls)


def _words_of(link: re.Match[str]) -> str:
    # A badge is an image inside a link.
    return re.sub(rf"(?=!){MARKDOWN_LINK}", "", link["anchor"])


def _start_of(text: str, pattern: str) -> str:
    return found[0] if (found := re.match(pattern, text)) else ""


def _without_closing(url: str) -> str:
    end, unopened = len(url), url.count(")") - url.count("(")
    while url[end - 1] in _CLOSING or (url[end - 1] == ")" and unopened > 0):
        unopened -= url[end - 1] == ")"
        end -= 1
    return url[:end]
