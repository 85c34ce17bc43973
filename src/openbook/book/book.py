"""An open index, and everything that can be done with it."""

from openbook.book.changing import Changing
from openbook.book.diagnosing import Diagnosing
from openbook.book.inspecting import Inspecting


class Book(Changing, Diagnosing, Inspecting):
    """Threads may share one. Leaving out `principals` means the index's owner, who sees everything."""
