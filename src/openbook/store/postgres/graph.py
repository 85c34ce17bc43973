"""The HNSW graph over the vectors, and what a server's owner should know of it."""

import re

from openbook.store.postgres.schema import MOST_INDEXED_DIMENSIONS
from openbook.store.postgres.session import Session
from openbook.store.rows import get_meta

MOST_DIMENSIONS = 16_000  # Of pgvector's halfvec.
_SOUND_PGVECTOR = (0, 8, 4)  # Before it, vacuuming a graph can corrupt it, or fail.


def indexed_part(vector: str, dimensions: int) -> str:
    """A longer vector than the graph takes is found by its first dimensions, and then scored by all."""
    if dimensions <= MOST_INDEXED_DIMENSIONS:
        return f"{vector}::halfvec({dimensions:d})"
    return f"subvector({vector}::halfvec, 1, {MOST_INDEXED_DIMENSIONS})::halfvec({MOST_INDEXED_DIMENSIONS})"


def definition(dimensions: int) -> str:
    return f"USING hnsw (({indexed_part('embedding', dimensions)}) halfvec_ip_ops)"


def advice(db: Session, schema: str) -> list[str]:
    if not (dimensions := int(get_meta(db, "dimensions") or 0)):
        return []
    if db.execute("SELECT to_regclass(?)::text", [f'"{schema}".nearest']).fetchall() == [(None,)]:
        return [
            "The vectors have no graph, so each search compares them all. As the owner of the tables, run: "
            f'CREATE INDEX CONCURRENTLY nearest ON "{schema}".vectors {definition(dimensions)}'
        ]
    # The mends are in the library, so what counts is the version on the server's disk.
    return [
        f"pgvector {found} can corrupt the graph of vectors when it is vacuumed. Upgrade it to 0.8.4 or newer, "
        f'and then run: REINDEX INDEX CONCURRENTLY "{schema}".nearest'
        for (found,) in db.execute("SELECT default_version FROM pg_available_extensions WHERE name = 'vector'")
        if version_from(found) < _SOUND_PGVECTOR
    ]


def version_from(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text)))
