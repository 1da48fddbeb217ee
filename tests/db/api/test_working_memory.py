from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import assert_problem, chat, ok


@pytest.mark.parametrize(
    ("payload", "content_type"),
    [
        (b'{ "b": 1,\n"a": 2 }', "application/json"),
        (bytes(range(256)), "application/x-www-form-urlencoded"),
        (b"--x\r\nnot a form", "multipart/form-data; boundary=x"),
        (b"<script>alert(1)</script>", "text/html"),
        (b"", "text/plain"),
    ],
)
def test_the_same_bytes_and_headers_come_back(api, payload, content_type):
    headers = {
        "Content-Type": content_type,
        "X-Iteration": "0",
        "X-Tokens": "12",
        "X-Summarised": "2-5",
    }
    saved = api.put_memory("t", content=payload, headers=headers, params={"user": "mei"})
    loaded = api.get_memory("t")
    assert loaded.content == payload
    assert {name: loaded.headers[name] for name in headers} == headers
    assert loaded.headers["ETag"] == saved.headers["ETag"]
    assert loaded.headers["Content-Disposition"] == "attachment"
    assert ok(api.get("threads/t"))["user"] == "mei"


def test_a_stale_version_is_refused(api):
    assert_problem(api.put_memory("t", content=b"0", headers={"If-Match": '"1"'}), 412)
    assert api.items("threads") == []
    first = api.put_memory("t", content=b"1", headers={"If-None-Match": "*"}).headers["ETag"]
    assert_problem(api.put_memory("t", content=b"x", headers={"If-None-Match": "*"}), 412)

    def write(n):
        return api.put_memory("t", content=b"%d" % n, headers={"If-Match": first}).status_code

    with ThreadPoolExecutor(8) as pool:
        statuses = list(pool.map(write, range(8)))
    assert sorted(statuses) == [200] + [412] * 7
    assert api.get_memory("t").content == b"%d" % statuses.index(200)


def test_clearing_it_keeps_the_transcript_and_retires_its_etag(api):
    api.append("t", chat("hi"))
    old = api.put_memory("t", content=b"1").headers["ETag"]
    assert api.delete("threads/t/working-memory").status_code == 204
    assert_problem(api.get_memory("t"), 404)
    assert len(api.turns("t")) == 1
    ok(api.put_memory("t", content=b"2"))
    assert_problem(api.put_memory("t", content=b"3", headers={"If-Match": old}), 412)


@pytest.mark.parametrize(
    ("name", "value"),
    [("X-Tokens", "many"), ("X-Iteration", "-1"), ("X-Tokens", "9" * 12), ("X-Summarised", "9-2")],
)
def test_a_bad_header_is_named(api, name, value):
    assert_problem(api.put_memory("t", content=b"x", headers={name: value}), 422, name)
