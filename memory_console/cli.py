"""The `memory-console` command: `up` and `serve` itself, and Django's commands on live servers."""

import argparse
import os
import signal
import sys
from contextlib import nullcontext, suppress
from importlib.metadata import version

from memory_console.embedded.services import STOP_SIGNALS, services
from memory_console.embedded.supervisor import up
from memory_console.embedded.watching import point_at_up
from memory_console.home import Home, load_environment
from memory_console.parts import PARTS, part_command
from memory_console.startup import StartupError, say
from memory_console.tuning import tune_process

USAGE = """\
usage: memory-console COMMAND [OPTIONS]

  up              Start the database, web server, worker and scheduler
  import          Import conversations and memories from a file or folder
  export          Write an archive, or one bucket as Markdown
  createkey       Create an API key for an agent
  listkeys        List API keys
  revokekey       Revoke an API key
  createoperator  Create an account for the console
  resetpassword   Print a one-time link that sets an operator's password
  checkrecall     Run the saved recall checks, and exit with 1 if one fails
  backup          Write everything to one file
  restore         Replace everything with a backup
  prepare         Migrate the database and fetch the embedding model
  doctor          Check each part, and say how to mend it
  serve           Run one part on outside servers, as the containers do

COMMAND --help lists its options. Django's own commands, such as changepassword, work too."""


def main() -> None:
    load_environment()
    tune_process()
    os.environ["DJANGO_SETTINGS_MODULE"] = "memory_console.settings"
    for number in STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, signal.default_int_handler)
    try:
        match sys.argv[1:]:
            case [] | ["help" | "--help" | "-h"]:
                print(USAGE)
            case ["version" | "--version"]:
                print(version("memory-console"))
            case ["up", *arguments]:
                _up(arguments)
            case ["serve", *arguments]:
                _serve(arguments)
            case arguments:
                _django_command(arguments)
    except StartupError as error:
        say(str(error))
        sys.stdout.flush()
        # After a failed download, rattler's threads can abort an interpreter that is shutting down.
        os._exit(1)
    except KeyboardInterrupt:
        sys.exit(130)


def _listening_parser(command: str, description: str) -> argparse.ArgumentParser:
    def port(value: str) -> int:
        if not 0 < int(value) < 65536:
            raise ValueError(value)
        return int(value)

    parser = argparse.ArgumentParser(f"memory-console {command}", description=description)
    parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
    parser.add_argument("--port", type=port, default=8000, help="default: %(default)s")
    return parser


def _up(arguments: list[str]) -> None:
    parser = _listening_parser("up", "Start everything. Ctrl-C stops it.")
    parser.add_argument("--demo", action="store_true", help="load example conversations")
    options = parser.parse_args(arguments)
    host = "127.0.0.1" if options.host == "localhost" else options.host
    with suppress(KeyboardInterrupt):
        up(Home.current(), host=host, port=options.port, demo=options.demo)


def _queue_names() -> list[str]:
    import django

    django.setup()
    from agents_memory.pipeline.queues import QUEUES

    return list(QUEUES)


def _serve(arguments: list[str]) -> None:
    from django.utils.functional import SimpleLazyObject

    parser = _listening_parser("serve", "Run one part in the foreground.")
    parser.add_argument("part", choices=PARTS)
    parser.add_argument(
        "--queues",
        nargs="+",
        # Lazy, so that a part which is given no queues starts without loading Django here.
        choices=SimpleLazyObject(_queue_names),
        default=[],
        metavar="QUEUE",
        help="a worker's, of %(choices)s; default: all",
    )
    options = parser.parse_args(arguments)
    if not (os.environ.get("DATABASE_URL") and os.environ.get("REDIS_URL")):
        raise StartupError("serve needs DATABASE_URL and REDIS_URL. Without them, use `up`.")
    command = part_command(
        options.part, host=options.host, port=options.port, queues=options.queues
    )
    os.execv(command[0], command)


def _django_command(arguments: list[str]) -> None:
    from django.core.management import execute_from_command_line

    asks_for_help = arguments[0] == "help" or {"--help", "-h"} & set(arguments)
    # Starting the servers would hide what the doctor is there to find.
    only_looks = arguments[0] == "doctor"
    if only_looks or arguments[0] == "resetpassword":  # whose link needs the address of `up`
        point_at_up(Home.current())
    with nullcontext() if asks_for_help or only_looks else services(Home.current()):
        try:
            execute_from_command_line(["memory-console", *arguments])
        finally:
            _close_pool()


def _close_pool() -> None:
    """Before the servers stop, or the pool would report their going as a fault."""
    from django.conf import settings
    from django.db import connection

    if settings.configured:
        connection.close()
        connection.close_pool()  # type: ignore[attr-defined]
