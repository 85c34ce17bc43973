"""A book as a LlamaIndex retriever."""

from functools import partial

from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode

from openbook.book import Book
from openbook.book.arguments import Principals
from openbook.store.filters import Where


class OpenbookRetriever(BaseRetriever):
    def __init__(self, book: Book, k: int = 4, *, where: Where = None, principals: Principals = None) -> None:
        super().__init__()
        self._search = partial(book.search, k=k, where=where, principals=principals)

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return [
            NodeWithScore(
                node=TextNode(text=hit.text, metadata={"source": hit.document, "place": hit.place}), score=hit.score
            )
            for hit in self._search(query_bundle.query_str)
        ]
