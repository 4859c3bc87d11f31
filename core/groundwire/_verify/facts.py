"""The numbers, dates and names of a claim that a text does not bear out."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from groundwire._base.dates import MONTHS, Date, dates_in
from groundwire._text.words import fold, stem, unspaced_runs
from groundwire._verify.figures import Number, numbers_in
from groundwire._verify.lexicon import FALLS, FUNCTION_WORDS, NEGATIONS, OPENERS, RISES

_CHUNK = re.compile(r"[^\s\-–—/'’]{1,100}")
_YEAR = re.compile(r"(?:1[5-9]|20)\d\d")
_COMMON_ENDING = re.compile(r".{3}(?:ly|ing|ed|tion|sion|ment|ity|ness|[ae]nce|ship|ical|ive|[^aiosu]s)$")
_VAGUE_NUMBERS = ("one", "first", "second", "一", "十")


class Token(NamedTuple):
    """A stem, a character of a script without spaces, a number or a date."""

    key: str
    written: str
    figure: Number | Date | None = None
    is_name: bool = False


def tokens(text: str) -> list[Token]:
    """Return the tokens of a sentence or two."""
    lowered = _lower(text)
    dates = list(dates_in(lowered))
    for date in dates:
        lowered = lowered[: date.start] + " " * (date.end - date.start) + lowered[date.end :]
    figures: list[Number | Date] = [*dates, *numbers_in(lowered)]
    found: list[Token] = []
    position = 0
    for figure in sorted(figures, key=lambda figure: figure.start):
        found += _words(text, position, figure.start)
        found.append(Token("#", text[figure.start : figure.end], figure))
        position = figure.end
    return found + list(_words(text, position, len(text)))


def missing_facts(claim: Sequence[Token], evidence: Sequence[Sequence[Token]], text: str) -> list[str]:
    """Return, as the claim writes them, the facts that the text lacks or that its evidence gives otherwise.

    `evidence` is the sentences that bear on the claim, the best first. A name, a date or a year may stand
    anywhere in the text, such as in its title or dateline. Any other number must be in the evidence.
    """
    whole = _WholeText(text)
    near = [token for sentence in evidence for token in sentence]
    missing = []
    for index, token in enumerate(claim):
        if not (token.figure or token.is_name) or token.written.lower() in _VAGUE_NUMBERS:
            continue
        name = claim[_edge(claim, index, -1) : _edge(claim, index, 1) + 1]
        is_given = any(_same(token, other) for other in near) or whole.has(token, name)
        if not is_given or _is_replaced(claim, index, evidence) or _belongs_elsewhere(token, claim, evidence):
            missing.append(_as_doubted(token, near))
    return list(dict.fromkeys(missing + list(_replaced_runs(claim, evidence[0], whole))))


def _as_doubted(fact: Token, evidence: Sequence[Token]) -> str:
    """Name the unit too where the number alone is right."""
    number = fact.figure
    if isinstance(number, Number) and any(
        isinstance(other := token.figure, Number)
        and number.has_value_of(other)
        and not number.agrees_with(other)
        for token in evidence
    ):
        return number.unit + fact.written if number.unit in "$€£¥" else f"{fact.written} {number.unit}"
    return fact.written


def says_the_opposite(claim: Sequence[Token], sentence: Sequence[Token]) -> bool:
    """Say whether a word that both have is negated in only one, or one says up and the other down."""
    if _directions(claim) * _directions(sentence) < 0:
        return True
    mine, theirs = _polarities(claim), _polarities(sentence)
    if any(mine.values()) == any(theirs.values()):
        return False
    return any(negated != theirs[pair] for pair, negated in mine.items() if pair in theirs)


class _WholeText:
    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def folded(self) -> str:
        return fold(self._text)

    @cached_property
    def _dates(self) -> list[Date]:
        return list(dates_in(_lower(self._text)))

    def has(self, token: Token, name: Sequence[Token]) -> bool:
        if isinstance(token.figure, Date):
            return token.figure.is_in(self._dates, self._text)
        if token.figure:
            return bool(
                _YEAR.fullmatch(token.written) and re.search(rf"(?<!\d){token.written}(?!\d)", self.folded)
            )
        word = fold(token.written)
        # An ending may differ, as in "Korea" and "Korean" or in a language with cases.
        root = word if len(word) < 5 else word[: max(len(word) - 2, 5)]
        if re.search(rf"{root}(?<![a-z]{root}){'s?(?![a-z])' * (len(word) < 5)}", self.folded):
            return True
        if token.written.isupper() and 1 < len(word) < 6:
            return bool(re.search(r"(?:\w*+\.? ?(?:of |and |for |the )*)".join(token.written), self._text))
        initials = "".join(part.written[0] for part in name)
        return len(initials) > 1 and bool(re.search(r"\b" + r"\.?".join(initials) + r"\b", self._text))


def _lower(text: str) -> str:
    return text.replace("İ", "i").replace("\xa0", " ").replace("\u202f", " ").lower()


def _words(text: str, start: int, end: int) -> Iterator[Token]:
    for chunk in _CHUNK.finditer(text, start, end):
        opens = chunk[0][0].isupper() or not chunk[0][0].isalnum()
        if opens:
            before = text[max(chunk.start() - 4, 0) : chunk.start()].rstrip(" \"“'‘(*_")
            opens = not before or before[-1] in ".!?:|\n"
        yield from _chunk_tokens(chunk[0], opens)


@lru_cache(maxsize=1 << 13)
def _chunk_tokens(chunk: str, opens: bool) -> tuple[Token, ...]:
    found: list[Token] = []
    for index, part in enumerate(unspaced_runs().split(chunk)):
        if index % 2:
            found += (Token(char, char) for char in part)
            continue
        for word in fold(part).split():
            letters = re.search(r"\w(?:.*\w)?", part)
            written = letters[0] if letters and fold(letters[0]) == word else word
            is_name = _is_name(written, word, opens and not index, part.endswith(","))
            found.append(Token(stem(word), written, None, is_name))
    return tuple(found)


def _is_name(written: str, word: str, opens: bool, before_comma: bool) -> bool:
    if written == written.lower() or len(word) < 2 or word in FUNCTION_WORDS or word in MONTHS:
        return False
    if not opens or not written[1:].islower():
        return True
    return not (before_comma or word in OPENERS or _COMMON_ENDING.search(word))


def _edge(sentence: Sequence[Token], index: int, step: int) -> int:
    """Return the first or last place of the name that a token is part of."""
    while sentence[index].is_name and 0 <= index + step < len(sentence) and sentence[index + step].is_name:
        index += step
    return index


def _same(mine: Token, theirs: Token) -> bool:
    if mine.key != theirs.key:
        return False
    if isinstance(mine.figure, Number):
        return isinstance(theirs.figure, Number) and mine.figure.agrees_with(theirs.figure)
    if isinstance(mine.figure, Date):
        return isinstance(theirs.figure, Date) and mine.figure.is_in([theirs.figure], "")
    return fold(mine.written)[:-2] in fold(theirs.written)


def _is_replaced(claim: Sequence[Token], index: int, evidence: Sequence[Sequence[Token]]) -> bool:
    """Say whether the best sentence has another fact of the kind in the very place of this one."""
    fact = claim[index]
    own = max(
        (
            _shared_context(claim, index, sentence, place)
            for sentence in evidence
            for place, token in enumerate(sentence)
            if token.key == fact.key and _same(fact, token)
        ),
        default=0,
    )
    best = evidence[0]
    is_in_best = any(_same(fact, token) for token in best)
    for place, token in enumerate(best):
        if not (token.figure or token.is_name) or not _is_rival(fact, token) or _same(fact, token):
            continue
        is_in_claim = any(_same(mine, token) for mine in claim)
        if fact.is_name and is_in_best and is_in_claim:
            continue  # Two names may change places in a list or a passive. `swapped_names` tells when not.
        shared = _shared_context(claim, index, best, place)
        if shared > max(own, 3) and _name_length(claim, index) == _name_length(best, place):
            return True
        needed = 2 if fact.figure and not own else own + 3
        if shared >= needed and not is_in_best and not is_in_claim:
            return True
    return False


def _name_length(sentence: Sequence[Token], index: int) -> int:
    return _edge(sentence, index, 1) - _edge(sentence, index, -1) + 1


def _belongs_elsewhere(fact: Token, claim: Sequence[Token], evidence: Sequence[Sequence[Token]]) -> bool:
    """Say whether a number is borrowed: a sentence with another number has most of the claim's words."""
    if not isinstance(fact.figure, Number):
        return False
    words = {token.key for token in claim if not token.figure and token.written.lower() not in FUNCTION_WORDS}
    own: list[set[str]] = []
    rivals: list[set[str]] = []
    for sentence in evidence:
        shared = words.intersection(token.key for token in sentence)
        if any(_same(fact, token) for token in sentence):
            own.append(shared)
        elif any(
            token.figure and _is_rival(fact, token) and not any(_same(mine, token) for mine in claim)
            for token in sentence
        ):
            rivals.append(shared)
    close = (rival for rival in rivals if len(rival) >= 0.75 * len(words))
    return bool(own) and any(all(shared < rival for shared in own) for rival in close)


