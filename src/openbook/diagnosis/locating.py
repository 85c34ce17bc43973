"""Finds the passages that hold the expected evidence."""

from typing import NamedTuple

from openbook.diagnosis.matching import ENOUGH, Expected, is_called
from openbook.language.query import term_groups
from openbook.store import Stored, View

_SEARCHED = 100
_PAIRED = 10
_MOST_COPIES = 50
_BETTER_TOGETHER = 0.15


class Holders(NamedTuple):
    passages: tuple[Stored, ...] = ()
    is_split: bool = False
    """Whether the text runs from one of them into the next, so that all are needed."""
    share: float = 0

    @property
    def spots(self) -> set[tuple[str, int]]:
        return {(stored.document.name, stored.position) for stored in self.passages}


def documents_called(view: View, label: str) -> list[str]:
    return [label] if view.document(label) else sorted(name for name in view.inventory() if is_called(name, label))


def locate(view: View, expected: Expected | None, document: str | None) -> Holders:
    if document:
        candidates = [stored for name in documents_called(view, document) for stored in view.passages_of(name)]
    else:
        groups = term_groups(expected.text if expected else "", view.languages(), every_word=True)
        found = [*view.match_words(groups, _SEARCHED, need_all=True), *view.match_words(groups, _SEARCHED // 4)]
        candidates = view.passages(list(dict.fromkeys(match.id for match in found)))
    holders = _holding(view, expected, candidates) if expected else Holders(tuple(candidates), share=bool(candidates))
    # A search gives each text once, under any of the documents that have it.
    copies = (
        view.copies([stored.id for stored in holders.passages[:_SEARCHED]], _MOST_COPIES) if holders.passages else {}
    )
    others = () if holders.is_split else tuple(copy for found in copies.values() for copy in found)
    return holders._replace(passages=holders.passages + others)


def _holding(view: View, expected: Expected, candidates: list[Stored]) -> Holders:
    if literal := [stored for stored in candidates if expected.is_literally_in(stored.passage.text)]:
        return Holders(tuple(literal), share=1)
    shares = sorted(((expected.share_in(s.passage.model_text), s) for s in candidates), key=lambda pair: -pair[0])
    best = shares[0][0] if shares else 0
    for _, stored in shares[:_PAIRED]:
        for start, stop in ((0, 2), (-1, 1), (-1, 2)):
            run = view.passages_of(stored.document.name, max(stored.position + start, 0), stored.position + stop)
            share = expected.share_in(" ".join(each.passage.text[each.passage.header_end :] for each in run))
            if len(run) > 1 and (share == 1 or share >= max(ENOUGH, best + _BETTER_TOGETHER)):
                return Holders(tuple(run), is_split=True, share=share)
    return Holders(
        tuple(stored for share, stored in shares if share >= max(ENOUGH, best - 0.05)),
        share=best if best >= ENOUGH else 0,
    )
