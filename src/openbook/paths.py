"""Paths, where operating systems differ."""

import os
import re
import shlex
import unicodedata
from contextlib import suppress
from pathlib import Path


def resolved(path: str) -> str:
    """Without links, and spelled as a scan would list it.

    macOS finds `docs/HR` where the folder is `docs/hr`, but an access rule under that spelling would cover nothing.
    """
    root, *names = Path(os.path.realpath(path)).parts
    found = Path(root)
    for name in names:
        may_be_misspelled = not name.isascii() or (name != name.swapcase() and os.path.lexists(found / name.swapcase()))
        found /= _as_listed(found, name) if may_be_misspelled and os.path.lexists(found / name) else name
    return str(found)


def _as_listed(folder: Path, name: str) -> str:
    with suppress(OSError):
        if name not in (listed := [child.name for child in folder.iterdir()]):
            return next((other for other in listed if _caseless(other) == _caseless(name)), name)
    return name


def _caseless(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()


def is_link(path: os.DirEntry[str] | Path) -> bool:
    """Windows calls a junction a plain folder, though it leads elsewhere."""
    return path.is_symlink() or path.is_junction()


def shell_word(text: str) -> str:
    """As it must be typed in this system's shell."""
    if os.name == "nt":
        return text if re.fullmatch(r"[\w.:/\\-]+", text) else f'"{text}"'
    return shlex.quote(text)
