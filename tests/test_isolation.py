"""A reader that fails in the worst ways costs only its own file."""

import sys

import pytest
from helpers import find, names, write

from openbook.indexing import workers
from openbook.readers import limits
from openbook.sources.protocol import MOST_BYTES

SABOTAGE = """
import os, re
from openbook.readers import html, limits
limits.MOST_MEMORY = 1_500_000_000
read_html = html.read_html
html.read_html = lambda data: eval(data[1:]) if data.startswith(b"!") else read_html(data)
"""


@pytest.mark.parametrize(
    ("mischief", "reason"),
    [
        ("os.abort()", "crashed"),
        ("re.match('(a+)+b', 'a' * 99)", "given up"),
        ("1 / 0", "ZeroDivisionError"),
        pytest.param(
            "bytearray(2 * 10**9)", "memory", marks=pytest.mark.skipif(sys.platform != "linux", reason="Linux only")
        ),
    ],
)
def test_the_other_files_are_still_read(book, docs, monkeypatch, mischief, reason):
    monkeypatch.setattr(workers, "_PROGRAM", SABOTAGE + workers._PROGRAM)
    monkeypatch.setattr(limits, "seconds_for", lambda _: 4)
    write(docs, {"bad.html": f"!{mischief}"} | {f"{name}.html": f"<p>Lantern {name}</p>" for name in "acde"})
    [problem] = book.add(docs, embed=False).problems
    assert names([problem]) == ["bad.html"] and reason in problem.reason
    assert len(find(book, "lantern")) == 4


def test_a_file_past_the_size_limit_is_refused_unread(book, docs):
    with (docs / "huge.log").open("wb") as file:
        file.truncate(MOST_BYTES + 1)
    assert "over the limit of 500 MB" in book.add(docs).problems[0].reason
