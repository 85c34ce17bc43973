import json
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import httpx2
import pytest
from helpers import Scripted, bytes_on_disk, client_of, eventually, names, write
from pdfs import drawn

import openbook
from openbook.server.app import create_app
from openbook.server.lanes import Lane
from openbook.server.service import Service

QUESTION = "How long is the refund window?"
POLICY = "The refund window is 30 days."


@pytest.fixture
def address(book, docs, serve):
    book.add(write(docs, {"policy.md": POLICY}))
    return serve(book)


@pytest.fixture
def client(book, address):
    return lambda name="ada", role="reader", groups=(): client_of(address, book.tokens.create(name, groups, role))


def found(client, query):
    return names(
        hit["document"]
        for hit in client.post("/api/search", json={"query": query, "mode": "keyword", "rerank": False}).json()["hits"]
    )


def test_a_filter_may_be_one_text_and_a_missing_content_type_is_named(client):
    ada = client()
    assert ada.post("/api/search", json={"query": "refund", "where": "extension=md"}).json()["hits"]
    as_curl_sends = {"content-type": "application/x-www-form-urlencoded"}
    assert "Content-Type" in ada.post("/api/search", content='{"query": "refund"}', headers=as_curl_sends).text


def test_an_answer_comes_whole_or_as_events_and_leaves_a_trace(client):
    ada = client()
    whole = ada.post("/api/ask", json={"question": QUESTION}).json()
    events = [
        part.split("\ndata: ")
        for part in ada.post("/api/ask", json={"question": QUESTION, "stream": True}).text.strip().split("\n\n")
    ]
    assert [name for name, _ in events] == ["event: text", "event: answer"]
    assert whole["short"] == "30 days" and whole["text"] == json.loads(events[0][1]) == json.loads(events[1][1])["text"]
    assert ada.get(f"/api/traces/{whole['id']}").json()["question"] == QUESTION
    assert ada.post(f"/api/traces/{whole['id']}/replay").json()["short"] == "30 days"
    assert 'openbook_request_seconds_count{route="/api/ask",status="200"} 2.0' in ada.get("/metrics").text


def test_folders_are_watched_and_vectors_filled_in(client, docs):
    ada = client(role="writer")
    write(docs, {"new.md": "Lanterns glow."})
    ada.put("/api/uploads/up.md", content="Candles flicker.")
    eventually(lambda: [ada.get("/api/status").json()[key] for key in ("documents", "without_vector")] == [3, 0])


def test_an_upload_is_kept_and_is_its_uploaders_alone_unless_shared(client, book):
    ada, bob, pdf = client(role="writer"), client("bob", "writer", ["group:x"]), drawn(["Lanterns glow at night."])
    name = {"name": ada.put("/api/uploads/a b.pdf", content=pdf).json()["added"][0]}
    assert (found(ada, "lantern"), found(bob, "lantern")) == (["a b.pdf"], [])
    assert ada.get("/api/original", params=name).content == pdf
    plain, marked = (
        ada.post("/api/picture", json=name | {"page": 1, "quote": quote}).content for quote in ("", "glow at night")
    )
    assert plain.startswith(b"\x89PNG") and plain != marked
    for sharing, seen in (({"allow": "group:x"}, ["a b.pdf"]), ({}, []), ({"everyone": True}, ["a b.pdf"]), ({}, [])):
        ada.put("/api/uploads/a b.pdf", content=pdf, params=sharing)
        assert found(bob, "lantern") == seen
    assert bob.put("/api/uploads/a b.pdf", content=b"junk").status_code == 422 and found(ada, "lantern")
    assert ada.delete("/api/document", params=name).status_code == 200 and b"ReportLab" not in bytes_on_disk(book)


def test_removing_a_source_file_is_a_lasting_exclusion(client, book, docs):
    name = {"name": str(docs / "policy.md")}
    assert [
        client(role, role).delete("/api/document", params=name).status_code for role in ("reader", "writer", "admin")
    ] == [403, 403, 200]
    write(docs, {"policy.md": POLICY + " Edited."})
    assert names(book.sync().skipped) == ["policy.md"] and not book.documents() and (docs / "policy.md").exists()
    assert book.why(QUESTION, POLICY).stage == "skipped"
    assert "policy.md" not in names(book.add(docs.parent, embed=False).added)
    assert names(book.add(docs / "policy.md").added) == ["policy.md"]


