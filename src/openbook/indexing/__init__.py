"""How does the index come to match its sources?"""

from openbook.indexing.indexer import Indexer

__all__ = ["Indexer"]
