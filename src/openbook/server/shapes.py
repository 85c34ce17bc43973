"""The bodies of requests, with their bounds, and of the responses that are not records already."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from openbook.book.tokens import Token
from openbook.records import Document, Hit, Kind, LogEntry, Passage, Problem, SourceStatus
from openbook.retrieval.query import MOST_CHARACTERS, Mode

MOST_HITS = 100
Question = Annotated[str, Field(min_length=1, max_length=MOST_CHARACTERS)]
Text = Annotated[str, Field(max_length=5000)]
Filters = Text | Annotated[list[Text], Field(max_length=20)] | Annotated[dict[Text, Any], Field(max_length=20)] | None


class _Body(BaseModel):
    """A misspelt field is refused. So is `principals`, which come from the token alone."""

    model_config = ConfigDict(extra="forbid")


class Turn(_Body):
    role: Literal["user", "assistant"]
    content: str


class _Scoped(_Body):
    history: Annotated[list[Turn], Field(max_length=100)] = []
    where: Filters = None


class Search(_Scoped):
    query: Question
    k: Annotated[int, Field(ge=1, le=MOST_HITS)] = 10
    mode: Mode = "hybrid"
    rerank: bool = True


class Ask(_Scoped):
    question: Question
    strict: bool | None = None
    deep: bool = False
    stream: bool = False


class Why(_Scoped):
    question: Question
    expect: Text | None = None
    document: Text | None = None


class NewCase(_Body):
    question: Question
    quote: Text | None = None
    document: Text | None = None
    earlier: Annotated[list[Text], Field(max_length=4)] = []


class Picture(_Body):
    name: Text
    page: Annotated[int, Field(ge=1, le=1_000_000)]
    quote: Text = ""


@dataclass(frozen=True)
class Hits:
    hits: list[Hit]


@dataclass(frozen=True)
class Listing:
    documents: list[Document]
    total: int


@dataclass(frozen=True)
class Part:
    passage: int
    text: str
    place: str
    page: int | None
    headings: tuple[str, ...]
    blocks: list[tuple[Kind, str]]
    """The same text, by heading, paragraph, item and row."""

    @classmethod
    def of(cls, position: int, passage: Passage) -> Part:
        blocks = [(span.kind, passage.text[span.start : span.end]) for span in passage.spans]
        return cls(position, passage.text, passage.place, passage.page, passage.headings, blocks)


@dataclass(frozen=True)
class Reading:
    document: Document
    passages: list[Part]


@dataclass(frozen=True)
class Traces:
    entries: list[LogEntry]


@dataclass(frozen=True)
class Overview:
    """The status, of what the token may see."""

    documents: int
    passages: int
    without_vector: int
    sources: tuple[SourceStatus, ...]
    problems: tuple[Problem, ...]
    reading: float | None
    """For an admin, while files are being read: the share that is done."""
    has_chat_model: bool
    token: Token
