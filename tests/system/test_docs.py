"""The manual's shell examples run."""

import re
import shlex
import subprocess

import pytest

from tests.support import ROOT

STARTS_OR_INSTALLS = re.compile(r"scripts/|pip install|memory-console (up|serve|restore)\b")


FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def examples(page, language):
    return [code for kind, code in FENCED.findall((ROOT / page).read_text()) if kind == language]


@pytest.mark.parametrize(
    ("pages", "printed"),
    [
        (["README.md"], ["Call me Alex."]),
        # The later two use the tour's key.
        (
            ["docs/tour.md", "docs/api.md", "docs/erasure.md"],
            ["allergic to wool", "Alex, in Porto.", '"removed"'],
        ),
        (["docs/import-export.md"], ["Wrote 1 agent, 2 conversations"]),
    ],
)
def test_the_shell_examples_run(pages, printed, install, integration, tmp_path):
    for name, language in (("conversations.json", "json"), ("chats.csv", "csv")):
        (tmp_path / name).write_text(examples("docs/import-export.md", language)[0])
    blocks = [code for page in pages for code in examples(page, "sh")]
    script = "".join(code for code in blocks if not STARTS_OR_INSTALLS.search(code))
    assert "memory-console" in script
    script = script.replace("http://127.0.0.1:8000", install.url).replace("acme", integration)
    commands = f"""
        memory-console() {{ {shlex.join(install.program)} "$@"; }}
        curl() {{ command curl --silent --show-error --fail-with-body --noproxy '*' "$@"; }}
    """

    result = subprocess.run(
        ["bash", "-euxo", "pipefail", "-c", commands + script],
        env=install.environment,
        cwd=tmp_path,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
    )

    assert result.returncode == 0, result.stdout + result.stderr
    assert [text for text in printed if text not in result.stdout] == [], result.stdout
