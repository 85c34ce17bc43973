"""Puts the server together."""

from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from mcp.server.mcpserver import Context
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp
from mcp.server.transport_security import TransportSecuritySettings
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse
from starlette.routing import Route

from openbook.errors import NotFoundError, OpenbookError
from openbook.server import chat_routes, document_routes, question_routes
from openbook.server.callers import Caller
from openbook.server.failures import Refusal, response_for
from openbook.server.guard import Guard
from openbook.server.metrics import Metrics
from openbook.server.service import Service
from openbook.server.tools import mcp_server

_STATIC = {file.name: file for file in Path(__file__).with_name("static").iterdir()}
# Windows takes these from its registry, where .js is often plain text.
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app(service: Service, hosts: Collection[str] = ()) -> FastAPI:
    """`hosts` are the names that it goes by, besides localhost and bare addresses."""
    tools, metrics = mcp_server(service, _caller_of), Metrics(service)
    # The guard checks Host and Origin, for these as for every route. Without sessions, any server can take any call.
    unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    tools.streamable_http_app(
        stateless_http=True, json_response=True, json_cancel_on_disconnect=True, transport_security=unchecked
    )

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with service.running():
            async with tools.session_manager.run():
                yield

    # FastAPI's own pages about the API would load their scripts from elsewhere.
    app = FastAPI(
        title="openbook",
        version=version("openbook"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        # FastAPI would export each request's address, which can name a document, if the environment asked it to.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.service = service
    described_as_bearer = [Depends(HTTPBearer(auto_error=False))]
    for routes in (question_routes, document_routes, chat_routes):
        app.include_router(routes.router, dependencies=described_as_bearer)
    app.router.routes.append(Route("/mcp", StreamableHTTPASGIApp(tools.session_manager), methods=["POST"]))

    @app.get("/metrics", response_class=Response, dependencies=described_as_bearer)
    async def prometheus(token: Caller) -> Response:
        status = await service.reads.run(lambda _: service.book.status(principals=token.principals))
        return Response(metrics.text(status), media_type="text/plain; version=0.0.4")

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Needs no token. It fails while the index cannot be reached."""
        try:
            await service.reads.run(lambda _: service.book.tokens.identify(""))
        except OpenbookError:
            raise Refusal(503, "The index cannot be reached.") from None
        return {"status": "ok"}

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return await static("index.html")

    @app.get("/static/{name}", include_in_schema=False)
    async def static(name: str) -> Response:
        if name not in _STATIC:
            raise NotFoundError("There is no such file.")
        return FileResponse(_STATIC[name], media_type=_TYPES[_STATIC[name].suffix])

    for kind in (OpenbookError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _refused)
    app.add_middleware(Guard, service, hosts)
    app.add_middleware(metrics.around)
    return app


def _caller_of(context: Context) -> tuple[Sequence[str], str]:
    request: Any = context.request_context.request
    return request.state.token.principals, request.state.token.account


async def _refused(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        if request.method == "POST" and isinstance(error.body, bytes):
            return response_for(Refusal(422, "Send the body as JSON, with `Content-Type: application/json`."))
        first = error.errors()[0]
        return response_for(Refusal(422, f"{'.'.join(map(str, first['loc']))[:200]}: {first['msg']}."))
    if isinstance(error, HTTPException):
        response = response_for(Refusal(error.status_code, f"{error.detail}."))
        response.headers.update(error.headers or {})
        return response
    assert isinstance(error, OpenbookError)
    return response_for(error)
