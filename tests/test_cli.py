import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import EXAMPLES, find, prose, write

import openbook
from openbook.book import private
from openbook.cli import main, progress
from openbook.models.cache import prepare
from openbook.readers import FormatReader
from openbook.settings import DEFAULT_EMBEDDER

QUESTION = "How long is the refund window?"


def test_one_command_answers_from_a_folder_and_publishes_nothing(run, tmp_path):
    result = run("ask", QUESTION, EXAMPLES, "--explain")
    assert result.exit_code == 0 and result.stdout.startswith("30 days [1]")
    assert "refunds.md, lines 12-13" in result.stdout and "rerank" in result.stdout
    assert not list(tmp_path.glob(".openbook"))


def test_asking_about_a_path_leaves_the_index_alone_and_uses_that_path_only(run, docs, tmp_path):
    run(
        "add", write(docs, {"old/a.md": "The refund window is 30 days.", "n[e]w/b.md": "The refund window is 14 days."})
    )
    write(tmp_path, {"private.md": "The refund window is 99 days."})
    for path, short in (("private.md", "99 days"), ("docs/n[e]w", "14 days"), ("docs/old/a.md", "30 days")):
        assert json.loads(run("ask", QUESTION, path, "--json").stdout)["short"] == short
    assert json.loads(run("status", "--json").stdout)["documents"] == 2


def test_a_big_new_folder_is_answered_before_its_vectors(run, docs):
    write(docs, {"long.md": prose(1, 1500), "a.md": "The refund window is 30 days."})
    result = run("ask", QUESTION, docs)
    assert result.stdout.startswith("30 days") and "No vectors yet" in result.stderr
    index = result.stderr.split("openbook sync --index ")[1].strip()
    assert json.loads(run("status", "--json", "--index", index).stdout)["without_vector"] > 400
    assert Path(index).stat().st_mode & 0o077 == 0


def test_the_private_cache_is_bounded(models, tmp_path, monkeypatch):
    monkeypatch.setattr(private, "MOST_INDEXES", 2)
    for name in "abc":
        with openbook.open_private(write(tmp_path / name, {"a.md": "Lanterns."})) as book:
            assert find(book, "lantern")
    assert len(list((models / "indexes").iterdir())) == 2


def test_the_life_of_an_index(run, docs, monkeypatch):
    write(docs, {"a.md": "# Lanterns\n\nThey glow.", "empty.md": ""})
    added = run("add", "docs", "--meta", "team=x", "--allow", "group:x")
    assert "1 added" in added.stdout and "docs/empty.md is empty" in added.stderr
    monkeypatch.chdir(docs)  # The index is found upward.
    write(docs, {"b.md": "Candles glow."})
    hits = json.loads(run("search", "candles", "--json", "--where", "team=x", "--as", "group:x").stdout)["hits"]
    assert {"text": "Candles glow.", "document": str(docs / "b.md"), "page": None}.items() <= hits[0].items()
    assert json.loads(run("search", "glow", "--json", "--as", "group:y").stdout) == {"hits": []}
    assert "--- 1 | lines 1-3 | Lanterns" in run("show", "a.md").stdout
    assert json.loads(run("show", "a.md", "--json").stdout)["passages"][0]["lines"] == [1, 3]
    assert "empty.md is empty" in run("status").stdout
    assert "no access rules" in run("allow", ".", "--everyone").stdout
    (docs / "b.md").rename(docs / "c.md")
    assert "b.md -> c.md" in run("sync").stdout
    assert "Copied 2 documents" in run("migrate", "../.openbook", "../backup").stdout
    assert len(json.loads(run("remove", ".", "--json").stdout)["removed"]) == 3


def test_no_answer_has_its_own_exit_status(run):
    result = run("ask", "Who is the CEO?", EXAMPLES)
    assert result.exit_code == 3 and "do not answer it" in result.stdout


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["ask", "Why?", "nowhere"], 1, "nowhere does not exist"),
        (["ask", " ", "."], 2, "question is empty"),
        (["ask", "Why?"], 1, "There is no index"),
        (["add", "nowhere"], 1, "nowhere does not exist"),
        (["add", ".", "--meta", "team"], 2, "KEY=VALUE"),
        (["add", "sqlite:///a.db"], 2, "--query"),
        (["status", "--index", "nowhere"], 1, "There is no index"),
    ],
)
def test_bad_input_gets_one_clear_line(run, words, status, message):
    result = run(*words)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (status, "", 1)
    assert message in result.stderr and not Path(".openbook").exists()


def test_a_document_cannot_control_the_terminal(run, docs):
    run("add", write(docs, {"a\x1b[2J.md": "Lanterns \x1b]0;title\x07 \u202e glow."}))
    for words in (["search", "lanterns"], ["search", "lanterns", "--json"], ["ask", "Do lanterns glow?"]):
        output = run(*words).output
        assert "Lanterns" in output and not set(output) & set("\x1b\x07\u202e")


