"""A real Ollama, with a model so small that it invents freely."""

import os
import re
import shutil
import subprocess

import pytest
from helpers import eventually, free_port, is_listening, lacking

import openbook
from openbook.errors import PromptTooLongError
from openbook.models.choice import chat_model_for

QUESTIONS = ["How long is the refund window?", "Why can't batteries go by air?"]


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    import huggingface_hub

    if not shutil.which("ollama"):
        lacking("Ollama is not installed")
    home, port = tmp_path_factory.mktemp("ollama"), free_port()
    try:
        weights = huggingface_hub.snapshot_download(
            "HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["*.safetensors", "*config.json", "tokenizer.json"]
        )
    except OSError as error:
        lacking(f"The model for Ollama cannot be downloaded: {error}")
    shutil.copytree(weights, home / "model")
    template = (
        "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"
    )
    (home / "Modelfile").write_text(
        f'FROM ./model\nTEMPLATE """{template}"""\nPARAMETER stop <|im_end|>\nPARAMETER seed 1\n'
    )
    environment = os.environ | {"HOME": str(home), "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
    with (home / "log").open("w") as log:
        try:
            server = subprocess.Popen(["ollama", "serve"], env=environment, stdout=log, stderr=log)
        except OSError as error:
            lacking(f"Ollama does not start: {error}")
    with server:
        try:
            eventually(lambda: server.poll() is not None or is_listening(port))
            if server.poll() is not None:
                lacking(f"Ollama does not start: {(home / 'log').read_text()[-300:]}")
            for words in (["create", "small"], ["run", "small", ""]):  # With an empty prompt, it only loads the model.
                done = subprocess.run(
                    ["ollama", *words], cwd=home, env=environment, input="", capture_output=True, text=True
                )
                if done.returncode:
                    lacking(f"This Ollama cannot {words[0]} the test's model: {done.stderr[-300:]}")
            yield f"127.0.0.1:{port}"
        finally:
            server.terminate()


@pytest.fixture(autouse=True)
def host(ollama, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", ollama)


@pytest.mark.parametrize("name", ["ollama:small", "http://{}/v1#small"])
def test_whatever_it_writes_is_cited_truly_or_marked(handbook, ollama, name):
    with openbook.open(handbook.location, llm=name.format(ollama), window=1200) as book:
        answers = [book.ask(question) for question in QUESTIONS]
    for answer in answers:
        assert next(stage for stage in answer.trace.stages if stage.name == "generate").tokens_in in range(100, 900)
        assert {int(n) for n in re.findall(r"\[(\d+)\]", answer.text)} == {c.number for c in answer.citations}
        assert all(c.quote in handbook.passages(c.document)[c.passage].text for c in answer.citations)
        for claim in answer.claims if "supports nothing" not in answer.text and not answer.abstained else ():
            assert claim.citations if claim.status == "supported" else f"[{claim.status}]" in answer.text
    assert any(answer.citations for answer in answers)


def test_it_refuses_a_long_prompt_instead_of_cutting_it():
    with pytest.raises(PromptTooLongError):
        list(chat_model_for("ollama:small", 1200).stream([{"role": "user", "content": "Count. 1 2 3 " * 500}], 5))


def test_its_window_is_learnt_and_an_unknown_model_is_named(handbook, ollama):
    assert (chat_model_for("ollama:small", 0).window, chat_model_for(f"http://{ollama}#small", 0).window) == (
        8192,
        4096,
    )
    with (
        openbook.open(handbook.location, llm="ollama:absent") as book,
        pytest.raises(openbook.ModelError, match="ollama pull absent"),
    ):
        book.ask(QUESTIONS[0])
