"""After any changes and syncs, an index equals one built from nothing."""

import os
import shutil
import tempfile
from pathlib import Path

from helpers import contents, prose, write
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

import openbook

ON_BOTH_STORES = True

NAMES = st.sampled_from(["a b.md", "a-b.md", "a_b.txt", "sub/a b.md", "sub/c.md", "sub/deep/d.md", "other/c.md"])
FOLDERS = st.sampled_from(["sub", "other", "sub/deep", "moved"])
TEXTS = st.lists(st.integers(0, 5), max_size=3).map(
    lambda seeds: "".join(f"## Part {n}\n\n{prose(n, 1, 1)}\n\n" for n in seeds)
)
QUERIES = ["harbour ledger", "part 3 silver river", "deep"]


class Folder(RuleBasedStateMachine):
    def __init__(self, new_index):
        super().__init__()
        self.scratch = Path(tempfile.mkdtemp()).resolve()
        self.root = write(self.scratch / "docs", {"stays.md": "The harbour stays."})
        self.new_index = new_index
        self.book = openbook.open(new_index())
        self.book.add(self.root)

    @rule(name=NAMES, text=TEXTS)
    def save(self, name, text):
        write(self.root, {name: text})

    @rule(name=NAMES)
    def edit_by_stealth(self, name):
        if (path := self.root / name).exists():
            before = path.stat()
            path.write_text(path.read_text().replace("r", "l"))
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    @rule(name=NAMES)
    def delete(self, name):
        (self.root / name).unlink(missing_ok=True)

    @rule(old=NAMES, new=NAMES, move=st.sampled_from([os.replace, shutil.copy2]))
    def rename_or_copy(self, old, new, move):
        if old != new and (self.root / old).exists():
            (self.root / new).parent.mkdir(parents=True, exist_ok=True)
            move(self.root / old, self.root / new)

    @rule(old=FOLDERS, new=FOLDERS)
    def rename_folder(self, old, new):
        if (self.root / old).exists() and not (self.root / new).exists() and "/" not in new:
            (self.root / old).rename(self.root / new)

    @rule(pattern=st.sampled_from(["", "sub/", "c.md"]))
    def ignore(self, pattern):
        write(self.root, {".gitignore": pattern})

    @rule(embed=st.booleans())
    def sync(self, embed):
        self.book.sync(embed=embed)

    @rule(query=st.sampled_from(QUERIES))
    def hits_are_never_stale(self, query):
        for hit in self.book.search(query, rerank=False):
            for place in (hit, *hit.also_in):
                assert all(line in Path(place.document).read_text() for line in hit.text.splitlines())

    def teardown(self):
        with self.book, openbook.open(self.new_index()) as fresh:
            self.book.sync()
            fresh.add(self.root)
            assert contents(self.book) == contents(fresh)
            for query in QUERIES:
                assert self.book.search(query, 50, rerank=False) == fresh.search(query, 50, rerank=False)
        shutil.rmtree(self.scratch)


def test_index_equals_one_built_from_nothing(models, new_index):
    run_state_machine_as_test(lambda: Folder(new_index), settings=settings(max_examples=25, stateful_step_count=25))
