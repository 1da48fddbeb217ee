"""The outdoor shop's gear adviser, whose mistakes can each be explained and put right.

Sam is offered wool once his allergy has fallen out of context, since the agent recalls only at the
start. Priya is sent to the wrong shop, since the agent took her mother's town for hers.
"""

from agents_memory.demo.script import (
    AgentLoop,
    Corrections,
    Remember,
    ScriptedConversation,
    Tool,
    agent,
    person,
)
from agents_memory.demo.shop import INTEGRATION as INTEGRATION
from agents_memory.demo.shop import SYSTEM_PROMPT as SYSTEM_PROMPT

DAY = 24

CONVERSATIONS = [
    ScriptedConversation(
        "gear-adviser", "trip-5102", "priya@example.com", "Boots for the Peak District", 19 * DAY,
        memory=AgentLoop(),
        steps=[
            person("Which boots suit gritstone edges in winter?"),
            agent("Something stiff and waterproof. What size are you, and where would you try them on?"),
            person("A 38, wide.", Remember("boot_size", "Wears boots in size 38, wide.", "A 38, wide")),
            agent("The Ridge GTX comes in a wide 38."),
            person("Anywhere near Sheffield is fine.", Remember("town", "Shops near Sheffield.", "near Sheffield")),
            Tool("check_stock", {"item": "Ridge GTX", "size": "38W", "near": "Sheffield"}, {"Hathersage": 2}),
            agent("Our Hathersage shop has two pairs."),
        ],
    ),
    ScriptedConversation(
        "gear-adviser", "trip-5240", "priya@example.com", "Presents for the family", 11 * DAY,
        memory=AgentLoop(channel="app"),
        steps=[
            person("Can the fleece go straight to Whitby? It's a present.", Remember("town", "Shops near Whitby.", "Whitby")),
            agent("Yes, and gift wrapping is free."),
            person("And what walking shoes do you have in a 33?", Remember("boot_size", "Buys walking shoes in size 33.", "a 33")),
            agent("The Trail Junior comes in a 33, in red or blue."),
        ],
    ),
    ScriptedConversation(
        "gear-adviser", "trip-5391", "priya@example.com", "Where to try on a rucksack", 5 * DAY,
        memory=AgentLoop(),
        steps=[
            person("Which of your shops is nearest to me? I'd like to try on a rucksack."),
            Tool("find_shop", {"near": "Whitby"}, {"shop": "Scarborough", "miles": 19}),
            agent("That is our Scarborough shop, 19 miles from you."),
            person("Scarborough? Isn't there anything closer?"),
            agent("I'm sorry. Try Hathersage, which has a fitting service."),
        ],
    ),
    ScriptedConversation(
        "gear-adviser", "trip-5433", "visitor-7f3a", "A first tent", 3 * DAY,
        memory=AgentLoop(),
        signs_in_as="mei@example.com",
        steps=[
            person("I have a border collie, and I want to take her camping. Which tent?"),
            agent("One with a porch, so that she stays off your sleeping bag. The Fell 2 has a large one."),
            person("Save that for me. I'll sign in."),
            agent("It is in your basket, and will be there when you have signed in."),
        ],
    ),
    ScriptedConversation(
        "gear-adviser", "trip-5480", "mei@example.com", "What else for camping with a dog", 2 * DAY,
        memory=AgentLoop(budget=110, channel="app"),
        steps=[
            person("What else do I need for camping with the dog?"),
            agent("For a border collie: a long tether, a folding bowl and a mat. All fit in the Fell 2's porch."),
        ],
    ),
    ScriptedConversation(
        "gear-adviser", "trip-5512", "sam@example.com", "Packing for the West Highland Way", 20,
        memory=AgentLoop(recalls_until=1),
        steps=[
            person("I'm walking the West Highland Way in May, camping. I'm allergic to wool."),
            agent("Then we'll keep to synthetics. How many nights?"),
            person("Six."),
            agent("A 50-litre pack will do. Do you have a tent?"),
            person("A two-person one, 2.9 kg."),
            agent("That is heavy for one. The Solo 1 weighs 1.2 kg and has a fine mesh against midges."),
            person("Add it to the basket."),
            agent("Added. For sleeping, expect nights near 3 °C."),
            person("Down or synthetic?"),
            agent("Synthetic copes better with a week of damp. The Loch 0 weighs 1.3 kg."),
            person("Add it to the basket."),
            agent("Added. There are shops on most days, so carry food for two at most."),
            person("Do I need a water filter?"),
            agent("Yes. Many streams run through grazing land, and a squeeze filter weighs 60 g."),
            person("Add it to the basket."),
            Tool("add_to_basket", {"item": "Squeeze filter"}, {"items": 3, "total": "£412.00"}),
            agent("Added. The basket comes to £412.00."),
            person("And which socks?"),
            agent("Our **merino wool** hiking socks are the best choice against blisters."),
            person("I said I'm allergic to wool!"),
            agent("I'm sorry. The Coolmax Trek socks have no wool at all."),
        ],
    ),
]  # fmt: skip

CORRECTIONS = [
    Corrections(
        "gear-adviser",
        rejected=["Shops near Whitby."],
        kept=["Wears boots in size 38, wide."],
        checks=[
            ("priya@example.com", "Which shop is nearest to me?", "Sheffield"),
            ("sam@example.com", "And which socks?", "allergic to wool"),
            # She told the support agent, which shares no memory with this one.
            ("mei@example.com", "Which shop is nearest to me?", "Leeds"),
        ],
    )
]
