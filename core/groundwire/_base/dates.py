"""Reading dates as services and pages write them."""

import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime, tzinfo
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    pass


_UNPADDED = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)(?: (\d\d?):(\d\d)(?::(\d\d))?)?")

_WRITTEN = re.compile(r"(?:\w+, )?(?:\d\d? [A-Za-z]{3,9}|[A-Za-z]{3,9} \d\d?),? \d{4}\b")

_EPOCH = datetime(1970, 1, 1)  # noqa: DTZ001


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
