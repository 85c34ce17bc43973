"""Defaults, and what the environment says about this machine."""

import atexit
import gc
import importlib
import json
import math
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from openbook.errors import OpenbookError

INDEX_FOLDER = ".openbook"
INDEX_FILE = "openbook.sqlite3"
DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
DEFAULT_GENERATOR = "google/flan-t5-base"
DEFAULT_VERIFIER = "cross-encoder/nli-MiniLM2-L6-H768"
PRECISION = "int8"


def cache_folder() -> Path:
    """This user's folder for converted models and private indexes."""
    import platformdirs

    return Path(os.environ.get("OPENBOOK_CACHE") or platformdirs.user_cache_path("openbook"))


def install_command(extra: str) -> str:
    """From wherever this copy was installed, since the project is on no package index."""
    from importlib.metadata import distribution

    origin = json.loads(distribution("openbook").read_text("direct_url.json") or "{}")
    if url := origin.get("url"):
        return f'pip install "openbook[{extra}] @ {"git+" if "vcs_info" in origin else ""}{url}"'
    return f'pip install "openbook[{extra}]"'


def import_extra(module: str, extra: str, needed_by: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise OpenbookError(f"{needed_by} needs an extra. Run: {install_command(extra)}") from error


def python_command(program: str) -> list[str]:
    # -P keeps the working folder, which may be the one being indexed, off the import path.
    return [sys.executable, "-P", "-c", program]


def python_environment() -> dict[str, str]:
    """For a helper process: this one's import path, and one thread."""
    one_thread = {"TOKENIZERS_PARALLELISM": "false", "RAYON_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return os.environ | one_thread | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}


def collect_garbage_rarely() -> None:
    """For a process of our own. Importing and indexing make millions of objects, and hardly a cycle among them."""
    gc.set_threshold(50_000, 20, 20)
    atexit.register(gc.freeze)  # Or Python would go through them all once more on its way out.


def usable_cores() -> int:
    if (chosen := os.environ.get("OPENBOOK_CORES", "")).isdecimal() and int(chosen):
        return int(chosen)
    cores = os.process_cpu_count() or 1
    # A container sees all of its host's cores, and is throttled when it uses more than its quota.
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores
