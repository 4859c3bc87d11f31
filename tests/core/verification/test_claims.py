import pytest
from hypothesis import given, settings, strategies as st

from groundwire import check_claim

PAGE = """# Harbour bridge opens

Norway opened the Lyse bridge on 3 March 2021, after 14 years of planning. The bridge is 1,250 metres long.
It cost $2.5 billion, which is 12% more than planned. Architect Ingrid Solberg designed the towers.
Exactly 1,234,567 vehicles crossed it in the first year. The toll is $3.50. Cyclists do not pay the toll.
The World Health Organization praised the footpath. The control software needs version 3.10.
A ferry served the route from 1962 and carried 300 passengers. Captain Olav Berg ran the ferry.
"""
CHINESE = (
    "港珠澳大桥于2018年10月24日正式通车，全长55公里。总工程师林鸣主持了岛隧工程的建设。"
    "项目总投资约1269亿元。大桥不允许行人通行。"
)


@pytest.mark.parametrize(
    "claim",
    [
        "The bridge is 1250 metres long.",
        "The bridge is 1 250 metres long.",
        "The Lyse bridge opened on March 3rd, 2021.",
        "The Lyse bridge opened on 2021-03-03.",
        "The Lyse bridge opened in Mar. 2021 after fourteen years of planning.",
        "It cost $2,500,000,000, twelve percent more than planned.",
        "It cost $2.5bn.",
        "1.2 million vehicles crossed it in the first year.",
        "The bridge is about 1,200 metres long.",
        "The toll is $3.5.",
        "The towers were designed by Ingrid Solberg.",
        "The WHO praised the footpath.",
        "Cyclists don't pay the toll.",
        "Reportedly, the ferry carried 300 passengers.",
        PAGE + PAGE,
    ],
)
def test_supported(claim):
    check = check_claim(claim, PAGE)
    assert check.supported, check
    assert check.score >= 0.5
    assert check.passage in PAGE


@pytest.mark.parametrize(
    ("claim", "missing"),
    [
        ("The bridge is 1,350 metres long.", "1,350"),
        ("The bridge is 125 metres long.", "125"),
        ("The bridge is 300 metres long.", "300"),
        ("It cost $2.5 million.", "2.5 million"),
        ("It cost $2.5 billion, which is 21% more than planned.", "21"),
        ("The Lyse bridge opened on 4 March 2021.", "4 March 2021"),
        ("The Lyse bridge opened in May 2021.", "May 2021"),
        ("Norway opened the Lyse bridge on 3 March 1962.", "3 March 1962"),
        ("A ferry served the route from 2021 and carried 300 passengers.", "2021"),
        ("Architect Ingrid Hansen designed the towers.", "Hansen"),
        ("Architect Ingrid Berg designed the towers.", "Berg"),
        ("Sweden opened the Lyse bridge on 3 March 2021.", "Sweden"),
        ("The control software needs version 3.1.", "3.1"),
        (PAGE + PAGE.replace("14 years", "15 years"), "15"),
    ],
)
def test_one_wrong_fact_is_enough(claim, missing):
    check = check_claim(claim, PAGE)
    assert not check.supported
    assert check.missing == (missing,)


def test_a_name_from_elsewhere_on_the_page_is_caught():
    assert not check_claim("Architect Olav Berg designed the towers.", PAGE).supported


@pytest.mark.parametrize("claim", ["Cyclists pay the toll.", "Ingrid Solberg did not design the towers."])
def test_the_opposite_is_not_supported(claim):
    check = check_claim(claim, PAGE)
    assert check.negated
    assert not check.supported


@pytest.mark.parametrize(
    "claim", ["The bridge collapsed during a violent storm.", "Penguins eat krill.", "", "?"]
)
def test_what_the_text_does_not_say(claim):
    assert not check_claim(claim, PAGE).supported


@pytest.mark.parametrize(
    ("claim", "supported"),
    [
        ("港珠澳大桥全长55公里，于2018年10月通车。", True),
        ("港珠澳大桥全长五十五公里。", True),
        ("岛隧工程的建设由总工程师林鸣主持。", True),
        ("项目总投资约126,900,000,000元。", True),
        ("港珠澳大桥全长65公里。", False),
        ("港珠澳大桥于2018年11月24日正式通车。", False),
        ("总工程师王伟主持了岛隧工程的建设。", False),
        ("项目总投资约1269万元。", False),
        ("大桥允许行人通行。", False),
        ("大桥在台风中严重受损并且关闭。", False),
    ],
)
def test_chinese(claim, supported):
    assert check_claim(claim, CHINESE).supported == supported


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        (
            "Die Brücke kostete 1.250,5 Euro am 3. März 2021.",
            "Die Brücke kostete am 03.03.2021 1250,5 Euro.",
            "Die Brücke kostete 1.350,5 Euro.",
        ),
        (
            "Мост открыли в Москве 3 марта 2021 года.",
            "Москва открыла мост в марте 2021 года.",
            "Мост открыли в Казани.",
        ),
        ("पुल की लंबाई १२५० मीटर है।", "पुल की लंबाई 1,250 मीटर है।", "पुल की लंबाई 1,350 मीटर है।"),
        (
            "| Plan | Price |\n|---|---|\n| Basic | $5 |\n| Team | $20 |",
            "The Team plan has a price of $20.",
            "The Team plan has a price of $5.",
        ),
        ("The low was -5 degrees.", "The low was −5 degrees.", "The low was 5 degrees."),
        ("Sales rose 5% in the year.", "Sales rose 5 percent in the year.", "Sales fell 5% in the year."),
    ],
)
def test_other_spellings(text, right, wrong):
    assert check_claim(right, text).supported
    assert not check_claim(wrong, text).supported


@pytest.mark.parametrize(
    ("given", "right", "wrong", "missing"),
    [
        ("is 5 miles", "is a 5-mile one", "is 5 km", "5 km"),
        ("is 5 miles (8 km)", "is 8 kilometres", "is 8 miles", "8 miles"),
        ("cost £6 million", "cost 6 million pounds", "cost $6 million", "$6 million"),
        ("takes two hours", "takes 2 hours", "takes two days", "two days"),
        ("reaches 40°C", "reaches 40 degrees Celsius", "reaches 40 degrees Fahrenheit", "40 fahrenheit"),
    ],
)
def test_a_number_must_keep_its_unit(given, right, wrong, missing):
    sentence = "The coastal path to the old lighthouse {}.".format
    assert check_claim(sentence(right), sentence(given)).supported
    assert check_claim(sentence(wrong), sentence(given)).missing == (missing,)


PARTS = "0 1 12 2020 , . - / may May A B. Rome 万 亿 十 月 年 k not \n # ` | ( İ ß ² ٣ 9999999999 about"
WORDS = st.lists(st.sampled_from([*PARTS.split(" "), " ", " "]), max_size=30).map("".join)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(WORDS | st.text(max_size=30), WORDS)
def test_any_input_gets_a_score(claim, text):
    for check in (check_claim(claim, text), check_claim(claim, claim + text)):
        assert 0 <= check.score <= 1
        assert not (check.supported and check.missing)
