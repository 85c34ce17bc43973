"""Paths, where operating systems differ."""

import ctypes
import os
import re
import shlex
import stat
import struct
import sys
import unicodedata
from contextlib import suppress
from functools import cache
from pathlib import Path

_FROM_WORKING_FOLDER, _BIRTH = -100, 0x800  # AT_FDCWD and STATX_BTIME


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


def birth_of(path: str) -> int | None:
    """When a file or folder was made, in nanoseconds. None if it is missing, or if its disk does not record that."""
    if sys.platform != "linux":
        with suppress(OSError):
            return int(os.lstat(path).st_birthtime * 1e9)
        return None
    # Only statx tells it, and `os` has that call from Python 3.15 on.
    found = ctypes.create_string_buffer(256)
    if _c_library().statx(_FROM_WORKING_FOLDER, os.fsencode(path), 0, _BIRTH, found):
        return None
    given, seconds, nanoseconds = struct.unpack_from("I76xqI", found)
    return int(seconds * 1_000_000_000 + nanoseconds) if given & _BIRTH else None


@cache
def _c_library() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def folder_identity(path: str) -> str | None:
    """It stays with a folder that is renamed or moved on its disk, and no later folder gets the same."""
    with suppress(OSError):
        if Path(path).is_absolute() and stat.S_ISDIR((found := Path(path).stat()).st_mode) and (born := birth_of(path)):
            return f"{found.st_ino} {born}"
    return None


def shell_word(text: str) -> str:
    """As it must be typed in this system's shell."""
    if os.name == "nt":
        return text if re.fullmatch(r"[\w.:/\\-]+", text) else f'"{text}"'
    return shlex.quote(text)
