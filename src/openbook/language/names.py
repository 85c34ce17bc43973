"""Names that a text gives to other documents and sections, and the names that those go by."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from openbook.language.terms import WHOLE_TERM, fold

_MOST_WORDS = 10
_WORD = re.compile(r"\w+")
_QUALIFIER = re.compile(r"\s*\([^()]*\)$|, .*| (?:-{1,3}|[–—]) .*")  # Mercury (planet); Paris, Texas; json --- JSON
_NUMBERING = re.compile(r"^\d{1,2}(?:\.\d+)*\.? +(?=[^\W\d])")
_LINK = re.compile(r"\]\(([^()\s#]*)(?:#([^()\s]*))?\)|\[\[([^\[\]|]+)")
_CODE = re.compile(r"`([^`\n]{3,80})`|\b(\w+[._]\w[\w.]*)")


def _key(words: list[str]) -> str:
    return WHOLE_TERM + "_".join(words).casefold()


def as_name(*names: str) -> set[str]:
    """The term for each, unless it is too short or too long to be a name."""
    spelled = (_WORD.findall(fold(name)) for name in names)
    return {_key(words) for words in spelled if len(words) <= _MOST_WORDS and len("".join(words)) > 2}


def names_of(heading: str) -> set[str]:
    """The terms under which a document or a section with this title can be looked up."""
    return as_name(heading, _QUALIFIER.sub("", heading), _NUMBERING.sub("", heading))


def path_parts(name: str) -> list[str]:
    """Of a document's name, whichever system it was indexed on."""
    return re.split(r"[/\\]", name)


def file_name(path: str) -> set[str]:
    return as_name(path_parts(path)[-1].partition(".")[0])


def mentions(text: str) -> Iterator[list[str]]:
    """For each place where a name may start: the terms to look up, the longest first.

    A name is a link's target, something written as code, or words that start with a capital.
    """
    for target, anchor, page in _LINK.findall(text):
        yield [*as_name(unquote(anchor), page), *file_name(unquote(target))]
    for quoted, dotted in _CODE.findall(text):
        yield [*as_name(quoted or dotted)]
    words = _WORD.findall(fold(text))
    for start, word in enumerate(words):
        if not word[0].islower():
            yield [_key(words[start:end]) for end in range(min(start + _MOST_WORDS, len(words)), start, -1)]
