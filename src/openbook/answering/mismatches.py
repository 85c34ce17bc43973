"""Finds a number, date, name or negation in a claim that is not the evidence's."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from openbook.language.facts import FUNCTION_WORDS, NAME_KINDS, Word, is_negated, keys_of, names_in, unit_of, words_of
from openbook.language.query import content_terms

_LONGEST_SLOT = 4  # words
_MOST_WORDS = 400
_REPEATS = 0.75  # The share of a claim's words that a sentence has in the same order, for the two to be compared.


class Sentence(NamedTuple):
    text: str
    above: str = ""
    """The title, headings and column names that it is read with."""
    origin: str = ""
    """Its document's name and date, which a claim may repeat."""


def mismatch(claim: str, nearest: Sequence[Sentence], evidence: Sequence[Sentence], *, only_digits: bool) -> str:
    """The reason, in words, or "". `nearest` are the sentences that best cover the claim, the best first."""
    words = words_of(claim)[:_MOST_WORDS]
    known = _keys(evidence)
    if only_digits:  # Other languages part their digits otherwise, and capitalize other words.
        numbers = re.findall(r"\d+(?:[.,  ']\d+)*", " ".join(part for sentence in evidence for part in sentence))
        digits = {
            part.lstrip("0") for number in numbers for part in (*re.split(r"\D", number), re.sub(r"\D", "", number))
        }
        absent = [w for w in words if w.text[0].isdigit() and re.sub(r"\D", "", w.text).lstrip("0") not in digits]
    else:
        absent = [word for word in words if word.kind in ("number", "date") and word.key not in known]
        absent += [name[-1] for name in names_in(words) if all(word.key not in known for word in name)]
    if absent:
        return f"the evidence does not have {absent[0].text}"
    if only_digits or not nearest:
        return ""
    text = " ".join(" ".join(part for sentence in evidence for part in sentence).split())
    if code := next(
        (code for code in re.findall(r"`([^`]+)`", claim) if not holds_code(text, " ".join(code.split()))), ""
    ):
        return f"the evidence does not have {code}"
    return _other_unit(words, words_of(text)) or _altered(claim, words, nearest[0]) or borrowed(claim, nearest)


def holds_code(text: str, code: str) -> bool:
    return bool(
        re.search(
            rf"(?<![\w-]){re.escape(code.removesuffix('()'))}(?![\w-])" if code[:1].isalnum() else re.escape(code), text
        )
    )


def _other_unit(words: list[Word], source: list[Word]) -> str:
    stated = {(number.key, unit_of(unit)): unit.text for number, unit in pairwise(source) if number.kind == "number"}
    for number, unit in pairwise(words):
        if (
            number.kind == "number"
            and unit_of(unit)
            and not stated.keys() & {(number.key, unit_of(unit)), (number.key, None)}
        ):
            for other in (text for (key, _), text in stated.items() if key == number.key):
                return f"the evidence has {number.text} {other} where it has {number.text} {unit.text}"
    return ""


def from_another_row(
    claim: str, nearest: Sequence[Sentence], evidence: Sequence[Sentence], about: Sequence[str]
) -> str:
    """A claim that names no row, such as "It costs 85 euros", is about the one in its heading or the question."""
    if not nearest or " | " not in nearest[0].text:
        return ""
    rows = [sentence for sentence in evidence if sentence.above == nearest[0].above and " | " in sentence.text]
    subjects = {row.text: content_terms(row.text.strip("| ").partition("|")[0]) for row in rows}
    in_rows = content_terms(claim) & content_terms(" ".join(subjects)) - content_terms(nearest[0].above)
    for text in (claim, *about):
        if named := [row for row, subject in subjects.items() if subject and subject <= content_terms(text)]:
            stray = in_rows - content_terms(" ".join(named))
            is_theirs = not stray or (text != claim and not any(term[0].isdigit() for term in stray))
            return "" if is_theirs else f"the row that it is about is: {named[0].strip('| ')}"
    return ""


