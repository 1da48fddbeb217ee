"""Starts Chromium, and installs it first on a machine that has none."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import Error

# The shell is the same engine without the browser's own interface, which is costly to draw.
PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
QUIET_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--font-render-hinting=none",  # or words run together in screenshots
]
APT_PACKAGE = "chromium-headless-shell"


def launch_chromium(playwright):
    # Another test process may be halfway through installing it.
    with Path(__file__).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            return _launch(playwright)
        except Error as error:
            if "Executable doesn't exist" not in error.message:
                raise
        _install()
        return _launch(playwright)


def _launch(playwright):
    """With none on the PATH, Playwright looks for one that it has downloaded."""
    path = next(filter(None, map(shutil.which, PROGRAMS)), None)
    return playwright.chromium.launch(executable_path=path, args=QUIET_FLAGS)


def _install():
    _say("\nThe browser tests need Chromium, and none was found.")
    # Root is usually in a container, which lacks the libraries that a download would need.
    has_apt = os.geteuid() == 0 and shutil.which("apt-get")
    if has_apt:
        _say(f"Installing {APT_PACKAGE} with apt-get (first run only)...")
        install = ("apt-get", "install", "-y", "--no-install-recommends", APT_PACKAGE)
        if _succeeds("apt-get", "update") and _succeeds(*install):
            return
    _say("Downloading Playwright's Chromium into its cache folder (first run only)...")
    download = [sys.executable, "-m", "playwright", "install", "--only-shell", "chromium"]
    if has_apt:
        download.append("--with-deps")
    if not _succeeds(*download):
        raise RuntimeError(
            f"Chromium could not be installed. Put one of {', '.join(PROGRAMS)} on the PATH, "
            "or leave its tests out with --ignore tests/system/browser."
        )


def _succeeds(*command):
    result = subprocess.run(
        command,
        env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if result.returncode:
        _say("\n".join(["That failed:", *result.stdout.splitlines()[-10:]]))
    return result.returncode == 0


def _say(message):
    print(message, file=sys.stderr, flush=True)
