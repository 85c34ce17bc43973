import json

import pytest
from helpers import Scripted, bytes_on_disk

import openbook
from openbook.book import logbook

ON_BOTH_STORES = True

QUESTION = "How long is the refund window?"


@pytest.fixture
def book(book):
    book.put("policy", "The refund window is 30 fortnights.", meta={"team": "a,b"})
    return book


def test_a_question_is_logged_and_replayed_with_its_filters_and_access(book):
    book.put("secret", "The refund window for staff is 90 days.", allow="staff", meta={"team": "a,b"})
    asked = book.ask(QUESTION, where={"team": "a,b"}, principals=["guest"], asker="ada")
    [entry] = book.log().entries()
    assert (entry.id, entry.question, entry.asker, entry.cited[0].document) == (asked.id, QUESTION, "ada", "policy")
    book.put("policy", "The refund window is 14 days.")
    assert book.log().replay(entry.id).short == "14 days"


def test_only_the_asker_and_the_owner_see_an_entry(book):
    asked = book.ask(QUESTION, principals=["guest"], asker="ada")
    assert book.log(principals=["guest"], asker="ada").entry(asked.id).cited
    for other in (book.log(principals=["guest"], asker="bob"), book.log(principals=["guest"]), book.log(principals=[])):
        assert not other.entries() and not other.clear()
        with pytest.raises(openbook.NotFoundError):
            other.entry(asked.id)
    book.allow("policy", "staff")
    assert "policy" not in repr(book.log(principals=["guest"], asker="ada").entries())


@pytest.mark.embedded_only
def test_a_removed_documents_text_does_not_live_on(book):
    history = [{"role": "user", "content": QUESTION}, {"role": "assistant", "content": book.ask(QUESTION).text}]
    with openbook.open(book.location, llm=Scripted("Is it 30 fortnights, really?")) as chatting:
        chatting.ask("Really?", history=history)
    book.delete("policy")
    assert len(book.log().entries()) == 2 and b"fortnights" not in bytes_on_disk(book)


def test_the_log_is_bounded_and_can_be_turned_off(book, monkeypatch):
    monkeypatch.setattr(logbook, "MOST_ENTRIES", 2)
    ids = [book.ask(f"Zebra {n}?").id for n in range(3)]
    monkeypatch.setenv("OPENBOOK_LOG", "off")
    with openbook.open(book.location) as quiet:
        assert quiet.ask("Zebra?").id is None
    assert [entry.id for entry in book.log().entries()] == ids[:0:-1]


def test_an_entry_becomes_a_test_case_that_eval_runs_and_a_backup_keeps(book, run, tmp_path):
    index = ["--index", book.location]
    entry = book.ask(QUESTION).id
    assert QUESTION in run("log", entry, *index).stdout
    run("log", entry, "--expect", "30 fortnights", *index)
    book.migrate(tmp_path / "copy")
    assert json.loads(run("log", "--cases", "--index", "copy").stdout) == {
        "question": QUESTION,
        "quote": "30 fortnights",
        "openbook_output": "questions",
    }
    assert json.loads(run("eval", "--json", *index).stdout)["retrieval"]["mrr"]["mean"] == 1


def test_stages_emit_spans_without_text(book, monkeypatch):
    from opentelemetry import trace
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    (provider := TracerProvider()).add_span_processor(SimpleSpanProcessor(exporter := InMemorySpanExporter()))
    monkeypatch.setattr(trace, "get_tracer", provider.get_tracer)
    answer = book.ask(QUESTION)
    *stages, root = exporter.get_finished_spans()
    assert [span.name for span in stages] == [
        stage.name for stage in answer.trace.stages
    ] and root.name == "openbook.ask"
    assert all(span.parent.span_id == root.context.span_id and "refund" not in span.to_json() for span in stages)
