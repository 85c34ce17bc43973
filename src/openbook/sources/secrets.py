"""Keeps passwords and keys out of addresses that are stored or shown."""

import os
import re
from collections.abc import Iterator
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from openbook.errors import SourceOfflineError, UsageError

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SECRET_NAME = re.compile(r"pass|pwd|secret|token|sig|credential|auth$|(?:^|[-_]|api)key$", re.IGNORECASE)
# A password may hold / or #, and then a parser takes it for a port or a path.
_PASSWORD = re.compile(r"[\w+]+://[^/:@]*:(?!\d+(?:/|$))(.*)@")
# One setting of an ODBC or libpq connection string, of a query or of a JSON object.
_SETTING = re.compile(r"""([\w-]+)(?:\s*=|["']\s*:)\s*(?=((?:[^;&\s,]|,(?![\s"']))*))""")
_QUOTED_VARIABLE_OR_NOTHING = re.compile(r"""(?:[{"']?\$\{\w+\}["']?|\{\}|""|'')\}?""")
_ORACLE_PASSWORD = re.compile(r"\w+/([^/@]+)@")


def check_has_no_secret(address: str) -> None:
    try:
        given = [secret for link in re.split(r"::(?=[\w+]+://)", address) for secret in _secrets_in(link)]
    except ValueError:
        raise UsageError("That address is not valid.") from None
    if any(secret and not _VARIABLE.fullmatch(secret) for secret in given):
        raise UsageError(
            "That address holds a password or a key, which would be stored in the index. Put it in an environment "
            "variable, and write its name in its place, in single quotes: 'scheme://user:${MY_PASSWORD}@host/path'"
        )


def _secrets_in(address: str) -> Iterator[str | None]:
    parts = urlsplit(address)
    if typed := _PASSWORD.match(address):
        yield typed[1]
    elif parts.scheme.startswith("http"):
        yield parts.username  # A token is often given as one.
    place, _, query = address.partition("?")
    yield from _secrets_among(place.partition(";")[2])
    # Only on the web does a # end the query.
    for name, value in parse_qsl(parts.query if parts.scheme.startswith("http") else query):
        if _SECRET_NAME.search(name):
            yield value
        elif re.match(r"[\w+]+://", value):
            yield from _secrets_in(value)
        elif name.lower() == "dsn" and (login := _ORACLE_PASSWORD.match(value)):
            yield login[1]
        else:
            yield from _secrets_among(unquote(value))  # Some drivers decode it a second time.


def _secrets_among(settings: str) -> Iterator[str]:
    for name, value in _SETTING.findall(settings):
        if _SECRET_NAME.search(name) and not _QUOTED_VARIABLE_OR_NOTHING.fullmatch(value):
            yield value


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
