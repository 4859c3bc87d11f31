"""Read the language that a page states for a listing."""

import re
from itertools import islice

from groundwire._reader.html.tree import Element, elements_in

_LANGUAGE = re.compile(
    r"(?:\blang(?:uage)?-|\bhighlight[- ](?:source-|text-)?|\bbrush:\s*|\b(?:sourceCode|syntaxhighlighter) +)"
    r"([\w+#]{1,20})(?![\w+#]|-(?!session|repl))"
)
_NO_LANGUAGE = frozenset(
    {"default", "none", "plaintext", "text", "plain", "undefined", "auto", "nogutter", "notranslate", "wrap"}
    | {"highlight", "container", "wrapper", "chroma"}
)


def language_of(listing: Element) -> str:
    holders = [listing.find("code"), listing, *islice(listing.ancestors, 2)]
    if isinstance(cell := holders[2] if len(holders) > 2 else None, Element) and cell.tag == "td":
        holders += islice(cell.ancestors, 2, 4)
    return next(filter(None, map(stated_language, elements_in(holders))), "")


def stated_language(element: Element) -> str:
    stated = element.attr("data-language") or element.attr("data-lang") or element.attr("language") or ""
    for match in _LANGUAGE.finditer(f"lang-{stated} {element.attr('class')}"):
        if (name := match[1].lower()) not in _NO_LANGUAGE:
            return name
    return ""
