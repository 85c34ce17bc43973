"""A book as a LlamaIndex retriever."""

import asyncio
from functools import partial

from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeRelationship, NodeWithScore, QueryBundle, RelatedNodeInfo, TextNode

from openbook.adapters.hits import id_of, metadata_of
from openbook.book import Book
from openbook.book.arguments import Principals, principals_from
from openbook.records import Hit
from openbook.store.filters import Where, parse_where


class OpenbookRetriever(BaseRetriever):
    def __init__(self, book: Book, k: int = 4, *, where: Where = None, principals: Principals = None) -> None:
        super().__init__()
        # Read now, since an iterator would be empty at the second search.
        self._search = partial(book.search, k=k, where=parse_where(where), principals=principals_from(principals))

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return [NodeWithScore(node=_node(hit), score=hit.score) for hit in self._search(query_bundle.query_str)]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)


def _node(hit: Hit) -> TextNode:
    # LlamaIndex puts all other metadata before the text that a model is given.
    unsent = sorted(hit.metadata.keys() - {"source", "place"})
    return TextNode(
        id_=id_of(hit),
        text=hit.text,
        metadata=metadata_of(hit),
        excluded_llm_metadata_keys=unsent,
        excluded_embed_metadata_keys=unsent,
        relationships={NodeRelationship.SOURCE: RelatedNodeInfo(node_id=hit.document)},
    )
