"""What reading one document may take. Time and memory bind only in a reading process."""

import faulthandler
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from openbook.errors import ReadError

MOST_MEMORY = 4_000_000_000
MOST_UNPACKED = 2_000_000_000
MOST_NESTING = 10  # Attachments within attachments.
MOST_PIXELS = 200_000_000
SECONDS_A_SCANNED_PAGE = 120
OUT_OF_TIME = 1  # The exit status that the watchdog gives.

_is_enforced = False
_depth = ContextVar("depth", default=0)


def seconds_for(size: int) -> float:
    return 60 + 30 * size / 1e6


@contextmanager
def one_level_deeper() -> Iterator[None]:
    if _depth.get() > MOST_NESTING:
        raise ReadError(f"lies more than {MOST_NESTING} attachments deep")
    before = _depth.set(_depth.get() + 1)
    try:
        yield
    finally:
        _depth.reset(before)


def enforce() -> None:
    global _is_enforced
    _is_enforced = True
    if sys.platform == "linux":
        import resource

        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY if hard < 0 else min(hard, MOST_MEMORY), hard))


def allow(seconds: float | None) -> None:
    """End the process unless this is called again in time. The watchdog fires even inside a stuck C library."""
    if _is_enforced and seconds:
        faulthandler.dump_traceback_later(seconds, exit=True)
    elif _is_enforced:
        faulthandler.cancel_dump_traceback_later()
