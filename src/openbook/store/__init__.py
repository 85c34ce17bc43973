"""What does the index hold, and which of it may this caller see?"""

from openbook.store.protocol import Match, Scope, SourceRecord, Store, Stored, StoredDocument, View, Writer

__all__ = ["Match", "Scope", "SourceRecord", "Store", "Stored", "StoredDocument", "View", "Writer"]
