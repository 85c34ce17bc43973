"""Times each feature through Python, the command, HTTP and MCP: python benchmarks/interfaces.py FOLDER "QUESTION" "TEXT"

TEXT is what the answer should rest on. Each time is the best of three, in milliseconds. With --index, a copy of that
index of FOLDER is used, which spares the embedding.
"""

import argparse
import asyncio
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

from mcp import Client, StdioServerParameters
from measuring import served, timed

import openbook

OPENBOOK = [sys.executable, "-m", "openbook"]
TIMES = 3


def note():
    return f"# A note\n\nIt was written at {time.time()}.".encode()


def in_python(book, question, expected, name):
    return {
        "Search, not reranked": lambda: book.search(question, rerank=False),
        "Search": lambda: book.search(question),
        "Ask": lambda: book.ask(question),
        "Why": lambda: book.why(question, expected),
        "Read a document": lambda: book.passages(name),
        "Status or listing": book.status,
        "Sync, with no change": book.sync,
        "Upload": lambda: book.upload("note.md", note(), embed=False),
    }


def by_command(index, question, expected, name):
    def command(*words):
        assert subprocess.run([*OPENBOOK, *words, "--index", index], capture_output=True).returncode in (0, 3)

    return {
        "Search, not reranked": partial(command, "search", question, "--no-rerank"),
        "Search": partial(command, "search", question),
        "Ask": partial(command, "ask", question),
        "Why": partial(command, "why", question, "--expect", expected),
        "Read a document": partial(command, "show", name),
        "Status or listing": partial(command, "status"),
        "Sync, with no change": partial(command, "sync"),
    }


def by_http(client, question, expected, name):
    def call(method, route, **parts):
        client.request(method, f"/api/{route}", **parts).raise_for_status()

    return {
        "Search, not reranked": partial(call, "POST", "search", json={"query": question, "rerank": False}),
        "Search": partial(call, "POST", "search", json={"query": question}),
        "Ask": partial(call, "POST", "ask", json={"question": question}),
        "Why": partial(call, "POST", "why", json={"question": question, "expect": expected}),
        "Read a document": partial(call, "GET", "document", params={"name": name}),
        "Status or listing": partial(call, "GET", "status"),
        "Upload": lambda: call("PUT", "uploads/note.md", content=note()),
    }


async def through_mcp(index, question, name):
    calls = {
        "Search": ("search", {"query": question}),
        "Ask": ("ask", {"question": question}),
        "Read a document": ("read", {"document": name}),
        "Status or listing": ("list_documents", {}),
    }
    seconds = defaultdict(list)
    async with Client(
        StdioServerParameters(command=OPENBOOK[0], args=[*OPENBOOK[1:], "mcp", "--index", index])
    ) as client:
        for feature, call in [*calls.items()] * TIMES:
            started = time.perf_counter()
            assert not (await client.call_tool(*call)).is_error
            seconds[feature].append(time.perf_counter() - started)
    return {feature: min(each) for feature, each in seconds.items()}


def main(given, index):
    def each_timed(features):
        return {feature: timed(work, TIMES) for feature, work in features.items()}

    if given.index:
        with openbook.open(given.index, create=False) as original:
            original.migrate(index)
    with openbook.open(index) as book:
        book.add(given.folder)
        print(f"{book.status().documents:,} documents, {book.status().passages:,} passages")
        asked = given.question, given.text, (name := book.search(given.question)[0].document)
        columns = [each_timed(in_python(book, *asked)), each_timed(by_command(index, *asked))]
        with served(index, book.tokens.create("benchmark", role="writer")) as (_, client):
            columns.append(each_timed(by_http(client, *asked)))
    columns.append(asyncio.run(through_mcp(index, given.question, name)))
    for feature in columns[0]:
        cells = (f"{column[feature] * 1000:,.0f}" if feature in column else "" for column in columns)
        print(f"| {feature} | {' | '.join(cells)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for argument in ("folder", "question", "text", "--index"):
        parser.add_argument(argument)
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args(), str(Path(scratch, "index")))
