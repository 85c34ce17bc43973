"""Opens the store that a location names."""

import re
from contextlib import closing
from pathlib import Path

from openbook.errors import UsageError
from openbook.settings import import_extra
from openbook.store.copying import copy_index
from openbook.store.embedded import EmbeddedStore
from openbook.store.protocol import Store


def is_database(location: str) -> bool:
    if "://" in location and not re.match(r"postgres(?:ql)?://", location):
        raise UsageError("An index is a folder, or a postgresql:// address.")
    return "://" in location


def open_store(location: str, *, create: bool, replica: str = "") -> Store:
    if not is_database(location):
        return EmbeddedStore(Path(location), create=create)
    import_extra("psycopg_pool", "postgres", "An index on PostgreSQL")
    from openbook.store.postgres import PostgresStore

    return PostgresStore(location, create=create, replica=replica)


def copy_to(store: Store, location: str) -> None:
    if isinstance(store, EmbeddedStore) and not is_database(location):
        store.copy_to(location)
    else:
        with closing(open_store(location, create=True)) as target:
            copy_index(store, target)
