"""Files of questions, as people save them."""

import csv
import io
import json

import pytest
from hypothesis import example, given, settings, strategies as st

from groundwire import InvalidRequest
from groundwire_compare.questions import MAX_BYTES, MAX_QUESTIONS, read_questions

A, B, C = CLEAN = ["Where is the café “Müller”?", "In Paris, what costs 1,000 €?", "Who built it; and when?"]


def read(content, name="q.csv", column=None):
    return read_questions(io.BytesIO(content.encode() if isinstance(content, str) else content), name, column)


SPELLINGS = [
    ("q.txt", f"\x1b[1;32m{A}\x1b[0m\n{B}\n{C}"),
    ("q.txt", f"{A}\n{B}\n{C}"),
    ("q.txt", f"# For March\n\n{A}  \n\n {B}\n\n{C}\n\n"),
    ("q.txt", f'Questions:\n{A}\n"{B}"\n{C}\n'),
    ("q.txt", f"ID\tQuestion\n1\t{A}\n2\t{B}\n3\t{C}\n"),
    ("q.txt", f"1\t{A}\n2\t{B}\n3\t{C}\n"),
    ("q.csv", f"{A}\n{B}\n{C}\n"),
    ("q.csv", f"QUESTION\n{A}\n{B}\n{C}\n"),
    ("q.csv", f'question,,\n{A},,\n,,\n"{B}",,\n{C},,\n'),
    ("q.csv", f'id, Question ,answer\n1, {A},x\n2, "{B}",y\n3, {C},z\n'),
    ("q.csv", f'sep=;\nNr;Frage\n1;{A}\n2;{B}\n3;"{C}"\n'),
    ("q.csv", f'Questions\n\nid,question\n1,{A}\n2,"{B}"\nid,question\n3,{C}\nTotal,\n'),
    ("q.csv", f'Ready for March?;\n;\nquery;question\na;{A}\nb;{B}\nc;"{C}"\n'),
    ("q.csv", f'Our test set,,\n1,{A},It is there\n2,"{B}",A good bed\n3,{C},Nobody knows\n'),
    ("q.csv", f'Questions\n1;{A}\n2;{B}\n3;"{C}"\n'),
    ("q.jsonl", "\n\n".join(json.dumps({"id": 1, "Question": question}) for question in CLEAN)),
    ("q.jsonl", "\n".join(json.dumps(question, ensure_ascii=False) for question in CLEAN)),
    ("standard input", json.dumps([{"prompt": question} for question in CLEAN], indent=2)),
]


@pytest.mark.parametrize(("name", "text"), SPELLINGS, ids=range(len(SPELLINGS)))
def test_every_spelling_gives_the_clean_questions(name, text):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252"):
        for line_end in ("\n", "\r\n", "\r"):
            assert read(text.replace("\n", line_end).encode(encoding), name) == CLEAN


def test_a_comma_in_every_line_is_still_prose():
    lines = ["In Paris, what is old?", "In Rome, what is new?", "Is 1,000 km far?"]
    assert read("\n".join(lines)) == read("\n".join(lines), "q.txt") == lines


def test_quotes_and_markup_in_a_line_stay():
    lines = ['"To be" or "not to be"?', "What does <meta charset=koi8-r> do to é?", 'Is a 5" disk big?']
    assert read("\n".join(lines)) == read("\n".join(lines), "q.txt") == lines


def test_a_column_can_be_chosen():
    table = "id,english,german\n1,Where is it?,Wo ist es?\n2,Who is it?,Wer ist es?\n"
    assert read(table, column="German") == ["Wo ist es?", "Wer ist es?"]
    assert read(table.partition("\n")[2], column="2") == ["Where is it?", "Who is it?"]
    assert read('{"ask": "Why?"}', column="ask") == ["Why?"]
    assert read("tea\nhow to brew it\nwhere to buy it", column="1")[0] == "tea"
    assert read("tea\nhow to brew it\nwhere to buy it", column="tea")[0] == "how to brew it"


@pytest.mark.parametrize(
    ("content", "column", "message"),
    [
        ("Where is it?,Wo ist es?\nWho is it?,Wer ist es?", None, "2 columns.*--column"),
        ("question,Question\na,b", None, "line 1, both"),
        ("id,question\n1,Why?\n2,In Paris, why?", None, "Line 3 has 3 cells"),
        ('id,question\n1,"Why?\n2,How?', None, "line 2 is not valid CSV"),
        ("id,text\n1,Why is it?\n2,How is it?", None, "Line 1, 'text', may be a heading"),
        ("My test set\n\nWhy?\nHow?", None, "Line 1, 'My test set', may be a heading"),
        ("id,question\n1,Why?", "frage", "No column is headed 'frage'"),
        ("id,question\n1,Why?", "3", "no column 3"),
        ('{"question": "Why?"}\n{"question": ', None, "Line 2 is not JSON"),
        ('{"question": "Why?"}\n\n{"q": "How?"}', None, "Line 3 has no field 'question', only 'q'"),
        ('{"question": null}', None, "line 1 is not a string"),
        pytest.param('{"a":' * 100_000, None, "Line 1 is not JSON", id="nested"),
        (b"PK\x03\x04\x14\x00", None, "workbook"),
        ("question\n \n", None, "no questions"),
        ("", None, "no questions"),
        pytest.param("Why?\n" * (MAX_QUESTIONS + 1), None, "more than 10,000", id="many"),
        pytest.param("?" * (MAX_BYTES + 1), None, "larger than", id="large"),
    ],
)
def test_doubt_is_named(content, column, message):
    with pytest.raises(InvalidRequest, match=rf"^q\.csv.*{message}"):
        read(content, column=column)


@given(
    st.lists(st.text('ab é桥,;|\t"\n').map("Is {} so?".format), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
    st.booleans(),
)
def test_what_a_spreadsheet_writes_is_read_back(questions, delimiter, numbered):
    rows = [[number] * numbered + [cell] for number, cell in enumerate(["question", *questions])]
    csv.writer(file := io.StringIO(), delimiter=delimiter).writerows(rows)
    assert read(file.getvalue()) == questions


@settings(max_examples=300)
@example('sep="')
@given(st.lists(st.sampled_from([*'a1? ,;\t"\n{[', "question", "sep="])).map("".join))
def test_any_text_gives_questions_or_a_message(text):
    try:
        assert all(read(text))
    except InvalidRequest as error:
        assert str(error).startswith("q.csv")  # noqa: PT017 - either outcome is right


def test_a_question_that_lists_a_heading_is_no_header():
    lines = ["Explain tokens", "Define prompt, query, and token", "Name a river"]
    assert read("\n".join(lines), "q.txt") == lines
