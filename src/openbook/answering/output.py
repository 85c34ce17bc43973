"""Hands an answer to the caller while it is being written."""

from collections.abc import Callable


class Output:
    def __init__(self, on_text: Callable[[str], None] | None) -> None:
        self._on_text = on_text
        self._written = ""
        self.check_current: Callable[[], None] = lambda: None
        """Raises if the evidence has left its files."""

    def write(self, text: str) -> None:
        if self._on_text and text:
            self.check_current()
            self._written += text
            self._on_text(text)

    def finish(self, whole: str) -> None:
        self.write(whole.removeprefix(self._written))

    def start_over(self, why: str) -> None:
        """What has been sent cannot be taken back, only disowned."""
        if self._on_text and self._written:
            self._written = ""
            self._on_text(f"\n\n[{why} The answer starts again.]\n\n")
