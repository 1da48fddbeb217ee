"""A real install: `memory-console up` in a throwaway home."""

import subprocess

import httpx

from agents_memory.tenancy.credentials import create_key, create_operator
from benchmarks.throwaway import Throwaway
from memory_console.embedded.process import is_alive
from memory_console.home import Home
from tests.postgres import connected_to
from tests.support import EVERY_SCOPE, PASSWORD, Site, eventually, run_folder

# Each client would load the certificates anew, which takes longer than many a test.
TLS = httpx.create_ssl_context()


class Install(Throwaway, Site):
    def migrated(self):
        """Skips the work of a first start, for a test that is not about it."""
        source = _migrated_home()
        # cp keeps the owner, who is not root even when we are.
        secrets = Home(self.home).folder("secrets")
        subprocess.run(["cp", "-Rp", source / "secrets/postgres", secrets], check=True)
        subprocess.run(["cp", "-Rp", source / "postgres", self.home], check=True)
        return self

    def http_client(self, kind=httpx.Client, **options):
        client = kind(**{"base_url": self.url, **options}, timeout=120, verify=TLS)
        self.callback(client.close)
        return client

    def wait_until(self, check):
        eventually(check)

    def client(self, key=None):
        return super().client(key or self.new_key("own"))

    # These two write to its database from this process, since a command takes seconds to start.
    def new_key(self, integration):
        with connected_to(self.database_url):
            return create_key(integration=integration, scopes=EVERY_SCOPE)

    def new_admin(self, name, integration=None):
        with connected_to(self.database_url):
            create_operator(name=name, password=PASSWORD, role="admin", integration=integration)


def _migrated_home():
    """Made by the first process of a run that needs it."""
    home = Home(run_folder() / "template")
    with home.lock("template"):
        if not (home.path / "postgres").exists():
            Throwaway(home.path).run("listkeys")  # any command sets up the tables
    return home.path


def survivors(processes):
    return [process for process in processes if is_alive(process)]
