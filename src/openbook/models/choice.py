"""Finds the model that a name stands for."""

from importlib.util import find_spec

from openbook import trust
from openbook.errors import ModelError, UnsupportedArchitectureError
from openbook.models import servers
from openbook.models.cache import Role, prepare
from openbook.models.local import LocalEmbedder, LocalGenerator, LocalReranker
from openbook.models.protocols import Embedder, Generator, Reranker
from openbook.models.remote import RemoteEmbedder, RemoteReranker
from openbook.models.torch_models import TorchEmbedder, TorchReranker
from openbook.settings import DEFAULT_EMBEDDER, DEFAULT_RERANKER


def embedder_for(chosen: Embedder | str) -> Embedder:
    """For the user's own choice, which is also their consent to send text to its server."""
    if not isinstance(chosen, str):
        return chosen
    if chosen.startswith(servers.PREFIXES):
        embedder = RemoteEmbedder(chosen)
        trust.grant(f"embedder {chosen}")
        return embedder
    return TorchEmbedder(chosen) if _needs_torch(chosen, "embedder") else LocalEmbedder(chosen)


def stored_embedder(name: str) -> Embedder:
    """For the name in an index, which anyone may have written."""
    if name.startswith(servers.PREFIXES) and not trust.is_granted(f"embedder {name}"):
        raise ModelError(
            f"This index sends text to {name}, which you have not agreed to. "
            f"To agree, run: openbook sync --embedder {name}"
        )
    return embedder_for(name)


def reranker_for(chosen: Reranker | str) -> Reranker:
    if not isinstance(chosen, str):
        return chosen
    if chosen.startswith(servers.PREFIXES):
        return RemoteReranker(chosen)
    return TorchReranker(chosen) if _needs_torch(chosen, "reranker") else LocalReranker(chosen)


def generator_for(chosen: Generator | str) -> Generator:
    return LocalGenerator(chosen) if isinstance(chosen, str) else chosen


def _needs_torch(name: str, role: Role) -> bool:
    if name in (DEFAULT_EMBEDDER, DEFAULT_RERANKER) or not find_spec("sentence_transformers"):
        return False
    try:
        prepare(name, role)
    except UnsupportedArchitectureError:
        return True
    return False
