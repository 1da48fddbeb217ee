"""Runs every route, page and job at its usual size and at ten times that, and prints the ratios.

python -m benchmarks.growth
"""

import gc
import os
import sys

import django

from benchmarks.targets import Result, print_results
from benchmarks.throwaway import throwaway
from memory_console.embedded.servers import Postgres, Redis
from memory_console.home import Home
from memory_console.tuning import tune_process

USUAL = 5
# Linear work gives 10 at most, and quadratic work up to 100. The rest is room for noise.
MOST_GROWTH = 15


def compare() -> list[Result]:
    # These need Django to be set up.
    from benchmarks.growth.coverage import left_out
    from benchmarks.growth.steps import run_steps

    # The smallest size also loads the models and the templates.
    if missing := left_out(run_steps(1).reached):
        sys.exit(f"benchmarks/growth/steps.py has no step for: {', '.join(missing)}.")
    gc.freeze()  # or the step that happens to meet a full collection pays for all that is loaded
    usual, tenfold = run_steps(USUAL).milliseconds, run_steps(10 * USUAL).milliseconds
    # A queue may have had work at only one of the sizes.
    both = usual.keys() & tenfold.keys()
    return [Result(name, tenfold[name], usual[name], "ms", MOST_GROWTH) for name in both]


def main() -> None:
    with throwaway(is_started=False) as install:
        os.environ.clear()
        os.environ.update(install.environment, DJANGO_SETTINGS_MODULE="memory_console.settings")
        for server in (Postgres(Home(install.home)), Redis(Home(install.home))):
            server.choose_port()
            install.callback(server.child.stop)
            server.start()
        install.environment |= install.servers
        install.run("migrate")
        os.environ.update(install.servers)
        tune_process()
        django.setup()
        results = compare()
    print_results(sorted(results, key=lambda each: -each.ratio), "Ten times", "Usual")


if __name__ == "__main__":
    main()
