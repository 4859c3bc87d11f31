"""Checks on the arguments of the public methods."""

from groundwire.errors import InvalidRequest


def whole_number(name: str, value: object, lowest: int, highest: int = 10**9) -> int:
    """Return the value if it is a whole number in range."""
    if isinstance(value, bool) or not isinstance(value, int) or not lowest <= value <= highest:
        limits = f"from {lowest} to {highest}" if highest < 10**9 else f"of at least {lowest}"
        raise InvalidRequest(f"{name} must be a whole number {limits}.")
    return value


def string(name: str, value: object) -> str:
    """Return the value if it is a string."""
    if not isinstance(value, str):
        raise InvalidRequest(f"{name} must be a string, not {type(value).__name__}.")
    return value


def identifier(name: str, value: object) -> str:
    """Return the value if every record store can hold it as a key."""
    if not isinstance(value, str) or not 0 < len(value) <= 500 or not value.isprintable():
        raise InvalidRequest(f"{name} must be a string of 1 to 500 printable characters.")
    return value
