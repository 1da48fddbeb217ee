"""Times hand-written queries against the same queries through the ORM.

python -m benchmarks.sql
"""

import os

import django

from benchmarks.scale.__main__ import Site
from benchmarks.targets import print_results
from benchmarks.throwaway import throwaway

TURNS = 10_000


def main() -> None:
    with throwaway(is_started=False) as install:
        Site(install, TURNS)
        os.environ.update(install.environment | install.servers)
        os.environ["DJANGO_SETTINGS_MODULE"] = "memory_console.settings"
        django.setup()
        from benchmarks.sql.queries import compare  # it needs Django to be set up

        with install.paused("worker"):
            results = compare()
    print_results(results, "SQL", "ORM")


if __name__ == "__main__":
    main()
