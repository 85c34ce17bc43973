"""Which numbers does a model give for this text?

Importing this package loads no model library: each model loads itself when it is first used.
"""

from openbook.models.protocols import Embedder, Generation, Generator, Reranker, Vectors, Verifier, knows_only_english

__all__ = ["Embedder", "Generation", "Generator", "Reranker", "Vectors", "Verifier", "knows_only_english"]
