"""OpenAI's chat completions, at OpenAI or on any server that speaks them."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from openbook.models.chat.ollama import trained_window
from openbook.models.chat.protocol import AT_LIMIT, BROKEN, FILTERED, USUAL_WINDOW, Ending, Message
from openbook.models.servers import OPENAI, TRIES, Server, timeouts
from openbook.settings import import_extra

_OPENAI_WINDOW = 128_000  # Its API does not tell, but it refuses a prompt that is too long.
_CUT_OFF = {"length": AT_LIMIT, "content_filter": FILTERED}


class OpenAIChat:
    def __init__(self, name: str, window: int) -> None:
        self.name, self._server, self._window = name, Server.named(name), window
        self._sdk = import_extra("openai", "openai", f"The model {name}")

    @cached_property
    def window(self) -> int:
        if self._window or self._server.address == OPENAI:
            return self._window or _OPENAI_WINDOW
        root, ask = self._server.address.removesuffix("/v1"), self._server.inquire
        with suppress(KeyError, TypeError, ValueError, StopIteration):  # vLLM
            models = ask(f"{self._server.address}/models")["data"]
            return int(next(model for model in models if model["id"] == self._server.model)["max_model_len"])
        with suppress(KeyError, TypeError, ValueError):  # llama-server
            return int(ask(f"{root}/props")["default_generation_settings"]["n_ctx"]) or USUAL_WINDOW
        # Behind /v1, Ollama can be neither told its window nor made to refuse a long prompt.
        return min(trained_window(ask(f"{root}/api/show", {"model": self._server.model})) or USUAL_WINDOW, USUAL_WINDOW)

    @cached_property
    def _client(self) -> Any:
        is_elsewhere = self._server.key_variable != "OPENAI_API_KEY"
        accounts = dict.fromkeys(("OpenAI-Organization", "OpenAI-Project"), self._sdk.omit) if is_elsewhere else {}
        return self._sdk.OpenAI(
            base_url=self._server.address,
            # Without one, the SDK would send OpenAI's key to whichever server this is.
            api_key=os.environ.get(self._server.key_variable) or "none",
            default_headers=accounts,
            max_retries=TRIES - 1,
            timeout=timeouts(),
        )

    def stream(self, messages: Sequence[Message], most_tokens: int) -> Iterator[str | Ending]:
        import httpx2

        limit = "max_completion_tokens" if self._server.address == OPENAI else "max_tokens"
        request = {"model": self._server.model, "messages": list(messages), limit: most_tokens}
        reason, tokens, has_begun = None, (0, 0), False
        try:
            options = {"stream": True, "stream_options": {"include_usage": True}}
            with self._client.chat.completions.create(**request, **options) as chunks:
                for chunk in chunks:
                    if chunk.usage:
                        tokens = chunk.usage.prompt_tokens or 0, chunk.usage.completion_tokens or 0
                    for choice in chunk.choices or ():
                        reason, has_begun = choice.finish_reason or reason, True
                        yield (choice.delta and choice.delta.content) or ""
        except self._sdk.APIStatusError as error:
            raise self._server.refusal(error.status_code, error.response.text) from None
        except (self._sdk.APIError, httpx2.HTTPError, ValueError) as error:
            if not has_begun:
                raise self._server.trouble(error, self._sdk.APIConnectionError) from None
        if reason:
            yield Ending(*tokens, _CUT_OFF.get(reason))
        else:
            yield self._server.broken_off(has_begun, Ending(*tokens, BROKEN))
