"""Show a number as its Excel format does, in English. Padding and colours are dropped."""

import math
import operator
import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from openpyxl.styles.numbers import BUILTIN_FORMATS  # type: ignore[import-untyped]

_DATE, _TIME = "yyyy-mm-dd", "h:mm:ss"
# These follow the settings of whoever opens the file, so they get the order that nobody misreads.
_BUILT_IN: dict[int, str] = {
    **BUILTIN_FORMATS,
    **dict.fromkeys((14, *range(27, 32), 36, *range(50, 55), 57, 58), _DATE),
    **dict.fromkeys((*range(32, 36), 55, 56), _TIME),
    22: f"{_DATE} h:mm",
    44: '"$"#,##0.00;"$"(#,##0.00);"$"-',
    47: "mm:ss.0",
}
_TOKEN = re.compile(
    r'"[^"]*"?|\\.|[_*].|\[[^]]*]|general|am/pm|a/p|e[+-]|y+|m+|d+|h+|s+|(?<=[s\]])\.0+|.', re.I | re.S
)
_CONDITION = re.compile(r"\[([<>=]+)\s*(-?\d+\.?\d*)]")
_TESTS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_TIME_PART = re.compile(r"\[?(?:y+|m+|d+|h+|s+)]?|am/pm|a/p")
_FRACTION = re.compile(r"(?:([#0?,]+)[^#0?]+)?[#0?]+/([#0?]+|[1-9]\d*)")
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()  # noqa: SIM905
_EXACT = Context(prec=1000, rounding=ROUND_HALF_UP)
_LAST_DAY = 2_957_003
_LONGEST_CODE = 255
_LITERAL = "\0"


class _Section(NamedTuple):
    """One of a format's forms, such as that for negative numbers."""

    codes: list[str]
    """The tokens in lower case, with a stand-in for each literal."""
    texts: list[str]
    """What each token shows if it is not replaced."""
    condition: tuple[str, float] | None
    is_time: bool


def built_in_format(number: int) -> str:
    """Return the format that a file names only by its number."""
    return _BUILT_IN.get(number, "General")


def format_number(number: float, code: str, *, from_1904: bool = False) -> str:
    """Return what a cell shows. `from_1904` says that the workbook counts its days from that year."""
    if code == "General" or not 0 < len(code) <= _LONGEST_CODE or not math.isfinite(number):
        return _general(number)
    section, is_signed = _section_for(number, _sections(code))
    if section.is_time:
        is_duration = any(each.startswith("[") for each in section.codes)
        if abs(number) > _LAST_DAY or (number < 0 and is_signed and not (is_duration or from_1904)):
            return _general(number)
        text = _time(abs(number), section, from_1904)
    else:
        text = _digits(abs(number), section)
    text = " ".join(text.split())
    return f"-{text}" if is_signed and number < 0 and re.search("[1-9]", text) else text


def _general(number: float) -> str:
    if abs(number) < 1e15 and number == int(number):
        return str(int(number))
    text = f"{number:.12G}"
    return f"{Decimal(text):f}" if 1e-9 <= abs(number) < 1e-4 else text


@lru_cache(1024)
def _sections(code: str) -> list[_Section]:
    groups: list[list[str]] = [[]]
    for token in _TOKEN.findall(_DATE if "[$-f800]" in code.lower() else code):
        if token == ";":
            groups.append([])
        else:
            groups[-1].append(token)
    if len(groups) > 1 and "@" in groups[-1]:
        groups.pop()
    return [_section(tokens) for tokens in groups[:3]]


def _section(tokens: list[str]) -> _Section:
    codes, texts, condition = [], [], None
    for token in tokens:
        code, text = token.lower(), token
        if (found := _CONDITION.fullmatch(token)) and found[1] in _TESTS:
            condition = found[1], float(found[2])
        if token[0] in '"\\_*[' and not _TIME_PART.fullmatch(code):
            currency = token[2:-1].partition("-")[0] if token.startswith("[$") else ""
            code, text = _LITERAL, {'"': token.strip('"'), "\\": token[1:], "[": currency}.get(token[0], "")
        codes.append(code)
        texts.append(text)
    is_time = any(map(_TIME_PART.fullmatch, codes)) and not {"#", "?", "general"} & {*codes}
    return _Section(codes, texts, condition, is_time)


def _section_for(number: float, sections: list[_Section]) -> tuple[_Section, bool]:
    """Return the section that applies, and whether a minus sign must be added to it."""
    defaults = [(">" if len(sections) > 2 else ">=", 0.0), ("<", 0.0), None]
    for at, section in enumerate(sections):
        test = section.condition or defaults[at]
        if test and _TESTS[test[0]](number, test[1]):
            return section, not (test[0] in ("<", "<=", "=") and test[1] <= 0)
    return sections[-1], True


