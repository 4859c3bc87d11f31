"""Reading dates as services and pages write them."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime, tzinfo
from functools import cache
from typing import NamedTuple

Day = tuple[int | None, int, int | None]
"""A year, a month and a day."""

# After a bar stand the names that are also common words or people's names, or are seldom met.
_MONTH_NAMES = (
    "january jan januar janvier enero gennaio janeiro января январе | jänner januari stycznia",
    "february feb februar février febrero febbraio fevereiro февраля феврале | februari lutego",
    "march mar märz mars marzo março марта марте | maart marca maret",
    "april apr avril abril aprile апреля апреле | kwietnia",
    "may mai mayo maggio maio мая мае | mei maja",
    "june jun juni juin junio giugno junho июня июне | czerwca",
    "july jul juli juillet julio luglio julho июля июле | lipca",
    "august aug août agosto августа августе | augustus augusti agustus sierpnia",
    "september sep sept septembre septiembre settembre setembro сентября сентябре | września",
    "october oct oktober octobre octubre ottobre outubro октября октябре | października",
    "november nov novembre noviembre novembro ноября ноябре | listopada",
    "december dec dezember décembre diciembre dicembre dezembro декабря декабре | desember grudnia",
)
MONTHS = frozenset(name for names in _MONTH_NAMES for name in names.partition("|")[0].split())
"""The words that name a month wherever they stand."""

_MONTH_NUMBERS = {
    spelling: number
    for number, names in enumerate(_MONTH_NAMES, 1)
    for name in names.replace("|", "").split()
    for spelling in (name, name[:3])
    if spelling != "jui"  # June or July
}
_UNPADDED = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)(?: (\d\d?):(\d\d)(?::(\d\d))?)?")
_WRITTEN = re.compile(r"(?:\w+, )?(?:\d\d? [A-Za-z]{3,9}|[A-Za-z]{3,9} \d\d?),? \d{4}\b")
_EPOCH = datetime(1970, 1, 1)  # noqa: DTZ001


class Date(NamedTuple):
    """A month with its day, its year or both, with each date that it can mean: `3/4/2024` has two."""

    start: int
    end: int
    days: tuple[Day, ...]

    def is_in(self, dates: Iterable["Date"], text: str) -> bool:
        """Say whether a text with those dates gives this one. Its year may stand apart, as in a dateline."""
        return any(
            month == their_month
            and day in (None, their_day)
            and (year in (None, their_year) or (their_year is None and str(year) in text))
            for date in dates
            for their_year, their_month, their_day in date.days
            for year, month, day in self.days
        )


def parse_date(text: object, zone: tzinfo = UTC) -> datetime | None:
    """Read a date that states its day, month and year; `zone` serves where it names none.

    Anything else, such as "3 days ago", "03/04/2026" or a placeholder for no date, gives None.
    """
    if not isinstance(text, str):
        return None
    try:
        moment = _moment(text.strip())
    except (ValueError, OverflowError):
        return None
    if not 1000 < moment.year < 9999 or (moment.year == 1970 and moment.replace(tzinfo=None) == _EPOCH):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def _moment(text: str) -> datetime:
    if unpadded := _UNPADDED.fullmatch(text):
        text = "{}-{:0>2}-{:0>2} {:0>2}:{:0>2}:{:0>2}".format(*unpadded.groups("0"))
    elif _WRITTEN.match(text):
        import email.utils

        return email.utils.parsedate_to_datetime(text if ":" in text else f"{text} 00:00")
    return datetime.fromisoformat(text)


def seconds_to_wait(headers: Mapping[str, str], now: float) -> float | None:
    """Read `Retry-After`, which holds seconds or a date."""
    stated = headers.get("retry-after", "")
    if until := _WRITTEN.match(stated) and parse_date(stated):
        # Measured against the server's own clock, ours may be wrong by any amount.
        sent = parse_date(headers.get("date"))
        return max(0.0, until.timestamp() - (sent.timestamp() if sent else now))
    try:
        seconds = float(stated)
    except ValueError:
        return None
    return max(0.0, seconds) if math.isfinite(seconds) else None


def dates_in(text: str) -> Iterator[Date]:
    """Yield the dates that a text in lower case writes, in figures or with the name of a month."""
    for date in _date_pattern().finditer(text):
        parts = {name[0]: part for name, part in date.groupdict().items() if part and name != "gap"}
        value = {key: _MONTH_NUMBERS.get(part) or int(re.sub(r"\D", "", part)) for key, part in parts.items()}
        if "a" in value:
            readings = [(value["a"], value["b"]), (value["b"], value["a"])]
        else:
            readings = [(value["m"], value.get(key, 0)) for key in "de" if key == "d" or key in value]
        days = tuple(
            (value.get("y"), month, day or None) for month, day in readings if month <= 12 and day <= 31
        )
        if days and len(parts) > bool(date["m5"]):
            yield Date(date.start(), date.start() + len(date[0].rstrip(".")), days)


@cache
def _date_pattern() -> re.Pattern[str]:
    """Groups are named for year, month, day and end of a range. Either of `a` and `b` may be the month."""
    sure, unsure = "|".join(sorted(MONTHS)), "|".join(sorted(_MONTH_NUMBERS.keys() - MONTHS))
    number, year = r"\d\d?(?:st|nd|rd|th|er|\.|º)?", r"[12]\d{3}(?!\d)"
    day, then_year = rf"{number}(?!\w)", r",?[ -](?:de )?"
    return re.compile(
        r"(?<![a-zа-я\d])(?<!\d\.)(?=\d|[^\W\d]{3,12}+[.,]{0,2} (?:the |of |de )?\d)"
        rf"(?:(?P<y1>{year})(?P<gap> ?[-/.] ?)(?P<m1>\d\d?)(?P=gap)(?P<d1>\d\d?)(?!\d)"
        rf"|(?P<a>\d\d?)(?:[-/]|\. ?)(?P<b>\d\d?)(?:[-/]|\. ?)(?P<y2>{year})"
        rf"|(?:(?P<y3>{year}) ?[年년] ?)?(?P<m3>\d\d?) ?[月월](?: ?(?P<d3>\d\d?) ?[日号일])?"
        rf"|(?P<d4>{number})(?: ?[-–] ?(?P<e4>{day}))?[ -]?(?:of |de )?"
        # A word such as "out" or "ago" is a month only in a whole date.
        rf"(?P<m4>{sure}|(?:{unsure})(?=\.?{then_year}{year}))\b\.?(?:{then_year}(?P<y4>{year}))?"
        rf"|(?P<m5>{sure}|(?:{unsure})(?=\.? {day} ?,? {year}))\b\.?"
        rf"(?: (?:the )?(?P<d5>{day})(?![,.]\d{{3}}\b)(?: ?[-–] ?(?P<e5>{day}))?)?"
        rf"(?:(?: ?,)? ?(?:of |de )?(?P<y5>{year}))?)"
    )
