"""How often a folder's own files are locked for nothing, and how often restricted text gets through.

python benchmarks/access.py FOLDER [SEED]

A third of the files is restricted and a third is public. The last third is then added as a new source: whatever of it
is locked was locked for nothing, or for text that it happens to share with a restricted file. Then restricted files are
copied out with a tenth of their words changed, and single paragraphs of theirs are pasted into public files.
"""

import json
import random
import shutil
import sys
import tempfile
from pathlib import Path

import openbook

TRIES = 50


def text_of(book, name):
    return "\n\n".join(passage.text for passage in book.passages(name))


def locked_share(book, folder):
    names = {d.name for d in book.documents() if d.name.startswith(f"{folder}/") and d.passages}
    return round(len(names - {d.name for d in book.documents(principals=[])}) / len(names), 3)


def measure(folder, scratch, chance):
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    chance.shuffle(files)
    for number, file in enumerate(files):
        (part := scratch / ("restricted", "public", "new")[number % 3]).mkdir(exist_ok=True)
        shutil.copy(file, part / f"{number}-{file.name}")
    with openbook.open(scratch / "index") as book:
        book.add(scratch / "restricted", scratch / "public", embed=False)
        book.allow(scratch / "restricted", "group:hr")
        secret, public = (
            [text_of(book, d.name) for d in book.documents(where={"path": str(scratch / part)}) if d.passages]
            for part in ("restricted", "public")
        )
        book.add(scratch / "new", embed=False)
        figures = {"files": len(files), "new files locked": locked_share(book, scratch / "new")}
        book.remove(scratch / "new")
        everything = "\n\n".join(secret + public)
        paragraphs = [each for text in secret for each in text.split("\n\n") if len(each.split()) >= 20]
        unique = [
            each for each in chance.sample(paragraphs, min(len(paragraphs), 4 * TRIES)) if everything.count(each) == 1
        ]
        copies = [
            " ".join("changed" if chance.random() < 0.1 else word for word in text.split(" "))
            for text in chance.sample(secret, min(len(secret), TRIES))
        ]
        pastes = [f"{chance.choice(public)}\n\n{paragraph}" for paragraph in unique[:TRIES]]
        for kind, texts in (("edited copies", copies), ("pasted paragraphs", pastes)):
            (scratch / kind).mkdir()
            for number, text in enumerate(texts):
                (scratch / kind / f"{number}.txt").write_text(text)
            book.add(scratch / kind, embed=False)
            figures[f"{kind} locked"] = locked_share(book, scratch / kind)
            book.remove(scratch / kind)
    return figures


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(measure(Path(sys.argv[1]), Path(scratch).resolve(), random.Random("".join(sys.argv[2:])))))
