import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import find, names, prose, write
from hypothesis import given, settings
from hypothesis import strategies as st

import openbook

ON_BOTH_STORES = True

SALARIES = f"The salary of the director is 90,000 euros. {prose(1)}"


def seen_by(book, *principals):
    return sorted(names(document.name for document in book.documents(principals=principals)))


@pytest.fixture
def company(book, docs):
    write(docs, {"hr/pay.md": SALARIES, "public.md": "We sell lanterns."})
    book.add(docs)
    book.add(docs / "hr", allow=["group:hr"], meta={"grade": "high"})
    return book


def test_callers_see_the_unrestricted_and_what_allows_them(company):
    assert seen_by(company) == seen_by(company, "group:sales") == ["public.md"]
    assert seen_by(company, "group:sales", "group:hr") == ["pay.md", "public.md"]
    assert company.ask("What is the salary of the director?").short == "90,000 euros"
    assert company.ask("What is the salary of the director?", principals=[]).abstained


def test_a_forbidden_document_or_key_looks_like_a_missing_one(company, docs):
    with pytest.raises(openbook.NotFoundError, match="not a document"):
        company.passages(docs / "hr" / "pay.md", principals=[])
    with pytest.raises(openbook.UsageError) as raised:
        company.search("salary", where={"grad": "high"}, principals=[])
    assert "grade" not in str(raised.value)


def test_adding_again_or_removing_widens_nothing(company, docs):
    company.add(docs / "hr")
    company.add(docs)
    assert seen_by(company) == ["public.md"]
    company.remove(docs / "hr")
    assert seen_by(company) == ["public.md"]
    assert seen_by(company, "group:hr") == ["pay.md", "public.md"]


def test_where_rules_overlap_the_stricter_wins(company, docs):
    company.add(docs, allow="group:staff")
    assert seen_by(company, "group:hr") == []
    assert seen_by(company, "group:staff") == ["public.md"]
    assert seen_by(company, "group:staff", "group:hr") == ["pay.md", "public.md"]


def test_a_change_of_access_applies_at_once_without_embedding(company, docs):
    company.allow(docs / "hr", None)
    company.allow("pub*.md", [])
    assert names(company.search("salary lantern", principals=["anyone"])) == ["pay.md"]
    assert company.sync().embedded == 0


@pytest.mark.parametrize("move", [shutil.move, shutil.copy])
def test_a_file_keeps_its_restrictions_out_of_its_folder(company, docs, move):
    write(docs, {"hr/other.md": "So that the folder is not empty."})
    move(docs / "hr" / "pay.md", docs / "leak.md")
    assert not find(company, "salary", principals=[])
    assert names(company.sync().restricted) == ["leak.md"]
    write(docs, {"leak.md": "Rewritten, about a salary."})
    company.sync()
    assert seen_by(company) == ["public.md"]
    company.allow(docs / "leak.md", None)
    assert seen_by(company) == ["leak.md", "public.md"]


def test_restrictions_follow_a_rename_with_an_edit(company, docs):
    write(docs, {"hr/other.md": "So that the folder is not empty."})
    (docs / "hr" / "pay.md").rename(docs / "leak.md").write_text(f"{SALARIES} One more line.")
    company.sync()
    assert seen_by(company) == ["public.md"]


def test_restrictions_follow_a_copy_with_an_edit(company, docs):
    write(docs, {"hr/long.md": prose(2, 20)})
    company.sync(embed=False)
    write(docs, {"leak.md": f"A new opening.\n\n{prose(2, 20)}", "fresh.md": prose(3, 20)})
    company.sync(embed=False)
    assert seen_by(company) == ["fresh.md", "public.md"]


def test_restrictions_follow_a_file_that_was_away_for_a_sync(company, docs, tmp_path):
    write(docs, {"hr/other.md": "So that the folder is not empty."})
    shutil.move(docs / "hr" / "pay.md", tmp_path / "away.md")
    company.sync()
    shutil.move(tmp_path / "away.md", docs / "back.md")
    company.sync()
    assert seen_by(company) == ["public.md"]


def test_restrictions_follow_a_renamed_folder(company, docs):
    (docs / "hr").rename(docs / "people")
    company.sync()
    assert seen_by(company) == ["public.md"]


def test_a_public_source_with_the_same_text_names_only_its_own_place(company, tmp_path):
    company.add(write(tmp_path / "press", {"release.md": SALARIES}))
    company.allow(tmp_path / "press" / "release.md", None)
    [hit] = find(company, "salary", principals=[])
    assert (names([hit]), hit.also_in) == (["release.md"], ())
    assert len(find(company, "salary")[0].also_in) == 1


def test_putting_again_keeps_the_restrictions(book):
    book.put("t1", "A salary.", allow=["user:ada"])
    book.put("t1", "A higher salary.")
    assert (seen_by(book), seen_by(book, "user:ada")) == ([], ["t1"])
    book.allow("t1", None)
    assert seen_by(book) == ["t1"]


def test_scores_tell_nothing_of_forbidden_documents(company, docs):
    before = company.search("lanterns", principals=[])
    write(docs, {f"hr/{n}.md": f"Lanterns for employee {n}." for n in range(5)})
    company.sync()
    assert company.search("lanterns", principals=[]) == before


GROUPS = st.lists(st.sampled_from(["a", "b", "c"]), max_size=2)
FOLDERS = ["", "x", "x/y", "z"]


