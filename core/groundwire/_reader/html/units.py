"""Widen a choice of blocks, so that nothing is kept in part that means something only as a whole."""

import re
from functools import lru_cache

import numpy as np

from groundwire._reader.html.blocks import Flags, Outline, between, totals
from groundwire._reader.html.features import Features, Floats

_WHOLES = ("dl", "ul", "ol", "li", "figure", "blockquote", "details")
_WARNING = re.compile(r"admonition|callout|warning|caution|danger|\b(?:important|note|notecard|alert|tip)\b")
_CONTROLS = ("nav", "button", "footer")
_FURNITURE = re.compile(
    r"related|recirc|recommend|promo|newsletter|subscri|share|social|advert|sponsor|\bads?\b|consent|cookie"
    r"|breadcrumb|\btags\b|credit|gallery|author|comments|widget(?![-_]*(?:wrap|container))(?<!elementor-widget)"
)
_BOXES = ("div", "p", "aside", "section", "ul", "li", "figure", "figcaption", "blockquote", "table", "form")
_LONG_NAME = 300
_SHARE_OF_TEXT = 0.9
_SHARE_OF_INDEX = 0.15
_QUESTION = 25
_SENTENCE = 40
_LINE = 80
_SOME_CHANCE = 0.1
_CARD_CHANCE = 0.02
_SLIGHT_CHANCE = 0.01
_SURE = 0.95
# The chance that prose, links and a label need amid kept text, by how sure the network is of that text.
_LEAST_IF_SURE = 0.03, 0.1, 0.4
_LEAST_IF_UNSURE = 0.005, 0.005, 0.2


def complete(page: Outline, features: Features, chances: Floats, keep: Flags, kind: str) -> Flags:
    """Return the choice with its holes filled, and with the rest of each unit that it has a part of."""
    inside = _container(features, keep)
    kept = features.sizes * keep
    is_sure = bool(chances @ kept > _SURE * kept.sum())
    holes = _holes(features, chances, between(keep & inside if is_sure else keep), is_sure=is_sure)
    added = holes | _wholes(page, features, keep) | _index(page, features, chances, keep, inside)
    added |= _figures(page, features, between(keep & inside), is_news="newsarticle" in kind)
    keep = keep | _by_names(page, keep, added & ~keep, inside & ~keep)
    if not is_sure:  # on a shop's or a firm's page, what is named a promotion is often the content
        keep |= holes & (chances > _SOME_CHANCE) & (features.sizes >= _SENTENCE)
    if "article" not in kind and kept.sum() < _LINE * np.count_nonzero(kept):  # one card among the others
        is_card = (chances > _CARD_CHANCE) & (features.sizes > _SENTENCE) & ~features.is_copy
        keep |= between(keep) & is_card & ~page.tagged(*_CONTROLS)
    keep |= _twins(page, features, chances, keep)
    return keep | _supporting(page, features, chances, keep)


def _container(features: Features, keep: Flags) -> Flags:
    """The blocks of the smallest element that holds nearly all the kept text."""
    held = totals(features.sizes * keep, features.starts, features.ends)
    group = (held >= _SHARE_OF_TEXT * held[0]).nonzero()[0][-1]
    inside = np.zeros(len(keep), bool)
    inside[features.starts[group] : features.ends[group]] = True
    return inside


def _holes(features: Features, chances: Floats, amid: Flags, *, is_sure: bool) -> Flags:
    """Amid the text, only what is most likely an advertisement or a control stays out."""
    prose, links, label = _LEAST_IF_SURE if is_sure else _LEAST_IF_UNSURE
    least = np.where(features.sizes < _SENTENCE, label, np.where(features.linked > 0.5, links, prose))
    return np.asarray(amid & (chances > least) & ~features.is_copy)


def _wholes(page: Outline, features: Features, keep: Flags) -> Flags:
    """The rest of a list, a term's definition, a figure or a quotation that is mostly kept."""
    wholes = page.having(*_WHOLES)
    first, last = page.first[wholes], page.last[wholes]
    begun = totals(features.sizes * (keep - 0.5), first, last) > 0
    return page.covered(first[begun], last[begun])


