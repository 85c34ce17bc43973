"""Holds bytes that a scan has fetched until they are read, on disk and under no name."""

import tempfile
import weakref


class Spool:
    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(8_000_000)  # noqa: SIM115
        self._places: dict[str, tuple[int, int]] = {}
        weakref.finalize(self, self._file.close)

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def __setitem__(self, name: str, data: bytes) -> None:
        self._places[name] = self._file.seek(0, 2), len(data)
        self._file.write(data)

    def __getitem__(self, name: str) -> bytes:
        start, length = self._places[name]
        self._file.seek(start)
        return self._file.read(length)
