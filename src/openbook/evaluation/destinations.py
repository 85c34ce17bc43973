"""Sees to it, before the work starts, that what will be written destroys nothing."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import permutations
from pathlib import Path

from openbook.configuration import find_index
from openbook.errors import UsageError
from openbook.readers.own_output import kind_of_output
from openbook.settings import INDEX_FILE

_NAMES = {"report": "report", "triples": "export"}
_NUMBERED_RUN = re.compile(r"\d{4}-\d\d-\d\d-\d+")
_LONGEST_LINE = 1_000_000


def check_outputs(
    outputs: Mapping[str, Path], index: str | None, questions: str | None, runs: Path, run_name: str | None
) -> None:
    """`outputs` are by their kind. Only an earlier one of the same kind is replaced, which spares all documents."""
    files = {kind: file for kind, file in outputs.items() if file.is_file() or not file.exists()}  # Not /dev/stdout.
    for kind, file in files.items():
        check_is_outside_index(file, index)
        if questions and _is_within(Path(questions).expanduser(), file):
            raise UsageError(f"{file} is the set of questions. Name another file for the {_NAMES[kind]}.")
        names = [run_name] if run_name else _NUMBERED_RUN.findall(Path(os.path.realpath(file)).stem)
        if any(_is_within(place, file) for place in (runs, *(runs / f"{name}.jsonl" for name in names))):
            raise UsageError(f"{file} is where runs are saved. Name another file for the {_NAMES[kind]}.")
        if file.exists() and not _may_replace(file, kind):
            raise UsageError(f"{file} exists, and is not an earlier {_NAMES[kind]}. Name another file, or delete it.")
    for one, other in permutations(files.values(), 2):
        if _is_within(one, other):
            raise UsageError(f"The report and the export would both be written to {other}. Name two files.")


def check_is_outside_index(file: Path, index: str | None) -> None:
    folder = Path(index or find_index()).expanduser()
    if _is_within(file, folder) or (Path(os.path.realpath(file)).parent / INDEX_FILE).exists():
        raise UsageError(f"{file} is in an index's own folder. Name a file outside it.")


def _may_replace(file: Path, kind: str) -> bool:
    with suppress(OSError), file.open("rb") as opened:
        first_line = opened.readline(_LONGEST_LINE)
        return not first_line or kind_of_output(first_line) == kind
    return False


def _is_within(path: Path, place: Path) -> bool:
    """Or is that place. Case is left aside, since many disks do so, and a file that is not there yet cannot tell."""
    with suppress(OSError):
        if path.samefile(place):
            return True
    inner, outer = (Path(os.path.realpath(each).casefold()) for each in (path, place))
    return inner.is_relative_to(outer)
