"""Times each feature through Python, the command, HTTP and MCP: python benchmarks/interfaces.py FOLDER "QUESTION" "TEXT"

TEXT is what the answer should rest on. Each time is the best of three. A large folder has no vectors yet, and the server
is kept from making them meanwhile.
"""

import asyncio
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

from mcp import Client, StdioServerParameters
from measuring import served, timed

import openbook

OPENBOOK = [sys.executable, "-m", "openbook"]


async def through_mcp(index, calls):
    seconds = {}
    async with Client(
        StdioServerParameters(command=sys.executable, args=[*OPENBOOK[1:], "mcp", "--index", index])
    ) as client:
        for name, call in calls.items():
            for _ in range(4):
                started = time.perf_counter()
                assert not (await client.call_tool(*call)).is_error
                seconds[name] = min(seconds.get(name, 99), time.perf_counter() - started)
    return seconds


def main(scratch, folder, question, expected):
    docs, index = shutil.copytree(folder, scratch / "docs"), str(scratch / "index")

    def command(*words):
        assert subprocess.run([*OPENBOOK, *words, "--index", index], capture_output=True).returncode in (0, 3)

    print(f"add --no-embed: {timed(lambda: command('add', docs, '--no-embed')):.1f} s")
    with (
        openbook.open(index) as book,
        book._store.turn("vectors", 0) if book.refresh().without_vector else nullcontext(),
    ):
        print(f"passages: {book.status().passages:,}")
        name = book.search(question)[0].document
        features = {  # In Python, by the command, and by HTTP.
            "search, not reranked": (
                lambda: book.search(question, rerank=False),
                ["search", question, "--no-rerank"],
                ("search", {"query": question, "rerank": False}),
            ),
            "search": (lambda: book.search(question), ["search", question], ("search", {"query": question})),
            "ask": (lambda: book.ask(question), ["ask", question], ("ask", {"question": question})),
            "why": (
                lambda: book.why(question, expected),
                ["why", question, "--expect", expected],
                ("why", {"question": question, "expect": expected}),
            ),
            "read a document": (lambda: book.passages(name), ["show", name], (f"document?name={name}", None)),
            "status or listing": (book.status, ["status"], ("status", None)),
        }
        table = {
            feature: [timed(python, 3), timed(lambda words=words: command(*words), 3)]
            for feature, (python, words, _) in features.items()
        }
        with served(index, book.tokens.create("benchmark")) as (_, client):
            for feature, (*_, (route, body)) in features.items():
                table[feature].append(
                    timed(
                        lambda r=route, b=body: client.request(
                            "POST" if b else "GET", f"/api/{r}", json=b
                        ).raise_for_status(),
                        4,
                    )
                )
        calls = {
            "search": ("search", {"query": question}),
            "ask": ("ask", {"question": question}),
            "read a document": ("read", {"document": name}),
            "status or listing": ("list_documents", {}),
        }
        for feature, seconds in asyncio.run(through_mcp(index, calls)).items():
            table[feature].append(seconds)
        for feature, row in table.items():
            print(f"| {feature} | {' | '.join(f'{seconds * 1000:,.0f}' for seconds in row)} |")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), *sys.argv[1:])