@settings(max_examples=20)
@given(
    files=st.lists(st.tuples(st.sampled_from(FOLDERS), st.booleans()), min_size=2, max_size=5),
    rules=st.dictionaries(st.sampled_from([*FOLDERS, "*name1.md"]), GROUPS, min_size=1, max_size=3),
    ticket=st.none() | GROUPS,
    caller=GROUPS,
)
def test_no_forbidden_text_or_name_is_in_any_output(models, new_index, files, rules, ticket, caller):
    with tempfile.TemporaryDirectory() as scratch, openbook.open(new_index()) as book:
        root = Path(scratch).resolve() / "docs"
        allowed = {}
        for n, (folder, is_broken) in enumerate(files):
            text = f"---\nkey{n}: 1\n---\n# Vault {n}\n\nThe vault code is secret{n}. See Vault {n + 1}.\n\n# Shared\n\nThe vault is shut."
            write(root / folder, {f"name{n}.md": "" if is_broken else text, f".name{n}.bak": "x"})
            covering = [
                g for path, g in rules.items() if f"{folder}/".startswith(f"{path}/") or path in ("", f"*name{n}.md")
            ]
            allowed[n] = all(set(group) & set(caller) for group in covering)
        for folder in FOLDERS:
            (root / folder).mkdir(parents=True, exist_ok=True)
        book.add(root)
        for path, principals in rules.items():
            book.allow(path if "*" in path else root / path, principals)
        book.put("name9", "The vault code is secret9.", allow=ticket)
        allowed[9] = ticket is None or bool(set(ticket) & set(caller))

        with pytest.raises(openbook.UsageError) as unknown_key:
            book.search("vault", where={"nothing": 1}, principals=caller)
        outputs = [
            *(book.search("vault code shut", mode=mode, principals=caller) for mode in ("hybrid", "keyword", "vector")),
            book.ask("How do I find the vault code?", principals=caller),
            book.documents(principals=caller),
            replace(book.status(principals=caller), index=""),  # That folder is named after this test.
            unknown_key.value,
        ]
        for n, may_see in allowed.items():
            assert any(f"{mark}{n}" in repr(outputs) for mark in ("name", "secret", "key")) == may_see
        assert book.status(principals=caller).passages == sum(d.passages for d in book.documents(principals=caller))


@pytest.mark.parametrize("name", ["pay.md", "other-name.md"])
def test_restrictions_follow_a_copy_with_one_word_changed(company, docs, name):
    write(docs, {name: SALARIES.replace("director", "boss")})
    company.sync()
    assert seen_by(company) == ["public.md"]


def test_restrictions_follow_an_edited_file_into_a_new_source(company, docs, tmp_path):
    (docs / "hr").rename(tmp_path / "people")
    write(tmp_path / "people", {"pay.md": f"{SALARIES} More."})
    company.add(tmp_path / "people")
    assert seen_by(company) == ["public.md"]


def test_an_inherited_or_lifted_rule_does_not_haunt_later_files(company, docs):
    for text in (SALARIES, None, "Unrelated."):
        write(docs, {"notes.md": text}) if text else (docs / "notes.md").unlink()
        company.sync()
    company.allow("*.secret", "group:other")
    write(docs, {"hr/pay.md": "Changed."})
    company.sync()
    company.allow(docs / "hr", None)
    write(docs, {"hr/pay.md": SALARIES})
    company.sync()
    assert seen_by(company) == ["notes.md", "pay.md", "public.md"]


def test_a_rule_holds_under_odd_folder_names_and_links(book, tmp_path):
    root = write(tmp_path / "plans [2024]", {"a/x.md": "One.", "b/y.md": "Two.", "z.md": "Three."})
    book.add(root)
    book.allow(root / "a" / "*.md", "group:hr")
    root.rename(tmp_path / "elsewhere")
    root.symlink_to(tmp_path / "elsewhere")
    book.allow(root / "b", "group:hr")
    assert seen_by(book) == ["z.md"]


def test_a_project_moved_out_of_a_rule_above_it_stays_restricted(models, tmp_path):
    with openbook.open(tmp_path / "hr" / "project" / "index") as book:
        book.add(write(tmp_path / "hr" / "project" / "docs", {"pay.md": SALARIES}))
        book.allow(tmp_path / "hr", "group:hr")
    write((tmp_path / "hr" / "project").rename(tmp_path / "moved"), {"docs/pay.md": "Rewritten."})
    with openbook.open(tmp_path / "moved" / "index") as book:
        book.sync()
        assert (seen_by(book), seen_by(book, "group:hr")) == ([], ["pay.md"])


def test_uploads_of_the_same_text_do_not_hide_where_a_copy_came_from(company, docs):
    copy = SALARIES.replace("director", "boss")
    for number in range(5):
        company.put(f"draft{number}", f"{copy} {number}", allow="someone", embed=False)
    write(docs, {"notes.md": copy})
    assert names(company.sync().restricted) == ["notes.md"]


def test_a_rule_on_a_glob_ignores_case_and_tells_when_it_covers_nothing(book, docs, caplog):
    book.add(write(docs, {"PAY.MD": "Lanterns."}), embed=False)
    book.allow("**/pay.md", "group:hr")
    assert not find(book, "lantern", principals=[]) and not caplog.messages
    book.allow("**/pya.md", "group:hr")
    assert "restricts nothing yet" in caplog.text
    assert book.status().advice == ("The rule on **/pya.md covers no document.",)
