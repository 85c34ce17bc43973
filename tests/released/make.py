"""Freezes a small index of each kind, as the installed openbook writes it. Run it once for each released format.

python make.py FORMAT ADDRESS, where ADDRESS is an empty PostgreSQL database, and pg_dump is on the path.
The indexes of format 1 were written by commit 5a85354, on Python 3.11.
"""

import gzip
import json
import shutil
import socket
import subprocess
import sys
import tarfile
from pathlib import Path

import openbook
from openbook.retrieval import Tuning

HERE, HOME = Path(__file__).resolve().parent, Path("/srv/frozen")
PAY = "# Pay\n\nThe director earns 90,000 euros a year, and her bonus is paid in March."
FILES = {
    "docs/office.md": "# Office\n\nThe office opens at nine.",
    "docs/oops.md": "Bob's diagnosis is quokka fever.",
    "docs/hr/pay.md": PAY,
    "docs/hr/former.md": "Carl was dismissed in May over the okapi affair.",
    "docs/budget-2024.md": "The lantern budget is 7,000 euros.",
}


def fill(location):
    """Gives the secret of the token."""
    shutil.rmtree(HOME / "docs", ignore_errors=True)
    for name, text in FILES.items():
        (HOME / name).parent.mkdir(parents=True, exist_ok=True)
        (HOME / name).write_text(text)
    with openbook.open(location) as book:
        book.add(HOME / "docs", meta={"team": "all"})
        book.allow(HOME / "docs/hr", "group:hr")
        book.allow("**/budget-*.md", "group:finance")
        book.exclude("oops.md")
        (HOME / "docs/copy.md").write_text(PAY)
        (HOME / "docs/hr/former.md").unlink()
        book.sync()
        secret = book.tokens.create("ada", "group:hr", "writer")
        book.upload("uploads/ada/rates.csv", b"item,price\nkettle,40\n", allow="token:ada")
        book.put("ticket/7", "The courier left my bicycle in the rain.", title="Rain", meta={"open": True})
        ada = {"principals": book.tokens.identify(secret).principals, "asker": "ada"}
        book.ask("What does the director earn?", **ada)
        book.log(**ada).save_case("When does the office open?", quote="at nine")
        book.save_tuning(Tuning(passage_size=1000))
    return secret


number, address = sys.argv[1:]
socket.gethostname = lambda: "frozen"
shutil.rmtree(HOME, ignore_errors=True)
secrets = {"postgres": fill(address), "embedded": fill(HOME / "index")}
dump = subprocess.check_output(["pg_dump", "--inserts", "--no-owner", "--schema", "openbook", address], text=True)
(folder := HERE / f"format-{number}").mkdir()
statements = "".join(line for line in dump.splitlines(keepends=True) if not line.startswith("\\"))
(folder / "postgres.sql.gz").write_bytes(gzip.compress(statements.encode()))
(folder / "tokens.json").write_text(json.dumps(secrets) + "\n")
with tarfile.open(folder / "embedded.tar.xz", "w:xz") as archive:
    for part in ("docs", "index/openbook.sqlite3", "index/openbook.sqlite3.ledger"):
        archive.add(HOME / part, part)
shutil.rmtree(HOME)
