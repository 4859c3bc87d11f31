import pytest

from groundwire._text.words import terms


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Café", "CAFE"),
        ("cafe\u0301", "café"),
        ("Straße", "STRASSE"),
        ("İstanbul", "istanbul"),
        ("running", "runs"),
        ("cached", "caches"),
        ("policies", "policy"),
        ("книги", "книга"),
        ("ciudades", "ciudad"),
        ("كِتَاب", "كتاب"),
        ("ＡＢＣ１２", "abc12"),
        ("ﬁle", "file"),
        ("max_retries", "max retries"),
    ],
)
def test_spellings_of_a_word_agree(one, other):
    assert terms(one) == terms(other) != []


@pytest.mark.parametrize(
    ("one", "other"), [("काम", "कम"), ("1234567", "1234568"), ("6½", "61/2"), ("かき", "かぎ")]
)
def test_different_words_differ(one, other):
    assert terms(one) != terms(other)


def test_words_with_combining_marks_stay_whole():
    assert terms("हिन्दी भाषा।") == ["हिन्दी", "भाषा"]


@pytest.mark.parametrize(
    ("word", "sentence"),
    [
        ("北京", "我住在北京市"),
        ("猫", "我的猫很好"),
        ("nfl", "领先NFL联盟"),
        ("ภาษา", "ฉันพูดภาษาไทย"),
        ("서울", "서울에서"),
    ],
)
def test_a_word_is_found_in_a_script_without_spaces(word, sentence):
    assert set() < set(terms(word)) <= set(terms(sentence))
