"""Tells the details of a customer's errand from what lasts.

"The date is 3 May" is worth keeping when a project is planned, and not when a delivery is booked.
So one classifier judges the clause, and another the conversation.
"""

import math
import re

import numpy as np

from agents_memory.facts.distillers.claim import Claim
from agents_memory.facts.distillers.local import lexicon as lx
from agents_memory.facts.distillers.local.grammar import Clause
from agents_memory.facts.distillers.local.worth import hashed_words, worth_features
from agents_memory.facts.distillers.regression import Features, probability

# The bar for lasting when it is certainly support. It falls quickly with doubt.
HIGHEST_BAR = 0.8
LEAST_SUPPORT, SURELY_SUPPORT = 0.4, 0.85
TURN_CHARACTERS = 400


def lasting(clause: Clause, claim: Claim, vector: Features) -> float:
    """The chance that, said to customer support, it matters beyond the errand in hand."""
    if _identifies(clause, claim):
        return 1
    # A filled-in form, or "the guest's name", may be of anyone.
    is_form = clause.words.count(":") + clause.words.count("-") > 1
    if is_form or (clause.words[0] == "the" and claim.concerns == "nobody"):
        return 0
    if claim.traits.slot:
        return 1
    features = worth_features(clause, claim, vector)
    return probability("lasting", features) * math.sqrt(probability("worth", features))


def _identifies(clause: Clause, claim: Claim) -> bool:
    """It gives an id, or news of the thing that has one."""
    if not lx.IDENTIFIERS.isdisjoint(clause.subject):
        return bool(claim.traits.measures or claim.traits.names)
    is_about_it = claim.traits.verb == "be" or not lx.IDENTIFIERS.isdisjoint(clause.words)
    words = clause.words if is_about_it else clause.subject
    return "email" in claim.traits.measures or any(map(lx.CODE.fullmatch, words))


def lasting_bar(turn: str, vector: Features) -> float:
    """It rises with the chance that this turn, of either side, is from a support conversation."""
    chance = probability("support", support_features(turn, vector))
    return HIGHEST_BAR * min(chance / SURELY_SUPPORT, 1) ** 2 if chance >= LEAST_SUPPORT else 0


def gist(turn: str) -> str:
    """The ends of a long turn, where it greets and asks. Its middle is often a list."""
    half = TURN_CHARACTERS // 2
    return turn if len(turn) <= TURN_CHARACTERS else f"{turn[:half]} {turn[-half:]}"


def support_features(turn: str, vector: Features) -> Features:
    words = hashed_words(re.findall(r"[a-z]+", turn.lower()))
    return np.concatenate([vector, words, [1]]).astype(np.float32)