def _is_rival(fact: Token, other: Token) -> bool:
    if isinstance(fact.figure, Date) and isinstance(other.figure, Date):
        return not other.figure.is_in([fact.figure], "")
    if fact.figure and bool(_YEAR.fullmatch(fact.written)) != bool(_YEAR.fullmatch(other.written)):
        return False
    is_vague = other.written.lower() in _VAGUE_NUMBERS
    return type(fact.figure) is type(other.figure) and fact.is_name == other.is_name and not is_vague


def _shared_context(claim: Sequence[Token], index: int, sentence: Sequence[Token], place: int) -> int:
    """Count the tokens, up to three each way, that both places have around their whole names."""
    shared = 0
    for step in (-1, 1):
        mine, theirs = _edge(claim, index, step), _edge(sentence, place, step)
        for _ in range(3):
            mine, theirs = mine + step, theirs + step
            in_both = 0 <= mine < len(claim) and 0 <= theirs < len(sentence)
            if not in_both or claim[mine].key != sentence[theirs].key:
                break
            shared += 1
    return shared


def _replaced_runs(claim: Sequence[Token], sentence: Sequence[Token], whole: _WholeText) -> Iterator[str]:
    """Without capitals, a name shows only as a few new characters in the place of others."""
    if not any(unspaced_runs().match(token.key) for token in claim):
        return
    from difflib import SequenceMatcher

    matcher = SequenceMatcher(None, [t.key for t in claim], [t.key for t in sentence], autojunk=False)
    if sum(block.size for block in matcher.get_matching_blocks()) < 0.65 * len(claim):
        return
    for change, start, end, their_start, their_end in matcher.get_opcodes():
        run = "".join(token.key for token in claim[start:end])
        is_swap = change == "replace" and len(run) >= 2 and their_end - their_start >= 2
        if is_swap and unspaced_runs().fullmatch(run) and fold(run) not in whole.folded:
            yield run


def _directions(sentence: Sequence[Token]) -> int:
    words = {token.written.lower() for token in sentence}
    return bool(words & RISES) - bool(words & FALLS)


def _polarities(sentence: Sequence[Token]) -> dict[tuple[str, str], bool]:
    """Return each pair of neighbouring words of substance, and whether either is negated."""
    words: list[tuple[str, bool]] = []
    negated = False
    for token in sentence:
        word = token.written.lower()
        if word in NEGATIONS or token.written == "t":  # As in "isn't".
            negated = True
        elif word == "only" or token.figure:  # "Not only" and "No. 1" deny nothing.
            negated = False
        elif word not in FUNCTION_WORDS:
            words.append((token.key, negated))
            negated = False
    return {(first, second): one or other for (first, one), (second, other) in pairwise(words)}
