"""The frozen records that pass from stage to stage, and on to the caller."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Kind = Literal["heading", "fields", "paragraph", "list", "table", "row", "code"]
"""A "list" block is one item and a "table" block one row. A "row" is numbered as in a spreadsheet, not by line.
"fields" are a document's front matter or a message's headers."""

Lines = tuple[int, int]
Value = str | int | float | bool
Metadata = Mapping[str, Value | list[Value]]


@dataclass(frozen=True, slots=True)
class Block:
    """A piece of a document as its author laid it out."""

    kind: Kind
    text: str
    headings: tuple[str, ...] = ()
    part: str = ""
    """Where it stands, in words: "page 3", "sheet Sales", "attachment plan.pptx, slide 2"."""
    page: int | None = None
    lines: Lines | None = None
    header: str = ""
    """For a row of a table: its caption and column names."""


class Span(NamedTuple):
    """The stretch of a passage's text that came from one block."""

    kind: Kind
    start: int
    end: int
    lines: Lines | None


@dataclass(frozen=True, slots=True)
class Passage:
    """What is searched and cited: a few neighbouring blocks of one section."""

    text: str
    headings: tuple[str, ...] = ()
    part: str = ""
    page: int | None = None
    spans: tuple[Span, ...] = ()
    context: str = ""
    """The title and headings that models read before the text, cut to fit their window."""
    header_end: int = 0
    """The text up to here repeats the header of a continued table."""
    continues: bool = False
    """Whether it goes on with the paragraph, list, table or code of the passage before."""

    @property
    def model_text(self) -> str:
        return f"{self.context}\n{self.text}" if self.context else self.text

    @property
    def lines(self) -> Lines | None:
        return self.lines_of(0, len(self.text))

    @property
    def place(self) -> str:
        return self.place_of(0, len(self.text))

    def lines_of(self, start: int, end: int) -> Lines | None:
        """The lines of the document that hold this stretch of the text."""
        found: list[int] = []
        for span in self.spans:
            if span.lines and span.start < end and start < span.end:
                first, last = span.lines
                if self.text.count("\n", span.start, span.end) == last - first:  # Its line breaks are the file's.
                    last -= self.text.count("\n", end, span.end)
                    first += self.text.count("\n", span.start, start)
                found += first, last
        return (min(found), max(found)) if found else None

    def place_of(self, start: int, end: int) -> str:
        if not (lines := self.lines_of(start, end)):
            return self.part
        unit = "row" if any(span.kind == "row" for span in self.spans) else "line"
        numbers = f"{unit} {lines[0]}" if lines[0] == lines[1] else f"{unit}s {lines[0]}-{lines[1]}"
        return f"{self.part}, {numbers}" if self.part else numbers


@dataclass(frozen=True, slots=True)
class Document:
    """A file, page, row or `put` text in an index."""

    name: str
    title: str
    passages: int
    metadata: Metadata
    problem: str | None = None


@dataclass(frozen=True, slots=True)
class Copy:
    """Another place that holds the very same text."""

    document: str
    place: str


@dataclass(frozen=True, slots=True)
class Hit:
    text: str
    document: str
    score: float
    """Higher is better. Scores compare only within one search."""
    page: int | None = None
    lines: Lines | None = None
    place: str = ""
    headings: tuple[str, ...] = ()
    metadata: Metadata = field(default_factory=dict)
    also_in: tuple[Copy, ...] = ()
    passage: int = 0
    """Its position in the document, from 0."""


@dataclass(frozen=True, slots=True)
class Citation:
    number: int
    quote: str
    """Word for word from the document's text as it was read."""
    document: str
    page: int | None = None
    lines: Lines | None = None
    place: str = ""
    headings: tuple[str, ...] = ()
    as_of: str | None = None
    """For a source that is not a local file: when it was last fetched, in ISO 8601."""
    date: str | None = None
    """What dates the document, such as "dated 2024-03-01" or "last modified 2025-01-31"."""
    passage: int = 0
    """The position of the quoted passage in the document, from 0."""


Standing = Literal["supported", "unsupported", "unchecked"]


@dataclass(frozen=True, slots=True)
class Verdict:
    status: Standing
    reason: str = ""
    quotes: tuple[str, ...] = ()
    """The sentences of the evidence that support the claim, or else came nearest."""

    @property
    def supported(self) -> bool:
        return self.status == "supported"


@dataclass(frozen=True, slots=True)
class Claim:
    """A sentence, item or code block that a chat model wrote."""

    text: str
    status: Standing
    citations: tuple[int, ...] = ()
    reason: str = ""


@dataclass(frozen=True, slots=True)
class Candidate:
    """A passage as one stage saw it."""

    document: str
    passage: int
    """Its position in the document, from 0."""
    place: str
    score: float