def has_new_name(claim: str, evidence: Sequence[Sentence]) -> bool:
    """Even a part of one, such as a first name. That is a doubt, where a wholly new name is a mismatch."""
    names = {word.key for word in words_of(claim) if word.kind == "name"}
    return bool(names) and not names <= _keys(evidence)


def _keys(evidence: Sequence[Sentence]) -> set[str]:
    return keys_of("\n".join(dict.fromkeys(part for sentence in evidence for part in sentence)))


def repeats(claim: str, sentence: Sentence) -> bool:
    return bool(_alignment(words_of(claim)[:_MOST_WORDS], words_of(sentence.text)[:_MOST_WORDS]))


def _alignment(words: list[Word], source: list[Word]) -> SequenceMatcher[str] | None:
    matcher = SequenceMatcher(None, [word.key for word in words], [word.key for word in source], autojunk=False)
    shared = sum(block.size for block in matcher.get_matching_blocks())
    return matcher if shared and shared >= _REPEATS * (len(words) - 1) else None


def _altered(claim: str, words: list[Word], sentence: Sentence) -> str:
    """Where a claim repeats a sentence, what it puts in the place of the sentence's own facts."""
    source = words_of(sentence.text)[:_MOST_WORDS]
    if not (matcher := _alignment(words, source)):
        return ""
    blocks = matcher.get_matching_blocks()[:-1]
    added = Counter(word.key for word in words) - Counter(word.key for word in source)
    dropped = Counter(word.key for word in source) - Counter(word.key for word in words)
    for change, start, end, source_start, source_end in matcher.get_opcodes():
        ours, theirs = words[start:end], source[source_start:source_end]
        # At either end, a claim may simply stop short of the sentence.
        theirs = theirs[-len(ours) :] if start == 0 else theirs[: len(ours)] if end == len(words) else theirs
        if change == "replace" and max(len(ours), len(theirs)) <= _LONGEST_SLOT:
            new = [
                word for word in ours if word.key in added and word.key not in keys_of(" ".join(w.text for w in theirs))
            ]
            for word, other in ((word, other) for word in new for other in theirs if other.key in dropped):
                if _are_rivals(word, other):
                    return f"the evidence has {other.text} where it has {word.text}"
    spanned = source[max(blocks[0].b - 2, 0) : blocks[-1].b + blocks[-1].size]
    if len(added.keys() - FUNCTION_WORDS) <= 2 * is_negated(claim):
        if is_negated(claim) and not is_negated(sentence.text):
            return "it denies what the evidence says"
        if not is_negated(claim) and is_negated(re.sub(r"n t\b", " not", " ".join(word.text for word in spanned))):
            return "the evidence denies it"
    return ""


def _are_rivals(word: Word, other: Word) -> bool:
    if word.kind == other.kind == "opening":
        return False
    return word.kind != "plain" and (word.kind == other.kind or {word.kind, other.kind} == set(NAME_KINDS))


def borrowed(claim: str, nearest: Sequence[Sentence]) -> str:
    """A figure from another row or sentence, when the one that the claim is about has its own."""
    if not nearest:
        return ""
    words = words_of(claim)[:_MOST_WORDS]
    first, claimed = nearest[0], {word.key for word in words}
    near = keys_of("\n".join(first))
    own = [word for word in words_of(first.text) if word.kind == "number" and word.key not in claimed]
    others = (keys_of(sentence.text) for sentence in nearest[1:])
    telling = {word.key for word in words if word.kind != "number" and len(word.key) > 3} - near
    backed = near.union(*(keys for keys in others if keys & telling))
    stray = [word for word in words if word.kind == "number" and word.key not in backed]
    rivals = ((word, other) for word in stray for other in own if _is_year(word) == _is_year(other))
    return next((f"the evidence has {other.text} where it has {word.text}" for word, other in rivals), "")


def _is_year(word: Word) -> bool:
    return len(word.text) == 4 and word.text.isdigit()
