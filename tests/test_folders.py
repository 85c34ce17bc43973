import os
from unicodedata import normalize

import pytest
from helpers import find, names, write
from pdfs import drawn

import openbook


def indexed(book):
    return sorted(names(document.name for document in book.documents()))


def test_what_is_not_a_document_is_skipped_and_reported(book, docs, tmp_path):
    key = "-----BEGIN OPENSSH PRIVATE KEY-----\nabc\n"
    write(docs, {"a.md": "Kept.", ".env": "K=1", "id_rsa": key, "deploy": key, "tls.pem": "x", "tool": b"\0\1\2"})
    write(docs, {".hidden/b.md": "x", "$RECYCLE.BIN/d.md": "x", "node_modules/c.md": "x"})
    (docs / "out.md").symlink_to(write(tmp_path, {"outside.md": "Private."}) / "outside.md")
    (docs / "loop").symlink_to(docs)
    os.mkfifo(docs / "pipe.txt")
    report = book.add(docs, embed=False)
    assert indexed(book) == ["a.md"]
    assert not report.problems
    left_out = {".env", "id_rsa", "deploy", "tls.pem", "tool", ".hidden", "node_modules", "out.md", "loop", "pipe.txt"}
    assert set(names(report.skipped)) == set(names(book.status().skipped)) == left_out | {"$RECYCLE.BIN"}


def test_gitignore_is_obeyed_at_every_level(book, docs, tmp_path):
    (tmp_path / ".git").mkdir()
    write(tmp_path, {".gitignore": "*.log\n/docs/build/\n"})
    files = ["a.md", "x.log", "build/b.md", "sub/keep.log", "sub/draft.md", "sub/build/c.md", "private.md"]
    write(
        docs,
        dict.fromkeys(files, "Text.")
        | {"sub/.gitignore": "!keep.log\r\ndraft.md\r\n", ".openbookignore": "private.md"},
    )
    book.add(docs, embed=False)
    assert indexed(book) == ["a.md", "c.md", "keep.log"]


def test_a_path_named_outright_is_read_though_hidden_or_ignored(book, docs, tmp_path):
    (tmp_path / ".git").mkdir()
    write(docs, {".gitignore": "build/\n*.txt", ".notes.md": "One.", "x.txt": "Two.", "build/b.md": "Three."})
    book.add(docs, docs / ".notes.md", docs / "x.txt", docs / "build", embed=False)
    assert indexed(book) == [".notes.md", "b.md", "x.txt"]


def test_an_index_inside_the_folder_is_not_indexed(models, docs):
    write(docs, {"a.md": "Text."})
    with openbook.open(docs / "my-index") as book:
        book.add(docs, embed=False)
        book.sync(embed=False)
        assert indexed(book) == ["a.md"]


def test_bad_files_are_named_and_the_rest_is_indexed(book, docs):
    write(docs, {"good.md": "Lanterns.", "empty.md": "", "blank.txt": " \n", "locked.pdf": drawn(["x"], encrypt="pw")})
    report = book.add(docs)
    assert dict(zip(names(report.problems), (problem.reason for problem in report.problems), strict=True)) == {
        "empty.md": "is empty",
        "blank.txt": "has no text",
        "locked.pdf": "is password-protected; save a copy without the password",
    }
    assert names(find(book, "lantern")) == ["good.md"]
    assert book.sync().problems == book.status().problems == report.problems
    with pytest.raises(openbook.ReadError, match="password"):
        book.passages(docs / "locked.pdf")


def test_a_name_that_is_not_unicode_is_reported(book, docs):
    try:
        (docs / os.fsdecode(b"caf\xe9.md")).write_text("Text.")
    except OSError:
        pytest.skip("this file system refuses such names")
    assert "not valid Unicode" in book.add(docs).problems[0].reason


def test_a_missing_path_is_an_error_and_adds_nothing(book, docs):
    with pytest.raises(openbook.NotFoundError, match="nowhere does not exist"):
        book.add(docs, "nowhere")
    assert not book.status().sources


def test_a_folder_with_other_files_is_not_made_into_an_index(docs):
    write(docs, {"a.md": "Text."})
    with pytest.raises(openbook.StoreError, match="holds other files"):
        openbook.open(docs)
    assert [path.name for path in docs.iterdir()] == ["a.md"]


@pytest.mark.parametrize("typed", ["HR/Café", "hr/CAFE\u0301"])
def test_a_rule_holds_however_a_path_is_spelled_where_the_disk_ignores_case(book, docs, monkeypatch, typed):
    book.add(write(docs, {"hr/café/pay.md": "Lanterns."}), embed=False)
    lexists, root = os.path.lexists, len(str(docs))
    with monkeypatch.context() as as_on_macos:
        as_on_macos.setattr(
            os.path, "lexists", lambda p: lexists(str(p)[:root] + normalize("NFC", str(p)[root:]).lower())
        )
        book.allow(docs / typed, "group:hr")
    assert find(book, "lantern") and not find(book, "lantern", principals=[])


def test_folders_that_differ_only_in_case_stay_apart(book, docs):
    write(docs, {"hr/a.md": "Lanterns."})
    if (docs / "HR").exists():
        pytest.skip("this file system ignores case")
    book.add(write(docs, {"HR/b.md": "More lanterns."}), embed=False)
    book.allow(docs / "HR", "group:hr")
    assert names(find(book, "lantern", principals=[])) == ["a.md"]
