"""The numbers, dates and names in a text: what an entailment model is worst at telling apart."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import groupby
from typing import Literal, NamedTuple

from openbook.language.terms import fold

FUNCTION_WORDS = frozenset(
    """a an the of to in on at by for from with as and or but is are was were be been being has have had it its this
    that these those he she his her him they their them which who whom also than then there i we you our your my me us
    do does did so if when while such into about what how why where can could should would will""".split()  # noqa: SIM905
)
_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen""".split()  # noqa: SIM905
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()  # noqa: SIM905
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth".split()  # noqa: SIM905
_VALUES = (
    {word: value for value, word in enumerate(_SMALL)}
    | {word: 10 * value for value, word in enumerate(_TENS, 2)}
    | {word: value for value, word in enumerate(_ORDINALS, 1)}
    | {"twice": 2, "dozen": 12, "hundred": 100, "thousand": 1000, "million": 10**6, "billion": 10**9}
)
_CALENDAR = re.compile(
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?"
    r"|Nov(?:ember)?|Dec(?:ember)?|(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)days?)"
)
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_ISO_MONTH = re.compile(r"\b\d{4}-(0[1-9]|1[0-2])-\d\d")
_TOKEN = re.compile(
    rf"\d+(?:,\d{{3}}(?!\d))*(?:\.\d+)*|(?i:(?:{'|'.join(_TENS)})-(?:{'|'.join(_SMALL[1:10])})\b)|[^\W\d_]+"
)
_NEGATION = re.compile(
    r"\b(?:not(?! only)|no(?!\.)|never|cannot|neither|nor|none|nobody|nothing)\b|n['’]t\b", re.IGNORECASE
)
_EXCLUSION = re.compile(
    r"\b(?:except|exclu|exempt|without|forbid|prohibit|ban(?:s|ned)?\b|refus|fail|lack|avoid|only\b|non-|dis(?:allow|abl)"
    r"|un(?:able|less|support|avail|known|cover)|in(?:valid|eligib))",
    re.IGNORECASE,
)
_UNITS = {
    spelling: spellings.partition("/")[0]
    for spellings in """second/sec minute/min hour/hr/h day week month year/yr metre/meter kilometre/kilometer/km mile
    centimetre/centimeter/cm millimetre/millimeter/mm foot/feet/ft inch/inches gram kilogram/kg/kilo pound/lb/gbp
    litre/liter euro/eur dollar/usd cent percent kb/kilobyte mb/megabyte gb/gigabyte tb/terabyte ms/millisecond
    thousand million billion""".split()  # noqa: SIM905
    for spelling in spellings.split("/")
}
NAME_KINDS = ("name", "opening")
_AFTER_DIGITS = ("st", "nd", "rd", "th", "s")


class Word(NamedTuple):
    text: str
    key: str
    """The same however it is written: "1,500" and "1500.00", "three" and "3", "Sept." and "September"."""
    kind: Literal["number", "date", "name", "opening", "plain"]
    """An "opening" is capitalized where any word would be, so it may or may not be a name."""


def words_of(text: str) -> list[Word]:
    text, words = fold(text), list[Word]()
    for found in _TOKEN.finditer(text):
        word, lower = found[0], found[0].casefold()
        before = text[max(0, found.start() - 6) : found.start()]
        if lower in _AFTER_DIGITS and (before[-1:].isdigit() or before[-1:] in "'’"):
            continue
        if word[0].isdigit():
            words.append(Word(word, _number(word), "number"))
        elif lower.partition("-")[0] in _VALUES:
            key = str(sum(_VALUES[part] for part in lower.split("-")))
            # "One of them" and "at first" state no figure, though they do back a claim's 1.
            words.append(Word(word, key, "plain" if key == "1" or lower == "second" else "number"))
        elif _CALENDAR.fullmatch(word):
            words.append(Word(word, lower[:3], "date"))
        elif word[0].isupper() and (lower not in FUNCTION_WORDS or (len(word) > 1 and word.isupper())):
            is_first = not words or before.rstrip(" \"'“‘(*_").endswith((".", "!", "?", ":", "\n", "|"))
            words.append(Word(word, lower, "opening" if is_first and word[1:].islower() else "name"))
        else:
            words.append(Word(word, lower, "plain"))
    return words


def keys_of(text: str) -> set[str]:
    """All that a claim may take from this text: its words, the months of its dates, and its names' initials."""
    words = words_of(text)
    keys = {word.key for word in words} | {_MONTHS[int(month) - 1] for month in _ISO_MONTH.findall(text)}
    initials = "".join(w.text[0] if w.kind in NAME_KINDS else "" if w.key in FUNCTION_WORDS else " " for w in words)
    runs = (
        run[start:end]
        for run in initials.casefold().split()
        for start in range(len(run[:12]))
        for end in range(start + 2, start + 6)
    )
    return keys | set(runs)


def names_in(words: list[Word]) -> Iterator[list[Word]]:
    """Each run of capitalized words, unless it only opens a sentence."""
    runs = (list(run) for _, run in groupby(words, lambda word: word.kind in NAME_KINDS))
    return (run for run in runs if any(word.kind == "name" for word in run))


def unit_of(word: Word) -> str | None:
    return _UNITS.get(text := word.text.casefold()) or _UNITS.get(text.removesuffix("s"))


def is_negated(text: str, *, loosely: bool = False) -> bool:
    """`loosely` also counts the words that can stand for a negation, such as "excludes" and "forbidden"."""
    return bool(_NEGATION.search(text) or (loosely and _EXCLUSION.search(text)))


def _number(digits: str) -> str:
    plain = digits.replace(",", "")
    # Only cents are dropped: 3.10 may be a version, which 3.1 is not.
    whole, _, rest = plain.partition(".")
    return f"{Decimal(whole)}.{rest}" if rest.strip("0") else str(Decimal(whole))
