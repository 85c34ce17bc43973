"""Converts each model once, and finds it again without the network."""

import hashlib
import json
import os
import re
import shutil
from pathlib import Path
from typing import Any, Literal

from openbook.errors import ModelError
from openbook.models.published import WEIGHTS, Published
from openbook.settings import cache_folder

Role = Literal["embedder", "reranker", "generator", "verifier"]
_LAYOUTS = {"embedder": 1, "generator": 1, "reranker": 2, "verifier": 2}  # Raise one when its conversion changes.
_FACTS = "openbook.json"


def prepare(name: str, role: Role) -> tuple[Path, dict[str, Any]]:
    """The converted model's folder, and the facts needed to run it."""
    wait_passively()
    folder = _folder_of(name, role)
    try:
        if not (folder / _FACTS).is_file():
            _convert_once(name, role, folder)
        return folder, json.loads((folder / _FACTS).read_bytes())
    except json.JSONDecodeError as error:
        raise damaged(folder, error) from error
    except OSError as error:
        raise ModelError(
            f"Cannot keep the model {name} in {folder.parent}: {error.strerror}. Set OPENBOOK_CACHE to another folder."
        ) from error


def wait_passively() -> None:
    """Call it before the runtime is imported. Threads that spin make an answer far slower on a busy machine."""
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")


def damaged(folder: Path, error: Exception) -> ModelError:
    return ModelError(f"Cannot load the model in {folder} ({error}). Delete that folder to renew it.")


def is_prepared(name: str, role: Role) -> bool:
    return os.path.isfile(_folder_of(name, role) / _FACTS)  # noqa: PTH113


def _folder_of(name: str, role: Role) -> Path:
    key = f"{_LAYOUTS[role]} {role} {name}"
    if (weights := Path(name) / WEIGHTS).is_file():  # A local model may be trained again in place.
        key += f" {weights.resolve()} {weights.stat().st_size} {weights.stat().st_mtime_ns}"
    readable = re.sub(r"[^\w.-]", "-", Path(name).name)[:60]
    return cache_folder() / "models" / f"{readable}-{hashlib.sha256(key.encode()).hexdigest()[:12]}"


def _convert_once(name: str, role: Role, folder: Path) -> None:
    from filelock import FileLock

    from openbook.models import conversion

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if (folder / _FACTS).is_file():
            return
        published = Published(name)
        partial = Path(f"{folder}.partial")
        for leftover in (partial, folder):
            shutil.rmtree(leftover, ignore_errors=True)
        facts = conversion.convert(published, role, partial)
        shutil.copyfile(published.folder / "tokenizer.json", partial / "tokenizer.json")
        with published.weights().open("rb") as weights:
            digest = hashlib.file_digest(weights, "sha256")
        digest.update(json.dumps(facts, sort_keys=True).encode())
        (partial / _FACTS).write_text(json.dumps(facts | {"digest": digest.hexdigest()[:16]}))
        partial.rename(folder)
