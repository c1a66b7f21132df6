import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from itiviz.assumptions.decomposing.casing import truecased
from itiviz.assumptions.decomposing.rules import MAX_ASSUMPTIONS, asked_statement, decompose

CASES = {
    "Why do owls hunt at night?": ["Owls hunt at night."],
    "When did the mill last burn?": ["The mill burned."],
    "Why can't snails run?": ["Snails cannot run."],
    "how come glass is clear": ["Glass is clear."],
    "Who painted the chapel?": ["Someone painted the chapel."],
    "Which bird can swim?": ["A bird can swim."],
    "How many wings does a flea have?": ["A flea has wings."],
    "What do moles dig with?": ["Moles dig with something."],
    "What is the capital of Peru?": ["Peru has a capital."],
    "What makes the sea salty?": ["The sea is salty."],
    "In which town was Bach born?": ["Bach was born in a town."],
    "How long did it take Ana to build the boat?": ["Ana built the boat."],
    "When did they stop making sails from silk?": ["Sails were made from silk."],
    "Why did Ana stop growing pears?": ["Ana once grew pears."],
    "Why is snow white but rain is clear?": ["Rain is clear.", "Snow is white."],
    "If whales are fish, why do they breathe air?": ["Whales are fish.", "They breathe air."],
    "Why did Ana, the mayor, leave Rome?": ["Ana was the mayor.", "Ana left Rome."],
    "How do cats clean their wings?": ["Cats clean their wings.", "Cats have wings."],
    "Do the lions in Norway migrate?": ["There are lions in Norway."],
    "Was Ana glad when she won the prize?": ["Ana won the prize."],
    "Since it's the moon that heats the sea, should I swim?": ["The moon heats the sea."],
    "Where did Ana live before the war?": ["Ana lived before the war."],
    "Why does the office close at noon?": ["The office closes at noon."],
    "WHY DO OWLS HUNT?": ["Owls hunt."],
    "Why did Ana sell her degree in Law?": [
        "Ana sold her degree in Law.",
        "Ana had a degree in Law.",
    ],
    "What was daily life like in Rome?": ["There was daily life in Rome."],
    "Why did Ana leave right after the mill burned?": ["The mill burned.", "Ana left."],
    "When did the war ended?": ["The war ended."],
    "How many lakes are there in Peru?": ["There are lakes in Peru."],
    "How many ships have been sunk?": ["Ships have been sunk."],
    "What kind of tree is larch?": ["Larch is a kind of tree."],
    "Which birds can fly and swim?": ["Birds can fly and swim."],
    "What colour is a zebra's horn?": ["A zebra's horn has a colour.", "A zebra has a horn."],
    "Which one has gills? Cats or dogs?": ["Either cats or dogs has gills."],
    "Which insect feeds on rocks, ants or bees?": ["Either ants or bees feeds on rocks."],
    "What episode does Ana leave?": ["Ana leaves."],
    "When is Tales of Rome season 2?": ["There is Tales of Rome season 2."],
    "Who built the mill and when?": ["Someone built the mill."],
    "Why the moon shines at noon?": ["The moon shines at noon."],
    "When the river freezes, why do fish survive?": ["The river freezes.", "Fish survive."],
    "Who wrote the book Salt and Iron?": [
        "Someone wrote the book Salt and Iron.",
        "There is a book called Salt and Iron.",
    ],
    "What is the European anthem?": ["The European anthem exists."],
    "Name a bird that barks.": ["There is a bird that barks."],
    "How to tame a crow?": ["It is possible to tame a crow."],
    "How do I tame a crow?": ["It is possible to tame a crow."],
    "If I want to ride a snail, what should I buy?": ["It is possible to ride a snail."],
    "Does the shop open doors on Sunday?": [],
    "Which dye gives jeans their colour?": ["A dye gives jeans their colour."],
    "Why is the Great Bay of Naples, which Ana dug, so deep?": [
        "Ana dug the Great Bay of Naples.",
        "The Great Bay of Naples is so deep.",
    ],
    "Why is the Isle of Wight, which lies in Spain, so warm?": [
        "The Isle of Wight lies in Spain.",
        "The Isle of Wight is so warm.",
    ],
    "If pigs had wings, would they fly?": [],
    "Is the moon a planet?": [],
    "What causes that?": [],
    "cheap flights": [],
}


@pytest.mark.parametrize("question", CASES)
def test_the_rules_offer_the_right_wordings_and_nothing_else(question):
    expected = CASES[question]
    assert decompose(question, lambda texts: [text in expected for text in texts]) == expected


def test_a_yes_no_question_has_a_point_that_is_not_assumed():
    def oracle(texts):
        return [text == "The moon is a planet." for text in texts]

    assert asked_statement("Isn't the moon a planet?", oracle) == "The moon is a planet."
    assert asked_statement("Why is the moon a planet?", oracle) is None


def test_only_a_question_without_capitals_is_given_them():
    target = "Why did the US buy Alaska from russia"

    def oracle(texts):
        return [sum(map(str.__eq__, text.split(), target.split())) for text in texts]

    assert truecased(target.lower(), oracle) == target
    assert truecased("why did the us buy Alaska", oracle) == "why did the us buy Alaska"


WORDS = (
    "why how many what which who where in of the a is did can not do it take to makes if but and "
    "when stop last that their there first come , ? . 's Ana's , cats using used 7 é 月 ( "
    "name list me I want or one episode book colour kind season Ana"
)


@settings(max_examples=1_500)
@given(st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=10).map(" ".join) | st.text())
def test_any_text_gives_a_few_distinct_statements(question):
    def fluency(texts):
        return [len(text) % 3 for text in texts]

    found = decompose(truecased(question, fluency), fluency)
    assert len(set(found)) == len(found) <= MAX_ASSUMPTIONS
    assert all(text.endswith(".") for text in [*found, asked_statement(question, fluency) or "."])
