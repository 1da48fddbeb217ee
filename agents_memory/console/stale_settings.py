"""What somebody else changed while the Settings page was open. It knows no setting by name."""

import json
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from typing import Any

from agents_memory.agent_settings.configure import Settings, apply_settings
from agents_memory.models import Agent, AuditEntry


@dataclass
class TheirChange:
    name: str
    before: str
    now: str
    # What this operator has typed for the same setting, if they changed it too.
    typed: str | None


@dataclass
class Clash:
    changes: list[TheirChange]
    # Unsaved: today's settings, with this operator's own changes on top.
    merged: Agent
    latest: AuditEntry | None


def snapshot(agent: Agent) -> str:
    """The page carries this, and sends it back with the form."""
    return json.dumps({name: getattr(agent, name) for name in Settings.model_fields})


def find_clash(agent: Agent, opened: str, settings: Settings) -> Clash | None:
    """None if saving would undo nobody's change, or if there is no snapshot, as from a script."""
    before = _read(opened)
    typed = copy(agent)
    for name, value in before.items():
        setattr(typed, name, value)
    own = apply_settings(typed, settings)
    changes = [
        TheirChange(
            name,
            _in_words(value),
            _in_words(getattr(agent, name)),
            _in_words(getattr(typed, name)) if name in own else None,
        )
        for name, value in before.items()
        if getattr(agent, name) not in (value, getattr(typed, name))
    ]
    if not changes:
        return None
    merged = copy(agent)
    for name in own:
        setattr(merged, name, getattr(typed, name))
    entries = AuditEntry.objects.filter(
        integration=agent.integration_id, agent=agent.name, what__startswith="settings:"
    )
    return Clash(changes, merged, entries.order_by(*AuditEntry.LATEST_FIRST).first())


def _read(opened: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(values := json.loads(opened), dict):
            return {name: values[name] for name in Settings.model_fields if name in values}
    return {}


def _in_words(value: Any) -> str:
    match value:
        case bool():
            return "on" if value else "off"
        case None | []:
            return "none"
        case list():
            return ", ".join(map(str, value))
        case dict():
            return json.dumps(value, ensure_ascii=False)
    return str(value)
