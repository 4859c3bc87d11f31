"""Write a tree as Markdown that a reader would like, by first mending what converts badly."""

import re
from contextlib import suppress
from urllib.parse import urljoin

from groundwire.reading.html.blocks import BLOCK_TAGS
from groundwire.reading.html.tables import square_up
from groundwire.reading.html.tree import Element, Text, Tree, to_markdown
from groundwire.reading.html.visibility import has_text
from groundwire.text.clean import strip_invisible

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_EMPHASIS = (("b", "strong"), ("i", "em"), ("s", "del", "strike"))
_NESTING = ("ul", "ol", "li", "blockquote")
_MAX_NESTING = 16
_LANGUAGE = re.compile(
    r"(?:\blang(?:uage)?-|\bhighlight-(?:source-|text-)?|\bbrush:\s*|\bsourceCode )([\w+#]{1,20})"
)
_NO_LANGUAGE = frozenset({"default", "none", "plaintext", "text", "plain", "undefined"})
_LINE_NUMBERS = (
    "pre :is(.lineno, .linenos, .line-number, .linenumber, .ln, .lnt, .line-numbers-rows, button), "
    "td:is(.linenos, .gutter, .rouge-gutter), td.lntd:first-child"
)
_PERMALINK_MARKS = frozenset({"", "#", "¶", "§", "🔗", "\u200b", "\uf0c1"})
_FOLLOWABLE = ("http:", "https:", "mailto:", "ftp:")
_SCHEME = re.compile(r"[^/?#:]*+:")
_ORIGIN = re.compile(r"https?://[^/?#]+")
_LABEL = ":is(span, a, button, label, time)"
_TOUCHING = re.compile(r"(?=[^\u0e00-\uffff]{2})[\w:][\w$€£]")  # not in scripts that have no spaces
_CODE_OR_GAP = re.compile(r"\n(?:[ >]*+(`{3,}+)(?s:.*?)(?:\1|\Z)|(?: *+\n)+ *+(?=\n))")
_MAX_URL = 2000
_REPEATED_BREAKS = re.compile(r"  \n(?:([ >]*+)\\\n)++")


def prepare_code(body: Element) -> None:
    """Leave each listing as its source and language alone, and each formula as its TeX."""
    listings = list(body.iter_elements("pre"))
    if listings:
        body.remove(_LINE_NUMBERS)
    for listing in listings:
        if language := _language(listing):
            code = listing.find("code")
            for element in (listing, code or listing):
                element.attrs["class"] = f"language-{language}"
    for formula in list(body.iter_elements("math")):
        annotation = formula.select_one("annotation[encoding*=tex]")
        if source := (annotation.text if annotation else formula.attr("alttext")):
            _write_formula(formula, " ".join(source.split()))


def _write_formula(formula: Element, source: str) -> None:
    # KaTeX and MediaWiki draw the formula a second time, in spans or as an image.
    whole = formula.closest(".katex, .mwe-math-element, mjx-container") or formula
    whole.tag = "span"
    whole.text = f"${source}$"


def _language(listing: Element) -> str | None:
    holders = [listing.find("code"), listing, listing.parent, listing.parent and listing.parent.parent]
    for holder in holders:
        if isinstance(holder, Element):
            stated = holder.attr("data-language") or holder.attr("data-lang") or ""
            match = _LANGUAGE.search(f"lang-{stated} {holder.attr('class')}")
            if match and match[1].lower() not in _NO_LANGUAGE:
                return match[1].lower()
    return None


def base_url(tree: Tree, url: str) -> str:
    """Return the address that the page's links are relative to."""
    with suppress(ValueError):
        if (base := tree.base_url(url)).lower().startswith(("http:", "https:")):
            return base
    return url


def write_markdown(body: Element, base: str) -> str:
    """Write all that is in a tree, with links made absolute against `base`."""
    mend(body, base)
    return write_mended(body)


