"""The files under a prefix of an object store, through fsspec."""

from collections.abc import Iterator
from typing import Any

from openbook.errors import ReadError, SourceOfflineError
from openbook.settings import install_command
from openbook.sources import secrets
from openbook.sources.ignoring import OWN_IGNORE_FILE, IgnoreFile, IgnoreFileError, IgnoreRules, reason_by_name
from openbook.sources.protocol import Entry, Skipped, Unreadable

_VERSION_FIELDS = ("ETag", "etag", "generation", "LastModified", "last_modified", "mtime", "updated")


class ObjectSource:
    """Keys and the endpoint come from where the store's own tools take them, such as AWS_ACCESS_KEY_ID."""

    kind = "objects"
    uses_credentials = True

    def __init__(self, address: str) -> None:
        secrets.check_has_no_secret(address)
        self.location = address.rstrip("/")
        self._system: Any = None
        self._paths: dict[str, str] = {}

    @property
    def options(self) -> dict[str, Any]:
        return {"address": self.location}

    def scan(self) -> Iterator[Entry | Skipped | Unreadable]:
        root, found = self._listing()
        self._paths = {
            self.location + path.removeprefix(root): path
            for path, facts in found.items()
            if facts["type"] == "file" and not path.endswith("/")
        }
        ignore_files: dict[str, IgnoreFile | None] = {}  # By folder.
        for name in self._paths:
            folder, _, file = name.rpartition("/")
            if file == OWN_IGNORE_FILE:
                try:
                    ignore_files[folder] = self._ignore_file(name)
                except IgnoreFileError as error:
                    ignore_files[folder] = None
                    yield Unreadable(folder, str(error))
        for name, path in self._paths.items():
            above = [ignore_files[folder] for folder in sorted(ignore_files) if name.startswith(f"{folder}/")]
            if None in above or name.endswith(f"/{OWN_IGNORE_FILE}"):
                continue
            *folders, file = path.removeprefix(root).split("/")
            reasons = [
                *(reason_by_name(folder, is_folder=True) for folder in folders),
                reason_by_name(file, is_folder=False),
                IgnoreRules(tuple(filter(None, reversed(above)))).reason(name, is_folder=False),
            ]
            if reason := next(filter(None, reasons), None):
                yield Skipped(name, reason)
            else:
                facts = found[path]
                marks = [str(facts[field]) for field in _VERSION_FIELDS if facts.get(field)]
                modified = facts.get("LastModified") or facts.get("last_modified")
                metadata = {"name": path.rpartition("/")[2], "modified": modified}
                yield Entry(name, " ".join(marks) or None, facts.get("size") or 0, metadata=metadata)

    def _ignore_file(self, name: str) -> IgnoreFile:
        try:
            return IgnoreFile(name.removesuffix(OWN_IGNORE_FILE), name, self.read(Entry(name)), OWN_IGNORE_FILE)
        except ReadError as error:  # It may pass, and must not cost all that was fetched.
            raise SourceOfflineError(f"its {OWN_IGNORE_FILE} {error}") from None

    def read(self, entry: Entry) -> bytes:
        try:
            return bytes(self._system.cat_file(self._paths[entry.name]))
        except Exception as error:  # Each store's library has errors of its own.
            raise ReadError(f"cannot be fetched: {secrets.cause_of(error, self.location)}") from None

    def _listing(self) -> tuple[str, dict[str, Any]]:
        import fsspec

        address = secrets.expanded(self.location)
        try:
            self._system, root = fsspec.url_to_fs(address, skip_instance_cache=True, use_listings_cache=False)
            found = self._system.find(root, detail=True)
        except ImportError as error:
            remedy = f"run: {install_command('s3')}" if address.startswith("s3") else str(error)
            raise SourceOfflineError(f"its library is missing; {remedy}") from None
        except Exception as error:  # Likewise.
            raise SourceOfflineError(secrets.cause_of(error, self.location)) from None
        if not found:  # A wrong bucket, or keys without the right to list it, can look just like this.
            raise SourceOfflineError("nothing is stored there")
        return root, found
