"""Tells which language a text is in."""

_SAMPLE = 1500
_SURE = 0.5


def language_of(text: str) -> str:
    """Its English name in lower case, or "" when the text is too short or too odd to tell."""
    from turbohtml.detect import detect_language

    # Three samples, because a document may open with a licence, a contents list or an abstract in English.
    if len(text) > 3 * _SAMPLE:
        text = " ".join(text[len(text) * quarter // 4 :][:_SAMPLE] for quarter in (1, 2, 3))
    found = detect_language(text)
    is_sure = found.confidence >= _SURE or found.script != "Latin"
    return found.name.lower() if found.name and is_sure else ""
