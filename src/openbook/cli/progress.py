"""Shows progress on standard error: a bar on a terminal, plain lines elsewhere."""

import sys
import time
from typing import Any, Self

from openbook.records import Progress

_QUIET_SECONDS = 0.5
_SECONDS_BETWEEN_LINES = 5
_UNITS = {"embedding": "passages", "asking": "questions"}
_BAR = "{desc} {percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt}, {rate_noinv_fmt}, {remaining} left"


class ProgressDisplay:
    def __init__(self) -> None:
        self._bar: Any = None
        self._started = self._last_line = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def __call__(self, progress: Progress) -> None:
        now = time.monotonic()
        if progress.done == 0:
            self._close()
            self._started = self._last_line = now
        if progress.done >= progress.total:
            self._close()
        elif sys.stderr.isatty():
            self._update_bar(progress)
        elif now - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = now
            print(_line(progress, now - self._started), file=sys.stderr, flush=True)

    def _update_bar(self, progress: Progress) -> None:
        if self._bar is None:
            from tqdm import tqdm

            is_bytes = progress.task == "reading"
            self._bar = tqdm(
                desc=progress.task.capitalize(),
                total=progress.total,
                unit="B" if is_bytes else f" {_UNITS[progress.task]}",
                unit_scale=is_bytes,
                bar_format=_BAR,
                delay=_QUIET_SECONDS,
                smoothing=0.05,
                leave=False,
            )
        self._bar.update(progress.done - self._bar.n)

    def _close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


def _line(progress: Progress, seconds: float) -> str:
    scale, digits, unit = (1e6, 1, "MB") if progress.task == "reading" else (1, 0, _UNITS[progress.task])
    done, total = (f"{n / scale:,.{digits}f}" for n in (progress.done, progress.total))
    rate = f"{progress.done / seconds / scale:,.{1 if progress.task == 'asking' else digits}f}"
    minutes, rest = divmod(round(seconds * (progress.total - progress.done) / progress.done), 60)
    return f"{progress.task.capitalize()}: {done} of {total} {unit}, {rate} a second, {minutes}:{rest:02} left"
