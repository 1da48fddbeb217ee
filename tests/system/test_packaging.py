import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit

import httpx
from packaging.requirements import Requirement

from memory_console.embedded.programs import install as install_programs
from tests.browsing import signed_in_client
from tests.support import PASSWORD, ROOT, chat, eventually, free_port
from tests.system.install import Install


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def dependencies(distribution, found, extras=()):
    for requirement in map(Requirement, distribution.requires or ()):
        marker, key = requirement.marker, (requirement.name, frozenset(requirement.extras))
        if key not in found and (
            not marker or any(marker.evaluate({"extra": e}) for e in ("", *extras))
        ):
            found[key] = metadata.distribution(requirement.name)
            dependencies(found[key], found, requirement.extras)
    return found


def test_pip_installs_it_from_git_and_it_runs_without_the_checkout_or_torch(tmp_path):
    source, venv = tmp_path / "source", tmp_path / "a venv"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Source"]):
        run(*git, *arguments)
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python"]
    run(*pip, "install", "-q", "--no-deps", f"git+file://{source}")
    shutil.rmtree(source)
    # What it declares is linked from this environment, which is minutes quicker than fetching it.
    (packages,) = venv.glob("lib/*/site-packages")
    for needed in dependencies(next(metadata.distributions(path=[str(packages)])), {}).values():
        for name in {file.parts[0] for file in needed.files} - {"..", "__pycache__"}:
            if not (packages / name).exists():
                (packages / name).symlink_to(needed.locate_file(name))
    assert not (packages / "torch").exists()

    with Install(tmp_path / "home", program=[venv / "bin/memory-console"]) as install:
        install.up("--demo")
        install.run("createoperator", "ann", "--role=viewer", MEMORY_OPERATOR_PASSWORD=PASSWORD)
        browser = signed_in_client(install, "ann")
        assert "Moving the Friday deploy" in browser.get("/").text
        assert browser.get("/static/css/base.css").status_code == 200
        key = install.run("createkey", "--integration=own").stdout
        assert install.client(key).status()["search_mode"] == "hybrid"


def compose_services(folder, **settings):
    """As Compose itself reads the file, with these settings in `.env`."""
    programs = Path(os.environ["MEMORY_PROGRAMS"]) / "compose"
    with ThreadPoolExecutor(1) as pool:  # Playwright may hold this thread's event loop
        fetching = pool.submit(install_programs, programs, ["docker-compose"], label="Compose")
    compose = fetching.result() / "docker-compose"
    secrets = dict.fromkeys(["POSTGRES_PASSWORD", "REDIS_PASSWORD", "MEMORY_SECRET_KEY"], "secret")
    lines = [f"{name}={value}\n" for name, value in (secrets | settings).items()]
    (folder / ".env").write_text("".join(lines))
    shutil.copy(ROOT / "docker-compose.yml", folder)
    return json.loads(run(compose, "config", "--format=json", cwd=folder, env={}))["services"]


def test_compose_passes_every_setting_on_to_every_part(tmp_path):
    # A container has its own folders, and no embedded servers.
    of_the_host = {"MEMORY_HOME", "MEMORY_PROGRAMS", "MEMORY_CONDA_CHANNEL", "MEMORY_UPGRADE_DAYS"}
    listed = set(re.findall(r"`(MEMORY_\w+)`", (ROOT / "docs/deployment.md").read_text()))
    services = compose_services(tmp_path, **{name: name.lower() for name in listed})
    for part in ("prepare", "web", "worker", "scheduler"):
        environment = services[part]["environment"]
        assert {name for name in listed if environment.get(name) != name.lower()} == of_the_host


def test_the_compose_file_is_valid_and_its_commands_run_the_product(install, api, tmp_path):
    services = compose_services(tmp_path)
    assert set(services) == {"postgres", "redis", "prepare", "web", "worker", "scheduler"}
    stages = [
        line.split()[-1]
        for line in (ROOT / "Dockerfile").read_text().splitlines()
        if line.startswith("FROM")
    ]
    assert {
        service["build"]["target"] for service in services.values() if "build" in service
    } == set(stages)

    # The containers' own commands and settings, on this run's servers and on loopback.
    port = str(free_port())
    local = {"0.0.0.0": "127.0.0.1", "8000": port}

    def start(name):
        environment = {key: each for key, each in services[name]["environment"].items() if each}
        assert [urlsplit(environment[url]).hostname for url in ("DATABASE_URL", "REDIS_URL")] == [
            "postgres",
            "redis",
        ]
        return subprocess.Popen(
            [*install.program, *(local.get(word, word) for word in services[name]["command"])],
            env=os.environ | environment | install.servers | {"MEMORY_HOME": str(tmp_path)},
        )

    assert start("prepare").wait() == 0
    parts = [start(name) for name in ("web", "worker", "scheduler")]
    try:
        eventually(lambda: httpx.get(f"http://127.0.0.1:{port}/healthz").status_code == 200)
        api.base_url = api.base_url.copy_with(port=int(port))
        api.append("t", chat("through the container's command"))
        api.wait_for_vectors()
        assert [part.poll() for part in parts] == [None] * 3
    finally:
        for part in parts:
            part.terminate()
            part.wait()
