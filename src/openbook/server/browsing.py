"""Bounded pages of an index's documents and of their text, for the API and for MCP."""

from collections.abc import Sequence

from openbook.book import Book
from openbook.server.shapes import Listing, Part, Reading


def listing(book: Book, principals: Sequence[str] | None, named: str, offset: int, limit: int) -> Listing:
    """Those with a problem come first."""
    wanted = named.casefold()
    found = [each for each in book.documents(principals=principals) if wanted in f"{each.name} {each.title}".casefold()]
    return Listing(sorted(found, key=lambda each: not each.problem)[offset : offset + limit], len(found))


def reading(book: Book, principals: Sequence[str] | None, name: str, start: int, count: int) -> Reading:
    document = book.document(name, principals=principals)
    passages = book.passages(document.name, start, start + count, principals=principals) if document.passages else []
    return Reading(document, [Part.of(position, passage) for position, passage in enumerate(passages, start)])
