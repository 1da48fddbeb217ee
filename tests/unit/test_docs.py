"""Every Markdown file's links lead somewhere, and the manual lists every setting."""

import re

import pytest

from memory_console.embedded.process import MARKER
from tests.support import ROOT

# Hidden folders hold tools' files, such as the READMEs of installed packages.
FOLDERS = [path for path in ROOT.iterdir() if path.is_dir() and not path.name.startswith(".")]
PAGES = sorted(
    str(path.relative_to(ROOT))
    for path in [*ROOT.glob("*.md"), *(page for each in FOLDERS for page in each.rglob("*.md"))]
)

FENCED = re.compile(r"^```.*?^```$", re.DOTALL | re.MULTILINE)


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


def test_every_setting_is_listed():
    code = [*ROOT.glob("memory_console/**/*.py"), *ROOT.glob("agents_memory/**/*.py")]
    read = {name for path in code for name in re.findall(r'"(MEMORY_\w+)"', path.read_text())}
    listed = re.findall(r"`(MEMORY_\w+)`", (ROOT / "docs/deployment.md").read_text())
    # The marker is how `up` knows its own children, and nobody sets it.
    assert read - {MARKER} == set(listed)
