"""The store that several machines share: PostgreSQL with pgvector."""

from openbook.store.postgres.store import PostgresStore

__all__ = ["PostgresStore"]
