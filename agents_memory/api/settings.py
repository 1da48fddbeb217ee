from ninja import Router

from agents_memory.agents import configure_agent
from agents_memory.api.gate import ApiRequest, Key
from agents_memory.api.schemas import SettingsIn, SettingsOut
from agents_memory.models import Agent

router = Router(tags=["Settings"])


@router.get("/agents/{agent}/settings", auth=Key("read", "configure"), response=SettingsOut)
def get_settings(request: ApiRequest, agent: str) -> Agent:
    """An agent that has stored nothing yet has the defaults."""
    return request.auth.agent(agent) or Agent()


@router.patch("/agents/{agent}/settings", auth=Key("configure"), response=SettingsOut)
def change_settings(request: ApiRequest, agent: str, body: SettingsIn) -> Agent:
    """Creates the agent if it is new. A change of scope moves no facts."""
    return configure_agent(request.auth, agent=agent, **body.model_dump(exclude_unset=True))
