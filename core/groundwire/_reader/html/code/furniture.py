"""Take line numbers, toolbars and copy buttons out of a listing and from beside it."""

import re
from itertools import islice, pairwise

from groundwire._reader.html.code.lines import BLOCK_ROWS, INLINE_ROWS
from groundwire._reader.html.tree import Element, Text

_NUMBERED = (
    "[class*=line i]:is([class*=num i], [class*=lineno i], [class*=line-no]), "
    "[class*=gutter], .ln, .lnt, .lnr, .gl, .select-none, "
    "[style*=user-select], [aria-hidden=true], [data-nosnippet], td:first-child"
)
GUTTER = re.compile(r"gutter|line-?(?:num|no)|nums", re.I)
_NUMBER_TOKEN = re.compile(r"(?<![\w-])(?:m[if]?|dv|token|(?:hljs-)?number)(?![\w-])")
NUMBERS = re.compile(r"[\d\s]*+[.:|]?\s*+")
CONTROLS = "button, [role=button], .copy-button, .copy-code-button, clipboard-copy"
_TOOLBAR = "div:is([class*=header], [class*=toolbar], .select-none)"
_CHANGED_LINES = {"-": ".diff.remove, .ec-line.del", "+": ".diff.add, .ec-line.ins"}
_NOT_SOURCE = (
    f"{_NUMBERED}, {CONTROLS}, {_TOOLBAR}, del, s, [data-cfemail], {', '.join(_CHANGED_LINES.values())}"
)
_COPY_WORDS = frozenset({"copy", "copied", "copied!", "code", "to", "clipboard", "复制", "复制代码"})
_MAX_WRAPPERS = 5


def remove_furniture(listing: Element) -> str:
    """Remove line numbers and controls, and return the language if a toolbar names it."""
    language = ""
    for part in listing.select(_NOT_SOURCE):
        text = part.text
        if part.matches(CONTROLS):
            part.extract()
        elif part.matches(_TOOLBAR) and len(text) < 60 and not part.find("code") and part.next_sibling:
            words = part.remove(CONTROLS).text.split()
            language = words[0].lower() if len(words) == 1 and words[0].isalnum() else language
            part.extract()
        elif part.tag in ("del", "s"):
            part.text = f"~~{text}~~" if text.strip() else text
        elif address := part.attr("data-cfemail"):
            part.text = _unscrambled(address) or text
        elif sign := next((sign for sign, lines in _CHANGED_LINES.items() if part.matches(lines)), ""):
            (part.select_one(".code") or part).insert(0, Text("" if text.startswith(sign) else sign))
        elif NUMBERS.fullmatch(text) and _is_gutter(part, text):
            part.extract()
    return language


def _is_gutter(part: Element, text: str) -> bool:
    """The class of a line number is also put on whole lines, which may be blank or hold a number."""
    if part.has_class("code-line") or part.has_class("line"):
        return False
    if not text.strip():
        return part.tag in ("div", "td")
    return any(map(str.isdigit, text)) and _opens_line(part)


def _opens_line(part: Element) -> bool:
    for box in (part, *islice(part.ancestors, _MAX_WRAPPERS)):
        if not isinstance(box, Element) or box.tag in (*BLOCK_ROWS, "td") or box.matches(INLINE_ROWS):
            return True
        for node in islice(box.previous_siblings, 4):
            if isinstance(node, Element) and node.tag in ("br", *BLOCK_ROWS):
                return True
            if before := node.text.rstrip(" "):
                return before.endswith("\n")
    return True


def _unscrambled(scrambled: str) -> str:
    """Cloudflare takes `package@1.2` for an e-mail address, and leaves it to a script to write it out."""
    if not re.fullmatch(r"(?:[0-9a-f]{2}){2,100}", scrambled):
        return ""
    key, *rest = bytes.fromhex(scrambled)
    text = bytes(byte ^ key for byte in rest).decode(errors="replace")
    return text if re.fullmatch(r"\S+@\S+", text) else ""


def remove_unmarked_numbers(listing: Element) -> None:
    """Elements that count the lines are a gutter if only a style can have set them apart from the code."""
    if not next(iter(listing.stripped_strings), "")[:1].isdigit():
        return
    numbers: list[Element] = []
    run_in, starts_line = False, True
    line: set[Element] = set()  # the boxes beside the last number
    for node in listing.descendants:
        if isinstance(node, Element):
            starts_line |= node.tag in ("br", *BLOCK_ROWS) and node not in line
        elif isinstance(node, Text) and node.data:
            holder = node.parent
            if starts_line and isinstance(holder, Element) and len(holder) == 1 and _is_line_number(holder):
                numbers.append(holder)
                after = holder.next_sibling
                boxed = isinstance(after, Element) and after.tag in ("div", "pre")
                line = (
                    set(islice(after.iter_elements(include_self=True), 4))
                    if isinstance(after, Element) and boxed
                    else set()
                )
                is_glued = after is not None and not boxed and after.text[:1].isalpha()
                run_in |= is_glued or boxed or node.data.endswith((" ", "\t")) or holder.tag == "a"
            elif starts_line and node.data.strip():
                return
            starts_line = node.data.rstrip(" ").endswith("\n") or (starts_line and not node.data.strip())
    if run_in and len(numbers) > 1 and count_up([number.text for number in numbers]):
        for number in numbers:
            number.extract()


def _is_line_number(element: Element) -> bool:
    return element.text.strip().isdecimal() and not _NUMBER_TOKEN.search(element.attr("class") or "")


def count_up(words: list[str]) -> bool:
    return all(word.strip().isdecimal() and len(word) < 12 for word in words) and all(
        int(after) == int(before) + 1 for before, after in pairwise(words)
    )


def clear_surroundings(listing: Element, language: str, lines: int) -> None:
    """Remove the gutter, the copy button and the name of the language that stand beside a listing."""
    box = listing
    for _ in range(_MAX_WRAPPERS):
        is_wrapped = True
        for siblings in (box.previous_siblings, box.next_siblings):
            for node in list(islice(siblings, 6)):
                if isinstance(node, Element) and _is_furniture(node, language, lines):
                    node.extract()
                elif any(node.stripped_strings) if isinstance(node, Element) else node.text.strip():
                    is_wrapped = False
                    break
        if not is_wrapped or not isinstance(parent := box.parent, Element) or parent.tag == "body":
            return
        box = parent


def _is_furniture(element: Element, language: str, lines: int) -> bool:
    if element.tag not in ("div", "span", "button", "td", "pre", "ul", "a"):
        return False
    first = next(iter(element.stripped_strings), "")
    if first[:1].isdigit():
        is_marked = GUTTER.search(element.attr("class") or "")
        if not is_marked and element.tag != "td":
            return False
        words = " ".join(element.stripped_strings).split()
        return count_up(words) and bool(is_marked or (len(words) == lines and _is_only_row(element)))
    if not first or len(first) > 20 or element.tag in ("td", "pre", "ul") or element.find("pre"):
        return False
    words = " ".join(islice(element.stripped_strings, 6)).lower().split()
    return (
        all(word in _COPY_WORDS or word == language for word in words)
        and len(words) < 6
        and not element.select_one("h1, h2, h3, h4, h5, h6, p, label, [role=tab]")
    )


def _is_only_row(cell: Element) -> bool:
    return cell.matches("tr:only-child > :first-child")
