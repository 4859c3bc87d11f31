"""Write each formula once: as TeX where the page has that, or with the signs that its layout stands for."""

import re
from itertools import islice
from unicodedata import normalize
from urllib.parse import unquote, unquote_plus

from groundwire._reader.html.classes import Classes
from groundwire._reader.html.tree import Element, Text, with_text

_FORMULAS = (
    "math", "mjx-container", "script[type^='math/tex']", "span.katex", "span.sfrac", "span.frac",
    "img:is([alt*='\\\\'], [src*=tex], [src*=math], [class*=tex], [class*=math])", "img[class*=equation]",
    "img[class*=formula]", ".math > img", ".math > p > img",
)  # fmt: skip
_DRAWN_TWICE = ".katex, .mwe-math-element, mjx-container, .MathJax, .MathJax_SVG, .MathJax_CHTML, .mjx-chtml"
_DISPLAYED = ".katex-display, [display=block], [display=true], [type*=display], div.math, .math-block"
_SOURCE_ATTRIBUTES = ("alttext", "data-latex", "data-tex", "data-math")
_TEX_COMMAND = re.compile(r"(?<![:\\])\\[a-zA-Z]{2,}+[{_^(]|(?:^|[\s=+({])\\[a-zA-Z]{2,}+(?![\\.])")
_TEX_CLASS = re.compile(r"(?<![a-z])(?:(?:la)?tex|math|equation|formula)(?![a-z])")
_TEX_IN_ADDRESS = re.compile(r"[?&](?:(?:la)?tex|math)=([^&]++)|(?:codecogs\.com/[^?]*+|tex\.cgi)\?(.+)")
_TEX_COMMENT = re.compile(r"(?<!\\)%[^\n]*+\n")
_TEX_WRAPPING = re.compile(r"\{\\(?:display|text)style (.*)\}|\$\$?(.*?)\$\$?|\\[(\[](.*)\\[)\]]")
_MAX_ALT = 2000

_OPERATORS = {
    "mfrac": "/", "msup": "^", "msub": "_", "msubsup": "_^", "mroot": "^",
    "mover": "^", "munder": "_", "munderover": "_^",
}  # fmt: skip
_TOKENS = ("mi", "mn", "mo")
_ACCENTS = dict(
    zip(
        "^ˆ~˜¯‾―–→⃗˙¨", "\u0302\u0302\u0303\u0303\u0304\u0304\u0304\u0304\u20d7\u20d7\u0307\u0308", strict=True
    )
)
_STYLED_LETTERS = re.compile(
    "[\U0001d434-\U0001d467\U0001d6e2-\U0001d71bℎ]"
)  # italics, which are the default
_MATHJAX_PARTS = {
    "mjx-mfrac": ("mjx-num", "mjx-den"),
    "mjx-munderover": ("mjx-base", "mjx-under", "mjx-over"),
    "mjx-munder": ("mjx-base", "mjx-under"),
    "mjx-mover": ("mjx-base", "mjx-over"),
    "mjx-msqrt": ("mjx-box",),
    "mjx-mroot": ("mjx-box", "mjx-root"),
}
_MAX_DEPTH = 100


def write_formulas(body: Element, classes: Classes) -> None:
    """Call this before hidden text goes, since the readable copy of a formula is usually hidden."""
    found = classes.select(body, _FORMULAS)
    for script in [each for each in found if each.tag == "script"]:
        _replace_script(script)
    done: set[Element] = set()
    for element in found:
        if element.tag == "img":
            if source := _source_of_image(element):
                _write_tex(element.closest(".mwe-math-element") or element, source)
        elif element.has_class("sfrac") or element.has_class("frac"):
            for sign in element.select(".sr-only"):  # Wikipedia draws the bar, and hides the slash
                if sign.text in ("/", "+"):
                    sign.replace_with(Text(sign.text))
        elif element.tag != "span" or element.has_class("katex"):
            whole = element.closest(_DRAWN_TWICE) or element
            if whole not in done and element not in done:
                done.update((whole, *whole.iter_elements("math")))
                _write_formula(whole)


def _replace_script(script: Element) -> None:
    """MathJax 2 keeps the source in a script, after its preview and its drawing."""
    for node in list(islice(script.previous_siblings, 4)):
        if isinstance(node, Element) and "MathJax" in (node.attr("class") or ""):
            node.extract()
        elif node.text.strip():
            break
    _write_tex(script, script.text.replace("% <![CDATA[", "").replace("%]]>", ""))


def _source_of_image(image: Element) -> str:
    alt = (image.attr("alt") or "").strip()
    named = _TEX_IN_ADDRESS.search(image.attr("src") or "")
    if named and not _TEX_COMMAND.search(alt):
        alt = unquote_plus(named[1]) if named[1] else unquote(named[2]).replace("&space;", " ")
    is_marked = _TEX_CLASS.search(image.attr("class") or "") or image.closest(".math")
    is_tex = named or _TEX_COMMAND.search(alt) or (is_marked and not re.search(r"[a-z]{3} [a-z]{3}", alt))
    return alt if is_tex and len(alt) <= _MAX_ALT else ""


