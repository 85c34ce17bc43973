"""Tells what kind of answer an English question wants."""

import re
from enum import Enum


class Wants(Enum):
    FACT = "a name, number, date or short phrase"
    STEPS = "how to do something"
    EXPLANATION = "a reason or a description"
    CONFIRMATION = "yes or no"


_STEPS = re.compile(
    r"\bhow (?:to|(?:do|can|should|would|could|does|might) (?:i|we|you|one))\b"
    r"|^(?:what(?:'s| is| are) (?:the|a) )?(?:\w+ )?(?:way|steps|procedure) (?:to|for)\b"
    r"|^(?:(?:show|give) (?:me )?)?(?:an )?example of\b|\bwhat (?:do|should) (?:i|we) do\b"
)
_EXPLANATION = re.compile(
    r"^(?:\W*)(?:explain|describe|tell me|summari[sz]e|compare|list)\b|\bwhy\b|\bdifferences? between\b"
    r"|\bhow (?:do|does|did|is|are|was|were|can|could|has|have|will|would|come)\b|\bwhat happen"
    r"|\bwhat (?:do|does) .* (?:do|mean)\W*$|\bwhat (?:is|are) .* for\W*$|\bwhen (?:should|to|would)\b"
    r"|^what(?: is| are|'s) (?!.*(?:default|est |'s | of | two | three ))(?:an? |the )?\S+(?: \S+){0,2}$"
)
_CONFIRMATION = re.compile(
    r"\W*(?:is|are|was|were|do|does|did|can|could|may|must|should|will|would|has|have|am)\b(?!.* or )"
)


def wants_of(question: str) -> Wants:
    text = " ".join(question.lower().split())[:500]
    if _STEPS.search(text):
        return Wants.STEPS
    if _CONFIRMATION.match(text):
        return Wants.CONFIRMATION
    return Wants.EXPLANATION if _EXPLANATION.search(text) else Wants.FACT
