"""32 clients on one server while files change: python benchmarks/load.py FOLDER [SECONDS]

One request in five is a question. The same mix then runs on the library alone, on 2 and on 32 threads, under the same
changes; the better of the two is the yardstick. A quote is stale if its file had changed before the request was sent.
"""

import itertools
import random
import re
import shutil
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

from measuring import resident, served

import openbook

CLIENTS = 32
SHIPS = ["Albatross", "Bergamot", "Calliope", "Drummond", "Evangeline", "Fairhaven", "Galloway", "Hesperus"]


class Timetable:
    """A file for each ship, one of which gets a higher number every second."""

    def __init__(self, folder):
        self.folder, self.numbers, self.counter = folder, {}, itertools.count(1000)
        for ship in SHIPS:
            self.change(ship)

    def change(self, ship):
        (draft := self.folder / ".draft").write_text(
            f"The ferry {ship} carries {(number := next(self.counter))} passengers."
        )
        draft.replace(self.folder / f"{ship}.md")
        self.numbers[ship] = number


def under_load(call, threads, seconds, timetable, each_second=lambda: None):
    deadline, outcomes, turns = time.monotonic() + seconds, Counter(), itertools.count()

    def client(seed):
        chance = random.Random(seed)
        while time.monotonic() < deadline:
            current = dict(timetable.numbers)
            status, text = call(
                next(turns) % 5 == 0, f"How many passengers does the ferry {chance.choice(SHIPS)} carry?"
            )
            quoted = re.findall(r"The ferry (\w+) carries (\d+)", text)
            outcomes.update([status, *("stale" for ship, number in quoted if int(number) < current[ship])])
            outcomes["quotes"] += len(quoted)

    started = time.monotonic()
    with ThreadPoolExecutor(threads) as pool:
        clients = [pool.submit(client, seed) for seed in range(threads)]
        while time.monotonic() < deadline:
            time.sleep(1)
            timetable.change(random.choice(SHIPS))
            each_second()
    for finished in clients:
        finished.result()
    return outcomes[200] / (time.monotonic() - started), outcomes


def main(scratch, folder, seconds="120"):
    timetable, seconds, memory = Timetable(shutil.copytree(folder, scratch / "docs")), int(seconds), []
    with openbook.open(scratch / "index") as book:
        book.add(timetable.folder)
        with served(book.location, book.tokens.create("load")) as (server, client):

            def by_http(is_question, text):
                reply = (
                    client.post("/api/ask", json={"question": text})
                    if is_question
                    else client.post("/api/search", json={"query": text})
                )
                return reply.status_code, reply.text

            by_http(True, "How many passengers does the ferry Albatross carry?")
            rate, outcomes = under_load(
                by_http, CLIENTS, seconds, timetable, lambda: memory.append(resident(server.pid))
            )
        quarters = [f"{max(memory[at * len(memory) // 4 :][: len(memory) // 4]) / 1e6:.0f}" for at in range(4)]
        print(f"Server: {rate:.2f} a second; {dict(outcomes)}; most memory in each quarter: {', '.join(quarters)} MB")

        def by_library(is_question, text):
            return 200, str(asdict(book.ask(text)) if is_question else book.search(text))

        stop = threading.Event()
        (watcher := threading.Thread(target=lambda: list(book.watch(stop)))).start()
        by_library(True, "How many passengers does the ferry Albatross carry?")
        rates = [under_load(by_library, threads, seconds // 4, timetable)[0] for threads in (2, CLIENTS)]
        stop.set()
        watcher.join()
    print(f"Library: {rates[0]:.2f} and {rates[1]:.2f} a second. The server has {rate / max(rates):.0%} of the better.")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])
