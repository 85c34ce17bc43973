"""Where a model server is, and how to call it with bounded patience."""

import os
import time
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from openbook.errors import ModelError, UsageError

if TYPE_CHECKING:
    import httpx2

PREFIXES = ("ollama:", "openai:", "http://", "https://")
_TRIES = 4
_LONGEST_WAIT = 30
_PATIENCE = 300  # Seconds. A server on a processor may have to load its model first.


@dataclass(frozen=True)
class Server:
    address: str
    model: str
    key_variable: str
    is_ollama: bool = False

    @classmethod
    def named(cls, name: str) -> "Server":
        """From ollama:MODEL, openai:MODEL or http://HOST/v1#MODEL. Each kind gets only its own key."""
        provider, _, model = name.partition(":")
        if provider == "ollama":
            host = os.environ.get("OLLAMA_HOST") or "127.0.0.1"
            address = host if "://" in host else f"http://{host}" + ("" if ":" in host else ":11434")
            server = cls(address.rstrip("/"), model, "OLLAMA_API_KEY", is_ollama=True)
        elif provider == "openai":
            address = os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1"
            server = cls(address.rstrip("/"), model, "OPENAI_API_KEY")
        else:
            address, _, model = name.partition("#")
            if "@" in urlsplit(address).netloc or "?" in address:
                raise UsageError("A model's address must hold no key. Put the key in OPENBOOK_API_KEY.")
            server = cls(
                address.rstrip("/") + ("" if urlsplit(address).path.strip("/") else "/v1"), model, "OPENBOOK_API_KEY"
            )
        if not server.model:
            raise UsageError(f"{name} names no model. Write ollama:MODEL, openai:MODEL or http://HOST:PORT/v1#MODEL.")
        return server

    @cached_property
    def _client(self) -> "httpx2.Client":
        import httpx2

        key = os.environ.get(self.key_variable)
        headers = {"authorization": f"Bearer {key}"} if key else {}
        return httpx2.Client(headers=headers, timeout=httpx2.Timeout(_PATIENCE, connect=10))

    def post(self, path: str, body: dict[str, Any]) -> Any:
        import httpx2

        for attempt in range(1, _TRIES + 1):
            try:
                response = self._client.post(self.address + path, json={"model": self.model} | body)
            except (httpx2.HTTPError, httpx2.InvalidURL) as error:
                raise self.failure(
                    f"cannot be reached ({str(error).rstrip('.') or type(error).__name__}). Is it running?"
                ) from None
            may_pass = response.status_code in (408, 409, 429) or response.status_code >= 500
            if not may_pass or attempt == _TRIES or "insufficient_quota" in response.text:
                break
            asked = response.headers.get("retry-after", "")
            time.sleep(min(int(asked) if asked.isdecimal() else 2**attempt / 4, _LONGEST_WAIT))
        if response.status_code != 200:
            raise self.refusal(response.status_code, response.text)
        try:
            return response.json()
        except ValueError:
            raise self.failure("did not answer in JSON. Check the address.") from None

    def refusal(self, status: int, said: str) -> ModelError:
        if status in (401, 403):  # What it said may repeat the key.
            return self.failure(f"refused the key. Set {self.key_variable} to a valid one.")
        remedy = f" If it lacks the model, run: ollama pull {self.model}" if self.is_ollama and status == 404 else ""
        return self.failure(f"answered {status} for the model {self.model}: {' '.join(said.split())[:200]}{remedy}")

    def failure(self, what: str) -> ModelError:
        return ModelError(f"The server at {self.address} {what}")
