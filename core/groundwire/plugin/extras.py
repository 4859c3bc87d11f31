"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager

from groundwire.errors import MissingExtra


@contextmanager
def requires(extra: str) -> Iterator[None]:
    """Turn a failed import into a message that names the extra to install."""
    try:
        yield
    except MissingExtra:
        raise
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"{error.name} is not installed. Install groundwire with its '{extra}' extra: "
            f'pip install ".[{extra}]" in a checkout.'
        ) from error
