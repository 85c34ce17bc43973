"""Tells the parts of a reply that claim nothing: a label above a list, and a remark on what the documents lack."""

import re

from openbook.language.facts import keys_of, words_of
from openbook.language.query import content_terms

_SOURCES = r"(?:documents?|evidence|sources?|context|passages?|text|information)"
_SAYS_NOTHING_IS_THERE = re.compile(
    rf"\b{_SOURCES}(?: \w+)? (?:do(?:es)? ?n[o']t|never) (?:\w+ly )?"
    r"(?:say|state|mention|specify|contain|hold|provide|include|give|answer|cover|address)"
    rf"|\bno (?:information|mention) (?:about|of|on|in)\b|\bnot (?:\w+ )?in the (?:\w+ )?{_SOURCES}"
    r"|\bI (?:do ?n[o']t know|can ?not|can't|could ?n[o']t) ?(?:find|answer|\W*$)",
    re.IGNORECASE,
)
_CONTRAST = re.compile(r"(?<=[,;]) (?=(?:but|however|though|although|only that)\b)", re.IGNORECASE)
_ASSERTS = re.compile(r"\b(?:is|are|was|were|can|cannot|may|must|will|has|have|never|always)\b", re.IGNORECASE)
_ANNOUNCING = content_terms(
    "here follow following step answer summary short brief detail condition requirement rule point note key main list "
    "option apply according based document evidence source say state provided use run need"
)
_LONGEST_LABEL = 4  # words


def is_label(text: str, question: str, evidence: str) -> bool:
    """A heading or a lead-in is one if it is a few words of no statement, or only announces an answer."""
    words, known = words_of(text), keys_of(question)
    if any(word.kind in ("number", "date") and word.key not in known for word in words if not text.startswith("Step")):
        return False
    is_bare = len(words) <= _LONGEST_LABEL and not _ASSERTS.search(text)
    only_announces = content_terms(text) <= content_terms(question) | _ANNOUNCING and content_terms(text) & _ANNOUNCING
    is_quoted = text.strip("*_: ") in evidence and not _ASSERTS.search(text)
    return bool(is_bare or only_announces or is_quoted)


def says_what_is_lacking(text: str, question: str) -> bool:
    known = keys_of(question)
    has_figure = any(word.text[0].isdigit() and word.key not in known for word in words_of(text))
    return bool(_SAYS_NOTHING_IS_THERE.search(text)) and not has_figure


def hedge_and_rest(text: str) -> list[str]:
    """The two halves of "The documents do not say X, but Y.", or the text alone."""
    return _CONTRAST.split(text, 1) if _SAYS_NOTHING_IS_THERE.search(text) else [text]
