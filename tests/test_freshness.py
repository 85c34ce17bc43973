import os
import shutil
import stat
import subprocess
import threading
from pathlib import Path

import pytest
from helpers import bytes_on_disk, contents, find, lacking, names, prose, write

import openbook
from openbook.records import Move

ON_BOTH_STORES = True


def test_sync_reports_each_kind_of_change(book, docs):
    write(docs, {f"{name}.md": f"About {name}." for name in ("edit", "delete", "rename", "copy", "stay")})
    book.add(docs)
    write(docs, {"edit.md": "Changed.", "new.md": "Novel."})
    (docs / "delete.md").unlink()
    (docs / "rename.md").rename(docs / "renamed.md")
    shutil.copy(docs / "copy.md", docs / "copied.md")
    report = book.sync()
    assert (names(report.added), names(report.updated), names(report.removed)) == (
        ["new.md"],
        ["edit.md"],
        ["delete.md"],
    )
    assert report.renamed == (Move(str(docs / "rename.md"), str(docs / "renamed.md")),)
    assert report.copied == (Move(str(docs / "copy.md"), str(docs / "copied.md")),)
    assert (report.unchanged, report.embedded, report.without_vector) == (2, 2, 0)


def test_renaming_a_folder_or_swapping_files_embeds_nothing(book, docs):
    write(docs, {f"old/{n}.md": prose(n, 3) for n in range(4)})
    book.add(docs)
    (docs / "old").rename(docs / "new")
    report = book.sync()
    assert (len(report.renamed), report.embedded, report.without_vector) == (4, 0, 0)
    write(docs, {"new/0.md": prose(1, 3), "new/1.md": prose(0, 3)})
    assert book.sync().embedded == 0


