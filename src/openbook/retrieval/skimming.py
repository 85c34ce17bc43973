"""Cuts a passage down to what a reranker needs, to tell whether all of it is worth reading.

A reranker's time goes by the token. A skim has about a third of them, and scores much as its passage does.
"""

from openbook.language.query import content_terms
from openbook.language.terms import fold
from openbook.records import Passage

_OPENING = 8  # words
_WORTHWHILE = 0.6  # A skim that keeps more of its passage than this saves too little.


class Skimmer:
    def __init__(self, question: str) -> None:
        # A stem is the start of its words, except that "policy" has the stem "polici".
        self._stems = tuple(term.removesuffix("i") if len(term) > 3 else term for term in content_terms(question))

    def skim(self, passage: Passage) -> str | None:
        """Its headings, its opening, and the question's words with their neighbours. None if it must be read whole."""
        words = passage.text.split()
        found = [at for at, word in enumerate(words) if fold(word).lstrip("(\"'`*[").lower().startswith(self._stems)]
        kept = {*range(_OPENING), *(at + step for at in found for step in (-1, 0, 1))}
        text = f"{passage.context}\n{' '.join(word for at, word in enumerate(words) if at in kept)}".lstrip()
        # Without any of those words it was found by its meaning, which may lie anywhere in it.
        return text if found and len(text) <= _WORTHWHILE * len(passage.model_text) else None
