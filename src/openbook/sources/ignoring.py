"""Which files of a folder are left out, and why."""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from unicodedata import normalize

from openbook.sources.credentials import KEY_FILE, KEY_SUFFIXES, is_named_as_credentials

OWN_IGNORE_FILE = ".openbookignore"
IGNORE_FILES = (".gitignore", OWN_IGNORE_FILE)
_BINARY_SUFFIXES = (
    "exe dll so dylib o a lib class jar pyc pyd wasm bin iso dmg deb rpm whl db sqlite sqlite3 parquet npy npz pkl pt "
    "safetensors onnx ttf otf woff woff2 eot ico gif svg psd mp3 mp4 m4a wav ogg flac avi mov mkv webm"
)
_ARCHIVE_SUFFIXES = "zip tar gz tgz bz2 xz zst 7z rar"
_BY_SUFFIX = (
    dict.fromkeys(KEY_SUFFIXES, KEY_FILE)
    | dict.fromkeys(_BINARY_SUFFIXES.split(), "a binary file")
    | dict.fromkeys(_ARCHIVE_SUFFIXES.split(), "an archive; unpack it to have it read")
)
_HIDDEN_BY_WINDOWS = ("$recycle.bin", "desktop.ini", "system volume information")
_TOOL_FOLDERS = ("node_modules", "__pycache__")
# Lines that are valid patterns, but would match nothing that their writer meant.
_SLIPS = {
    "[\ufffd\ufeff]": "save it as UTF-8",
    r"\\(?![ #!\[\]])": "write / between folders",
    r"^\s": "take away the space at its start",
    r"^!?\.\.?/": "write the path from the file's own folder, without ./ or ../",
}


@lru_cache(50_000)  # Each question scans the same names again.
def reason_by_name(name: str, is_folder: bool) -> str | None:
    if name.startswith((".", "~$")) or name.lower() in _HIDDEN_BY_WINDOWS:
        return "hidden"
    if is_folder:
        return "a tool's own folder" if name in _TOOL_FOLDERS else None
    return KEY_FILE if is_named_as_credentials(name) else reason_by_suffix(name)


def reason_by_suffix(name: str) -> str | None:
    _, dot, suffix = name.rpartition(".")
    return _BY_SUFFIX.get(suffix.lower()) if dot else None


class IgnoreFileError(Exception):
    """Nobody can tell what it was meant to keep out. The message goes on from the name of a folder that it governs."""

    def __init__(self, file: object, cause: str) -> None:
        super().__init__(f"is left out, because {file} {cause}")


class IgnoreFile:
    def __init__(self, folder: str, file: str, data: bytes, shown: str) -> None:
        """`folder` ends in a separator. `shown` is what reports call the file."""
        from pathspec import GitIgnoreSpec

        self.shown, self.is_own, self._start = shown, file.endswith(OWN_IGNORE_FILE), len(folder)
        patterns: list[Any] = []
        # It tells the forms of Unicode apart, and guesses at nothing: a wrong guess would let a file through unseen.
        text = data.decode(json.detect_encoding(data), errors="replace")
        for number, line in enumerate(normalize("NFC", text).splitlines(), 1):
            found: list[Any] = []
            with suppress(ValueError, re.error):
                found = [each for each in GitIgnoreSpec.from_lines([line]).patterns if each.include is not None]
            if self.is_own and (flaw := _flaw_in(line, is_pattern=bool(found))):  # Git passes over its own.
                raise IgnoreFileError(file, f"cannot be understood at line {number}; {flaw}")
            patterns += found
        self._use(patterns)

    def _use(self, patterns: list[Any]) -> None:
        from pathspec import GitIgnoreSpec

        self._patterns, self._spec = patterns, GitIgnoreSpec(patterns)
        # Most files match no pattern, and one search tells that many times faster than a search for each.
        regexes = (re.sub(r"\(\?P<\w+>", "(?:", pattern.regex.pattern) for pattern in patterns)
        self._may_match = re.compile("|".join(regexes) or "(?!)").search

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        relative = self._relative(path, is_folder)
        return self._spec.check_file(relative).include if self._may_match(relative) else None

    def admit(self, folder: str) -> None:
        """Drop the patterns that shut this folder out as a whole. The others still hold within it."""
        if self.verdict(folder, is_folder=True):
            relative = self._relative(folder, is_folder=True)
            self._use([each for each in self._patterns if not (each.include and each.regex.search(relative))])

    def _relative(self, path: str, is_folder: bool) -> str:
        return normalize("NFC", path[self._start :]).replace("\\", "/") + ("/" if is_folder else "")


def _flaw_in(line: str, *, is_pattern: bool) -> str | None:
    if "\0" in line:
        return "save it as UTF-8"
    if not line.strip() or line.lstrip().startswith("#"):
        return None
    remedy = next((remedy for slip, remedy in _SLIPS.items() if re.search(slip, line)), None)
    return remedy or (None if is_pattern else "write a pattern as in .gitignore")


def _ignore_file(folder: Path, name: str, *, is_above: bool = False) -> list[IgnoreFile]:
    file = folder / name
    if not file.is_file():
        if name == OWN_IGNORE_FILE and os.path.lexists(file):
            raise IgnoreFileError(file, "is a broken link, or no file; replace or remove it")
        return []
    try:
        data = file.read_bytes()
    except OSError as error:
        raise IgnoreFileError(file, f"cannot be read: {str(error.strerror).lower()}") from None
    return [IgnoreFile(str(folder / "_")[:-1], str(file), data, str(file) if is_above else file.name)]


@dataclass(frozen=True)
class IgnoreRules:
    files: tuple[IgnoreFile, ...] = ()
    """The first that has a verdict decides: openbook's own before git's, and of each the nearest first."""

    @classmethod
    def above(cls, root: Path) -> IgnoreRules:
        """The rules that a folder inherits. It was named outright, so none of them shuts it out as a whole."""
        own = [file for folder in root.parents for file in _ignore_file(folder, OWN_IGNORE_FILE, is_above=True)]
        for file in own:
            file.admit(str(root))
        return cls._of_repository(root).adding(own)

    @classmethod
    def _of_repository(cls, root: Path) -> IgnoreRules:
        top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), None)
        if top is None:
            return cls()
        rules = cls().adding(_ignore_file(top, ".git/info/exclude"))
        for folder in reversed([root, *root.parents][: len(root.parts) - len(top.parts)]):
            rules = rules.adding(_ignore_file(folder.parent, ".gitignore"))
            if rules.reason(str(folder), is_folder=True):
                return cls()
        return rules

    def within(self, folder: Path) -> IgnoreRules:
        return self.adding(file for name in IGNORE_FILES for file in _ignore_file(folder, name))

    def adding(self, nearer: Iterable[IgnoreFile]) -> IgnoreRules:
        return IgnoreRules(tuple(sorted((*nearer, *self.files), key=lambda file: not file.is_own)))

    def reason(self, path: str, is_folder: bool) -> str | None:
        for file in self.files:
            if (is_ignored := file.verdict(path, is_folder)) is not None:
                return f"ignored by {file.shown}" if is_ignored else None
        return None
