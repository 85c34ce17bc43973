"""Which files of a folder are left out, and why."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

IGNORE_FILES = (".gitignore", ".openbookignore")
_KEY_SUFFIXES = "pem key p12 pfx jks keystore kdbx ppk gpg env tfstate tfvars"
_BINARY_SUFFIXES = (
    "exe dll so dylib o a lib class jar pyc pyd wasm bin iso dmg deb rpm whl db sqlite sqlite3 parquet npy npz pkl pt "
    "safetensors onnx ttf otf woff woff2 eot ico gif svg psd mp3 mp4 m4a wav ogg flac avi mov mkv webm"
)
_ARCHIVE_SUFFIXES = "zip tar gz tgz bz2 xz zst 7z rar"
_BY_SUFFIX = (
    dict.fromkeys(_KEY_SUFFIXES.split(), "a key or password file")
    | dict.fromkeys(_BINARY_SUFFIXES.split(), "a binary file")
    | dict.fromkeys(_ARCHIVE_SUFFIXES.split(), "an archive; unpack it to have it read")
)
_KEY_NAME = re.compile(
    r"id_(?:rsa|dsa|ecdsa|ed25519)\w*$|(?:credentials|secrets?|client_secret.*)(?:\.(?:json|ya?ml|toml|ini))?$"
)
_HIDDEN_BY_WINDOWS = ("$recycle.bin", "desktop.ini", "system volume information")
_TOOL_FOLDERS = ("node_modules", "__pycache__")


def reason_by_name(name: str, is_folder: bool) -> str | None:
    if name.startswith((".", "~$")) or name.lower() in _HIDDEN_BY_WINDOWS:
        return "hidden"
    if is_folder:
        return "a tool's own folder" if name in _TOOL_FOLDERS else None
    return "a key or password file" if _KEY_NAME.match(name.lower()) else reason_by_suffix(name)


def reason_by_suffix(name: str) -> str | None:
    _, dot, suffix = name.rpartition(".")
    return _BY_SUFFIX.get(suffix.lower()) if dot else None


class _IgnoreFile:
    def __init__(self, folder: Path, file: Path) -> None:
        from pathspec import GitIgnoreSpec

        self.name = file.name
        self._start = len(str(folder / "_")) - 1
        patterns: list[Any] = []
        for line in file.read_text("utf-8-sig", errors="replace").splitlines():
            try:
                patterns += GitIgnoreSpec.from_lines([line]).patterns
            except ValueError, re.error:
                continue  # So does git.
        self._spec = GitIgnoreSpec(patterns)
        # Most files match no pattern, and one search tells that many times faster than a search for each.
        regexes = (re.sub(r"\(\?P<\w+>", "(?:", pattern.regex.pattern) for pattern in patterns if pattern.regex)
        self._may_match = re.compile("|".join(regexes) or "(?!)").search

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        relative = path[self._start :].replace("\\", "/") + ("/" if is_folder else "")
        return self._spec.check_file(relative).include if self._may_match(relative) else None


@dataclass(frozen=True)
class IgnoreRules:
    files: tuple[_IgnoreFile, ...] = ()
    """The nearest first, since it has the last word."""

    @classmethod
    def above(cls, root: Path) -> IgnoreRules:
        """The rules that a folder inherits from its repository. There are none if they ignore the folder itself."""
        top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), None)
        if top is None:
            return cls()
        exclude = top / ".git" / "info" / "exclude"
        rules = cls((_IgnoreFile(top, exclude),) if exclude.is_file() else ())
        for folder in reversed([root, *root.parents][: len(root.parts) - len(top.parts)]):
            rules = rules.within(folder.parent)
            if rules.reason(str(folder), is_folder=True):
                return cls()
        return rules

    def within(self, folder: Path) -> IgnoreRules:
        own = [_IgnoreFile(folder, folder / name) for name in reversed(IGNORE_FILES) if (folder / name).is_file()]
        return IgnoreRules((*own, *self.files))

    def reason(self, path: str, is_folder: bool) -> str | None:
        for file in self.files:
            if (is_ignored := file.verdict(path, is_folder)) is not None:
                return f"ignored by {file.name}" if is_ignored else None
        return None
