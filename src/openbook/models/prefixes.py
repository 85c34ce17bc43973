"""Some families of embedders need prefixes that their model cards state, but their files do not."""

import re
from pathlib import PurePath

_SEARCH_INSTRUCTION = "Represent this sentence for searching relevant passages: "
_FAMILIES = {
    r"(^|[-_])e5([-_:]|$)": ("query: ", "passage: "),
    r"^bge-\w+-en|^mxbai-embed|^snowflake-arctic-embed(?!2|.*v2)": (_SEARCH_INSTRUCTION, ""),
    r"^nomic-embed-text": ("search_query: ", "search_document: "),
}


def prefixes_of(model: str) -> tuple[str, str]:
    """For a query, and for a passage."""
    name = PurePath(model).name.lower()
    return next((prefixes for family, prefixes in _FAMILIES.items() if re.search(family, name)), ("", ""))
