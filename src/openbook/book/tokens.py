"""The tokens that a server accepts. Only their hashes are kept."""

import hashlib
import re
import secrets
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from itertools import count
from typing import Any, Literal, get_args

from openbook.book.arguments import Principals, readers_from
from openbook.errors import NotFoundError, UsageError
from openbook.store import Store
from openbook.store.rows import decoding

UPLOADS = "uploads/"

Role = Literal["reader", "writer", "admin"]
"""A writer may also upload, and remove its uploads. An admin may remove whatever it can see."""


@dataclass(frozen=True, slots=True)
class Token:
    name: str
    principals: tuple[str, ...]
    """The last is its own, `token:ACCOUNT`."""
    role: Role
    created: str

    @property
    def account(self) -> str:
        """What its uploads and its log go by: its name, with a number if an earlier token had that name."""
        return self.principals[-1].removeprefix("token:")


class Tokens:
    def __init__(self, store: Store) -> None:
        self._store, self._ledger = store, store.ledger

    def create(self, name: str, principals: Principals = None, role: Role = "reader") -> str:
        """Returns the secret, which cannot be shown again."""
        if not re.fullmatch(r"\w[\w.@-]{0,63}", name):
            raise UsageError(f"A token's name is up to 64 letters, digits, dots and dashes, unlike {name!r}.")
        if role not in get_args(Role):
            raise UsageError(f"A role is reader, writer or admin, not {role!r}.")
        if self._ledger.entries("token", name):
            raise UsageError(f"There is a token named {name}. If it is lost, revoke it first, or choose another name.")
        created = datetime.now(UTC).isoformat(timespec="seconds")
        accounts = (name if number == 1 else f"{name}~{number}" for number in count(1))
        account = next(account for account in accounts if not self._was_used(account))
        token = Token(name, (*(readers_from(principals) or ()), f"token:{account}"), role, created)
        self._ledger.put("token", _hashed(secret := f"ob_{secrets.token_urlsafe(32)}"), asdict(token), owner=name)
        return secret

    def list(self) -> list[Token]:
        return [_token_from(entry.record) for entry in reversed(self._ledger.entries("token"))]

    def revoke(self, name: str) -> None:
        if not (entries := self._ledger.entries("token", name)):
            raise NotFoundError(f"There is no token named {name}.")
        for entry in entries:
            self._ledger.put("revoked", _token_from(entry.record).account, {})
        self._ledger.delete("token", owner=name)

    def identify(self, secret: str) -> Token | None:
        record = self._ledger.get("token", _hashed(secret))
        return _token_from(record) if record else None

    def _was_used(self, account: str) -> bool:
        """An index of format 1 has no record of its revoked tokens, but for what they left."""
        asked = self._ledger.entries("log", f"asker {account}")
        if self._ledger.get("revoked", account) is not None or self._ledger.entries("case", f"asker {account}", 1):
            return True
        with self._store.view() as view:
            has_uploads = any(name.startswith(f"{UPLOADS}{account}/") for name in view.names())
        return has_uploads or any(f"token:{account}" in (entry.record["principals"] or ()) for entry in asked)


def _hashed(secret: str) -> str:
    """A secret has 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


@decoding
def _token_from(record: dict[str, Any]) -> Token:
    return Token(record["name"], tuple(record["principals"]), record["role"], record["created"])
