"""Finds quoted phrases, rare identifiers and whole headings as typed. The models know nothing about ERR-4012."""

import re
from collections import Counter

from openbook.language.names import as_name
from openbook.language.query import identifiers, literal_pattern, phrases, term_groups
from openbook.language.terms import fold
from openbook.store import Match, View

# In how many passages an identifier may stand, and still come first. In a long question it is one clue among many.
_RARE, _RARE_IN_LONG_QUESTION = 8, 2
_SHORT_QUESTION = 8  # words
_TELLING_HEADING = 3  # words
_OPAQUE = re.compile(r"\d{3}|[_./:]")
_MOST_LITERALS = 8
_CHECKED = (50, 2000)


def exact_matches(view: View, query: str, k: int) -> tuple[list[Match], Counter[int]]:
    """The passages that hold such a literal and, by text id, how many of them each holds."""
    quoted = phrases(query)
    is_lookup = len(query.split()) == 1
    rare = _RARE if len(query.split()) <= _SHORT_QUESTION else _RARE_IN_LONG_QUESTION
    # A title in a long question is one clue among many, and the answer may lie where it is not named.
    is_long = len(query.split()) - len(" ".join(quoted).split()) > _SHORT_QUESTION
    demanded = [phrase for phrase in quoted if not (is_long and _is_title(phrase))]
    matches: dict[int, Match] = {}
    held: Counter[int] = Counter()
    codes = identifiers(query)
    if is_long and len(codes) > 1:  # None of them is its subject, and the models can read a short name such as EC2.
        codes = [code for code in codes if _OPAQUE.search(code)]
    for literal in [*quoted, *codes][:_MOST_LITERALS]:
        is_demanded = literal in demanded or is_lookup
        found = _holding(view, literal, max(k, rare + 1), thoroughly=literal in quoted or is_lookup)
        if is_demanded or len(found) <= rare:
            matches |= {match.text_id: match for match in found}
            held.update(match.text_id for match in found)
    if len(query.split()) >= _TELLING_HEADING:  # As in a list of frequent questions.
        headed = {m.text_id: m for found in view.match_names(as_name(query), _RARE).values() for m in found}
        matches |= headed
        held.update(headed.keys())
    return list(matches.values()), held


def _is_title(phrase: str) -> bool:
    """In title case, unlike an error message or a clause."""
    first, *rest = phrase.split()
    return all(word.istitle() for word in [first, *(word for word in rest if len(word) > 3)])


def _holding(view: View, literal: str, enough: int, *, thoroughly: bool) -> list[Match]:
    """The keyword index knows no word order, so the passages that have all of the words are read."""
    pattern = literal_pattern(literal)
    found: dict[int, Match] = {}
    # By its parts too, since `a/b.c` may stand inside `src/a/b.c`.
    for spelling in dict.fromkeys([literal, re.sub(r"[-./:@]+", " ", literal)]):
        groups, seen = term_groups(spelling, view.languages(), every_word=True), 0
        for depth in _CHECKED if thoroughly else _CHECKED[:1]:
            matches = view.match_words(groups, depth, need_all=True)[seen:]
            for match, stored in zip(matches, view.passages([match.id for match in matches]), strict=True):
                if pattern.search(fold(stored.passage.model_text)):
                    found.setdefault(match.text_id, match)
            if len(found) >= enough:
                return list(found.values())[:enough]
            if (seen := seen + len(matches)) < depth:
                break
    return list(found.values())
