import json
from pathlib import Path

import pytest
from helpers import find, names, read, write

from openbook import evaluation
from openbook.errors import NotADocumentError
from openbook.evaluation import Case, load_cases
from openbook.readers.own_output import PAGE_MARK

PAY = "Ada Lovelace earns 91000 euros a year as the chief zebra engineer."
QUESTION = "What does Ada Lovelace earn?"
SET = json.dumps({"question": QUESTION, "quote": PAY}) + "\n" + json.dumps({"question": "Who?", "quote": "okapi herd"})


@pytest.fixture
def command(run, book, docs, tmp_path):
    write(docs, {"office.md": "The office opens at nine on weekdays.", "hr/pay.md": f"# Pay review\n\n{PAY}"})
    write(tmp_path, {"set.jsonl": SET})
    book.add(docs)
    book.allow(docs / "hr", "group:hr")
    return lambda *words: run(*words, "--index", book.location)


def test_nothing_that_is_written_comes_back_as_a_document(command, book, docs, tmp_path):
    out = tmp_path / "out"
    book.log().save_case(QUESTION, quote=PAY)
    command("questions", "-n", 2, "-o", out / "questions.jsonl")
    words = ["--report", out / "report.html", "--export", out / "triples.jsonl", "--runs", out, "--name", "run"]
    run = evaluation.evaluate(book, [Case(QUESTION, ("1 euro",), (PAY,))], baselines=False)
    printed = {
        "summary.json": command("eval", "set.jsonl", "--no-baselines", "--json", *words).stdout,
        "printed.json": command("questions", "-n", 2, "--json").stdout,
        "cases.jsonl": command("log", "--cases").stdout,
        "page.html": evaluation.report_page(run),
        "python.json": json.dumps(evaluation.write_questions(book, 2), indent=2, sort_keys=True),
    }
    written = {file.name: file.read_text() for file in write(out, printed).iterdir()}
    written["tail.jsonl"] = written["run.jsonl"].partition("\n")[2]
    assert len(written) == 10 and all(written.values())
    copies = written | {f"{name}.txt": text.encode("utf-16") for name, text in written.items()}
    write(docs, copies)
    report = book.sync()
    assert sorted(names(report.skipped)) == sorted(copies) and not report.problems
    assert {found.reason for found in report.skipped} == {"openbook's own output"}
    assert not find(book, "zebra Lovelace", principals=[])
    assert book.why("Who?", "okapi herd", answer=False).stage == "absent"
    assert load_cases(docs / "cases.jsonl.txt") == [Case(QUESTION, quotes=(PAY,))]
    assert load_cases(docs / "questions.jsonl") == load_cases(docs / "python.json")


@pytest.mark.parametrize(
    "text",
    [
        '{"question": "Who?", "answer": "Ada", "quote": "Ada does.", "document": "a.md", "model_written": true}\n',
        '{"name": "a", "fingerprint": "0123456789abcdef", "questions": 1, "settings": {}, "results": []}',
        "<!doctype html><meta content=\"style-src 'unsafe-inline'\"><title>openbook evaluation a</title>Ada",
    ],
    ids=["questions", "run", "report"],
)
def test_what_an_earlier_version_wrote_is_skipped_too(text):
    with pytest.raises(NotADocumentError, match="own output"):
        read("a.txt", text)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("set.jsonl", SET),
        ("a.md", f'[Marks](x) look like\n\n{{"openbook_output": "run"}}\n\nor {PAGE_MARK}'),
        ("a.json", json.dumps({"tool": "openbook", "note": 'It writes {"openbook_output": "run"}.'})),
        ("a.html", f"<!doctype html><title>openbook evaluation tips</title><p>{PAGE_MARK.replace('<', '&lt;')}"),
    ],
)
def test_a_users_own_set_and_a_mention_are_read(name, text):
    assert read(name, text).blocks


@pytest.mark.parametrize(
    "words",
    [
        "--export set.jsonl",
        "--report docs/../set.jsonl",
        "--export soft.jsonl",
        "--export hard.jsonl",
        "--report docs/office.md",
        "--export runs/old.jsonl --compare old",
        "--export runs/new.jsonl --name new",
        "--export runs/2031-01-01-1.jsonl",
        "--report more --runs more/runs",
        "--report index/openbook.sqlite3",
        "--export index/openbook.sqlite3-journal",
        "--report out --export ./OUT",
        "--report out --export out/triples.jsonl",
    ],
)
def test_an_output_that_would_destroy_something_is_refused_before_the_work(command, book, tmp_path, words):
    Path("soft.jsonl").symlink_to("set.jsonl")
    Path("hard.jsonl").hardlink_to("set.jsonl")
    evaluation.evaluate(book, [Case(QUESTION)], answer=False, baselines=False, runs="runs", name="old")

    def files():
        return {f: f.read_bytes() for f in tmp_path.rglob("*") if f.is_file() and f.parent.name != "index"}

    before = files()
    assert command("eval", "set.jsonl", "--runs", "runs", *words.split()).exit_code == 2
    assert files() == before and find(book, "zebra")


def test_an_earlier_output_of_the_same_kind_is_replaced_unless_it_is_the_set(command):
    Path("report.html").touch()
    words = ["--retrieval-only", "--report", "report.html", "--export", "triples.jsonl"]
    assert [command("eval", "set.jsonl", "--name", name, *words).exit_code for name in ("one", "two")] == [0, 0]
    assert "Evaluation two" in Path("report.html").read_text()
    assert "is the set" in command("eval", "triples.jsonl", *words).stderr
    assert "not an earlier export" in command("eval", "set.jsonl", "--export", "report.html").stderr
    assert "index's own folder" in command("questions", "-o", "index/set.jsonl").stderr
