"""OpenAI's chat completions, so that a chat client can use an index as a model."""

import re
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from typing import Annotated, Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from openbook.errors import UsageError
from openbook.records import Answer
from openbook.server.callers import Caller, Served
from openbook.server.streaming import event, streamed

router = APIRouter(prefix="/v1")
_MODEL = {"id": "openbook", "object": "model", "created": 0, "owned_by": "openbook"}
_SOURCES = "\n\nSources:\n"
# A client renders the text as Markdown, and would fetch whatever a document or a model has put in an image or a tag.
_LOADING = re.compile(
    r"!(?=\[)|<(?=(?:img|image|iframe|video|audio|source|link|style|script|svg|object|embed|input|meta)\b|\w+[\s/][^>]*=)",
    re.I,
)


class _Part(BaseModel):
    type: str
    text: str = ""


class _Message(BaseModel):
    role: str
    content: str | list[_Part] | None = None

    def text(self) -> str:
        return self.content if isinstance(self.content, str) else "\n".join(part.text for part in self.content or ())


class Completion(BaseModel):
    """Other fields, such as `temperature`, are ignored, and so are system messages."""

    messages: Annotated[list[_Message], Field(min_length=1, max_length=1000)]
    model: str = "openbook"
    stream: bool | None = False
    stream_options: dict[str, Any] | None = None


@router.get("/models")
async def models() -> dict[str, Any]:
    return {"object": "list", "data": [_MODEL]}


@router.get("/models/openbook")
async def model() -> dict[str, Any]:
    return _MODEL


@router.post("/chat/completions", response_model=None)
async def complete(body: Completion, token: Caller, service: Served) -> dict[str, Any] | Response:
    turns = [message for message in body.messages if message.role in ("user", "assistant")]
    if not turns or turns[-1].role != "user":
        raise UsageError("The last message must be the user's.")
    history = [{"role": turn.role, "content": turn.text().partition(_SOURCES)[0]} for turn in turns[:-1]]
    head = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": _MODEL["id"]}

    def work(stop: threading.Event, on_text: Callable[[str], None] | None = None) -> Answer:
        return service.book.ask(
            turns[-1].text(),
            history=history,
            principals=token.principals,
            asker=token.account,
            stop=stop,
            on_text=on_text,
        )

    def chunks(piece: str | Answer) -> Iterator[str]:
        chunk, is_last = head | {"object": "chat.completion.chunk"}, isinstance(piece, Answer)
        text, reason = (_ending(piece), _reason(piece)) if isinstance(piece, Answer) else (piece, None)
        delta = {"role": "assistant", "content": _defused(text)}
        yield event(chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]})
        if isinstance(piece, Answer) and (body.stream_options or {}).get("include_usage"):
            yield event(chunk | {"choices": [], "usage": _usage(piece)})
        yield "data: [DONE]\n\n" if is_last else ""

    if body.stream:
        return await streamed(service.answers.stream(work), chunks)
    answer = await service.answers.run(work)
    message = {"role": "assistant", "content": _defused(answer.text) + _defused(_ending(answer))}
    choice = {"index": 0, "message": message, "finish_reason": _reason(answer)}
    return head | {"object": "chat.completion", "choices": [choice], "usage": _usage(answer)}


def _defused(text: str) -> str:
    return _LOADING.sub(lambda found: "!\u200b" if found[0] == "!" else "&lt;", text)


def _ending(answer: Answer) -> str:
    """A client shows nothing but the text, so the citations and the notes must be in it."""
    has_quotes = not any(claim.citations for claim in answer.claims)
    lines = (
        f"[{c.number}] {', '.join(filter(None, (c.document, c.place)))}" + ("" if has_quotes else f': "{c.quote}"')
        for c in answer.citations
    )
    sources = _SOURCES + "\n".join(f"- {' '.join(line.split())}" for line in lines) if answer.citations else ""
    return sources + "".join(f"\n\nNote: {note}" for note in answer.notes)


def _reason(answer: Answer) -> str:
    return "length" if answer.cut_off else "stop"


def _usage(answer: Answer) -> dict[str, int]:
    read, written = (sum(getattr(stage, name) for stage in answer.trace.stages) for name in ("tokens_in", "tokens_out"))
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
