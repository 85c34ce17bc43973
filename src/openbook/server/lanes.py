"""Runs the facade's blocking calls on a few threads, with a bounded queue, for as long as their callers wait."""

import asyncio
import threading
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import ThreadPoolExecutor

from openbook.errors import BusyError
from openbook.records import Answer


class Lane:
    def __init__(self, name: str, workers: int, queue: int) -> None:
        self.name, self._room = name, workers + queue
        self._threads = ThreadPoolExecutor(workers, thread_name_prefix=f"openbook-{name}")
        self._jobs: set[object] = set()

    @property
    def load(self) -> int:
        return len(self._jobs)

    async def run[T](self, work: Callable[[threading.Event], T]) -> T:
        """If the caller is cancelled, waiting work is dropped, and running work finds its event set."""
        if self.load >= self._room:
            raise BusyError(f"The server has too many {self.name} waiting. Try again in a moment.")
        job = self._threads.submit(work, stop := threading.Event())
        self._jobs.add(job)
        job.add_done_callback(self._jobs.discard)
        try:
            return await asyncio.wrap_future(job)
        finally:
            stop.set()

    async def stream(
        self, work: Callable[[threading.Event, Callable[[str], None]], Answer]
    ) -> AsyncGenerator[str | Answer]:
        """The pieces of text that the work writes, and then its answer."""
        loop, pieces = asyncio.get_running_loop(), asyncio.Queue[str | None]()

        def write(text: str) -> None:
            loop.call_soon_threadsafe(pieces.put_nowait, text)

        task = asyncio.create_task(self.run(lambda stop: work(stop, write)))
        task.add_done_callback(lambda _: pieces.put_nowait(None))
        try:
            while (piece := await pieces.get()) is not None:
                yield piece
            yield await task
        finally:
            task.cancel()

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
