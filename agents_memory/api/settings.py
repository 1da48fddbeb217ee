from ninja import Router

from agents_memory.agent_settings.configure import Settings, configure_agent
from agents_memory.api.requests import ApiRequest, Key
from agents_memory.tenancy.agents import agent_or_new

router = Router(tags=["Settings"])


@router.get("/agents/{agent}/settings", auth=Key("read", "configure"), response=Settings)
def get_settings(request: ApiRequest, agent: str) -> Settings:
    """An agent that has stored nothing yet has the defaults."""
    return Settings.model_validate(agent_or_new(request.auth, agent))


@router.patch("/agents/{agent}/settings", auth=Key("configure"), response=Settings)
def change_settings(request: ApiRequest, agent: str, body: Settings) -> Settings:
    """Creates the agent if it is new. A change of scope moves no facts."""
    return Settings.model_validate(configure_agent(request.auth, agent=agent, settings=body))