def write_mended(body: Element) -> str:
    """Write a tree that has been mended."""
    markdown = strip_invisible(to_markdown(body)).replace("\xa0", " ")
    if "\\\n" in markdown:
        markdown = _REPEATED_BREAKS.sub(r"\n\1\n", markdown)
    if "\n\n\n" in markdown or "\n \n" in markdown:
        markdown = _CODE_OR_GAP.sub(lambda match: match[0] if match[1] else "\n", f"\n{markdown}")
    return markdown.strip()


def mend(body: Element, base: str) -> None:
    """Make links absolute, and change whatever would come out empty, run together or as raw HTML."""
    body.remove("img, input")
    _mend_links(body, base)
    _separate_neighbours(body)
    _limit_nesting(body, _NESTING, _MAX_NESTING, "div")
    for element in list(body.iter_elements((*_HEADINGS, "li", "table", "blockquote", "pre", "hr"))):
        if not has_text(element):
            element.tag = "div"
            element.clear()
        elif element.tag == "table":
            square_up(element)
        elif element.tag in _HEADINGS:
            for emphasis in list(element.iter_elements(_EMPHASIS[0])):
                emphasis.tag = "span"
    for family in _EMPHASIS:
        _limit_nesting(body, family, 1, "span")
        for emphasis in list(filter(_holds_blocks, body.iter_elements(family))):
            emphasis.tag = "span"


def _holds_blocks(element: Element) -> bool:
    return any(inner.tag in BLOCK_TAGS for inner in element.iter_elements())


def _limit_nesting(root: Element, tags: tuple[str, ...], levels: int, plain_tag: str) -> None:
    """Make plain whatever nests deeper than Markdown can say."""
    found = list(root.iter_elements(tags))
    index = 0
    while len(found) > levels and index < len(found):
        element = found[index]
        if not levels:
            element.tag = plain_tag
        elif inner := sum(1 for _ in element.iter_elements(tags)):
            _limit_nesting(element, tags, levels - 1, plain_tag)
            index += inner
        index += 1


def _mend_links(body: Element, base: str) -> None:
    origin = match[0] if (match := _ORIGIN.match(base)) else ""
    for link in list(body.iter_elements("a")):
        written = link.attr("href") or ""
        target = _absolute(written.strip(), base, origin)
        if (label := link.text.strip()) in _PERMALINK_MARKS and (not label or "#" in written):
            link.tag = "span"
            link.text = " " if link.text else ""
        elif not target or len(target) > _MAX_URL:
            link.tag = "span"
        elif _holds_blocks(link):
            _move_link_inside(link, target)
        else:
            if target != written:
                link.attrs["href"] = target
            if link.attr("title") is not None:
                del link.attrs["title"]


def _absolute(target: str, base: str, origin: str) -> str:
    """Return where a link leads, or nothing if a reader could not follow it to another page."""
    if target.startswith(("https://", "http://")):
        return target
    if not target or target[0] == "#":
        return ""
    if origin and target[0] == "/" and target[1:2] != "/" and "/." not in target:
        return origin + target  # the usual case, which urljoin takes ten times as long over
    try:
        target = urljoin(base, target)
    except ValueError:
        return ""
    return target if target.lower().startswith(_FOLLOWABLE) or not _SCHEME.match(target) else ""


def _move_link_inside(link: Element, target: str) -> None:
    """A Markdown link cannot hold blocks, so a linked card has its heading or its first words linked."""
    link.tag = "div"
    label = next(filter(has_text, link.iter_elements(_HEADINGS)), link)
    for node in label.descendants:
        if isinstance(node, Text) and node.data.strip():
            node.wrap(Element("a", {"href": target}))
            return


def _separate_neighbours(body: Element) -> None:
    """Put a space between labels that touch in the markup and that a stylesheet would set apart."""
    for element in body.select(f"{_LABEL} + {_LABEL}"):
        before = element.previous_sibling
        if (
            isinstance(before, Element)
            and _run_together(before, element)
            and not element.closest("pre, code")
        ):
            element.insert_before(Text(" "))


def _run_together(before: Element, after: Element) -> bool:
    left, right = before.text[-2:], after.text[:2]
    if after.tag == "span" and (len(left) < 2 or len(right) < 2 or right[0].islower()):
        return False  # one word in several styles
    return bool(_TOUCHING.fullmatch(left[-1:] + right[:1]))