def _write_formula(whole: Element) -> None:
    formula = whole if whole.tag == "math" else whole.find("math")
    annotation = formula and formula.select_one("annotation[encoding*=tex i]")
    holders = [each for each in (formula, whole) if each is not None]
    wrapper = whole
    while len(holders) < 4 and not (wrapper.previous_sibling or wrapper.next_sibling):
        if not isinstance(parent := wrapper.parent, Element):
            break
        holders.append(wrapper := parent)
    stated = (each.attr(name) for each in holders for name in _SOURCE_ATTRIBUTES)
    if source := (annotation and annotation.text.strip()) or next(filter(None, stated), ""):
        _write_tex(whole, source)
        return
    if formula is None:
        formula = _from_katex(whole) if whole.has_class("katex") else _from_mathjax(whole, 0)
    if formula is not whole:
        formula.extract()
        whole.clear()
        whole.append(formula)
    _spell_out(formula)
    if _is_displayed(whole) and whole.parent:
        _enclose(whole, " ", " ")


def _is_displayed(whole: Element) -> bool:
    return bool(whole.closest(_DISPLAYED) or whole.select_one("math[display=block]"))


def _write_tex(whole: Element, source: str) -> None:
    source = " ".join(_TEX_COMMENT.sub(" ", source).split())
    if wrapped := _TEX_WRAPPING.fullmatch(source):
        source = wrapped[wrapped.lastindex or 0].strip()
    mark = "$$" if _is_displayed(whole) else "$"
    whole.tag = "span"
    whole.text = f"{mark}{source}{mark}" if source else ""


def _spell_out(formula: Element) -> None:
    """Write the signs that MathML leaves to layout, so that a half does not read as 12."""
    for node in [node for node in formula.descendants if isinstance(node, Text)]:
        is_words = isinstance(node.parent, Element) and node.parent.tag in ("mtext", "ms")
        node.data = node.data if is_words else node.data.strip().replace("\u2061", " ")
    for part in list(formula.iter_elements())[::-1]:
        tag, operands = part.tag, _children(part)
        if tag in _OPERATORS:
            _write_operator(part, operands)
        elif tag == "msqrt":
            _enclose(part, "√(", ")")
        elif tag == "mfenced":
            _separate(operands, (part.attr("separators") or ",")[:1])
            _enclose(part, part.attr("open") or "(", part.attr("close") or ")")
        elif tag == "mtable":
            _separate(operands, "; ")
        elif tag in ("mtr", "mlabeledtr"):
            _separate(operands, " ")
        elif tag == "mmultiscripts":
            _write_scripts(part, operands)


def _write_operator(part: Element, operands: list[Element]) -> None:
    if part.tag == "mover" and len(operands) == 2 and (accent := _ACCENTS.get(operands[1].text)):
        if len(operands[0].text) > 1:
            _enclose(operands[0], "(", ")")
        operands[1].text = accent
        return
    is_stack = part.tag == "mfrac" and re.fullmatch(r"0+[a-z]*", part.attr("linethickness") or "")
    signs = (" choose ",) if is_stack else _OPERATORS[part.tag]
    for sign, operand in zip(("", *signs), operands, strict=False):
        if sign and part.tag == "mroot":
            _enclose(operand, "^(1/", ")")
        elif _is_token(operand) or (not sign and part.tag != "mfrac" and _is_bracketed(operand)):
            operand.insert_before(Text(sign))
        else:
            _enclose(operand, f"{sign}(", ")")
    if part.tag == "mfrac":
        if not is_stack and part.matches(":not(:only-child)"):
            _enclose(part, "(", ")")
    elif isinstance(after := part.next_sibling, Element | Text) and _first_character(after).isalnum():
        part.insert_after(Text(" "))


def _first_character(node: Element | Text) -> str:
    following = (each for each in (node, *islice(node.next_siblings, 2)))
    return next((text[0] for each in following for text in islice(each.stripped_strings, 1)), "")


def _is_token(operand: Element) -> bool:
    while operand.tag in ("mrow", "mstyle") and len(inner := _children(operand)) == 1:
        operand = inner[0]
    return operand.tag in _TOKENS


def _is_bracketed(operand: Element) -> bool:
    return len(operand) < 50 and re.fullmatch(r"\([^()]*+\)", operand.text) is not None


