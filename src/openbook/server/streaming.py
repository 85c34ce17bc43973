"""Sends an answer as server-sent events."""

import json
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable
from contextlib import aclosing
from dataclasses import asdict
from typing import Any

from starlette.responses import StreamingResponse

from openbook.errors import OpenbookError
from openbook.records import Answer
from openbook.server.failures import described


def event(data: Any, name: str = "") -> str:
    return (f"event: {name}\n" if name else "") + f"data: {json.dumps(data, default=asdict)}\n\n"


async def streamed(
    pieces: AsyncGenerator[str | Answer], events_for: Callable[[str | Answer], Iterable[str]]
) -> StreamingResponse:
    """The response starts with the first piece, so that what fails before it gets a status of its own."""
    first = await anext(pieces)

    async def events() -> AsyncIterator[str]:
        async with aclosing(pieces):
            try:
                yield "".join(events_for(first))
                async for piece in pieces:
                    yield "".join(events_for(piece))
            except OpenbookError as error:
                yield event(described(error), "error")

    return StreamingResponse(events(), media_type="text/event-stream", headers={"x-accel-buffering": "no"})
