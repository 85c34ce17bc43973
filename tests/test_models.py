import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import find, lacking, names, prose, serving, write

import openbook
from openbook.models import conversion, runtime
from openbook.models.choice import embedder_for, reranker_for
from openbook.models.local import LocalEmbedder, LocalReranker, LocalVerifier
from openbook.models.published import Published
from openbook.settings import DEFAULT_EMBEDDER, DEFAULT_RERANKER, DEFAULT_VERIFIER

# Outputs of sentence-transformers in float32, made by reference/make.py.
REFERENCE = json.loads((Path(__file__).parent / "reference" / "outputs.json").read_text("utf-8"))
E5 = "intfloat/e5-small-v2"


def available(model):
    try:
        model.count_tokens(["load it"])
    except openbook.ModelError as error:
        lacking(str(error))
    return model


@pytest.mark.parametrize("name", REFERENCE["embedders"])
def test_vectors_match_the_reference_implementation(models, name):
    embedder = available(LocalEmbedder(name))
    ours = np.vstack([embedder.embed_query(REFERENCE["query"]), embedder.embed_passages(REFERENCE["passages"])])
    assert (ours * REFERENCE["embedders"][name]).sum(axis=1).min() > 0.99


def test_reranker_scores_match_the_reference_implementation(models):
    scores = LocalReranker(DEFAULT_RERANKER).score(REFERENCE["query"], REFERENCE["passages"])
    assert scores == pytest.approx(REFERENCE["reranker"], abs=0.3)


def test_entailment_matches_the_reference_implementation(models):
    expected = [entailed - np.logaddexp(denied, neutral) for denied, entailed, neutral in REFERENCE["verifier"]]
    odds = LocalVerifier(DEFAULT_VERIFIER).entailment(REFERENCE["claim"], REFERENCE["passages"])
    assert odds == pytest.approx(expected, abs=0.6)


def test_the_roberta_family_is_mapped_exactly(tmp_path, monkeypatch):
    """In float32, since models this tiny would drown in the noise of int8."""
    monkeypatch.setenv("OPENBOOK_CACHE", str(tmp_path))
    monkeypatch.setattr(conversion, "PRECISION", "float32")
    monkeypatch.setattr(runtime, "PRECISION", "float32")
    folder, expected = Path(__file__).parent / "reference", REFERENCE["tiny"]
    vectors = LocalEmbedder(str(folder / "tiny-embedder")).embed_passages(REFERENCE["passages"])
    assert vectors == pytest.approx(np.array(expected["embedder"]), abs=0.001)
    scores = LocalReranker(str(folder / "tiny-reranker")).score(REFERENCE["query"], REFERENCE["passages"])
    assert scores == pytest.approx(expected["reranker"], abs=0.001)


def test_the_end_of_an_overlong_query_still_counts(models):
    embedder = LocalEmbedder(DEFAULT_EMBEDDER)
    assert embedder.embed_query(prose(1, 6)) @ embedder.embed_query(prose(1, 6) + " tax law" * 200) < 0.95


@pytest.mark.parametrize(
    ("file", "change", "reason"),
    [
        ("config.json", {"model_type": "mpnet"}, r"architecture is mpnet.*openbook\[sentence-transformers\]"),
        ("1_Pooling/config.json", {"pooling_mode_max_tokens": True}, "pooling"),
    ],
)
def test_a_model_that_would_run_wrongly_is_refused_by_name(models, tmp_path, file, change, reason):
    folder = shutil.copytree(Published(DEFAULT_EMBEDDER).folder, tmp_path / "odd-model", copy_function=shutil.copyfile)
    (folder / file).write_text(json.dumps(json.loads((folder / file).read_text()) | change))
    with pytest.raises(openbook.ModelError, match=f"odd-model.*{reason}"):
        LocalEmbedder(str(folder)).embed_query("x")


def test_a_model_in_the_wrong_role_is_refused(models):
    with pytest.raises(openbook.ModelError, match="not supported"):
        LocalEmbedder(DEFAULT_RERANKER).embed_query("x")
    with pytest.raises(openbook.ModelError, match="cross-encoder"):
        LocalReranker(DEFAULT_EMBEDDER).score("x", ["y"])


