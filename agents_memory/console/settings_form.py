"""The form of an agent's settings. What each may be is said by `Settings`, as for the API."""

import json
from typing import Any

import pydantic
from django.core.exceptions import ValidationError

from agents_memory.agent_settings.configure import Settings
from agents_memory.common.problems import Invalid
from agents_memory.console.forms import (
    ConsoleForm,
    PresenceField,
    TextListField,
    VerbatimField,
    split_at_commas,
)
from agents_memory.models import Agent


class SettingsForm(ConsoleForm):
    """Has a field for every setting. Those that are not declared here pass on as text."""

    long_term = PresenceField()
    core_memory = PresenceField()
    profile_fields = VerbatimField()
    metadata_filter = VerbatimField()
    excluded_topics = TextListField()
    redact = TextListField()

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.text_settings = [name for name in Settings.model_fields if name not in self.fields]
        for name in self.text_settings:
            self.fields[name] = VerbatimField()

    @classmethod
    def showing(cls, agent: Agent) -> "SettingsForm":
        saved = {name: getattr(agent, name) for name in Settings.model_fields}
        saved["profile_fields"] = ", ".join(agent.profile_fields)
        saved["metadata_filter"] = (
            json.dumps(agent.metadata_filter) if agent.metadata_filter else ""
        )
        return cls(initial=saved)

    def clean_profile_fields(self) -> list[str]:
        return split_at_commas(self.cleaned_data["profile_fields"])

    def clean_metadata_filter(self) -> Any:
        text = self.cleaned_data["metadata_filter"].strip()
        if not text:
            return None
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            raise ValidationError('must be JSON, such as {"channel": "web"}.') from None

    def settings(self) -> Settings:
        given = dict(self.cleaned)
        # Each has an empty value too, which tells no tick from a script that does not know it.
        for name in ("excluded_topics", "redact"):
            ticked = list(filter(None, given.pop(name)))
            given |= {name: ticked} if self.was_sent(name) else {}
        for name in self.text_settings:
            if self.was_sent(name):
                # A browser sends CRLF, which would make every text of two lines look edited.
                given[name] = given[name].replace("\r\n", "\n").strip() or None
            else:
                del given[name]  # so that it stays as it is
        try:
            return Settings.model_validate(given, strict=False)
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            detail = first["msg"].replace("Input should", "must")
            raise Invalid(f"{detail}.", field=str(first["loc"][0])) from None
