import re

import pytest
from hypothesis import given, settings, strategies as st

from groundwire import InvalidRequest, select_passages
from groundwire._text.excerpt import Excerpts
from groundwire._text.reading import Reading

SEEDED = settings(derandomize=True, deadline=None, max_examples=200)
PARTS = [
    "word ",
    "Other. ",
    "\n",
    "\n\n",
    "# ",
    "```",
    "| a | b |\n",
    "|-|-|\n",
    "北京。",
    "[x](y)",
    "*",
    "İ",
    "\r",
    "> ",
]
MARKDOWN = st.lists(st.sampled_from([*PARTS, "needle", "z" * 70]), max_size=80).map("".join)


def filler(count, line="Paragraph {} talks at some length about nothing in particular, and then it ends."):
    return "\n\n".join(line.format(number) for number in range(count))


def part(content, visible=None, *, query=None, find=None, start=0, max_chars=600, terms=()):
    excerpts = Excerpts(Reading(content, {}, terms), max_chars, visible and Reading(visible))
    return excerpts.part(query=query, find=find, start=start)


def all_parts(content, **options):
    parts = [part(content, **options)]
    while parts[-1].next_start is not None:
        assert f"start={parts[-1].next_start}." in parts[-1].note
        parts.append(part(content, start=parts[-1].next_start, **options))
    return parts


@SEEDED
@given(MARKDOWN, st.integers(1, 200))
def test_pages_add_up_to_the_content(content, limit):
    pages = [page.text for page in all_parts(content, max_chars=limit)]
    assert "".join(pages) == content
    assert max(map(len, pages)) <= limit


@SEEDED
@given(MARKDOWN, st.integers(1, 400), st.sampled_from(["needle", "北京", "*", "word other", "\ud800"]))
def test_no_excerpt_passes_its_limit(content, limit, wanted):
    assert len(select_passages(content, wanted, limit)) <= limit
    assert len(part(content[:50], content, query=wanted, max_chars=limit).text) <= limit
    assert all(len(page.text) <= limit for page in all_parts(content, find=wanted, max_chars=limit))


@SEEDED
@given(MARKDOWN, st.integers(30, 400))
def test_find_shows_every_match(content, limit):
    shown = sum(page.text.count("北京") for page in all_parts(content, find="北京", max_chars=limit))
    assert shown >= content.count("北京")


def test_a_whole_page_needs_no_note():
    assert part("Short.").note is None
    assert part("Short.", query="short").note is None


def test_a_page_ends_at_a_paragraph_and_not_on_a_heading():
    assert part(filler(20)).text.endswith("ends.\n\n")
    assert part(filler(7) + "\n\n## Next\n\n" + filler(5)).text.endswith("ends.\n\n")


@pytest.mark.parametrize("start", [6, 99, -1])
def test_a_start_outside_the_page_names_its_length(start):
    with pytest.raises(InvalidRequest, match="has 6 characters"):
        part("Short.", start=start)


def test_an_answer_at_the_end_of_a_long_page():
    content = filler(1040) + "\n\nThe launch code is 4711."
    first = part(content, max_chars=6000)
    assert len(content) > 85_000
    assert (
        first.note
        == f"Characters 0-{first.next_start} of {len(content)}. Continue with start={first.next_start}."
    )
    found = part(content, query="What is the launch code?")
    assert "4711" in found.text
    assert str(len(content)) in found.note


def test_passages_keep_their_order_and_headings():
    content = (
        f"# Guide\n\n{filler(30)}\n\n## Page 2\n\n{filler(30)}\n\nOtters sleep afloat.\n\n{filler(30)}\n\n"
    )
    text = select_passages(f"{content}## Page 3\n\n{filler(30)}\n\nOtters eat urchins.", "otters", 600)
    assert re.search(r"(?s)# Guide.*## Page 2.*\[…\].*sleep afloat.*\[…\].*## Page 3.*eat urchins", text)


def test_a_matching_heading_brings_its_section():
    content = (
        f"{filler(40)}\n\n## Installation\n\nRun:\n\n```sh\npip add thing\n```\n\n## Use\n\n{filler(40)}"
    )
    assert "```sh\npip add thing\n```" in select_passages(content, "how to install", 500)


