"""What becomes of the blocks that the network doubts. Each test says what the network would."""

import numpy as np
import pytest

from groundwire._reader.html import read_html
from groundwire._reader.html.reader import read_main
from groundwire._reader.html.tree import parse
from tests.core.reading.html.pages import SENTENCES, URL, page

MENU = "<div>" + " ".join(f'<a class="to-{n}" href="/{n}">{n}</a>' for n in range(15)) + "</div>"


class Verdicts(list):
    def chances(self, _):
        return np.array([0, *self], np.float32)


def read(*blocks):
    html = page(MENU + "".join(block for block, _ in blocks))
    return read_main(parse(html), URL, Verdicts(chance for _, chance in blocks), sparing=False).document


def paragraphs(opening="<p>"):
    return [(f"{opening}{sentence} {sentence}</p>", 0.99) for sentence in SENTENCES[:3]]


def card(number, chance, name="card"):
    words = f"A polished brass clock that shows the tide at place {number}"
    return f'<div class="{name}"><a href="/c/{number}">{words}</a></div>', chance


@pytest.mark.parametrize(
    ("first", "last", "is_kept"),
    [
        ('<p class="text">', '<p class="text">', True),
        ('<p class="text">', '<p class="legal">', False),
        ("<p>", "<p>", False),
    ],
)
def test_a_paragraph_of_the_same_class_as_the_text_is_kept(first, last, is_kept):
    content = read(
        *paragraphs(first), ("<div>Advertisement</div>", 0), (f"{last}{SENTENCES[3]}</p>", 0.05)
    ).content
    assert (SENTENCES[3] in content) is is_kept


def test_a_card_amid_others_is_kept_whatever_it_is_called():
    assert "place 2" in read(card(1, 0.99), card(2, 0.05, "card promo"), card(3, 0.99)).content


def test_links_that_are_left_out_need_a_note_beside_a_list_but_not_beside_prose():
    doubtful = [card(number, 0.2, "more") for number in range(3, 9)]
    assert "were left out" in read(card(1, 0.99), card(2, 0.99), *doubtful).note
    assert read(*paragraphs(), *doubtful).note is None


def test_a_page_of_only_a_few_links_says_so():
    assert "no text but a few links" in read_html('<a href="/">Home</a> <a href="/give">Donate</a>').note
    assert read_html("<p>Closed.</p>").note is None
