"""Cuts a passage down to what a reranker needs, to tell whether all of it is worth reading.

A reranker's time goes by the token. A skim has about a third of them, and mostly scores much as its passage
does. It can miss a paraphrase, so only a search skims, and never an answer.
"""

import re

from openbook.language.query import content_terms
from openbook.language.terms import fold
from openbook.records import Passage

_OPENING = 8  # words
_WORTHWHILE = 0.6  # A skim that keeps more of its passage than this saves too little.


class Skimmer:
    def __init__(self, question: str) -> None:
        # A stem is the start of its words, except that "policy" has the stem "polici".
        stems = (term.removesuffix("i") if len(term) > 3 else term for term in content_terms(question))
        self._is_asked = re.compile(f"(?<![a-z])(?:{'|'.join(map(re.escape, stems)) or '(?!)'})").search

    def skim(self, passage: Passage) -> str | None:
        """Its headings, its opening, and the question's words with their neighbours. None if it must be read whole."""
        words = passage.text.split()
        found = [at for at, word in enumerate(words) if self._is_asked(fold(word).casefold())]
        kept = {*range(_OPENING), *(at + step for at in found for step in (-1, 0, 1))}
        text = f"{passage.context}\n{' '.join(word for at, word in enumerate(words) if at in kept)}".lstrip()
        # Without any of those words it was found by its meaning, which may lie anywhere in it.
        return text if found and len(text) <= _WORTHWHILE * len(passage.model_text) else None
