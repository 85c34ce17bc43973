"""A book as a retriever of LangChain and of LlamaIndex."""

import asyncio
import threading

import pytest
from langchain_core.runnables import ConfigurableField
from llama_index.core.schema import MetadataMode

import openbook
from openbook.adapters import langchain, llamaindex

QUESTION = "What does shipping to Norway cost?"
CALLS = {
    "invoke": lambda retriever, **given: retriever.invoke(QUESTION, **given),
    "ainvoke": lambda retriever, **given: asyncio.run(retriever.ainvoke(QUESTION, **given)),
    "batch": lambda retriever, **given: retriever.batch([QUESTION] * 2, **given)[1],
    "abatch": lambda retriever, **given: asyncio.run(retriever.abatch([QUESTION] * 2, **given))[1],
    "stream": lambda retriever, **given: next(retriever.stream(QUESTION, **given)),
    "bind": lambda retriever, **given: retriever.bind(**given).invoke(QUESTION),
}


@pytest.fixture(scope="module")
def book(models, tmp_path_factory):
    with openbook.open(tmp_path_factory.mktemp("adapters") / "index") as book:
        book.put("rates", "Shipping to Norway costs 85 euros.", meta={"team": "sales", "year": 2025})
        book.put("old", "Shipping to Norway used to cost 70 euros.", meta={"team": "sales", "year": 2020})
        book.put("secret", "Shipping to Norway costs staff 1 euro.", meta={"team": "hr", "year": 2025}, allow="staff")
        yield book


@pytest.fixture(params=CALLS)
def call(request):
    return CALLS[request.param]


def sources(found):
    return sorted(each.metadata["source"] for each in found)


def test_the_arguments_of_a_call_are_obeyed(book, call):
    retriever = langchain.OpenbookRetriever(book=book)
    assert sources(call(retriever)) == sources(call(retriever, principals="staff")) == ["old", "rates", "secret"]
    assert sources(call(retriever, principals=[])) == ["old", "rates"]
    assert sources(call(retriever, where={"team": "hr"})) == ["secret"]
    assert len(call(retriever, k=1, verbose=False)) == 1


def test_a_call_narrows_what_the_retriever_shows_and_never_widens_it(book, call):
    retriever = langchain.OpenbookRetriever(book=book, principals=["staff"], where="year=2025")
    assert sources(call(retriever, where=None)) == ["rates", "secret"]
    assert sources(call(retriever, principals=[])) == sources(call(retriever, where="team=sales")) == ["rates"]
    for principals, said in ((None, "every document"), (["staff", "board"], "without the principal board")):
        with pytest.raises(openbook.UsageError, match=said):
            call(retriever, principals=principals)


@pytest.mark.parametrize("given", [{"principal": []}, {"search_kwargs": {"principals": []}}, {"filter": {"a": 1}}])
def test_an_unknown_argument_is_refused(book, call, given):
    with pytest.raises(ValueError, match=next(iter(given))):
        langchain.OpenbookRetriever(book=book, **given)
    with pytest.raises(openbook.UsageError, match="takes k, where and principals"):
        call(langchain.OpenbookRetriever(book=book), **given)


def test_configurable_principals_can_be_replaced_but_not_lifted(book):
    retriever = langchain.OpenbookRetriever(book=book, principals=[])
    configurable = retriever.configurable_fields(principals=ConfigurableField("who"))
    assert "secret" in sources(configurable.invoke(QUESTION, {"configurable": {"who": ["staff"]}}))
    with pytest.raises(ValueError, match="every document"):
        configurable.invoke(QUESTION, {"configurable": {"who": None}})


def test_nodes_keep_their_ids_and_carry_metadata_that_no_model_is_sent(book):
    retriever = llamaindex.OpenbookRetriever(book, principals=[], where=iter(["team=sales"]))
    nodes, documents = (
        retriever.retrieve(QUESTION),
        langchain.OpenbookRetriever(book=book, principals=[]).invoke(QUESTION),
    )
    ids = [node.node_id for node in nodes]
    assert ids == [node.node_id for node in retriever.retrieve(QUESTION)] == [document.id for document in documents]
    assert len(set(ids)) == 2 and nodes[0].text == documents[0].page_content == "Shipping to Norway costs 85 euros."
    assert (nodes[0].metadata["team"], nodes[0].node.ref_doc_id) == ("sales", "rates")
    assert "sales" not in (sent := nodes[0].get_content(MetadataMode.LLM)) and "source: rates" in sent


def test_aretrieve_leaves_the_event_loop_free(book, monkeypatch):
    search, has_run = book.search, threading.Event()

    def search_after_the_loop_has_run(*arguments, **options):
        assert has_run.wait(10)
        return search(*arguments, **options)

    async def retrieve():
        asyncio.get_running_loop().call_later(0.05, has_run.set)
        return await llamaindex.OpenbookRetriever(book, principals=[]).aretrieve(QUESTION)

    monkeypatch.setattr(book, "search", search_after_the_loop_has_run)
    assert sources(asyncio.run(retrieve())) == ["old", "rates"]
