"""Exit codes."""

from enum import IntEnum

import groundwire


class Exit(IntEnum):
    """What a script can do next."""

    CHECK_FAILED = 1
    USAGE = 2
    CONFIG = 3
    REFUSED = 4
    SERVICE = 5
    PAGE = 6
    TIMEOUT = 7
    SYSTEM = 8
    INTERRUPTED = 130
    CLOSED_PIPE = 141


def exit_for(error: groundwire.GroundwireError) -> Exit:
    """Return the code of the error's group."""
    groups = {
        groundwire.InvalidRequest: Exit.USAGE,
        groundwire.ConfigError: Exit.CONFIG,
        groundwire.Refused: Exit.REFUSED,
        groundwire.FetchError: Exit.PAGE,
        groundwire.DeadlineExceeded: Exit.TIMEOUT,
        groundwire.StoreError: Exit.SYSTEM,
    }
    return next((code for group, code in groups.items() if isinstance(error, group)), Exit.SERVICE)
