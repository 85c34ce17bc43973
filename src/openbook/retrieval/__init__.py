"""Which passages hold the evidence for this question?"""

from openbook.retrieval.query import Mode, Query, Ranked
from openbook.retrieval.retriever import Retriever
from openbook.retrieval.tracing import Tracer
from openbook.retrieval.tuning import Tuning

__all__ = ["Mode", "Query", "Ranked", "Retriever", "Tracer", "Tuning"]
