"""Amounts, as a person reads them."""


def dollars(amount: float) -> str:
    """Write a price with the digits that a fraction of a cent needs."""
    return f"${amount:,.2f}" if amount >= 1 or amount == 0 else f"${amount:.4f}"


def duration(seconds: float | None) -> str:
    """Write a latency, or nothing for None."""
    return "" if seconds is None else f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"


def counted(number: int, noun: str) -> str:
    """Write `1 call` or `2 calls`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