@pytest.mark.parametrize("mode", ["query", "find"])
def test_a_cut_code_block_is_fenced_again(mode):
    lines = [f"    step_{number}()  # one of many" for number in range(300)]
    lines[150] = "    reticulate(splines)"
    text = part("Intro.\n\n````python\n" + "\n".join(lines) + "\n````\n\nEnd.", **{mode: "reticulate"}).text
    assert re.search(r"````python\n(    .*\n)*    reticulate\(splines\)\n(    .*\n)*````", text)
    assert text.count("````") == 2 * text.count("````python")


@pytest.mark.parametrize("mode", ["query", "find"])
def test_table_rows_come_under_their_header(mode):
    rows = "\n".join(f"| {'Zinc' if number in (90, 200) else 'Lead'} | {number} |" for number in range(300))
    text = part(f"{filler(9)}\n\n| Metal | Price |\n| --- | ---: |\n{rows}\n\nEnd.", **{mode: "zinc"}).text
    assert re.search(
        r"(?s)\| Metal \| Price \|\n\| --- \| ---: \|\n.*\| Zinc \| 90 \|\n.*\| Zinc \| 200 \|", text
    )
    assert text.count("Metal") == 1


@pytest.mark.parametrize(
    ("other", "answer", "query"),
    [
        ("Absatz {} handelt von gar nichts.", "Die Wochenarbeitszeit beträgt 35 Stunden.", "Arbeitszeit?"),
        ("هذه الفقرة {} لا تقول شيئا.", "افتتحت المكتبة الوطنية عام 1870.", "متى كان افتتاح مكتبة وطنية؟"),
        ("यह अनुच्छेद {} कुछ नहीं कहता है।", "गंगा नदी की लंबाई 2525 किलोमीटर है।", "गंगा कितनी लंबी है?"),
        ("ย่อหน้าที่ {} ไม่ได้พูดถึงอะไรเลย", "แม่น้ำเจ้าพระยามีความยาว 372 กิโลเมตร", "เจ้าพระยายาวเท่าไร"),
        ("段落{}には何も書かれていません。", "富士山の標高は3776メートルです。", "富士山の高さは？"),
        ("第{}段什么也没有说。", "我们用Redis做缓存。", "redis"),
        ("문단 {}에는 아무 내용이 없습니다.", "한라산의 높이는 1947미터입니다.", "한라산 높이"),
        ("Paragraf {} hiçbir şey söylemez.", "İSTANBUL'daki köprülerin sayısı üçtür.", "istanbul köprü"),
    ],
)
def test_passages_in_other_languages(other, answer, query):
    assert answer in select_passages(f"{filler(150, other)}\n\n{answer}\n\n{filler(50, other)}", query, 300)


def test_a_query_reaches_dropped_text_but_prefers_the_content():
    content = f"{filler(30)}\n\nReturns are free for members.\n\n{filler(30)}"
    visible = f"Home\n\nReturns are free for guests.\n\n{content}\n\nOur phone number is 555 0100."
    assert "555 0100" in part(content, visible, query="phone number").text
    assert "555 0100" in part(content, visible, find="phone number").text
    tight = part(content, visible, query="returns free", max_chars=75).text
    assert "members" in tight
    assert "guests" not in tight


def test_a_query_without_a_match_says_so_and_shows_the_start():
    missed = part(filler(50), query="zebra quagga")
    assert missed.text == part(filler(50)).text
    assert "Nothing on the page matches" in missed.note
    assert f"start={missed.next_start}" in missed.note


def test_link_addresses_do_not_match_a_query():
    assert "Nothing" in part(filler(50, "See [part {}](https://example.com/otters)."), query="otters").note


@pytest.mark.parametrize(
    ("written", "phrase"),
    [
        ("the **Rate** _limit_ is", "RATE LIMIT is"),
        ("the [rate](https://example.com/a_(b)) limit", "the rate limit"),
        ("rate\n>   limit", "rate  limit"),
        ("set `max\\_retries` to", "max_retries to"),
        ("it’s a two–way door", "it's a two-way"),
        ("cafe\u0301 noir", "Café noir"),
        ("| Price | 20 |", "price 20"),
        ("丢了 308分", "丢了308分"),
        ("İİİ (a+b)* costs", "(a+b)*"),
        ("[docs](https://example.com/guide)", "example.com/guide"),
    ],
)
def test_find_reads_as_a_person_does(written, phrase):
    found = part(f"{filler(30)}\n\n{written}\n\n{filler(30)}", find=phrase)
    assert written in found.text
    assert found.note.startswith("1 match,")