@pytest.mark.parametrize("command", main.commands)
def test_each_command_has_examples_and_json(run, command):
    text = run(command, "--help").stdout
    assert f"openbook {command}" in text.partition("Examples:")[2] and ("--json" in text or command == "mcp")


def test_piped_progress_is_plain_lines_with_rate_and_time_left(run, docs, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    said = run("add", write(docs, {"a.md": "One.", "b.md": "Two."})).stderr
    assert "a second, 0:00 left\n" in said and "\r" not in said


def python(program, **environment):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, env=os.environ | environment)


def test_help_loads_no_heavy_library():
    loaded = python("import sys, openbook.cli; print(*sys.modules)").stdout.split()
    assert "openbook.cli" in loaded and not {"numpy", "ctranslate2", "tokenizers"} & set(loaded)


def test_cached_models_need_no_network(models, tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "docs")
    refuse = "import sys; sys.addaudithook(lambda event, _: event.startswith('socket.') and event != 'socket.gethostname' and sys.exit(event))"
    result = python(f"{refuse}\nimport openbook; print(openbook.open_private('docs').ask({QUESTION!r}).short)")
    assert (result.stdout, result.stderr) == ("30 days\n", "")


def test_a_model_that_cannot_be_downloaded_gets_one_line(docs, tmp_path):
    write(docs, {"a.md": "Text."})
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub"), "OPENBOOK_CACHE": str(tmp_path / "cache")}
    result = python("from openbook.cli import main; main(['ask', 'Why?', 'docs'])", **offline)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "Cannot download the model sentence-transformers/all-MiniLM-L6-v2" in result.stderr


def test_every_export_exists():
    assert all(getattr(openbook, name) for name in openbook.__all__)


@pytest.mark.parametrize(
    ("typed", "offered"), [("ev", "plain,eval"), ("ask --str", "plain,--strict"), ("add exa", "file,exa")]
)
def test_the_shell_completes_commands_options_and_paths(run, typed, offered):
    variables = {
        "_OPENBOOK_COMPLETE": "bash_complete",
        "COMP_WORDS": f"openbook {typed}",
        "COMP_CWORD": str(len(typed.split())),
    }
    assert run(env=variables, prog_name="openbook").stdout.split() == [offered]


def test_a_command_does_not_undo_what_a_reader_of_the_users_own_did(run, docs):
    class Redacting(FormatReader):
        def read(self, name, data):
            return super().read(name, data.replace(b"7351", b"XXXX"))

    with openbook.open(".openbook", reader=Redacting()) as book:
        book.add(write(docs, {"a.md": "The door code is 7351.", "b.md": "The gate code is 7351."}))
    write(docs, {"b.md": "The new gate code is 7351."})
    found = run("search", "code")
    assert "door code is XXXX" in found.stdout and "gate" not in found.stdout and "Redacting" in found.stderr
    assert run("add", docs).exit_code == 1
    assert run("sync").exit_code == 0 and "7351" in run("search", "code").stdout


def test_an_upload_can_be_removed_and_an_excluded_file_is_listed_and_can_be_asked_by_name(run, docs):
    with openbook.open(".openbook") as book:
        book.add(write(docs, {"a.md": "The refund window is 30 days.", "b.MD": "Lanterns."}))
        book.upload("uploads/ada/bad.md", b"junk")
        book.exclude("a.md")
    assert "a.md: removed from the index" in run("status", "--skipped").stdout
    assert run("remove", "uploads/ada/bad.md").exit_code == 0 and "by put" not in run("status").stdout
    assert run("ask", "How long is the refund window?", docs / "a.md").stdout.startswith("30 days")
    assert "Lanterns" in run("search", "lantern", "--where", "extension=.MD").stdout
    assert "quotation marks" in run("ask", "how", "long", "is", "it").stderr


def test_removing_a_source_spares_a_text_that_was_put_under_its_name(book, docs):
    book.add(write(docs, {"a.md": "Lanterns."}), embed=False)
    book.put("docs", "The only copy.", embed=False)
    book.remove("docs")
    assert [document.name for document in book.documents()] == ["docs"]


@pytest.mark.parametrize("file", ["tokenizer.json", "openbook.json"])
def test_a_damaged_model_gets_one_line(run, models, docs, tmp_path, monkeypatch, file):
    converted, _ = prepare(DEFAULT_EMBEDDER, "embedder")
    (shutil.copytree(converted, tmp_path / "cache" / "models" / converted.name) / file).write_text("{")
    monkeypatch.setenv("OPENBOOK_CACHE", str(tmp_path / "cache"))
    assert "Delete that folder" in run("ask", "Why?", write(docs, {"a.md": "Lanterns."})).stderr
