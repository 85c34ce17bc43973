"""Changes the access rules, and the labels of the documents with them."""

from dataclasses import replace

from openbook.indexing.labels import Labeller
from openbook.indexing.turns import text_turn
from openbook.records import Rule
from openbook.sources.folder import is_within
from openbook.store import Store, View, Writer


def allow(store: Store, path: str, principals: tuple[str, ...] | None, *, reset: bool) -> None:
    with text_turn(store), store.view() as view, store.write() as writer:
        rules = view.rules()
        if reset:
            writer.delete_rules(rule for rule in rules if is_within(rule.path, path))
            rules = [rule for rule in rules if not is_within(rule.path, path)]
        if (document := view.document(path)) and not document.source:
            writer.describe(Labeller(view.sources(), rules).labelled(replace(document, allow=principals)))
        else:
            relabel(view, writer, Labeller(view.sources(), set_rule(writer, rules, path, principals)))


def labeller_of(view: View) -> Labeller:
    return Labeller(view.sources(), view.rules())


def set_rule(writer: Writer, rules: list[Rule], path: str, principals: tuple[str, ...] | None) -> list[Rule]:
    new = [] if principals is None else [Rule(path, principals)]
    writer.delete_rules(rule for rule in rules if rule.path == path)
    writer.save_rules(new)
    return [rule for rule in rules if rule.path != path] + new


def relabel(view: View, writer: Writer, labeller: Labeller) -> None:
    for document in view.documents():
        if (labelled := labeller.labelled(document)) != document:
            writer.describe(labelled)
