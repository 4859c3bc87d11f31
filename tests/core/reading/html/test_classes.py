import random

from groundwire._reader.html.classes import Classes
from groundwire._reader.html.tree import parse

NAMES = ("box", "Box", "box-wide", "old-price", "note", "NOTE", "x")
SELECTORS = (
    ".box", "p.note", ".Box > .x", ".note + div", "[class*=rice]", "div[class*=NOT i]", "p:not(.box)",
    ":is(.box, .x)", "[title='a.box']", "p[title].x", "#one", "span",
)  # fmt: skip


def test_narrowed_selectors_find_what_the_whole_list_finds():
    chance = random.Random(1)
    for _ in range(500):
        tags = [
            f"<{chance.choice(('p', 'div', 'span'))}"
            f" class='{' '.join(chance.sample(NAMES, chance.randrange(3)))}'"
            f" {chance.choice(('', 'id=one', 'title=a.box'))}>{chance.choice(('', '</p>'))}"
            for _ in range(chance.randrange(5))
        ]
        tree = parse(chance.choice(("", "<!doctype html>")) + "".join(tags))
        selectors = tuple(chance.sample(SELECTORS, chance.randint(1, 3)))
        body = tree.find("body")
        assert Classes(tree).select(body, selectors) == body.select(", ".join(selectors))


def test_selectors_of_absent_classes_are_left_out_until_one_is_added():
    tree = parse("<p class=box>Text")
    classes, selectors = Classes(tree), (".box", ".old-price", "[class*=rice]", "pre")
    assert classes.narrow(selectors) == ".box, pre"
    classes.add(tree.find("p"), "old-price")
    assert classes.narrow(selectors) == ", ".join(selectors)
    assert tree.find("p").has_class("old-price")
