"""Rules and exclusions follow what they were put on, and lock nothing else."""

import os
import shutil

import pytest
from helpers import bytes_on_disk, find, names, prose, write

import openbook

ON_BOTH_STORES = True
MEMO = (
    "# Review\n\nGrace Hopper is paid 88,000 a year, with a bonus of 9,000.\n\nAlan Kay leaves us at the end of June."
)
SECRET = "The board has agreed to buy Okapi Limited for nine million euros, and will tell the staff in the autumn."
FOOTER = "This page is the property of the company, and must be handed back to the office when you leave its service."


@pytest.fixture
def company(book, docs):
    files = {
        "hr/memo.md": MEMO,
        "hr/minutes.md": f"{prose(1, 20)}\n\n{SECRET}\n\n{prose(2, 20)}",
        "pub/a.md": prose(3, 9),
    }
    book.add(write(docs, files), embed=False)
    book.allow(docs / "hr", "group:hr")
    return book


def seen(book, *principals):
    """After a sync: the files that these principals may read."""
    book.sync(embed=False)
    return set(names(document.name for document in book.documents(principals=principals)))


def copy_and_delete(old, new):
    """As a move to another disk does."""
    shutil.copytree(old, new)
    shutil.rmtree(old)


@pytest.mark.parametrize("move", [os.rename, copy_and_delete, shutil.copytree])
def test_a_folder_takes_its_rule_along_for_files_that_were_never_synced(company, docs, move):
    write(docs, {"hr/new.md": "Carl is dismissed."})
    move(docs / "hr", docs / "people")
    assert seen(company) == {"a.md"}
    write(docs, {"people/later.md": "Dina is on leave."})
    assert seen(company) == {"a.md"} and {"new.md", "later.md"} <= seen(company, "group:hr")


@pytest.mark.parametrize("rule", ["team", "team/*.md", "team/2024"])
def test_a_part_of_a_restricted_folder_takes_the_rule_along(company, docs, rule):
    write(docs, {"team/2024/old.md": "Old news.", "team/old.md": "Older news."})
    company.sync(embed=False)
    company.allow(docs / rule.replace("*.md", "**/*.md"), "group:team")
    write(docs, {"team/2024/new.md": "Carl is dismissed."})
    (docs / "team/2024").rename(docs / "pub/2024")
    assert "new.md" in seen(company, "group:team") - seen(company)


def test_an_empty_folder_takes_its_rule_along_and_a_new_one_in_its_place_gets_none(company, docs):
    (docs / "legal").mkdir()
    company.allow(docs / "legal", "group:legal")
    write((docs / "legal").rename(docs / "law"), {"suit.md": "We are sued."})
    shutil.rmtree(docs / "hr")
    write(docs, {"news/party.md": "The party is on Friday."})  # The disk may give it the inode of hr.
    assert seen(company) == {"a.md", "party.md"}


def test_a_rule_or_exclusion_follows_a_file_that_no_sync_had_read(company, docs):
    write(docs, {"x.md": prose(6)})
    company.allow(docs / "x.md", "group:hr")
    write(docs, {"y.md": prose(7)})
    company.exclude(docs / "y.md")
    for name in ("x.md", "y.md"):
        (docs / name).rename(docs / "pub" / name)
    assert seen(company) == {"a.md"} and not find(company, prose(7), where={"name": "y.md"})


def test_a_moved_file_keeps_its_rule_even_if_rewritten(company, docs):
    (docs / "hr/memo.md").rename(docs / "pub/b.md").write_text("Nothing is left of it.")
    assert seen(company) == {"a.md"}


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("b.md", lambda text: text.replace("9,000", "7,500")),
        ("b.md", lambda text: "\n\n".join(text.split("\n\n")[::-1])),
        ("b.txt", lambda text: text.upper().replace(" with ", "\nwith ")),
        ("b.html", lambda text: "<p>" + text.replace("\n\n", "<p>")),
        ("b.md", lambda text: f"{prose(4, 60)}\n\n{text}\n\n{prose(5, 60)}"),
    ],
)
@pytest.mark.parametrize("is_removed_first", [False, True])
def test_an_edited_copy_keeps_the_rule(company, docs, name, edit, is_removed_first):
    if is_removed_first:
        (docs / "hr/memo.md").unlink()
        company.sync(embed=False)
    write(docs, {f"pub/{name}": edit(MEMO)})
    assert name in seen(company, "group:hr") - seen(company)


