"""What an open index is made of: its store, its models and its settings."""

import copy
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Self

from openbook.answering import Pipeline
from openbook.answering.prompting import PROMPT, Prompt
from openbook.book import arguments, catalog
from openbook.book.arguments import Principals, StrPath
from openbook.book.freshness import FreshFiles, read_current
from openbook.chunking import Chunker, StructureChunker
from openbook.configuration import find_index, load_settings
from openbook.errors import MissingStageError, StoreError
from openbook.indexing import Indexer
from openbook.indexing.embedding import embed_for_a_moment
from openbook.indexing.preparing import Preparer
from openbook.indexing.workers import Readers, ReadingPool
from openbook.models import Embedder, Generator, Reranker, Verifier
from openbook.models.chat import ChatModel
from openbook.models.chat.protocol import ChatFunction
from openbook.models.choice import (
    chat_model_for,
    embedder_for,
    generator_for,
    reranker_for,
    stored_embedder,
    verifier_for,
)
from openbook.readers import FormatReader, Reader
from openbook.records import Progress
from openbook.retrieval import Retriever, Tuning
from openbook.settings import DEFAULT_EMBEDDER, DEFAULT_GENERATOR
from openbook.store import Scope, View
from openbook.store.filters import Where
from openbook.store.opening import open_store

QUESTION_WAITS = 2  # Seconds for another writer. After that, changed files are withheld instead.


def own_stages(reader: Reader | None, chunker: Chunker | None) -> str:
    """The names of those that are not the built-in ones."""
    chosen = (reader if type(reader) is not FormatReader else None, chunker)
    return " and ".join(type(stage).__qualname__ for stage in chosen if stage and stage != StructureChunker())


class OpenIndex:
    def __init__(
        self,
        index: StrPath | None = None,
        *,
        create: bool = True,
        replica: str | None = None,
        embedder: Embedder | str | None = None,
        reranker: Reranker | str | None = None,
        generator: Generator | str = DEFAULT_GENERATOR,
        verifier: Verifier | str | None = None,
        llm: ChatModel | ChatFunction | str | None = None,
        window: int | None = None,
        prompt: str | None = None,
        instructions: str | None = None,
        rewrite: str | None = None,
        strict: bool | None = None,
        log: bool | None = None,
        reader: Reader | None = None,
        chunker: Chunker | None = None,
        tuning: Tuning | None = None,
        progress: Callable[[Progress], None] | None = None,
    ) -> None:
        """What is left out comes from the settings. Without `embedder`, the index keeps the one it was built with."""
        self._settings = settings = load_settings(
            replica=replica, window=window, instructions=instructions, rewrite=rewrite, strict=strict, log=log
        )
        llm, verifier = settings.llm if llm is None else llm, verifier or settings.verifier
        self._model = chat_model_for(llm, settings.window) if llm else None
        self._verifier = None if verifier == "llm" else verifier_for(verifier)
        self._prompt = Prompt(prompt or PROMPT, settings.instructions)
        self._chosen_embedder = None if embedder is None else embedder_for(embedder)
        self._stored_embedder = embedder_for(DEFAULT_EMBEDDER)
        self._reranker, self._generator = reranker_for(reranker or settings.reranker), generator_for(generator)
        self._reader, self._chosen_chunker, self._chosen_tuning = reader or FormatReader(), chunker, tuning
        self._own_stages = own_stages(reader, chunker)
        self._catalog, self._is_trial = catalog.Catalog(), False
        self._fresh_files = FreshFiles()
        self._progress = progress or (lambda _: None)
        location = arguments.index_location(find_index() if index is None else index)
        self._store = open_store(location, create=create, replica=settings.replica)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.close()

    @property
    def location(self) -> str:
        return self._store.location

    @property
    def tuning(self) -> Tuning:
        """The one that was passed, or else the one that is saved with the index."""
        chosen = self._chosen_tuning
        if chosen and chosen.passage_size:
            return chosen
        saved = Tuning.from_saved(self._store.ledger.get("settings", "tuning") or {})
        return replace(chosen, passage_size=saved.passage_size) if chosen else saved

    def trial(
        self,
        index: StrPath | None = None,
        *,
        tuning: Tuning | None = None,
        reranker: Reranker | None = None,
        generator: Generator | None = None,
        llm: ChatModel | None = None,
    ) -> Self:
        """This book with some parts swapped. It logs nothing, and withholds a changed file instead of reading it.

        Close it only if it was given an index of its own.
        """
        twin = copy.copy(self)
        twin._settings, twin._is_trial = replace(self._settings, log=False), True
        twin._chosen_tuning, twin._model = tuning or self._chosen_tuning, llm or self._model
        twin._reranker, twin._generator = reranker or self._reranker, generator or self._generator
        if index is not None:
            twin._store = open_store(arguments.index_location(index), create=True)
        return twin

    @property
    def pipeline(self) -> Pipeline:
        """The stages and models that answer a question."""
        retriever = Retriever(self._embedder(), self._reranker, self.tuning)
        return Pipeline(retriever, self._generator, self._verifier, self._model, self._prompt, self._settings.rewrite)

    def _read[T](self, read: Callable[[View, Scope], T], where: Where, principals: Principals) -> T:
        def reread(names: set[str]) -> None:
            if not self._is_trial:
                self._indexer().reread(names, QUESTION_WAITS)
                embed_for_a_moment(self._store, self._embedder())

        if not self._is_trial and (changed := self._fresh_files.changed()):
            with suppress(StoreError):  # A file that is behind a hit is withheld then.
                reread(changed)
        return read_current(self._store, arguments.scope_from(self._store, where, principals), read, reread)

    def _embedder(self) -> Embedder:
        if self._chosen_embedder:
            return self._chosen_embedder
        with self._store.view() as view:
            stored = view.embedder()
        if stored and stored.name != self._stored_embedder.name:  # Another process may change it at any time.
            self._stored_embedder = stored_embedder(stored.name)
        return self._stored_embedder

    def _preparer(self) -> Preparer:
        chunker = self._chosen_chunker or StructureChunker(self.tuning.passage_size or StructureChunker.most_characters)
        return Preparer(self._reader, chunker, self._embedder())

    def _indexer(self, readers: Readers = ReadingPool, *, only_removes: bool = False) -> Indexer:
        if self._own_stages:
            self._note_stages(self._own_stages)
        elif not only_removes and (missing := self._noted_stages()):
            raise MissingStageError(
                f"This index is read with {missing}, so only a program that passes the same keeps it up to date. "
                "To go back to the built-in reader and chunker, run `openbook sync`."
            )
        return Indexer(
            self._store, self._preparer(), self._catalog.revive, self._progress, readers, self._fresh_files.note
        )

    def _noted_stages(self) -> str:
        return str((self._store.ledger.get("settings", "stages") or {}).get("names", ""))

    def _note_stages(self, names: str) -> None:
        if names != self._noted_stages():
            self._store.ledger.put("settings", "stages", {"names": names})
