"""The time and memory that reading one document may take. They bind only in a reading process."""

import faulthandler
import sys

MOST_MEMORY = 4_000_000_000
OUT_OF_TIME = 1  # The exit status that the watchdog gives.
_is_enforced = False


def seconds_for(size: int) -> float:
    return 60 + 30 * size / 1e6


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
