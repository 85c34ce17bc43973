"""The embedder, reranker, verifier and generator that run in this process."""

import math
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from openbook.models.cache import Role, is_prepared, prepare, wait_passively
from openbook.models.head import Head
from openbook.models.protocols import Generation, Vectors
from openbook.models.tokenizer import Tokenizer

if TYPE_CHECKING:
    from openbook.models.runtime import EncoderRuntime, Tokens, TranslatorRuntime

_PAIRS_AT_ONCE = 64
_loading: defaultdict[object, threading.Lock] = defaultdict(threading.Lock)
_shared_tokenizer = cache(Tokenizer)


@cache
def _runtime(folder: Path, role: Role, process: int) -> Any:
    """One for each process, since a forked child has none of its parent's threads."""
    from openbook.models.runtime import EncoderRuntime, TranslatorRuntime

    return TranslatorRuntime(folder) if role == "generator" else EncoderRuntime(folder)


class _LocalModel:
    """Loads each of its parts when it is first needed, and shares it with every index in the process."""

    role: ClassVar[Role]

    def __init__(self, name: str) -> None:
        self.name = str(Path(name).resolve()) if Path(name).is_dir() else name

    @cached_property
    def _prepared(self) -> tuple[Path, dict[str, Any]]:
        return prepare(self.name, self.role)

    @property
    def _facts(self) -> dict[str, Any]:
        return self._prepared[1]

    @property
    def _tokenizer(self) -> Tokenizer:
        with _loading[Tokenizer, folder := self._prepared[0], os.getpid()]:
            return _shared_tokenizer(folder)

    @property
    def knows_only_english(self) -> bool:
        return bool(self._facts["only_english"])

    def _load(self) -> Any:
        with _loading[key := (self._prepared[0], self.role, os.getpid())]:
            return _runtime(*key)

    def start_runtime(self) -> None:
        self._load()

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return self._tokenizer.count(texts)


def warm_up(models: Iterable[_LocalModel]) -> list[threading.Thread]:
    """Load them on the other cores. Only those that are converted already, since a download waits to be needed."""

    def quietly(load: Callable[[], object]) -> None:
        with suppress(Exception):  # Whatever needs the model will meet the same trouble, and name it.
            load()

    ready = [model for model in models if is_prepared(model.name, model.role)]
    if ready:  # Here, because threads that import the same packages at once can find them half made.
        wait_passively()
        import_module("openbook.models.runtime")
    loads = [load for model in ready for load in (model.start_runtime, partial(model.count_tokens, []))]
    threads = [threading.Thread(target=quietly, args=(load,), name="openbook-warming") for load in loads]
    for thread in threads:
        thread.start()
    return threads


class LocalEmbedder(_LocalModel):
    role = "embedder"

    @property
    def identity(self) -> str:
        return str(self._facts["digest"])

    @cached_property
    def window(self) -> int:
        [(frame, _)] = self._tokenizer.framed([self._facts["passage_prefix"]])
        return int(self._facts["window"]) - len(frame)

    def embed_passages(self, texts: Sequence[str]) -> Vectors:
        return self._embed([self._facts["passage_prefix"] + text for text in texts])

    def start_runtime(self) -> None:
        self._load().run([([0], [0])], np.copy)  # A process's first run takes many times as long as the next.

    def embed_query(self, text: str) -> Vectors:
        return np.asarray(self._embed([self._facts["query_prefix"] + text])[0])

    def _embed(self, texts: list[str]) -> Vectors:
        """A text longer than the window, such as a pasted page as a query, is the mean of its pieces."""
        if self._facts["lower_case"]:
            texts = [text.lower() for text in texts]
        room = self._facts["window"] - 2
        pieces: list[Tokens] = []
        firsts = []
        for (opening, *body, closing), _ in self._tokenizer.framed(texts):
            firsts.append(len(pieces))
            for start in range(0, max(len(body), 1), room):
                ids = [opening, *body[start : start + room], closing]
                pieces.append((ids, [0] * len(ids)))
        runtime: EncoderRuntime = self._load()
        lengths = np.array([[len(ids)] for ids, _ in pieces], np.float32)
        pooled = slice(None if self._facts["pooling"] == "mean" else 1)
        sums = np.add.reduceat(
            np.stack(runtime.run(pieces, lambda tokens: tokens[pooled].mean(axis=0))) * lengths, firsts
        )
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))


class _CrossEncoder(_LocalModel):
    @cached_property
    def _head(self) -> Head:
        return Head(*self._prepared)

    def _logits(self, pairs: Sequence[tuple[str, str]]) -> Vectors:
        window = self._facts["window"]
        inputs = [(_within(ids, window), _within(segments, window)) for ids, segments in self._tokenizer.framed(pairs)]
        runtime: EncoderRuntime = self._load()
        batches = (inputs[start : start + _PAIRS_AT_ONCE] for start in range(0, len(inputs), _PAIRS_AT_ONCE))
        return np.concatenate([self._head.logits(runtime.run(batch, np.copy)) for batch in batches])

    def _shortened(self, text: str, tokens: int) -> str:
        while self.count_tokens([text])[0] > tokens:
            text = text[: len(text) * 3 // 4]
        return text


class LocalReranker(_CrossEncoder):
    role = "reranker"

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        if not texts:
            return []
        query = self._shortened(query, self._facts["window"] // 2)  # Leave room for the passage.
        return [float(logit) for logit in self._logits([(query, text) for text in texts])[:, 0]]


class LocalVerifier(_CrossEncoder):
    role = "verifier"

    def entailment(self, claim: str, premises: Sequence[str]) -> list[float]:
        claim = self._shortened(claim, self._facts["window"] // 2)
        room = self._facts["window"] - self.count_tokens([claim])[0] - 4  # The claim comes last, and must not be cut.
        logits = self._logits([(self._shortened(premise, room), claim) for premise in premises])
        at = self._facts["labels"].index("entailment")
        return [float(odds) for odds in logits[:, at] - np.logaddexp.reduce(np.delete(logits, at, axis=1), axis=1)]


def _within(tokens: list[int], window: int) -> list[int]:
    return tokens if len(tokens) <= window else tokens[: window - 1] + tokens[-1:]


class LocalGenerator(_LocalModel):
    role = "generator"
    _MOST_TOKENS = 40

    @property
    def window(self) -> int:
        return int(self._facts["window"]) - 1

    def generate(self, prompt: str) -> Generation:
        runtime: TranslatorRuntime = self._load()
        [(ids, _)] = self._tokenizer.framed([prompt])
        reply, log_probability = runtime.run(ids, self._MOST_TOKENS)
        return Generation(self._tokenizer.text(reply), math.exp(log_probability))