def test_a_new_embedder_takes_over_without_mixing_vectors(book, docs):
    book.add(write(docs, {"a.md": "Bicycles can be returned.", "b.md": "We sell cheese."}))
    book.put("ticket", "My lantern is broken.")
    with openbook.open(book.location, embedder=available(LocalEmbedder(E5))) as changed:
        assert not changed.search("bike", mode="vector")
        assert changed.sync(embed=False).without_vector == 3
        assert names(book.search("bicycle")) == ["a.md"]
        assert changed.sync().embedded == 3
    assert book.status().embedder == E5
    assert names(book.search("lamp", 1, mode="vector", rerank=False)) == ["ticket"]


class ModelServer:
    """It speaks the wire formats of Ollama, OpenAI and /v1/rerank, and runs the real default models."""

    def __init__(self):
        self.requests, self.failures = [], []

    def answer(self, request):
        body = json.loads(request.body)
        self.requests.append((request.path, request.headers.get("authorization"), body))
        if self.failures:
            return self.failures.pop()
        if request.path == "/v1/rerank":
            scores = 1 / (
                1 + np.exp(-np.array(LocalReranker(DEFAULT_RERANKER).score(body["query"], body["documents"])))
            )
            reply = {"results": [{"index": int(at), "relevance_score": scores[at]} for at in np.argsort(-scores)]}
        else:
            rows = LocalEmbedder(DEFAULT_EMBEDDER).embed_passages(body["input"]).tolist()
            listed = [{"index": at, "embedding": row} for at, row in enumerate(rows)][::-1]
            reply = {"embeddings": rows} if request.path == "/api/embed" else {"data": listed}
        return 200, {}, json.dumps(reply)


@pytest.fixture
def server(models, monkeypatch):
    server = ModelServer()
    with serving(server.answer) as server.address:
        monkeypatch.setenv("OLLAMA_HOST", server.address)
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.address}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
        yield server


@pytest.mark.parametrize("name", ["ollama:mini", "openai:mini", "{}/v1#mini"])
def test_a_server_can_embed(server, docs, tmp_path, name):
    with openbook.open(tmp_path / "index", embedder=name.format(server.address)) as book:
        book.add(write(docs, {"a.md": "Bicycles can be returned.", "b.md": "We sell cheese."}))
    with openbook.open(tmp_path / "index") as book:
        assert names(book.search("bike", 1, mode="vector", rerank=False)) == ["a.md"]
    _, key, body = server.requests[-1]
    assert key == ("Bearer sk-secret" if name.startswith("openai") else None)
    assert body.get("truncate") is (False if name.startswith("ollama") else None)


def test_an_index_alone_cannot_send_text_to_a_server(server, docs, tmp_path, monkeypatch):
    with openbook.open(tmp_path / "index", embedder="ollama:mini") as book:
        book.add(write(docs, {"a.md": "Lanterns."}))
    monkeypatch.setenv("OPENBOOK_STATE", str(tmp_path / "another user"))
    server.requests.clear()
    with openbook.open(tmp_path / "index") as book, pytest.raises(openbook.ModelError, match="not agreed"):
        find(book, "lantern", mode="hybrid")
    assert not server.requests


def test_a_server_can_rerank(server):
    scores = reranker_for(f"{server.address}#mini").score(REFERENCE["query"], REFERENCE["passages"][::-1])
    assert scores == pytest.approx(REFERENCE["reranker"][::-1], abs=0.4)


def test_a_busy_server_is_tried_again_and_a_refusal_names_the_remedy(server):
    server.failures = [(429, {"retry-after": "0"}, "")] * 2
    assert len(embedder_for("openai:mini").embed_query("x")) == 384
    server.failures = [(401, {}, "bad key sk-secret")]
    with pytest.raises(openbook.ModelError, match=r"refused the key\. Set OPENAI_API_KEY to a valid one\.$"):
        embedder_for("openai:mini").embed_query("x")
    server.failures = [(404, {}, "{}")]
    with pytest.raises(openbook.ModelError, match="ollama pull mini"):
        embedder_for("ollama:mini").embed_query("x")
