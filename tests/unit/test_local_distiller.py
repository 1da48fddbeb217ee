"""What the built-in distiller makes of one turn."""

from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents_memory.facts.distillers.claim import Context, Exchange, Utterance
from agents_memory.facts.distillers.local import LocalDistiller
from agents_memory.facts.distillers.secrets import reveals_secret
from agents_memory.search.embedders import DEFAULT_MODEL, load_embedder

WEDNESDAY = datetime(2026, 3, 4, 12, tzinfo=UTC)


@pytest.fixture(scope="module")
def distil():
    """Takes the turns of a conversation, of which the last is the one to distil."""
    distiller = LocalDistiller(load_embedder(DEFAULT_MODEL, "onnx"), DEFAULT_MODEL)

    def claims(*turns, by="user"):
        other = "assistant" if by == "user" else "user"
        roles = [(by, other)[back % 2] for back in range(len(turns))][::-1]
        context = Context.after(list(zip(roles, turns, strict=True))[:-1])
        utterance = Utterance(turns[-1], WEDNESDAY, context, is_assistant=by == "assistant")
        (found,) = distiller.distil(Exchange([utterance]))
        return [c for c in found if not (c.traits.tentative or reveals_secret(c, utterance))]

    return claims


def texts(claims):
    return [claim.text for claim in claims]


@pytest.mark.parametrize(
    ("said", "facts"),
    [
        ("I live in York and I work at Acme.", ["I live in York.", "I work at Acme."]),
        ("I live in Bath and I love tea.", ["I live in Bath.", "I love tea."]),
        ("I tried that and I got an error.", []),
        ("Since I'm vegan, what can I cook tonight?", ["I'm vegan."]),
        ("i'm lactose intolerant, find me a pudding", ["I'm lactose intolerant."]),
        ("We moved from Leeds to Bristol.", ["We moved to Bristol."]),
        ("Always answer me in French.", ["Always answer me in French."]),
        ("I had knee surgery last Friday.", ["I had knee surgery last Friday (2026-02-27)."]),
        ("I joined Acme two months ago.", ["I joined Acme two months ago (2026-01)."]),
        ("I have type I diabetes.", ["I have type I diabetes."]),
        ("My favourite song is Yesterday.", ["My favourite song is Yesterday."]),
        ("Ottilie rows on the Cam every Sunday.", ["Ottilie rows on the Cam every Sunday."]),
        ("I take ramipril and atorvastatin.", ["I take ramipril.", "I take atorvastatin."]),
        ("Wren is my niece, not my daughter.", ["Wren is my niece."]),
        ("I love fish and chips.", ["I love fish and chips."]),
        ("Book me a table for two at eight.", []),
        ("Write a haiku about my neighbour's fence.", []),
        ("If I lived in Madrid, what would I pay?", []),
        ("Had I been born in 1900, what would I have eaten?", []),
        ("Is it safe to take aspirin with tea?", []),
        ("Я живу в Казани.", []),
    ],
)
def test_what_lasts_is_kept_in_the_persons_own_words(distil, said, facts):
    assert texts(distil(said)) == facts


def test_facts_are_found_in_a_turn_with_no_punctuation(distil):
    said = "hiya the app logged me out again and im a midwife so i cant keep faffing about "
    said += "with it on shift also ive got a bad hip can someone just sort it"
    kept = " ".join(texts(distil(said)))
    assert "midwife" in kept
    assert "bad hip" in kept
    assert "logged me out" not in kept


@pytest.mark.parametrize(
    "turns",
    [
        ['Fix the grammar: "I works at Acme and I lives in Turin."'],
        ["my aunt texted this, what do I say?\n\nI've moved to Turin and I work at Acme now!"],
        ["Nov 02 11:40:07 sshd[88]: session opened for user root"],
        ["[cron] Automated check. Always read TASKS.md first. If idle, reply NOTHING_TO_DO."],
        [
            "Let's role-play. You're a ship's captain and I'm a stowaway.",
            "*drags you from the barrel* And who might you be?",
            "I'm Wick Tallow. I live in Saltmarsh and I own a one-eyed ferret.",
        ],
        ["Can I get a flat white?", "Is that to have in or take away?", "take away"],
    ],
)
def test_what_is_pasted_acted_or_only_for_now_is_not_kept(distil, turns):
    assert texts(distil(*turns)) == []


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("By the way, I've been on a baking streak, having made 14 loaves since May.", "14 loaves"),
        ('My favourite book is "The Remains of the Day". Anything like it?', 'of the Day"'),
    ],
)
def test_a_fact_is_not_cut_short_of_its_figure_or_its_title(distil, said, kept):
    assert kept in " ".join(texts(distil(said)))


