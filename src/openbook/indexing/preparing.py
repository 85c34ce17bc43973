"""From a document's bytes to its passages: the part of indexing that needs no store."""

from dataclasses import dataclass, field
from functools import cached_property

from openbook.chunking import Chunker, StructureChunker
from openbook.errors import NotADocumentError, ReadError
from openbook.language.detection import language_of
from openbook.models import Embedder
from openbook.models.local import LocalEmbedder
from openbook.readers import FormatReader, Reader, Reading, formats
from openbook.readers.private_keys import without_keys
from openbook.records import Metadata, Passage
from openbook.sources.folder import digest_of
from openbook.store.values import clean_metadata

_MOST_LOSSES = 5


@dataclass(frozen=True)
class Prepared:
    passages: list[Passage] = field(default_factory=list)
    title: str = ""
    language: str = ""
    metadata: Metadata = field(default_factory=dict)
    problem: str | None = None
    is_skipped: bool = False


@dataclass(frozen=True)
class Preparer:
    reader: Reader
    chunker: Chunker
    embedder: Embedder

    @cached_property
    def recipe(self) -> str:
        """Passages that were made under another recipe are made anew."""
        chunker = repr(self.chunker) if isinstance(self.chunker, StructureChunker) else type(self.chunker).__qualname__
        parts = (formats.VERSION, type(self.reader).__qualname__, chunker, self.embedder.identity)
        return digest_of(repr(parts).encode())[:8]

    @property
    def is_portable(self) -> bool:
        """Whether another process can rebuild it. A caller's own classes may not be importable there."""
        kinds = (type(self.reader), type(self.chunker), type(self.embedder))
        return kinds == (FormatReader, StructureChunker, LocalEmbedder)

    def prepare(self, name: str, data: bytes, title: str = "") -> Prepared:
        reading = read(self.reader, name, data)
        return reading if isinstance(reading, Prepared) else self.cut(reading, title)

    def cut(self, reading: Reading, title: str = "") -> Prepared:
        title = title or reading.title
        passages = self.chunker.chunk(title, reading.blocks, self.embedder)
        sample = passages[:: max(1, len(passages) // 20)]
        language = language_of(" ".join(passage.text for passage in sample))
        problem = "; ".join(_losses(reading, passages)) or (None if passages else "has no text")
        return Prepared(passages, title, language, clean_metadata(reading.metadata), problem)


def _losses(reading: Reading, passages: list[Passage]) -> list[str]:
    losses = reading.losses[:_MOST_LOSSES]
    if len(reading.losses) > _MOST_LOSSES:
        losses.append(f"has {len(reading.losses) - _MOST_LOSSES:,} more such problems")
    if not losses and (undecoded := sum(passage.text.count("\ufffd") for passage in passages)) > 0.01 * sum(
        len(passage.text) for passage in passages
    ):
        losses.append(f"has {undecoded:,} characters that could not be decoded")
    return losses


def read(reader: Reader, name: str, data: bytes) -> Reading | Prepared:
    """A document that cannot be read is already as prepared as it will ever be."""
    try:
        if type(reader) is FormatReader:
            return reader.read(name, data)
        formats.check_is_document(data)  # A caller's own reader need not know what must stay out of an index.
        return without_keys(reader.read(name, data))
    except ReadError as error:
        return Prepared(problem=str(error), is_skipped=isinstance(error, NotADocumentError))
    except MemoryError:
        return Prepared(problem="needs too much memory to be read; split it")
    except Exception as error:  # Whatever one odd file does to a reader, the other files are still wanted.
        return Prepared(problem=f"could not be read ({type(error).__name__}: {str(error)[:200]})")
