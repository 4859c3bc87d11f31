"""Say when the choice of content left out much that may matter."""

import numpy as np

from groundwire._reader.html.blocks import Flags, Outline, between
from groundwire._reader.html.features import Features, Floats
from groundwire._reader.html.threads import Thread

_LANDMARKS = ("nav", "header", "footer", "aside")
_LITTLE = 100
_DOUBT_OF_PROSE = 0.08
"""Comments and reviews may matter however sure the network is that they are not the main content."""
_MUCH_DOUBT = 0.1
_TRUST_IN_POSTS = 3
_LABEL = 40
_SENTENCE = 60
_PARAGRAPH = 100


def note_omissions(
    page: Outline, features: Features, chances: Floats, keep: Flags, thread: Thread | None
) -> str | None:
    """Weigh what was left out by the doubt about it, against what was kept."""
    sizes, unlinked = features.sizes, features.unlinked
    if sizes.sum() < _LITTLE and not unlinked.any():
        return "The page has no text but a few links. A script may load the rest."
    left_out = ~keep & ~features.is_copy
    if thread:
        left_out &= ~thread.blocks  # only buttons and profiles are missing there
    if not keep.any() or sizes @ left_out < _LITTLE:
        return None
    kept, own = sizes @ keep, left_out & ~page.tagged(*_LANDMARKS)
    # Beside prose, links are teasers. Beside a list, they may be more of it.
    weights = sizes - (sizes - unlinked) * (unlinked @ (keep & (unlinked > _SENTENCE)) / kept)
    doubt = (weights * np.sqrt(chances)) @ left_out + _DOUBT_OF_PROSE * (
        np.maximum(unlinked - _LABEL, 0) @ own
    )
    # A choice of scattered short lines, as in a shop, is wrong far more often than a run of paragraphs.
    trust = (kept / keep.sum() / _PARAGRAPH) ** 1.5 * np.sqrt(keep.sum() / between(keep).sum())
    if doubt < _MUCH_DOUBT * kept * (_TRUST_IN_POSTS if thread else trust):
        return None
    size = round(int(sizes @ own), -2) or round(int(sizes @ left_out), -2)
    return f"About {size:,} characters that did not look like the main content were left out."