def _time(days: float, section: _Section, from_1904: bool) -> str:
    places = min(max((len(code) - 1 for code in section.codes if code.startswith(".0")), default=0), 6)
    seconds, fraction = divmod(round(days * 86400 * 10**places), 10**places)
    # Excel counts a 29 February 1900.
    epoch = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30 + (days < 60))  # noqa: DTZ001
    moment = epoch + timedelta(seconds=seconds)
    has_half_days = bool({"am/pm", "a/p"} & {*section.codes})
    units = [(at, code.strip("[]")[0]) for at, code in enumerate(section.codes) if _TIME_PART.fullmatch(code)]
    numbers = {"d": moment.day, "m": moment.month, "s": moment.second}
    numbers["h"] = (moment.hour - 1) % 12 + 1 if has_half_days else moment.hour
    shown = [
        f".{fraction:0{places}}" if code.startswith(".0") else text
        for code, text in zip(section.codes, section.texts, strict=True)
    ]
    letters = f" {''.join(unit for _, unit in units)} "
    for place, (at, unit) in enumerate(units):
        code = section.codes[at]
        if code.startswith("["):
            shown[at] = f"{seconds // {'h': 3600, 'm': 60}.get(unit, 1):0{len(code) - 2}}"
        elif unit == "a":
            shown[at] = shown[at].split("/")[moment.hour >= 12]
        elif unit == "y":
            shown[at] = str(moment.year)[-2 if len(code) < 3 else 0 :]
        elif len(code) > 2 and unit in "md":
            name = _MONTHS[moment.month - 1] if unit == "m" else _DAYS[moment.weekday()]
            shown[at] = name[: {"mmm": 3, "ddd": 3, "mmmmm": 1}.get(code)]
        else:
            is_minute = unit == "m" and (letters[place] == "h" or letters[place + 2] == "s")
            shown[at] = f"{moment.minute if is_minute else numbers[unit]:0{min(len(code), 2)}}"
    return "".join(shown)


def _digits(number: float, section: _Section) -> str:
    codes, shown = section.codes, list(section.texts)
    shape = "".join("E" if code in ("e+", "e-") else code if len(code) == 1 else _LITERAL for code in codes)
    if not re.search("[0#?]", shape):
        return "".join(
            _general(number) if code in ("general", "@") else text
            for code, text in zip(codes, shown, strict=True)
        )
    if found := _FRACTION.search(shape):
        shown[found.start() : found.end()] = [_fraction(number, bool(found[1]), found[2])]
        return "".join(shown)
    mantissa, _, exponent = shape.partition("E")
    whole = mantissa.partition(".")[0]
    places = [at for at, code in enumerate(shape) if code in "0#?"]
    before, after = (
        [at for at in places if at < len(whole)],
        [at for at in places if len(whole) < at < len(mantissa)],
    )
    thousands = sum(map(len, re.findall(r"(?<=[0#?.]),++(?![0#?])", mantissa)))
    amount = Decimal(f"{number:.15g}").scaleb(2 * shape.count("%") - 3 * thousands, _EXACT)
    step = Decimal(1).scaleb(-len(after))
    if exponent:
        span = max(len(before), 1)
        power = (
            Context(len(after) + span, ROUND_HALF_UP).plus(amount).adjusted() // span * span if amount else 0
        )
        amount = amount.scaleb(-power, _EXACT)
        shown[len(mantissa)] = "E-" if power < 0 else "E+" if codes[len(mantissa)] == "e+" else "E"
        _fill(shown, shape, [at for at in places if at > len(mantissa)], str(abs(power)))
    units, _, decimals = f"{amount.quantize(step, context=_EXACT):f}".partition(".")
    for commas in re.finditer(r"(?<=[0#?.]),+", mantissa):
        shown[commas.start() : commas.end()] = [""] * len(commas[0])
    for place, at in enumerate(after):
        shown[at] = decimals.rstrip("0")[place : place + 1] or "0" * (shape[at] == "0")
    if re.search("[0#?],+[0#?]", whole):
        units = f"{int(units):,}"
    if before:
        _fill(shown, shape, before, units.lstrip("0"))
    elif after:
        shown[len(whole)] = f"{units.lstrip('0')}."
    return "".join(shown)


def _fill(shown: list[str], shape: str, places: list[int], digits: str) -> None:
    """Put the digits in their places from the right. The first place takes all that are left."""
    for at in reversed(places):
        cut = 0 if at == places[0] else -2 if digits.endswith(",") else -1
        shown[at], digits = digits[cut:] or "0" * (shape[at] == "0"), digits[:cut]


def _fraction(number: float, is_mixed: bool, below: str) -> str:
    if below[0] in "#0?":
        above, under = Fraction(number).limit_denominator(10 ** len(below) - 1).as_integer_ratio()
    else:
        above, under = int(number * int(below) + 0.5), int(below)
    whole, rest = divmod(above, under)
    if not is_mixed:
        return f"{above}/{under}"
    return f"{whole or ''} {rest}/{under}".strip() if rest else str(whole)