def _write_scripts(part: Element, operands: list[Element]) -> None:
    """Scripts come in pairs, low then high. Those after `<mprescripts>` stand before the base."""
    place, is_before = 0, False
    for script in operands[1:]:
        if script.tag == "mprescripts":
            place, is_before = 0, True
            continue
        if script.text:
            if is_before:
                operands[0].insert_before(script)
            _enclose(script, f"{'_^'[place % 2]}(", ")")
        place += 1


def _children(element: Element) -> list[Element]:
    return [child for child in element if isinstance(child, Element)]


def _separate(parts: list[Element], separator: str) -> None:
    for part in parts[1:]:
        part.insert_before(Text(separator))


def _enclose(element: Element, opening: str, closing: str) -> None:
    element.insert_before(Text(opening))
    element.insert_after(Text(closing))


def _from_mathjax(drawn: Element, depth: int) -> Element:
    """Rebuild the MathML of what MathJax drew, in its own elements or as SVG, and kept no copy of."""
    tag = drawn.attr("data-mml-node") or drawn.tag.removeprefix("mjx-")
    if tag in (*_TOKENS, "mtext") or depth > _MAX_DEPTH:
        text = _STYLED_LETTERS.sub(lambda letter: normalize("NFKC", letter[0]), _glyphs(drawn))
        return with_text(tag if depth <= _MAX_DEPTH else "mtext", text)
    parts = _children(drawn)
    if drawn.tag in _MATHJAX_PARTS and drawn.attr("limits") != "false":
        parts = [part for name in _MATHJAX_PARTS[drawn.tag] if (part := _own_part(drawn, name))]
    elif drawn.tag in ("mjx-msubsup", "mjx-munderover") and len(parts) == 2:
        parts = [parts[0], *_children(parts[1])[::-1]]
    elif tag == "msubsup":
        parts[1:] = parts[:0:-1]
    elif tag in ("msqrt", "mroot"):
        parts = [part for part in parts if part.attr("data-mml-node") != "mo"]
    elif tag == "mtable":
        parts = [row for row in drawn.select("mjx-itable > *") if row.closest("mjx-mtable") == drawn] or parts
    inner = [
        _from_mathjax(part, depth + 1) for part in parts if part.tag not in ("defs", "rect", "mjx-spacer")
    ]
    is_known = tag in (*_OPERATORS, "msqrt", "mtable", "mtr") and (depth or tag != "container")
    operands = [each for each in inner if len(each) or tag in _OPERATORS]
    node = Element(tag if is_known else "mrow", children=operands)
    if tag == "mfrac" and not drawn.select_one(":scope > :is(rect, mjx-frac:not([atop]))"):
        node.attrs["linethickness"] = "0"
    return node


def _own_part(drawn: Element, name: str) -> Element | None:
    """Find the nearest such part, breadth first, so that it is not one of an inner formula."""
    level = [drawn]
    for _ in range(6):
        level = [child for each in level for child in _children(each)]
        if found := [each for each in level if each.tag == name]:
            return found[0]
        level = [each for each in level if each.tag in ("mjx-munder", "mjx-sqrt") or each.tag[4:5] != "m"]
    return None


def _glyphs(token: Element) -> str:
    if token.text.strip():
        return token.text
    names = " ".join(f"mjx-c{each.attr('data-c')} {each.attr('class')}" for each in token.iter_elements())
    codes = (int(code, 16) for code in re.findall(r"mjx-c([0-9A-F]{2,5})\b", names))
    return "".join(chr(code) for code in codes if not 0xD800 <= code < 0xE000)


def _from_katex(drawn: Element) -> Element:
    """KaTeX stacks boxes from the bottom up: a denominator before its numerator, a subscript first."""
    for stack in drawn.select(".vlist")[::-1]:
        boxes = [box for box in _children(stack) if box.text.strip("\u200b \n")]
        role = stack.closest(".mfrac, .msupsub, .op-limits, .sqrt, .mtable, .accent")
        if role is None or not boxes:
            continue
        if role.has_class("mfrac") and len(boxes) == 2:
            bar = "/" if len(_children(stack)) > 2 else " choose "
            stack.text = f"(({boxes[1].text}){bar}({boxes[0].text}))"
        elif role.has_class("msupsub"):
            signs = "_^" if role.select_one(":scope > .vlist-t2") else "^"
            stack.text = "".join(f"{sign}({box.text})" for sign, box in zip(signs, boxes, strict=False))
        elif role.has_class("op-limits") and len(boxes) > 1:
            stack.text = f"{boxes[1].text}_({boxes[0].text})" + "".join(f"^({box.text})" for box in boxes[2:])
        elif role.has_class("sqrt"):
            stack.text = f"root({boxes[0].text})" if stack.closest("[class$=root]") else f"√({boxes[0].text})"
        elif role.has_class("mtable"):  # drawn column by column
            stack.text = f"[{'; '.join(box.text for box in boxes)}]"
    return Element("mrow", children=[with_text("mtext", drawn.text.strip())])
