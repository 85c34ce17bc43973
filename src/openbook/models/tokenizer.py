"""One interface over `tokenizers` 0.x, which transformers needs, and 1.x, which is much faster."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tokenizers

from openbook.models.cache import damaged

_COUNTING_BATCH = 2000


class Tokenizer:
    def __init__(self, folder: Path) -> None:
        try:
            loaded: Any = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        except Exception as error:  # It raises no narrower kind.
            raise damaged(folder, error) from error
        # In both versions, a literal "[SEP]" or "</s>" in a user's text must stay text.
        if hasattr(loaded, "compile"):
            self._native = loaded.compile()
            self._options = {"padding": None, "truncation": None, "encode_special_tokens": True}
            self._encode = self._native.encode_batch
        else:
            loaded.no_padding()
            loaded.no_truncation()
            loaded.encode_special_tokens = True
            self._native, self._options, self._encode = loaded, {}, loaded.encode_batch_fast

    def count(self, texts: Sequence[str]) -> list[int]:
        batches = (texts[start : start + _COUNTING_BATCH] for start in range(0, len(texts), _COUNTING_BATCH))
        return [
            len(encoded)
            for batch in batches
            for encoded in self._encode(list(batch), add_special_tokens=False, **self._options)
        ]

    def framed(self, inputs: Sequence[str] | Sequence[tuple[str, str]]) -> list[tuple[list[int], list[int]]]:
        """Token ids and segment ids of texts or pairs, as the model expects them."""
        return [(encoded.ids, encoded.type_ids) for encoded in self._encode(list(inputs), **self._options)]

    def text(self, ids: Sequence[int]) -> str:
        return str(self._native.decode(list(ids)))
