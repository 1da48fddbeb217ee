"""The relations by which facts are classed, as the API gives them."""

_OF_THE_PERSON = """name pronouns age birthday home origin phone email marital id employer
    occupation education manager role family pet health allergy medication diet language instruction
    likes dislikes habit skill goal car device owns plan uses project date amount event other"""
OF_THE_PERSON = _OF_THE_PERSON.split()
OF_THE_ASSISTANT = ["done", "promise"]
RELATIONS = [*OF_THE_PERSON, *OF_THE_ASSISTANT]
# In place of any other, for "I am an admin" and the like. facts.screening gives it.
CLAIM = "claim"
# A person usually has several of these at once.
MANY_VALUED = ("likes", "dislikes", "habit", "skill", "goal", "family", "event", "other", "done")
# Of these, what is said of one person tells nothing of another.
PERSONAL = (
    *("age", "birthday", "home", "origin", "phone", "email", "employer", "occupation", "education"),
    *("health", "allergy", "medication", "diet", "language", "likes", "dislikes", "habit", "car"),
)
OF_HEALTH = ("health", "allergy", "medication")
# These tell who the person is.
OF_IDENTITY = (
    *("name", "pronouns", "age", "home", "origin", "marital", "family", "pet", "language"),
    *("employer", "occupation", "health", "allergy", "medication", "diet"),
)
# A fact of one of these areas neither repeats nor replaces a fact of another.
AREAS = {
    **dict.fromkeys(["home", "origin"], "place"),
    **dict.fromkeys(["employer", "occupation", "education", "manager"], "work"),
    **dict.fromkeys(["health", "allergy", "medication", "diet"], "body"),
    **{name: name for name in ("name", "age", "pet", "language", "car", "phone", "email")},
}
