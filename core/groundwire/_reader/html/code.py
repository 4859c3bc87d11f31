"""Leave each listing as a `<pre>` of its source and its language, however the site marks it up."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise

from groundwire._reader.html.blocks import BLOCK_TAGS
from groundwire._reader.html.classes import Classes
from groundwire._reader.html.tabs import label_tabs
from groundwire._reader.html.tree import Element, Text

_CANDIDATES = (
    "pre", "code", "kbd", "samp", "table", "xmp", "listing", "[style*=white-space]", "div[class*=code i]",
    "div.syntaxhighlighter", "div.cm-content", "div.view-lines", "div.ace_text-layer", "div.crayon-pre",
    "div.enlighter", "div.urvanov-syntax-highlighter-pre", "div.fragment",
)  # fmt: skip
_EDITOR = re.compile(
    r"(?<!\S)(?:cm-content|CodeMirror-code|view-lines|ace_text-layer|crayon-pre|enlighter|react-code-lines"
    r"|urvanov-syntax-highlighter-pre|syntaxhighlighter|w3-code)(?!\S)"
)
_CODE_BOX = re.compile(r"(?<!\S)(?:(?:source-?)?code(?:[-_]?(?:block|snippet|sample))?|fragment)(?!\S)", re.I)
_CODE_WORD = re.compile(
    r"(?<![a-z])(?:code|blob|hljs|diff|src|source)(?![a-z])|highlight|[lL]ine-?(?:[nNcC]|$)"
)
_LINE_WORD = re.compile(r"(?<![a-z])line(?![a-z])|Line(?![a-z])")
_KEEPS_SPACE = re.compile(r"white-space:\s*+(?:pre(?!-line)|break-spaces)")
_MONOSPACED = re.compile(r"monospace|courier|consolas|menlo|monaco", re.I)
_OPENS_BLOCK = re.compile(r"(?:[{(]|\):)\n(?:  |\t)")
_PROSE = ("p", "h1", "h2", "h3", "h4", "h5", "h6", "ul", "img", "pre", "blockquote")
_HOLDS_ONE_LINE = "td, th, dt, a, h1, h2, h3, h4, h5, h6"
_SPANS_OF_CODE = ("code", "kbd", "samp")

_BLOCK_ROWS = ("div", "p", "li", "tr", "pre")
_INLINE_ROWS = (
    ":is(span, code):is(.line, .code-line, .token-line, [data-line], [style*=':flex'], [style*=': flex'], "
    "[style*=':block'], [style*=': block']), code[class*=language-]"
)
_NUMBERED = (
    "[class*=line i]:is([class*=num i], [class*=lineno i], [class*=line-no]), "
    "[class*=gutter], .ln, .lnt, .lnr, .gl, .select-none, "
    "[style*=user-select], [aria-hidden=true], [data-nosnippet], td:first-child"
)
_GUTTER = re.compile(r"gutter|line-?(?:num|no)|nums", re.I)
_NUMBER_TOKEN = re.compile(r"(?<![\w-])(?:m[if]?|dv|token|(?:hljs-)?number)(?![\w-])")
_NUMBERS = re.compile(r"[\d\s]*+[.:|]?\s*+")
_CONTROLS = "button, [role=button], .copy-button, .copy-code-button, clipboard-copy"
_TOOLBAR = "div:is([class*=header], [class*=toolbar], .select-none)"
_CHANGED_LINES = {"-": ".diff.remove, .ec-line.del", "+": ".diff.add, .ec-line.ins"}
_NOT_SOURCE = (
    f"{_NUMBERED}, {_CONTROLS}, {_TOOLBAR}, del, s, [data-cfemail], {', '.join(_CHANGED_LINES.values())}"
)
_COPY_WORDS = frozenset({"copy", "copied", "copied!", "code", "to", "clipboard", "复制", "复制代码"})
_LANGUAGE = re.compile(
    r"(?:\blang(?:uage)?-|\bhighlight[- ](?:source-|text-)?|\bbrush:\s*|\b(?:sourceCode|syntaxhighlighter) +)"
    r"([\w+#]{1,20})(?![\w+#]|-(?!session|repl))"
)
_NO_LANGUAGE = frozenset(
    {"default", "none", "plaintext", "text", "plain", "undefined", "auto", "nogutter", "notranslate", "wrap"}
    | {"highlight", "container", "wrapper", "chroma"}
)
_ROW_EDGE = "\uffff"
_EDGES_AFTER_TEXT = re.compile(f"(?<=[^\n{_ROW_EDGE}]){_ROW_EDGE}+")
_LEADING_BLANK_LINES = re.compile(r"\A(?:[^\S\n]*+\n)++")
_MAX_JOINED = 100
_MAX_WRAPPERS = 5


def prepare_code(body: Element, classes: Classes) -> None:
    """Find the listings in what is visible, and take from them all that is not their source."""
    listings: list[Element] = []
    taken: set[Element] = set()
    candidates = classes.narrow(_CANDIDATES)
    for element in body.select(candidates):
        if element in taken:
            continue
        if element.tag == "pre" or _is_listing(element):
            taken.update(element.select(candidates))
            listings += _flavours(element)
        elif element.tag in _SPANS_OF_CODE:
            _unwrap_lines(element)
            _join_to_previous(element)
        elif _KEEPS_SPACE.search(element.attr("style") or ""):
            _keep_as_prose(element)
    for listing in listings:
        if listing.parent is not None:
            _write_listing(listing)
    if listings:
        label_tabs(body)


def _is_listing(element: Element) -> bool:
    """Whether it is a block of code in anything but a `<pre>`."""
    tag, names = element.tag, element.attr("class") or ""
    if tag == "code":
        return _is_block_of_code(element)
    if tag == "table":
        return _has_row_for_each_line(element)
    if tag in ("xmp", "listing") or (names and _EDITOR.search(names)):
        return True
    if (style := element.attr("style")) and (space := _KEEPS_SPACE.search(style)):
        is_box = tag in ("div", "p") and not any(element.iter_elements(_PROSE))
        text = element.text.strip() if is_box else ""
        is_unwrapped = not style.startswith("-", space.end()) and "\n" in text
        if text and (is_unwrapped or _MONOSPACED.search(style) or _OPENS_BLOCK.search(text)):
            return True
    if tag != "div":
        return False
    rows = list(islice(_children(element), 3))
    if rows and all(row.tag == "div" and _LINE_WORD.search(row.attr("class") or "") for row in rows):
        return bool(_CODE_BOX.search(names) or (len(rows) > 1 and "code" in names.lower())) and not any(
            element.iter_elements(_PROSE[:-2])
        )
    return (
        bool(_CODE_BOX.search(names))
        and not any(element.iter_elements((*_PROSE, "div", "table")))
        and _has_lines(element)
    )


def _has_lines(element: Element) -> bool:
    return "\n" in element.text.strip() or element.find("br") is not None


def _is_block_of_code(code: Element) -> bool:
    if len(code) == 1 and type(only := code[0]) is Text and "\n" not in only.data:  # nearly all of them
        return False
    if code.find("pre") or code.closest(_HOLDS_ONE_LINE):
        return False
    if code.select_one("br:not(:last-child), div + div") or code.has_class("block"):
        return True
    return _has_lines(code) and (
        _is_alone(code)
        or bool(_KEEPS_SPACE.search(code.attr("style") or ""))
        or code.select_one("br") is not None
    )


def _is_alone(element: Element) -> bool:
    """Whether no words share its line."""
    if not isinstance(parent := element.parent, Element) or parent.tag not in BLOCK_TAGS:
        return False
    for siblings in (element.previous_siblings, element.next_siblings):
        for node in islice(siblings, 3):
            if isinstance(node, Element) and node.tag in (*_PROSE, "div"):
                break
            if node.text.strip():
                return False
    return True


def _keep_as_prose(element: Element) -> None:
    """Site builders keep the spaces of every paragraph, and the library would fence each as code."""
    element.attrs["style"] = _KEEPS_SPACE.sub("", element.attr("style") or "")
    if "\n" not in element.text.strip():
        return
    texts = [node for node in element.descendants if isinstance(node, Text) and "\n" in node.data.strip()]
    for node in texts:
        if isinstance(node.parent, Element) and node.parent.closest("pre, code"):
            continue
        first, *rest = node.data.split("\n")
        node.replace_with(Text(first), *(part for line in rest for part in (Element("br"), Text(line))))


def _has_row_for_each_line(table: Element) -> bool:
    first = table.find("tr")
    cells = list(_children(first)) if first else []
    if not 2 <= len(cells) <= 3 or any(table.iter_elements(("th", "table", "p"))):
        return False
    names = " ".join(each.attr("class") or "" for each in (table, *cells))
    is_marked = any(map(_CODE_WORD.search, names.split())) and (
        _GUTTER.search(names) or "num" in names or table.select_one("[data-line-number]")
    )
    if not (is_marked or cells[0].text.strip() == "1") or len(rows := list(table.iter_elements("tr"))) < 2:
        return False
    grid = [row for row in map(list, map(_children, rows)) if row]
    gutters, lines = [cell for row in grid for cell in row[:-1]], [row[-1] for row in grid]
    if not all(_NUMBERS.fullmatch(cell.text) for cell in gutters):
        return False
    if not is_marked and not (_count_up([cell.text for cell in gutters]) and _look_like_lines(lines)):
        return False
    for cell in gutters:
        cell.extract()
    for row in rows:
        _drop_space_between(row)
    for marked in table.select("[data-code-marker]"):
        marked.insert(0, Text((marked.attr("data-code-marker") or "")[:1]))
    return True


def _look_like_lines(cells: list[Element]) -> bool:
    texts = [cell.text for cell in cells]
    is_indented = not texts[0][:1].isspace() and any(text[:2].isspace() and text.strip() for text in texts)
    return not any("\n" in text.rstrip() for text in texts) and (
        is_indented or all(cell.find("pre") for cell in cells)
    )


def _children(element: Element) -> Iterator[Element]:
    return (child for child in element if isinstance(child, Element))


def _unwrap_lines(code: Element) -> None:
    """In a sentence, a line end of the markup and its indentation are one space."""
    for node in code:
        if type(node) is Text and "\n" in node.data and not code.find("pre"):
            node.data = re.sub(r"\n\s*+", " ", node.data)


def _join_to_previous(code: Element) -> None:
    """Markdown cannot set code right next to a backtick, so the library would write it as escaped HTML."""
    before, after = code.previous_sibling, code.next_sibling
    if (type(before) is Text and before.data[-1:] == "`") or (type(after) is Text and after.data[:1] == "`"):
        code.tag = "span"
    elif type(before) is Element and before.tag in _SPANS_OF_CODE:
        if (before.text[-1:] + code.text[:1]).replace("#", "a").isalnum() or len(before) > _MAX_JOINED:
            code.insert_before(Text(" "))
        else:
            before.extend(list(code))
            code.extract()


def _flavours(listing: Element) -> list[Element]:
    """Part the versions of an example that share a `<pre>`, and of which a switch shows one."""
    versions = [child for child in _children(listing) if child.tag == "code"] if len(listing) > 1 else []
    names = [(version.attr("class") or "").split() for version in versions]
    if len(versions) < 2 or names[0] == names[1] or not all(map(_stated_language, versions)):
        return [listing]
    if any(type(node) is Text and node.data.strip() for node in listing):
        return [listing]
    shared = set(names[0]).intersection(*names)
    listing.tag = "div"
    listing.remove(_CONTROLS)
    for version, own in zip(versions, names, strict=True):
        version.tag = "pre"
        if label := next((name for name in own if name not in shared and name.isalnum()), ""):
            version.attrs["data-flavour"] = label[:20]
    return versions


def _write_listing(listing: Element) -> None:
    language = _language(listing)
    if listing.tag != "pre" or listing.find("pre"):
        _undo_pretty_printing(listing)
    anchors = []
    if any(listing.iter_elements()):
        anchors = [Element("span", {"id": each.attr("id") or ""}) for each in listing.select("[id]")]
        language = _remove_furniture(listing) or language
        _remove_unmarked_numbers(listing)
    source = _LEADING_BLANK_LINES.sub("", _source(listing)).rstrip()
    listing.tag = "pre"
    listing.text = source
    listing.extend(anchors)
    _clear_surroundings(listing, language, source.count("\n") + 1)
    if flavour := listing.attr("data-flavour"):
        language += f'\xa0tab="{flavour}"'
    if language:
        listing.attrs["class"] = f"language-{language}"
    while (holder := listing.closest("code, kbd, samp, h1, h2, h3, h4, h5, h6")) is not None:
        holder.tag = "div"


def _undo_pretty_printing(listing: Element) -> None:
    """Where `<br>` ends the lines outside a `<pre>`, the line ends of the markup are only spaces."""
    if (
        listing.find("br")
        and not listing.find("pre")
        and not _KEEPS_SPACE.search(listing.attr("style") or "")
    ):
        for node in [node for node in listing.descendants if isinstance(node, Text) and "\n" in node.data]:
            node.data = re.sub(r"\n[ \t\n]*+", " ", re.sub(r"\A[ \t]*+\n[ \t\n]*+", "", node.data))


def _remove_furniture(listing: Element) -> str:
    """Remove line numbers and controls, and return the language if a toolbar names it."""
    language = ""
    for part in listing.select(_NOT_SOURCE):
        text = part.text
        if part.matches(_CONTROLS):
            part.extract()
        elif part.matches(_TOOLBAR) and len(text) < 60 and not part.find("code") and part.next_sibling:
            words = part.remove(_CONTROLS).text.split()
            language = words[0].lower() if len(words) == 1 and words[0].isalnum() else language
            part.extract()
        elif part.tag in ("del", "s"):
            part.text = f"~~{text}~~" if text.strip() else text
        elif address := part.attr("data-cfemail"):
            part.text = _unscrambled(address) or text
        elif sign := next((sign for sign, lines in _CHANGED_LINES.items() if part.matches(lines)), ""):
            (part.select_one(".code") or part).insert(0, Text("" if text.startswith(sign) else sign))
        elif _NUMBERS.fullmatch(text) and _is_gutter(part, text):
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
        if not isinstance(box, Element) or box.tag in (*_BLOCK_ROWS, "td") or box.matches(_INLINE_ROWS):
            return True
        for node in islice(box.previous_siblings, 4):
            if isinstance(node, Element) and node.tag in ("br", *_BLOCK_ROWS):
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


def _remove_unmarked_numbers(listing: Element) -> None:
    """Elements that count the lines are a gutter if only a style can have set them apart from the code."""
    if not next(iter(listing.stripped_strings), "")[:1].isdigit():
        return
    numbers: list[Element] = []
    run_in, starts_line = False, True
    line: set[Element] = set()  # the boxes beside the last number
    for node in listing.descendants:
        if isinstance(node, Element):
            starts_line |= node.tag in ("br", *_BLOCK_ROWS) and node not in line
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
    if run_in and len(numbers) > 1 and _count_up([number.text for number in numbers]):
        for number in numbers:
            number.extract()


def _is_line_number(element: Element) -> bool:
    return element.text.strip().isdecimal() and not _NUMBER_TOKEN.search(element.attr("class") or "")


def _count_up(words: list[str]) -> bool:
    return all(word.strip().isdecimal() and len(word) < 12 for word in words) and all(
        int(after) == int(before) + 1 for before, after in pairwise(words)
    )


def _source(listing: Element) -> str:
    """Return the text, with a line end wherever the layout makes one."""
    if not any(listing.iter_elements()):
        return listing.text
    for line_break in list(listing.iter_elements("br")):
        line_break.replace_with(Text("\n"))
    rows = list(listing.iter_elements(_BLOCK_ROWS))
    for holder in {row.parent for row in rows}:
        if isinstance(holder, Element):
            _drop_space_between(holder)
    if not rows and len(spans := listing.select(_INLINE_ROWS)) > 1:
        lines = [span for span in spans if not span.select_one(_INLINE_ROWS)]
        rows = lines if listing.text.count("\n") < len(lines) - 1 else []
    for row in rows:
        is_line = row.tag != "div" or row.attr("class") is None or _LINE_WORD.search(row.attr("class") or "")
        if is_line and not any(row.strings) and not any(row.iter_elements(_BLOCK_ROWS)):
            row.text = "\n"
        row.insert_before(Text(_ROW_EDGE))
        row.insert_after(Text(_ROW_EDGE))
    return _EDGES_AFTER_TEXT.sub("\n", listing.text).replace(_ROW_EDGE, "") if rows else listing.text


def _drop_space_between(holder: Element) -> None:
    """Remove the indentation of the markup from an element that holds only rows or cells."""
    nodes = list(holder)
    gaps = [node for node in nodes if isinstance(node, Text) and not node.data.strip()]
    boxes = sum(
        isinstance(node, Element) and node.tag in (*_BLOCK_ROWS, "td", "table", "ol") for node in nodes
    )
    if boxes + len(gaps) == len(nodes):
        for gap in gaps:
            gap.extract()


def _clear_surroundings(listing: Element, language: str, lines: int) -> None:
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
        is_marked = _GUTTER.search(element.attr("class") or "")
        if not is_marked and element.tag != "td":
            return False
        words = " ".join(element.stripped_strings).split()
        return _count_up(words) and bool(is_marked or (len(words) == lines and _is_only_row(element)))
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


def _language(listing: Element) -> str:
    holders = [listing.find("code"), listing, *islice(listing.ancestors, 2)]
    if isinstance(cell := holders[2] if len(holders) > 2 else None, Element) and cell.tag == "td":
        holders += islice(cell.ancestors, 2, 4)
    return next(filter(None, (_stated_language(each) for each in holders if isinstance(each, Element))), "")


def _stated_language(element: Element) -> str:
    stated = element.attr("data-language") or element.attr("data-lang") or element.attr("language") or ""
    for match in _LANGUAGE.finditer(f"lang-{stated} {element.attr('class')}"):
        if (name := match[1].lower()) not in _NO_LANGUAGE:
            return name
    return ""
