"""Say when the choice of content left out much that may matter."""

import numpy as np

from groundwire._reader.html.blocks import Flags, Outline
from groundwire._reader.html.features import Features, Floats
from groundwire._reader.html.threads import Thread

_LANDMARKS = ("nav", "header", "footer", "aside")
_LITTLE = 100
_DOUBT_OF_PROSE = 0.04
"""Comments and reviews may matter however sure the network is that they are not the main content."""
_MUCH_DOUBT = 0.07
_PARAGRAPH = 100


def note_omissions(
    page: Outline, features: Features, chances: Floats, keep: Flags, thread: Thread | None
) -> str | None:
    """Weigh what was left out by the doubt about it, against what was kept."""
    left_out = ~keep & ~features.is_copy
    if thread:
        left_out &= ~thread.blocks  # only buttons and profiles are missing there
    own = left_out & ~page.tagged(*_LANDMARKS)
    if not keep.any() or (size := features.sizes @ own) < _LITTLE:
        return None
    doubt = (features.sizes * np.sqrt(chances)) @ left_out + _DOUBT_OF_PROSE * (features.unlinked @ own)
    kept = features.sizes @ keep
    # A choice among short lines, as in a shop or a listing, is wrong far more often than one of paragraphs.
    trust = 1 if thread else (kept / keep.sum() / _PARAGRAPH) ** 1.5
    if doubt < _MUCH_DOUBT * kept * trust:
        return None
    return f"About {round(int(size), -2):,} characters that did not look like the main content were left out."
