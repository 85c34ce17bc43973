"""What both frameworks are told of a hit."""

from typing import Any
from uuid import NAMESPACE_URL, uuid5

from openbook.records import Hit


def id_of(hit: Hit) -> str:
    """The same for as long as the passage is. A UUID, since some vector stores take nothing else."""
    return str(uuid5(NAMESPACE_URL, ascii((hit.document, hit.passage, hit.text))))


def metadata_of(hit: Hit) -> dict[str, Any]:
    return {**hit.metadata, "source": hit.document, "place": hit.place}
