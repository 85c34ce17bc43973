"""Anthropic's messages API."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from openbook.models.chat.protocol import AT_LIMIT, BROKEN, FILTERED, Ending, Message
from openbook.models.servers import TRIES, Server, timeouts
from openbook.settings import import_extra

_SMALLEST_WINDOW = 100_000
_CUT_OFF = {"max_tokens": AT_LIMIT, "model_context_window_exceeded": AT_LIMIT, "refusal": FILTERED}


class AnthropicChat:
    def __init__(self, name: str, window: int) -> None:
        self.name, self._server, self._window = name, Server.named(name), window
        self._sdk = import_extra("anthropic", "anthropic", f"The model {name}")

    @cached_property
    def _client(self) -> Any:
        key, address = self._server.key(), self._server.address
        return self._sdk.Anthropic(api_key=key, base_url=address, max_retries=TRIES - 1, timeout=timeouts())

    @cached_property
    def window(self) -> int:
        with suppress(self._sdk.APIError):  # The question itself will meet the same trouble, and name it.
            models = self._client.with_options(max_retries=0, timeout=10).models
            return self._window or int(models.retrieve(self._server.model).max_input_tokens or _SMALLEST_WINDOW)
        return _SMALLEST_WINDOW

    def stream(self, messages: Sequence[Message], most_tokens: int) -> Iterator[str | Ending]:
        import httpx2

        request: dict[str, Any] = {"model": self._server.model, "max_tokens": most_tokens, "stream": True}
        if system := "\n\n".join(message["content"] for message in messages if message["role"] == "system"):
            request["system"] = system
        turns = [message for message in messages if message["role"] != "system"]
        reason, tokens_in, tokens_out, has_begun = None, 0, 0, False
        try:
            with self._client.messages.create(messages=turns, **request) as events:
                for event in events:
                    if event.type == "message_start":
                        tokens_in = event.message.usage.input_tokens
                    elif event.type == "message_delta":
                        reason, tokens_out = event.delta.stop_reason, event.usage.output_tokens
                    elif event.type == "content_block_delta":
                        has_begun = True
                        yield event.delta.text if event.delta.type == "text_delta" else ""
        except (self._sdk.APIError, httpx2.HTTPError, ValueError) as error:
            if isinstance(error, self._sdk.APIStatusError) and not has_begun:
                raise self._server.refusal(error.status_code, str(error.body)) from None
            if not has_begun:
                raise self._server.trouble(error, self._sdk.APIConnectionError) from None
        if reason:
            yield Ending(tokens_in, tokens_out, _CUT_OFF.get(reason))
        else:
            yield self._server.broken_off(has_begun, Ending(tokens_in, tokens_out, BROKEN))