@pytest.mark.parametrize(
    ("written", "phrase"), [("music at", "cat"), ("3*4", "34"), ("initial", "__init__"), ("ab", "a.")]
)
def test_find_is_literal(written, phrase):
    missed = part(written, find=phrase)
    assert (missed.text, missed.next_start) == ("", None)
    assert missed.note.startswith("No match")


def test_find_counts_and_continues():
    pages = all_parts(filler(60), find="nothing in")
    ranges = [tuple(map(int, re.match(r"Matches (\d+)-(\d+) of 60", page.note).groups())) for page in pages]
    assert [number for first, last in ranges for number in range(first, last + 1)] == list(range(1, 61))
    for page, (first, last) in zip(pages, ranges, strict=True):
        assert all(f"Paragraph {number - 1} talks" in page.text for number in range(first, last + 1))


def test_a_query_takes_over_when_find_has_no_match():
    found = part(f"{filler(50)}\n\nOtters sleep afloat.", find="beaver", query="otters")
    assert "sleep afloat" in found.text
    assert found.note.startswith("No match")


def test_paragraphs_and_listings_come_whole():
    paragraph = (
        f"{'A sentence of padding comes first. ' * 8}Otters sleep afloat. {'More follows it here. ' * 8}End."
    )
    listing = (
        "```\n" + "\n".join(f"call_{number}(otters={number == 30})"[:30] for number in range(40)) + "\n```"
    )
    content = f"{filler(60)}\n\n{paragraph}\n\n{filler(60)}\n\n{listing}\n\n{filler(60)}"
    assert paragraph in part(content, query="where do otters sleep", max_chars=1000).text
    assert paragraph in part(content, find="sleep afloat", max_chars=1000).text
    assert listing in part(content, find="call_30", max_chars=1500).text


def test_a_common_word_gives_a_few_passages_and_no_bare_heading():
    content = "\n\n".join(f"## Otters {number}\n\n{filler(6)}\n\nAn otter is here." for number in range(80))
    text = part(content, query="paragraph 3 otters 7", max_chars=6000).text
    assert "## Otters 7\n" in text
    assert not re.search(r"(?m)^## .*\s+(\[…\]\s*)?(## |\Z)", text)
    assert part(filler(400) + "\n\nOtters.", query="otters length", max_chars=6000).text.count("[…]") <= 8


def test_a_part_does_not_end_inside_a_listing_that_the_next_can_hold():
    listing = "```\n" + "\n\n".join(f"step_{number}()" for number in range(30)) + "\n```"
    assert any(listing in page.text for page in all_parts(f"{filler(5)}\n\n{listing}\n\n{filler(5)}"))


def test_a_part_that_begins_in_a_table_is_told_its_columns():
    rows = "\n".join(f"| Lead | {number} |" for number in range(300))
    second = all_parts(f"# Prices\n\n| Metal | Price |\n| --- | --- |\n{rows}")[1]
    assert "begins under: Prices\nIt begins in a table of: | Metal | Price |" in second.outline


def test_a_definition_beyond_the_matches_shown_is_pointed_out():
    content = f"{filler(40, 'Line {} mentions otters, and then it goes on.')}\n\n## Otters\n\nMustelids."
    assert part(content, find="otters").outline.endswith(f"headings:\n- Otters: start={content.index('##')}")


@SEEDED
@given(MARKDOWN, MARKDOWN, st.integers(1, 300), st.data())
def test_every_printed_start_can_be_read_whatever_the_terms(content, rest, limit, data):
    offsets = st.lists(st.integers(0, len(content)), min_size=3, max_size=3, unique=bool(content[2:]))
    terms = [tuple(sorted(each)) for each in data.draw(st.lists(offsets, max_size=3))]
    for asked in {}, {"query": "needle word"}, {"find": "word"}:
        shown = part(content, rest + content, max_chars=limit, terms=terms, **asked)
        assert len(shown.text) <= limit
        for is_full, start in re.findall(r"(?m): (full=true, )?start=(\d+)$", shown.outline):
            assert part(rest + content if is_full else content, start=int(start)).text


