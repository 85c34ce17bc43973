"""A cross-encoder's last layer and its classifier, for the first token alone.

No other token's output is read, so this does a hundredth of the work that the runtime would.
"""

import math
import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file
from threadpoolctl import ThreadpoolController

from openbook.models.protocols import Vectors

FILE = "head.safetensors"
_ERF = (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592, 0)
_thread_pools = cache(ThreadpoolController)
_limiting = threading.Lock()


class Head:
    def __init__(self, folder: Path, facts: dict[str, Any]) -> None:
        self._weights, self._facts = load_file(folder / FILE), facts

    def logits(self, states: Sequence[Vectors]) -> Vectors:
        """From each sequence's output of the layer before."""
        # After each product, BLAS's own threads would spin on the cores that the runtime needs next.
        with _limiting, _thread_pools().limit(limits=1, user_api="blas"):
            return self._logits(states)

    def _logits(self, states: Sequence[Vectors]) -> Vectors:
        first = np.stack([tokens[0] for tokens in states])
        attended = self._normed(
            "attention.output", first + self._dense("attention.output.dense", self._attention(first, states))
        )
        inner = _activated(self._facts["activation"], self._dense("intermediate.dense", attended))
        last = self._normed("output", attended + self._dense("output.dense", inner))
        return self._dense("classifier", np.tanh(self._dense("pooler", last)))

    def _attention(self, first: Vectors, states: Sequence[Vectors]) -> Vectors:
        """With one query, the keys' and values' weights can be applied to it and to a mean, not to every token."""
        heads, (count, width) = self._facts["heads"], first.shape
        keys, values = (
            self._weights[f"attention.self.{name}.weight"].reshape(heads, -1, width) for name in ("key", "value")
        )
        queries = self._dense("attention.self.query", first).reshape(count, heads, -1).swapaxes(0, 1)
        probes = queries @ keys / np.float32(math.sqrt(width / heads))
        means = []
        for at, tokens in enumerate(states):
            scores = probes[:, at] @ tokens.T  # The keys' bias adds the same to each, which softmax ignores.
            shares = np.exp(scores - scores.max(axis=1, keepdims=True))
            means.append(shares / shares.sum(axis=1, keepdims=True) @ tokens)
        mixed = (np.stack(means, axis=1) @ values.swapaxes(1, 2)).swapaxes(0, 1).reshape(count, width)
        return np.asarray(mixed + self._weights["attention.self.value.bias"])

    def _dense(self, name: str, rows: Vectors) -> Vectors:
        return np.asarray(rows @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"])

    def _normed(self, name: str, rows: Vectors) -> Vectors:
        scaled = (rows - rows.mean(axis=1, keepdims=True)) / np.sqrt(
            rows.var(axis=1, keepdims=True) + self._facts["epsilon"]
        )
        return np.asarray(scaled * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"])


def _activated(name: str, rows: Vectors) -> Vectors:
    if name == "relu":
        return np.maximum(rows, 0)
    if name == "gelu_new":
        return np.asarray(rows * (1 + np.tanh(0.7978846 * (rows + 0.044715 * rows**3))) / 2)
    # NumPy has no erf. This is Abramowitz and Stegun's 7.1.26, good to seven digits.
    size = np.abs(rows) / math.sqrt(2)
    erf = 1 - np.polyval(np.array(_ERF, np.float32), 1 / (1 + 0.3275911 * size)) * np.exp(-size * size)
    return np.asarray((rows + np.abs(rows) * erf) / 2)