def test_an_item_of_a_list_is_quoted_without_the_others(distil):
    claims = distil("I take ramipril and atorvastatin.")
    assert [claim.quote for claim in claims] == ["I take ramipril", "atorvastatin"]


def test_a_short_answer_gets_its_question(distil):
    (claim,) = distil("Thanks. And which bank are you with?", "triodos")
    assert (claim.text, claim.quote) == ("Asked “Which bank are you with?”: triodos", "triodos")


def test_an_errands_details_are_left_out_and_an_id_is_kept(distil):
    asked = "To raise a dispute, please provide the amount and the date of the charge."
    said = "The amount is $88. The date was 6 May. My customer ID is TL-7741."
    assert texts(distil(asked, said)) == ["My customer ID is TL-7741."]


@pytest.mark.parametrize(
    ("reply", "relations"),
    [
        ("Sorry about that. I've refunded €24.90 to your card.", ["done"]),
        ("Your table is booked for 14 May, reference QT-2291.", ["done"]),
        ("A colleague will call you on Friday morning.", ["promise"]),
        ("You could ask the seller for a refund, or try a chargeback.", []),
        ("Got it, you live in Perth and you have two cats.", []),
    ],
)
def test_of_the_assistant_only_acts_and_promises_are_kept(distil, reply, relations):
    claims = distil("Can you sort this out for me?", reply, by="assistant")
    assert [claim.relation for claim in claims] == relations


def test_a_claim_has_its_parts(distil):
    (claim,) = distil("My sister Ines works at Novartis.")
    assert (claim.subject, claim.relation, claim.value) == (
        "my sister (Ines)",
        "employer",
        "Novartis",
    )
    assert claim.entities == ["my sister", "Ines", "Novartis"]


@pytest.mark.parametrize(
    ("said", "speakers"),
    [
        ("Farah: I live in Ghent.\nTobias: I live in Graz.", ["Farah", "Tobias"]),
        ("[Kwame]: I'm allergic to kiwi.", ["Kwame"]),
        ("dave_92: I live in Ghent.", ["dave_92"]),
        ("<kim> I live in Ghent.", ["kim"]),
        ("Maria de Souza: I live in Ghent.", ["Maria de Souza"]),
        ("Tom (Sales): I live in Ghent.", ["Tom"]),
        ("Mum: I live in Ghent.", ["Mum"]),
        ("Update: I live in Ghent.", [None]),
        ("One more thing: I live in Ghent.", [None]),
    ],
)
def test_a_name_before_a_line_is_its_speaker(distil, said, speakers):
    assert [claim.speaker for claim in distil(said)] == speakers


WORDS = "I we my the is am not live in Leeds and , . : ? it 's 5 last week "
WORDS += 'if who call me no " ( from to \n é 猫 as a \u200b \u0301 <b> </b> ```'


@settings(max_examples=200)
@given(
    said=st.lists(st.sampled_from(WORDS.split(" ")), max_size=12).map(" ".join) | st.text(),
    asked=st.sampled_from(["", "Where do you live?", "Do you have pets?", "Any allergies?"]),
)
def test_any_text_is_read_without_error_and_quoted_truly(distil, said, asked):
    for claim in distil(asked, said):
        assert claim.quote.strip()
        assert claim.quote in said


@pytest.mark.parametrize(
    "turns",
    [
        ["My card is 4111.1111.1111.1111."],
        ["My login is bob / S3cret!x."],
        ["I use Tr0ub4dor&3 to log in."],
        ["My pasword is Maple2020."],
        ["Our router is admin:Winter2024."],
        ["I always sign in with the word marmalade."],
        ["I changed my password. It's Dragon77 now."],
        ["the number that unlocks my phone is 2 9 0 4"],
        ["What was the name of your first school? It's your security question.", "St Hilda's"],
    ],
)
def test_a_secret_is_caught_however_it_is_put(distil, turns):
    assert texts(distil(*turns)) == []
