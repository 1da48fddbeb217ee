"""`memory-console-mcp`. It is installed with or without the `mcp` extra."""

from argparse import ArgumentParser
from importlib.util import find_spec


def main() -> None:
    parser = ArgumentParser(
        prog="memory-console-mcp",
        description="Serves one person's memory over stdio. Reads MEMORY_URL and MEMORY_KEY.",
    )
    parser.add_argument("--agent", required=True)
    parser.add_argument("--user", required=True, help="the person whose memory it serves")
    parser.add_argument("--project")
    options = parser.parse_args()
    if not find_spec("mcp"):
        parser.error('it needs the mcp extra: pip install "./client[mcp]"')
    from memory_console_client.mcp import memory_server

    try:
        server = memory_server(options.agent, user=options.user, project=options.project)
    except ValueError as error:
        parser.error(str(error))
    server.run("stdio")


if __name__ == "__main__":
    main()
