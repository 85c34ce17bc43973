"""Finds the restricted documents that a new or edited one came from, by its bytes and by all of its text."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from openbook.access.comparison import Comparison
from openbook.access.holders import Holder, Holders
from openbook.access.imprints import imprint_of, place_of, stored_passages
from openbook.access.phrases import NO_HASHES, Hashes, Phrases, among, distinct
from openbook.access.rules import EXCLUDED, HELD, Rules, lacking
from openbook.language.query import term_groups
from openbook.sources.folder import is_same_file
from openbook.store import Scope, Store, StoredDocument
from openbook.store.protocol import Imprint, Locks

_PUBLIC = Scope(frozenset(), include_put=False)
_SEARCHED = 10  # passages
_STEP = 20  # Phrases that one search speaks for.
_MOST_MISSES = 100  # Phrases. With so many that are not public, the rest would change nothing.


class Origin(NamedTuple):
    imprint: Imprint
    locks: Locks
    """Those that the document must take."""


class Origins:
    def __init__(self, store: Store, rules: Rules, imprints: Sequence[Imprint]) -> None:
        self._store, self._rules, self._holders = store, rules, Holders(imprints)
        self._by_digest: dict[str, list[Imprint]] = defaultdict(list)
        for imprint in imprints:
            self._by_digest[imprint.digest].append(imprint)
        self._kinds_of_locks = {imprint.locks for imprint in imprints}
        self._clear: dict[Locks, Hashes] = defaultdict(lambda: NO_HASHES)
        """What has turned out to be public or boilerplate, so that a footer is looked into once."""

    def add(self, imprint: Imprint) -> None:
        self._holders.add(imprint)
        self._by_digest[imprint.digest].append(imprint)
        self._kinds_of_locks.add(imprint.locks)

    def add_newcomer(self, document: StoredDocument, phrases: Phrases) -> None:
        """One that is in doubt. It restricts nothing and clears nothing, but can show a stretch to be boilerplate."""
        self._holders.add(imprint_of(document, (), phrases))

    def has_stricter_than(self, locks: Locks) -> bool:
        return any(lacking(locks, other) for other in self._kinds_of_locks)

    def shares_text(self, phrases: Phrases) -> bool:
        """With any restricted document."""
        comparison = Comparison(phrases, np.zeros(len(phrases.in_order), bool))
        holders = self._holders.like(phrases.in_order, comparison.is_clear)
        return any(holder.imprint.locks and comparison.finding(holder) for holder in holders)

    def with_same_bytes(self, document: StoredDocument, locks: Locks) -> list[Origin] | None:
        """None if the bytes do not settle it."""
        twins = [twin for twin in self._by_digest.get(document.digest, ()) if twin.name != document.name]
        if not (stricter := [twin for twin in twins if lacking(locks, twin.locks)]):
            return None
        if any(_was(twin, document) for twin in twins if twin not in stricter):
            return []
        nearest = min(stricter, key=_preference)
        return [Origin(nearest, nearest.locks)]

    def with_same_text(self, document: StoredDocument, locks: Locks, phrases: Phrases) -> list[Origin]:
        is_clear = among(phrases.in_order, self._clear[locks])
        holders = self._holders.like(phrases.in_order, is_clear)
        if not (restricted := [holder for holder in holders if lacking(locks, _passed_on(holder))]):
            return []
        comparison = Comparison(phrases, is_clear)
        newcomers = [holder for holder in holders if holder.is_current and not holder.imprint.locks]
        for holder in holders:
            is_own = not holder.is_former and _was(holder.imprint, document)
            if (is_own or (holder.is_current and holder.imprint.locks)) and not lacking(locks, holder.imprint.locks):
                comparison.clear(holder.hashes)
        doubtful = comparison.doubtful(restricted)
        if suspects := [holder for holder in restricted if doubtful.any() and comparison.finding(holder)]:
            witnesses = [h for h in restricted if h.is_current and not self._is_inheritor(h.imprint.name or "")]
            others = [holder for holder in newcomers if holder.imprint.name != document.name]
            comparison.clear_boilerplate(suspects, witnesses, others)
            self._clear_public(comparison, document, phrases, suspects)
            self._clear[locks] = distinct(self._clear[locks], phrases.in_order[doubtful & comparison.is_clear])
        return _origins_among(suspects, comparison, locks)

    def _is_inheritor(self, name: str) -> bool:
        return any(rule.inherited for rule in self._rules.at(name))

    def _clear_public(
        self, comparison: Comparison, document: StoredDocument, phrases: Phrases, restricted: Sequence[Holder]
    ) -> None:
        """Public text has no imprints, since keyword search finds it. What is not found counts as restricted."""
        with self._store.view(_PUBLIC) as view:
            comparison.clear(Phrases(stored_passages(view, document.name)).distinct)
            waiting, misses = comparison.doubtful(restricted), 0
            while misses < _MOST_MISSES and (waiting := waiting & ~comparison.is_clear).any():
                start = int(waiting.argmax())
                sought = phrases.in_order[start : start + _STEP][waiting[start : start + _STEP]]
                matches = view.match_words(term_groups(phrases.text_from(start), view.languages()), _SEARCHED)
                found = (stored for match in matches for stored in view.passages([match.id]))
                having = (s for s in found if among(sought, Phrases([s.passage]).distinct).mean() >= 0.5)
                if stored := next(having, None):
                    comparison.clear(Phrases(stored_passages(view, stored.document.name)).distinct)
                else:
                    misses += len(sought)
                    waiting[start : start + _STEP] = False


def _origins_among(restricted: list[Holder], comparison: Comparison, locks: Locks) -> list[Origin]:
    """The likeliest first. Its text is then accounted for, so a second that has only the same adds no lock."""
    origins = []
    while findings := list(filter(None, map(comparison.finding, restricted))):
        best = min(findings, key=lambda f: (not f.is_copy, -f.shared, _preference(f.holder.imprint)))
        if needed := lacking(locks, _passed_on(best.holder)):
            is_whole = best.is_copy and (EXCLUDED not in needed or comparison.is_mostly_of(best.holder))
            origins.append(Origin(best.holder.imprint, needed if is_whole else (HELD,)))
            if not is_whole:
                break
            locks += needed
        comparison.clear(best.holder.hashes)
        restricted = [finding.holder for finding in findings]
    return origins


def _passed_on(holder: Holder) -> Locks:
    return tuple(group for group in holder.imprint.locks if group != HELD)


def _preference(imprint: Imprint) -> tuple[bool, bool, int]:
    return EXCLUDED in imprint.locks, imprint.name is None, len(imprint.locks)


def _was(imprint: Imprint, document: StoredDocument) -> bool:
    """Whether the document has been in the index before, and left this imprint."""
    return imprint.name is None and (
        imprint.place == place_of(document.name) or is_same_file(document.name, document.version, imprint.version)
    )
