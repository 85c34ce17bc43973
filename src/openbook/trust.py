"""Remembers what this user has agreed to.

An index may come with a cloned folder, from anyone. So what it names is not enough to send keys or text anywhere.
"""

import hashlib
import os
from pathlib import Path

from openbook.errors import StoreError


def _mark(subject: str) -> Path:
    import platformdirs

    folder = Path(os.environ.get("OPENBOOK_STATE") or platformdirs.user_state_path("openbook"))
    return folder / "trusted" / hashlib.sha256(subject.encode()).hexdigest()[:32]


def grant(subject: str) -> None:
    mark = _mark(subject)
    try:
        mark.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        mark.touch()
    except OSError as error:
        raise StoreError(
            f"Cannot write to {mark.parent}: {error.strerror}. Set OPENBOOK_STATE to another folder."
        ) from error


def is_granted(subject: str) -> bool:
    return _mark(subject).exists()
