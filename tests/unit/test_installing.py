"""What the project declares, and what scripts/setup asks pip for on each kind of machine."""

import ast
import shutil
import subprocess
import sys
import tomllib
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
OURS = ("agents_memory", "memory_console")
# Runs the script's own Python code as that machine would, and only notes what pip is asked.
PYTHON = """#!{python} -IS
import platform, sys
if sys.argv[1] == "-c":
    sys.version_info = {version}
    platform.machine, platform.mac_ver = lambda: "{machine}", lambda: ("{macos}",)
    exec(sys.argv[2])
elif "install" in sys.argv:
    print(*sys.argv[3:])
    sys.exit({failure!r})
"""


def imported_names():
    for path in (path for package in OURS for path in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module


def test_every_imported_package_is_declared():
    extra = [*PROJECT["optional-dependencies"]["sentence-transformers"], "torch"]  # it brings torch
    provided = {*OURS, *sys.stdlib_module_names, "compression"}  # which Python has from 3.14 on
    for requirement in map(Requirement, PROJECT["dependencies"] + extra):
        if not requirement.marker or requirement.marker.evaluate():
            files = metadata.distribution(requirement.name).read_text("RECORD").splitlines()
            provided |= {line.split("/")[0].split(".")[0] for line in files}
    assert {name.partition(".")[0] for name in imported_names()} - provided == set()


def set_up(folder, version, machine, macos, failure=None):
    for name in ("scripts/setup", "pyproject.toml", "client/pyproject.toml", "constraints.txt"):
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    python = folder / ".venv/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text(
        PYTHON.format(
            python=sys.executable, version=version, machine=machine, macos=macos, failure=failure
        )
    )
    python.chmod(0o755)
    return subprocess.run([folder / "scripts/setup"], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("version", "machine", "macos", "is_pinned", "has_onnx"),
    [
        ((3, 14), "x86_64", "", True, True),
        ((3, 14), "arm64", "15.1", True, True),
        ((3, 13), "arm64", "13.6", False, True),
        ((3, 13), "x86_64", "15.1", False, True),
        ((3, 14), "x86_64", "15.1", False, False),
        ((3, 15), "x86_64", "", False, False),
    ],
)
def test_only_what_is_built_for_the_machine_is_asked_for(
    tmp_path, version, machine, macos, is_pinned, has_onnx
):
    done = set_up(tmp_path, version, machine, macos)
    assert done.returncode == 0
    assert ("constraints.txt" in (tmp_path / ".venv/pip.log").read_text()) == is_pinned
    assert ("onnxruntime has no build" not in done.stderr) == has_onnx
    declared = {canonicalize_name(r.name): r for r in map(Requirement, PROJECT["dependencies"])}
    environment = {
        "python_version": "{}.{}".format(*version),
        "platform_machine": machine,
        "sys_platform": "darwin" if macos else "linux",
    }
    assert declared["onnxruntime"].marker.evaluate(environment) == has_onnx


@pytest.mark.parametrize(
    "failure",
    [
        "ERROR: No matching distribution found for onnxruntime>=1.20",
        "The conflict is caused by:\n    The user requested (constraint) onnxruntime==1.32.0",
    ],
)
def test_a_system_that_onnxruntime_is_not_built_for_is_told_so(tmp_path, failure):
    done = set_up(tmp_path, (3, 13), "x86_64", "", failure)
    assert (done.returncode, "no build for this system" in done.stderr) == (1, True)
