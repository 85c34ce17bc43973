"""What every change to an index's text begins and ends with."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from openbook.models import Embedder
from openbook.store import Store
from openbook.store.protocol import EmbedderRecord

WAIT = 600  # Seconds that a writer waits for its turn.


@contextmanager
def text_turn(
    store: Store, subjects: Collection[str] | None = None, wait: float = WAIT, *, tidy_thoroughly: bool = False
) -> Iterator[None]:
    """Whatever changes rules or labels names no subjects, so that nobody writes a document under the old ones."""
    with store.turn("text", wait, subjects):
        yield
        store.tidy(thoroughly=tidy_thoroughly)


def use_embedder(store: Store, embedder: Embedder) -> None:
    record = EmbedderRecord(embedder.name, embedder.identity)
    with store.view() as view:
        is_in_use = view.embedder() == record
    if not is_in_use:
        with store.write() as writer:
            writer.use_embedder(record)
