"""Tells the owner where a rule does less, or more, than they may think."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from openbook.access.rules import EXCLUDED, Rules, glob_covers, is_glob, lacking, lies_under
from openbook.records import Rule
from openbook.store import StoredDocument, View

_MOST_NAMED = 3


def covers(path: str, document: StoredDocument) -> bool:
    name = document.name
    return path == document.source or lies_under(name, path) or (is_glob(path) and glob_covers(path, name))


def on_idle_rules(view: View, rules: Sequence[Rule]) -> list[str]:
    names = view.names() if rules else []
    used = {source for source, count in view.document_counts().items() if count} if rules else set()
    idle = sorted(path for path in {rule.path for rule in rules} - used if not _covers_any(path, names))
    return [f"The rule on {path} covers no document." for path in idle]


def _covers_any(path: str, names: Sequence[str]) -> bool:
    starts = (bisect_left(names, path + separator) for separator in ("", "/", "\\", "#", "?"))
    if any(at < len(names) and lies_under(names[at], path) for at in starts):
        return True
    return is_glob(path) and any(glob_covers(path, name) for name in names)


def on_change(view: View, path: str, principals: tuple[str, ...] | None) -> list[str]:
    """After the rule on this path has been set or lifted."""
    documents, rules = view.documents(), Rules(view.rules())
    covered = [document for document in documents if covers(path, document)]
    if not covered:
        return [f"No document matches {path}, so this rule restricts nothing yet."] if principals is not None else []
    wanted = () if principals is None else (principals,)
    others = {rule for d in covered for rule in rules.covering(d.name, d.source) if lacking(wanted, (rule.principals,))}
    notes = []
    if paths := {rule.path for rule in others if rule.principals != EXCLUDED}:
        remedy = " --reset lifts those too." if all(lies_under(other, path) for other in paths) else ""
        notes.append(f"A reader must still meet the rule on {_listed(paths)}.{remedy}")
    if by_source := [d.name for d in covered if d.allow is not None and lacking(wanted, (d.allow,))]:
        notes.append(f"A reader must still be allowed by the source or uploader of {_listed(by_source)}.")
    digests = {document.digest for document in covered if document.passages}
    if wanted and (twins := [d.name for d in documents if d.digest in digests and not d.locks]):
        notes.append(f"Everyone can still read the same text in {_listed(twins)}.")
    return notes


def on_exclusion(view: View, excluded: Iterable[StoredDocument]) -> list[str]:
    digests = {document.digest for document in excluded if document.passages}
    twins = [twin.name for digest in digests for twin in view.documents(digest=digest) if twin.passages]
    return [f"The same text stays in {_listed(twins)}."] if twins else []


def _listed(names: Iterable[str]) -> str:
    ordered = sorted(names)
    more = f" and {len(ordered) - _MOST_NAMED:,} more" if len(ordered) > _MOST_NAMED else ""
    return ", ".join(ordered[:_MOST_NAMED]) + more
