"""The analyzer: turns text into the terms of keyword search, for every store.

Terms never span white space, so text is analyzed one white-space-separated chunk at a time, and callers cache by chunk.
"""

import re
import threading
import unicodedata
from functools import cache, lru_cache, partial
from itertools import pairwise

import Stemmer

VERSION = f"1 snowball {Stemmer.version()} unicode {unicodedata.unidata_version}"
"""Terms that were stored under another version are made anew."""

WHOLE_TERM = "\x01"
"""A chunk that starts with this is one term as it stands. Readers let no control character through."""

IN_PATH = f"{WHOLE_TERM}/"
"""Marks the terms of a path. They count apart, or a folder named "sources" would make that word worthless."""

_LONGEST = 64
_HAN = "\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0002fa1f"
# Scripts without spaces between words, and Korean, whose particles are joined on. Pairs of letters stand in for words.
UNSPACED = f"{_HAN}\u3005\u3041-\u30fa\u30fc-\u30ff\uac00-\ud7af\u0e01-\u0eff\u1000-\u1049\u1780-\u17d3"
# Python's \w leaves out the vowel signs of Indic scripts.
_LETTER = rf"(?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"
_TOKEN = re.compile(rf"([{UNSPACED}]+)|(_*{_LETTER}+(?:(?:[-./@]|::?|_+){_LETTER}+)*_*(?:\+\+|#(?!\w))?)")
_WORD = re.compile(f"{_LETTER}+")
_SNAKE = re.compile(r"[^-./@:]*_[^-./@:]*")
_CASE_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_IS_HAN = re.compile(f"[{_HAN}]").match
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_ELISION = re.compile(r"['’]s\b|\b(?:[cdjlmnst]|qu)['’](?=\w)")
_OPTIONAL_MARKS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0670\u0640\u00ad\u200b-\u200f\u2060\ufeff]")
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "Ø": "O", "Ł": "L", "Đ": "D", "Æ": "AE", "Œ": "OE"}
    | {"‐": "-", "−": "-"}
    | {chr(zero + digit): str(digit) for zero in (0x660, 0x6F0, 0x966) for digit in range(10)}
)
_STEMMERS = {"bokmal": "norwegian", "bokmål": "norwegian"} | {name: name for name in Stemmer.algorithms()}
_PUNCTUATION = ".,;:()[]`\"'*"
_stemmer = cache(lambda language: Stemmer.Stemmer(language, 0))
_stemming = threading.Lock()  # A stemmer is not thread-safe.


def fold(text: str) -> str:
    """The text without accents, optional vowel marks, ligatures and full-width forms. Case is kept."""
    if text.isascii():
        return text
    # The short i is a letter of its own in Cyrillic, and the stemmer's endings need it.
    apart = unicodedata.normalize("NFKD", text).replace("и\u0306", "й").replace("И\u0306", "Й")
    return unicodedata.normalize("NFC", _OPTIONAL_MARKS.sub("", apart)).translate(_PLAIN_LETTERS)


def stemming_of(language: str) -> str:
    """The language whose stemmer is used. English endings do little harm where no other stemmer fits."""
    return _STEMMERS.get(language, "english")


class Analyzer:
    def __init__(self, language: str) -> None:
        self._word_terms = partial(_word_terms, stemming_of(language))

    def terms(self, chunk: str) -> list[str]:
        if chunk.startswith(WHOLE_TERM):
            return [chunk]
        bare = chunk.strip(_PUNCTUATION)
        if bare.isdigit() and bare.isascii():
            return [bare[:_LONGEST]]
        if bare.isascii() and bare.isalpha():  # Most chunks are one word.
            return [*self._word_terms(bare)]
        if not chunk.isascii() or "'" in bare or "," in bare:
            bare = _ELISION.sub("", _THOUSANDS.sub("", fold(chunk)))
        found: list[str] = []
        for unspaced, token in _TOKEN.findall(bare):
            if unspaced:
                found += _letter_pairs(unspaced)
            elif token.isalnum():
                found += self._word_terms(token)
            else:
                found += self._identifier_terms(token)
        return found

    def _identifier_terms(self, token: str) -> list[str]:
        """One such as `os.path.expand_user` is found whole, and by each of its parts."""
        words = _WORD.findall(token)
        snakes = _SNAKE.findall(token) if "_" in token and len(token) < 4 * _LONGEST else []
        wholes = [whole.casefold()[:_LONGEST] for whole in dict.fromkeys([token, *snakes])] if words != [token] else []
        return wholes + [term for word in words for term in self._word_terms(word)]


@lru_cache(50_000)
def _word_terms(stemming: str, word: str) -> tuple[str, ...]:
    parts = _CASE_PART.findall(word) if word.isascii() and len(word) < _LONGEST else []
    has_parts = len(parts) > 1 and (word.isalpha() or len(parts) <= 3)  # A hash has no meaningful ones.
    words = [word[:_LONGEST].casefold(), *(part.lower() for part in parts if has_parts and len(part) > 1)]
    with _stemming:
        return tuple(_stemmer(stemming).stemWords(words))


def _letter_pairs(run: str) -> list[str]:
    if len(run) == 1:
        return [run]
    # One Chinese character is often a whole word.
    return [*map("".join, pairwise(run)), *filter(_IS_HAN, run)]
