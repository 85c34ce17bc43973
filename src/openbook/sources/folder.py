"""A local folder, or one file."""

import hashlib
import os
import re
import stat
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from openbook.errors import ReadError, SourceOfflineError
from openbook.paths import birth_of, is_link
from openbook.settings import INDEX_FILE, INDEX_FOLDER
from openbook.sources.ignoring import IGNORE_FILES, IgnoreFileError, IgnoreRules, reason_by_name
from openbook.sources.protocol import MOST_BYTES, Entry, Skipped, Unreadable

_FOREIGN_FOLDERS = {INDEX_FILE: "an openbook index", "pyvenv.cfg": "a tool's own folder"}  # By a file in them.
_LOCAL_VERSION = re.compile(r"\d+ \d+ -?\d+ \d+")
_SECOND = 1_000_000_000
_FINE_TICK = 20_000_000  # A kernel's clock for file times moves only every few milliseconds.
# A file that was swapped for a link or a pipe after the scan must neither be followed nor block.
_OPEN_FLAGS = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def is_within(name: str, root: str) -> bool:
    return name == root or name.startswith(root.rstrip(os.sep) + os.sep)


def _version(found: os.stat_result) -> str:
    # No program can set the change time back, so this differs after an edit that restores size and mtime.
    return f"{found.st_ino} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"


def inode_of(version: str | None) -> str | None:
    return version.partition(" ")[0] if version else None


class FileFacts(NamedTuple):
    inode: int
    size: int
    modified: int
    changed: int


def facts_of(version: str | None) -> FileFacts | None:
    """None for the version of anything but a local file."""
    return FileFacts(*map(int, version.split())) if version and _LOCAL_VERSION.fullmatch(version) else None


def is_same_file(name: str, version: str | None, earlier_version: str | None) -> bool:
    """A deleted file's inode is soon given to a new one, but that is born after the other's last change."""
    now, then = facts_of(version), facts_of(earlier_version)
    return bool(now and then and now.inode == then.inode and (born := birth_of(name)) and born <= then.changed)


def read_file(name: str) -> tuple[bytes, str | None, float]:
    """Its bytes, its version and its modification time. The version is None if another edit might not change it."""
    with open(name, "rb", opener=lambda path, flags: os.open(path, flags | _OPEN_FLAGS)) as file:
        found = os.fstat(file.fileno())
        if not stat.S_ISREG(found.st_mode):
            raise ReadError("is not a regular file")
        check_size(found.st_size)
        age = time.time_ns() - found.st_ctime_ns
        is_settled = age > 2 * _SECOND
        if not is_settled and age >= 0 and found.st_ctime_ns % (_SECOND // 100):
            time.sleep(max(0, _FINE_TICK - age) / _SECOND)
            is_settled = True
        # On Windows st_ctime is the time of creation, so only the bytes can tell.
        return file.read(), _version(found) if is_settled and os.name != "nt" else None, found.st_mtime


def check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise ReadError(f"is {size / 1e6:,.0f} MB, over the limit of {MOST_BYTES / 1e6:.0f} MB; split it")


def is_unchanged(name: str, version: str | None, digest: str) -> bool:
    try:
        return _version(os.lstat(name)) == version or digest_of(read_file(name)[0]) == digest
    except OSError, ReadError:
        return False


class FolderSource:
    def __init__(self, location: str) -> None:
        self.location = location

    def scan(self) -> Iterator[Entry | Skipped | Unreadable]:
        root = Path(self.location)
        try:
            found = root.stat()
            if not stat.S_ISDIR(found.st_mode):
                yield Entry(self.location, _version(found), found.st_size)
                return
            rules = IgnoreRules.above(root)
            waiting = [(self.location, rules, _children(self.location))]
        except IgnoreFileError as error:
            yield Unreadable(self.location, str(error))
            return
        except OSError as error:
            cause = "it is missing" if isinstance(error, FileNotFoundError) else str(error.strerror).lower()
            raise SourceOfflineError(cause) from None
        while waiting:
            folder, rules, children = waiting.pop()
            try:
                children = children or _children(folder)
                names = {child.name for child in children}
                if folder != self.location and (marks := names.intersection(_FOREIGN_FOLDERS)):
                    yield Skipped(folder, _FOREIGN_FOLDERS[marks.pop()])
                    continue
                if not names.isdisjoint(IGNORE_FILES):
                    rules = rules.within(Path(folder))
            except FileNotFoundError:
                continue
            except IgnoreFileError as error:
                yield Unreadable(folder, str(error))
                continue
            except OSError as error:
                yield Unreadable(folder, f"cannot be listed: {str(error.strerror).lower()}")
                continue
            for child in children:
                is_folder = child.is_dir(follow_symlinks=False) and not is_link(child)
                if reason := reason_by_name(child.name, is_folder) or rules.reason(child.path, is_folder):
                    if child.name not in (INDEX_FOLDER, ".git", *IGNORE_FILES):
                        yield Skipped(_printable(child.path), reason)
                elif not child.name.isascii() and _printable(child.name) != child.name:
                    yield Unreadable(_printable(child.path), "has a name that is not valid Unicode; rename it")
                elif is_folder:
                    waiting.append((child.path, rules, []))
                elif entry := self._entry(child):
                    yield entry

    def _entry(self, child: os.DirEntry[str]) -> Entry | Skipped | Unreadable | None:
        if not child.is_file(follow_symlinks=False) and is_link(child):
            if is_within(os.path.realpath(child.path), self.location):
                return Skipped(child.path, "a link within the folder; its target is read under its own name")
            return Skipped(child.path, "a link that leaves the folder; name it outright to have it read")
        try:
            found = child.stat(follow_symlinks=False)
        except FileNotFoundError:
            return None
        except OSError as error:
            return Unreadable(child.path, f"cannot be read: {str(error.strerror).lower()}")
        if not stat.S_ISREG(found.st_mode):
            return Skipped(child.path, "not a regular file")
        return Entry(child.path, _version(found), found.st_size)

    def holds(self, path: str) -> bool:
        """Whether a scan reaches this path."""
        if path == self.location or not is_within(path, self.location):
            return path == self.location
        here = Path(self.location)
        try:
            rules = IgnoreRules.above(here)
            for name in Path(path).relative_to(here).parts:
                rules, here = rules.within(here), here / name
                is_foreign = is_link(here) or any((here / mark).exists() for mark in _FOREIGN_FOLDERS)
                if is_foreign or reason_by_name(name, here.is_dir()) or rules.reason(str(here), here.is_dir()):
                    return False
        except OSError, IgnoreFileError:
            return False
        return True

    def is_bare(self) -> bool:
        """Whether it looks like the mount point of a drive that is not mounted."""
        try:
            children = (
                child for child in Path(self.location).iterdir() if child.name not in (".DS_Store", "lost+found")
            )
            return all((child / INDEX_FILE).exists() for child in children)
        except OSError:
            return False

    def read(self, entry: Entry) -> bytes:
        return read_file(entry.name)[0]


def _children(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as children:
        return list(children)


def _printable(name: str) -> str:
    return name.encode(errors="backslashreplace").decode()
