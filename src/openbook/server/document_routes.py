"""The routes that show, add and remove documents."""

from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response

from openbook.book.tokens import UPLOADS, Token
from openbook.errors import NotFoundError, UsageError
from openbook.readers.pdf_view import page_picture
from openbook.records import Report
from openbook.server import browsing
from openbook.server.callers import Caller, Served
from openbook.server.failures import Refusal
from openbook.server.shapes import Listing, Overview, Picture, Reading

router = APIRouter(prefix="/api")
Name = Annotated[str, Query(min_length=1, max_length=5000)]
Position = Annotated[int, Query(ge=0, le=10**8)]
_MOST_PROBLEMS = 100
_FILE = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}


def _uploads_of(token: Token) -> str:
    """Each token has its own, so that no upload can replace, or tell of, a document that its caller may not see."""
    return f"{UPLOADS}{token.account}/"


@router.get("/status")
async def status(token: Caller, service: Served) -> Overview:
    found, progress = (
        await service.reads.run(lambda _: service.book.status(principals=token.principals)),
        service.progress,
    )
    reading = (
        progress.done / progress.total if progress and progress.task == "reading" and token.role == "admin" else None
    )
    counts = found.documents, found.passages, found.without_vector
    return Overview(*counts, found.sources, found.problems[:_MOST_PROBLEMS], reading, service.has_chat_model, token)


@router.get("/documents")
async def documents(
    token: Caller,
    service: Served,
    named: str = "",
    offset: Position = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Listing:
    """`named` keeps those with this text in their name or title."""
    return await service.reads.run(lambda _: browsing.listing(service.book, token.principals, named, offset, limit))


@router.get("/document")
async def document(
    name: Name, token: Caller, service: Served, start: Position = 0, count: Annotated[int, Query(ge=1, le=100)] = 20
) -> Reading:
    """A stretch of its passages, as they were read."""
    return await service.reads.run(lambda _: browsing.reading(service.book, token.principals, name, start, count))


@router.post("/picture", response_class=Response, responses={200: {"content": {"image/png": {}}}})
async def picture(body: Picture, token: Caller, service: Served) -> Response:
    """A page of a PDF, with the quote highlighted."""

    def draw(_: object) -> bytes:
        if b"%PDF" not in (data := service.book.original(body.name, principals=token.principals))[:1024]:
            raise NotFoundError("Only a PDF has pictures of its pages.")
        return page_picture(data, body.page, body.quote)

    return Response(await service.pictures.run(draw), media_type="image/png")


@router.get("/original", response_class=Response, responses={200: _FILE})
async def original(name: Name, token: Caller, service: Served) -> Response:
    """An upload, as it came. A file of a source folder is not handed out."""

    def fetch(_: object) -> bytes:
        found = service.book.document(name, principals=token.principals)
        if not found.name.startswith(UPLOADS):
            raise Refusal(403, "Only uploads can be downloaded.")
        return service.book.original(found.name, principals=token.principals)

    headers = {
        "content-disposition": f"attachment; filename*=UTF-8''{quote(name.rpartition('/')[2], errors='replace')}"
    }
    return Response(await service.reads.run(fetch), headers=headers, media_type="application/octet-stream")


@router.put("/uploads/{file}", status_code=201, openapi_extra={"requestBody": _FILE | {"required": True}})
async def upload(
    file: str,
    request: Request,
    token: Caller,
    service: Served,
    allow: Annotated[list[str] | None, Query(max_length=50)] = None,
    everyone: bool = False,
) -> Report:
    """The body is the file. Only its uploader may read it, unless `allow` or `everyone` says otherwise."""
    if token.role == "reader":
        raise Refusal(403, "This token may only read.")
    if "\\" in file or len(file) > 200 or (everyone and allow):
        raise UsageError(
            "Give a file name of up to 200 characters, without a folder, and `allow` or `everyone` but not both."
        )
    name, data = _uploads_of(token) + file, await request.body()
    readers = None if everyone else [*(allow or ()), token.principals[-1]]

    def keep(_: object) -> Report:
        if not service.book.may_read(name, token.principals):
            raise Refusal(403, "An access rule would hide an upload of that name from you, so it was not stored.")
        report = service.book.upload(name, data, allow=readers, everyone=everyone, embed=False)
        if not (report.added or report.updated or report.unchanged):
            raise Refusal(422, f"It was not stored: {report.problems[0].reason}.")
        # The report's counts are of the whole index.
        return Report(report.added, report.updated, unchanged=report.unchanged, problems=report.problems)

    return await service.changes.run(keep)


@router.delete("/document")
async def remove(name: Name, token: Caller, service: Served) -> Report:
    """An upload is deleted. A document of a source is excluded for good, and its file is not touched."""

    def take_out(_: object) -> Report:
        found = service.book.document(name, principals=token.principals)
        if token.role != "admin" and not (token.role == "writer" and found.name.startswith(_uploads_of(token))):
            raise Refusal(403, "Only an admin, or the writer who uploaded it, may remove a document.")
        return service.book.exclude(found.name)

    return await service.changes.run(take_out)
