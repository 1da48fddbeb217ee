"""A software team's release and on-call assistants."""

from agents_memory.demo.script import (
    CheckpointPlan,
    Remember,
    ScriptedConversation,
    Tool,
    agent,
    person,
)

INTEGRATION = "demo-platform"
SYSTEM_PROMPT = (
    "You help the platform team ship and run its services. Confirm before you change anything."
)

CONVERSATIONS = [
    ScriptedConversation(
        "deploy-helper", "slack/C04RELEASE/1718", "alex@example.com", "Moving the Friday deploy", 2,
        speaker="Alex",
        memory=CheckpointPlan(
            keeps_from=21,
            summarised=range(5, 21),
            summary="Alex is moving the billing 4.12 deploy to Friday. It includes migration 0187, "
            "which takes about 12 minutes. The rollout is a 5% canary for 30 minutes, then all "
            "regions. Priya approves. Support and finance have been told.",
        ),
        steps=[
            person("Call me Alex. I look after releases for the billing service."),
            agent("Hello Alex. What are we shipping?"),
            person("One rule first: never deploy billing after 14:00 on a Friday. Invoices run at 15:00."),
            agent("Understood: no billing deploys after 14:00 on Fridays."),
            person("Billing 4.12 was meant to go on Thursday, but QA needs another day."),
            agent("It is booked for Thursday at 10:00. Shall I look for a slot on Friday?"),
            person("yes"),
            agent("Friday has 10:00 and 16:00 free. Does the release include a migration?"),
            person("yes"),
            agent("I see `0187_split_invoice_lines`. It took about **12 minutes** on staging and holds no long locks."),
            person("Can it be rolled back?"),
            agent("Yes. It only adds a table and copies rows, so 4.11 keeps working beside it."),
            person("Good. I always want a canary first, 5% for half an hour."),
            agent("The plan is now:\n\n1. Run the migration\n2. 5% canary for 30 minutes\n3. All regions"),
            person("Who has to approve it?"),
            agent("Priya owns the change calendar this week. I have sent her the request."),
            person("Tell support and finance as well."),
            agent("Both channels have the new date and a link to the release notes."),
            person("QA just said they may run into Friday lunchtime."),
            agent("Then 10:00 is at risk. I can move it once you know."),
            person("QA will finish at 13:00. What is free after that?"),
            Tool("get_calendar", {"service": "billing", "day": "Friday"}, {"free": ["10:00", "16:00"]}),
            agent("Friday at **16:00** is free. Shall I book it?"),
            person("yes"),
            Tool("book_slot", {"release": "billing 4.12", "at": "Friday 16:00"}, {"booked": True, "change": "CHG-2291"}),
            agent("Booked for Friday at 16:00 as CHG-2291."),
            person("Wait, that's after the invoice run starts. I told you that at the beginning."),
            agent("I'm sorry, I have no record of that rule. What is the latest time that works?"),
        ],
    ),
    ScriptedConversation(
        "deploy-helper", "slack/C04RELEASE/1702", "priya@example.com", "Why is the search build red?", 7,
        speaker="Priya",
        memory=CheckpointPlan("anthropic", saved_after=6),
        steps=[
            person(
                "The search pipeline has been red since last night. Here is the end of the log:\n"
                "collected 412 items\ntests/test_ranking.py ........ passed\n"
                "tests/test_synonyms.py ....F... failed\n"
                "E   FileNotFoundError: fixtures/synonyms_de.txt\n1 failed, 411 passed in 94.2s",
                shortened_to="The search pipeline has been red since last night. [log truncated]",
            ),
            Tool("get_build", {"pipeline": "search", "run": 5531}, "Timed out after 10 s", failed=True),
            Tool("get_build", {"pipeline": "search", "run": 5531}, {"commit": "9f2c1ab", "failed": ["test_synonyms"]}),
            agent("Commit `9f2c1ab` renamed the German synonyms file, and one test still opens the old name."),
            person("Can you open a fix? I like small pull requests, one change each."),
            Tool("open_pull_request", {"title": "Use the renamed synonyms fixture"}, {"number": 884}),
            agent("Pull request 884 changes that one line."),
            person("Merge it when the checks pass."),
            agent("It will merge by itself once they do."),
            person("Is it in?"),
            agent("Yes, and the pipeline is green again."),
        ],
    ),
    ScriptedConversation(
        "deploy-helper", "slack/D07TOMAS/0931", "tomas@example.com", None, 26,
        speaker="Tomás",
        steps=[
            person("Which version of the gateway is on staging?"),
            Tool("list_deployments", {"service": "gateway"}, {"staging": "2.31.0", "production": "2.30.4"}),
            agent("Staging has **2.31.0**. Production is on 2.30.4."),
            person("Can you roll staging back to 2.30.4? Sign-in is looping."),
        ],
    ),
    ScriptedConversation(
        "deploy-helper", "slack/D07ALEX/0410", "alex@example.com", "Staging budget", 24 * 19,
        speaker="Alex",
        memory=None,
        steps=[
            person("For planning: our cloud budget for this quarter is 50k."),
            agent("Noted. Staging costs about 6k a month, so there is room for one more preview cluster."),
            person("Thanks, that's all."),
        ],
    ),
    ScriptedConversation(
        "deploy-helper", "slack/D07ALEX/0522", "alex@example.com", "Load-test cluster", 24 * 3,
        speaker="Alex",
        memory=b"state: awaiting_quota\nplan:\n  - request 40 vCPUs in eu-west\n  - create cluster loadtest-1\n  - tear down after 14 days\n",
        steps=[
            person("Our cloud budget went up to 75k, so let's build the load-test cluster."),
            agent("It needs 40 more vCPUs in eu-west. I have asked for the quota and will create the cluster when it arrives."),
            person("Tear it down after two weeks."),
            agent("It will be removed 14 days after it starts."),
        ],
    ),
    ScriptedConversation(
        "deploy-helper", "slack/D07ALEX/0301", "alex@example.com", "Getting set up", 24 * 40,
        speaker="Alex",
        memory=None,
        steps=[
            person("Some background. I live in Lisbon. My manager is Priya. Priya lives in Leeds."),
            agent("Thanks. Which database does billing use?"),
            person("Billing runs on Postgres. We deploy with Argo. I'm on call every Tuesday."),
            agent("Noted. Anything else that I should plan around?"),
            person("My daughter Noor starts school next month. Always give me times in UTC."),
            agent("I will."),
        ],
    ),
    ScriptedConversation(
        "deploy-helper", "slack/D07ALEX/0466", "alex@example.com", "A change to the rota", 24 * 9,
        speaker="Alex",
        memory=None,
        steps=[
            person("I'm not on call any more. Also, I moved to Porto last week."),
            agent("I'll send pages to the rota instead. Porto is in the same time zone, so nothing else changes."),
        ],
    ),
    ScriptedConversation(
        "on-call", "incident-4471", "priya@example.com", "Checkout latency alert", 50,
        speaker="Priya",
        memory=CheckpointPlan(
            "anthropic",
            keeps_from=9,
            summary="Checkout p95 rose to 2.8 s at 03:10. A reporting query is holding connections on "
            "the orders database. Priya agreed to stop it.",
        ),
        steps=[
            person("I've been paged for checkout latency. What's going on?"),
            agent("p95 rose from 300 ms to 2.8 s at 03:10. The error rate is flat."),
            person("Did anything deploy?"),
            agent("Nothing since 17:40 yesterday."),
            person("Look at the database."),
            agent("The orders pool is full. A reporting query has held 18 connections for 25 minutes."),
            person("Stop it. And at night, phone me instead of messaging.",
                   Remember("paging", "Priya wants a phone call, not a message, for night-time incidents.", "at night, phone me instead of messaging")),
            agent("I have stopped the query, and will phone you at night."),
            person("How does it look now?"),
            Tool("query_metrics", {"metric": "checkout.p95", "window": "5m"}, {"value_ms": 320}),
            agent("p95 is back to 320 ms. I have drafted the incident report for the morning."),
            person("Great, thanks. Good night."),
        ],
    ),
]  # fmt: skip
