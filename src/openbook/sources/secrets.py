"""Keeps passwords and keys out of addresses that are stored or shown."""

import os
import re
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from openbook.errors import SourceOfflineError, UsageError

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SECRET_NAME = re.compile(r"pass|pwd|secret|token|sig|credential|auth$|(?:^|[-_]|api)key$", re.IGNORECASE)


def check_has_no_secret(address: str) -> None:
    try:
        parts = urlsplit(address)
    except ValueError:
        raise UsageError("That address is not valid.") from None
    # A password may hold / or #, and then a parser takes it for a port or a path.
    typed = re.match(r"[\w+]+://[^/:@]*:(?!\d+(?:/|$))(.*)@", address)
    user = parts.username if parts.scheme.startswith("http") and not typed else None  # A token is often given as one.
    given = [typed and typed[1], user, *(value for name, value in parse_qsl(parts.query) if _SECRET_NAME.search(name))]
    if any(secret and not _VARIABLE.fullmatch(secret) for secret in given):
        raise UsageError(
            "That address holds a password or a key, which would be stored in the index. Put it in an environment "
            "variable, and write its name in its place, in single quotes: 'scheme://user:${MY_PASSWORD}@host/path'"
        )


def has_variables(address: str) -> bool:
    return bool(_VARIABLE.search(address))


def expanded(address: str) -> str:
    def value(variable: re.Match[str]) -> str:
        if variable[1] not in os.environ:
            raise SourceOfflineError(f"the environment variable {variable[1]} is not set")
        return quote(os.environ[variable[1]], safe="")

    return _VARIABLE.sub(value, address)


def cause_of(error: BaseException, address: str) -> str:
    """The first line of a library's error, which may repeat the address that it was given."""
    text = str(error).strip() or type(error).__name__
    for name in _VARIABLE.findall(address):
        if secret := os.environ.get(name):
            for spelling in (quote(secret, safe=""), secret, unquote(secret)):
                text = text.replace(spelling, f"${{{name}}}")
    return text.partition("\n")[0][:300].rstrip(".")