def test_an_edit_that_keeps_size_and_time_is_noticed(book, docs):
    page = write(docs, {"a.md": "The fee is 10."}) / "a.md"
    book.add(docs)
    before = page.stat()
    page.write_text("The fee is 99.")
    os.utime(page, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert names(book.sync().updated) == ["a.md"]


def test_similar_names_are_different_documents(book, docs):
    book.add(write(docs, {"a b.md": "One.", "a-b.md": "Two.", "a_b.md": "Three."}))
    assert [book.passages(docs / name)[0].text for name in ("a b.md", "a-b.md", "a_b.md")] == ["One.", "Two.", "Three."]


@pytest.mark.parametrize("removed", ["", "sub"])
def test_overlapping_sources_index_a_file_once(book, docs, removed):
    write(docs, {"sub/a.md": "Lanterns.", "b.md": "Candles."})
    book.add(docs)
    book.add(docs / "sub")
    [hit] = find(book, "lantern")
    assert not hit.also_in
    book.remove(docs / removed)
    assert names(find(book, "lantern")) == ["a.md"]
    assert names(find(book, "candle")) == (["b.md"] if removed else [])


def test_the_next_question_reflects_an_edit_without_a_sync(book, docs):
    book.add(write(docs, {"a.md": "The refund window is 30 days."}))
    write(docs, {"a.md": "The refund window is 14 days."})
    assert book.ask("How long is the refund window?").short == "14 days"


def test_deleted_file_is_never_cited(book, docs):
    book.add(write(docs, {"a.md": "The refund window is 30 days.", "b.md": "We sell lanterns."}))
    (docs / "a.md").unlink()
    answer = book.ask("How long is the refund window?")
    assert answer.abstained
    assert "30 days" not in repr(answer)
    assert "not searched" in answer.notes[0]
    with pytest.raises(openbook.NotFoundError):
        book.passages(docs / "a.md")


def test_a_file_that_breaks_does_not_pass_off_its_old_text(book, docs):
    book.add(write(docs, {"a.md": "Lanterns."}))
    write(docs, {"a.md": b"\0\0\1\2broken"})
    assert not find(book, "lantern")
    assert names(book.status().problems) == ["a.md"]
    write(docs, {"a.md": "Candles."})
    assert not book.sync().problems
    assert find(book, "candle")


@pytest.mark.parametrize("leaves_mount_point", [False, True])
@pytest.mark.embedded_only
def test_an_unmounted_source_keeps_its_data_but_is_withheld(book, docs, tmp_path, leaves_mount_point):
    book.add(write(docs, {"a.md": "The refund window is 30 days."}))
    docs.rename(tmp_path / "away")
    if leaves_mount_point:
        docs.mkdir()
    report = book.sync()
    assert (names(report.offline), report.removed) == (["docs"], ())
    assert not book.search("refund")
    assert "offline" in book.ask("How long is the refund window?").notes[0]
    assert book.status().sources[0].offline and book.status().passages == 1
    (tmp_path / "away").replace(docs)
    assert book.sync().embedded == 0
    assert names(book.search("refund")) == ["a.md"]


def test_a_folder_moved_with_its_index_keeps_working(models, tmp_path):
    with openbook.open(tmp_path / "old" / ".openbook") as book:
        book.add(write(tmp_path / "old", {"hr/a.md": "Lanterns."}))
        book.allow(tmp_path / "old" / "hr", "group:hr")
    (tmp_path / "old").rename(tmp_path / "new")
    with openbook.open(tmp_path / "new" / ".openbook") as book:
        assert [hit.document for hit in book.search("lantern")] == [str(tmp_path / "new" / "hr" / "a.md")]
        assert not book.sync().has_changes
        write(tmp_path / "new", {"hr/b.md": "More lanterns."})
        book.sync()
        assert not book.search("lantern", principals=[])


def test_put_documents_survive_syncs_and_backups(book, docs, tmp_path):
    book.add(write(docs, {"a.md": "Candles."}))
    book.put("ticket/7", "The lantern is broken.", title="Broken", meta={"team": "support"})
    book.put("ticket/8", "Never mind.")
    assert book.put("ticket/7", "The lantern is broken.").unchanged == 1
    book.delete("ticket/8")
    book.sync()
    book.migrate(tmp_path / "backups" / "copy")
    with openbook.open(tmp_path / "backups" / "copy") as copy:
        assert contents(copy) == contents(book)
        assert (copy.status().put_documents, copy.sync().has_changes) == (1, False)
        assert [hit.document for hit in find(copy, "lantern", where={"team": "support"})] == ["ticket/7"]
    with pytest.raises(openbook.StoreError, match="already"):
        book.migrate(tmp_path / "backups" / "copy")


def test_identical_passages_appear_once_with_every_place(book, docs):
    book.add(
        write(
            docs,
            {f"copy{n:03}.md": "Lanterns are lit at dusk." for n in range(150)}
            | {"z.md": "A lantern and a long tale."},
        )
    )
    first, second = book.search("lanterns lit at dusk")
    assert (names([first]), len(first.also_in), names([second])) == (["copy000.md"], 149, ["z.md"])


@pytest.mark.parametrize("how", ["edit", "delete file", "delete put", "remove source"])
@pytest.mark.embedded_only
def test_removed_text_leaves_the_disk(book, docs, tmp_path, how):
    book.add(write(docs, {f"{n}.md": prose(n, 5) + f" word{n}" for n in range(60)}), embed=False)
    secret = "\n\n".join(f"{prose(n)} xyzzyplugh{n}" for n in range(200))
    other = write(tmp_path / "other", {"keep.md": "Kept.", "secret.md": "Nothing." if how == "delete put" else secret})
    book.add(other, embed=False)
    book.put("ticket", secret if how == "delete put" else "Nothing.", embed=False)
    book.add(write(docs, {f"late{n}.md": prose(-n, 5) + f" xy{n} xz{n}" for n in range(60)}), embed=False)
    before = bytes_on_disk(book)
    assert b"xyzzyplugh" in before
    {
        "edit": lambda: write(other, {"secret.md": "Nothing."}),
        "delete file": (other / "secret.md").unlink,
        "delete put": lambda: book.delete("ticket"),
        "remove source": lambda: book.remove(other),
    }[how]()
    book.sync(embed=False)
    assert b"xyzzyplugh" not in bytes_on_disk(book)
    assert len(bytes_on_disk(book)) < len(before)


@pytest.mark.embedded_only
def test_the_index_is_private_and_ignores_itself_in_git(book, docs, tmp_path):
    book.add(write(docs, {"a.md": "Text."}))
    assert stat.S_IMODE(Path(book.location).stat().st_mode) == 0o700
    if not shutil.which("git"):
        lacking("git is not installed")
    subprocess.run(["git", "init", "-q"], check=True)
    assert subprocess.check_output(["git", "status", "--porcelain"], text=True) == "?? docs/\n"


def test_watch_sees_new_and_changed_files(book, docs):
    book.add(write(docs, {"a.md": "Lanterns."}))
    stop = threading.Event()
    (give_up := threading.Timer(60, stop.set)).start()
    reports = book.watch(stop)
    assert not next(reports).has_changes
    write(docs, {"deep/b.md": "Candles."})
    assert any("b.md" in names(report.added) for report in reports)
    assert names(book.search("candle", 1)) == ["b.md"]
    give_up.cancel()
    stop.set()
    reports.close()


def test_adding_one_inner_source_again_leaves_the_others_their_files(book, docs):
    write(docs, {"a/a.md": "Lanterns.", "b/b.md": "Candles."})
    book.add(docs, docs / "a", docs / "b")
    book.add(docs / "a")
    book.remove(docs)
    assert [source.documents for source in book.status().sources] == [1, 1]


def test_a_folder_swapped_for_a_link_is_not_followed(book, docs, tmp_path):
    book.add(write(docs, {"sub/a.md": "Lanterns."}))
    shutil.rmtree(docs / "sub")
    (docs / "sub").symlink_to(write(tmp_path / "outside", {"a.md": "Private lanterns."}))
    assert not find(book, "lantern")


def test_an_index_moved_up_beside_an_outside_source_still_knows_it(models, tmp_path):
    with openbook.open(tmp_path / "p" / "index") as book:
        book.add(
            write(tmp_path / "p" / "docs", {"a.md": "Candles."}), write(tmp_path / "common", {"b.md": "Lanterns."})
        )
    for name in ("index", "docs"):
        (tmp_path / "p" / name).rename(tmp_path / name)
    with openbook.open(tmp_path / "index") as book:
        book.remove(tmp_path / "common")
        assert names(find(book, "lantern candle")) == ["a.md"]


@pytest.mark.parametrize("method", ["search", "context"])
def test_withheld_files_are_not_left_out_in_silence(book, docs, caplog, method):
    book.add(write(docs, {"a.md": "Lanterns.", "b.md": "Candles."}))
    (docs / "a.md").unlink()
    assert "a.md" not in names(getattr(book, method)("lanterns"))
    assert "not searched" in caplog.text
