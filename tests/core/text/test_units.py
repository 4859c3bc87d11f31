from hypothesis import given, settings, strategies as st

from groundwire.plugin import split_spans


@settings(derandomize=True)
@given(st.lists(st.sampled_from(["ab", " ", "\n", ". ", ",", "潮", "\n\n"])).map("".join))
def test_spans_leave_out_only_white_space(text):
    pieces = [text[start:end] for start, end in split_spans(text, 8)]
    assert "".join("".join(pieces).split()) == "".join(text.split())
    assert all(piece.strip() and len(piece) <= 8 for piece in pieces)
