"""Models that do not work out the same thing twice. Most settings show them the same texts."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, cast

from openbook.book import Book
from openbook.models.chat import Ending, Message


class _Remembering:
    def __init__(self, model: Any) -> None:
        self._model, self._known = model, dict[object, Any]()
        self.generate = cache(lambda prompt: model.generate(prompt))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        if new := [text for text in texts if (query, text) not in self._known]:
            self._known.update(zip(((query, text) for text in new), self._model.score(query, new), strict=True))
        return [self._known[query, text] for text in texts]

    def stream(self, messages: Sequence[Message], most_tokens: int) -> Iterator[str | Ending]:
        if (key := repr(messages)) not in self._known:
            self._known[key] = list(self._model.stream(messages, most_tokens))
        yield from self._known[key]


def remembering(book: Book) -> Book:
    pipeline = book.pipeline
    models = {"reranker": pipeline.retriever.reranker, "generator": pipeline.generator, "llm": pipeline.model}
    return book.trial(**{role: cast(Any, _Remembering(model)) for role, model in models.items() if model})
