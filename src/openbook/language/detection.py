"""Tells which language a text is in."""

import re

from openbook.language.facts import FUNCTION_WORDS

_SAMPLE = 6000
_SURE = 0.6
_ENGLISH = frozenset(
    {"the", "and", "of", "that", "with", "this", "are", "from", "which", "you", "be", "it", "or", "by"}
)
_FOREIGN = frozenset(
    """der die das und ist sind nicht ein eine mit für von zu im wird werden Der Das Die le les est sont une du dans
    pour et Le Les el los las es una por para con El il della che è sono não uma são het een zijn niet voor Het
    och är att og er ikke jest się nie""".split()  # noqa: SIM905
)
_SHARED = frozenset({"a", "an", "in", "so", "was", "me", "do", "as", "i", "will", "on"})  # Also words of those.
_ENGLISH_QUESTION = re.compile(r"(?i)^\W*(?:what|which|how|why|when|where|who|does)\b")
_LATIN = re.compile("[A-Za-z\u00c0-\u024f]")


def language_of(text: str) -> str:
    """Its English name in lower case, or "" when the text is too short to tell, or is no prose."""
    from turbohtml.detect import detect_language

    words = text.split()
    if sum(word in _ENGLISH for word in words) > max(1, 0.05 * len(words)):
        return "english"
    if len(text) > _SAMPLE:  # From all over, since a document may open with a licence or an abstract in English.
        text = " ".join(text[len(text) * tenth // 10 :][: _SAMPLE // 10] for tenth in range(10))
    found = detect_language(text)
    # The detector is often sure about code, logs and lists of names too, and is then wrong.
    lengths = [len(word) for word in words if word.isalpha() and word.islower()]
    is_prose = len(lengths) > 0.35 * len(words) and sum(length <= 3 for length in lengths) > 0.06 * len(words)
    is_sure = found.script != "Latin" or (is_prose and found.confidence >= _SURE)
    return found.name.lower() if found.name and is_sure else ""


def is_foreign(language: str) -> bool:
    """Whether a model that knows only English would be lost in it."""
    return language not in ("", "english")


def is_foreign_sentence(text: str) -> bool:
    """One sentence is often too short for the detector, but its smallest words tell."""
    words = re.findall(r"[^\W\d_]+", text)
    foreign, english = (sum(word in listed for word in words) for listed in (_FOREIGN, FUNCTION_WORDS - _SHARED))
    return is_in_another_script(text) or foreign > english or (not english and is_foreign(language_of(text)))


def is_english_question(text: str) -> bool:
    return bool(_ENGLISH_QUESTION.search(text))


def is_in_another_script(text: str) -> bool:
    return len(_LATIN.findall(text)) < sum(map(str.isalpha, text)) / 2
