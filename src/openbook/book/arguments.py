"""Checks what callers pass, and puts it into the form that the stages use."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from openbook.configuration import suggestion
from openbook.errors import NotFoundError, UsageError
from openbook.models.chat import Message
from openbook.paths import resolved
from openbook.records import Metadata
from openbook.store import Scope, Store
from openbook.store.filters import Where, parse_where
from openbook.store.globs import glob_regex
from openbook.store.opening import is_database
from openbook.store.values import clean_metadata, valid_text

StrPath = str | os.PathLike[str]
Principals = Iterable[str] | str | None
History = Iterable[Mapping[str, Any]] | None
_ROLES = ("user", "assistant", "system", "developer", "tool")
_MOST_TURNS = 20
_LONGEST_CLAIM = 5000
_MOST_EVIDENCE = 2_000_000


def real_path(path: StrPath) -> str:
    name = os.fspath(path)
    if not name or valid_text(name) != name:
        raise UsageError(f"{name!r} is not a valid path.")
    return resolved(os.path.expanduser(name))  # noqa: PTH111


def index_location(given: StrPath) -> str:
    return os.fspath(given) if is_database(os.fspath(given)) else real_path(given)


def existing_path(path: StrPath) -> str:
    if not os.path.exists(real := real_path(path)):  # noqa: PTH110
        raise NotFoundError(f"{os.fspath(path)} does not exist.")
    return real


def principals_from(given: Principals) -> tuple[str, ...] | None:
    if given is None:
        return None
    names = [given] if isinstance(given, str) else list(given)
    if not all(isinstance(name, str) and name.strip() and name.isprintable() for name in names):
        raise UsageError(f"A principal is a name such as group:support; {names!r} holds something else.")
    return tuple(sorted(set(names)))


def readers_from(given: Principals) -> tuple[str, ...] | None:
    """The principals of a rule."""
    names = principals_from(given)
    if listed := next((name for name in names or () if re.search(r":.*[,;] ?\w+:|^\s|\s$", name)), None):
        raise UsageError(f"{listed!r} would be one principal, which nobody has. Give each by itself, without spaces.")
    return names


def metadata_from(given: Mapping[str, Any] | None) -> Metadata | None:
    if given is None:
        return None
    metadata = clean_metadata(given)
    if "path" in metadata or "" in metadata:
        raise UsageError("A metadata key can be neither empty nor `path`, which stands for the document's own name.")
    return metadata


def text_from(given: str) -> str:
    if not isinstance(given, str):
        raise UsageError(f"A question or claim must be text, not {type(given).__name__}.")
    return valid_text(given)


def claim_from(given: str) -> str:
    if not text_from(given).strip() or len(given) > _LONGEST_CLAIM:
        raise UsageError(f"A claim must have 1 to {_LONGEST_CLAIM:,} characters, not {len(given.strip()):,}.")
    return text_from(given)


def evidence_from(given: Iterable[str] | str) -> list[str]:
    texts = [given] if isinstance(given, str) else list(given)
    if not all(isinstance(text, str) for text in texts):
        raise UsageError("The evidence must be a list of texts, such as [hit.text for hit in hits].")
    if (size := sum(map(len, texts))) > _MOST_EVIDENCE:
        raise UsageError(f"The evidence has {size:,} characters, over the limit of {_MOST_EVIDENCE:,}.")
    return list(map(valid_text, texts))


def history_from(given: History) -> list[Message]:
    """The last turns of the user and the assistant. A system or tool message is no part of what was asked."""
    turns: list[Message] = []
    for turn in given or ():
        if not isinstance(turn, Mapping) or turn.get("role") not in _ROLES:
            raise UsageError('Each turn of a history is like {"role": "user" or "assistant", "content": "..."}.')
        if turn["role"] in _ROLES[:2]:
            if not isinstance(turn.get("content"), str):
                raise UsageError(f"A turn's content must be text, not {type(turn.get('content')).__name__}.")
            turns += [{"role": turn["role"], "content": text_from(turn["content"])}] if turn["content"].strip() else []
    return turns[-_MOST_TURNS:]


def document_id(given: str) -> str:
    if not isinstance(given, str) or not given.strip() or not given.isprintable():
        raise UsageError(f"A document's id must be one line of printable text, not {given!r}.")
    return given


def scope_from(store: Store, where: Where, principals: Principals) -> Scope:
    names = principals_from(principals)
    scope = Scope(None if names is None else frozenset(names))
    conditions = parse_where(where)
    if keys := {condition.key for condition in conditions} - {"path"}:
        with store.view(scope) as view:
            known = sorted({*view.metadata_keys(), "path"})
        if unknown := sorted(keys.difference(known)):
            guess = suggestion(unknown[0], known)
            raise UsageError(f"No document has the key {unknown[0]!r}.{guess} The keys are: {', '.join(known)}.")
    anchored = (replace(c, values=tuple(map(anchored_glob, c.values))) if c.key == "path" else c for c in conditions)
    return replace(scope, conditions=tuple(anchored))


def anchored_glob(pattern: str) -> str:
    is_anchored = pattern.replace(os.sep, "/").startswith(("./", "../", "~")) or Path(pattern).is_absolute()
    glob_regex(pattern := real_path(pattern) if is_anchored else pattern)  # It refuses a bad one.
    return pattern
