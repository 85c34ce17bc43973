"""A pool of Ray actors that loses no job when it loses an actor."""

import queue
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, NamedTuple

import ray

from openbook.errors import OpenbookError

_TRIES = 4
_PATIENCE = 600  # Seconds without any worker. A new one may have to download its model.


class _Job(NamedTuple):
    result: Future[Any]
    method: str
    arguments: tuple[Any, ...]
    tries: int = 1


class ActorPool:
    """Each actor has a thread here that feeds it from one queue, so a fast one takes more and a dead one nothing."""

    def __init__(self, kind: Any, arguments: tuple[Any, ...], size: int) -> None:
        self._kind, self._arguments, self.size = kind, arguments, size
        self._jobs = queue.SimpleQueue[_Job]()
        self._closed = threading.Event()
        self._threads: list[threading.Thread] = []
        self._ready: set[int] = set()
        self._last_seen = time.monotonic()
        self._failure: OpenbookError | None = None

    def submit(self, method: str, *arguments: Any) -> Future[Any]:
        self._jobs.put(job := _Job(Future(), method, arguments))
        if len(self._threads) < self.size:
            self._last_seen = time.monotonic()
            self._threads.append(thread := threading.Thread(target=self._feed, name="openbook-actor", daemon=True))
            thread.start()
        return job.result

    def close(self) -> None:
        self._closed.set()
        for thread in self._threads:
            thread.join()

    def _feed(self) -> None:
        losses = 0
        while not self._closed.is_set() and not self._failure:
            try:
                actor = self._kind.remote(*self._arguments)
                try:
                    self._result_of(actor.check.remote())
                    self._ready.add(threading.get_ident())
                    losses = 0
                    self._work(actor)
                finally:
                    self._ready.discard(threading.get_ident())
                    ray.kill(actor)
            except Exception as error:  # Whatever it is, the jobs must not be left waiting for ever.
                if not _is_loss(error) or (losses := losses + 1) >= _TRIES:
                    self._failure = _plain(error)
        while self._failure and not self._closed.is_set():
            with suppress(queue.Empty):
                self._jobs.get(timeout=0.1).result.set_exception(self._failure)

    def _work(self, actor: Any) -> None:
        while not self._closed.is_set():
            try:
                job = self._jobs.get(timeout=0.1)
            except queue.Empty:
                continue
            try:
                job.result.set_result(self._result_of(getattr(actor, job.method).remote(*job.arguments)))
            except Exception as error:
                if _is_loss(error) and job.tries < _TRIES:
                    self._jobs.put(job._replace(tries=job.tries + 1))
                    raise
                job.result.set_exception(_plain(error))

    def _result_of(self, reference: Any) -> Any:
        while not self._closed.is_set():
            if self._ready:
                self._last_seen = time.monotonic()
            elif time.monotonic() - self._last_seen > _PATIENCE:
                raise OpenbookError("The Ray cluster has had no free worker for ten minutes. Sync again when it has.")
            if ray.wait([reference], timeout=0.2)[0]:
                return ray.get(reference)
        return None


def _is_loss(error: Exception) -> bool:
    """As opposed to an error that the work itself raised."""
    is_from_start = isinstance(error, ray.exceptions.RayActorError) and error.actor_init_failed
    return (
        isinstance(error, ray.exceptions.RayError)
        and not isinstance(error, ray.exceptions.RayTaskError)
        and not is_from_start
    )


def _plain(error: Exception) -> OpenbookError:
    cause = getattr(error, "cause", None) or error
    if isinstance(cause, OpenbookError):
        return cause
    last_line = str(cause).strip().rpartition("\n")[2][:300]
    return OpenbookError(f"A Ray worker failed: {last_line} Does every node have this version of openbook installed?")
