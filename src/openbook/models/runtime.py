"""Runs converted models on CTranslate2: on a GPU that works, else on every usable core."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np

from openbook.models.cache import damaged
from openbook.models.protocols import Vectors
from openbook.settings import PRECISION, usable_cores

Tokens = tuple[list[int], list[int]]  # token ids and segment ids
_GPU_BATCH = 64

log = logging.getLogger("openbook")


def _load(kind: Any, folder: Path, try_out: Callable[[Any], object], **threads: int) -> Any:
    if ctranslate2.get_cuda_device_count():
        try:
            model = kind(str(folder), device="cuda", compute_type="auto")
            # A driver without the CUDA libraries loads a model, and fails only when it runs.
            try_out(model)
        except (RuntimeError, ValueError) as error:
            log.warning("The GPU cannot be used (%s), so the processor does the work.", error)
        else:
            return model
    try:
        # OpenMP ties workers to the thread that loads. In a forked child, that thread would wait for them forever.
        with ThreadPoolExecutor(1) as loader:
            return loader.submit(kind, str(folder), device="cpu", compute_type=PRECISION, **threads).result()
    except (RuntimeError, ValueError) as error:
        raise damaged(folder, error) from error


class EncoderRuntime:
    def __init__(self, folder: Path) -> None:
        cores = usable_cores()
        # One sequence a core wastes nothing on padding or on threads that wait for each other.
        self._model = _load(
            ctranslate2.Encoder, folder, lambda model: model.forward_batch([[0]]), inter_threads=cores, intra_threads=1
        )
        self._batch = _GPU_BATCH if self._model.device == "cuda" else 1
        self._threads = ThreadPoolExecutor(cores, thread_name_prefix="openbook-model")

    def run(self, inputs: Sequence[Tokens], keep: Callable[[Vectors], Vectors]) -> list[Vectors]:
        """For each input, what `keep` makes of its tokens' outputs. It must copy whatever it keeps."""
        longest_first = sorted(range(len(inputs)), key=lambda at: -len(inputs[at][0]))
        batches = [
            [inputs[at] for at in longest_first[start : start + self._batch]]
            for start in range(0, len(inputs), self._batch)
        ]
        # A lone query runs here, so that it never queues behind a long run of passages.
        run_each = map if len(batches) == 1 else self._threads.map
        kept = [each for found in run_each(lambda batch: self._forward(batch, keep), batches) for each in found]
        return [kept[at] for at in np.argsort(longest_first)]

    def _forward(self, batch: list[Tokens], keep: Callable[[Vectors], Vectors]) -> list[Vectors]:
        output = self._model.forward_batch([ids for ids, _ in batch], token_type_ids=[types for _, types in batch])
        found = output.last_hidden_state
        if self._model.device == "cuda":
            found = found.to(ctranslate2.DataType.float32).to_device(ctranslate2.Device.cpu)
        return [keep(row[: len(ids)]) for row, (ids, _) in zip(np.asarray(found), batch, strict=True)]


class TranslatorRuntime:
    def __init__(self, folder: Path) -> None:
        self._model = _load(
            ctranslate2.Translator,
            folder,
            lambda model: model.translate_batch([["1"]], max_decoding_length=1),
            intra_threads=min(usable_cores(), 8),
        )

    def run(self, ids: list[int], most_tokens: int) -> tuple[list[int], float]:
        """The likeliest next tokens, one at a time, and the log of their joint probability."""
        [result] = self._model.translate_batch(
            [[str(token) for token in ids]],
            beam_size=1,
            max_input_length=0,
            max_decoding_length=most_tokens,
            length_penalty=0,
            return_scores=True,
        )
        return [int(token) for token in result.hypotheses[0]], float(result.scores[0])
