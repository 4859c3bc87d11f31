"""Anthropic's citations. One applies to a whole block, so the answer is cut into blocks as it arrives."""

import re
from collections.abc import Iterator, Sequence

import attrs

from groundwire import Citation, Evidence, find_citations
from groundwire.plugin import SENTENCE_END

_LONGEST_STOP = 5

# A sentence's end, once the next has begun. A link after the full stop still belongs to the sentence.
_BOUNDARY = re.compile(rf"{SENTENCE_END}(?=[^\s\[(（])|\n\s*(?=\S)")


@attrs.frozen
class Cut:
    """The block ends here."""

    citations: Sequence[Citation]
    claim: str


class BlockCutter:
    """Ends a block after each sentence that cites a source, and after each paragraph.

    Nothing is held back, and the cuts do not depend on how the text was chunked.
    """

    def __init__(self) -> None:
        self._sentence = ""
        self._searched = 0

    def feed(self, delta: str, evidence: Sequence[Evidence]) -> Iterator[str | Cut]:
        """Yield the delta's text, with any cuts that fall in it."""
        sent = len(self._sentence)
        self._sentence += delta
        blank_tail = len(delta) - len(delta.rstrip())
        if blank_tail == len(delta):
            yield delta
            return
        while boundary := _BOUNDARY.search(self._sentence, self._searched, len(self._sentence) - blank_tail):
            sentence = self._sentence[: boundary.end()]
            self._searched = len(sentence)
            if _is_unfinished(sentence, boundary[0]):
                continue
            self._sentence, self._searched = self._sentence[len(sentence) :], 0
            if sentence[sent:]:
                yield sentence[sent:]
            sent = 0
            if (cut := _cut(sentence, evidence)).citations or "\n\n" in boundary[0]:
                yield cut
        self._searched = max(self._searched, len(self._sentence) - blank_tail - _LONGEST_STOP)
        yield self._sentence[sent:]

    def finish(self, evidence: Sequence[Evidence]) -> Cut:
        """Return the end of the last block."""
        sentence, self._sentence, self._searched = self._sentence, "", 0
        return _cut(sentence, evidence)


def _is_unfinished(sentence: str, ending: str) -> bool:
    """Say whether the text stops in a code block, in a link's words, or before it has begun."""
    in_link = "\n" not in ending and sentence.rfind("[", -300) > sentence.rfind("]", -300)
    return in_link or sentence.isspace() or sentence.count("```") % 2 == 1


def _cut(sentence: str, evidence: Sequence[Evidence]) -> Cut:
    found = find_citations(sentence, evidence) if evidence and "://" in sentence else ()
    return Cut(list({citation.url: citation for citation in found}.values()), sentence)
