"""A chat model's reply as it arrives: without its reasoning, and within a time limit."""

import re
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing

from openbook.models.chat.protocol import ChatModel, Ending, Message, estimated_tokens

MOST_SECONDS = 600
_LONGEST_REPLY = 8192  # Tokens. Reasoning counts too, so a small limit can leave no text.
_MOST_CHARACTERS = 100_000
_TAG = re.compile(r"<(/?)(?:think|thinking|thought|reasoning)>|\[(/?)THINK\]", re.IGNORECASE)
_TAG_START = re.compile(r"[<\[]/?[A-Za-z]{0,9}$")
# The templates of these open the tag themselves, so nothing marks their first words as reasoning.
_STARTS_IN_THOUGHT = re.compile(r"\br1\b|qwq|think|reason", re.IGNORECASE)


def reply_room(model: ChatModel) -> int:
    return min(model.window // 4, _LONGEST_REPLY)


def prompt_room(model: ChatModel) -> int:
    return model.window - reply_room(model)


def tokens_of(messages: Sequence[Message]) -> int:
    return sum(tokens + 8 for tokens in estimated_tokens([message["content"] for message in messages]))


class Reply:
    def __init__(
        self,
        model: ChatModel,
        messages: Sequence[Message],
        check: Callable[[], None] = lambda: None,
        seconds: float = MOST_SECONDS,
    ) -> None:
        """`check` is called at each piece, and ends the reply by raising."""
        self._model, self._messages, self._check, self._seconds = model, messages, check, seconds
        self.ending = Ending()

    def pieces(self) -> Generator[str | None]:
        """None means that all before it has turned out to be reasoning."""
        with closing(self._raw()) as raw:
            may_be_thought = bool(_STARTS_IN_THOUGHT.search(str(getattr(self._model, "name", ""))))
            yield from without_reasoning(raw, hold_back=may_be_thought)

    def text(self) -> str:
        said = ""
        for piece in self.pieces():
            said = "" if piece is None else said + piece
        return said.strip()

    def _raw(self) -> Generator[str]:
        deadline, said, length = time.monotonic() + self._seconds, list[str](), 0
        stream = self._model.stream(self._messages, reply_room(self._model))
        try:
            for piece in stream:
                self._check()
                if isinstance(piece, Ending):
                    self.ending = piece
                    continue
                said.append(piece := piece.encode(errors="replace").decode())
                yield piece
                if time.monotonic() > deadline or (length := length + len(piece)) > _MOST_CHARACTERS:
                    self.ending = Ending(cut_off="it went on for too long")
                    break
        finally:
            getattr(stream, "close", lambda: None)()  # That hangs up, and the server stops writing.
            if not self.ending.tokens_in:
                [written] = estimated_tokens(["".join(said)])
                self.ending = Ending(tokens_of(self._messages), written, self.ending.cut_off)


def without_reasoning(pieces: Iterable[str], *, hold_back: bool = False) -> Iterator[str | None]:
    """With `hold_back`, nothing is let through before a closing tag or the end."""
    waiting, held, is_inside = "", "", False
    for piece in pieces:
        waiting += piece
        while tag := _TAG.search(waiting):
            is_closing = bool(tag[1] or tag[2])
            if is_closing and not is_inside:
                held = ""
                yield None
            elif not is_inside:
                held += waiting[: tag.start()]
            waiting, is_inside, hold_back = waiting[tag.end() :], not is_closing, False
        safe = start.start() if (start := _TAG_START.search(waiting)) else len(waiting)
        held, waiting = held if is_inside else held + waiting[:safe], waiting[safe:]
        if held and not hold_back:
            yield held
            held = ""
    if rest := held + ("" if is_inside else waiting):
        yield rest
