"""Carries rules to where their folders and files have been moved, before any file is read.

So a file that was written in a restricted folder stays restricted, even if the folder has moved since.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from os.path import lexists

from openbook.access.imprints import identities, parent_of
from openbook.access.rules import Rules, glob_covers, is_glob, lacking, lies_under, places_of
from openbook.records import Move, Rule
from openbook.sources.folder import facts_of, inode_of, is_same_file
from openbook.store import View
from openbook.store.protocol import Imprint, Known


@dataclass
class Carried:
    added: list[Rule] = field(default_factory=list)
    dropped: list[Rule] = field(default_factory=list)
    folders: dict[str, str] = field(default_factory=dict)
    """The new names of those that moved, by identity."""
    earlier_selves: dict[str, Imprint] = field(default_factory=dict)
    """By the new name of each file that moved."""


def follow_moves(
    view: View,
    rules: Rules,
    imprints: Sequence[Imprint],
    changed: Mapping[str, Known],
    known: Mapping[str, Known],
    vanished: Collection[str],
    digest_of: Callable[[str], str],
) -> Carried:
    """`changed` is what the scan found to be new or edited, and `known` what the index holds. `rules` is changed."""
    by_folder: dict[str, list[str]] = defaultdict(list)
    for name in changed:
        by_folder[parent_of(name)].append(name)
    present = identities({above for folder in by_folder for above in _upward(folder)})
    recorded = view.folders(present)
    carried = Carried(folders={key: present[key] for key, name in recorded.items() if name != present[key]})
    moved = [Move(recorded[key], name) for key, name in carried.folders.items()]
    ordered, arrived = sorted(known), sorted(changed)
    copied = _copied_folders(view, imprints, by_folder, changed, ordered, vanished, digest_of)

    before = Rules(rules)
    left = {move.old for move in moved}
    carried.dropped = [
        rule
        for rule in before
        if rule.inherited and left.intersection(places_of(rule.path)) and (names := _under(rule.path, ordered))
        if all(name in vanished or name in changed for name in names)
    ]
    rules.remove(carried.dropped)
    # The outermost first, so that one rule serves all the folders within it.
    for move in sorted({*moved, *copied}, key=lambda move: (len(move.new), move.new, move.old)):
        carried.added += _carry(move, before, rules, _under(move.new, arrived))

    inodes = {name: inode_of(version) for name, (_, version, _) in changed.items()}
    replaced = [name for name in changed if name not in known or inode_of(known[name].version) != inodes[name]]
    by_inode: dict[str | None, list[Imprint]] = defaultdict(list)
    for imprint in imprints if replaced else ():
        by_inode[inode_of(imprint.version)].append(imprint)
    for name in replaced:
        source, version, _ = changed[name]
        for imprint in by_inode.get(inode_of(version), ()):
            if imprint.name != name and imprint.locks and is_same_file(name, version, imprint.version):
                carried.added += rules.inherit(name, source, imprint.locks, imprint.name or "")
                if imprint.name is None or imprint.name in vanished:
                    carried.earlier_selves[name] = imprint
    return carried


def _carry(move: Move, before: Rules, rules: Rules, files: Sequence[str]) -> list[Rule]:
    old, new = move.old, move.new
    added = rules.inherit(new, None, before.locks(f"{old}/"), old, is_exact=False)
    for rule in before:
        if rule.path != old and lies_under(rule.path, old) and rule not in before.globs:
            path = new + rule.path.removeprefix(old)
            if _under(path, files) or lexists(path):
                added += rules.inherit(path, None, (rule.principals,), rule.path, is_exact=rule.is_exact)
    for glob, name in product(before.globs, files):
        if lacking(rules.locks(name), (glob.principals,)) and glob_covers(glob.path, old + name.removeprefix(new)):
            ending = glob.path.replace("\\", "/").rpartition("/")[2]
            path = f"{parent_of(name)}/{ending}" if is_glob(ending) else name
            rules.add(carried := [Rule(path, glob.principals, True, glob.path, is_exact=path == name)])
            added += carried
    return added


def _copied_folders(
    view: View,
    imprints: Sequence[Imprint],
    by_folder: Mapping[str, list[str]],
    changed: Mapping[str, Known],
    known: Sequence[str],
    vanished: Collection[str],
    digest_of: Callable[[str], str],
) -> list[Move]:
    """New folders that hold a restricted folder's files, as after a copy, or a move to another disk or in a bucket."""
    originals: dict[tuple[str, int | None], list[Imprint]] = defaultdict(list)
    is_new = {folder: not _under(folder, known) for folder in {above for own in by_folder for above in _upward(own)}}
    for imprint in imprints if any(is_new.values()) else ():
        if imprint.name:
            originals[_last_part(imprint.name), _size(imprint.version)].append(imprint)
    matched: Counter[Move] = Counter()
    for name in (name for folder, names in by_folder.items() if is_new.get(folder) for name in names):
        sizes = {_size(changed[name].version), None}
        namesakes = [imprint for size in sizes for imprint in originals.get((_last_part(name), size), ())]
        if namesakes and (digest := digest_of(name)):
            twins = [imprint for imprint in namesakes if imprint.digest == digest]
            if twins and all(document.locks or not document.source for document in view.documents(digest=digest)):
                matched.update(move for twin in twins for move in _folders_between(twin.name or "", name, is_new))

    def is_whole(move: Move, count: int) -> bool:
        names = _under(move.old, known)
        has_left = all(name in vanished for name in names) and not lexists(move.old)
        return has_left or (count > 1 and 2 * count >= len(names))

    return [move for move, count in matched.items() if is_whole(move, count)]


def _folders_between(old: str, new: str, is_new: Mapping[str, bool]) -> Iterator[Move]:
    """From hr/2024/pay.md to people/2024/pay.md, both hr/2024 and hr may have moved."""
    while _last_part(old) == _last_part(new) and is_new.get(parent_of(new)):
        yield Move(old := parent_of(old), new := parent_of(new))


def _upward(folder: str) -> Iterator[str]:
    while folder and not folder.endswith(":/"):
        yield folder
        folder = parent_of(folder)


def _size(version: str | None) -> int | None:
    """None where the version does not tell it."""
    return facts.size if (facts := facts_of(version)) else None


def _last_part(name: str) -> str:
    return name[len(parent_of(name)) :]


def _under(path: str, ordered: Sequence[str]) -> list[str]:
    """The path itself, and what follows it with a slash of either kind."""
    bounds = (("", "\0"), ("/", "0"), ("\\", "]"))
    return [
        name for a, b in bounds for name in ordered[bisect_left(ordered, path + a) : bisect_left(ordered, path + b)]
    ]


def later_copies(
    rules: Rules, changed: Mapping[str, Known], known: Collection[str], digest_of: Callable[[str], str]
) -> set[str]:
    """More restricted files that got their bytes after a known file was edited to the same ones."""
    by_size: dict[int, list[tuple[int, str]]] = defaultdict(list)
    for name, (_, version, _) in changed.items():
        if facts := facts_of(version):
            by_size[facts.size].append((facts.modified, name))
    found = set()
    for (modified, first), *others in (sorted(files) for files in by_size.values() if len(files) > 1):
        if first in known and modified < others[0][0]:
            stricter = (name for _, name in others if lacking(rules.locks(first), rules.locks(name)))
            found |= {name for name in stricter if digest_of(name) == digest_of(first)}
    return found