def _figures(page: Outline, features: Features, amid: Flags, *, is_news: bool) -> Flags:
    """The tables, terms and captions amid the text. The network judges the captions of news photographs."""
    captions = () if is_news else ("figcaption",)
    return np.asarray(
        amid & ((page.tagged("table", "dd", *captions) & (features.linked < 0.5)) | page.tagged("dt"))
    )


def _index(page: Outline, features: Features, chances: Floats, keep: Flags, inside: Flags) -> Flags:
    """The lists of links that a short text is there to introduce."""
    lists = inside & ~keep & (chances > _SLIGHT_CHANCE) & page.tagged("menu", "dt")
    return np.asarray(lists & (features.sizes @ lists > _SHARE_OF_INDEX * (features.sizes @ keep)))


def _twins(page: Outline, features: Features, chances: Floats, keep: Flags) -> Flags:
    """The paragraphs of the same class as a kept one, such as the rest of an interrupted text."""
    is_long = features.sizes > _SENTENCE
    doubtful = is_long & ~keep & (chances > _SLIGHT_CHANCE) & ~features.is_copy & ~page.tagged(*_CONTROLS)
    boxes = (page.having("p", "li", "dd", "div") & (page.last - page.first == 1)).nonzero()[0]
    blocks, names = page.first[boxes], features.name_numbers[boxes]
    is_model = np.zeros(len(page.tags), bool)
    is_model[names[(keep & is_long & (chances > 0.5))[blocks]]] = True
    found = np.zeros(len(keep), bool)
    for index in boxes[is_model[names] & doubtful[blocks]].tolist():
        found[page.first[index]] |= bool(page.elements[index].attr("class"))
    return found


def _by_names(page: Outline, keep: Flags, added: Flags, inside: Flags) -> Flags:
    """Heed what boxes call themselves: add the warnings in the text, and take back the furniture."""
    if not (added | inside).any():
        return added
    furniture, warnings = np.zeros((2, len(page.tags)), bool)
    is_begun, is_doubtful = page.holding(keep), page.holding(added)
    for index in (page.having(*_BOXES) & (is_doubtful | page.holding(inside))).nonzero()[0].tolist():
        element = page.elements[index]
        if (names := element.attr("class") or element.attr("role")) and len(names) < _LONG_NAME:
            furniture[index], warnings[index] = _read_names(names)
    if warnings.any():
        added = added | (inside & (page.share_inside(warnings & ~page.holding(~inside & ~keep)) > 0.5))
    return np.asarray(added & ~page.tagged(*_CONTROLS) & (page.share_inside(furniture & ~is_begun) <= 0.5))


@lru_cache(maxsize=2048)
def _read_names(names: str) -> tuple[bool, bool]:
    names = names.lower()
    return _FURNITURE.search(names) is not None, _WARNING.search(names) is not None


def _supporting(page: Outline, features: Features, chances: Floats, keep: Flags) -> Flags:
    """The subheadings and terms over kept blocks, the code near them, and what their colons announce."""
    padded = np.zeros(len(keep) + 2, bool)
    padded[1:-1] = keep
    before_kept, after_kept, amid = padded[2:], padded[:-2], between(keep)
    # An answer in an accordion needs its question, which is often a button.
    terms = page.tagged("dt", "summary") | (
        page.tagged("button") & (features.is_heading | (features.sizes > _QUESTION))
    )
    titles = (terms | (features.is_heading & amid & (chances > _SOME_CHANCE))) & before_kept
    announced = after_kept & ~keep & (chances > _SOME_CHANCE)
    for index in announced.nonzero()[0].tolist():
        announced[index] = page.texts[index - 1].endswith((":", "："))
    return np.asarray(titles | announced | (page.tagged("pre") & (before_kept | after_kept | amid)))
