"""Where a file's content came from. A restricted file stays restricted when it is renamed or copied."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from os.path import lexists
from pathlib import PurePath

from openbook.language.query import term_groups
from openbook.records import Passage
from openbook.sources.folder import inode_of
from openbook.store import Stored, StoredDocument, View
from openbook.store.protocol import Known, Locks

_MOST_TWINS = 40
_SAMPLED_PASSAGES = 5
_SEARCHED_WORDS = 30
_SEARCHED, _NEAREST = 50, 3  # passages
# The share of its pairs of words that a passage has in common with the one that it is an edit of.
_ALIKE, _ALIKE_IN_RELATED_FILE = 0.8, 0.5
_TELLING_WORDS = 25  # Shorter passages are often alike by chance, or by a template.


class Lineage:
    def __init__(self, vanished: Mapping[str, Known]) -> None:
        self._vanished = vanished
        self._written: dict[str, list[StoredDocument]] = defaultdict(list)
        self._former_digests: dict[str, str] = {}
        self._taken: set[str] = set()
        self._has_restricted_gone: bool | None = None

    def note(self, document: StoredDocument, before: StoredDocument | None) -> None:
        """This sync's own documents may not be committed yet."""
        if len(written := self._written[document.digest]) < _MOST_TWINS:
            written.append(document)
        if before:
            self._former_digests[document.name] = before.digest

    def twins(self, view: View, document: StoredDocument, before: StoredDocument | None) -> list[StoredDocument]:
        """The other documents that its bytes may have come from. Two that changed in step are no news to each other."""
        found = [*view.documents(digest=document.digest), *self._written.get(document.digest, ())]
        others = (twin for twin in found if twin.source and twin.name != document.name)
        return [twin for twin in others if not before or self._former_digests.get(twin.name) != before.digest]

    def former_name(self, document: StoredDocument, twins: Iterable[StoredDocument]) -> StoredDocument | None:
        """The vanished twin that this document is a rename of. Each is given out once."""
        gone = [twin for twin in twins if twin.name in self._vanished and twin.name not in self._taken]
        inode, file = inode_of(document.version), PurePath(document.name).name
        former = min(gone, key=lambda t: (inode_of(t.version) != inode, PurePath(t.name).name != file), default=None)
        if former:
            self._taken.add(former.name)
        return former

    def inherited_locks(
        self,
        view: View,
        document: StoredDocument,
        passages: Sequence[Passage],
        twins: Sequence[StoredDocument],
        *,
        is_new_source: bool,
    ) -> Locks:
        """To add a source is to say that what it holds may be seen, so only a move restricts a new source's file."""
        if twins := [twin for twin in twins if not is_new_source or _is_gone(twin)]:
            return min((twin.locks for twin in twins), key=len)
        if locks := view.removed_locks(document.digest).get(document.digest):
            return locks
        if is_new_source and self._has_restricted_gone is None:
            self._has_restricted_gone = any(known.locks and _is_gone(known) for known in view.documents())
        if is_new_source and not self._has_restricted_gone:
            return ()
        return _locks_of_original(view, document, passages, must_be_gone=is_new_source)


def _is_gone(document: StoredDocument) -> bool:
    return PurePath(document.name).is_absolute() and not lexists(document.name)


def _locks_of_original(
    view: View, document: StoredDocument, passages: Sequence[Passage], *, must_be_gone: bool
) -> Locks:
    """If most of an edited file's text stands only in restricted documents, the restrictions of those."""
    share: dict[Locks, int] = defaultdict(int)
    for passage in passages[:: -(-len(passages) // _SAMPLED_PASSAGES) or 1]:
        origins = (found.document for found in _similar(view, passage) if _is_origin(found, passage, document))
        locks = [origin.locks for origin in origins if origin.source and (not must_be_gone or _is_gone(origin))]
        share[min(locks, key=len, default=())] += len(passage.text)
    is_mostly_restricted = share.pop((), 0) <= sum(share.values())
    return tuple(sorted({group for locks in share for group in locks})) if is_mostly_restricted else ()


def _similar(view: View, passage: Passage) -> list[Stored]:
    words = passage.text.split()
    sample = " ".join(words[:: len(words) // _SEARCHED_WORDS + 1])
    found = view.passages([match.id for match in view.match_words(term_groups(sample, view.languages()), _SEARCHED)])
    # Only a source's file can be an origin, and uploads of the same text must not crowd it out.
    ids = [stored.id for stored in (*found[:_NEAREST], *[each for each in found if each.document.source][:_NEAREST])]
    return [*view.passages(ids), *(copy for found in view.copies(ids, _MOST_TWINS).values() for copy in found)]


def _is_origin(found: Stored, passage: Passage, document: StoredDocument) -> bool:
    words, other = passage.text.split(), found.document
    new, old = set(pairwise(words)), set(pairwise(found.passage.text.split()))
    common = len(new & old) / max(1, min(len(new), len(old)))
    is_moved = _is_gone(other) and inode_of(other.version) == inode_of(document.version)
    if is_moved or PurePath(other.name).name == PurePath(document.name).name:
        return common >= _ALIKE_IN_RELATED_FILE
    return passage.text == found.passage.text or (min(len(new), len(old)) >= _TELLING_WORDS and common >= _ALIKE)
