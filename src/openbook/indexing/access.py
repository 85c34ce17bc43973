"""Changes the access rules and the exclusions, and the labels of the documents with them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from openbook.access import imprints
from openbook.access.rules import EXCLUDED, Rules, lies_under
from openbook.indexing.labels import LEFT_OUT, Labeller
from openbook.indexing.turns import text_turn
from openbook.records import Rule
from openbook.store import Store, StoredDocument, View, Writer
from openbook.store.protocol import Group


def allow(store: Store, path: str, principals: Group | None, *, reset: bool) -> None:
    with _changing_rules(store) as (view, writer, labeller):
        set_rule(view, writer, labeller.rules, path, principals, reset=reset)
        # The owner's word is a rule, which a new version cannot undo. It takes the place of the uploader's.
        if (document := view.document(path)) and not document.source:
            writer.describe(labeller.labelled(replace(document, allow=None)))
            relabel(view, writer, labeller, (other for other in view.documents() if other.name != path))
        else:
            relabel(view, writer, labeller)


def exclude(store: Store, path: str) -> list[str]:
    """Returns the documents whose text has gone."""
    with _changing_rules(store) as (view, writer, labeller):
        labeller.rules.add(new := [Rule(path, EXCLUDED, is_exact=view.document(path) is not None)])
        writer.save_rules(new)
        return [document.name for document in relabel(view, writer, labeller) if document.problem == LEFT_OUT]


def restore(store: Store, path: str) -> None:
    """The next sync reads the documents again."""
    with _changing_rules(store) as (view, writer, labeller):
        lift_exclusions(view, writer, labeller.rules, [r for r in labeller.rules if lies_under(r.path, path)])
        relabel(view, writer, labeller)


@contextmanager
def _changing_rules(store: Store) -> Iterator[tuple[View, Writer, Labeller]]:
    with text_turn(store):
        imprints.fill_in(store)
        with store.view() as view, store.write() as writer:
            yield view, writer, labeller_of(view)


def labeller_of(view: View) -> Labeller:
    return Labeller(view.sources(), Rules(view.rules()))


def set_rule(view: View, writer: Writer, rules: Rules, path: str, principals: Group | None, *, reset: bool) -> None:
    reached = (rule for rule in rules if lies_under(rule.path, path)) if reset else rules.at(path)
    old = [rule for rule in reached if rule.principals != EXCLUDED]
    new = [] if principals is None else [Rule(path, principals, is_exact=bool(view.put_among([path])))]
    rules.remove(old)
    rules.add(new)
    writer.delete_rules(old)
    writer.save_rules(new)
    writer.save_folders(imprints.identities([path] if new else []))
    imprints.change_removed(view, writer, rules, [rule for rule in old if not rule.inherited], principals)


def lift_exclusions(view: View, writer: Writer, rules: Rules, among: Iterable[Rule]) -> None:
    lifted = [rule for rule in among if rule.principals == EXCLUDED]
    rules.remove(lifted)
    writer.delete_rules(lifted)
    imprints.change_removed(view, writer, rules, lifted, None)


def relabel(
    view: View, writer: Writer, labeller: Labeller, documents: Iterable[StoredDocument] | None = None
) -> list[StoredDocument]:
    """Of these documents, or of all. Returns those that have changed."""
    pairs = ((old, labeller.labelled(old)) for old in (view.documents() if documents is None else documents))
    changed = [(old, new) for old, new in pairs if new != old]
    save_labels(view, writer, labeller.rules, changed)
    return [new for _, new in changed]


def save_labels(
    view: View, writer: Writer, rules: Rules, changes: Sequence[tuple[StoredDocument, StoredDocument]]
) -> None:
    """Each is a document before and after a change that leaves its bytes as they were."""
    locked = [
        new for old, new in changes if (old.locks or new.locks) and (old.locks, old.version) != (new.locks, new.version)
    ]
    imprints.renew(view, writer, rules, locked)
    for old, new in changes:
        if old.passages and not new.passages:
            writer.replace(new, [])
        else:
            writer.describe(new)
