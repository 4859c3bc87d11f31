"""Numbers, by their value and not their spelling."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from groundwire._verify.lexicon import HAN_DIGITS, HEDGES, NUMBER_WORDS, POWERS_OF_TEN, UNITS


class Number(NamedTuple):
    """A number as written, with each value that it can mean: `1.500` has two."""

    start: int
    end: int
    values: frozenset[float | str]

    slack: float
    """How far from it a number may be that it rounds."""

    unit: str
    """As written, if it is one of `UNITS`."""

    def agrees_with(self, other: "Number") -> bool:
        """Say whether a source that gives `other` bears this out."""
        other_unit = self.unit and other.unit and UNITS[self.unit] != UNITS[other.unit]
        return not other_unit and self.has_value_of(other)

    def has_value_of(self, other: "Number") -> bool:
        """Compare the two without their units."""
        return bool(self.values & other.values) or any(
            abs(mine - theirs) <= self.slack
            for mine in self.values
            for theirs in other.values
            if isinstance(mine, float) and isinstance(theirs, float)
        )


def _any_of(words: Iterable[str]) -> str:
    return "|".join(sorted(words, key=len, reverse=True))


_HAN = "".join(HAN_DIGITS)
_HAN_POWERS = "十百千万萬亿億"
_YEAR = r"[12]\d{3}"
_POWER = re.compile(_any_of(POWERS_OF_TEN))
_NUMBER = re.compile(
    r"(?:(?P<digits>\d{1,3}(?:[ \xa0\u202f'’]\d{3}(?!\d)){1,6}(?:[.,]\d{1,30})?"
    r"|\d{1,30}(?:[.,]\d{1,30}){0,6})"
    r"(?:st\b|nd\b|rd\b|th\b)?"
    rf"|(?<![a-z])(?P<words>(?:{_any_of(NUMBER_WORDS)}|a(?= (?:hundred|thousand|[mb]illion)))"
    rf"(?:(?<=ty)[- ](?:{_any_of(word for word, value in NUMBER_WORDS.items() if 0 < value < 10)}))?)\b"
    rf"|(?:百分之)?(?P<han>[{_HAN}十][{_HAN}{_HAN_POWERS}]{{0,20}})(?!分之))"
    rf"(?P<powers>(?:[ -]?(?:{_POWER.pattern})(?![a-zа-я²])){{0,2}})"
)
_UNIT = re.compile(rf"[ -]?(?:degrees |square |sq )?({_any_of(map(re.escape, UNITS))})(?![a-zа-я])")
_MINUS = re.compile(r"(?:(?<!\d )(?<![^\s(])[-−]|minus |零下)$")
_LAST_WORD = re.compile(r"([a-zа-я]+|\S) ?[$€£¥]?$")


def numbers_in(text: str) -> Iterator[Number]:
    """Yield the numbers of a text in lower case."""
    for number in _NUMBER.finditer(text):
        start, end = number.span()
        scale = 10.0 ** sum(POWERS_OF_TEN[power] for power in _POWER.findall(number["powers"]))
        before = text[max(start - 16, 0) : start]
        if digits := number["digits"]:
            is_amount = (
                scale > 1 or before.endswith(tuple("$€£¥")) or text[end : end + 2].strip()[:1] in ("%", "€")
            )
            plain = _digit_values(digits, is_amount)
            if len(digits) == 2 and (span := re.search(r"\b([12]\d)\d\d[-–/]$", before)):  # As in 2018-19.
                plain.add(float(span[1] + digits))
        elif number["han"]:
            plain = {_han_value(number["han"])}
        else:
            plain = {float(sum(NUMBER_WORDS.get(word, 1) for word in re.split("[- ]", number["words"])))}
        values = {round(value * scale, 9) if isinstance(value, float) else value for value in plain}
        if _MINUS.search(before):
            # "-5%" is also told as "fell 5%".
            either = values if text.startswith("%", end) else set()
            values = either | {-value if isinstance(value, float) else value for value in values}
        least = min((value for value in values if isinstance(value, float)), default=0.0)
        decimals = re.search(r"[.,](\d\d?)$", digits or "")
        slack = scale / 10 ** len(decimals[1] if decimals else "") / 2 if scale >= 1000 else 0.0
        if (hedge := _LAST_WORD.search(before)) and hedge[1] in HEDGES and not re.fullmatch(_YEAR, number[0]):
            figures = str(int(least))  # "About 1,200" rounds to hundreds; "about 1,201" does not round.
            step = 10 ** (len(figures) - len(figures.rstrip("0")))
            slack = max(slack, min(step * 0.99, least * 0.1))
        if number["powers"].strip() in ("m", "b"):  # It may be metres or bytes.
            values |= plain
            slack = 0.0
        currency = re.search(r"([$€£¥])$", before) if digits else None
        unit = currency or _UNIT.match(text, end)
        yield Number(start, end, frozenset(values), slack, unit[1] if unit else "")


def _digit_values(written: str, is_amount: bool) -> set[float | str]:
    groups = re.split("[.,]", re.sub(r"[^\d.,]", "", written))
    marks = re.findall("[.,]", written)
    values: set[float | str] = set()
    if all(len(group) == 3 for group in groups[1:]) and len(set(marks)) < 2 and (not marks or int(groups[0])):
        values.add(float("".join(groups)))
    if marks and marks.count(marks[-1]) == 1 and not (values and marks == [","]):
        # 3.50 is 3.5 as an amount, but version 3.10 is not 3.1.
        if is_amount or not groups[-1].endswith("0") or not int(groups[-1]):
            values.add(float(f"{''.join(groups[:-1])}.{groups[-1]}"))
    elif len(marks) > 1 and set(marks) == {","}:  # Indian grouping
        values.add(float("".join(groups)))
    return values or {written}


def _han_value(written: str) -> float:
    total = section = digits = 0
    for char in written:
        if char in HAN_DIGITS:
            digits = digits * 10 + HAN_DIGITS[char]
        elif (power := POWERS_OF_TEN[char]) < 4:
            section, digits = section + (digits or 1) * 10**power, 0
        else:
            scale = 10**power
            total = (
                (total + section + digits) * scale if total < scale else total + (section + digits) * scale
            )
            section = digits = 0
    return float(total + section + digits)
