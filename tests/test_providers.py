"""Each provider's wire format, on scripted local servers."""

import json
from contextlib import contextmanager

import pytest
from helpers import free_port, serving

import openbook
from openbook.models.choice import chat_model_for

QUESTION = "How long is the refund window?"
WORDS = ["Customers may return a bicycle ", "within 30 days of delivery."]
THOUGHT = "The bicycle must be clean. "
KEY = "sk-secret-key"


def events(*payloads):
    return "".join((f"event: {p['type']}\n" if "type" in p else "") + f"data: {json.dumps(p)}\n\n" for p in payloads)


def ollama_reply(ending):
    lines = [{"message": {"content": "", "thinking": THOUGHT}}, *({"message": {"content": word}} for word in WORDS)]
    last = (
        {"done": True, "done_reason": ending, "prompt_eval_count": 700, "eval_count": 20}
        if ending
        else {"error": "it crashed"}
    )
    return "".join(json.dumps(line) + "\n" for line in [*lines, last])


def openai_reply(ending):
    deltas = [
        {"reasoning_content": THOUGHT},
        {"reasoning": THOUGHT},
        {"content": "<thi"},
        {"content": f"nk>{THOUGHT}</think>"},
    ]
    chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas + [{"content": word} for word in WORDS]]
    last = [
        {"choices": [{"index": 0, "delta": {}, "finish_reason": ending}]},
        {"choices": [], "usage": {"prompt_tokens": 700, "completion_tokens": 20}},
    ]
    return events(*chunks, *(last if ending else []))


def anthropic_reply(ending):
    start = {"type": "message_start", "message": {"usage": {"input_tokens": 700, "output_tokens": 1}}}
    deltas = [
        {"type": "thinking_delta", "thinking": THOUGHT},
        *({"type": "text_delta", "text": word} for word in WORDS),
    ]
    reason = {"stop": "end_turn", "length": "max_tokens"}.get(ending)
    last = {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 20}}
    failure = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    return events(
        start,
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        last if ending else failure,
    )


def gemini_reply(ending):
    parts = [{"text": THOUGHT, "thought": True}, *({"text": word} for word in WORDS)]
    usage = {"promptTokenCount": 700, "candidatesTokenCount": 15, "thoughtsTokenCount": 5}
    last = {
        "candidates": [{"finishReason": {"stop": "STOP", "length": "MAX_TOKENS"}.get(ending)}],
        "usageMetadata": usage,
    }
    return events(
        *({"candidates": [{"content": {"role": "model", "parts": [part]}}]} for part in parts),
        *([last] if ending else []),
    )


PROVIDERS = {  # Its reply, the variables of its address and its key, and what it says of a long prompt.
    "ollama": (ollama_reply, "OLLAMA_HOST", "OLLAMA_API_KEY", "the input length exceeds the context length"),
    "openai": (openai_reply, "OPENAI_BASE_URL", "OPENAI_API_KEY", "exceed_context_size_error"),
    "anthropic": (anthropic_reply, "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "prompt is too long: 9000 tokens"),
    "gemini": (gemini_reply, "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY", "The input token count exceeds the maximum"),
}


@pytest.fixture(params=PROVIDERS)
def provider(request):
    return request.param


@pytest.fixture
def scripted(provider, handbook, monkeypatch):
    """A book whose provider gives these in turn: an ending, or the status and the message of a failure."""
    reply, address_variable, key_variable, _ = PROVIDERS[provider]

    @contextmanager
    def opened(*script):
        script, bodies = list(script), []

        def answer(request):
            if request.command == "GET" or request.path == "/api/show":
                return 200, {"content-type": "application/json"}, "{}"
            assert KEY in str(request.headers)
            bodies.append(request.body)
            step = script.pop(0) if len(script) > 1 else script[0]
            if not isinstance(step, tuple):
                return 200, {"content-type": "text/event-stream"}, reply(step)
            return (
                step[0],
                {"retry-after": 0, "retry-after-ms": 1, "content-type": "application/json"},
                json.dumps({"error": {"code": step[0], "message": step[1]}}),
            )

        with serving(answer) as address:
            monkeypatch.setenv(address_variable, address)
            monkeypatch.setenv(key_variable, KEY)
            with openbook.open(handbook.location, llm=f"{provider}:small") as book:
                yield book, bodies

    return opened


def test_the_text_arrives_without_reasoning_and_with_its_tokens(scripted):
    with scripted((429, "slow down"), "stop") as (book, bodies):
        answer = book.ask(QUESTION)
    assert answer.text == "".join(WORDS) + " [1]" and not answer.cut_off and len(bodies) == 2
    assert (answer.trace.stages[-1].tokens_in, answer.trace.stages[-1].tokens_out) == (700, 20)
    assert b"temperature" not in bodies[0] and b"numbered evidence" in bodies[0]


@pytest.mark.parametrize(("ending", "cause"), [("length", "limit"), (None, "broke")])
def test_an_incomplete_reply_says_so(scripted, ending, cause):
    with scripted(ending) as (book, _):
        answer = book.ask(QUESTION)
    assert answer.cut_off and cause in answer.text and answer.citations


def test_a_prompt_that_overflows_is_sent_again_with_less_evidence(scripted, provider):
    with scripted((400, PROVIDERS[provider][3]), "stop") as (book, bodies):
        assert book.ask(QUESTION).citations and len(bodies[1]) < len(bodies[0])


@pytest.mark.parametrize(
    ("failure", "remedy"),
    [
        ((401, f"{KEY} is wrong"), "_API_KEY"),
        ((404, "no such model"), "pull small|model's name"),
        ((429, "busy"), "later"),
    ],
)
def test_a_refusal_is_one_line_with_the_remedy(scripted, failure, remedy):
    with scripted(failure) as (book, bodies), pytest.raises(openbook.ModelError, match=remedy) as raised:
        book.ask(QUESTION)
    assert KEY not in str(raised.value) and "\n" not in str(raised.value) and len(bodies) <= 4


def test_a_server_that_is_down_is_named(provider, handbook, run, monkeypatch):
    monkeypatch.setenv(PROVIDERS[provider][1], address := f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv(PROVIDERS[provider][2], KEY)
    result = run("ask", QUESTION, "--index", handbook.location, "--llm", f"{provider}:small")
    assert result.exit_code == 1 and f"{address} cannot be reached" in result.stderr and result.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("path", "said", "window"),
    [
        ("/v1/models", {"data": [{"id": "small", "max_model_len": 3000}]}, 3000),
        ("/props", {"default_generation_settings": {"n_ctx": 16000}}, 16000),
        ("/api/show", {"model_info": {"llama.context_length": 2048}}, 2048),
        ("/api/show", {"model_info": {"llama.context_length": 128000}}, 4096),
        ("/other", {}, 4096),
    ],
)
def test_a_compatible_server_tells_its_window_and_gets_no_key_of_openais(path, said, window, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_ORG_ID", KEY)
    headers = []

    def answer(request):
        headers.append(str(request.headers))
        if request.path == "/v1/chat/completions":
            return 200, {}, openai_reply("stop")
        return (200, {}, json.dumps(said)) if request.path == path else (404, {}, "no")

    with serving(answer) as address:
        model = chat_model_for(f"{address}#small", 0)
        assert model.window == window and WORDS[0] in list(model.stream([{"role": "user", "content": "Hi"}], 9))
    assert KEY not in "".join(headers)


def test_a_misspelt_provider_gets_a_suggestion():
    with pytest.raises(openbook.UsageError, match="Did you mean ollama"):
        chat_model_for("olama:small", 0)
