"""Reads documents in other processes: on every core, and so that a crash or a hang costs only that document.

These are plain subprocesses, because multiprocessing would run the caller's script again in each of them.
"""

import pickle
import subprocess
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Protocol

from openbook.errors import OpenbookError
from openbook.indexing.preparing import Prepared, Preparer
from openbook.readers import FormatReader, Reading, formats, limits
from openbook.settings import python_command, python_environment, usable_cores

_WORTH_A_PROCESS = 1_000_000  # Bytes of text. Less is read before a process has started.
_MOST_PROCESSES = 8
_PROGRAM = "from openbook.indexing.worker import serve; serve()"


class Pool(Protocol):
    size: int

    def submit(self, name: str, data: bytes) -> Future[Prepared]: ...

    def close(self) -> None: ...


Readers = Callable[[Preparer, int], Pool]
"""Gives the pool for a job of so many bytes."""


class _Process:
    def __init__(self) -> None:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._child = subprocess.Popen(
            python_command(_PROGRAM),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env=python_environment(),
        )

    @property
    def is_alive(self) -> bool:
        return self._child.poll() is None

    def run(self, preparer: Preparer | None, name: str, data: bytes) -> Prepared | Reading:
        assert self._child.stdin and self._child.stdout
        seconds = limits.seconds_for(len(data))
        try:
            pickle.dump((preparer, name, data, seconds), self._child.stdin)
            self._child.stdin.flush()
            result: Prepared | Reading | OpenbookError = pickle.load(self._child.stdout)
        except OSError, EOFError, pickle.UnpicklingError:
            return Prepared(problem=self._cause_of_death(seconds))
        if isinstance(result, OpenbookError):
            raise result
        return result

    def _cause_of_death(self, seconds: float) -> str:
        status = self._child.wait()
        self._errors.seek(0)
        said = self._errors.read()
        if status == limits.OUT_OF_TIME and b"Timeout (" in said:
            return f"was still being read after {seconds:.0f} seconds, and was given up"
        if b"MemoryError" in said or b"memory allocation" in said or b"bad_alloc" in said:
            return "needs too much memory to be read; split it"
        return f"crashed its reader (exit status {status})"

    def kill(self) -> None:
        self._child.kill()

    def close(self) -> None:
        with suppress(OSError), self._errors, self._child:
            self.kill()


class ReadingPool:
    def __init__(self, preparer: Preparer, total_bytes: int) -> None:
        self._preparer = preparer
        self._is_small_job = total_bytes < _WORTH_A_PROCESS
        self.size = min(usable_cores(), _MOST_PROCESSES)
        self._threads = ThreadPoolExecutor(self.size, thread_name_prefix="openbook-reader")
        self._processes: dict[int, _Process] = {}  # One for each thread.
        self._is_closed = False

    def submit(self, name: str, data: bytes) -> Future[Prepared]:
        is_quick = (
            self._is_small_job and len(data) < _WORTH_A_PROCESS and formats.is_light(formats.reader_name(name, data))
        )
        if is_quick or type(self._preparer.reader) is not FormatReader:
            return finished(self._preparer.prepare(name, data))
        return self._threads.submit(self._prepare_elsewhere, name, data)

    def _prepare_elsewhere(self, name: str, data: bytes) -> Prepared:
        process = self._processes.get(threading.get_ident())
        if process is None or not process.is_alive:
            if process:
                process.close()
            process = self._processes[threading.get_ident()] = _Process()
        if self._is_closed:
            process.kill()
        result = process.run(self._preparer if self._preparer.is_portable else None, name, data)
        return result if isinstance(result, Prepared) else self._preparer.cut(result)

    def close(self) -> None:
        self._is_closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in list(self._processes.values()):
            process.kill()
        self._threads.shutdown()
        for process in self._processes.values():
            process.close()


def finished(prepared: Prepared) -> Future[Prepared]:
    future: Future[Prepared] = Future()
    future.set_result(prepared)
    return future
