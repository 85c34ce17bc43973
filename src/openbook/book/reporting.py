"""Turns what the store holds into the records that callers get."""

from collections.abc import Sequence

from openbook.access.advice import on_idle_rules
from openbook.access.rules import EXCLUDED, HELD
from openbook.answering.context import Evidence
from openbook.book.freshness import check_current
from openbook.indexing.troubles import held_documents, troubles
from openbook.language.detection import is_foreign
from openbook.records import Copy, Document, Hit, SourceStatus, Status
from openbook.retrieval import Ranked
from openbook.settings import DEFAULT_EMBEDDER, MULTILINGUAL_EMBEDDER
from openbook.store import Scope, SourceRecord, Store, StoredDocument, View

_MOST_COPIES = 1000


def hits_from(view: View, ranked: Sequence[Ranked]) -> list[Hit]:
    copies = view.copies([found.stored.id for found in ranked], _MOST_COPIES)
    behind = [found.stored for found in ranked] + [copy for found in copies.values() for copy in found]
    check_current(view, (stored.document for stored in behind))
    hits = []
    for found in ranked:
        passage, document = found.stored.passage, found.stored.document
        also_in = tuple(Copy(copy.document.name, copy.passage.place) for copy in copies[found.stored.id])
        place = (passage.page, passage.lines, passage.place, passage.headings)
        hits.append(
            Hit(passage.text, document.name, found.score, *place, document.metadata, also_in, found.stored.position)
        )
    return hits


def hit_of(evidence: Evidence) -> Hit:
    first, last = evidence.passages[0], evidence.passages[-1].passage
    passage = first.passage
    lines = (passage.lines[0], last.lines[1]) if passage.lines and last.lines else None
    place = passage.place if passage.place == last.place else f"{passage.place} to {last.place}"
    return Hit(
        evidence.text,
        first.document.name,
        evidence.score,
        passage.page,
        lines,
        place,
        passage.headings,
        first.document.metadata,
        passage=first.position,
    )


def document_from(stored: StoredDocument) -> Document:
    return Document(stored.name, stored.title, stored.passages, stored.metadata, stored.problem)


def notes_on(view: View, scope: Scope, offline: Sequence[SourceRecord]) -> list[str]:
    """What may have kept evidence from a search."""
    notes = [
        f"The source {source.location} is offline ({source.offline}), so it was not searched." for source in offline
    ]
    if scope.withheld:
        notes.append(
            f"{len(scope.withheld):,} changed or missing files were not searched. A sync brings them up to date."
        )
    return notes


def status_of(store: Store, view: View, *, is_whole: bool) -> Status:
    sources, counts, documents = view.sources(), view.counts(), view.document_counts()
    problems, skipped = troubles(view, sources, with_put=True)
    embedder, every_rule = view.embedder(), sorted(view.rules(), key=lambda rule: rule.path)
    rules = [rule for rule in every_rule if rule.principals not in (EXCLUDED, HELD)]
    return Status(
        index=store.location,
        format=store.format,
        embedder=embedder.name if embedder else None,
        documents=sum(documents.values()),
        put_documents=documents.get(None, 0),
        passages=counts.passages,
        without_vector=counts.without_vector,
        sources=tuple(SourceStatus(s.location, documents.get(s.location, 0), s.offline, s.as_of) for s in sources),
        problems=problems,
        skipped=skipped,
        rules=tuple(rules),
        advice=(*on_idle_rules(view, rules if is_whole else []), *_advice(view)),
        held=held_documents(every_rule),
        excluded=tuple(dict.fromkeys(rule.path for rule in every_rule if rule.principals == EXCLUDED)),
    )


def _advice(view: View) -> list[str]:
    languages, embedder = view.languages(), view.embedder()
    foreign = {name: count for name, count in languages.items() if is_foreign(name)}
    if not embedder or embedder.name != DEFAULT_EMBEDDER or sum(foreign.values()) <= 0.2 * sum(languages.values()):
        return []
    return [
        f"Much of the text is in {max(foreign, key=foreign.__getitem__).title()}, and the embedder reads only English. "
        f"To search it by meaning too: openbook sync --embedder {MULTILINGUAL_EMBEDDER}"
    ]
