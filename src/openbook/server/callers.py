"""What a route gets to know of its request: the service, and the token that the guard has identified."""

from typing import Annotated

from fastapi import Depends, Request

from openbook.book.tokens import Token
from openbook.server.service import Service


async def _token(request: Request) -> Token:
    token: Token = request.state.token
    return token


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Caller = Annotated[Token, Depends(_token)]
Served = Annotated[Service, Depends(_service)]
