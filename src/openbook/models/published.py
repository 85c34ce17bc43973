"""A model as its makers published it, in a folder or on Hugging Face."""

import json
import logging
import sys
from functools import partialmethod
from pathlib import Path
from typing import Any

from openbook.errors import ModelError, UnsupportedArchitectureError
from openbook.settings import install_command

WEIGHTS = "model.safetensors"
_DESCRIPTION = [
    "config.json",
    "tokenizer.json",
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "1_Pooling/config.json",
]

log = logging.getLogger("openbook")


class Published:
    def __init__(self, name: str) -> None:
        self.name = name
        self._is_local = Path(name).is_dir()
        self.folder = Path(name) if self._is_local else self._fetch(_DESCRIPTION, needed="tokenizer.json")
        self.config: dict[str, Any] = self.json("config.json")
        if not self.config:
            raise self.refusal("it has no config.json")
        if not (self.folder / "tokenizer.json").is_file():
            raise self.beyond_runtime("it has no tokenizer.json")

    def json(self, file: str) -> Any:
        path = self.folder / file
        return json.loads(path.read_bytes()) if path.is_file() else {}

    def weights(self) -> Path:
        """Fetched apart from the description, so that an unsupported model is refused before the long download."""
        path = (self.folder if self._is_local else self._fetch([WEIGHTS], needed=WEIGHTS)) / WEIGHTS
        if not path.is_file():
            raise self.beyond_runtime(f"it has no {WEIGHTS}")
        return path

    def refusal(self, reason: str) -> ModelError:
        return ModelError(f"The model {self.name} is not supported: {reason}.")

    def beyond_runtime(self, reason: str) -> ModelError:
        remedy = install_command("sentence-transformers")
        return UnsupportedArchitectureError(f"The model {self.name} needs an extra, since {reason}. Run: {remedy}")

    def _fetch(self, files: list[str], needed: str) -> Path:
        import huggingface_hub

        # Weights come last, so where they are cached, the description is too.
        cached = _cached_weights(self.name)
        if cached and (cached.parent / needed).is_file():
            return cached.parent
        # Left to itself, the client tells the server which other libraries are installed.
        options: dict[str, Any] = {"headers": {"user-agent": "openbook"}}
        if needed == WEIGHTS:
            log.info("Downloading %s (needed only once)", self.name)
            options["revision"] = self.folder.name  # The one that was described.
        if needed != WEIGHTS or not sys.stderr.isatty():
            options["tqdm_class"] = _silent_bar()
        try:
            folder = huggingface_hub.snapshot_download(self.name, allow_patterns=files, **options)
        except Exception as error:  # The client raises its own errors, its HTTP library's and the system's.
            cause = str(error).strip().partition("\n")[0][:160].rstrip(".")
            raise ModelError(
                f"Cannot download the model {self.name} ({cause}). "
                "Check its name and the network, or give the path of a folder that holds it."
            ) from error
        return Path(str(folder))


def _silent_bar() -> type:
    from tqdm import tqdm

    return type("SilentBar", (tqdm,), {"__init__": partialmethod(tqdm.__init__, disable=True)})


def _cached_weights(name: str) -> Path | None:
    import huggingface_hub

    try:
        found = huggingface_hub.try_to_load_from_cache(name, WEIGHTS)
    except ValueError:
        raise ModelError(f"The model {name} is neither a folder nor a valid name on Hugging Face.") from None
    return Path(found) if isinstance(found, str) else None
