"""The routes that take a question, or look back at one."""

import threading
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from openbook.book.logbook import Logbook
from openbook.book.tokens import Token
from openbook.records import Answer, Diagnosis, LogEntry
from openbook.server.callers import Caller, Served
from openbook.server.service import Service
from openbook.server.shapes import Ask, Hits, NewCase, Search, Traces, Why
from openbook.server.streaming import event, streamed

router = APIRouter(prefix="/api")


def _log(service: Service, token: Token) -> Logbook:
    return service.book.log(principals=token.principals, asker=token.account)


@router.post("/search")
async def search(body: Search, token: Caller, service: Served) -> Hits:
    return Hits(
        await service.searches.run(lambda _: service.book.search(**body.model_dump(), principals=token.principals))
    )


@router.post("/ask", response_model=Answer, responses={200: {"content": {"text/event-stream": {}}}})
async def ask(body: Ask, token: Caller, service: Served) -> Answer | Response:
    """With `stream`, the events are `text` for each checked piece, and then `answer` or `error`."""

    def work(stop: threading.Event, on_text: Callable[[str], None] | None = None) -> Answer:
        asking = body.model_dump(exclude={"stream"})
        return service.book.ask(**asking, principals=token.principals, asker=token.account, stop=stop, on_text=on_text)

    if not body.stream:
        return await service.answers.run(work)
    return await streamed(
        service.answers.stream(work), lambda piece: [event(piece, "text" if isinstance(piece, str) else "answer")]
    )


@router.post("/why")
async def why(body: Why, token: Caller, service: Served) -> Diagnosis:
    """The first stage that loses the expected text or document."""
    return await service.answers.run(
        lambda stop: service.book.why(**body.model_dump(), principals=token.principals, stop=stop)
    )


@router.post("/cases", status_code=201)
async def save_case(body: NewCase, token: Caller, service: Served) -> dict[str, Any]:
    """Keep a question as a test case for `openbook eval`. Without a quote or a document, it is unanswerable."""
    return await service.reads.run(lambda _: _log(service, token).save_case(**body.model_dump()))


@router.get("/traces")
async def traces(token: Caller, service: Served, limit: Annotated[int, Query(ge=1, le=100)] = 20) -> Traces:
    """This token's own questions, the newest first."""
    return Traces(await service.reads.run(lambda _: _log(service, token).entries(limit)))


@router.get("/traces/{id}")
async def trace(id: str, token: Caller, service: Served) -> LogEntry:
    return await service.reads.run(lambda _: _log(service, token).entry(id))


@router.post("/traces/{id}/replay")
async def replay(id: str, token: Caller, service: Served) -> Answer:
    return await service.answers.run(lambda stop: _log(service, token).replay(id, stop))
