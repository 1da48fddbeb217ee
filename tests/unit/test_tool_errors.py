import pytest

from agents_memory.messages.tool_errors import reports_error


@pytest.mark.parametrize(
    "result",
    [
        "Error: no such seat",
        "Error executing tool find_seat: timed out",
        "Error invoking tool 'find_seat' with kwargs {}",
        "Error fetching the page: refused",
        "requests.exceptions.ConnectionError: refused",
        "<tool_use_error>No such file</tool_use_error>",
        "MCP error -32602: bad arguments",
        "Tool call failed",
        '{"status": "error"}',
        '{"id": 7, "status": "ERROR", "message": "No seat"}',
        '{"id": 7,\n "success": false}',
        '{"ok": false, "log": "' + "x" * 30_000 + '"}',
        """{'message': "it's full", 'seat': None, 'success': False}""",
        '{"status": "failed", "reason": "full"}',
        '{"data": null, "errors": [{"message": "No seat"}]}',
        '{"code": 500, "error": {"message": "down"}}',
        '{"result": {"status": "error"}}',
        '{"output": "Error: no such seat"}',
    ],
    ids=lambda result: result[:40],
)
def test_a_tool_says_that_it_failed(result):
    assert reports_error(result)


@pytest.mark.parametrize(
    "result",
    [
        "",
        "Error handling in Go: an introduction",
        "Error rate: 0.2%",
        "Errors: 0",
        "No error was found.",
        '{"ok": true, "error": null}',
        '{"error": [], "rows": 3}',
        '{"status": "ok", "errors": []}',
        '{"payment": "p-7", "status": "failed"}',
        '{"jobs": [{"status": "error"}, {"success": false}]}',
        '{"estimate": 4.2, "error": 0.3}',
        '{"note": "error", ' + '"a": {' * 2000,
    ],
    ids=lambda result: result[:40],
)
def test_a_result_that_only_speaks_of_errors_is_none(result):
    assert not reports_error(result)
