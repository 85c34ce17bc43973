"""Ties each statement of a chat model to a quote that supports it, or marks it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from openbook.answering.checking import Checker, Finding
from openbook.answering.citing import citation_of, date_of
from openbook.answering.context import Evidence
from openbook.answering.excerpts import Excerpt, sentences
from openbook.answering.labels import hedge_and_rest, is_label, says_what_is_lacking
from openbook.answering.mismatches import Sentence
from openbook.answering.prompting import REFUSAL
from openbook.answering.statements import BARE_REPLY, Splitter, Statement
from openbook.language.names import path_parts
from openbook.records import Answer, Citation, Claim
from openbook.store import View

_MOST_CLAIMS = 200


class Grounder:
    """Nothing is written before a claim has held, so a reply that is all invention never shows."""

    def __init__(
        self,
        view: View,
        question: str,
        evidence: Sequence[Evidence],
        checker: Checker,
        write: Callable[[str], None],
        *,
        strict: bool,
    ) -> None:
        self._view, self._question, self._checker, self._write, self._strict = view, question, checker, write, strict
        self._all_text = "\n".join(item.model_text for item in evidence)
        self._splitter = Splitter(self._all_text)
        self._parts = [[part for stored in item.passages for part in sentences(stored)] for item in evidence]
        self._citations: dict[tuple[int, int, int], Citation] = {}
        self._text = self._held = self._lead_in = self._gap = ""
        self._topic = self._opening = ""  # The last label, and the unfinished sentence that a list goes on with.
        self._is_in_table = False
        self._said: set[tuple[str, str]] = set()  # Small models repeat themselves.
        self.claims: list[Claim] = []
        self.has_refused = False

    def feed(self, piece: str) -> None:
        for statement in self._splitter.feed(piece):
            self._ground(statement)

    def finish(self) -> Answer | None:
        """None if no claim has held."""
        for statement in self._splitter.finish():
            self._ground(statement)
        citations = tuple(self._citations.values())
        return Answer(self._text, citations=citations, claims=tuple(self.claims)) if self._text else None

    def _ground(self, statement: Statement) -> None:
        text = statement.text
        before = statement.before if "\n" in statement.before else (self._gap or statement.before)
        self._gap = before  # If this one is left out, the next takes its place in the layout.
        is_header, self._is_in_table = text.startswith("|") and not self._is_in_table, text.startswith("|")
        if statement.kind == "layout" or (is_header and not re.search(r"\d", text)):
            self._lead_in, self._gap = self._lead_in + before + text, ""
        elif statement.kind == "lead-in" and is_label(text, self._question, self._all_text):
            self._lead_in, self._gap, self._topic, self._opening = self._lead_in + before + text, "", text, ""
        elif len(self.claims) < _MOST_CLAIMS and (self._topic, text) not in self._said:
            self._said.add((self._topic, text))
            first, *rest = [text] if statement.kind == "code" else hedge_and_rest(text)
            self._claim(statement._replace(before=before, text=first))
            for half in rest:
                self._claim(statement._replace(before=self._gap or " ", text=half))

    def _claim(self, statement: Statement) -> None:
        text = statement.text
        if text.strip(" .*").upper() == REFUSAL:
            self.has_refused = True
        elif statement.kind != "code" and says_what_is_lacking(text, self._question) and text not in self._all_text:
            self.has_refused = True
            self._state(statement, Finding("unchecked", reason="it says what the documents lack"), [])
        elif BARE_REPLY.fullmatch(text):
            self._state(statement, Finding("unchecked", reason="a bare yes or no cannot be checked"), [])
        else:
            is_item = bool(statement.before.strip()) and statement.kind == "sentence"
            is_fragment = is_item and self._opening and not text.endswith((".", "!", "?"))
            self._state(
                statement,
                *self._check(statement._replace(text=f"{self._opening} {text}") if is_fragment else statement),
            )
            if not is_item:
                self._opening = text if statement.kind == "lead-in" else ""

    def _check(self, statement: Statement) -> tuple[Finding, list[Excerpt]]:
        """First against what the model cited, and then against all, which mends a wrong or missing number."""
        cited = [part for n in sorted(set(statement.cited)) if 0 < n <= len(self._parts) for part in self._parts[n - 1]]
        everything = [part for parts in self._parts for part in parts]
        check = self._checker.check_code if statement.kind == "code" else self._checker.check
        for parts in [cited, everything] if 0 < len(cited) < len(everything) else [everything]:
            finding = check(statement.text, list(map(_sentence_of, parts)), (self._topic, self._question))
            if finding.status != "unsupported":
                break
        if finding.status == "unchecked" and not finding.chosen:  # It is in another language than its source.
            return finding, [Excerpt(parts[0].stored, 0, len(parts[0].stored.passage.text))]
        return finding, [] if finding.status == "unsupported" else _joined([parts[at] for at in finding.chosen])

    def _state(self, statement: Statement, finding: Finding, excerpts: list[Excerpt]) -> None:
        numbers = tuple(map(self._number_of, excerpts))
        self.claims.append(Claim(statement.text, finding.status, numbers, finding.reason))
        if self._strict and finding.status == "unsupported":
            return
        marks = "".join(
            f"[{mark}]" for mark in (*numbers, *([] if finding.status == "supported" else [finding.status]))
        )
        if statement.text.endswith("|"):  # In its last cell, so that the row keeps its width.
            marked = f"{statement.text[:-1].rstrip()} {marks} |"
        else:
            marked = statement.text + ("\n" if statement.kind == "code" else " ") + marks
        self._add(statement.before + marked, holds=bool(numbers))

    def _number_of(self, excerpt: Excerpt) -> int:
        spot = excerpt.stored.id, excerpt.start, excerpt.end
        if spot not in self._citations:
            self._citations[spot] = citation_of(self._view, excerpt, len(self._citations) + 1)
        return self._citations[spot].number

    def _add(self, text: str, *, holds: bool = False) -> None:
        self._held += self._lead_in + text
        self._lead_in = self._gap = ""
        if holds or self._text:
            shown = self._held if self._text else self._held.lstrip()
            self._write(shown)
            self._text, self._held = self._text + shown, ""


def _sentence_of(excerpt: Excerpt) -> Sentence:
    document = excerpt.stored.document
    file = path_parts(document.name)[-1]  # A number in the folders above it must not back a claim's.
    above = excerpt.model_text.removesuffix(excerpt.text).strip()
    return Sentence(excerpt.text, above, f"{file} {document.title} {date_of(document) or ''}")


def _joined(excerpts: list[Excerpt]) -> list[Excerpt]:
    """Sentences that follow each other make one quote."""
    joined: list[Excerpt] = []
    for excerpt in excerpts:
        last = joined[-1] if joined else None
        if last and last.stored.id == excerpt.stored.id and 0 <= excerpt.start - last.end <= 2:
            joined[-1] = replace(last, end=excerpt.end)
        else:
            joined.append(excerpt)
    return joined
