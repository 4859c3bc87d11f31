import zlib

import numpy as np
import pytest

from groundwire import ConfigError
from groundwire._reader.html.blocks import outline
from groundwire._reader.html.network import FEATURES_VERSION, Maths, Network, bags_of, vocabulary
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


SAMPLE = """<title>Tides of the bay</title>
<meta name="description" content="The tide turns twice a day here.">
<nav id="mainMenu"><ul><li><a href="/">Home</a></li><li><a href="/maps">Maps</a></li></ul></nav>
<article class="post"><h1>Tides of the bay</h1><p>The tide turns twice a day here. It is <b>6:10</b>.</p>
<h2>Heights</h2><img src="a.png"><table><tr><th>High<th>Low<tr><td>4 m<td>1 m</table>
<p>潮汐每天两次。<i>Ask</i> the <a href="/office">office</a>:</p><pre>tide --today</pre>
<div class="card"><p>Tea</p></div><div class="card"><p>Tea</p></div></article><footer>© Bay</footer>"""


def test_the_features_are_those_of_their_version():
    """If they are meant to change, raise `FEATURES_VERSION`, train again, and put the new figures here."""
    page = visible_page(parse(SAMPLE))
    features = page.features(outline(page.body), "https://a.example/news/tides")
    sums = [
        float(table.ravel() @ np.sin(np.arange(table.size))) for table in (features.blocks, features.groups)
    ]
    words = zlib.crc32(b" ".join(features.names + features.words))
    assert (FEATURES_VERSION, words, sums) == (1, 2419735906, pytest.approx([5.1461, 2.9159], abs=1e-3))


@pytest.mark.parametrize("stamp", [{}, {"features_version": np.array(FEATURES_VERSION + 1)}])
def test_weights_for_other_features_are_refused(stamp):
    with pytest.raises(ConfigError, match=r"network\.npz was trained on version"):
        Network.from_arrays(stamp)
