"""The store that needs no server: one SQLite file holds the text, the keyword index and the vectors."""

from openbook.store.embedded.store import EmbeddedStore

__all__ = ["EmbeddedStore"]
