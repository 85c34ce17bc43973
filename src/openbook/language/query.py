"""Reads a typed query: the words that count, and the phrases and identifiers that must be found as typed."""

import re
from collections.abc import Collection

from openbook.language.facts import FUNCTION_WORDS
from openbook.language.terms import IN_PATH, Analyzer, fold, stemming_of

_ENGLISH = Analyzer("english")
_AROUND_A_WORD = ".,;:!?()\"'*"
_MOST_CHUNKS = 300
_PATH_WEIGHT = 0.15
# These are common in questions but rare in documents, so BM25 would take them for the subject.
_ASKING_WORDS = frozenset(
    """what what's which who whom whose when where why how do does did i i'm me my we our you your can could should
    would is are was were be been am has have had the a an of to in it its that this there and please tell
    was wer wen wem wessen wann wo warum wie welche welcher welches welchen welchem
    quel quelle quels quelles qui quoi quand pourquoi combien que cual cuales quien cuando donde como cuanto cuantos
    что кто когда где почему как какой какая какое какие каких каком какую сколько""".split()  # noqa: SIM905
)
_UNSPACED_ASKING = re.compile(
    "是?为?什么(?:时候)?|哪[些个里种一]?|是?多少|是?谁|如何|怎[么样]+|吗|[でま]すか|どのように|なぜ"
)
_QUOTED = re.compile(r'"([^"]+)"|“([^”]+)”|„([^“]+)“|«([^»]+)»')
_IDENTIFIER = re.compile(r"[A-Za-z0-9_@][-A-Za-z0-9_./:@]*(?:\+\+|#)?")
_CODE_SHAPE = re.compile(
    r"""[A-Za-z][-_./:]?\d | \d[A-Za-z]+\d | \d\.\d+\.\d      # ERR-4012, 3fa9, 3.11.7
      | \w_ | _\w | \w\w(?:\.|::)[A-Za-z_]\w | /.*\.\w | ^@\w  # snake_case, os.path, a/b.c, @scope/pkg
      | ^[a-z]+[A-Z][a-z] | [A-Za-z](?:\+\+|\#)$               # camelCase, C++""",
    re.VERBOSE,
)


def term_groups(query: str, languages: Collection[str], *, every_word: bool = False) -> list[frozenset[str]]:
    """For each thing asked for, the terms that stand for it.

    A query is too short to tell its language, so each word is stemmed as in each of the index's languages.
    """
    chunks = list(dict.fromkeys((query if every_word else _UNSPACED_ASKING.sub(" ", query)).split() or query.split()))
    if not every_word:
        quoted = " ".join(phrases(query)).split()
        chunks = [chunk for chunk in chunks if chunk in quoted or not _is_asking_word(chunk)] or chunks
    analyzers = [Analyzer(name) for name in sorted({stemming_of(language) for language in languages} or {""})]
    groups = (
        frozenset(stems)
        for chunk in chunks[:_MOST_CHUNKS]
        for stems in zip(*(analyzer.terms(chunk) for analyzer in analyzers), strict=True)
    )
    return list(dict.fromkeys(groups))[: 2 * _MOST_CHUNKS]


def content_terms(text: str) -> set[str]:
    """The English stems of the words that carry its meaning."""
    chunks = (chunk for chunk in text.split() if chunk.strip(_AROUND_A_WORD).casefold() not in FUNCTION_WORDS)
    return {term for chunk in chunks for term in _ENGLISH.terms(chunk)}


def also_in_paths(groups: list[frozenset[str]]) -> list[frozenset[str]]:
    return [*groups, *(frozenset(IN_PATH + term for term in group) for group in groups)]


def weight_of(group: frozenset[str]) -> float:
    """A path is a hint: enough to choose between like passages, too little to outweigh their text."""
    return _PATH_WEIGHT if min(group).startswith(IN_PATH) else 1


def _is_asking_word(chunk: str) -> bool:
    is_acronym = len(chunk) > 1 and chunk.isupper()  # WHO, IT
    return not is_acronym and fold(chunk).strip("¿?!.,").casefold() in _ASKING_WORDS


def phrases(query: str) -> list[str]:
    return [phrase for groups in _QUOTED.findall(query) if (phrase := "".join(groups).strip())]


def identifiers(query: str) -> list[str]:
    tokens = (token.rstrip("-./:") for token in _IDENTIFIER.findall(fold(query)))
    return list(dict.fromkeys(token for token in tokens if len(token) < 200 and _CODE_SHAPE.search(token)))


def literal_pattern(literal: str) -> re.Pattern[str]:
    """Matches the literal in folded text, in any case and across line breaks, but not inside a longer name."""
    body = r"\W+".join(map(re.escape, fold(literal).split()))
    before = r"(?<![A-Za-z0-9_])" if literal[0].isascii() and literal[0].isalnum() else ""
    after = r"(?![A-Za-z0-9_]|\.\d)" if literal[-1].isascii() and literal[-1].isalnum() else ""
    return re.compile(before + body + after, re.IGNORECASE)
