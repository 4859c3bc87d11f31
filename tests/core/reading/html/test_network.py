import numpy as np
import pytest

from groundwire._reader.html.blocks import outline
from groundwire._reader.html.network import Maths, bags_of, vocabulary
from groundwire._reader.html.page import visible_page
from groundwire._reader.html.tree import parse


def test_each_element_gets_the_known_words_of_its_own_name():
    page = visible_page(
        parse(
            '<p class="sideNote">High tide</p><p class="odd">Slack</p>'
            '<p class="note">Low tide</p><p class="sideNote">Ebb</p>'
        )
    )
    features = page.features(outline(page.body), "")
    names, words = bags_of(features, vocabulary([b"side", b"note", b"tagbody"]), vocabulary([b"tide"]))
    assert list(zip(names.owners, names.words, strict=True)) == [
        (0, 1),
        (0, 2),
        (2, 2),
        (3, 1),
        (3, 2),
        (4, 3),
    ]
    assert list(zip(words.owners, words.words, strict=True)) == [(0, 1), (2, 1)]


@pytest.mark.parametrize("shape", [(0, 4), (1, 1), (7, 3), (7, 8)])
@pytest.mark.parametrize("order", ["C", "F"])
def test_running_sums_are_those_of_each_column(shape, order):
    rows = np.asarray(np.random.default_rng(0).normal(size=shape), np.float32, order=order)
    assert np.array_equal(Maths().running(rows), np.vstack([np.zeros(shape[1]), rows.cumsum(axis=0)]))
