from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from groundwire import Source
from groundwire.tools.render import render_results


def source(place, title_words, snippet_words):
    return Source(
        title=" ".join(["title"] * title_words),
        url=f"https://a.example/{place}",
        source="a.example",
        published_at=None,
        retrieved_at=datetime(2027, 1, 1, tzinfo=UTC),
        snippet=" ".join(["word"] * snippet_words),
        search_provider="brave",
    )


@given(
    st.lists(st.tuples(st.integers(0, 40), st.integers(0, 400)), min_size=1, max_size=20),
    st.integers(500, 9000),
)
def test_results_fit_and_urls_are_the_last_to_go(sizes, max_chars):
    sources = [source(place, *size) for place, size in enumerate(sizes)]
    text, shown = render_results(sources, ["A note."], max_chars)
    assert len(text) <= max_chars
    assert [each.url for each in shown] == [each.url for each in sources[: len(shown)]]
    assert all(each.url in text and each.snippet in text for each in shown)
    if len(shown) < len(sources):
        assert not any(each.title or each.snippet for each in shown)
        assert "did not fit" in text
