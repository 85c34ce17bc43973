"""The program that a reading process runs: jobs come on standard input, and results leave on standard output."""

import os
import pickle
import signal
import sys

from openbook.errors import OpenbookError
from openbook.indexing.preparing import Preparer, read
from openbook.readers import FormatReader, limits
from openbook.settings import collect_garbage_rarely


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # A library that prints must not garble the results.
    if hasattr(os, "nice"):
        os.nice(5)  # The parent does all of the writing, so it is the one that everything waits for.
    limits.enforce()
    collect_garbage_rarely()
    while True:
        try:
            preparer, name, data, seconds = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        limits.allow(seconds)
        result: object
        try:
            result = (
                preparer.prepare(name, data) if isinstance(preparer, Preparer) else read(FormatReader(), name, data)
            )
        except OpenbookError as error:
            result = error
        limits.allow(None)
        del data
        pickle.dump(result, results)
        results.flush()
        del result
