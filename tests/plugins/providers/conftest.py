from contextlib import ExitStack
from datetime import UTC, datetime

import pytest

from tests.support.providers import MockProvider

# Already the next day in Beijing.
NOW = datetime(2027, 1, 2, 20, tzinfo=UTC).timestamp()


@pytest.fixture
def connect(make_web):
    """Give a `Web` that tries one provider once, and that provider's mock."""

    def start(name, *, fail=None, **options):
        mock = mocks.enter_context(MockProvider(name, fail=fail))
        web = make_web(
            providers={name: mock.settings | options},
            clock=lambda: NOW,
            search={"retries": 0},
            cache={"backend": "memory"},
            records={"store": "memory"},
        )
        return web, mock

    with ExitStack() as mocks:
        yield start
