"""What shows only in a process of its own: exit, fork, imports and the example."""

import json
import subprocess
import sys
from http.server import ThreadingHTTPServer

from tests.db.client.relay import Handler, serving
from tests.support import ROOT


def python(*arguments, environment, typed=""):
    result = subprocess.run(
        [sys.executable, *arguments],
        env=environment,
        input=typed,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (result.returncode, "Traceback" in result.stderr) == (0, False), result.stderr
    return result


FORKING = '''
import multiprocessing, os, socket, sys, threading, time
from memory_console_client import Memory

assert not {"django", "agents", "langchain", "mcp", "openai", "pydantic"} & set(sys.modules)
memory = Memory("helper", exit_timeout=30)
resolver, looking_up, getaddrinfo = threading.Lock(), threading.Event(), socket.getaddrinfo

def look_up(*arguments, **options):
    """The C library takes a lock too, but for too short a time to aim a fork at."""
    with resolver:
        looking_up.set()
        time.sleep(0.2)
        return getaddrinfo(*arguments, **options)

socket.getaddrinfo = look_up

def say(thread):
    memory.record(thread, [{"role": "user", "content": thread}])

say("before")
looking_up.wait()
worker = multiprocessing.get_context("fork").Process(target=say, args=["worker"])
worker.start()
worker.join()
if child := os.fork():
    os.waitpid(child, 0)
say("parent" if child else "child")
'''


def test_each_process_flushes_its_own_writes_at_exit(environment, api):
    logged = python("-c", FORKING, environment=environment).stderr
    stored = {thread["thread"]: thread["turn_count"] for thread in api.items("threads")}
    assert stored == {"before": 1, "worker": 1, "child": 1, "parent": 1}, logged


def test_exit_gives_up_on_a_hung_server_and_says_what_was_lost(environment, relay):
    relay.mode = "hang"
    script = """
from memory_console_client import Memory
Memory("helper", timeout=999, exit_timeout=0.1).record("t", [{"role": "user", "content": "Psst."}])
"""
    logged = python("-c", script, environment=environment).stderr
    assert "Dropped turns" in logged
    assert "Psst" not in logged


class Model(Handler):
    """Knows only what its system prompt says."""

    def do_POST(self):
        system = json.loads(self.body())["messages"][0]["content"]
        reply = {"role": "assistant", "content": "Leeds." if "Leeds" in system else "Noted."}
        body = json.dumps({"choices": [{"message": reply}]}).encode()
        self.answer(200, body, {"Content-Type": "application/json"})


def test_the_example_remembers_between_runs(environment, api):
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), Model)) as model:
        url = f"http://127.0.0.1:{model.server_port}/v1"
        example = [ROOT / "client/examples/chat.py", "--model=any", f"--base-url={url}"]
        environment["OPENAI_API_KEY"] = "unused"
        first = python(*example, "--user=mei", environment=environment, typed="I live in Leeds.\n")
        api.wait_until(lambda: api.items("../terminal-chat/facts"))
        second = python(*example, "--user=mei", environment=environment, typed="Where do I live?\n")
    assert "agent> Noted." in first.stdout
    assert "agent> Leeds." in second.stdout
    assert [thread["turn_count"] for thread in api.items("../terminal-chat/threads")] == [2, 2]
