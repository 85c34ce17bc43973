"""Chooses what a model gets to read: the most evidence that fits a budget of tokens."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from openbook.retrieval import Ranked
from openbook.store import Stored, View

Count = Callable[[Sequence[str]], list[int]]
_WEAK = 10  # A hit that scores this much less than the best is more likely to mislead than to help.
_MOST_CONTINUATIONS = 4
_UNFINISHED = ("list", "table", "row", "code")
_WORD = re.compile(r"\w+(?:[.,]\d+)*|[<>=≤≥%$€£+]|-(?=\d)")
_ARTICLES = frozenset({"a", "an", "the"})


@dataclass(frozen=True)
class Evidence:
    """Neighbouring passages of one section, as one text."""

    passages: tuple[Stored, ...]
    score: float

    @property
    def text(self) -> str:
        first, *rest = (stored.passage for stored in self.passages)
        # A continued table needs its header only once.
        joined = ("\n" + p.text[p.header_end :] if p.continues else "\n\n" + p.text for p in rest)
        return first.text + "".join(joined)

    @property
    def model_text(self) -> str:
        return "\n".join(filter(None, (self.passages[0].passage.context, self.text)))


def assemble(view: View, ranked: Sequence[Ranked], budget: int, count: Count) -> list[Evidence]:
    """Best first. A hit that does not fit is passed over for smaller ones, and is never cut."""
    chosen: dict[tuple[str, int], tuple[Stored, float]] = {}
    said: list[tuple[str, str]] = []

    def take(stored: Stored, score: float) -> bool:
        nonlocal budget
        if _spot(stored) in chosen:
            return True
        [tokens] = count([stored.passage.model_text])
        if tokens <= budget:
            budget -= tokens
            chosen[_spot(stored)] = stored, score
        return _spot(stored) in chosen

    best = max((hit.model_score for hit in ranked), default=0)
    for hit in ranked:
        is_weak = hit.model_score < best - _WEAK and not hit.is_exact
        if is_weak or _is_repeat(hit.stored, said) or not take(hit.stored, hit.score):
            continue
        said.append(_gist(hit.stored))
        for step in (1, -1):
            all(take(rest, hit.score) for rest in rest_of(view, hit.stored, step))
    return sorted(_joined(chosen), key=lambda evidence: -evidence.score)


def rest_of(view: View, stored: Stored, step: int) -> Iterator[Stored]:
    """The passages after (1) or before (-1) this one that its list, table, code or introduction runs on into."""
    for _ in range(_MOST_CONTINUATIONS):
        if step < 0 and not stored.passage.continues:
            return
        if not (found := view.passages_of(stored.document.name, stored.position + step, stored.position + step + 1)):
            return
        later = (found[0] if step > 0 else stored).passage
        if not (later.continues and later.spans and later.spans[0].kind in _UNFINISHED):
            return
        yield (stored := found[0])


def _spot(stored: Stored) -> tuple[str, int]:
    return stored.document.name, stored.position


def _gist(stored: Stored) -> tuple[str, str]:
    texts = (stored.passage.context, stored.passage.text)
    context, text = (" ".join(w for w in _WORD.findall(text.casefold()) if w not in _ARTICLES) for text in texts)
    return context, f" {text} "


def _is_repeat(stored: Stored, said: list[tuple[str, str]]) -> bool:
    """One word may be the number, name or "not" that matters, so only layout and articles may differ."""
    context, text = _gist(stored)
    return any(text == other_text and context in (other_context, "") for other_context, other_text in said)


def _joined(chosen: dict[tuple[str, int], tuple[Stored, float]]) -> Iterator[Evidence]:
    run: list[tuple[Stored, float]] = []
    for spot in sorted(chosen):
        stored, last = chosen[spot][0], run[-1][0] if run else None
        if last and (_spot(last) != (spot[0], spot[1] - 1) or last.passage.headings != stored.passage.headings):
            yield Evidence(tuple(stored for stored, _ in run), max(score for _, score in run))
            run = []
        run.append(chosen[spot])
    if run:
        yield Evidence(tuple(stored for stored, _ in run), max(score for _, score in run))
