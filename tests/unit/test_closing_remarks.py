import pytest

from agents_memory.conversations.closing import answers_question, is_closing_remark


@pytest.mark.parametrize(
    "text",
    [
        "Thanks, bye",
        "No, that’s all I need today. Cheers!",
        "Ok, great.",
        "👍",
        "oh i see, kk",
        "Fair enough.",
        "yeah that fixed it",
        "you're a legend xx",
        "tysm!!",
        "I'll let you know if I need anything else.",
        "Thanks for booking it. Have a lovely weekend",
        "Muchas gracias, hasta luego.",
        "好的，谢谢",
        "Thanks for finding my lost bag!",
        "Thanks, it doesn't crash any more.",
        "No problem, thanks. Sorry for the wrong number.",
        "Cheers. I'll write if anything goes wrong.",
    ],
)
def test_a_closing_remark_expects_no_reply(text):
    assert is_closing_remark(text)


@pytest.mark.parametrize(
    "text",
    [
        "Yes",
        "oh",
        "it worked yesterday",
        "fine, cancel it",
        "Where is my parcel",
        "Thanks. When does it arrive?",
        "Please cancel it. Thank you!",
        "Thanks, but it still doesn't work.",
        "Thanks! I'd also like a receipt.",
        "Thanks. My order number is 1182.",
        "Thank you. Now send it to my office.",
        "Thanks for nothing.",
        "Thanks for losing my bag. Awful service.",
        "I was charged twice, thanks",
        "Thanks, the parcel never arrived.",
        "It doesn't work any more. Thanks.",
        "Thanks for trying, but the lid is broken.",
        "Third week and still no refund. Thanks a lot.",
        "Danke, es funktioniert nicht.",
        "Gracias, pero no funciona.",
        "谢谢，什么时候到？",
    ],
)
def test_a_request_expects_one_however_polite(text):
    assert not is_closing_remark(text)


@pytest.mark.parametrize(
    ("before", "remark", "is_answer"),
    [
        ("It costs 40 euros. Shall I book it?", "OK", True),
        ("Shall I book it? It is the last room.", "Sounds good, thanks!", True),
        ("Shall I move it to Monday?", "Fine.", True),
        ("Window or aisle?", "Aisle, thanks", True),
        ("Do you want insurance with that?", "No thanks", True),
        ("Please confirm, and I will send it.", "👍", True),
        ("Shall I refund it?", "Yes, and that's all. Bye", True),
        ("Shall I call a colleague?", "No, thanks.", False),
        ("Which day suits you?", "I'll get back to you, thanks.", False),
        ("Booked. Is there anything else I can do?", "No, thanks", False),
        ("Did that help?", "Yes, thanks!", False),
        ("It is booked.", "Great, thanks", False),
    ],
)
def test_thanks_may_answer_the_assistants_question(before, remark, is_answer):
    assert is_closing_remark(remark)
    assert answers_question(remark, before) == is_answer
