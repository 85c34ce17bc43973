"""What openbook needs of a chat model."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, TypedDict

USUAL_WINDOW = 4096
"""What Ollama and LM Studio serve unless they are told otherwise."""
_DENSE = re.compile(r"[!-@\[-`{-~\n]")  # Digits, signs and line breaks are often a token each.


class Message(TypedDict):
    role: str
    content: str


@dataclass(frozen=True, slots=True)
class Ending:
    tokens_in: int = 0
    tokens_out: int = 0
    cut_off: str | None = None
    """Why the reply is incomplete."""


AT_LIMIT = "it reached the limit on its length"
FILTERED = "the provider's filter stopped it"
BROKEN = "the connection to the model broke"


class ChatModel(Protocol):
    @property
    def window(self) -> int:
        """The most tokens of prompt and reply together."""

    def stream(self, messages: Sequence[Message], most_tokens: int) -> Iterable[str | Ending]:
        """The reply, piece by piece, and perhaps an `Ending`. Raises PromptTooLongError if the prompt does not fit."""


ChatFunction = Callable[[list[Message]], str | Iterable[str]]


@dataclass(frozen=True)
class FunctionModel:
    function: ChatFunction
    window: int

    def stream(self, messages: Sequence[Message], most_tokens: int) -> Iterator[str]:
        said = self.function(list(messages))
        yield from [said] if isinstance(said, str) else said


def estimated_tokens(texts: Sequence[str]) -> list[int]:
    """On the high side, since no server tells its tokenizer."""

    def estimate(text: str) -> int:
        plain, dense = len(text.encode("ascii", "ignore")), len(_DENSE.findall(text))
        return math.ceil(dense + (plain - dense) / 3.6 + (len(text.encode(errors="replace")) - plain) * 0.7)

    return list(map(estimate, texts))
