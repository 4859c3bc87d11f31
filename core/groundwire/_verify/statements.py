"""What each reference of an answer is cited for: a claim, and the quotations that go with it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise

import attrs

from groundwire._base.clean import one_line
from groundwire._text.units import SENTENCE_END
from groundwire._text.words import fold, unspaced_runs
from groundwire._verify.code import Span
from groundwire._verify.lexicon import FUNCTION_WORDS, POINTERS
from groundwire._verify.references import Reference, blanked

# Each reference's check repeats its claim and quotations, so a sentence of thousands is taken in parts.
_MOST_REFERENCES = 40

_QUOTATION = re.compile(
    r"""(?<![A-Za-z0-9])"([^"\n]{1,2000}+)"|“([^“”]{1,2000}+)”|„([^„“”]{1,2000}+)[“”]|«([^«»]{1,2000}+)»"""
    r"""|「([^「」]{1,2000}+)」|(?<![\w'’])['‘](?!\d\d(?:s|\b[^ ]))(?=[\w\[][^ '’]{0,40}+[ '’]\W?\w)"""
    r"""((?:[^'‘’\n]|['’](?=\w)){3,2000}+)['’]"""
)
_NAMES_A_QUERY = re.compile(
    r"(?:\b(?:search(?:ed|es|ing)?(?: the web)? for|results for|query|you asked)|搜索了?)[:：]? ?$",
    re.IGNORECASE,
)
_BLOCK_QUOTE = re.compile(r"(?:^ {0,3}>[^\n]*+\n?)++", re.MULTILINE)
_ITEM = re.compile(r"[ \t]*+(?:[-*+•]|\d{1,3}[.)]|\[\d{1,3}\]:?) ")
_ATTRIBUTES = re.compile(
    r"(?:\b(?:according to|per|see|sources?:|laut|según|selon)(?: the)?|根?据|参见|[(（—–])[\s*_]*$",
    re.IGNORECASE,
)
_SAYS = re.compile(r"[*_]* ?(?:say|said|report|note|state|write|wrote|explain|confirm|show|报道|称|指出)")
_POINTS_ONWARD = re.compile(
    r"[ *_(]*+(?:for (?:more|further|full) (?:info|detail|reading|on\b)|for details"
    r"|(?:learn|read|find out) more"
    r"|more (?:information|details)|you can (?:find|read|learn) more|更多(?:信息|详情)|详情请)",
    re.IGNORECASE,
)
_FRAME = re.compile(
    r"^\W*(?:(?i:according to|per)(?: the)?\s*,|根?据\s*(?:报道)?，"
    r"|(?:says|reports?|reported|notes|states) that)"
    r"|,? (?:according to|per|see)(?: the)?\s*(?=\.?\s*$)"
)
_EMPTIED_BRACKETS = re.compile(
    r"[(（](?=[ \w]{0,8}[:：]? )[ ,;，、]*+(?:(?i:sources?|see|via|来源)[:：]?)?[ ,;]*+[)）]"
)


@attrs.define
class Statement:
    """A sentence or a clause, and the references that are given for it."""

    references: list[Reference]

    claim: str
    """Empty where a source is only listed."""

    quotations: list[str] = attrs.Factory(list)


def statements_in(
    prose: str, references: Sequence[Reference], names: Callable[[str], str]
) -> tuple[list[Statement], list[str]]:
    """Group the references by what they are cited for, and list the quotations that go with none.

    `names` gives a URL's title and host.
    """
    worded = {r for r in references if _is_part_of_claim(prose, r, names(r.url))}
    text = _without_references(prose, references, worded)
    quotations = _quotations(text)
    # A reference after a full stop belongs to the sentence before, unless it is the next one's subject.
    subjects = [r[:2] for r in references if re.match(r"(?:['’]s|,)? [a-z]", prose[r.end : r.end + 5])]
    shape = blanked(blanked(text, [(start, end - 2) for (start, end), _ in quotations], "Q"), subjects, "S")
    sentences = _sentences(shape)
    starts = [start for start, _ in sentences]
    listing = _source_lists(text)
    statements: list[Statement] = []
    spans: list[Span] = []
    for place, cited in groupby(references, lambda reference: bisect_right(starts, reference.start) - 1):
        start, end = sentences[place]
        only_points = bool(_POINTS_ONWARD.match(text, start))
        if not only_points and not _words(text[start:end]) and not _ITEM.match(text, start):
            start, end = next(
                (s for s in sentences[max(place - 3, 0) : place][::-1] if text[slice(*s)].strip()),
                (start, end),
            )
        for span, group in _clauses(text, (start, end), list(cited), worded):
            claim = "" if only_points or listing[group[0].start] == "\0" else _tidy(text[slice(*span)])
            statements.append(Statement(group, claim))
            spans.append((span[0], max(span[1], group[-1].end)))
    uncited: list[str] = []
    for span, words in quotations:
        if listing[span[0]] == "\0":
            continue
        if (owner := _owner(text, span, spans)) is not None:
            statements[owner].quotations.append(words)
        elif len(words.split()) >= 4 or len("".join(unspaced_runs().findall(words))) >= 8:
            uncited.append(words)  # Fewer words are more often a term or a name than a quotation.
    return statements, uncited


def _words(text: str) -> list[str]:
    return [word for word in fold(text).split() if word not in FUNCTION_WORDS and word not in POINTERS]


