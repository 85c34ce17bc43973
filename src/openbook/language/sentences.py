"""Finds where sentences end."""

import re

_END = re.compile(r"""[.!?…؟।]["'”’)\]*_]*(?:\[\w{1,3}\])*\s+|[。！？]["”’」』）]*\s*""")
_ABBREVIATION = re.compile(
    r"(?:^|[\s(\[.])(?:[^\W\d_]|Mrs?|Ms|Dr|Prof|St|Jr|Sr|Mt|Gen|Rev|Hon|vs|cf|al|ca|approx|Figs?|Eq|Nos?|Nr|Vol|pp"
    r"|Sec|Art|Inc|Ltd|Co|Corp|Jan|Feb|Aug|Sept?|Oct|Nov|Dec|bzw|vgl|ggf"
    r"|(?:[AaIi]m|vom|zum|de[mnrs]|das|Die|bis|und) \d\d?)$"  # German ordinals: am 3. Mai
)
_ORDINAL = re.compile(r"\s*\d{1,3}")


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of each sentence. Only white space lies outside them."""
    starts = [len(text) - len(text.lstrip())]
    for end in _END.finditer(text):
        if end.end() < len(text) and not (text[end.start()] == "." and _goes_on(text, starts[-1], end)):
            starts.append(end.end())
    pieces = zip(starts, [*starts[1:], len(text)], strict=True)
    return [(start, start + len(text[start:end].rstrip())) for start, end in pieces if start < end]


def _goes_on(text: str, start: int, stop: re.Match[str]) -> bool:
    before = text[max(start, stop.start() - 8) : stop.start()]
    if _ABBREVIATION.search(before) or _ORDINAL.fullmatch(text, start, stop.start()):
        return True
    # Some text is all in lower case, so a small letter alone does not prove that the sentence goes on.
    return text[stop.end()].islower() and not text[start].islower() and before.endswith(("etc", "."))