def routes_of(app):
    described = [(method.upper(), path) for path, methods in app.openapi()["paths"].items() for method in methods]
    return {
        *described,
        *(
            (method, route.path)
            for route in app.routes
            for method in getattr(route, "methods", None) or ()
            if method != "HEAD"
        ),
    }


def test_no_route_tells_anything_to_no_token_a_revoked_one_or_another_group(book, address, client, docs):
    hr, sales = client("hr", "admin", ["group:hr"]), client("sales", "admin", ["group:sales"])
    revoked = client("gone", "admin", ["group:hr"])
    book.tokens.revoke("gone")
    question, pdf = "What does the director earn?", drawn(["The director earns 987654 euros."])
    asking = {"question": question}

    def walk(caller, name, entry):
        tools = {"search": {"query": question}, "read": {"document": name}, "list_documents": {}, "ask": asking}
        bodies = {
            "/api/search": [
                {"query": question},
                {"query": question, "where": {"team": "hr"}},
                {"query": question, "where": {"path": name}},
            ],
            "/api/ask": [asking, asking | {"stream": True}],
            "/api/why": [asking | {"expect": "the director earns"}, asking | {"document": name}],
            "/api/cases": [asking],
            "/api/picture": [{"name": name, "page": 1}],
            "/v1/chat/completions": [{"messages": [{"role": "user", "content": question}]}],
            "/mcp": [
                {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": given}}
                for tool, given in tools.items()
            ],
        }
        for method, path in sorted(
            routes_of(create_app(Service(book))), key=lambda route: (route[0] == "DELETE", route)
        ):
            filled = path.format(id=entry, name="main.js", file=".refused")
            for body in bodies.get(path, [None]):
                yield (
                    path,
                    caller.request(
                        method,
                        filled,
                        params={"name": name},
                        json=body,
                        headers={"accept": "application/json, text/event-stream"},
                    ),
                )

    def told(caller, name, entry):
        return [
            (path, reply.status_code, reply.text.replace(name, "NAME")) for path, reply in walk(caller, name, entry)
        ]

    name = str(docs / "salaries.pdf")
    before = told(sales, name, "0")
    book.allow("**/salaries.pdf", "group:hr")
    book.add(write(docs, {"salaries.pdf": pdf}) / "salaries.pdf", meta={"team": "hr"})
    entry = hr.post("/api/ask", json=asking).json()["id"]
    for caller in (client_of(address, None), revoked):
        assert {path for path, status, _ in told(caller, name, entry) if status != 401} == {
            "/",
            "/health",
            "/static/{name}",
        }
    after = told(sales, name, entry)
    assert [each[:2] for each in after] == [each[:2] for each in before]
    assert not [
        path
        for path, _, text in after
        if path != "/metrics" and ("987654" in text or "salaries" in text or (path == "/api/traces" and entry in text))
    ]
    assert "openbook_documents 1.0" in sales.get("/metrics").text
    assert sum("987654" in text for _, _, text in told(hr, name, entry)) >= 9  # So the walk would have seen a leak.


@pytest.mark.parametrize("name", ["/etc/hostname", "../../etc/hostname", "file:///etc/hostname", "\0"])
def test_a_name_is_never_read_as_a_path(client, name):
    admin = client(role="admin")
    assert {admin.get(path, params={"name": name}).status_code for path in ("/api/document", "/api/original")} == {404}
    assert admin.post("/api/why", json={"question": "x", "document": name}).json()["stage"] == "absent"


def test_hosts_origins_principals_and_sizes_are_checked(client, address):
    ada = client(role="writer")
    assert ada.get("/api/status", headers={"host": "other.test"}).status_code == 421
    assert [
        ada.get("/api/status", headers={"origin": origin}).status_code
        for origin in (address, "http://other.test", "null", "http://127.0.0.1:1")
    ] == [200, 403, 403, 403]
    for extra in ({"principals": ["group:hr"]}, {"k": 101}):
        assert ada.post("/api/search", json={"query": "x"} | extra).status_code == 422
    assert ada.post("/api/search", content=iter([b" " * 600_000] * 2)).status_code == 413
    assert ada.put("/api/uploads/id_rsa", content="key").status_code == 400
    assert "default-src 'none'" in ada.get("/").headers["content-security-policy"]


def test_tokens_are_stored_hashed(book, run):
    index = ["--index", book.location]
    secret = run("token", "create", "ada", "--as", "group:hr", *index).stdout.strip()
    assert book.tokens.identify(secret).principals == ("group:hr", "token:ada") and secret[
        3:
    ].encode() not in bytes_on_disk(book)
    assert run("token", "create", "ada", *index).exit_code == 2 and "group:hr" in run("token", "list", *index).stdout
    assert [run("token", "revoke", "ada", *index).exit_code for _ in range(2)] == [0, 1] and not book.tokens.identify(
        secret
    )


@pytest.fixture
def slow(book, serve):
    """A server with room for two questions, whose model writes until it is told to end."""

    class Endless:
        window, ended = 4096, threading.Event()

        def stream(self, messages, most_tokens):
            while not self.ended.wait(0.02):
                yield " "

    book.put("policy", POLICY)
    service = Service(chatting := book.trial(llm=(model := Endless())))
    service.answers = Lane("questions", 1, 1)
    yield service, serve(chatting, service=service), book.tokens.create("ada"), model.ended
    model.ended.set()


def test_overload_is_refused_and_slow_answers_starve_no_search(slow):
    service, address, token, ended = slow
    ada = client_of(address, token)
    with ThreadPoolExecutor() as pool:
        waiting = [pool.submit(ada.post, "/api/ask", json={"question": QUESTION}) for _ in range(2)]
        eventually(lambda: service.answers.load == 2)
        refused = ada.post("/api/ask", json={"question": QUESTION, "stream": True})
        searched = found(ada, "refund")
        ended.set()
    assert (refused.status_code, refused.headers["retry-after"], searched) == (503, "1", ["policy"])
    assert [reply.result().status_code for reply in waiting] == [200, 200]


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/api/ask", {"question": QUESTION}),
        ("/api/ask", {"question": QUESTION, "stream": True}),
        (
            "/mcp",
            {
                "jsonrpc": "2.0",
                "id": 1,
                "method": "tools/call",
                "params": {"name": "ask", "arguments": {"question": QUESTION}},
            },
        ),
    ],
)
def test_a_client_that_leaves_stops_its_work(slow, path, body):
    service, address, token, _ = slow
    head = f"POST {path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {token}\r\naccept: */*\r\ncontent-type: application/json"
    with socket.create_connection(("127.0.0.1", urlsplit(address).port)) as connection:
        connection.sendall(f"{head}\r\ncontent-length: {len(json.dumps(body))}\r\n\r\n{json.dumps(body)}".encode())
        eventually(lambda: service.answers.load == 1)
    eventually(lambda: service.answers.load == 0, 20)