@dataclass(frozen=True, slots=True)
class Stage:
    name: str
    seconds: float
    candidates: tuple[Candidate, ...] = ()
    note: str = ""
    tokens_in: int = 0
    tokens_out: int = 0
    """What a chat model read and wrote."""


@dataclass(frozen=True, slots=True)
class Trace:
    stages: tuple[Stage, ...] = ()


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    short: str | None = None
    abstained: bool = False
    citations: tuple[Citation, ...] = ()
    nearest: tuple[Hit, ...] = ()
    """After an abstention: the passages that came closest. They are not evidence."""
    notes: tuple[str, ...] = ()
    """What may have kept evidence from this answer, such as an offline source."""
    trace: Trace = Trace()
    claims: tuple[Claim, ...] = ()
    cut_off: bool = False
    id: str | None = None
    """Its entry in the log, if that is kept."""


Loss = Literal[
    "absent", "skipped", "unreadable", "scanned", "stale", "reading", "chunking", "filter", "access",
    "retrieval", "ranking", "context", "refusal", "generation",
]  # fmt: skip
"""Where evidence can be lost, in the order of the funnel."""


@dataclass(frozen=True, slots=True)
class Rank:
    stage: str
    rank: int | None
    """From 1. None if the stage did not have the evidence."""
    of: int


@dataclass(frozen=True, slots=True)
class Diagnosis:
    stage: Loss | None
    """The first that lost the evidence, or None if it reached the answer."""
    summary: str
    remedy: str = ""
    evidence: tuple[Hit, ...] = ()
    """The passages that hold what was expected."""
    ranks: tuple[Rank, ...] = ()
    outranked_by: tuple[Hit, ...] = ()
    hits: tuple[Hit, ...] = ()
    context: tuple[Hit, ...] = ()
    """What the generator read."""
    answer: Answer | None = None


@dataclass(frozen=True, slots=True)
class LogEntry:
    """A question that was asked. It refers to passages, and holds none of their text."""

    id: str
    time: str
    asker: str | None
    question: str
    earlier: tuple[str, ...]
    """The user's turns before it."""
    where: tuple[str, ...]
    principals: tuple[str, ...] | None
    abstained: bool
    cited: tuple[Candidate, ...]
    trace: Trace


@dataclass(frozen=True, slots=True)
class Problem:
    document: str
    reason: str


@dataclass(frozen=True, slots=True)
class Move:
    old: str
    new: str


@dataclass(frozen=True, slots=True)
class Report:
    """What one `add`, `sync`, `put` or removal did."""

    added: tuple[str, ...] = ()
    updated: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    renamed: tuple[Move, ...] = ()
    copied: tuple[Move, ...] = ()
    restricted: tuple[str, ...] = ()
    """Files and folders that brought restrictions along from where they were moved or copied."""
    unchanged: int = 0
    embedded: int = 0
    without_vector: int = 0
    problems: tuple[Problem, ...] = ()
    """Documents that could not be read, wholly or in part."""
    skipped: tuple[Problem, ...] = ()
    """Files and folders that were left out on purpose."""
    offline: tuple[Problem, ...] = ()
    """Sources that could not be reached."""
    held: tuple[Problem, ...] = ()
    """Documents that only the owner may read, until `allow` says who else may."""
    excluded: tuple[str, ...] = ()
    """Files and folders that are left out because they are moves or copies of excluded ones."""

    @property
    def has_changes(self) -> bool:
        changes = (self.added, self.updated, self.removed, self.renamed, self.copied, self.excluded, self.embedded)
        return any(changes)


@dataclass(frozen=True, slots=True)
class SourceStatus:
    location: str
    documents: int
    offline: str | None
    as_of: str | None


@dataclass(frozen=True, slots=True)
class Rule:
    """Only these principals may see the documents at or under this path, or that match this glob."""

    path: str
    principals: tuple[str, ...]
    inherited: bool = False
    """It came with a restricted file or folder that was moved or copied here."""
    origin: str = field(default="", compare=False)
    """Where that was, unless it has left the index."""
    is_exact: bool = field(default=False, compare=False)
    """It is on one document: its name is no glob, and the pages under a page's address are not covered."""


@dataclass(frozen=True, slots=True)
class Status:
    index: str
    format: int
    embedder: str | None
    documents: int
    put_documents: int
    """Those that came by `put`. The index may be their only copy."""
    passages: int
    without_vector: int
    sources: tuple[SourceStatus, ...] = ()
    problems: tuple[Problem, ...] = ()
    skipped: tuple[Problem, ...] = ()
    rules: tuple[Rule, ...] = ()
    advice: tuple[str, ...] = ()
    held: tuple[Problem, ...] = ()
    """Documents that only the owner may read, until `allow` says who else may."""
    excluded: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Progress:
    task: Literal["reading", "embedding", "asking"]
    done: int
    total: int
