"""Finds the documents and sections that a text names or links to."""

from openbook.language.names import mentions
from openbook.store import Match, View

_MOST_BEARERS = 3  # A name that more sections bear, such as "Examples", points at none of them.
_MOST_MENTIONS = 200


def named_in(view: View, text: str) -> list[Match]:
    """The opening passage of each, in the order of their mention."""
    places = list(mentions(text))[:_MOST_MENTIONS]
    bearers = view.match_names({name for names in places for name in names}, _MOST_BEARERS)
    found: dict[int, Match] = {}
    previous = ""
    for names in places:
        if name := next((name for name in names if name in bearers), ""):
            if f"_{name[1:]}_" not in f"_{previous[1:]}_":  # "York" in "New York" is no mention of its own.
                found |= {match.id: match for match in bearers[name]}
            previous = name
    return list(found.values())