def test_a_table_keeps_the_rule_when_it_is_sorted_or_filtered(company, docs):
    rows = [f"Person {n},{n * 7919 % 1000}00" for n in range(90)]
    write(docs, {"hr/pay.csv": "\n".join(["name,pay", *rows])})
    company.sync(embed=False)
    write(docs, {"sorted.csv": "\n".join(["name,pay", *sorted(rows)]), "some.csv": "\n".join(["name,pay", *rows[::4]])})
    assert seen(company) == {"a.md"}


@pytest.mark.parametrize("pay", ["{},000", "{}.000,00", "{} 000", "{}000.00"])
def test_a_table_keeps_the_rule_when_its_numbers_are_formatted(company, docs, pay):
    def table(form):
        return "name;pay\n" + "".join(f"Person {name};{form.format(40 + n)}\n" for n, name in enumerate("ABCD"))

    write(docs, {"hr/pay.csv": table("{}000")})
    company.sync(embed=False)
    write(docs, {"saved.csv": table(pay)})
    assert seen(company) == {"a.md"}


def test_text_without_spaces_is_followed_too(company, docs):
    text = "董事会已同意以九百万欧元收购该公司，并将在秋季通知全体员工。"
    write(docs, {"hr/board.md": text})
    company.sync(embed=False)
    write(docs, {"b.md": text.replace("秋季", "冬季"), "c.md": "办公室每天上午九点开门，并将在下午五点关门。"})
    assert seen(company) == {"a.md", "c.md"}


def test_what_was_edited_out_of_a_restricted_file_stays_restricted(company, docs):
    for number in range(3):
        write(docs, {"hr/memo.md": f"Edition {number} is blank."})
        company.sync(embed=False)
    write(docs, {"pub/b.md": MEMO})
    assert seen(company) == {"a.md"}


@pytest.mark.embedded_only
def test_only_hashes_are_kept_of_a_removed_file(company, docs):
    company.remove(docs)
    assert not any(word in bytes_on_disk(company) for word in (b"Hopper", b"hopper", b"memo.md"))


def test_a_changed_rule_applies_to_a_file_that_was_away(company, docs):
    (docs / "hr/memo.md").unlink()
    company.sync(embed=False)
    company.allow(docs / "hr", "group:board")
    write(docs, {"pub/b.md": MEMO})
    assert "b.md" in seen(company, "group:board") - seen(company, "group:hr")


@pytest.mark.parametrize("is_synced", [True, False])
def test_a_copy_keeps_the_rule_on_the_first_scan_of_a_new_source(company, docs, tmp_path, is_synced):
    write(docs, {"hr/new.md": prose(6, 2)})
    if is_synced:
        company.sync(embed=False)
    report = company.add(write(tmp_path / "more", {"b.md": f"{prose(6, 2)} More.", "c.md": prose(7, 2)}), embed=False)
    assert names(report.restricted) == ["b.md"] and seen(company) == {"a.md", "c.md"}


def test_a_question_does_not_publish_a_paste_that_no_sync_has_seen(company, docs):
    write(docs, {"hr/new.md": prose(6, 2), "pub/a.md": prose(6, 2)})
    assert not find(company, prose(3), principals=[])


def test_of_two_new_files_with_the_same_text_neither_is_taken_for_the_original(company, docs):
    (docs / "sales").mkdir()
    company.allow(docs / "sales", "group:sales")
    write(docs, {"hr/x.md": prose(6, 2), "sales/y.md": prose(6, 2)})
    assert not {"x.md", "y.md"} & (seen(company, "group:hr") | seen(company, "group:sales"))


@pytest.mark.parametrize("name", ["a.md", "b.md"])
def test_a_file_with_a_part_of_a_restricted_one_is_held_until_the_owner_settles_it(company, docs, name):
    write(docs, {f"pub/{name}": f"{prose(3, 9)}\n\n{SECRET.replace('nine', 'ten')}\n\n{prose(8, 9)}"})
    [held] = company.sync(embed=False).held
    assert names([held]) == [name] and "minutes.md" in held.reason and company.status().held == (held,)
    assert not company.status(principals=["group:hr"]).held
    (docs / "pub" / name).rename(docs / "c.md")
    assert "c.md" not in seen(company, "group:hr") and "minutes.md" in company.status().held[0].reason
    company.allow(docs / "c.md", None)
    write(docs, {"c.md": f"{(docs / 'c.md').read_text()} More."})
    assert "c.md" in seen(company) and not company.status().held


def test_a_part_that_is_pasted_again_and_again_does_not_become_boilerplate(company, docs):
    for number in range(4):
        write(docs, {f"pub/{number}.md": f"{prose(10 + number, 3)}\n\n{SECRET}"})
        assert seen(company) == {"a.md"}


