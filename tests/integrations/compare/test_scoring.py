"""Expected answers: reading them, matching them, and what the counts are worth."""

import io
from fractions import Fraction
from math import comb

import pytest
from hypothesis import given, strategies as st

from groundwire import InvalidRequest
from groundwire_compare import Score, read_questions
from groundwire_compare.scoring import holds, is_correct, sign_test

BOTH = ("NYC", "New York")


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.csv", "Question,Expected Answer\nWhere?,NYC | New York\n", BOTH),
        ("a.csv", 'id;Antwort;Frage\r\n1;"NYC; New York";Where?\r\n', BOTH),
        ("a.csv", 'question,answer\nWhere?,"NYC\nNew York"\n', BOTH),
        ("a.csv", "question,answer 1,Answer_2,answer3,answer_type\nWhere?,NYC,New York,,city\n", BOTH),
        ("a.csv", "question,answers\nWhere?,\"['NYC', 'New York']\"\n", BOTH),
        ("a.csv", "question,answers\nWhere?,['NYC' 'New York']\n", BOTH),
        ("a.csv", 'question,golden_answers\nWhere?,"[""NYC"", ""New York""]"\n', BOTH),
        ("a.csv", 'question,answer\nWhere?,"Paris, Texas"\n', ("Paris, Texas",)),
        ("a.csv", "question,answer\nWhere?,[1] is a list\n", ("[1] is a list",)),
        ("a.csv", "question,answer\nWhere?,N/A\n", ()),
        ("a.csv", "question,answer\nWhere?\n", ()),
        ("a.tsv", "问题\t答案\nWhere?\t北京；北京市\n", ("北京", "北京市")),
        ("a.jsonl", '{"query": "Where?", "ground_truth": ["NYC", "New York"]}', BOTH),
        (
            "a.jsonl",
            '{"question": "Where?", "answers": {"text": ["NYC", "New York"], "answer_start": [4]}}',
            BOTH,
        ),
        ("a.jsonl", '{"Question": "Where?", "Answer": "NYC", "aliases": ["NYC", "New York"]}', BOTH),
        ("a.json", '[{"question": "Where?", "answer": {"value": "NYC", "aliases": ["New York"]}}]', BOTH),
        ("a.json", '[{"question": "Where?", "expectedAnswer": 0}]', ("0",)),
        ("a.json", '[{"question": "Where?", "answer": false}]', ("no", "false")),
        ("a.json", '[{"question": "Where?", "answer": null}]', ()),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_people_save_them(name, text, expected, encoding):
    [question] = read_questions(io.BytesIO(text.encode(encoding)), name)
    assert (question, question.expected) == ("Where?", expected)


def test_the_column_can_be_named_or_numbered():
    def read(text, column, name="a.csv"):
        return [each.expected for each in read_questions(io.BytesIO(text), name, answer_column=column)]

    assert read(b"question,answer,city\nWhere?,no,Rome\n", "City") == [("Rome",)]
    assert read(b"Where is it?,Rome\nWhen was it?,1932\n", "2", "a.txt") == [("Rome",), ("1932",)]
    for text in (b"question,answer\nWhere?,Rome\n", b"Where?\nWhen?\n", b'{"question": "Where?"}'):
        with pytest.raises(InvalidRequest, match="city"):
            read(text, "city")


@pytest.mark.parametrize(
    ("expected", "text", "other"),
    [
        ("Zürich", "in ZURICH's old town", "Zurichsee"),
        ("the Moon", "a moon landing", "honeymoon"),
        ("Austria", "Austria-Hungary", "Australia"),
        ("1932.0", "1931-1932.", "19320"),
        ("5", "costs $5.00", "3.5 or 5,000 or 5.2 or -5 or H5N1"),
        ("1,200", "1200 people", "1,200,000"),
        ("3.5", "3,5 Prozent", "3 or 5; 13.5; 3.55"),
        ("-40", "at −40 °C", "30-40"),
        ("503 m", "503m long", "503 metres"),
        ("U.S.", "the US army", "bus"),
        ("C++", "in C++17", "in C or C#"),
        ("北京", "首都是北京市", "北方的南京"),
        ("２０２０年", "于2020年建成", "12020年"),
        ("€", "5 €", "5 $"),
    ],
)
def test_a_match_is_of_whole_words_and_numbers(expected, text, other):
    assert (holds(text, [expected]), holds(other, [expected])) == (True, False)


@given(st.text(min_size=1).filter(str.strip))
def test_any_text_holds_itself(text):
    assert holds(text, [text])


@pytest.mark.parametrize(
    ("expected", "right", "wrong"),
    [
        (
            "Paris",
            "It is [Paris](https://a.example/).",
            "Rome [a](https://a.example/paris) https://paris.example",
        ),
        ("2", "There are 2 [1].", "There are three [2]."),
        ("no", "**No**, it is not.", "Yes, and no doubt."),
        ("A", "The answer is (A).", "A good choice is B."),
    ],
)
def test_a_models_citations_and_asides_do_not_count(expected, right, wrong):
    assert (is_correct(right, [expected]), is_correct(wrong, [expected])) == (True, False)


def test_the_interval_is_wilsons():

    for found, total, ends in [(81, 263, (0.2553, 0.3662)), (0, 20, (0, 0.1611)), (3, 3, (0.4385, 1))]:
        score = Score.over([True] * found + [False] * (total - found) + [None])
        assert (score.low, score.high) == pytest.approx(ends, abs=1e-4)
    assert Score.over([None]) is None


@given(st.integers(0, 40), st.integers(0, 40))
def test_the_sign_test_is_exact(wins, losses):
    total = wins + losses
    as_uneven = sum(comb(total, k) for k in range(total + 1) if abs(2 * k - total) >= abs(wins - losses))
    assert sign_test(wins, losses) == pytest.approx(float(Fraction(as_uneven, 2**total)))
