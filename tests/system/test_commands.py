"""What a command shows at the terminal."""

from tests.support import PASSWORD


def test_commands_refuse_bad_input_in_one_line(install, integration):
    assert "scopes" in install.run("createkey", "--integration=x", "--scopes=root", status=1).stderr
    create = ("createoperator", integration, "--role=viewer")
    assert "MEMORY_OPERATOR_PASSWORD" in install.run(*create, status=1).stderr
    assert "too short" in install.run(*create, status=1, MEMORY_OPERATOR_PASSWORD="abc").stderr
    install.run(*create, MEMORY_OPERATOR_PASSWORD=PASSWORD)
    assert "exists" in install.run(*create, status=1, MEMORY_OPERATOR_PASSWORD=PASSWORD).stderr
