"""Google's Gemini API."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from functools import cached_property
from typing import Any

from openbook.models.chat.protocol import AT_LIMIT, BROKEN, FILTERED, Ending, Message
from openbook.models.servers import PATIENCE, TRIES, Server
from openbook.settings import import_extra

_SMALLEST_WINDOW = 32_000


class GeminiChat:
    def __init__(self, name: str, window: int) -> None:
        self.name, self._server, self._window = name, Server.named(name), window
        self._sdk = import_extra("google.genai", "gemini", f"The model {name}")

    @cached_property
    def _client(self) -> Any:
        retries = {"attempts": TRIES, "initial_delay": 0.5, "max_delay": 30, "jitter": 0.2}
        options = {"base_url": self._server.address, "timeout": PATIENCE * 1000, "retry_options": retries}
        return self._sdk.Client(vertexai=False, api_key=self._server.key(), http_options=options)

    @cached_property
    def window(self) -> int:
        import httpx2

        once = {"http_options": {"retry_options": {"attempts": 1}, "timeout": 10_000}}
        with suppress(self._sdk.errors.APIError, httpx2.HTTPError, TypeError, ValueError):
            return self._window or int(self._client.models.get(model=self._server.model, config=once).input_token_limit)
        return _SMALLEST_WINDOW

    def stream(self, messages: Sequence[Message], most_tokens: int) -> Iterator[str | Ending]:
        import httpx2

        system = "\n\n".join(message["content"] for message in messages if message["role"] == "system")
        config = {"system_instruction": system or None, "max_output_tokens": most_tokens}
        config["automatic_function_calling"] = {"disable": True}  # type: ignore[assignment]
        turns = [
            {"role": "user" if message["role"] == "user" else "model", "parts": [{"text": message["content"]}]}
            for message in messages
            if message["role"] != "system"
        ]
        reason, tokens, has_begun = None, (0, 0), False
        try:
            stream = self._client.models.generate_content_stream(
                model=self._server.model, contents=turns, config=config
            )
            with closing(stream) as chunks:
                for chunk in chunks:
                    if usage := chunk.usage_metadata:
                        written = (usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0)
                        tokens = usage.prompt_token_count or 0, written
                    reason = reason or (chunk.prompt_feedback and chunk.prompt_feedback.block_reason)
                    for candidate in (chunk.candidates or ())[:1]:
                        reason, has_begun = candidate.finish_reason or reason, True
                        parts = (candidate.content and candidate.content.parts) or ()
                        yield "".join(part.text or "" for part in parts if not part.thought)
        except (self._sdk.errors.APIError, httpx2.HTTPError, ValueError) as error:
            if isinstance(error, self._sdk.errors.APIError) and not has_begun:
                status = 401 if "API key" in str(error.message) else error.code  # It calls a bad key a bad request.
                raise self._server.refusal(status, str(error.message)) from None
            if not has_begun:
                raise self._server.trouble(error, httpx2.HTTPError) from None
        if reason:
            yield Ending(*tokens, None if reason == "STOP" else AT_LIMIT if reason == "MAX_TOKENS" else FILTERED)
        else:
            yield self._server.broken_off(has_begun, Ending(*tokens, BROKEN))
