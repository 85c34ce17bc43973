"""The stretches of a passage that can be quoted by themselves."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from openbook.answering.context import rest_of
from openbook.language.sentences import sentence_spans
from openbook.records import Span
from openbook.store import Stored, View

_ITEMS = ("list", "table", "row")
_LONGEST_PROSE = 520


@dataclass(frozen=True)
class Excerpt:
    stored: Stored
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.stored.passage.text[self.start : self.end]

    @property
    def spans(self) -> list[Span]:
        """The passage's spans, cut to the excerpt."""
        inside = (span for span in self.stored.passage.spans if span.start < self.end and self.start < span.end)
        return [span._replace(start=max(span.start, self.start), end=min(span.end, self.end)) for span in inside]

    @property
    def header(self) -> str:
        """For rows that are quoted without the top of their table: the names of its columns."""
        passage = self.stored.passage
        before = [span for span in passage.spans if span.start <= self.start]
        if not before or before[-1].kind not in ("table", "row"):
            return ""
        first = len(before) - 1
        while first and before[first - 1].kind == before[-1].kind:
            first -= 1
        if not first and passage.header_end:
            return passage.text[: passage.header_end].strip()
        return passage.text[before[first].start : before[first].end] if first < len(before) - 1 else ""

    @property
    def model_text(self) -> str:
        passage = self.stored.passage
        # A section's first passage has its headings in its text, not in its context.
        above = (passage.text[s.start : s.end] for s in passage.spans if s.kind == "heading" and s.end <= self.start)
        return "\n".join(filter(None, (passage.context, *above, self.header, self.text)))

    def overlaps(self, other: Excerpt) -> bool:
        return self.stored.id == other.stored.id and self.start < other.end and other.start < self.end


def sentences(stored: Stored) -> Iterator[Excerpt]:
    """Sentences of prose; whole rows and code blocks."""
    for span in stored.passage.spans:
        if span.kind in ("paragraph", "list"):
            for start, end in sentence_spans(stored.passage.text[span.start : span.end]):
                yield Excerpt(stored, span.start + start, span.start + end)
        else:
            yield Excerpt(stored, span.start, span.end)


def thoughts(stored: Stored) -> Iterator[Excerpt]:
    """Stretches that make sense alone: a few sentences, with the code, list or table that they lead to."""
    text, group = stored.passage.text, list[Span]()
    for span in stored.passage.spans:
        if group and not _belongs(span, group, text):
            yield from _windows(stored, group)
            group = []
        group.append(span)
    yield from _windows(stored, group) if group else ()


def _belongs(span: Span, group: list[Span], text: str) -> bool:
    last = group[-1]
    if last.kind in ("heading", "fields") or text[last.end - 1] == ":" or span.kind == "code":
        return True
    if span.kind in _ITEMS:
        return True
    # A sentence may go on after an example, and one line is too little to stand alone.
    return text[span.start].islower() if last.kind == "code" else last.end - group[0].start < 120


def _windows(stored: Stored, group: list[Span]) -> Iterator[Excerpt]:
    whole = Excerpt(stored, group[0].start, group[-1].end)
    prose = [span for span in group if span.kind == "paragraph"]
    if sum(span.end - span.start for span in prose) <= _LONGEST_PROSE:
        yield whole
        return
    parts = [part for part in sentences(stored) if part.overlaps(whole)]
    reached = 0
    for at, first in enumerate(parts):
        if first.spans[0].kind not in ("paragraph", "heading"):
            continue
        end = first.end
        for part in parts[at + 1 :]:
            if part.spans[0].kind == "paragraph" and part.end - first.start > _LONGEST_PROSE * 3 // 4:
                break
            end = part.end
        if end > reached:
            reached = end
            yield replace(first, end=end)


def completed(view: View, excerpt: Excerpt) -> list[Excerpt]:
    """The excerpt, with the rest of a list or an example that was cut off by the end of its passage."""
    found = [excerpt]
    is_open = excerpt.spans[-1].kind in ("list", "code") or excerpt.text.endswith(":")
    if is_open and excerpt.end < len(excerpt.stored.passage.text) and excerpt.text.endswith(":"):
        rest = [span for span in excerpt.stored.passage.spans if span.end > excerpt.end]
        found = [excerpt := replace(excerpt, end=_end_of_run(rest))]
    for stored in rest_of(view, excerpt.stored, 1) if is_open else ():
        if found[-1].end < len(found[-1].stored.passage.text):
            break
        found.append(Excerpt(stored, stored.passage.spans[0].start, _end_of_run(stored.passage.spans)))
    return found


def _end_of_run(spans: Sequence[Span]) -> int:
    return [*takewhile(lambda span: span.kind == spans[0].kind, spans)][-1].end


def find_words(words: str, text: str) -> tuple[int, int] | None:
    """Where a generated phrase stands in the text, whatever the model did to its case, spacing and punctuation."""
    letters = [re.escape(character) for character in words if character.isalnum()]
    if not letters:
        return None
    # The model's vocabulary lacks most letters outside ASCII, and it leaves those out.
    gap = r"[^A-Za-z0-9]{0,4}?"
    before, after = r"(?<![^\W_])(?<!\d[.,])", r"[^\x00-\x7f\W]*(?![^\W_])(?![.,]\d)"
    for pattern in (re.escape(words.strip()), gap.join(letters)):
        if found := re.search(before + pattern + after, text, re.IGNORECASE):
            return found.span()
    return None
