"""Starts the command, so that Ctrl-C ends it with one line at any moment, also while libraries are being imported."""

import os
import signal
import sys
import threading
from contextlib import suppress
from typing import NoReturn

_SECONDS_TO_CLOSE = 5
_STOPPED = "Stopped. What was indexed so far is kept, and the next sync goes on from there."


def run() -> NoReturn:
    is_interrupted = False

    def interrupt(*_: object) -> None:
        """The first lets the command close what it has open. The index is sound even if that is cut short."""
        nonlocal is_interrupted
        is_interrupted = True
        signal.signal(signal.SIGINT, _stop)
        sys.unraisablehook = _stop  # It may land in a destructor, where Python would print it and go on.
        deadline = threading.Timer(_SECONDS_TO_CLOSE, _stop)  # A thread that waits for input would never end.
        deadline.daemon = True
        deadline.start()
        raise KeyboardInterrupt

    if is_heeded := signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # A background job ignores it.
        signal.signal(signal.SIGINT, interrupt)
    try:
        from openbook.cli import main

        main()
    except BaseException as error:  # A library that is interrupted may raise an error of its own.
        if is_heeded:
            signal.signal(signal.SIGINT, _stop)
        if is_interrupted and not (isinstance(error, SystemExit) and not error.code):  # It is how a server is ended.
            _stop()
        raise
    sys.exit()


def _stop(*_: object) -> NoReturn:
    """At once: Python aborts if it shuts down around a thread in native code."""
    with suppress(OSError, RuntimeError, ValueError):
        sys.stdout.flush()
    with suppress(OSError):
        os.write(2, f"{_STOPPED}\n".encode())
    os._exit(130)


if __name__ == "__main__":
    run()
