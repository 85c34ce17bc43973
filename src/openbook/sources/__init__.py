"""Which documents exist, at which version, and what are their bytes?"""

from openbook.sources.objects import ObjectSource
from openbook.sources.protocol import Entry, Skipped, Source, Unreadable
from openbook.sources.sql import SqlSource
from openbook.sources.web import WebSource

__all__ = ["Entry", "ObjectSource", "Skipped", "Source", "SqlSource", "Unreadable", "WebSource"]
