"""Where a file's content came from. A restricted file stays restricted when it is renamed or copied."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from os.path import lexists
from pathlib import PurePath

from openbook.records import Passage
from openbook.sources.folder import inode_of
from openbook.store import StoredDocument, View
from openbook.store.protocol import Known, Locks

_SAMPLE = 40  # passages


class Lineage:
    def __init__(self, vanished: Mapping[str, Known]) -> None:
        self._vanished = vanished
        self._written: dict[str, list[StoredDocument]] = defaultdict(list)
        self._by_trait: dict[str | None, list[str]] = defaultdict(list)
        for name, known in vanished.items():
            self._by_trait[inode_of(known.version)].append(name)
            self._by_trait[PurePath(name).name].append(name)
        self._taken: set[str] = set()

    def note(self, document: StoredDocument) -> None:
        """This sync's own documents may not be committed yet."""
        if len(written := self._written[document.digest]) < _SAMPLE:
            written.append(document)

    def twins(self, view: View, document: StoredDocument) -> list[StoredDocument]:
        """The other documents with the same bytes."""
        found = [*view.documents(digest=document.digest), *self._written.get(document.digest, ())]
        return [twin for twin in found if twin.name != document.name]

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
        former: StoredDocument | None,
        *,
        is_new_source: bool,
    ) -> Locks:
        """To add a source is to say that what it holds may be seen, so only a move restricts a new source's file."""
        if former:
            return former.locks
        if is_new_source:
            twins = [twin for twin in twins if twin.version and not lexists(twin.name)]
        if twins:
            return min((twin.locks for twin in twins), key=len)
        locks = view.locks_of_removed(document.digest)
        if locks or is_new_source:
            return locks
        return self._of_edited_move(view, document, passages) or _of_edited_copy(view, passages)

    def _of_edited_move(self, view: View, document: StoredDocument, passages: Sequence[Passage]) -> Locks:
        traits = filter(None, (inode_of(document.version), PurePath(document.name).name))
        for name in (name for trait in traits for name in self._by_trait.get(trait, ())[:_SAMPLE]):
            # A file system soon gives a deleted file's inode to a new one, so the text must agree too.
            if (old := view.document(name)) and old.locks:
                before, now = (
                    _word_pairs(s.passage for s in view.passages_of(name, 0, _SAMPLE)),
                    _word_pairs(passages[:_SAMPLE]),
                )
                if len(before & now) >= max(1, min(len(before), len(now)) / 2):
                    return old.locks
        return ()


def _of_edited_copy(view: View, passages: Sequence[Passage]) -> Locks:
    """If most of the text stands only in restricted documents, the restrictions of those."""
    sample = passages[:: max(1, len(passages) // _SAMPLE)]
    share: dict[Locks, int] = defaultdict(int)
    for passage, holders in zip(sample, view.holders(sample), strict=True):
        share[min((holder.locks for holder in holders), key=len, default=())] += len(passage.text)
    is_mostly_restricted = share.pop((), 0) <= sum(share.values())
    return tuple(sorted({group for locks in share for group in locks})) if is_mostly_restricted else ()


def _word_pairs(passages: Iterable[Passage]) -> set[tuple[str, str]]:
    words = " ".join(passage.text for passage in passages).split()
    return set(pairwise(words))