def test_a_reply_that_was_left_out_is_shown_and_a_row_of_tags_is_not():
    content = "The worker fails with a style error whenever it parses a page."
    reply = "The worker no longer fails with that style error after an upgrade to 2.1."
    tags = "[worker](https://example.com/w) [style](https://example.com/s) [error](https://example.com/e)"
    text = part(content, f"{tags}\n\n{content}\n\n{reply}", query="worker fails style error").text
    assert text.startswith(content)
    assert (reply in text, "example.com" in text, text.count(content)) == (True, False, 1)


def test_a_place_in_a_pdf_names_the_section_that_runs_on_to_its_page():
    content = f"## Page 1\n\n### Diet\n\n{filler(20)}\n\n## Page 2\n\n{filler(20)}\n\nThey eat urchins."
    assert "- Page 2 > Diet: start=" in part(content, find="urchins").outline
    assert "begins under: Page 2 > Diet" in part(content, start=len(content) - 17).outline


def test_a_pdf_page_says_which_section_runs_on_to_it():
    content = "## Page 1\n\n### Diet\n\nFish.\n\n## Page 2\n\nUrchins.\n\n## Page 3\n\n### Dens\n\nHolts."
    assert "begins under: Diet" in part(content, start=content.index("## Page 2")).outline
    assert "begins under" not in part(content, start=content.index("## Page 3")).outline


def test_long_paths_give_way_to_their_nearest_titles():
    above = "".join(f"{'#' * level} {'Far above ' * 6}\n\n" for level in (2, 3, 4))
    content = above + filler(200, "##### fn fold{}<B, F>(self, first: B, step: F) -> B\n\nFolds.")
    outline = part(content, find="fold", max_chars=2000).outline
    assert "- fn fold0<B, F>(…): start=" in outline
    assert len(outline) < 1200


def test_a_place_keeps_the_dashes_of_an_option_and_always_has_a_name():
    content = f"{filler(20)}\n\n## --indent\n\nWide.\n\n##  \n\nNarrow."
    assert part(content).outline == f"Other sections:\n- --indent: start={content.index('##')}"
    assert "- Narrow.: start=" in part(content, find="narrow").outline


def test_a_place_outside_is_not_that_of_a_heading_far_above():
    content = f"# Quay\n\n{filler(30)}"
    outline = part(content, f"{content}\n\nPhone 555 0100.", find="phone").outline
    assert outline.endswith(f"full=true, start={len(content) + 2}")


@pytest.mark.parametrize("asked", [{"find": "ferry"}, {"query": "ferry times"}])
@pytest.mark.parametrize("title", ["", "### Nearby"])
def test_a_sidebar_is_not_under_the_last_heading_of_the_content(asked, title):
    content = f"# Quay\n\n{filler(30)}\n\n## Fees\n\nMooring is free."
    shown = part(content, f"{content}\n\n{title}\n\nThe ferry leaves at nine.\n\n- [Fees](#fees)", **asked)
    assert "The ferry leaves" in shown.text
    assert "Fees" not in shown.text.partition("[Outside")[2].partition("The ferry")[0]
    assert "Fees" not in shown.outline.splitlines()[-1]
    assert title[4:] in shown.outline


def test_what_was_left_out_inside_a_section_stays_under_its_heading():
    content = f"# Quay\n\n{filler(30)}\n\n## Fees\n\nMooring is free."
    full = content.replace("Mooring", "The ferry costs a pound.\n\nMooring")
    assert "Quay > Fees: full=true" in part(content, full, find="ferry").outline


@pytest.mark.parametrize("title", ["\\", "\\\\", "\\*\\*\\*", "—", "[¶](#a)", "...", "\\_"])
def test_a_heading_of_marks_names_no_place(title):
    content = f"{filler(20)}\n\n## `??`\n\nDefaults.\n\n## {title}\n\nNarrow.\n\n{filler(3)}"
    assert part(content).outline == f"Other sections:\n- ??: start={content.index('##')}"
    assert "- Narrow.: start=" in part(content, find="narrow").outline
    assert "begins under" not in part(content, start=content.index("Narrow")).outline


def test_an_item_of_a_long_list_comes_with_the_sentence_that_leads_it_in():
    foods = "".join(f"- Food number {n}, in any amount\n" for n in range(60))
    text = f"# Dogs\n\nNever give a dog:\n\n{foods}- Grapes and raisins\n{foods}"
    assert "Never give a dog:" in select_passages(text, "grapes", 300).partition("Grapes")[0]
