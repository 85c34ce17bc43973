"""Copies an index from one kind of store to another. Nothing is read from its sources, or embedded, again."""

import socket
from dataclasses import replace

from openbook.errors import StoreError
from openbook.store.protocol import Store
from openbook.store.rows import vector_key

_BATCH = 2000  # passages


def copy_index(source: Store, target: Store) -> None:
    """As it is at one moment, and in one transaction, so that a failure leaves the target empty."""
    with target.turn("text", wait=0):
        with target.view() as view:
            if view.sources() or view.inventory():
                raise StoreError(f"There is an index at {target.location} already. Name a new one.")
        with source.view() as view, target.write() as writer:
            for record in view.sources():
                writer.save_source(replace(record, host=socket.gethostname()) if record.is_here else record)
            writer.save_rules(view.rules())
            if embedder := view.embedder():
                writer.use_embedder(embedder)
            for document in view.documents():
                stored = view.passages_of(document.name)
                writer.replace(document, [found.passage for found in stored], view.original(document.name))
                for start in range(0, len(stored), _BATCH):
                    batch = stored[start : start + _BATCH]
                    has_vector, vectors = view.vectors_of([found.id for found in batch])
                    keys = [vector_key(found.passage) for found, has in zip(batch, has_vector, strict=True) if has]
                    if embedder and keys:
                        writer.save_vectors(embedder.identity, keys, vectors)
            writer.save_imprints(view.imprints())
            writer.save_folders(view.folders())
    for entry in reversed(source.ledger.entries()):
        target.ledger.put(entry.kind, entry.key, entry.record, owner=entry.owner)
