"""Finds the model that a name stands for."""

from collections.abc import Callable
from importlib.util import find_spec

from openbook import trust
from openbook.configuration import suggestion
from openbook.errors import ModelError, UnsupportedArchitectureError, UsageError
from openbook.models import servers
from openbook.models.cache import Role, prepare
from openbook.models.chat.anthropic import AnthropicChat
from openbook.models.chat.gemini import GeminiChat
from openbook.models.chat.ollama import OllamaChat
from openbook.models.chat.openai import OpenAIChat
from openbook.models.chat.protocol import USUAL_WINDOW, ChatFunction, ChatModel, FunctionModel
from openbook.models.local import LocalEmbedder, LocalGenerator, LocalReranker, LocalVerifier
from openbook.models.protocols import Embedder, Generator, Reranker, Verifier
from openbook.models.remote import RemoteEmbedder, RemoteReranker
from openbook.models.torch_models import TorchEmbedder, TorchReranker
from openbook.settings import DEFAULT_EMBEDDER, DEFAULT_RERANKER

_SMALLEST_WINDOW = 1024
_CHAT_MODELS: dict[str, Callable[[str, int], ChatModel]] = {
    "ollama": OllamaChat,
    "anthropic": AnthropicChat,
    "gemini": GeminiChat,
    **dict.fromkeys(("openai", "http", "https"), OpenAIChat),
}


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


def verifier_for(chosen: Verifier | str) -> Verifier:
    return LocalVerifier(chosen) if isinstance(chosen, str) else chosen


def chat_model_for(chosen: ChatModel | ChatFunction | str, window: int) -> ChatModel:
    """With a window of 0, the model's own is learnt from its server."""
    if window and window < _SMALLEST_WINDOW:
        raise UsageError(f"A window of {window} tokens leaves no room for evidence; the least is {_SMALLEST_WINDOW}.")
    if not isinstance(chosen, str):
        if callable(chosen):
            return FunctionModel(chosen, window or USUAL_WINDOW)
        if not hasattr(chosen, "stream") or not hasattr(chosen, "window"):
            raise UsageError("A chat model is a name, a function of the messages, or has `window` and `stream`.")
        return chosen
    if (provider := chosen.partition(":")[0]) not in _CHAT_MODELS:
        raise UsageError(
            f"There is no provider {provider!r}.{suggestion(provider.lower(), _CHAT_MODELS)} Write ollama:MODEL, "
            "openai:MODEL, anthropic:MODEL, gemini:MODEL or http://HOST:PORT/v1#MODEL."
        )
    return _CHAT_MODELS[provider](chosen, window)


def _needs_torch(name: str, role: Role) -> bool:
    if name in (DEFAULT_EMBEDDER, DEFAULT_RERANKER) or not find_spec("sentence_transformers"):
        return False
    try:
        prepare(name, role)
    except UnsupportedArchitectureError:
        return True
    return False
