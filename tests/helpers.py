import os
import random
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples" / "handbook"
WORDS = (
    "harbour ledger copper signal meadow engine winter paper garden bridge lantern market river stone window forest "
    "letter candle mirror island valley silver thunder basket pocket ladder orange pencil rocket saddle temple"
).split()


def lacking(reason):
    """A test without its real part skips, except in CI."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def names(found):
    """The file names of hits, problems or paths."""
    return [Path(item if isinstance(item, str) else item.document).name for item in found]


def find(book, query, **options):
    """A search that is quick, and finds only what holds one of the words."""
    return book.search(query, **{"mode": "keyword", "rerank": False} | options)


def prose(seed, paragraphs=1, sentences=4):
    chance = random.Random(seed)

    def sentence():
        return " ".join(chance.choices(WORDS, k=chance.randint(8, 14))).capitalize() + "."

    return "\n\n".join(" ".join(sentence() for _ in range(sentences)) for _ in range(paragraphs))


def contents(book):
    """All that a user can learn of an index's text, for comparing two."""
    return {
        document.name: (document.title, document.problem, document.metadata, book.passages(document.name) if document.passages else [])
        for document in book.documents()
    }


def bytes_on_disk(book):
    return b"".join(path.read_bytes() for path in Path(book.location).iterdir())
