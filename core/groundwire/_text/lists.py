"""Lists, and the sentences that lead them in."""

import re
from collections.abc import Iterator

from groundwire._text.blocks import Term
from groundwire._text.units import SENTENCE_END

ITEM = r"(?:[-*+•]|\d{1,3}[.)]) "
"""The pattern of an item's mark."""

_LONGEST_LEAD = 300
_DEEPEST = 8
_BEFORE_LIST = re.compile(rf"[:：][*_]{{0,3}}+(?=[ \n]*?\n *+{ITEM})")
_LINE_START = re.compile(rf"(?P<indent> *+)(?P<item>{ITEM})?")
_TO_LAST_SENTENCE = re.compile(rf".*{SENTENCE_END}(?=\w)")


def lead_ins(text: str) -> Iterator[Term]:
    """Yield each sentence that introduces a list, as a term whose definition is the list.

    "Grapes" means one thing after "Dogs may eat:", and another after "Never give a dog:".
    """
    for colon in _BEFORE_LIST.finditer(text):
        line = text.rfind("\n", 0, end := colon.end()) + 1
        opening = _LINE_START.match(text, line)
        assert opening
        if (depth := len(opening["indent"])) > _DEEPEST or text[opening.end()] in "#|":
            continue
        earlier = _TO_LAST_SENTENCE.match(text, max(opening.end(), end - _LONGEST_LEAD), end)
        start = earlier.end() if earlier else line + depth
        sibling = "" if opening["item"] else f"| {{{depth}}}{ITEM}"
        after = re.compile(rf"\n(?! *+\n| {{{depth + 1}}}{sibling})").search(text, end)
        until = after.start() if after else len(text)
        if end - start <= _LONGEST_LEAD and text[end:until].strip():
            yield start, end, until
