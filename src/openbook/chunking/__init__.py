"""Where is a document cut into passages?"""

from openbook.chunking.structure import Chunker, StructureChunker, TokenCounter

__all__ = ["Chunker", "StructureChunker", "TokenCounter"]