def test_a_part_of_several_versions_of_one_document_is_not_boilerplate(company, docs):
    write(docs, {f"hr/draft{n}.md": f"{prose(9, 4)}\n\n{prose(20 + n)}\n\n{FOOTER}" for n in range(4)})
    company.sync(embed=False)
    write(docs, {"pub/b.md": f"{prose(30, 4)}\n\n{FOOTER}"})
    assert seen(company) == {"a.md"}


@pytest.mark.parametrize(("restricted", "public", "new"), [(1, 1, 1), (2, 0, 1), (1, 0, 3), (40, 0, 40)])
def test_a_footer_restricts_nothing(book, docs, restricted, public, new):
    def files(folder, count, seed):
        return {f"{folder}/{seed + n}.md": f"{prose(seed + n, 2)}\n\n{FOOTER}" for n in range(count)}

    book.add(write(docs, files("hr", restricted, 100) | files("pub", public, 200)), embed=False)
    book.allow(docs / "hr", "group:hr")
    write(docs, files("pub", new, 300))
    assert len(seen(book)) == public + new


@pytest.mark.parametrize("sentences", [1, 3, 8])
def test_a_letterhead_and_a_footer_together_restrict_nothing(company, docs, sentences):
    def letter(seed):
        return f"Tidewater Cycles Limited\n4 Harbour Street, Leeds\nPhone 0113 496 0000\n\n{prose(seed, 1, sentences)}\n\n{FOOTER}"

    write(docs, {f"hr/{seed}.md": letter(seed) for seed in (50, 51, 52)})
    company.sync(embed=False)
    write(docs, {"pub/new.md": letter(53), "pub/copy.md": f"{letter(51)} More."})
    assert seen(company) == {"a.md", "new.md"}


@pytest.mark.parametrize("way", ["moved", "renamed", "away"])
def test_a_table_that_moves_and_is_saved_anew_with_other_figures_is_held(company, docs, way):
    def table(raised):
        return "name,pay\n" + "".join(f"Person {name},{n * 1000 + raised}\n" for n, name in enumerate("ABCDE"))

    old, new = {
        "moved": ("hr/t.csv", "pub/t.csv"),
        "renamed": ("pub/s.csv", "pub/t.csv"),
        "away": ("hr/t.csv", "pub/t.csv"),
    }[way]
    write(docs, {old: table(0)})
    company.allow(docs / old, "group:hr")
    if way == "away":
        (docs / old).rename(docs / new)
        company.sync(embed=False)
        (docs / new).unlink()
        company.sync(embed=False)
    write(docs, {new: table(500), "pub/other/s.csv": "city,size\nLeeds,5\n"})
    (docs / old).unlink(missing_ok=True)
    assert names(company.sync(embed=False).held) == ["t.csv"] and seen(company) == {"a.md", "s.csv"}


def test_a_changed_rule_leaves_the_removed_files_of_other_folders_alone(company, docs):
    company.allow(docs / "pub", "group:hr")
    company.remove(docs)
    company.allow(docs / "pub", "group:sales")
    company.add(docs, embed=False)
    assert (seen(company, "group:hr"), seen(company, "group:sales")) == ({"memo.md", "minutes.md"}, {"a.md"})


def test_the_owners_word_on_what_has_just_moved_outranks_the_rule_that_it_brings(company, docs):
    shutil.copy(docs / "hr/memo.md", docs / "pub/b.md")
    company.allow(docs / "pub/b.md", None)
    (docs / "hr").rename(docs / "people")
    company.allow(docs / "people", "group:staff")
    assert (seen(company), seen(company, "group:staff")) == (
        {"a.md", "b.md"},
        {"a.md", "b.md", "memo.md", "minutes.md"},
    )


def test_only_one_file_named_by_itself_is_brought_back_by_add(company, docs):
    company.exclude(docs / "pub")
    company.exclude("memo.md")
    company.add(docs / "pub", embed=False)
    company.add(*(docs / "hr").iterdir(), embed=False)
    assert seen(company, "group:hr") == {"minutes.md"}
    assert names(company.add(docs / "hr/memo.md", embed=False).added) == ["memo.md"]


