import os
from unicodedata import normalize

import fsspec
import pytest
from helpers import find, names, write

FILES = {"a.md": "Lanterns.", "Gehälter/pay.md": "Salaries."}


def indexed(book):
    return sorted(names(document.name for document in book.documents()))


@pytest.mark.parametrize("name", [".openbookignore", ".gitignore"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_it_is_obeyed_in_any_form_of_unicode(book, docs, name, encoding):
    report = book.add(write(docs, FILES | {name: normalize("NFD", "Gehälter/\r\n").encode(encoding)}), embed=False)
    assert indexed(book) == ["a.md"] and not report.problems


def test_comments_and_escapes_are_no_flaw(book, docs):
    lines = b"# Geh\xe4lter\n  # x\n\n\\#draft.md\n\\[old\\].md\n"
    report = book.add(write(docs, {"a.md": "A.", "#draft.md": "B.", "[old].md": "C.", ".openbookignore": lines}))
    assert indexed(book) == ["a.md"] and not report.problems


def test_it_is_obeyed_from_above_without_a_repository(book, docs, tmp_path):
    write(tmp_path, {".openbookignore": "/docs/Gehälter/\n", ".gitignore": "*.md"})
    [skipped] = book.add(write(docs, FILES), embed=False).skipped
    assert indexed(book) == ["a.md"] and skipped.reason == f"ignored by {tmp_path / '.openbookignore'}"
    assert not book.covers(docs / "Gehälter")


def test_git_does_not_overrule_it(book, docs, tmp_path):
    write(tmp_path, {".git/HEAD": "", ".gitignore": "docs/", ".openbookignore": "pay.md"})
    book.add(write(docs, FILES | {"Gehälter/.gitignore": "!*.md"}), embed=False)
    assert indexed(book) == ["a.md"]


def test_in_a_folder_that_is_named_outright_the_other_patterns_hold(book, docs, tmp_path):
    write(tmp_path, {".openbookignore": "docs/\npay.md\n"})
    book.add(write(docs, FILES), embed=False)
    assert indexed(book) == ["a.md"]


FLAWED = {
    "legacy encoding": lambda file: file.write_bytes("Gehälter/".encode("cp1252")),
    "two encodings": lambda file: file.write_bytes(b"*.tmp\n" + "pay.md\r\n".encode("utf-16-le")),
    "open bracket": lambda file: file.write_text("*.tmp\n[pay.md"),
    "lone negation": lambda file: file.write_text("!"),
    "backslash": lambda file: file.write_text("hr\\pay.md"),
    "dot": lambda file: file.write_text("./pay.md"),
    "indented": lambda file: file.write_text("  pay.md"),
    "broken link": lambda file: file.symlink_to("gone"),
    "folder": lambda file: file.mkdir(),
}


@pytest.mark.parametrize("flaw", FLAWED)
def test_one_that_is_not_understood_shuts_its_folder_until_it_is_mended(book, docs, flaw):
    book.add(write(docs, FILES), embed=False)
    FLAWED[flaw](file := docs / "Gehälter" / ".openbookignore")
    [problem] = book.sync(embed=False).problems
    assert str(file) in problem.reason and indexed(book) == ["a.md"] and not find(book, "salaries")
    file.rmdir() if file.is_dir() else file.unlink()
    assert not book.sync(embed=False).problems and find(book, "salaries")


def test_one_that_may_not_be_read_shuts_its_folder(book, docs):
    (write(docs, FILES | {".openbookignore": "pay.md"}) / ".openbookignore").chmod(0)
    if os.access(docs / ".openbookignore", os.R_OK):
        pytest.skip("this user may read everything")
    assert "permission denied" in book.add(docs).problems[0].reason and not indexed(book)


def test_a_flaw_above_is_reported_and_a_file_named_outright_is_still_read(book, docs, tmp_path):
    write(tmp_path, {".openbookignore": "*.tmp\n[x"})
    [problem] = book.add(write(docs, FILES), docs / "a.md", embed=False).problems
    assert "at line 2" in problem.reason and indexed(book) == ["a.md"]
    write(docs, {"a.md": "Lanterns swing."})
    assert find(book, "lanterns")[0].text == "Lanterns swing."


def test_gits_own_invalid_lines_are_passed_over(book, docs):
    report = book.add(write(docs, FILES | {".gitignore": b"[x\n!\n\xe4\npay.md"}), embed=False)
    assert indexed(book) == ["a.md"] and not report.problems


def test_it_is_obeyed_in_an_object_store(book, tmp_path):
    root = f"memory://{tmp_path.name}"
    files = FILES | {".openbookignore": "Gehälter/", "odd/.openbookignore": "[x", "odd/b.md": "Candles."}
    fsspec.filesystem("memory").pipe({f"{root}/{name}": text.encode() for name, text in files.items()})
    report = book.add(root, embed=False)
    assert (indexed(book), names(report.skipped), names(report.problems)) == (["a.md"], ["pay.md"], ["odd"])
