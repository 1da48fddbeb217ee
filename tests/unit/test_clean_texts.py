"""What the console remembers of its search for secrets never hides one."""

from agents_memory.console.clean_texts import secrets_in


def test_a_clean_text_is_searched_again_as_the_answer_to_another_question():
    for _ in range(2):
        assert secrets_in("4821", asked="Which room are you in?") == []
        assert secrets_in("4821", asked="What is your PIN?") == [(0, 4)]
