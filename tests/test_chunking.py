import base64
import random

import pytest
from helpers import prose
from hypothesis import given, settings
from hypothesis import strategies as st

from openbook.chunking import StructureChunker
from openbook.language.sentences import sentence_spans
from openbook.models.local import LocalEmbedder
from openbook.readers import FormatReader
from openbook.records import Block
from openbook.settings import DEFAULT_EMBEDDER


@pytest.fixture(scope="module")
def embedder(models):
    return LocalEmbedder(DEFAULT_EMBEDDER)


def cut(text, embedder, name="a.md"):
    reading = FormatReader().read(name, text.encode())
    return StructureChunker().chunk(reading.title, reading.blocks, embedder)


def check(blocks, embedder):
    passages = StructureChunker().chunk("Title " * 100, blocks, embedder)
    own_text = "".join(passage.text[passage.header_end :] for passage in passages)
    assert "".join(own_text.split()) == "".join("".join(block.text for block in blocks).split())
    assert max(embedder.count_tokens([passage.model_text for passage in passages])) <= embedder.window


@pytest.mark.parametrize(
    "text",
    [
        "word " * 20_000,
        base64.b64encode(random.Random(1).randbytes(30_000)).decode(),
        "没有空格也没有句号的中文" * 2000,
        "." * 9000,
        "a" * 9000,
        "한국어" * 3000,
    ],
    ids=["endless line", "base64", "Chinese", "dots", "one word", "Korean"],
)
def test_awkward_text_is_kept_whole_and_fits_the_window(text, embedder):
    check([Block("paragraph", text)], embedder)


PARTS = st.one_of(st.text(max_size=30), st.sampled_from(["A sentence ends. ", "\n", "\n\n", "x=1;", "中文。", " "]))
TEXTS = st.lists(st.tuples(PARTS, st.sampled_from([1, 1, 1, 9, 70])), min_size=1, max_size=6).map(
    lambda parts: "".join(part * times for part, times in parts) + "."
)
BLOCKS = st.builds(
    Block,
    st.sampled_from(["heading", "paragraph", "list", "table", "code"]),
    TEXTS,
    st.sampled_from([(), ("A",), ("A", "long heading " * 40)]),
    header=st.sampled_from(["", "", "a | b", "column | " * 300]),
)


@settings(max_examples=150)
@given(blocks=st.lists(BLOCKS, min_size=1, max_size=8))
def test_any_blocks_are_kept_whole_and_fit_the_window(blocks, embedder):
    check(blocks, embedder)


def test_a_sentence_is_never_cut(embedder):
    passages = cut(prose(1, sentences=200), embedder)
    assert len(passages) > 10
    assert all(passage.text[0].isupper() and passage.text.endswith(".") for passage in passages)


def test_a_continued_table_repeats_its_header(embedder):
    passages = cut("| Part | Price |\n|---|---|\n" + "".join(f"| bolt {n} | {n} |\n" for n in range(300)), embedder)
    assert len(passages) > 3
    assert all(p.text.startswith("| Part | Price |\n| bolt") and p.text.endswith(" |") for p in passages)


def test_sections_are_not_mixed_and_carry_their_headings(embedder):
    passages = cut("# Shop\n\n## Hours\n\nNine to five.\n\n## Prices\n\nLow.\n", embedder)
    assert [(p.text, p.context, p.lines) for p in passages] == [
        ("Shop\n\nHours\n\nNine to five.", "", (1, 5)),
        ("Prices\n\nLow.", "Shop", (7, 9)),
    ]


def test_passages_of_a_log_know_their_lines(embedder):
    lines = [f"12:00:{n} INFO request {n} served" for n in range(6000)]
    for passage in cut("\n".join(lines), embedder, "a.log"):
        assert passage.text == "\n".join(lines[passage.lines[0] - 1 : passage.lines[1]])


@pytest.mark.parametrize("sentences", [1, 4, 9])
def test_an_edit_changes_only_the_passages_near_it(sentences, embedder):
    paragraphs = prose(2, paragraphs=4000 // sentences, sentences=sentences).split("\n\n")
    before = {passage.text for passage in cut("\n\n".join(paragraphs), embedder)}
    for at in (0, 57, 300):
        edited = [*paragraphs[:at], paragraphs[at] + " " + prose(at, sentences=3), *paragraphs[at + 1 :]]
        assert 0 < len({passage.text for passage in cut("\n\n".join(edited), embedder)} - before) <= 0.02 * len(before)


def test_sentences_end_where_a_reader_would_stop():
    text = 'Dr. Ng met J. Doe, e.g. on Jan. 5. Was it 3.5 km? "Yes." 1. Go. 第一句。第二句'
    assert [text[start:end] for start, end in sentence_spans(text)] == [
        "Dr. Ng met J. Doe, e.g. on Jan. 5.", "Was it 3.5 km?", '"Yes."', "1. Go.", "第一句。", "第二句",
    ]  # fmt: skip
