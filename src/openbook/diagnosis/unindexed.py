"""For the owner alone: why a text that is in no passage never got there."""

import io
import re
import time
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from openbook.diagnosis.matching import ENOUGH, Expected, is_called
from openbook.errors import ReadError, SourceOfflineError
from openbook.indexing.labels import LEFT_OUT
from openbook.paths import shell_word
from openbook.readers.own_output import OWN_OUTPUT, kind_of_output
from openbook.readers.pdf_view import plain_text
from openbook.readers.private_keys import HAS_KEY, blanked
from openbook.readers.text import decode
from openbook.records import Diagnosis
from openbook.sources import Entry, Skipped
from openbook.sources.credentials import KEY_FILE
from openbook.sources.folder import FolderSource, is_unchanged, read_file
from openbook.store import StoredDocument, View

_SECONDS = 10
_LARGEST = 20_000_000  # bytes
_MOST_IN_SKIPPED_FOLDER = 500
_STRETCH = 20_000  # characters


def trace_to_file(view: View, expected: Expected | None, document: str | None) -> Diagnosis | None:
    """The likeliest files are read first, for a few seconds at most."""
    deadline = time.monotonic() + _SECONDS
    suspects = [(name, loss) for name, loss in _suspects(view) if not document or is_called(name, document)]
    for name, loss in sorted(suspects, key=lambda pair: pair[1].stage == "reading"):
        is_named = bool(document) and (not expected or loss.stage in ("scanned", "unreadable"))
        if is_named or (expected and time.monotonic() < deadline and _holds(name, expected)):
            return loss
    for source in view.sources():
        if source.is_local and source.offline and (not document or not suspects):
            summary = f"The source {source.location} is offline ({source.offline}), so it could not be looked at."
            return Diagnosis("stale", summary, "Bring it back, and run: openbook sync")
    # Nothing can be found in these, so they are all that is left.
    blind = [loss for _, loss in suspects if loss.stage in ("scanned", "unreadable")]
    if not blind:
        return None
    others = f" So may {len(blind) - 1:,} more that `openbook status` lists." if len(blind) > 1 else ""
    return Diagnosis(
        blind[0].stage, f"No text that was read holds it, but this may: {blind[0].summary}{others}", blind[0].remedy
    )


def _suspects(view: View) -> Iterator[tuple[str, Diagnosis]]:
    """Each file, with what it would mean if that one held the text."""
    known = {document.name: document for document in view.documents()}
    for source in view.sources():
        with suppress(SourceOfflineError):
            for found in FolderSource(source.location).scan() if source.is_here else ():
                if isinstance(found, Skipped):
                    yield from ((name, _skipped(name, found.reason)) for name in _files_under(found.name))
                elif not isinstance(found, Entry):
                    yield found.name, Diagnosis("unreadable", f"{found.name} {found.reason}.", "Mend that, and sync.")
                elif found.name not in known or _has_changed(known[found.name]):
                    change = "has changed" if known.pop(found.name, None) else "is new"
                    yield (
                        found.name,
                        Diagnosis("stale", f"{found.name} {change} since the last sync.", "Run: openbook sync"),
                    )
    yield from ((name, _loss_in(document)) for name, document in known.items())


def _has_changed(document: StoredDocument) -> bool:
    return bool(document.digest) and not is_unchanged(document.name, document.version, document.digest)


def _files_under(name: str) -> list[str]:
    if not Path(name).is_dir():
        return [name]
    found = zip(range(_MOST_IN_SKIPPED_FOLDER), Path(name).rglob("*"), strict=False)
    return [str(path) for _, path in found if path.is_file()]


def _skipped(name: str, reason: str) -> Diagnosis:
    return Diagnosis("skipped", f"{name} was skipped: {reason}.", f"Name it outright: openbook add {shell_word(name)}")


def _loss_in(document: StoredDocument) -> Diagnosis:
    name, problem = document.name, document.problem or ""
    if problem == LEFT_OUT:
        return Diagnosis("skipped", f"{name} is excluded.", f"Run: openbook exclude --undo {shell_word(name)}")
    if document.is_skipped and problem in (KEY_FILE, OWN_OUTPUT):
        return Diagnosis("skipped", f"{name} was skipped: {problem}.", "Copy what is no secret into a document.")
    if document.is_skipped:
        return Diagnosis("skipped", f"{name} was skipped: {problem}.", "Save its text in a format that openbook reads.")
    if "openbook[ocr]" in problem:
        cause, _, remedy = problem.partition("; ")
        return Diagnosis("scanned", f"{name} {cause}.", remedy[:1].upper() + remedy[1:])
    if problem not in ("", "has no text", HAS_KEY):
        return Diagnosis("unreadable", f"{name} {problem}.", "Mend the file or save it anew, and run: openbook sync")
    return Diagnosis(
        "reading",
        f"{name} holds it, but it is not in what was read of that file.",
        f"See what was read with `openbook show {shell_word(name)}`, and move the text into the document's body.",
    )


def _holds(name: str, expected: Expected) -> bool:
    with suppress(OSError, ReadError, ValueError, RuntimeError, zipfile.BadZipFile):
        if Path(name).is_absolute() and Path(name).stat().st_size <= _LARGEST:
            data = read_file(name)[0]
            # A report repeats what was expected, and is no evidence of it. Nor may guesses at a key be confirmed.
            text = "" if kind_of_output(data) else blanked(_raw_text(data))
            stretches = (
                text[start : start + _STRETCH + 3 * len(expected.text)] for start in range(0, len(text), _STRETCH)
            )
            return any(expected.share_in(stretch) >= ENOUGH for stretch in stretches)
    return False


def _raw_text(data: bytes) -> str:
    """All the text in a file, with what its reader leaves out: comments, menus, headers and hidden parts."""
    if data.startswith(b"%PDF"):
        return plain_text(data)
    if data.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        parts = (part for part in archive.namelist()[:2000] if part.endswith((".xml", "html", ".md", ".txt")))
        text, room = "", _LARGEST
        for part in parts:
            room -= len(raw := archive.open(part).read(room))
            text += re.sub(r"<[^<>]*>", "", re.sub(r"</(?:\w+:)?(?:p|si|c|td|li)>", " ", decode(raw)))
        return text
    return re.sub(r"</?\w+>", "", decode(data))
