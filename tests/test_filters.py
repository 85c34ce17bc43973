from datetime import date

import pytest
from helpers import find, names, write

import openbook

ON_BOTH_STORES = True


@pytest.fixture
def reports(book, docs):
    fields = {
        "sales/a.md": "year: 2021\ntags: [red, blue]\ndue: 2024-03-31\ndraft: True",
        "sales/eu/b.md": "year: 2022\ntags: [blue]\ndue: 2024-03-31T18:00:00Z\nteam: own",
        "legal/c.md": "year: 900\ndue: 2025-01-01\nOwner: {name: 'Ng, Li'}",
    }
    write(
        docs, {name: f"---\n{text}\n---\nA report." for name, text in fields.items()} | {"legal/d.txt": "One report."}
    )
    book.add(docs / "sales", meta={"team": "sales"}, embed=False)
    book.add(docs / "legal", embed=False)
    return book


@pytest.mark.parametrize(
    ("typed", "mapping", "expected"),
    [
        ("team=sales", {"team": "sales"}, "ab"),
        ("team!=sales", {"team": {"!=": "sales"}}, "cd"),
        ("year=2021", {"year": 2021}, "a"),
        ("year=900, 2022", {"year": [900, 2022]}, "bc"),
        ("year>=2021", {"year": {">=": 2021}}, "ab"),
        (["year>899", "year<2022"], {"year": {"gt": 899, "lt": 2022}}, "ac"),
        ("tags=red", {"tags": "red"}, "a"),
        ("draft=true", {"draft": True}, "a"),
        ("due=2024-03", {"due": "2024-03"}, "ab"),
        ("due<=2024-03-31", {"due": {"<=": date(2024, 3, 31)}}, "ab"),
        ("due>2024", {"due": {">": 2024}}, "c"),
        ("modified>=2020-01-01", {"modified": {">=": date(2020, 1, 1)}}, "abcd"),
        ("extension=txt", {"Extension": "txt"}, "d"),
        ("path=sales", {"path": "sales/**"}, "ab"),
        ("path=sales/*.md", {"path": "sales/*.md"}, "a"),
        (r"owner.name=Ng\, Li", {"owner.name": "Ng, Li"}, "c"),
        ("team=x' OR '1'='1", {"team": []}, ""),
    ],
)
def test_a_filter_means_the_same_typed_or_as_a_mapping(reports, typed, mapping, expected):
    for where in (typed, mapping):
        assert "".join(sorted(name[0] for name in names(find(reports, "report", where=where)))) == expected


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"taem": "x"}, "Did you mean team.*due, extension"),
        ("team", "KEY=VALUE"),
        ("path=[z-a]*", "valid glob"),
        ("year>soon", "one number or one date"),
        ("due>01/02/2024", "2024-03-31"),
        ({"year": {"near": 1}}, "operator"),
        ({"year": None}, "needs text"),
    ],
)
def test_a_bad_filter_is_an_error_that_says_why(reports, where, message):
    with pytest.raises(openbook.UsageError, match=message):
        find(reports, "report", where=where)


def test_new_metadata_applies_without_embedding(book, docs):
    book.add(write(docs, {"a.md": "A report."}), meta={"team": "a", "site": "x"})
    assert book.add(docs, meta={"team": "b"}).embedded == 0
    assert find(book, "report", where={"team": "b", "site": "x"})


def test_a_glob_of_many_stars_is_matched_without_backtracking(book):
    book.put("a" * 200 + "c.md", "A report.", embed=False)
    assert [len(find(book, "report", where="path=" + "*a" * 30 + end)) for end in ("*b", "*[b-c].m?")] == [0, 1]
