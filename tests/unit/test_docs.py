"""The manual's links lead somewhere, its examples run, and it lists every setting."""

import re
import shlex
import subprocess

import pytest

from memory_console.embedded.process import MARKER
from tests.support import ROOT

PAGES = ["README.md", "client/README.md", *sorted(f"docs/{p.name}" for p in ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
STARTS_OR_INSTALLS = re.compile(r"scripts/|pip install|memory-console (up|serve|restore)\b")


def examples(page, language):
    return [code for kind, code in FENCED.findall((ROOT / page).read_text()) if kind == language]


def prose(path):
    return FENCED.sub("", path.read_text())


def anchors(path):
    headings = re.findall(r"^#+ (.+)$", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES)
def test_every_link_resolves(page):
    links = re.findall(r"\]\((?!https?://)([^)]+)\)", prose(ROOT / page))
    assert [link for link in links if not resolves(ROOT / page, link)] == []


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("README.md", "Call me Alex."),
        ("docs/api.md", "Alex, in Porto."),
        ("docs/import-export.md", "Wrote 1 agent, 2 conversations"),
    ],
)
def test_the_shell_examples_run(page, printed, install, integration, tmp_path):
    for name, language in (("conversations.json", "json"), ("chats.csv", "csv")):
        (tmp_path / name).write_text(examples("docs/import-export.md", language)[0])
    script = "".join(code for code in examples(page, "sh") if not STARTS_OR_INSTALLS.search(code))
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
    assert printed in result.stdout, result.stdout


def test_every_setting_is_listed():
    code = [*ROOT.glob("memory_console/**/*.py"), *ROOT.glob("agents_memory/**/*.py")]
    read = {name for path in code for name in re.findall(r'"(MEMORY_\w+)"', path.read_text())}
    listed = re.findall(r"`(MEMORY_\w+)`", (ROOT / "docs/deployment.md").read_text())
    # The marker is how `up` knows its own children, and nobody sets it.
    assert read - {MARKER} == set(listed)
