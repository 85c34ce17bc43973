"""Ollama's native API. Its SDK cannot pass `truncate` and `shift`, so this speaks HTTP itself."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from openbook.models.chat.protocol import AT_LIMIT, BROKEN, USUAL_WINDOW, Ending, Message
from openbook.models.servers import Server

_LARGEST_WINDOW = 8192  # A larger one costs memory, and the evidence never needs it.


def trained_window(shown: Any) -> int | None:
    """From the reply of /api/show."""
    facts = shown.get("model_info") if isinstance(shown, dict) else None
    return next((int(value) for key, value in (facts or {}).items() if key.endswith(".context_length")), None)


class OllamaChat:
    def __init__(self, name: str, window: int) -> None:
        self.name, self._server, self._window = name, Server.named(name), window

    @cached_property
    def window(self) -> int:
        trained = trained_window(self._server.post("/api/show", {})) or self._window or USUAL_WINDOW
        return min(self._window or _LARGEST_WINDOW, trained)

    def stream(self, messages: Sequence[Message], most_tokens: int) -> Iterator[str | Ending]:
        import httpx2

        # Ollama drops the start of a long prompt unless told to refuse it.
        body = {"messages": list(messages), "truncate": False, "shift": False}
        body["options"] = {"num_ctx": self.window, "num_predict": most_tokens}
        has_begun = False
        with self._server.streaming("/api/chat", body) as response:
            try:
                for line in filter(None, response.iter_lines()):
                    said = json.loads(line)
                    if "error" in said:
                        if has_begun:
                            break
                        raise self._server.refusal(500, str(said["error"]))
                    has_begun = True
                    yield said.get("message", {}).get("content", "")
                    if said.get("done"):
                        cut_off = AT_LIMIT if said.get("done_reason") == "length" else None
                        yield Ending(said.get("prompt_eval_count", 0), said.get("eval_count", 0), cut_off)
                        return
            except httpx2.HTTPError, ValueError:
                pass
        yield self._server.broken_off(has_begun, Ending(cut_off=BROKEN))
