"""After any renames, moves, copies, edits, removals, rule changes and syncs, nothing leaks and nothing else is locked.

The model knows each paragraph by a mark of its own. It demands only what the files at each sync can tell.
"""

import random
import re
import shutil
import tempfile
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from helpers import find
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

import openbook

ON_BOTH_STORES = True
FOOTER = "This page is the property of the company, and must be handed back to the office when you leave its service."
GROUPS = ["group:a", "group:b"]
PICK = st.integers(0, 99)
with_files = precondition(lambda self: self.files)


@dataclass(eq=False)
class Folder:
    path: Path
    group: str | None = None


@dataclass(eq=False)
class File:
    folder: Folder
    name: str
    is_innocent: bool = True
    """It has never been restricted, nor held text that only restricted files had."""

    @property
    def path(self):
        return self.folder.path / self.name

    @property
    def marks(self):
        return marks_in(self.path.read_text())

    @property
    def traits(self):
        """Its marks, its edited words and its whole text: the very bytes of a restricted file are a copy of it."""
        return {*re.findall(r"(?:mark|x)\d+", text := self.path.read_text()), text}


def marks_in(text):
    return set(re.findall(r"mark\d+", text))


def pick(choices, number):
    return choices[number % len(choices)]


class History(RuleBasedStateMachine):
    def __init__(self, new_index):
        super().__init__()
        self.scratch, self.numbers = Path(tempfile.mkdtemp()).resolve(), count()
        self.root, self.outside = self.scratch / "docs", Folder(self.scratch)
        self.folders = [Folder(self.root / "hr", GROUPS[0]), Folder(self.root / "pub"), Folder(self.root / "team")]
        self.files, self.away, self.pasted = [], [], set()
        self.secret = {}  # The groups that may read each paragraph that outsiders must not.
        self.born_restricted, self.guarded, self.public, self.left_public = set(), set(), set(), set()
        for number, folder in enumerate(self.folders * 2):
            folder.path.mkdir(parents=True, exist_ok=True)
            self.create(number, has_footer=number > 2)
        (self.root / "about.md").write_text(FOOTER)
        self.book = openbook.open(new_index())
        self.book.add(self.root, embed=False)
        self.book.allow(self.folders[0].path, GROUPS[0])
        self.sync()

    def paragraph(self, folder):
        chance = random.Random(number := next(self.numbers))
        self.born_restricted |= {f"mark{number}"} if folder.group else set()
        return f"mark{number} " + " ".join(f"w{chance.randrange(500)}" for _ in range(chance.randint(20, 40))) + "."

    def add_file(self, folder, text):
        self.files.append(file := File(folder, f"file{next(self.numbers)}.md"))
        file.path.write_text(text)

    def relocate(self, file, folder):
        old, file.folder, file.name = file.path, folder, f"file{next(self.numbers)}.md"
        old.rename(file.path)

    @rule(folder=PICK, has_footer=st.booleans())
    def create(self, folder, has_footer):
        folder = pick(self.folders, folder)
        self.add_file(folder, "\n\n".join([self.paragraph(folder), self.paragraph(folder), *[FOOTER] * has_footer]))

    @with_files
    @rule(file=PICK, how=st.sampled_from(["word", "append", "drop", "reverse", "rewrite"]), is_atomic=st.booleans())
    def edit(self, file, how, is_atomic):
        file = pick(self.files, file)
        first, *rest = file.path.read_text().split("\n\n")
        parts = {
            "word": [re.sub(r" \w\d+\.", f" x{next(self.numbers)}.", first), *rest],
            "append": [first, *rest, self.paragraph(file.folder)],
            "drop": rest or [first],
            "reverse": [*rest[::-1], first],
            "rewrite": [self.paragraph(file.folder)],
        }[how]
        (saved := self.scratch / "saved" if is_atomic else file.path).write_text("\n\n".join(parts))
        saved.replace(file.path)

    @with_files
    @rule(file=PICK, folder=PICK)
    def move(self, file, folder):
        self.relocate(pick(self.files, file), pick(self.folders, folder))

    @with_files
    @rule(file=PICK, folder=PICK)
    def copy(self, file, folder):
        self.add_file(pick(self.folders, folder), pick(self.files, file).path.read_text())

    @with_files
    @rule(source=PICK, into=PICK)
    def paste(self, source, into):
        part, path = pick(self.files, source).path.read_text().split("\n\n")[0], pick(self.files, into).path
        path.write_text(f"{path.read_text()}\n\n{part}")
        self.pasted |= marks_in(part)

    @with_files
    @rule(file=PICK)
    def take_away(self, file):
        self.files.remove(file := pick(self.files, file))
        self.relocate(file, self.outside)
        self.away.append(file)

    @with_files
    @rule(file=PICK)
    def delete(self, file):
        self.files.remove(file := pick(self.files, file))
        file.path.unlink()

    @precondition(lambda self: self.away)
    @rule(file=PICK, folder=PICK, is_edited_copy=st.booleans())
    def bring_back(self, file, folder, is_edited_copy):
        file, folder = pick(self.away, file), pick(self.folders, folder)
        if is_edited_copy:
            self.add_file(folder, f"{file.path.read_text()}\n\n{self.paragraph(folder)}")
        else:
            self.away.remove(file)
            self.relocate(file, folder)
            self.files.append(file)

    @rule(folder=PICK)
    def rename_folder(self, folder):
        folder = pick(self.folders, folder)
        folder.path = folder.path.rename(self.root / f"folder{next(self.numbers)}")

    @rule(folder=PICK, group=st.sampled_from(GROUPS))
    def restrict(self, folder, group):
        self.sync()
        if not (folder := pick(self.folders, folder)).group:
            self.book.allow(folder.path, group)
            folder.group = group
            self.sync()

    @with_files
    @rule(file=PICK)
    def publish(self, file):
        self.sync()
        if not (file := pick(self.files, file)).folder.group:
            self.book.allow(file.path, None)
            self.widened([file])

    @rule(folder=PICK)
    def lift(self, folder):
        self.sync()
        folder = pick(self.folders, folder)
        self.book.allow(folder.path, None, reset=True)
        lifted, folder.group = folder.group, None
        present = {mark for file in self.files for mark in file.marks}
        self.secret = {mark: who for mark, who in self.secret.items() if mark in present or lifted not in who}
        self.widened([file for file in self.files if file.folder is folder])

    def widened(self, files):
        for file in files:
            file.is_innocent = True
            self.public |= file.traits
            self.secret = {mark: who for mark, who in self.secret.items() if mark not in file.marks}
        self.sync()

    @rule()
    def remove_and_add_again(self):
        self.sync()
        self.book.remove(self.root)
        self.book.add(self.root, embed=False)
        self.sync()

    @rule()
    def sync(self):
        self.book.sync(embed=False)
        self.note_what_was_seen()
        self.nothing_leaks()
        readable = {document.name for document in self.book.documents(principals=[])}
        assert {str(file.path) for file in self.files if file.is_innocent} <= readable

    def note_what_was_seen(self):
        marks = {file: file.marks for file in self.files}
        self.left_public |= self.public.intersection(mark for file in self.away for mark in file.marks)
        in_the_open = {mark for file in self.files if not file.folder.group for mark in marks[file]}
        for file in (file for file in self.files if file.folder.group):
            file.is_innocent = False
            for mark in marks[file] - self.left_public:
                if mark in self.secret or mark in self.born_restricted or mark not in in_the_open:
                    self.secret.setdefault(mark, set()).add(file.folder.group)
        self.born_restricted.clear()
        for mark in self.pasted:  # What is pasted around enough cannot be told from a footer.
            is_restricted = [bool(file.folder.group) for file in self.files if mark in marks[file]]
            if is_restricted.count(True) > 1 or is_restricted.count(False) > 2:
                self.secret.pop(mark, None)
                self.left_public.add(mark)
        traits = {file: file.traits for file in self.files}
        for _ in self.files:  # Doubt passes from file to file.
            self.guarded |= {trait for file in self.files if not file.is_innocent for trait in traits[file]}
            for file in self.files:
                file.is_innocent &= not traits[file] & self.guarded - self.public
        self.public = {trait for file in self.files if file.is_innocent for trait in traits[file]}

    def nothing_leaks(self):
        for group in ["outsider", *GROUPS]:
            forbidden = {mark for mark, who in self.secret.items() if group not in who}
            hits = find(self.book, " ".join(forbidden), k=100, principals=[group]) if forbidden else []
            assert not [hit.document for hit in hits if marks_in(hit.text) & forbidden]

    def teardown(self):
        with self.book:
            self.sync()
        shutil.rmtree(self.scratch)


def test_restricted_text_never_shows_and_innocent_files_stay_readable(models, new_index):
    run_state_machine_as_test(lambda: History(new_index), settings=settings(max_examples=25, stateful_step_count=30))
