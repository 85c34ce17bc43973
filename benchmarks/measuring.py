"""Clocks and scales for the benchmarks. Memory is read from /proc, so that needs Linux."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path


def timed(work, times=1):
    """The best of so many runs, in seconds."""
    seconds = []
    for _ in range(times):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return min(seconds)


def run(*command):
    return subprocess.run(command, capture_output=True, check=True, text=True).stdout


def resident(pid):
    """The bytes of memory that a process and its children hold."""
    with suppress(OSError):
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        return own + sum(map(resident, children))
    return 0


def peak_memory(*command):
    """What a command prints, and the most memory that its processes held together."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        child, peak = subprocess.Popen(command, stdout=output, stderr=errors), 0
        while child.poll() is None:
            peak = max(peak, resident(child.pid))
            time.sleep(0.1)
        output.seek(0)
        errors.seek(0)
        assert child.returncode == 0, errors.read()
        return output.read(), peak


@contextmanager
def served(index, token):
    """The process of an `openbook serve`, and a client of it."""
    import httpx2

    with subprocess.Popen(
        [sys.executable, "-m", "openbook", "serve", "--port", "0", "--json", "--index", index], stdout=subprocess.PIPE
    ) as server:
        try:
            address = json.loads(server.stdout.readline())["address"]
            yield server, httpx2.Client(base_url=address, headers={"authorization": f"Bearer {token}"}, timeout=120)
        finally:
            server.kill()
