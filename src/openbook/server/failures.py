"""Errors as responses, in the one shape that OpenAI's clients read too."""

import json

from starlette.responses import Response

from openbook.errors import BusyError, ModelError, NotFoundError, OpenbookError, ReadError, StoreError, UsageError


class Refusal(OpenbookError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


_STATUSES = {UsageError: 400, NotFoundError: 404, ReadError: 422, BusyError: 503, StoreError: 503, ModelError: 502}


def described(error: OpenbookError) -> dict[str, dict[str, str]]:
    return {"error": {"message": str(error), "type": type(error).__name__}}


def response_for(error: OpenbookError) -> Response:
    by_kind = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)
    status = error.status if isinstance(error, Refusal) else by_kind
    headers = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "1"}}.get(status)
    return Response(json.dumps(described(error)), status, headers, "application/json")
