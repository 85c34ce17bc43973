"""Where a model server is, how to call it with bounded patience, and its failures in plain words."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from openbook.errors import ModelError, PromptTooLongError, UsageError

if TYPE_CHECKING:
    import httpx2

PREFIXES = ("ollama:", "openai:", "http://", "https://")
OPENAI = "https://api.openai.com/v1"
TRIES = 4
PATIENCE = 300  # Seconds. A server on a processor may have to load its model first.
_LONGEST_WAIT = 30
_PROVIDERS = {  # The variable that names another address, the usual address, and the key's variable.
    "openai": ("OPENAI_BASE_URL", OPENAI, "OPENAI_API_KEY"),
    "anthropic": ("ANTHROPIC_BASE_URL", "https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    "gemini": ("GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com", "GEMINI_API_KEY"),
}
_OVERFLOW = re.compile(
    r"context[_ ](?:size|length|window)|prompt (?:is )?too long|input token count|maximum model length", re.IGNORECASE
)


def timeouts() -> httpx2.Timeout:
    import httpx2

    return httpx2.Timeout(PATIENCE, connect=10)


@dataclass(frozen=True)
class Server:
    address: str
    model: str
    key_variable: str
    is_ollama: bool = False

    @classmethod
    def named(cls, name: str) -> Server:
        """From PROVIDER:MODEL or http://HOST/v1#MODEL. Each kind gets only its own key."""
        provider, _, model = name.partition(":")
        if provider == "ollama":
            host = os.environ.get("OLLAMA_HOST") or "127.0.0.1"
            address = host if "://" in host else f"http://{host}" + ("" if ":" in host else ":11434")
            server = cls(address.rstrip("/"), model, "OLLAMA_API_KEY", is_ollama=True)
        elif provider in _PROVIDERS:
            variable, usual, key = _PROVIDERS[provider]
            server = cls((os.environ.get(variable) or usual).rstrip("/"), model, key)
        else:
            address, _, model = name.partition("#")
            if "@" in urlsplit(address).netloc or "?" in address:
                raise UsageError("A model's address must hold no key. Put the key in OPENBOOK_API_KEY.")
            server = cls(
                address.rstrip("/") + ("" if urlsplit(address).path.strip("/") else "/v1"), model, "OPENBOOK_API_KEY"
            )
        if not server.model:
            raise UsageError(f"{name} names no model. Write PROVIDER:MODEL, or http://HOST:PORT/v1#MODEL.")
        return server

    def key(self) -> str:
        if not (key := os.environ.get(self.key_variable)):
            raise self.failure(f"needs a key. Set {self.key_variable}.")
        return key

    @cached_property
    def _client(self) -> httpx2.Client:
        import httpx2

        key = os.environ.get(self.key_variable)
        return httpx2.Client(headers={"authorization": f"Bearer {key}"} if key else {}, timeout=timeouts())

    def post(self, path: str, body: dict[str, Any]) -> Any:
        with self.streaming(path, body) as response:
            response.read()
        try:
            return response.json()
        except ValueError:
            raise self.failure("did not answer in JSON. Check the address.") from None

    @contextmanager
    def streaming(self, path: str, body: dict[str, Any]) -> Iterator[httpx2.Response]:
        import httpx2

        try:
            request = self._client.build_request("POST", self.address + path, json={"model": self.model} | body)
            for attempt in range(1, TRIES + 1):
                with closing(self._client.send(request, stream=True)) as response:
                    if response.status_code == 200:
                        yield response
                        return
                    response.read()
                refusal = self.refusal(response.status_code, response.text)
                may_pass = response.status_code in (408, 409, 429) or response.status_code >= 500
                is_lasting = isinstance(refusal, PromptTooLongError) or "insufficient_quota" in response.text
                if not may_pass or is_lasting or attempt == TRIES:
                    raise refusal
                asked = response.headers.get("retry-after", "")
                time.sleep(min(int(asked) if asked.isdecimal() else 2**attempt / 4, _LONGEST_WAIT))
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise self.trouble(error, Exception) from None

    def inquire(self, address: str, body: dict[str, Any] | None = None) -> Any:
        """What the server says of itself there, or None: each kind of server has only some of these pages."""
        import httpx2

        with suppress(httpx2.HTTPError, httpx2.InvalidURL, ValueError):
            return self._client.request("POST" if body else "GET", address, json=body, timeout=10).json()
        return None

    def trouble(self, error: Exception, unreachable: type[Exception]) -> ModelError:
        if not isinstance(error, unreachable):
            return self.refusal(500, str(error))
        remedy = "Start it with: ollama serve" if self.is_ollama else "Is it running?"
        return self.failure(f"cannot be reached ({str(error).rstrip('.') or type(error).__name__}). {remedy}")

    def refusal(self, status: int, said: str) -> ModelError:
        if status in (401, 403):  # What it said may repeat the key.
            return self.failure(f"refused the key. Set {self.key_variable} to a valid one.")
        if _OVERFLOW.search(said):
            return PromptTooLongError(f"The text is too long for the window of {self.model} at {self.address}.")
        if "insufficient_quota" in said:
            return self.failure("says that your quota is used up. Check your plan with the provider.")
        remedy = {
            404: f"If it lacks the model, run: ollama pull {self.model}"
            if self.is_ollama
            else "Check the model's name.",
            429: "Try again later.",
        }.get(status, "")
        said = " ".join(said.replace(os.environ.get(self.key_variable) or "\0", "***").split())[:200]
        return self.failure(f"answered {status} for the model {self.model}: {said} {remedy}".strip())

    def broken_off[T](self, has_begun: bool, ending: T) -> T:
        """A reply that stops halfway is cut off. One that never began is a failure."""
        if not has_begun:
            raise self.failure("gave no reply in the form that was expected. Check the address.")
        return ending

    def failure(self, what: str) -> ModelError:
        return ModelError(f"The server at {self.address} {what}")
