import threading
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.urls import reverse

from agents_memory.common.problems import ModelUnavailable
from agents_memory.management.base import MemoryCommand
from agents_memory.search.embedders import DEFAULT_MODEL, fetch_model
from agents_memory.search.provider import distillers_model, local_model
from agents_memory.tenancy.credentials import has_admin, setup_token

DOWNLOAD_SECONDS = 120


class Command(MemoryCommand):
    help = "Migrate the database, fetch the embedding model, and print how to sign in."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--demo", action="store_true", help="load example conversations")

    def handle(self, **options: Any) -> str:
        if model := local_model():
            self._say(f"Preparing the embedding model {model}...")
            self._fetch(model, settings.MEMORY_EMBEDDING_BACKEND, "Search ranks by words")
        if not settings.MEMORY_LLM_URL and model != distillers_model():
            self._say("Preparing the distiller's model...")
            self._fetch(DEFAULT_MODEL, "auto", "Distillation waits")
        if options["demo"]:
            from agents_memory.demo import load_demo  # it brings in most of the project

            self._say("Loading the demo...")
            load_demo()
        if has_admin():
            return "Sign in there with your operator account."
        link = settings.MEMORY_ORIGIN + reverse("setup", args=[setup_token()])
        return f"Create the admin with this one-time link:\n\n  {link}"

    def _fetch(self, model: str, backend: str, meanwhile: str) -> None:
        def give_up(reason: object) -> None:
            self._say(f"{reason}\n{meanwhile} until the model can be loaded.")

        def fetch() -> None:
            try:
                fetch_model(model, backend)
            except ModelUnavailable as error:
                give_up(error)

        # A slow download must not hold up the start. The parts take it over.
        fetching = threading.Thread(target=fetch, daemon=True)
        fetching.start()
        fetching.join(DOWNLOAD_SECONDS)
        if fetching.is_alive():
            give_up("The model is still downloading.")

    def _say(self, message: str) -> None:
        self.stderr.write(message, style_func=str)
