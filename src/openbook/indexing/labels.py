"""What a document is labelled with: the metadata that filters see, and the locks that callers must open."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePath

from openbook.access.rules import EXCLUDED, Rules
from openbook.records import Metadata
from openbook.sources.folder import is_within
from openbook.store import SourceRecord, StoredDocument

LEFT_OUT = "removed from the index; `openbook exclude --undo` brings it back"


class Labeller:
    def __init__(self, sources: Iterable[SourceRecord], rules: Rules) -> None:
        self._sources = {source.location: source for source in sorted(sources, key=lambda s: len(s.location))}
        self.rules = rules

    def labelled(self, document: StoredDocument) -> StoredDocument:
        """An excluded document keeps only its name, and what tells whether it has changed."""
        d, locks = document, self.rules.locks(document.name, document.source)
        if EXCLUDED in locks and not d.source:  # The index may be its only copy.
            locks = tuple(group for group in locks if group != EXCLUDED)
        if d.allow is not None:
            locks = tuple(sorted({*locks, d.allow}))
        if EXCLUDED in locks:
            kept = StoredDocument(d.name, d.source, d.version, d.digest, d.recipe, d.reader, allow=d.allow)
            return replace(kept, locks=locks, problem=LEFT_OUT, is_skipped=True)
        if d.problem == LEFT_OUT:  # Without a recipe it is read again.
            document = replace(document, recipe="")
        return replace(document, metadata=self._metadata(document), locks=locks)

    def _metadata(self, document: StoredDocument) -> Metadata:
        """What a person said outranks what the document says, which outranks what was observed of it."""
        source = self._sources.get(document.source or "")
        observed = {"title": document.title, "language": document.language}
        if source and source.is_local:
            file = PurePath(document.name)
            observed |= {"name": file.name, "extension": file.suffix.removeprefix(".").lower()}
            covering = (
                s.metadata for s in self._sources.values() if s.is_local and is_within(document.name, s.location)
            )
            layers = [observed, document.given_metadata, document.content_metadata, *covering]
        else:
            layers = [observed, document.content_metadata, source.metadata if source else {}, document.given_metadata]
        return {key: value for layer in layers for key, value in layer.items() if value != "" and key != "path"}
