from pathlib import Path

import pytest
from helpers import names, prose, write

from openbook.answering.excerpts import find_words


@pytest.mark.parametrize(
    ("question", "short", "document", "place", "heading"),
    [
        ("How long is the refund window?", "30 days", "refunds.md", "lines 12-13", "The refund window"),
        ("What does shipping to Norway cost?", "85 euros", "shipping.html", "line 15", "Prices and times"),
        ("What is the delivery time to Norway?", "9 days", "shipping.html", "line 15", "Prices and times"),
        ("How long does shipping to Norway take?", "9 days", "shipping.html", "line 15", "Prices and times"),
        ("How long is the battery covered?", "2 years", "warranty.pdf", "page 1", "What is covered"),
        ("Who looks after keys and badges?", "Marit de Wit", "office.txt", "line 6", "The office"),
    ],
)
def test_a_fact_gets_a_short_answer_and_its_source(handbook, question, short, document, place, heading):
    answer = handbook.ask(question)
    [citation] = answer.citations
    assert (answer.short, names([citation]), citation.place, citation.headings[-1]) == (
        short,
        [document],
        place,
        heading,
    )
    assert answer.text.startswith(f"{short} [1]") and short in citation.quote


@pytest.mark.parametrize(
    ("question", "quoted"),
    [
        ("How do I issue a refund?", "4. Ask a shift lead"),
        ("How do I update the firmware of a motor?", "    motorctl flash --model tw-250"),
        ("Why can't batteries go by air?", "dangerous goods"),
        ("What does ERR-4021 mean?", "too cold to charge"),
        ("Can custom-painted frames be returned?", "cannot be returned"),
    ],
)
def test_other_questions_get_the_sentences_list_or_code(handbook, question, quoted):
    answer = handbook.ask(question)
    assert quoted in answer.text
    for citation in answer.citations:
        assert any(citation.quote in passage.text for passage in handbook.passages(citation.document))
        assert f"[{citation.number}]" in answer.text


def test_a_quote_stands_on_the_lines_that_its_citation_names(handbook):
    [citation] = handbook.ask("Who must approve a refund of more than 1,500 euros?").citations
    first, last = citation.lines
    assert Path(citation.document).read_text().split("\n")[first - 1 : last] == [citation.quote]


@pytest.mark.parametrize(
    "question",
    ["Who is the CEO?", "How do I bake bread?", "What does ERR-9999 mean?", "What does shipping to Japan cost?"],
)
def test_without_evidence_it_abstains_and_offers_the_nearest_passages(handbook, question):
    answer = handbook.ask(question)
    assert (answer.abstained, answer.short, answer.citations) == (True, None, ())
    assert answer.nearest and "not in the documents" in answer.text


def test_an_empty_index_abstains(book):
    assert book.ask("Anything?").abstained


def test_the_trace_has_each_stage(handbook):
    stages = {stage.name: stage for stage in handbook.ask("How long is the refund window?").trace.stages}
    assert list(stages) == ["keyword", "vector", "fuse", "rerank", "hop", "context", "generate", "cite"]
    assert names(stages["rerank"].candidates)[0] == "refunds.md" and stages["generate"].seconds > 0


def test_another_language_is_answered_by_quoting(book, docs):
    text = "Wir verkaufen seit vielen Jahren gute Räder. Kunden können ein Fahrrad innerhalb von dreißig Tagen zurückgeben."
    book.add(
        write(
            docs, {"a.md": text, "b.md": "Das Büro ist an Werktagen geöffnet, und Besucher melden sich am Empfang an."}
        )
    )
    assert book.ask("Wann können Kunden ein Fahrrad zurückgeben?").citations[0].quote.startswith("Kunden können")
    assert book.ask("Wer hat das Telefon erfunden?").abstained


STEPS = "".join(f"{n}. Step {n}: {prose(n, 1, 1)}\n" for n in range(1, 31))


def test_a_long_procedure_is_quoted_to_its_end(book, docs):
    book.add(write(docs, {"a.md": f"# Router\n\nTo reset the router:\n\n{STEPS}\nThat is all."}))
    answer = book.ask("How do I reset the router?")
    assert [answer.text.count(f"Step {n}:") for n in range(1, 31)] == [1] * 30


def test_context_finishes_a_list_and_keeps_to_its_budget(book, docs):
    book.add(write(docs, {"a.md": f"# Router\n\nTo reset the router:\n\n{STEPS}", "b.md": "We sell cheese."}))
    [whole] = book.context("How do I reset the router?")
    assert whole.text.endswith(STEPS.strip()) and whole.lines == (1, 34)
    assert 0 < sum(len(hit.text.split()) for hit in book.context("How do I reset the router?", 300)) <= 300


def test_context_drops_repeats_but_no_passage_that_differs(book, docs):
    rule = "Staff may work from home on 2 days a week, if Ada agrees."
    differing = [rule, rule.replace("2", "3"), rule.replace("may", "may not"), rule.replace("Ada", "Bo")]
    book.add(write(docs, {f"{n}.md": text for n, text in enumerate([*differing, rule.replace(", if", " -\nIF")])}))
    found = [hit.text for hit in book.context("May staff work from home?")]
    assert len(found) == 4 and set(differing[1:]) <= set(found)


@pytest.mark.parametrize(
    ("generated", "text", "found"),
    [
        ("30 days", "within 30\ndays.", "30\ndays"),
        ("Bogot", "in Bogotá, then", "Bogotá"),
        ("5", "of 15, 5.5 or 2,5", None),
        ("cat", "concatenate", None),
    ],
)
def test_a_short_answer_counts_only_where_the_text_says_it(generated, text, found):
    span = find_words(generated, text)
    assert (span and text[slice(*span)]) == found


def test_a_question_about_a_name_that_no_hit_mentions_is_not_answered_from_another(book):
    book.put("a", "# PostgreSQL settings\n\nBy default, the server listens on port 5432.")
    for name in ("Redis", "MySQL"):
        answer = book.ask(f"What port does {name} listen on by default?")
        assert answer.abstained and answer.notes == (f"No passage mentions {name}.",)
    for question in (
        "What port does Postgres listen on by default?",
        "I work with Ingrid. What port does the server listen on?",
        "Which Port Does The Service Listen On?",
    ):
        assert book.ask(question).short == "5432"
