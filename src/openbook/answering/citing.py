"""Makes citations of excerpts, and writes them out as Markdown."""

import re
from collections.abc import Sequence

from openbook.answering.excerpts import Excerpt
from openbook.language.names import path_parts
from openbook.records import Answer, Citation
from openbook.store import StoredDocument, View

NO_ANSWER = "The answer is not in the documents."
_DATE_KEYS = {
    "effective": "effective",
    "date": "dated",
    "updated": "updated",
    "published": "published",
    "year": "dated",
    "modified": "last modified",
}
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
        date_of(document),
        excerpt.stored.position,
    )


def date_of(document: StoredDocument) -> str | None:
    """The date that a document gives itself counts for more than its file's, which a copy or a checkout changes."""
    if key := next((key for key in _DATE_KEYS if key in document.metadata), None):
        stated = re.sub(r"(?<=\d)[T ]\d\d:.*", "", " ".join(str(document.metadata[key]).split())[:40])
        return f"{_DATE_KEYS[key]} {stated}"
    return None


def quoted_answer(view: View, excerpts: Sequence[Excerpt], short: str | None = None) -> Answer:
    citations = tuple(citation_of(view, excerpt, number) for number, excerpt in enumerate(excerpts, 1))
    parts = [_quoted(excerpt, number) for number, excerpt in enumerate(excerpts, 1)]
    return Answer("\n\n".join([f"{short} [1]", *parts] if short else parts), short, citations=citations)


def conflicting_answer(view: View, versions: Sequence[Excerpt]) -> Answer:
    """No short answer, since that would be a choice between them."""
    citations = tuple(citation_of(view, excerpt, number) for number, excerpt in enumerate(versions, 1))
    parts = ["The documents differ."]
    for citation, excerpt in zip(citations, versions, strict=True):
        file = path_parts(citation.document)[-1]
        label = ", ".join(filter(None, (file, " > ".join(citation.headings[-2:]), citation.date)))
        parts += [" ".join(f"{label}:".split()), _quoted(excerpt, citation.number)]
    return Answer("\n\n".join(parts), citations=citations)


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
