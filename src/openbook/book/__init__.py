"""The facade: what a program, the command and a server all call."""

from openbook.book.book import Book
from openbook.book.private import open_private

__all__ = ["Book", "open_private"]
