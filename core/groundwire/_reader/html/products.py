"""Keep a product with its price and stock, from the page's text and from its structured data."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from groundwire._reader.html.blocks import Flags, Outline
from groundwire._reader.html.features import Features
from groundwire._reader.html.metadata import Metadata
from groundwire._reader.html.tree import Element, with_text
from groundwire._reader.html.visibility import has_text

_CURRENCY = r"(?:[$€£¥￥₹₩₽]|\b(?:USD|EUR|GBP|CHF|kr|zł|Rs)\b|[円元])"
_PRICE = re.compile(rf"{_CURRENCY}\.?\s*+\d|\d\s*+{_CURRENCY}")
_STOCK = re.compile(
    r"\b(?:in|out of) stock|sold out|only \d+ left|pre-?order|auf lager|en stock", re.IGNORECASE
)
_CART = re.compile(
    r"add to (?:cart|bag|basket)|buy (?:it )?now|in den warenkorb|ajouter au panier", re.IGNORECASE
)
_AMOUNT = re.compile(r"\d[\d.,]{0,14}")
_CODE = re.compile("[A-Z]{3}")
_AVAILABILITY = {
    "InStock": "in stock",
    "OutOfStock": "out of stock",
    "SoldOut": "sold out",
    "PreOrder": "on pre-order",
    "BackOrder": "on back order",
    "Discontinued": "discontinued",
}
_REACH = 25
_LINE = 80
_MOST_LINES = 4


def offer_blocks(page: Outline, features: Features, kind: str) -> Flags:
    """Return a product's name, and the lines under it that give its price and stock."""
    found = np.zeros(len(page.texts), bool)
    if (name := features.headline) is None:
        return found
    lines = {at: text for at, text in enumerate(page.texts[name : name + _REACH], name) if len(text) < _LINE}
    if "product" in kind or any(map(_CART.match, lines.values())):
        offers = []
        for at, text in lines.items():
            if at > name and features.headings[at] == at and features.linked[at] > 0.5:
                break  # another product's name
            if features.linked[at] < 0.5 and (_PRICE.search(text) or _STOCK.search(text)):
                offers.append(at)
        found[[name, *offers[:_MOST_LINES]] if offers else []] = True
    return found


def add_stated_offer(root: Element, metadata: Metadata) -> None:
    """Write the price of the one product that the data describes. Only figures and known words are taken."""
    if "product" not in metadata.kind or not has_text(root):
        return
    offers = _linked_offers(metadata) or _tagged_offers(metadata.tags)
    priced = [
        (offer, str(offer[key]))
        for offer in offers
        for key in ("price", "lowPrice", "highPrice")
        if key in offer
    ]
    priced = [
        (offer, amount) for offer, amount in priced if _AMOUNT.fullmatch(amount) and amount.strip("0.,")
    ]
    currencies = {str(offer.get("priceCurrency")) for offer, _ in priced}
    if len(currencies) != 1 or not _CODE.fullmatch(currency := currencies.pop()):
        return
    amounts = sorted({amount for _, amount in priced}, key=lambda each: (len(each.partition(".")[0]), each))
    span = amounts[0] if len(amounts) == 1 else f"{amounts[0]} to {amounts[-1]}"
    states = {_AVAILABILITY.get(str(offer.get("availability")).rpartition("/")[2]) for offer, _ in priced}
    stock = f", {state}" if len(states) == 1 and (state := states.pop()) else ""
    line = with_text("p", f"Price in the page's structured data: {span} {currency}{stock}.")
    if heading := root.find("h1"):
        heading.insert_after(line)
    else:
        root.insert(0, line)


def _linked_offers(metadata: Metadata) -> list[dict[str, Any]]:
    products: list[dict[str, Any]] = []
    for script in metadata.scripts:
        if "Product" in script:
            with suppress(ValueError, RecursionError):
                for top in _objects(json.loads(script, strict=False, parse_float=str)):
                    products += (
                        each
                        for each in _objects(top.get("@graph", top))
                        if "Product" in str(each.get("@type"))
                    )
    if len({str(each.get("name")) for each in products}) != 1:
        return []
    variants = [variant for each in products for variant in (each, *_objects(each.get("hasVariant")))]
    return [offer for variant in variants for offer in _objects(variant.get("offers"))]


def _tagged_offers(tags: dict[str, str]) -> list[dict[str, Any]]:
    return [
        {"price": tags[f"{prefix}:price:amount"], "priceCurrency": tags.get(f"{prefix}:price:currency")}
        for prefix in ("product", "og")
        if f"{prefix}:price:amount" in tags
    ][:1] or [{"price": tags.get("price"), "priceCurrency": tags.get("pricecurrency")}]


def _objects(value: object) -> Iterator[dict[str, Any]]:
    return (each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict))
