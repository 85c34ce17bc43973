"""Other people's clients, against the real server."""

import asyncio
import os
import sys

import httpx2
import openai
import pytest
from helpers import Scripted
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

QUESTION = "What does shipping to Norway cost?"


@pytest.fixture
def book(book):
    book.put(
        "rates",
        "# Rates\n\nShipping to Norway costs 85 euros.\n\n# Sweden\n\nShipping to Sweden costs 45 euros ![map](http://x.test/a.png).",
    )
    book.put("secret", "Shipping to Norway costs staff 1 euro.", allow="staff")
    return book


def test_the_openai_client_gets_citations_streaming_or_not(book, serve):
    address = serve(book)
    client = openai.OpenAI(base_url=f"{address}/v1", api_key=book.tokens.create("ada"))
    asking = {
        "model": client.models.list().data[0].id,
        "messages": [{"role": "system", "content": "Be nice."}, {"role": "user", "content": QUESTION}],
    }
    text = client.chat.completions.create(**asking, temperature=0).choices[0].message.content
    chunks = list(client.chat.completions.create(**asking, stream=True, stream_options={"include_usage": True}))
    assert text.startswith("85 euros [1]") and text.endswith("[1] rates, line 3")
    assert "".join(choice.delta.content for chunk in chunks for choice in chunk.choices) == text and chunks[-1].usage
    asking["messages"] += [
        {"role": "assistant", "content": text},
        {"role": "user", "content": [{"type": "text", "text": "And to Sweden?"}]},
    ]
    follow_up = client.chat.completions.create(**asking).choices[0].message.content
    assert follow_up.startswith("45 euros") and "map" in follow_up and "![" not in follow_up
    with pytest.raises(openai.AuthenticationError):
        openai.OpenAI(base_url=f"{address}/v1", api_key="wrong").models.list()


def test_a_chat_models_quotes_and_marks_survive_in_the_text(book, serve):
    address = serve(book.trial(llm=Scripted("Shipping to Norway costs 85 euros. It takes 9 weeks.")))
    client = openai.OpenAI(base_url=f"{address}/v1", api_key=book.tokens.create("ada"))
    reply = client.chat.completions.create(model="openbook", messages=[{"role": "user", "content": QUESTION}])
    assert "[unsupported]" in reply.choices[0].message.content and reply.usage.prompt_tokens
    assert reply.choices[0].message.content.endswith('"Shipping to Norway costs 85 euros."')


async def use_the_tools(transport):
    async with Client(transport) as client:

        async def call(name, **arguments):
            return (await client.call_tool(name, arguments)).structured_content

        assert [tool.name for tool in (await client.list_tools()).tools] == ["search", "read", "list_documents", "ask"]
        hit = (await call("search", query=QUESTION))["hits"][0]
        around = await call("read", document=hit["document"], passage=hit["passage"], after=1)
        assert "85 euros" in hit["text"] and "Sweden" in around["passages"][1]["text"]
        assert [entry["document"] for entry in (await call("list_documents"))["documents"]] == ["rates"]
        assert (await call("ask", question=QUESTION))["citations"][0]["quote"] == "Shipping to Norway costs 85 euros."
        refused = await client.call_tool("read", {"document": "secret"})
        assert refused.is_error and "not a document" in refused.content[0].text
        assert (await client.call_tool("search", {"query": "x", "k": 999})).is_error


def test_mcp_over_http(book, serve):
    http = httpx2.AsyncClient(headers={"authorization": f"Bearer {book.tokens.create('ada')}"}, timeout=60)
    asyncio.run(use_the_tools(streamable_http_client(f"{serve(book)}/mcp", http_client=http)))


def test_mcp_over_standard_streams(book):
    words = ["-m", "openbook", "mcp", "--index", book.location, "--as", "guest"]
    asyncio.run(use_the_tools(StdioServerParameters(command=sys.executable, args=words, env=dict(os.environ))))