def _is_part_of_claim(prose: str, reference: Reference, source_name: str) -> bool:
    """Tell `sales [rose 5%](url)` from `sales rose 5% [Annual report](url)`."""
    anchor, words = reference.anchor, _words(reference.anchor)
    before, after = (
        prose[max(reference.start - 30, 0) : reference.start],
        prose[reference.end : reference.end + 20],
    )
    if not words or re.fullmatch(r"\W*\d{1,2}\W?|\S+\.[a-z]{2,}(?:/\S*)?", anchor):
        return False
    if _QUOTATION.fullmatch(anchor) and before.rstrip()[-1:].isalnum():
        return True
    name = fold(source_name)
    if _ATTRIBUTES.search(before) or _SAYS.match(after) or all(word in name for word in words):
        return False
    if re.search(r"[.!?。！？][\"”]?\s*$", before) or not before.strip():
        return bool(re.match(r",? [a-z]", after)) or (len(words) > 3 and after.startswith("."))
    follows_on = (fold(before).split() or [""])[-1] in FUNCTION_WORDS
    return anchor[0].islower() or not anchor[0].isalpha() or follows_on or bool(re.match(r" ?\w", after))


def _without_references(prose: str, references: Sequence[Reference], worded: set[Reference]) -> str:
    spans: list[Span] = []
    for reference in references:
        if reference in worded:
            words_end = reference.start + 1 + len(reference.anchor)
            spans += (reference.start, reference.start + 1), (words_end, reference.end)
        else:
            spans.append(reference[:2])
    return _EMPTIED_BRACKETS.sub(lambda brackets: " " * len(brackets[0]), blanked(prose, spans))


def _quotations(text: str) -> list[tuple[Span, str]]:
    outside_code = re.sub(
        r"`[^`\n]{1,1000}+`", lambda code: code[0].replace('"', "`").replace("'", "`"), text
    )
    found = [
        (quoted.span(), text[slice(*quoted.span(quoted.lastindex or 0))])
        for quoted in _QUOTATION.finditer(outside_code)
        if not _NAMES_A_QUERY.search(text, max(quoted.start() - 30, 0), quoted.start())
    ]
    for block in _BLOCK_QUOTE.finditer(text):
        words = re.sub(r"(?m)^ *>+ ?(?:(?:[—–]|--).*)?", "", block[0]).strip()
        if not _QUOTATION.match(words) and not words.startswith(("**", "[!")):  # Those two open a callout.
            found.append(
                ((block.start(), block.start() + len(block[0].rstrip())), re.sub(r"\s[—–-]+\s*$", "", words))
            )
    return sorted((span, one_line(words)) for span, words in found if fold(words).strip())


def _sentences(shape: str) -> list[Span]:
    edges = {0, len(shape), *(line.end() for line in re.finditer(r"\n(?![a-z])", shape))}
    for stop in re.finditer(SENTENCE_END, shape):
        is_item_number = re.search(r"(?:^|\n) *\d{1,3}$", shape[max(stop.start() - 8, 0) : stop.start()])
        if not is_item_number and "\n" not in stop[0]:
            edges.add(stop.end())
    return list(pairwise(sorted(edges)))


def _source_lists(text: str) -> str:
    """Return the text with nulls over each list under a heading such as "Sources"."""
    lists = re.finditer(rf"(?m)^(?= *+\S)([^\n]{{2,30}}+)\n\s*?^(?:{_ITEM.pattern}[^\n]*+\n*+)++", text)
    headed = [found.span() for found in lists if fold(found[1]).strip() and not _words(found[1])]
    return blanked(text, headed, "\0")


def _clauses(
    text: str, sentence: Span, cited: list[Reference], worded: set[Reference]
) -> Iterator[tuple[Span, list[Reference]]]:
    """In "A [1], but B [2]", each reference answers for its own clause."""
    start, end = sentence
    group: list[Reference] = []
    for reference, following in pairwise(cited):
        group.append(reference)
        if len(group) == _MOST_REFERENCES or (
            reference not in worded
            and all(
                len(words := _words(part)) >= 2 or len("".join(words).encode()) >= 12
                for part in (
                    text[reference.end : following.start],
                    text[max(start, reference.start - 2000) : reference.start],
                )
            )
        ):
            yield (start, reference.end), group
            start, group = reference.end, []
    yield (start, end), [*group, cited[-1]]


def _tidy(claim: str) -> str:
    if item := _ITEM.match(claim):
        claim = claim[item.end() :]
    # The capitals of a label such as "**Key Finding:**" mark no names.
    claim = re.sub(r"^\*\*[^*]{1,60}(?::\*\*|\*\*:)", lambda label: label[0].lower(), claim)
    claim = _FRAME.sub("", one_line(re.sub(r"\*\*|`|(?m:^ *[>#]+)", "", claim)))
    claim = re.sub(r" (?=[.,;:!?](?!\w)|[。，；])", "", one_line(claim))
    return claim.strip(" ,;，；|—–") if _words(claim) else ""


def _owner(text: str, quotation: Span, statements: Sequence[Span]) -> int | None:
    """Return the statement that holds the quotation, else the nearest on its line or that leads into it."""
    start, end = quotation
    after = bisect_left(statements, start + 1, key=lambda span: span[1])
    if after < len(statements):
        between = text[end : min(statements[after][0], end + 1000)]
        if len(between) < 1000 and ("\n" not in between or not between.strip()):
            is_introduced = after > 0 and text[max(start - 200, 0) : start].rstrip().endswith((":", "："))
            if statements[after][0] < end or not (is_introduced and "\n" in between):
                return after
    if after > 0 and start - statements[after - 1][1] < 1000:
        between = text[statements[after - 1][1] - 1 : start]
        if "\n" not in between or text[max(start - 200, 0) : start].rstrip().endswith((":", "：")):
            return after - 1
    return None
