"""The same words in another order, or with a "not" more or less."""

from itertools import permutations

import pytest

from groundwire import check_claim

PAGE = """Nordvik Marine acquired Los Faros in March. Olav Berg, the harbour master, hired Ingrid Solberg.
The new ferry sails from Bergen to Stavanger. Tromsø is colder than Oslo in winter.
The cargo comes from Chile, Peru, Ghana and Kenya every spring. Anna Lund married Per Holm last summer.
The fleet lands cod in Hull and in Dover. Eva Moe of Norway and Jan Bos of Belgium judged the regatta.
Skarv Yard was founded by Karl Dahl. Marit Aas scored 12 points and Liv Eng scored 30 points.
The pilot was not able to board the tanker, and the crew did not answer the radio.
No trace of the missing buoy was found by the divers.
The lock is not only the oldest on the river but the deepest.
This is not the first time that the quay has flooded.
The mole was raised in stone and concrete after the storm.
"""


@pytest.mark.parametrize(
    ("claim", "names"),
    [
        ("It was in March that Los Faros acquired Nordvik Marine.", {"Los Faros", "Nordvik Marine"}),
        ("It seems that Los Faros has acquired Nordvik Marine.", {"Los Faros", "Nordvik Marine"}),
        ("Nordvik Marine was acquired by Los Faros.", {"Los Faros", "Nordvik Marine"}),
        ("Ingrid Solberg hired Olav Berg.", {"Ingrid Solberg", "Olav Berg"}),
        ("The new ferry sails from Stavanger to Bergen.", {"Stavanger", "Bergen"}),
        ("Oslo is colder than Tromsø in winter.", {"Oslo", "Tromsø"}),
        ("Skarv Yard founded Karl Dahl.", {"Skarv Yard", "Karl Dahl"}),
        ("Liv Eng scored 12 points and Marit Aas scored 30 points.", {"12", "30"}),
    ],
)
def test_names_in_each_others_roles_are_refused(claim, names):
    check = check_claim(claim, PAGE)
    assert (check.supported, set(check.missing)) == (False, names)


@pytest.mark.parametrize(
    "claim",
    [
        "Los Faros was acquired by Nordvik Marine in March.",
        "In March, Nordvik Marine acquired Los Faros.",
        "Ingrid Solberg was hired by Olav Berg, the harbour master.",
        "Karl Dahl founded Skarv Yard.",
        "The new ferry sails to Stavanger from Bergen.",
        "Per Holm married Anna Lund last summer.",
        "The fleet lands cod in Dover and in Hull.",
        "Jan Bos of Belgium and Eva Moe of Norway judged the regatta.",
        "Liv Eng scored 30 points and Marit Aas scored 12 points.",
        "The pilot wasn't able to board the tanker, and the crew didn't answer the radio.",
        "A trace of the missing buoy was not found by the divers.",
        "The lock is the oldest on the river and the deepest.",
    ],
)
def test_a_true_paraphrase_is_accepted(claim):
    assert check_claim(claim, PAGE)


def test_a_list_may_come_in_any_order():
    for order in permutations(["Chile", "Peru", "Ghana", "Kenya"]):
        assert check_claim("The cargo comes from {}, {}, {} and {} every spring.".format(*order), PAGE)


def test_a_text_may_say_both():
    text = "The ferry sails from Bergen to Stavanger. Then the ferry sails from Stavanger to Bergen."
    assert check_claim("The ferry sails from Stavanger to Bergen.", text)
    assert check_claim("The ferry sails from Bergen to Stavanger.", text)


@pytest.mark.parametrize(
    "claim",
    [
        "The pilot was able to board the tanker, and the crew did not answer the radio.",
        "The pilot wasn't able to board the tanker, and the crew answered the radio.",
        "This is the first time that the quay has flooded.",
        "This is the first time that the quay has flooded. "
        "The mole was raised in stone and concrete after the storm.",
    ],
)
def test_a_negation_counts_in_its_own_clause(claim):
    check = check_claim(claim, PAGE)
    assert (check.supported, check.negated) == (False, True)
