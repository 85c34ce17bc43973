"""Keeps what a restricted document is known again by, wherever it turns up: hashes, and no text."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from openbook.access.phrases import Phrases, among, distinct, unpacked
from openbook.access.rules import HELD, Rules, is_glob, places_of
from openbook.paths import folder_identity
from openbook.records import Passage, Rule
from openbook.sources.folder import digest_of
from openbook.store import Store, StoredDocument, View, Writer
from openbook.store.protocol import Group, Imprint, Locks


def place_of(name: str) -> str:
    """Hashes of the name and of each folder above it: a removed file's name may tell as much as its text."""
    return " ".join(dict.fromkeys(map(_hash_of, places_of(name))))


@lru_cache(10_000)
def _hash_of(path: str) -> str:
    return digest_of(path.rstrip("/\\").encode())[:12]


def imprint_of(document: StoredDocument, locks: Locks, phrases: Phrases) -> Imprint:
    # A held document may be wholly innocent, so it must not bring others under doubt.
    has_text = locks != (HELD,) and len(phrases.in_order)
    ends = (int(phrases.in_order[0]), int(phrases.in_order[-1])) if has_text else (0, 0)
    hashes = phrases.distinct.tobytes() if has_text else b""
    return Imprint(document.name, place_of(document.name), document.digest, document.version, locks, ends, hashes)


def succeeding(new: Imprint, earlier: Iterable[Imprint]) -> Imprint:
    """What has been edited out of a document stays known."""
    if not (parts := [unpacked(packed) for old in earlier for packed in (old.hashes, old.former) if packed]):
        return new
    known = distinct(*parts)
    return new._replace(former=known[~among(known, unpacked(new.hashes))].tobytes())


def stored_passages(view: View, name: str) -> list[Passage]:
    return [stored.passage for stored in view.passages_of(name)]


def renew(view: View, writer: Writer, rules: Rules, documents: Sequence[StoredDocument]) -> None:
    """After the locks or the versions of these documents have changed, and their text has not."""
    documents = [document for document in documents if document.source]
    groups = {rule.principals for rule in rules} if documents else set()
    for document in documents:
        old, locks = view.imprint(document.name), rules.locks(document.name, document.source)
        if locks and old and old.hashes:
            writer.save_imprints([old._replace(locks=locks, version=document.version or old.version)])
        elif locks:
            new = imprint_of(document, locks, Phrases(stored_passages(view, document.name)))
            writer.save_imprints([succeeding(new, [old] if old else [])])
        elif old:
            writer.delete_imprints([old])
            # The owner has published the document, but not what was taken out of it before.
            if old.former and (still := tuple(group for group in old.locks if group in groups)):
                writer.save_imprints([Imprint(None, "", "", None, still, (0, 0), b"", old.former)])
    writer.save_folders(folders_around(rules, documents))


def fill_in(store: Store) -> None:
    """An index of format 1 has no hashes for its restricted documents until it is first written to."""
    with store.view() as view:
        if names := view.without_hashes():
            with store.write() as writer:
                renew(view, writer, Rules(view.rules()), list(filter(None, map(view.document, names))))


def change_removed(view: View, writer: Writer, rules: Rules, old: Sequence[Rule], new: Group | None) -> None:
    """A change to a rule also applies to what was removed from under it, and to copies that no other rule explains."""
    unused = {rule.principals for rule in old}.difference(rule.principals for rule in rules)
    staying = [(_hash_of(rule.path), rule.principals) for rule in rules if not rule.inherited]
    for imprint in view.imprints(removed=True) if old else ():
        places = set(imprint.place.split())
        lifted = unused | {rule.principals for rule in old if _hash_of(rule.path) in places}
        # Without its name, there is no telling whether a glob covered it.
        changed = lifted | {rule.principals for rule in old if is_glob(rule.path)}
        if changed.intersection(imprint.locks):
            kept = set(imprint.locks) - lifted.difference(group for place, group in staying if place in places)
            locks = tuple(sorted(kept if new is None else {*kept, new}))
            writer.delete_imprints([imprint])
            writer.save_imprints([imprint._replace(locks=locks)] if locks else [])


def folders_around(rules: Rules, documents: Iterable[StoredDocument]) -> dict[str, str]:
    """By identity: the folder of each restricted file, and the restricted ones above it."""
    folders = {parent_of(document.name) for document in documents if document.locks}
    above = {str(parent) for folder in folders for parent in Path(folder).parents}
    return identities(folders | {folder for folder in above if rules.covering(folder)})


def remember_folders(store: Store, rules: Rules) -> None:
    """A rule's folder may have been made anew, and hold no file yet."""
    if present := identities(rule.path for rule in rules if not rule.inherited):
        with store.view() as view:
            new = present.keys() - view.folders(present).keys()
        if new:
            with store.write() as writer:
                writer.save_folders({identity: present[identity] for identity in new})


def identities(folders: Iterable[str]) -> dict[str, str]:
    return {identity: folder for folder in folders if (identity := folder_identity(folder))}


def parent_of(name: str) -> str:
    return name[: max(name.rfind("/"), name.rfind("\\"), 0)]