def test_a_public_form_hides_nothing_of_what_is_filled_in(company, docs):
    def form(name, pay):
        return f"{prose(40, 3)}\n\nThe employee is {name}, born in {name[::-1]}.\n\n{prose(41, 3)}\n\nThe pay is {pay} a year."

    write(docs, {"pub/form.md": form("NAME", "SUM")})
    company.sync(embed=False)
    write(docs, {f"hr/{n}.md": form(f"Ada{n} King{n}", 50_000 + n) for n in range(50)})
    company.sync(embed=False)
    write(docs, {"pub/sample.md": form("Jo Sample", 1), "pub/oops.md": form("Ada47 King47", 50_047) + " Signed."})
    write(docs, {"pub/reworded.md": form("Ada46 King46", 50_046).replace("harbour", "port").replace("river", "sea")})
    assert seen(company) == {"a.md", "form.md", "sample.md"}


def test_a_public_file_stays_public_when_it_is_copied_into_a_restricted_folder(company, docs, tmp_path):
    shutil.copy(docs / "pub/a.md", docs / "hr/copy.md")
    assert seen(company) == {"a.md"}
    write(docs, {"pub/a.md": f"An opening.\n\n{prose(3, 9)}"})
    assert seen(company) == {"a.md"}
    (docs / "pub").rename(docs / "public")
    assert seen(company) == {"a.md"}
    (docs / "public/a.md").rename(tmp_path / "away.md")
    assert seen(company) == set()
    (tmp_path / "away.md").rename(docs / "b.md")
    assert seen(company) == {"b.md"}
    write(docs, {"b.md": prose(9, 3)})
    os.utime(docs / "b.md", (1, 1))
    shutil.copy(docs / "b.md", docs / "hr/copy.md")
    assert seen(company) == {"b.md"}


def test_a_public_file_that_was_moved_into_a_restricted_folder_is_restricted_for_good(company, docs):
    (docs / "pub/a.md").rename(docs / "hr/a.md")
    company.sync(embed=False)
    shutil.copy(docs / "hr/a.md", docs / "pub/a.md")
    assert seen(company) == set()


def test_an_upload_neither_locks_nor_unlocks_a_file(company, docs):
    company.put("mine", prose(9, 2), allow="user:eve", embed=False)
    company.allow("mine", "group:hr")
    company.put("leaked", MEMO, embed=False)
    company.put("gone", prose(10, 2), allow="group:hr", embed=False)
    company.delete("gone")
    write(docs, {"b.md": prose(9, 2), "c.md": prose(10, 2), "d.md": MEMO})
    assert seen(company) == {"a.md", "b.md", "c.md", "leaked"}


def test_an_exclusion_follows_its_file_and_can_be_listed_and_undone(company, docs):
    company.exclude("a.md")
    write(docs, {"pub/a.md": prose(9, 3)})
    company.sync(embed=False)
    write(docs, {"edited.md": f"{prose(9, 3)} More."})
    (docs / "pub").rename(docs / "public")
    assert names(company.sync(embed=False).excluded) == ["edited.md", "a.md"]
    company.remove(docs)
    company.add(docs, embed=False)
    assert names(document.name for document in company.documents()) == ["memo.md", "minutes.md"]
    assert str(docs / "public/a.md") in company.status().excluded
    assert names(company.restore(docs / "public/a.md").added) == ["a.md"] and seen(company) == {"a.md"}


def test_an_excluded_folder_stays_out_and_keeps_its_rule_for_its_return(company, docs):
    assert names(company.exclude(docs / "hr").removed) == ["memo.md", "minutes.md"]
    write(docs, {"hr/new.md": "Carl is dismissed.", "pub/a.md": f"{prose(3, 9)}\n\n{MEMO}"})
    company.allow(docs / "pub", None, reset=True)
    assert names(company.sync(embed=False).held) == ["a.md"] and not find(company, "Carl")
    company.restore(docs / "hr")
    assert seen(company) == set() and seen(company, "group:hr") == {"memo.md", "minutes.md", "new.md"}


def test_excluding_a_duplicate_leaves_its_twin_alone(company, docs):
    shutil.copy(docs / "pub/a.md", docs / "pub/twin.md")
    company.sync(embed=False)
    company.exclude("twin.md")
    (docs / "pub/a.md").rename(docs / "pub/b.md").write_text(f"{prose(3, 9)} More.")
    assert seen(company) == {"b.md"}


def test_a_copy_of_the_index_follows_files_as_the_index_did(company, docs, tmp_path):
    (docs / "hr/memo.md").unlink()
    company.sync(embed=False)
    company.migrate(tmp_path / "copy")
    write(docs, {"hr/new.md": "Carl is dismissed.", "b.md": f"{MEMO} More."})
    (docs / "hr").rename(docs / "people")
    with openbook.open(tmp_path / "copy") as copy:
        assert seen(copy) == {"a.md"}
