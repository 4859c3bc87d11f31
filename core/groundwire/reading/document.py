"""What reading a body gives."""

from datetime import datetime

import attrs


@attrs.frozen(kw_only=True)
class Document:
    """A page as text."""

    content: str
    """The main content, as Markdown."""

    title: str = ""
    published_at: datetime | None = None

    visible_text: str | None = None
    """Everything that a person could see, in page order, where that is more than `content`."""