def test_a_model_that_fails_midway_ends_the_stream_with_an_error(book, serve):
    def fail():
        raise openbook.ModelError("It broke.")

    book.put("policy", POLICY)
    ada = client_of(serve(book.trial(llm=Scripted([POLICY + "\n", fail]))), book.tokens.create("ada"))
    text = ada.post("/api/ask", json={"question": QUESTION, "stream": True}).text
    assert (
        "event: text" in text
        and "event: error" in text
        and ada.post("/api/ask", json={"question": QUESTION}).status_code == 502
    )


def test_the_first_start_prints_a_link_that_works(models):
    command = [sys.executable, "-m", "openbook", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address, token = [server.stdout.readline() for _ in range(2)][1].strip().split("#token=")
            assert (
                address.startswith("http://127.0.0.1:")
                and httpx2.get(f"{address}api/status", timeout=30).status_code == 401
            )
            assert client_of(address, token).get("/api/status").json()["token"]["role"] == "admin"
        finally:
            server.terminate()


def test_schemathesis_finds_no_server_error(book, address):
    token = book.tokens.create("fuzzer", role="admin")
    options = [
        "--checks",
        "not_a_server_error",
        "--max-examples",
        "15",
        "--seed",
        "1",
        "--phases",
        "coverage,fuzzing",
        "--generation-database",
        "none",
    ]
    command = [
        sys.executable,
        "-m",
        "schemathesis.cli",
        "run",
        f"{address}/openapi.json",
        "-H",
        f"Authorization: Bearer {token}",
        *options,
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and "passed" in done.stdout, done.stdout[-5000:] + done.stderr[-2000:]


def test_an_upload_replaces_neither_a_good_one_with_junk_nor_one_that_the_owner_restricted(client, book):
    ada, pdf = client(role="writer"), drawn(["Lanterns glow."])
    ada.put("/api/uploads/a.pdf", content=pdf)
    assert (
        ada.put("/api/uploads/a.pdf", content=pdf[:99]).status_code == 422 and book.original("uploads/ada/a.pdf") == pdf
    )
    book.allow("uploads/ada/a.pdf", "group:hr")
    assert ada.put("/api/uploads/a.pdf", content=pdf, params={"everyone": True}).status_code == 403
    book.allow("**/pay-*", "group:hr")
    assert "access rule" in ada.put("/api/uploads/pay-1.md", content="Pay.").json()["error"]["message"]


def test_a_refused_upload_is_not_stored(client, book):
    ada = client(role="writer")
    book.allow("**/pay-*", "group:hr")
    refused = {
        "pay-1.md": "Okapi pay.",
        "a.pdf": "%PDF okapi",
        "a.bin": "okapi",
        "id_rsa": "okapi",
        "a.dat": b"okapi\0\1\2\3" * 9,
    }
    assert [ada.put(f"/api/uploads/{name}", content=data).status_code for name, data in refused.items()] == [
        403,
        422,
        400,
        400,
        422,
    ]
    assert not book.status().put_documents and b"kapi" not in bytes_on_disk(book)


def test_a_new_version_of_an_upload_keeps_the_owners_restriction(client, book):
    ada, bob, eve = client(role="writer", groups=["group:hr"]), client("bob", groups=["group:hr"]), client("eve")
    ada.put("/api/uploads/a.md", content="Lanterns.", params={"everyone": True})
    book.allow("uploads/ada/a.md", "group:hr")
    for step in ({"everyone": True}, {"allow": ["token:eve", "token:bob"]}, "deleted first"):
        if step == "deleted first":
            ada.delete("/api/document", params={"name": "uploads/ada/a.md"})
        sharing = step if isinstance(step, dict) else {"everyone": True}
        assert ada.put("/api/uploads/a.md", content=f"Lanterns {step}.", params=sharing).status_code == 201
        assert (found(bob, "lantern"), found(eve, "lantern")) == (["a.md"], [])


@pytest.mark.parametrize("is_recorded", [True, False], ids=["revoked", "revoked under format 1"])
def test_a_new_token_gets_nothing_of_a_revoked_one_with_its_name(client, book, is_recorded):
    first = client(role="writer")
    first.put("/api/uploads/a.md", content="Lanterns.")
    first.post("/api/ask", json={"question": QUESTION})
    book.tokens.revoke("ada")
    if not is_recorded:
        book._store.ledger.delete("revoked")
    second = client(role="writer")
    assert not found(second, "lantern") and not second.get("/api/traces").json()["entries"]
    assert second.put("/api/uploads/a.md", content="Candles.").json()["added"] == ["uploads/ada~2/a.md"]
    assert book.original("uploads/ada/a.md") == b"Lanterns."
    assert second.delete("/api/document", params={"name": "uploads/ada~2/a.md"}).is_success


def test_the_original_of_a_document_with_a_private_key_is_not_handed_out(client, book):
    ada, key = client(role="writer"), "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
    ada.put("/api/uploads/a.md", content=f"Lanterns.\n\n-----BEGIN PRIVATE KEY-----\n{key}\n-----END PRIVATE KEY-----")
    assert "private key" in ada.get("/api/original", params={"name": "uploads/ada/a.md"}).json()["error"]["message"]
    assert found(ada, "lantern") and key.encode() in book.original("uploads/ada/a.md")


def test_a_callers_paths_are_not_resolved_for_them(client):
    ada = client()
    ada.post("/api/ask", json={"question": QUESTION, "where": ["path=~"]})
    assert ada.get("/api/traces").json()["entries"][0]["where"] == ["path=~"]
