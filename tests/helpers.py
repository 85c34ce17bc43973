import io
import os
import random
import shutil
import socket
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from openbook.readers import FormatReader

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples" / "handbook"
WORDS = (
    "harbour ledger copper signal meadow engine winter paper garden bridge lantern market river stone window forest "
    "letter candle mirror island valley silver thunder basket pocket ladder orange pencil rocket saddle temple"
).split()


def lacking(reason):
    """A test without its real part skips, except in CI."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def names(found):
    """The file names of hits, problems or paths."""
    return [Path(item if isinstance(item, str) else item.document).name for item in found]


def find(book, query, **options):
    """A search that is quick, and finds only what holds one of the words."""
    return book.search(query, **{"mode": "keyword", "rerank": False} | options)


def prose(seed, paragraphs=1, sentences=4):
    chance = random.Random(seed)

    def sentence():
        return " ".join(chance.choices(WORDS, k=chance.randint(8, 14))).capitalize() + "."

    return "\n\n".join(" ".join(sentence() for _ in range(sentences)) for _ in range(paragraphs))


def contents(book):
    """All that a user can learn of an index's text, for comparing two."""
    return {
        document.name: (
            document.title,
            document.problem,
            document.metadata,
            book.passages(document.name) if document.passages else [],
        )
        for document in book.documents()
    }


def bytes_on_disk(book):
    return b"".join(path.read_bytes() for path in Path(book.location).iterdir())


def read(name, data):
    return FormatReader().read(name, data.encode() if isinstance(data, str) else data)


def texts(reading):
    return [block.text for block in reading.blocks]


def saved(document):
    """The bytes of a python-docx, python-pptx, openpyxl or xlwt document."""
    document.save(file := io.BytesIO())
    return file.getvalue()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.05)
    return found


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Scripted:
    """A chat model that gives these replies in turn, three characters at a time, and keeps what it was sent."""

    def __init__(self, *replies, window=4096):
        self.replies, self.window, self.prompts = list(replies), window, []

    def stream(self, messages, most_tokens):
        self.prompts.append("\n".join(message["content"] for message in messages))
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        for part in reply if isinstance(reply, list) else [reply]:
            if callable(part):
                part()
            else:
                yield from [part[at : at + 3] for at in range(0, len(part), 3)] if isinstance(part, str) else [part]


@contextmanager
def serving(answer):
    """A server on the loopback interface. `answer` takes the request, and gives a status, headers and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
            status, headers, body = answer(self)
            body = body.encode() if isinstance(body, str) else body
            self.send_response(status)
            for name, value in (headers | {"content-length": len(body)}).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def running_server(book, service=None, hosts=()):
    import uvicorn

    from openbook.server.app import create_app
    from openbook.server.service import Service

    port = free_port()
    server = uvicorn.Server(
        uvicorn.Config(create_app(service or Service(book), hosts), port=port, log_level="warning", ws="none")
    )
    (thread := threading.Thread(target=server.run)).start()
    try:
        eventually(lambda: server.started)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.should_exit = True
        thread.join()


def client_of(address, token):
    import httpx2

    return httpx2.Client(base_url=address, headers={"authorization": f"Bearer {token}"} if token else {}, timeout=60)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        quiet = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
