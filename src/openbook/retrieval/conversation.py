"""Makes a follow-up into a question that stands alone, without a chat model."""

import re
from collections.abc import Sequence

import numpy as np

from openbook.language.facts import words_of
from openbook.language.query import content_terms
from openbook.models import Embedder
from openbook.models.chat import Message

_TURNS = 4
_LONGEST_TURN = 600  # characters
_ELLIPSIS = re.compile(
    r"\W*(?:(?:and|but|ok(?:ay)?|so|then),? )*(?:(?:what|how) about|and|same (?:for|with)) (.+?)\W*$", re.I
)
_QUESTION = re.compile(r"\W*(?:wh\w+|how|is|are|was|were|do|does|did|can|could|may|must|should|will|would|if)\b", re.I)
_PRONOUN = re.compile(
    r"\b(?:it|its|they|them|their|he|him|his|she|her)\b"
    r"|\b(?:that|this|those|these|one|there)(?=\W*$| (?:one|is|are|cost|take|mean|work)\b)",
    re.I,
)
_DUMMY = re.compile(r"it (?:\w+ ){1,3}(?:to|that)\b", re.I)
_BARE_QUESTION = re.compile(r"\W*(?:how (?:long|much|many)|when|where|who)\W*$", re.I)
_PREPOSITION = re.compile(r"^(?:(?:the|an?|to|for|in|on|at|from|with|of|by) )+", re.I)
_WORD = re.compile(r"(?<= )[A-Z][a-z]+(?: [A-Z][a-z]+)+|\w+(?:[-'’./]\w+)*")  # "New Zealand" counts as one.
# They carry on a conversation, and are about nothing themselves.
_FILLERS = content_terms(
    "tell more much many long else again please explain exactly mean sure really thanks ok okay detail example go any"
)


def earlier_turns(history: Sequence[Message], role: str, most: int) -> list[str]:
    return [turn["content"][:_LONGEST_TURN] for turn in history if turn["role"] == role][-most:]


def subject_terms(question: str) -> set[str]:
    return content_terms(question) - _FILLERS


def standalone(question: str, history: Sequence[Message], embedder: Embedder) -> str:
    """The question itself, unless it leans on the one before."""
    previous = ""
    for turn in [*earlier_turns(history, "user", _TURNS), question]:
        previous = _resolved(turn, previous, embedder) if subject_terms(previous) else turn
    return previous


def _resolved(question: str, previous: str, embedder: Embedder) -> str:
    if (found := _ELLIPSIS.match(question)) and not _QUESTION.match(found[1]):
        return _substituted(previous, found[1], embedder)
    # In "Can I return a frame if it is painted?" and "What does it cost to fly?", it stands for nothing earlier.
    if (pronoun := _PRONOUN.search(question)) and len(subject_terms(question[: pronoun.start()])) < 2:
        is_whole = _DUMMY.match(question, pronoun.start()) and len(subject_terms(question[pronoun.end() :])) > 1
        return question if is_whole else f"{question[: pronoun.start()]}{_subject(previous)}{question[pronoun.end() :]}"
    if subject_terms(question):
        return question
    return f"{question.rstrip('?. ')} for {_subject(previous)}?" if _BARE_QUESTION.match(question) else previous


def _telling_words(text: str) -> list[re.Match[str]]:
    return [word for word in _WORD.finditer(text) if subject_terms(word[0])][:30]


def _kinds(text: str) -> set[str]:
    return {word.kind for word in words_of(f"of {text}") if word.kind != "plain"}


def _subject(previous: str) -> str:
    """Its names if it is mostly about those, or else all that it is about."""
    words = _telling_words(previous)
    names = [word[0] for word in words if word.start() and "name" in _kinds(word[0])]
    return " and ".join(names) if len(names) >= len(words) / 3 else "the " + " ".join(word[0] for word in words[:6])


def _substituted(previous: str, new: str, embedder: Embedder) -> str:
    """The Sweden of "What about Sweden?" takes the place of the word that is most like it, such as Norway."""
    if not (words := _telling_words(previous)):
        return f"{previous} {new}"
    lead = found[0].lower() if (found := _PREPOSITION.match(new)) else ""
    new = new[len(lead) :]
    vectors = embedder.embed_passages([new, *(word[0] for word in words)])
    is_same_kind = [bool(_kinds(new) & _kinds(word[0])) for word in words]
    is_led_alike = [bool(lead) and previous[: word.start()].lower().endswith(f" {lead}") for word in words]
    start, end = words[int(np.argmax(vectors[1:] @ vectors[0] + is_same_kind + np.divide(is_led_alike, 2)))].span()
    return previous[:start] + new + previous[end:]
