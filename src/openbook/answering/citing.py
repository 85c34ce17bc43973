"""Makes citations of excerpts, and writes them out as Markdown."""

import re
from collections.abc import Sequence

from openbook.answering.excerpts import Excerpt
from openbook.records import Answer, Citation
from openbook.store import View

NO_ANSWER = "The answer is not in the documents."
_TELLS_MORE = re.compile(r"\w\(|\?")


def citation_of(view: View, excerpt: Excerpt, number: int) -> Citation:
    passage, document = excerpt.stored.passage, excerpt.stored.document
    return Citation(
        number,
        excerpt.text,
        document.name,
        passage.page,
        passage.lines_of(excerpt.start, excerpt.end),
        passage.place_of(excerpt.start, excerpt.end),
        passage.headings,
        next((source.as_of for source in view.sources() if source.location == document.source), None),
    )


def quoted_answer(view: View, excerpts: Sequence[Excerpt], short: str | None = None) -> Answer:
    citations = tuple(citation_of(view, excerpt, number) for number, excerpt in enumerate(excerpts, 1))
    parts = [_quoted(excerpt, number) for number, excerpt in enumerate(excerpts, 1)]
    return Answer("\n\n".join([f"{short} [1]", *parts] if short else parts), short, citations=citations)


def abstention() -> Answer:
    return Answer(NO_ANSWER, abstained=True)


def _quoted(excerpt: Excerpt, number: int) -> str:
    lines = excerpt.header.splitlines()
    # The citation names the heading. Only a signature, or a question that the text answers, must be read with it.
    spans = [
        s
        for s in excerpt.spans
        if s.kind != "heading" or _TELLS_MORE.search(excerpt.stored.passage.text, s.start, s.end)
    ] or excerpt.spans
    previous = spans[0].kind
    for at, span in enumerate(spans):
        text = excerpt.stored.passage.text[span.start : span.end]
        if at and not (span.kind == previous and span.kind in ("list", "table", "row")):
            lines.append("")
        if span.kind == "code" and not text.lstrip().startswith(("```", "~~~")):
            lines += [f"    {line}" for line in text.split("\n")]
        elif span.kind in ("code", "fields", "heading") or "```" in text:
            lines += text.split("\n")
        else:
            lines.append(" ".join(text.split()))
        previous = span.kind
    ending = f"\n> [{number}]" if previous == "code" or lines[-1].endswith("```") else f" [{number}]"
    return "\n".join(f"> {line}".rstrip() for line in lines) + ending
