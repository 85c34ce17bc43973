"""Fills in the vectors of passages that are already searchable by keyword."""

import time
from collections.abc import Callable
from contextlib import ExitStack

from openbook.errors import BusyError
from openbook.models import Embedder
from openbook.records import Progress
from openbook.settings import usable_cores
from openbook.store import Store

_BATCH_SECONDS = 2  # What a crash can lose, and how long another writer may have to wait.
_MOMENT = 40  # Passages for each core: about a second and a half.


def embed_waiting(
    store: Store, embedder: Embedder, progress: Callable[[Progress], None], stop: Callable[[], bool] = lambda: False
) -> int:
    """Returns how many texts were embedded. The turn is taken for each batch, so two processes share the work."""
    embedded = done = 0
    size = 16 * usable_cores()
    with store.view() as view:
        total = view.count_without_vector()
    if total:
        progress(Progress("embedding", 0, total))
    while total and not stop():
        with ExitStack() as held:
            try:
                held.enter_context(store.turn("vectors", wait=1))
            except BusyError:  # Another process is at it. Meanwhile, this one may be told to stop.
                continue
            started = time.monotonic()
            texts, passages = _embed_batch(store, embedder, size)
        if not passages:
            progress(Progress("embedding", total, total))
            break
        embedded, done = embedded + texts, done + passages
        size = max(8, min(int(size * _BATCH_SECONDS / (time.monotonic() - started + 1e-3)), 2 * size, 32_768))
        if done < total:
            progress(Progress("embedding", done, total))
    return embedded


def embed_for_a_moment(store: Store, embedder: Embedder) -> int:
    """Finishes a small job, and leaves a large one: a few vectors among many passages would only delay the answer."""
    most = _MOMENT * min(usable_cores(), 8)
    with store.view() as view:
        if not 0 < view.count_without_vector() <= most:
            return 0
    try:
        with store.turn("vectors", wait=0):
            return _embed_batch(store, embedder, most)[0]
    except BusyError:
        return 0


def _embed_batch(store: Store, embedder: Embedder, size: int) -> tuple[int, int]:
    """How many texts were embedded, and how many passages those served."""
    with store.view() as view:
        waiting = view.without_vector(size)
        current = view.embedder()
    if not waiting or not current or current.identity != embedder.identity:
        return 0, 0
    vectors = embedder.embed_passages(list(waiting.values()))
    with store.write() as writer:
        # At least one, since the passages may have been removed meanwhile while others still wait.
        return len(waiting), max(1, writer.save_vectors(embedder.identity, list(waiting), vectors))
