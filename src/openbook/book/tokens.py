"""The tokens that a server accepts. Only their hashes are kept."""

import hashlib
import re
import secrets
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any, Literal, get_args

from openbook.book.arguments import Principals, principals_from
from openbook.errors import NotFoundError, UsageError
from openbook.store.protocol import Ledger

Role = Literal["reader", "writer", "admin"]
"""A writer may also upload, and remove its uploads. An admin may remove whatever it can see."""


@dataclass(frozen=True, slots=True)
class Token:
    name: str
    principals: tuple[str, ...]
    """The last is its own, `token:NAME`."""
    role: Role
    created: str


class Tokens:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def create(self, name: str, principals: Principals = None, role: Role = "reader") -> str:
        """Returns the secret, which cannot be shown again."""
        if not re.fullmatch(r"\w[\w.@-]{0,63}", name):
            raise UsageError(f"A token's name is up to 64 letters, digits, dots and dashes, unlike {name!r}.")
        if role not in get_args(Role):
            raise UsageError(f"A role is reader, writer or admin, not {role!r}.")
        if self._ledger.entries("token", name):
            raise UsageError(f"There is a token named {name}. Revoke it first, or choose another name.")
        created = datetime.now(UTC).isoformat(timespec="seconds")
        token = Token(name, (*(principals_from(principals) or ()), f"token:{name}"), role, created)
        self._ledger.put("token", _hashed(secret := f"ob_{secrets.token_urlsafe(32)}"), asdict(token), owner=name)
        return secret

    def list(self) -> list[Token]:
        return [_token_from(entry.record) for entry in reversed(self._ledger.entries("token"))]

    def revoke(self, name: str) -> None:
        if not self._ledger.delete("token", owner=name):
            raise NotFoundError(f"There is no token named {name}.")

    def identify(self, secret: str) -> Token | None:
        record = self._ledger.get("token", _hashed(secret))
        return _token_from(record) if record else None


def _hashed(secret: str) -> str:
    """A secret has 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _token_from(record: dict[str, Any]) -> Token:
    return Token(record["name"], tuple(record["principals"]), record["role"], record["created"])
