"""Finds a name in a question that no hit mentions. To the models, the port of Redis is much like that of PostgreSQL."""

import difflib
from collections.abc import Sequence

from openbook.language.facts import FUNCTION_WORDS, Word, keys_of, names_in, words_of
from openbook.language.query import content_terms
from openbook.language.sentences import sentence_spans
from openbook.retrieval import Ranked

_LONG_NAME, _SHARED_START = 6, 4  # letters, as in Norway and Norwegian
_SLIP = 0.8


def stranger_in(question: str, ranked: Sequence[Ranked]) -> str | None:
    """Only the last sentence counts, since those before it may tell who is asking, and why."""
    words = words_of(question[slice(*sentence_spans(question)[-1])])
    names = [run for run in names_in(words) if any(word.kind == "name" and len(word.text) > 2 for word in run)]
    is_title_case = not any(word.text.islower() and word.key not in FUNCTION_WORDS for word in words)
    if not names or is_title_case:
        return None
    text = " ".join(
        f"{document.name} {' '.join(map(str, document.metadata.values()))} {passage.model_text}"
        for document, passage in ((hit.stored.document, hit.stored.passage) for hit in ranked)
    )
    keys, terms = keys_of(text), content_terms(text)

    def is_known(word: Word) -> bool:
        if word.key in keys or content_terms(word.key) & terms:
            return True
        if len(word.key) >= _LONG_NAME and any(key.startswith(word.key[:_SHARED_START]) for key in keys):
            return True
        return bool(difflib.get_close_matches(word.key, keys, 1, _SLIP))

    return next((" ".join(word.text for word in name) for name in names if not any(map(is_known, name))), None)
