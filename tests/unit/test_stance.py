import pytest

from agents_memory.recall.stance import stance_of


@pytest.mark.parametrize(
    ("said", "expected", "stance"),
    [
        ("I live in Leeds.", "The user lives in Leeds", "agrees"),
        ("I am allergic to nuts, and can't eat satay.", "nut allergy", "agrees"),
        ("I love jazz.", "likes jazz", "agrees"),
        ("I don't eat pork.", "pork", "agrees"),
        ("Eats no peanuts at dinner.", "peanuts", "agrees"),
        ("Eats no peanuts at dinner.", "eats peanuts", "opposes"),
        ("I have no dog.", "dog", "opposes"),
        ("I never drink coffee.", "does not drink coffee", "agrees"),
        ("No, I live in York, not in Leeds.", "lives in York", "agrees"),
        ("no i live in York", "lives in York", "agrees"),
        ("I have a cat and a dog.", "has a dog and a cat", "agrees"),
        ("I don't eat meat at all these days.", "eats meat", "opposes"),
        ("I eat meat, but not fish.", "does not eat meat", "opposes"),
        ("I hate early flights.", "loves early flights", "opposes"),
        ("I'm not vegan.", "vegan", "opposes"),
        ("I stopped smoking cigars.", "smokes cigars", "opposes"),
        ("I prefer tea over coffee.", "prefers coffee over tea", "opposes"),
        ("Ich esse kein Fleisch.", "esse Fleisch", "opposes"),
        (
            "I prefer window seats on long flights.",
            "prefers aisle seats on long flights",
            "unclear",
        ),
        ("I don't think that I want a refund.", "wants a refund", "unclear"),
        ("I live in Leeds.", "Mei currently lives in Leeds", "agrees"),
        ("I work at Northwind.", "her sister works at Northwind", "unclear"),
        ("I work at Northwind.", "wants to work at Northwind", "unclear"),
        ("My sister works at Northwind.", "I work at Northwind", "unclear"),
        ("I hope to live in Leeds.", "The user lives in Leeds", "unclear"),
        ("My sister works at Northwind.", "my sister works at Northwind", "agrees"),
        ("My son is allergic to nuts.", "allergic to nuts", "agrees"),
        ("Call me after 14:00.", "call before 14:00", "opposes"),
        ("Never call after 14:00.", "call before 14:00", "unclear"),
        ("The budget is more than 75k.", "budget is under 75k", "opposes"),
        ("The budget is below 75k.", "budget is under 75k", "agrees"),
        ("The budget is 75k.", "budget is under 75k", "unclear"),
    ],
)
def test_the_same_words_may_say_something_else(said, expected, stance):
    assert stance_of(said, expected) == stance


def test_the_assistants_question_is_no_answer():
    assert stance_of("Hello. Are you vegan?", "is vegan", is_assistants=True) == "unclear"
