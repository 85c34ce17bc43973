import json

import pytest
from helpers import read, texts
from hypothesis import given
from hypothesis import strategies as st

SOURCES = {
    "a.py": '''import os

class Cart:
    """Holds things.

def not_a_function():
    """

    # Adds up.
    @property
    def total(
        self,
    ):
        if self.items:
            return NEEDLE

LIMIT = OUTSIDE
''',
    "a.java": """public class Cart {
    /** Adds up. */
    public List<Item> total(int a,
                            int b) throws Error
    {
        if (a > b) {
            return NEEDLE;
        }
    }
}
enum Unused { A }
int x = OUTSIDE;
""",
    "a.ts": """export class Cart {
  async total(a: number): Promise<number> {
    items.forEach(function (item) {
      NEEDLE;
    });
  }
}
run(OUTSIDE);
""",
    "a.rs": "impl<T> Sum for Cart<T> {\n    pub fn total(&self) -> u8 {\n        NEEDLE\n    }\n}\nuse OUTSIDE;\n",
    "a.rb": "class Cart\n  def total\n    NEEDLE\n  end\nend\nputs OUTSIDE\n",
}


@pytest.mark.parametrize("name", SOURCES)
def test_code_knows_the_definitions_that_enclose_it(name):
    blocks = read(name, SOURCES[name]).blocks
    [inside], [outside] = ([block for block in blocks if mark in block.text] for mark in ("NEEDLE", "OUTSIDE"))
    assert (inside.headings, outside.headings) == (("Cart", "total"), ())
    assert ("Adds up" in inside.text) == ("Adds up" in SOURCES[name])
    assert "not_a_function" not in {heading for block in blocks for heading in block.headings}


@given(st.lists(st.sampled_from([line for source in SOURCES.values() for line in source.split("\n")]), min_size=2))
def test_code_keeps_every_line_under_its_number(lines):
    blocks = read("a.py", "\n".join(lines)).blocks
    assert [line for block in blocks for line in block.text.split("\n")] == [line for line in lines if line]
    assert all(block.text == "\n".join(lines[block.lines[0] - 1 : block.lines[1]]) for block in blocks)


def test_json_records_become_blocks_with_their_values_as_written():
    text = '[{"name": "Zo\\u00eb", "version": 1.10, "tags": ["a", "b"], "boss": {"name": null}}, {"name": "Li"}]'
    assert texts(read("a.json", text)) == ["name: Zoë\nversion: 1.10\ntags: a, b\nboss.name: null", "name: Li"]


JSON = st.recursive(
    st.just("leaf") | st.just(["leaf"] * 50),
    lambda inner: st.lists(inner, max_size=12) | st.dictionaries(st.text("abc.", max_size=3), inner, max_size=12),
)


@given(JSON)
def test_no_json_value_is_lost(value):
    assert " ".join(texts(read("a.json", json.dumps(value)))).count("leaf") == json.dumps(value).count("leaf")


def test_json_lines_know_their_line_and_a_broken_one_is_reported():
    reading = read("a.jsonl", '{"a": 1}\n\n{"a": 2\n')
    assert [(block.text, block.lines) for block in reading.blocks] == [("a: 1", (1, 1)), ('{"a": 2', (3, 3))]
    assert "from line 3" in reading.losses[0]


def test_a_notebook_has_its_text_code_and_output():
    output = {"data": {"text/plain": ["2"], "image/png": "AAAA"}}
    cells = [
        {"cell_type": "markdown", "source": ["# Sums"]},
        {"cell_type": "code", "source": "1 + 1", "outputs": [output]},
    ]
    assert [(b.text, b.part, b.headings) for b in read("a.ipynb", json.dumps({"cells": cells})).blocks] == [
        ("Sums", "cell 1", ("Sums",)),
        ("1 + 1", "cell 2", ("Sums",)),
        ("2", "cell 2", ("Sums",)),
    ]
