"""Documents that have no source: the index keeps their originals."""

from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

from openbook.errors import NotFoundError, ReadError, UsageError
from openbook.indexing.access import labeller_of
from openbook.indexing.applying import filled
from openbook.indexing.labels import Labeller
from openbook.indexing.preparing import Preparer
from openbook.indexing.turns import text_turn, use_embedder
from openbook.indexing.workers import ReadingPool
from openbook.records import Metadata, Problem, Report
from openbook.sources.folder import digest_of
from openbook.store import Store, StoredDocument


def put(
    store: Store,
    preparer: Preparer,
    name: str,
    text: str | bytes,
    title: str | None,
    metadata: Metadata | None,
    allow: tuple[str, ...] | None,
    *,
    keeps_allow: bool = True,
) -> Report:
    with text_turn(store, [name]):
        use_embedder(store, preparer.embedder)
        with store.view() as view:
            before, labeller = view.document(name), labeller_of(view)
        if before and before.source:
            raise UsageError(f"{name} is a document of the source {before.source}. Choose another id.")
        given = dict(before.given_metadata if before and metadata is None else metadata or {})
        digest = digest_of(text.encode() if isinstance(text, str) else text)
        if "modified" not in (metadata or {}):
            same = before.given_metadata.get("modified") if before and before.digest == digest else None
            given["modified"] = same or datetime.now(UTC).isoformat(timespec="seconds")
        if title := title or (str(before.given_metadata.get("title", "")) if before else ""):
            given["title"] = title
        allow = before.allow if before and allow is None and keeps_allow else allow
        document = StoredDocument(name, None, digest=digest, given_metadata=given, allow=allow)
        document = _write(store, preparer, document, text, labeller, before)
    is_same = document == before
    return Report(
        added=(name,) if not before and (document.passages or isinstance(text, str)) else (),
        updated=(name,) if before and not is_same else (),
        unchanged=int(is_same),
        problems=(Problem(name, document.problem),) if document.problem else (),
    )


def delete(store: Store, name: str) -> Report:
    with text_turn(store, [name]):
        with store.view() as view:
            document = view.document(name)
        if not document:
            raise NotFoundError(f"There is no document with the id {name}.")
        if document.source:
            raise UsageError(f"{name} comes from the source {document.source}, and the next sync would bring it back.")
        with store.write() as writer:
            writer.delete([name])
    return Report(removed=(name,))


def cut_again(store: Store, preparer: Preparer, name: str) -> None:
    """For one that was made under another recipe."""
    with text_turn(store, [name]):
        with store.view() as view:
            document, text, labeller = view.document(name), view.original(name), labeller_of(view)
        if document and text is not None:
            _write(store, preparer, document, text, labeller, document)


def _write(
    store: Store,
    preparer: Preparer,
    document: StoredDocument,
    text: str | bytes,
    labeller: Labeller,
    before: StoredDocument | None,
) -> StoredDocument:
    if isinstance(text, str):
        prepared = preparer.prepare("text.md", text.encode(), str(document.given_metadata.get("title", "")))
    else:
        with closing(ReadingPool(preparer, len(text))) as pool:
            prepared = pool.submit(document.name, text).result()
    is_refused = isinstance(text, bytes) and not prepared.passages and (not before or before.digest != document.digest)
    if is_refused and before:
        raise ReadError(f"{document.name} {prepared.problem}. The earlier upload is kept.")
    document = labeller.labelled(filled(replace(document, recipe=preparer.recipe), prepared))
    if document != before and not is_refused:
        with store.write() as writer:
            writer.replace(document, prepared.passages, text)
    return document
