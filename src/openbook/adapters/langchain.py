"""A book as a LangChain retriever."""

from typing import Any

from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever

from openbook.book import Book


class OpenbookRetriever(BaseRetriever):
    book: Book
    k: int = 4
    where: Any = None
    principals: list[str] | None = None

    def _get_relevant_documents(self, query: str, **_: Any) -> list[Document]:
        hits = self.book.search(query, self.k, where=self.where, principals=self.principals)
        return [
            Document(
                hit.text, metadata={**hit.metadata, "source": hit.document, "place": hit.place, "score": hit.score}
            )
            for hit in hits
        ]
