"""A model's Markdown as HTML that can do nothing but be read."""

import os
import re
from collections.abc import Callable, Sequence
from itertools import groupby

from markdown_it import MarkdownIt
from markupsafe import Markup

from groundwire import CitationCheck
from groundwire.plugin import strip_invisible

Cite = Callable[[str, list[int]], str]
"""Gives the HTML for a link's words and the places of its citations in the answer's list."""

# Without these rules no text of the model's reaches an attribute. Its links return as citations.
_MARKDOWN = MarkdownIt("js-default", {"breaks": True}).disable(["link", "image", "autolink", "reference"])
_TAG = re.compile(r'<(/?)h([1-6])>| style="text-align:(\w+)"')
_LINK_WORDS = re.compile(r"\[(.*)\]\(", re.DOTALL)


def answer_html(text: str, citations: Sequence[CitationCheck], cite: Cite) -> Markup:
    """Render the answer, with what `cite` gives in the place of each citation."""
    mark = f"c{os.urandom(8).hex()}n"  # The text cannot imitate what it cannot foresee.
    pieces: list[str] = []
    cited: list[str] = []
    position = 0
    in_order = sorted(range(len(citations)), key=lambda place: citations[place].start)
    for start, run in groupby(in_order, lambda place: citations[place].start):
        places = list(run)
        start, end = max(start, position), max(citations[places[0]].end, position)
        pieces += [text[position:start], f"{mark}{len(cited)}x"]
        cited.append(cite(_words(text[start:end]), places))
        position = end
    tokens = _MARKDOWN.parse(strip_invisible("".join(pieces) + text[position:]))
    for token in tokens:
        token.info = ""  # A fence's language would become a class.
    html = _TAG.sub(_fitted, _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))
    return Markup(re.sub(rf"{mark}(\d+)x", lambda found: cited[int(found[1])], html))


def _words(written: str) -> Markup:
    """Return what a reader sees of a link or a bare URL. A marker such as `[1]` stays as it is."""
    written = strip_invisible(written)
    if link := _LINK_WORDS.match(written):
        return Markup(_MARKDOWN.renderInline(link[1]))
    return Markup.escape(written.strip("<>"))


def _fitted(tag: re.Match[str]) -> str:
    """Put headings below the page's own, and align cells without the inline style that the page forbids."""
    return f' class="{tag[3]}"' if tag[3] else f"<{tag[1]}h{min(6, int(tag[2]) + 4)}>"
