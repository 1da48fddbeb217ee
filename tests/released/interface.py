"""Prints, as JSON, all that a program may rely on in the Memory Console that is installed.

It runs as a script in any release's environment, so it imports only what every release has.
`offers` has a line for each thing that exists. `requires` has, for each route, command and
function, what a caller must supply.
"""

import argparse
import contextlib
import hashlib
import importlib
import inspect
import io
import json
import re
from pathlib import Path
from unittest.mock import patch

CLIENT_MODULES = {
    "memory_console_client": None,  # all that it exports
    "memory_console_client.langchain": ["MemoryMiddleware"],
    "memory_console_client.mcp": ["memory_server"],
    "memory_console_client.openai_agents": ["MemorySession"],
}
INTERNAL_VARIABLES = {"MEMORY_CHILD"}


class Interface:
    def __init__(self):
        self.offers, self.requires = set(), {}

    def add(self, place, *details, required=None):
        self.offers.update(f"{place}: {detail}" for detail in ("exists", *details))
        if required is not None:
            self.requires[place] = sorted(required)


def add_openapi(interface, document):
    def add_schema(place, schema, is_input):
        if "$ref" in schema:
            schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        for option in schema.get("anyOf", []):
            add_schema(place, option, is_input)
        types = schema.get("type", [])
        details = [f"type {each}" for each in ([types] if isinstance(types, str) else types)]
        details += [f"value {value}" for value in schema.get("enum", [])]
        details += [f"default {schema['default']}"] if "default" in schema else []
        required = schema.get("required", [])
        if is_input:
            interface.add(place, *details, required=required if "properties" in schema else None)
        else:
            interface.add(place, *details, *(f"always has {name}" for name in required))
        for name, field in schema.get("properties", {}).items():
            add_schema(f"{place}.{name}", field, is_input)
        for key in ("items", "additionalProperties"):
            if isinstance(schema.get(key), dict):
                add_schema(f"{place}[]", schema[key], is_input)

    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route, body = f"{method.upper()} {path}", operation.get("requestBody", {})
            required = [each["name"] for each in operation["parameters"] if each["required"]]
            required += ["body"] if body.get("required") else []
            interface.add(route, f"id {operation['operationId']}", required=required)
            for each in operation["parameters"]:
                add_schema(f"{route} {each['in']} {each['name']}", each["schema"], True)
            for media, content in body.get("content", {}).items():
                add_schema(f"{route} {media}", content["schema"], True)
            for status, response in operation["responses"].items():
                interface.add(f"{route} {status}")
                for media, content in response.get("content", {}).items():
                    add_schema(f"{route} {status} {media}", content["schema"], False)


def add_routes(interface, patterns, prefix="/"):
    for each in patterns:
        path = prefix + re.sub("<[^>]+>", "*", str(each.pattern))
        if hasattr(each, "url_patterns"):
            add_routes(interface, each.url_patterns, path)
        else:
            interface.add(f"route {path}")


def add_command(interface, name, main):
    class Parsed(BaseException):
        pass

    def add_parser(parser, *_, **__):
        required, position = [], 0
        for action in parser._actions:
            flags = action.option_strings
            if not flags:
                position += 1
                flags = [f"argument {position}"]
            details = [f"takes {action.nargs}"]
            if isinstance(action.default, str | int):
                details.append(f"default {action.default!r}")
            details += [f"value {choice}" for choice in action.choices or ()]
            for flag in flags if action.help != argparse.SUPPRESS else ():
                interface.add(f"{name} {flag}", *details)
            required += flags[:1] if action.required else []
        interface.add(name, required=required)
        raise Parsed

    with (
        patch("argparse.ArgumentParser.parse_args", add_parser),
        patch("sys.argv", [*name.split(), "--help"]),
        contextlib.suppress(Parsed),
    ):
        main()


def add_commands(interface):
    from memory_console.cli import main
    from memory_console_client.mcp_command import main as mcp_main

    with patch("sys.argv", ["memory-console"]), contextlib.redirect_stdout(io.StringIO()) as usage:
        main()
    for name in re.findall(r"^  (\w+)  ", usage.getvalue(), re.MULTILINE):
        add_command(interface, f"memory-console {name}", main)
    add_command(interface, "memory-console-mcp", mcp_main)


def add_function(interface, place, function):
    required = []
    interface.add(place, "is awaited" if inspect.iscoroutinefunction(function) else "blocks")
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        details = [] if each.kind is each.KEYWORD_ONLY else [f"position {position}"]
        if each.default is not each.empty:
            details.append(f"default {each.default!r}")
        elif each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            required.append(each.name)
        interface.add(f"{place}({each.name})", *details)
    interface.add(place, required=required)


def add_client(interface):
    for module_name, names in CLIENT_MODULES.items():
        module = importlib.import_module(module_name)
        for name in names or module.__all__:
            place, thing = f"{module_name}.{name}", getattr(module, name)
            add_function(interface, place, thing)
            for member, function in inspect.getmembers(thing, inspect.isfunction):
                is_ours = function.__module__.startswith("memory_console_client")
                if is_ours and not member.startswith("_"):
                    add_function(interface, f"{place}.{member}", function)


def add_deployment(interface):
    import agents_memory
    import memory_console
    from memory_console.celery import app
    from memory_console.wsgi import application

    assert callable(application)
    app.loader.import_default_modules()
    for task in app.tasks:
        if not task.startswith("celery."):
            interface.add(f"task {task}")
    interface.add("Celery app", importlib.import_module("memory_console.scheduler").app.main)
    for package in (agents_memory, memory_console):
        for file in Path(package.__file__).parent.rglob("*.py"):
            for name in re.findall(r'"(MEMORY_[A-Z_]+|DATABASE_URL|REDIS_URL)"', file.read_text()):
                if name not in INTERNAL_VARIABLES:
                    interface.add(f"setting {name}")
    for file in Path(agents_memory.__file__).parent.glob("migrations/0*.py"):
        interface.add(f"migration {file.stem}", hashlib.sha256(file.read_bytes()).hexdigest())


def main():
    interface = Interface()
    add_commands(interface)  # which also sets Django up
    add_client(interface)
    add_deployment(interface)

    from django.test import Client
    from django.urls import get_resolver

    add_routes(interface, get_resolver().url_patterns)
    add_openapi(interface, Client(SERVER_NAME="localhost").get("/api/v1/openapi.json").json())
    print(json.dumps({"offers": sorted(interface.offers), "requires": interface.requires}))


if __name__ == "__main__":
    main()
