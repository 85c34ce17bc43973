"""Says what a text has to do with restricted ones: whether it is a copy of one, holds a part of one, or neither."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from openbook.access.holders import RUN, RUN_WITHIN, SEVERAL, Holder
from openbook.access.phrases import Hashes, Mask, Phrases, among, distinct

_MOST, _NEARLY_ALL = 0.5, 0.8
_A_FEW = 5  # phrases
_OWN_TEXT = 4  # Phrases. With fewer besides a stretch, a document is that stretch.
_RELATED, _ENOUGH = 0.3, 6
_LONGEST_NOTICE = 150  # phrases


class Finding(NamedTuple):
    is_copy: bool
    """Or else it only holds a part."""
    shared: int
    holder: Holder


class Comparison:
    """Phrases that the document's readers may read elsewhere are clear, and count for nothing."""

    def __init__(self, phrases: Phrases, is_clear: Mask) -> None:
        self._phrases, self.is_clear = phrases, is_clear
        self._held: dict[int, Mask] = {}
        self._is_first = np.zeros(len(is_clear), bool)
        self._is_first[np.unique(phrases.in_order, return_index=True)[1]] = True

    def clear(self, hashes: Hashes) -> None:
        self.is_clear |= among(self._phrases.in_order, hashes)

    def doubtful(self, holders: Sequence[Holder]) -> Mask:
        """The phrases that stand against the document."""
        found = np.zeros(len(self.is_clear), bool)
        for finding in filter(None, map(self.finding, holders)):
            found |= self._held_by(finding.holder) if finding.is_copy else self._part_of(finding.holder)
        return found & ~self.is_clear

    def finding(self, holder: Holder) -> Finding | None:
        held, size, its_size = self._held_by(holder), len(self._phrases.distinct), len(holder.hashes)
        if not (shared := self._count(held & ~self.is_clear)):
            return None
        common, rest = self._count(held), self._count(~self.is_clear)
        is_most_of_mine = common >= _MOST * size and shared >= _MOST * rest
        is_most_of_its = common >= _MOST * its_size and shared >= _MOST * (its_size - common + shared)
        # A few phrases say little, unless the two are alike as wholes.
        if (is_most_of_mine or is_most_of_its) and (shared >= SEVERAL or common >= _MOST * max(size, its_size)):
            return Finding(True, shared, holder)
        return Finding(False, shared, holder) if self._part_of(holder).any() else None

    def is_mostly_of(self, holder: Holder) -> bool:
        return self._count(self._held_by(holder)) >= _MOST * len(self._phrases.distinct)

    def clear_boilerplate(
        self, restricted: Sequence[Holder], witnesses: Sequence[Holder], newcomers: Sequence[Holder]
    ) -> None:
        """A stretch is nobody's own if it is in three unrelated documents, or is a small part that opens or ends two.

        `witnesses` are the restricted ones that did not take their text from another. Or the three may all be new,
        as on the first scan of a folder with a footer: this document, and two `newcomers`.
        """
        old, new = [each.hashes for each in witnesses], [self._phrases.distinct, *(each.hashes for each in newcomers)]
        for holder in restricted:
            # All of it, or a letterhead would make the letters that share a footer look like versions of one.
            shared = distinct(self._phrases.in_order[self._held_by(holder)])
            for stretch in [distinct(self._phrases.in_order[positions]) for positions in self._stretches(holder)]:
                having = [other.hashes for other in restricted if _has(other.hashes, stretch)]
                is_minor = len(stretch) < _MOST * min(map(len, having))
                has_own_text = all(np.count_nonzero(~among(text, shared)) >= _OWN_TEXT for text in having)
                if has_own_text and (is_minor or len(stretch) <= _LONGEST_NOTICE):
                    unrelated = _unrelated(old, stretch, shared)
                    at_an_end = sum(np.isin(witnesses[at].imprint.ends, stretch).any() for at in unrelated)
                    self.clear(_common_to([old[at] for at in unrelated], shared, 3))
                    if is_minor and at_an_end > 1:
                        self.clear(_common_to([old[at] for at in unrelated], stretch, 2))
                    self.clear(_common_to([new[at] for at in _unrelated(new, stretch, shared)], shared, 3))

    def _held_by(self, holder: Holder) -> Mask:
        if id(holder) not in self._held:
            self._held[id(holder)] = among(self._phrases.in_order, holder.hashes)
        return self._held[id(holder)]

    def _count(self, chosen: Mask) -> int:
        """Each phrase once."""
        return int(np.count_nonzero(chosen & self._is_first))

    def _part_of(self, holder: Holder) -> Mask:
        """Its stretches. Or all that they share, if one is too short for a stretch, or if both fill in one form."""
        held, sizes = self._held_by(holder), (len(self._phrases.distinct), len(holder.hashes))
        shared = self._count(found := held & ~self.is_clear)
        is_much_of_one = shared >= max(2, _NEARLY_ALL * min(sizes)) or shared >= max(_A_FEW, _MOST * min(sizes))
        if is_much_of_one or (shared >= SEVERAL and self._count(held) >= _MOST * max(sizes)):
            return found
        in_stretch = np.zeros(len(found), bool)
        for stretch in self._stretches(holder):
            in_stretch[stretch] = True
        return in_stretch

    def _stretches(self, holder: Holder) -> Iterator[np.ndarray]:
        """The positions of each."""
        positions = np.flatnonzero(self._held_by(holder) & ~self.is_clear)
        if len(positions) < RUN:
            return
        starts_run = positions[RUN - 1 :] - positions[: 1 - RUN] < RUN_WITHIN
        dense = positions[np.convolve(starts_run, np.ones(RUN, bool))]
        for stretch in np.split(dense, np.flatnonzero(np.diff(dense) > RUN_WITHIN - RUN + 1) + 1):
            if len(distinct(self._phrases.in_order[stretch])) >= RUN:  # Not one line, over and over.
                yield stretch


def _has(text: Hashes, stretch: Hashes) -> bool:
    return bool(among(stretch, text).mean() >= _NEARLY_ALL)


def _unrelated(texts: Sequence[Hashes], stretch: Hashes, shared: Hashes) -> list[int]:
    """A few that have the stretch, and text besides what is shared. Versions of one document count once."""
    found: dict[int, Hashes] = {}
    for at, text in enumerate(texts):
        if len(found) < _ENOUGH and _has(text, stretch) and len(own := text[~among(text, shared)]) >= _OWN_TEXT:
            overlaps = (among(own, other).sum() / min(len(own), len(other)) for other in found.values())
            if max(overlaps, default=0) < _RELATED:
                found[at] = own
    return list(found)


def _common_to(texts: Sequence[Hashes], stretch: Hashes, least: int) -> Hashes:
    return stretch[np.sum([among(stretch, text) for text in texts], axis=0) >= least] if texts else stretch[:0]
