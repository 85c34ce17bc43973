"""Defaults, and what the environment says about this machine."""

import json
import math
import os
from contextlib import suppress
from pathlib import Path

INDEX_FOLDER = ".openbook"
INDEX_FILE = "openbook.sqlite3"
DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
DEFAULT_GENERATOR = "google/flan-t5-base"
PRECISION = "int8"


def cache_folder() -> Path:
    """This user's folder for converted models and private indexes."""
    import platformdirs

    return Path(os.environ.get("OPENBOOK_CACHE") or platformdirs.user_cache_path("openbook"))


def find_index() -> Path:
    """OPENBOOK_INDEX, or the nearest .openbook from here upward, or where a new one belongs."""
    if named := os.environ.get("OPENBOOK_INDEX"):
        return Path(named)
    here = Path.cwd()
    nearest = (folder / INDEX_FOLDER for folder in (here, *here.parents))
    return next((index for index in nearest if index.is_dir()), here / INDEX_FOLDER)


def install_command(extra: str) -> str:
    """From wherever this copy was installed, since the project is on no package index."""
    from importlib.metadata import distribution

    origin = json.loads(distribution("openbook").read_text("direct_url.json") or "{}")
    if url := origin.get("url"):
        return f'pip install "openbook[{extra}] @ {"git+" if "vcs_info" in origin else ""}{url}"'
    return f'pip install "openbook[{extra}]"'


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # A container sees all of its host's cores, and is throttled when it uses more than its quota.
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores
