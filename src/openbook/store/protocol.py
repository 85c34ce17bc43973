"""What openbook needs of a place that keeps an index."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple, Protocol

from openbook.models import Vectors
from openbook.records import Metadata, Passage, Problem, Rule
from openbook.store.filters import Condition

Group = tuple[str, ...]
Locks = tuple[Group, ...]
"""Who may see a document: a caller needs one principal out of each of these groups."""
TermGroups = Sequence[frozenset[str]]


@dataclass(frozen=True)
class Scope:
    """Which documents a view shows. To its reader, the others do not exist."""

    principals: frozenset[str] | None = None
    """None is the owner, who sees everything."""
    conditions: tuple[Condition, ...] = ()
    withheld: frozenset[str] = frozenset()
    """Documents whose stored text is known to be out of date."""
    include_offline: bool = True
    include_put: bool = True


@dataclass(frozen=True)
class SourceRecord:
    location: str
    kind: str
    options: Mapping[str, Any] = field(default_factory=dict)
    metadata: Metadata = field(default_factory=dict)
    offline: str | None = None
    synced: float | None = None
    """When it was last scanned with success."""
    tried: float | None = None
    interval: float | None = None
    """How many seconds a watch leaves between its scans."""
    skipped: tuple[Problem, ...] = ()
    problems: tuple[Problem, ...] = ()
    host: str = ""
    """In an index that machines share: the one that has this folder."""
    is_elsewhere: bool = False
    """The store found that this process does not have the folder. It is not saved."""

    @property
    def is_local(self) -> bool:
        return self.kind == "folder"

    @property
    def is_here(self) -> bool:
        return self.is_local and not self.is_elsewhere

    @property
    def as_of(self) -> str | None:
        """A folder that is here has no age, since its files are checked at every question."""
        return None if self.is_here or not self.synced else datetime.fromtimestamp(int(self.synced), UTC).isoformat()


@dataclass(frozen=True)
class StoredDocument:
    name: str
    source: str | None
    """The location of its source, or None if it came by `put`."""
    version: str | None = None
    digest: str = ""
    recipe: str = ""
    """Stands for the reader, chunker and embedder that made its passages."""
    reader: str = ""
    title: str = ""
    language: str = ""
    content_metadata: Metadata = field(default_factory=dict)
    """What its bytes say, such as front matter."""
    given_metadata: Metadata = field(default_factory=dict)
    """What its source, or the caller of `put`, says of this one document."""
    metadata: Metadata = field(default_factory=dict)
    """All of it together: what filters see."""
    allow: tuple[str, ...] | None = None
    """Whom its source, or the caller of `put`, allows."""
    locks: Locks = ()
    problem: str | None = None
    is_skipped: bool = False
    passages: int = 0


class Known(NamedTuple):
    """The little that a sync needs, to tell that a document is unchanged."""

    source: str | None
    version: str | None
    recipe: str


class Imprint(NamedTuple):
    """What a document with locks is known again by. It outlasts the document, so it holds no text."""

    name: str | None
    """None once the document has left the index."""
    place: str
    """Hashes of its name, and of the folders above it."""
    digest: str
    version: str | None
    locks: Locks
    ends: tuple[int, int]
    """The hashes of its first and last phrase."""
    hashes: bytes
    """Those of all its phrases."""
    former: bytes = b""
    """Those of the phrases that have been edited out of it."""
    id: int | None = None


class Stored(NamedTuple):
    """A passage, and where it stands."""

    id: int
    """Valid only within the view that gave it."""
    document: StoredDocument
    position: int
    passage: Passage


class Match(NamedTuple):
    id: int
    score: float
    text_id: int
    """Equal for passages with the same text. It also settles ties, whatever the order of indexing was."""
    document_id: int
    has_vector: bool


class Counts(NamedTuple):
    passages: int
    without_vector: int


class EmbedderRecord(NamedTuple):
    name: str
    identity: str


class LedgerEntry(NamedTuple):
    kind: str
    key: str
    owner: str
    record: dict[str, Any]


class View(Protocol):
    """One moment of the index, as one scope sees it. Every read goes through a view."""

    def embedder(self) -> EmbedderRecord | None: ...

    def counts(self) -> Counts: ...

    def count_without_vector(self) -> int:
        """Unlike `counts`, it costs nothing when all is embedded, however large the index."""

    def languages(self) -> Mapping[str, int]:
        """The number of passages in each language."""

    def metadata_keys(self) -> list[str]: ...

    def sources(self) -> list[SourceRecord]:
        """For anyone but the owner, only those with a document in scope, and without the names of other files."""

    def rules(self) -> list[Rule]:
        """Empty for anyone but the owner."""

    def inventory(self, sources: Collection[str] | None = None) -> dict[str, Known]:
        """Of all documents, or of those of these sources."""

    def put_among(self, names: Collection[str]) -> set[str]:
        """Those that are the names of documents without a source."""

    def put_under_other_recipes(self, recipe: str) -> list[str]: ...

    def names(self) -> list[str]:
        """Of all documents, in order."""

    def digests(self) -> set[str]: ...

    def document(self, name: str) -> StoredDocument | None: ...

    def documents(self, *, troubled: bool = False, digest: str | None = None) -> list[StoredDocument]:
        """By name: all, or those with a problem, or those with these bytes."""

    def document_counts(self) -> dict[str | None, int]:
        """How many documents have text, by source."""

    def original(self, name: str) -> str | bytes | None:
        """What was given to `put` or `upload`."""

    def passages_of(self, name: str, start: int = 0, stop: int | None = None) -> list[Stored]: ...

    def passages(self, ids: Sequence[int]) -> list[Stored]:
        """In the order asked for."""

    def copies(self, ids: Sequence[int], most: int) -> dict[int, list[Stored]]:
        """For each of these passages, the others that have the same text."""

    def match_words(self, groups: TermGroups, k: int, *, need_all: bool = False) -> list[Match]:
        """The best passages by BM25, each text once."""

    def match_documents(self, groups: TermGroups, k: int) -> dict[int, float]:
        """The BM25 scores of the best whole documents, by document id."""

    def match_names(self, names: Collection[str], most: int) -> dict[str, list[Match]]:
        """The passages that open a document or section of each name, if there are some, but not more than `most`."""

    def rarities(self, groups: TermGroups) -> list[float]:
        """The inverse passage frequency of each."""

    def match_vector(self, vector: Vectors, k: int) -> list[Match]:
        """The best passages by cosine, each text once."""

    def without_vector(self, most: int) -> dict[bytes, str]:
        """Texts that wait to be embedded, by their keys."""

    def vectors_of(self, ids: Sequence[int]) -> tuple[list[bool], Vectors]:
        """Which of these passages have a vector, and a row for each of those."""

    def imprints(self, *, removed: bool = False) -> list[Imprint]:
        """All, or those of the documents that have left. Like the next three, it is for the owner alone."""

    def imprint(self, name: str) -> Imprint | None: ...

    def without_hashes(self) -> list[str]:
        """The documents whose imprints a migration has left to be made."""

    def folders(self, identities: Collection[str] | None = None) -> dict[str, str]:
        """The last known names of the folders that hold restricted files, by identity: all, or these."""


class Writer(Protocol):
    """One transaction: all of its changes appear at once, or none does."""

    def replace(
        self, document: StoredDocument, passages: Iterable[Passage], original: str | bytes | None = None
    ) -> None:
        """Passages whose text already has a vector keep it."""

    def describe(self, document: StoredDocument) -> None:
        """Change what is known about a document whose passages stay."""

    def delete(self, names: Collection[str]) -> None:
        """Their imprints stay, without their names."""

    def save_source(self, source: SourceRecord) -> None: ...

    def delete_source(self, location: str) -> None: ...

    def save_rules(self, rules: Iterable[Rule]) -> None: ...

    def delete_rules(self, rules: Iterable[Rule]) -> None: ...

    def save_imprints(self, imprints: Iterable[Imprint]) -> None:
        """Each takes the place of the one with its name."""

    def delete_imprints(self, imprints: Iterable[Imprint]) -> None: ...

    def save_folders(self, names: Mapping[str, str]) -> None: ...

    def use_embedder(self, embedder: EmbedderRecord) -> None:
        """Drops every vector if the identity is new."""

    def save_vectors(self, identity: str, keys: Sequence[bytes], vectors: Vectors) -> int:
        """How many passages gained a vector. None does if the index has changed its embedder meanwhile."""


class Ledger(Protocol):
    """Small records that are kept beside the documents: tokens, the log, test cases and tuned settings.

    Writing one neither waits for indexing nor counts as a change to the index.
    """

    def put(self, kind: str, key: str, record: Mapping[str, Any], *, owner: str = "", keep: int | None = None) -> None:
        """With `keep`, only so many of the newest of this kind stay."""

    def get(self, kind: str, key: str, owner: str | None = None) -> dict[str, Any] | None: ...

    def entries(self, kind: str | None = None, owner: str | None = None, most: int | None = None) -> list[LedgerEntry]:
        """The newest first. None stands for any."""

    def delete(self, kind: str, key: str | None = None, owner: str | None = None) -> int: ...


class Store(Protocol):
    @property
    def ledger(self) -> Ledger: ...

    @property
    def location(self) -> str: ...

    @property
    def format(self) -> int: ...

    @property
    def is_writable(self) -> bool: ...

    @property
    def is_shared(self) -> bool:
        """Whether several machines may use it, and write to it at once."""

    def view(self, scope: Scope | None = None) -> AbstractContextManager[View]:
        """One with a scope may be read from a replica that has caught up."""

    def write(self) -> AbstractContextManager[Writer]: ...

    def turn(
        self, job: Literal["text", "vectors"], wait: float, subjects: Collection[str] | None = None
    ) -> AbstractContextManager[None]:
        """Be the only one to do this job, or at least to do it for these sources or documents.

        Raises BusyError after waiting so many seconds.
        """

    def tidy(self, *, thoroughly: bool = False) -> None:
        """Erase what was removed from the disk. Call it during a turn at the text.

        `thoroughly` allows work that grows with the size of the index.
        """

    def close(self) -> None: ...
