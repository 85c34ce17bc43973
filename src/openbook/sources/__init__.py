"""Which documents exist, at which version, and what are their bytes?"""

from openbook.sources.protocol import Entry, Skipped, Source, Unreadable

__all__ = ["Entry", "Skipped", "Source", "Unreadable"]
