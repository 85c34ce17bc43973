"""A book as a LangChain retriever."""

from typing import Any, Self

from langchain_core.callbacks import AsyncCallbackManagerForRetrieverRun, CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import run_in_executor
from pydantic import ConfigDict, Field, model_validator

from openbook.adapters.hits import id_of, metadata_of
from openbook.book import Book
from openbook.book.arguments import Principals, principals_from
from openbook.errors import UsageError

_NO_PRINCIPALS = "principals=None would show every document. Name the caller's principals, or give [] for a guest."


class OpenbookRetriever(BaseRetriever):
    """A call may give another `k`, a further `where`, and fewer `principals`."""

    model_config = ConfigDict(extra="forbid")  # LangChain would drop a misspelt `principals` without a word.

    book: Book
    k: int = 4
    where: Any = None
    principals: list[str] | None = None
    is_restricted: bool = Field(default=False, repr=False)
    """`configurable_fields` builds a new retriever for each call, which knows this one by its fields alone."""

    @model_validator(mode="after")
    def _stay_restricted(self) -> Self:
        if self.is_restricted and self.principals is None:
            raise UsageError(_NO_PRINCIPALS)
        self.is_restricted = self.principals is not None
        return self

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **given: Any
    ) -> list[Document]:
        if unknown := sorted(given.keys() - {"k", "where", "principals", "verbose"}):  # The last is LangChain's own.
            raise UsageError(f"The retriever has no argument {unknown[0]}. It takes k, where and principals.")
        hits = self.book.search(
            query,
            given.get("k", self.k),
            where=[where for where in (self.where, given.get("where")) if where is not None],
            principals=self._narrowed(given["principals"]) if "principals" in given else self.principals,
        )
        return [Document(hit.text, id=id_of(hit), metadata=metadata_of(hit) | {"score": hit.score}) for hit in hits]

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **given: Any
    ) -> list[Document]:
        return await run_in_executor(
            None, self._get_relevant_documents, query, run_manager=run_manager.get_sync(), **given
        )

    def _narrowed(self, given: Principals) -> tuple[str, ...]:
        if (principals := principals_from(given)) is None:
            raise UsageError(_NO_PRINCIPALS)
        if self.principals is not None and (others := sorted(set(principals) - set(self.principals))):
            raise UsageError(
                f"The retriever was built without the principal {others[0]}, and a call cannot add one. "
                "Build it with all that a call may name."
            )
        return principals
