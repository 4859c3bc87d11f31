"""Which parts of an answer are code, and so cite nothing.

Models wrap whole answers in fences, and close fences badly. Whatever is taken for code goes unchecked,
so unlike in Markdown, a fence or a backtick is believed only as far as what it holds bears it out.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from groundwire._text.blocks import FENCE

Span = tuple[int, int]

_MARKDOWN = ("markdown", "md", "mdx", "gfm", "commonmark")
_PLAIN = ("", "text", "txt", "plain", "plaintext", "none", "html", "answer", "output", "quote")
_DATA = ("json", "jsonc", "json5", "jsonl", "yaml", "yml", "xml")

_FENCE = re.compile(
    rf"^{FENCE}[ \t]*+(?P<label>[\w+#.-]*+(?!://))?(?P<rest>[^\n]*+)"
    r"|(?<![`\n])(?P<trailing>`{3,}+)[ \t\r]*+$",
    re.MULTILINE,
)
_INLINE = re.compile(r"(?<![`\\])(`{1,3}+)(?!`)(?P<code>(?:(?!\1)[^\n]){1,1000}+)\1")
_LINE = re.compile(r"[^\n]++")
_LETTER = re.compile("[A-Za-z]")
_BLANK_LINE = re.compile(r"\n[ \t\r>]*+\n")

_URL = r"(?:(?:https?|file)://|www\.)"
_OPENING = r"(?:[ \t>|*_\"“+-]|\d{1,3}[.)] |<\w{1,10}>){0,40}+"
_NAMES_A_SOURCE = r"(?i:\b(?:sources?|references?|来源)\**[:：]\**|\baccording to|\[\^?\d{1,3}\]:?) *+"
_SENTENCE = re.compile(rf"{_OPENING}(?:[A-ZÀ-ÞΑ-ΩА-Я][^\s=(]*+ [^\W\d_]++,? [^\s=]|[^\W\x00-\u052f]{{2}})")
_POINTS = re.compile(rf"{_URL}|[\[(【]\^?\d{{1,3}}[\])】]|[¹²³⁴-⁹]|<sup>")
_STOP = re.compile(r"(?<!\.)[.!?。！？](?:[*_\"”)\r]|</\w{1,10}>){0,9}+(?:$|[ \[(【¹²³⁴-⁹])")
_LINK = re.compile(rf"\]\(<?{_URL}")
_LINK_IN_WORDS = re.compile(rf"(?:\w[.,:;]? \(?|[^\x00-\x7f])\[[^\]\n]{{1,200}}+{_LINK.pattern}")
_ENTRY = re.compile(rf"{_OPENING}(?:{_NAMES_A_SOURCE}(?:[^\n]{{0,200}}?{_URL}))")
_AFTER_SOURCE = re.compile(rf"{_NAMES_A_SOURCE}$")
_FIELD_OF_AN_ANSWER = re.compile(
    r"""(?i:(?:^[ \t-]*+|["'<_])(?:answer|claim|source|citation|reference|evidence)s?"""
    r"""(?:_?(?:url|link)s?)?["']?[:>])"""
    r"""|(?:: ["']?|>)(?:[A-ZÀ-ÞΑ-ΩА-Я](?:[^\s"<]++ ){2}[^\n"<]{0,500}?[.!?](?!\w)|[^\n"<]{4,200}?。)""",
    re.MULTILINE,
)
# The key of a number stays, as it says what the number is.
_JSON_SYNTAX = re.compile(r'\\.|("[\w -]*+" ?:(?: ?\[)?(?=\s*+["{])|(?:"|(?<!\w)[{}])(?:\s*+\])?,?)')
_CODE_LINE = re.compile(
    r"""[ \t]*+(?:\$ |// |(?:curl|wget|git|pipx?|uv|npm|npx|docker|sudo|export|import) """
    r"""|[\w.\[\] ]{1,80}+=|(?:\w++ )?[\w.]++\(f?["'])"""
)


class _FencedCode(NamedTuple):
    start: int
    body: int
    end: int
    label: str
    is_closed: bool


def code_blocks(answer: str) -> list[Span]:
    """Return the ranges of the fences, and of what they hold that is code, in order."""
    first, last = len(answer) - len(answer.lstrip()), len(answer.rstrip())
    blocks = list(_blocks(answer, first, last))
    # After one stray fence, each that follows may be taken for its opposite.
    in_step = all(block.is_closed for block in blocks)
    spans: list[Span] = []
    for block in blocks:
        lines = list(_LINE.finditer(answer, block.body, block.end))
        is_whole = block.start <= first and block.end >= last
        is_plain = block.label in _PLAIN
        body = answer[block.body : block.end]
        is_json = (is_plain or block.label in _DATA) and bool(re.match(r'\s*(?:\[\s*)?\{\s*"', body))
        if (is_json or block.label in _DATA) and (is_whole or (block.is_closed and _answers(body))):
            # The marks around JSON's strings do not make quotations of them.
            marks = (
                _JSON_SYNTAX.finditer(answer, block.body, block.end) if is_json and block.is_closed else ()
            )
            spans += (block.start, block.body), *(mark.span() for mark in marks if mark[1])
            spans += [lines[-1].span()] if lines and not lines[-1][0].strip("`~> \t\r") else []
            continue
        is_prose = (is_whole and _is_the_answer(block.label, [line[0] for line in lines])) or (
            (is_plain or is_whole or not in_step) and any(_cites(line[0]) for line in lines)
        )
        if block.is_closed and not is_prose:
            spans.append((block.start, block.end))
            continue
        # Where nothing marks the end of the code, its first paragraph is all that can be relied on.
        gap = _BLANK_LINE.search(answer, block.body, block.end)
        sure = 0 if is_plain or (is_whole and is_prose) else gap.start() if gap else block.end
        spans.append((block.start, block.body))
        for line in lines:
            if _cites(line[0]):
                sure = 0
            elif line.end() <= sure or _CODE_LINE.match(line[0]) or not line[0].strip("`~> \t\r"):
                spans.append(line.span())
    return spans


def inline_code(text: str) -> Iterator[Span]:
    """Yield the ranges between backticks, except where those are strays or hold a citation."""
    position = 0
    while found := _INLINE.search(text, position):
        start, end, code = *found.span(), found["code"]
        # A stray pairs up with an apostrophe's stand-in, or with the tick that opens the next code.
        touches = _LETTER.match(text, end) or (start and _LETTER.match(text, start - 1))
        is_stray = code[0].isspace() != code[-1].isspace() or (touches and " " in code)
        is_cited = _cites(code) or _AFTER_SOURCE.search(text, max(start - 20, 0), start)
        if _POINTS.search(code) and (is_stray or is_cited):
            position = found.start("code") if is_stray else end
        else:
            position = end
            yield start, end


def _blocks(answer: str, first: int, last: int) -> Iterator[_FencedCode]:
    """Pair the fences. Those around Markdown are yielded alone, so that code may nest between them."""
    opening: re.Match[str] | None = None
    wrapper, wraps_all = "", False
    for fence in _FENCE.finditer(answer):
        ticks, label = fence["ticks"] or fence["trailing"], (fence["label"] or "").lower()
        is_bare = not label and not (fence["rest"] or "").strip()
        if opening:
            if len(ticks) < len(opening["ticks"]) or ticks[0] != opening["ticks"][0]:
                continue
            if fence["trailing"] and "```" in answer[answer.rfind("\n", 0, fence.start()) : fence.start()]:
                continue
            yield _block(opening, fence.end() if is_bare else fence.start(), is_closed=is_bare)
            opening = None
            if is_bare:
                continue
        if fence["trailing"]:
            continue
        if label in _MARKDOWN:
            wrapper, wraps_all = ticks, fence.start() <= first and answer.endswith(ticks, 0, last)
        elif wrapper and is_bare and ticks.startswith(wrapper) and (not wraps_all or fence.end() >= last):
            wrapper = ""
        else:
            opening = fence
            continue
        yield _FencedCode(fence.start(), fence.start("rest"), fence.start("rest"), label, is_closed=True)
    if opening:
        yield _block(opening, len(answer), is_closed=False)


def _block(opening: re.Match[str], end: int, *, is_closed: bool) -> _FencedCode:
    if _POINTS.search(opening["rest"]) or re.match(r" [^\s=]++ ", opening["rest"]):  # It goes on as prose.
        return _FencedCode(opening.start(), opening.end("ticks"), end, "", is_closed)
    return _FencedCode(opening.start(), opening.end(), end, (opening["label"] or "").lower(), is_closed)


def _is_the_answer(label: str, lines: list[str]) -> bool:
    """Tell an answer in a fence from an answer that is only code."""
    if label:
        return label in _PLAIN
    return any(_SENTENCE.match(line) or _LINK.search(line) for line in lines)


def _answers(body: str) -> bool:
    """Tell an answer in JSON, YAML or XML from a sample: it also has a sentence, or names a source."""
    return bool(_POINTS.search(body) and (_FIELD_OF_AN_ANSWER.search(body) or _LINK.search(body)))


def _cites(line: str) -> bool:
    """Say whether a line is a sentence with a link or a marker, or an entry in a list of sources."""
    if not _POINTS.search(line) or _CODE_LINE.match(line):
        return False
    is_sentence = _SENTENCE.match(line) and (_STOP.search(line) or "<a href" in line)
    return bool(is_sentence or _LINK_IN_WORDS.search(line) or _ENTRY.match(line))
