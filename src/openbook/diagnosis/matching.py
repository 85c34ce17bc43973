"""Recognizes a text that was typed from memory: in another case and layout, with slips, or without its small words."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from openbook.configuration import suggestion
from openbook.language.facts import FUNCTION_WORDS
from openbook.language.names import path_parts
from openbook.language.terms import Analyzer, fold

ENOUGH = 0.8
"""The share of an expected text's words that must stand close together."""
_ANALYZER = Analyzer("english")
_SLIP = 0.8  # How alike a mistyped word is.


def letters(text: str) -> str:
    """Words without case, accents or punctuation, and with a space at each end."""
    words = re.findall(
        r"(?:(?<!\S)-)?\d+(?:\.\d+)+|(?<!\S)-\d+|[^\W_]+", re.sub(r"(?<=\d),(?=\d{3})", "", fold(text)).casefold()
    )
    return f" {' '.join(words)} "


@lru_cache(4096)
def _terms(text: str) -> tuple[str, ...]:
    words = letters(text).split()
    return tuple(term for word in words if word not in FUNCTION_WORDS for term in _ANALYZER.terms(word))


class Expected:
    def __init__(self, text: str) -> None:
        self.text, self._letters, self._wanted = text, letters(text), Counter(_terms(text))
        self._numbers = {term for term in self._wanted if term.isdigit()}

    def is_literally_in(self, text: str) -> bool:
        wanted = self._letters if self._letters.isascii() else self._letters.strip()  # Chinese has no gaps.
        return bool(self._letters.strip()) and wanted in letters(text)

    def share_in(self, text: str) -> float:
        """Of its words, the most that stand within a stretch not much longer than itself."""
        if self.is_literally_in(text):
            return 1
        terms = self._corrected(_terms(text))
        width, held, most = 3 * self._wanted.total() + 4, Counter[str](), 0
        count = 0
        for at, term in enumerate(terms):
            held[term] += 1
            count += held[term] <= self._wanted[term]
            if at >= width:
                count -= held[gone := terms[at - width]] <= self._wanted[gone]
                held[gone] -= 1
            most = max(most, count)
        share = 0.99 * most / max(self._wanted.total(), 1)
        # Another number is another fact, however alike the rest is.
        return share if self._numbers.issubset(terms) else min(share, ENOUGH - 0.01)

    def overlaps(self, text: str) -> bool:
        """Whether a passage or a quote holds this text, or is a good part of it, as after a change of chunking."""
        if self.share_in(text) >= ENOUGH:
            return True
        ours, theirs = _runs(self._letters), _runs(letters(text))
        return bool(ours and theirs) and len(ours & theirs) >= min(len(ours), len(theirs)) / 2

    def _corrected(self, terms: Iterable[str]) -> list[str]:
        terms = list(terms)
        if self._wanted.total() == 1:  # With no other word to go by, "Rust" would be a slip for "trust".
            return terms
        unused = [term for term in set(terms) - self._wanted.keys() if term.isalpha()]
        missing = [term for term in self._wanted.keys() - set(terms) if term.isalpha() and len(term) > 3]
        slips = {
            near: term for term in sorted(missing)[:8] for near in difflib.get_close_matches(term, unused, 1, _SLIP)
        }
        return [slips.get(term, term) for term in terms]


def _runs(words: str) -> set[tuple[str, ...]]:
    split = words.split()
    return set(zip(split, split[1:], split[2:], split[3:], strict=False))


def is_called(document: str, label: str) -> bool:
    """A label may be a document's name, or the end of its path, with or without its suffix."""
    name, label = ("/" + re.sub(r"^\.?/", "", text.strip().replace("\\", "/")).casefold() for text in (document, label))
    return name.endswith(label) or re.sub(r"\.\w+$", "", name).endswith(label)


def suggested_document(label: str, names: Iterable[str]) -> str:
    return suggestion(label, (path_parts(name)[-1] for name in names), 0.8)
