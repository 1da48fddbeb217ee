import pytest

from agents_memory.conversations.closing import is_closing_remark


@pytest.mark.parametrize(
    "text",
    [
        "Thanks, bye",
        "No, that’s all I need today. Cheers!",
        "Ok, great.",
        "👍",
        "I'll let you know if I need anything else.",
        "Thanks for booking it. Have a lovely weekend",
        "Muchas gracias, hasta luego.",
        "好的，谢谢",
    ],
)
def test_a_closing_remark_expects_no_reply(text):
    assert is_closing_remark(text)


@pytest.mark.parametrize(
    "text",
    [
        "Yes",
        "Where is my parcel",
        "Thanks. When does it arrive?",
        "Please cancel it. Thank you!",
        "Thanks, but it still doesn't work.",
        "Thanks! I'd also like a receipt.",
        "Thanks. My order number is 1182.",
        "Thank you. Now send it to my office.",
        "Gracias, pero no funciona.",
        "谢谢，什么时候到？",
    ],
)
def test_a_request_expects_one_however_polite(text):
    assert not is_closing_remark(text)
