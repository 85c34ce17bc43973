"""Cuts a chat model's Markdown into the statements that can be checked, while it is still being written."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from openbook.language.sentences import sentence_spans

_Kind = Literal["sentence", "lead-in", "code", "layout"]
_NUMBERS = r"\^?(?:(?:source|evidence|doc(?:ument)?|ref)s?[ :#-]*)?\d+(?:\s*(?:[,;–-]|and)\s*\d+)*"
_PLACE = r"(?:[,:;] ?(?:pp?|page|line|section|para)[^\[\]]{0,30})?"
_MARKER = rf"(?:\[\[?{_NUMBERS}{_PLACE}\]\]?(?:\([^()\s]*\))?|【[^】]{{1,30}}】|\((?:source|evidence)s?:? ?\d[\d, ]*\))"
_LEADING_MARKERS = re.compile(rf"(?:\s*{_MARKER}[.,]?)+", re.IGNORECASE)
_CODE_OR_MARKER = re.compile(rf"`[^`]*`|(\w*)( ?{_MARKER})", re.IGNORECASE)
_LINK = re.compile(r"!?\[([^\[\]]*)\]\(([^()\s]*)\)")
_URL = r"https?://[^\s<>()`]*[^\s<>()`.,;]"
_ADDRESS = re.compile(rf" ?\((?:see |at )?<?({_URL})>?\)| ?<?({_URL})>?")
_OWN_MARKUP = re.compile(r"</?evidence[^<>]*>|\[un(?:supported|checked)\]", re.IGNORECASE)
_LINE_START = re.compile(r"\s*(?:(?:[-*+•>]|\d{1,3}[.)]|#{1,6})\s+)*")
_BIBLIOGRAPHY = re.compile(r"\W*(?:sources?|references?|citations?)\W*(?::.*)?$", re.IGNORECASE)
_FENCE = re.compile(r"\s*(?:```+|~~~+)[^`]*$")
BARE_REPLY = re.compile(r"\W*(?:yes|no|sure|certainly|of course)\W*", re.IGNORECASE)
_SENTENCE_END = re.compile("[.!?。！？]")
_LOOK_AHEAD = 30  # Characters. What follows a full stop may yet turn out to be its citation.


class Statement(NamedTuple):
    kind: _Kind
    before: str
    """The white space and Markdown that come before it."""
    text: str
    cited: tuple[int, ...] = ()


class Splitter:
    """The model's own citation marks are taken out. Only those that the grounding writes reach a reader."""

    def __init__(self, evidence: str) -> None:
        self._evidence = evidence
        self._waiting = self._gap = ""
        self._code: list[str] | None = None
        self._is_mid_line = self._is_bibliography = False

    def feed(self, piece: str) -> Iterator[Statement]:
        *lines, self._waiting = (self._waiting + piece).split("\n")
        for line in lines:
            yield from self._line(line.rstrip())
        may_have_ended = " " in piece and _SENTENCE_END.search(self._waiting[-len(piece) - 3 * _LOOK_AHEAD :])
        if self._code is None and may_have_ended and not self._waiting.lstrip().startswith(("`", "~", "|", "#")):
            starts = [start for start, _ in self._sentences(self._waiting)[1:]]
            if cut := max((start for start in starts if len(self._waiting) - start > _LOOK_AHEAD), default=0):
                yield from self._prose(self._waiting[:cut])
                self._waiting, self._is_mid_line = self._waiting[cut:], True

    def finish(self) -> Iterator[Statement]:
        yield from self.feed("\n")
        if self._code:
            yield from self._line("```")

    def _line(self, line: str) -> Iterator[Statement]:
        if self._code is not None:
            self._code.append(line)
            if _FENCE.match(line):
                self._code[-1] = self._code[0][: len(self._code[0]) - len(self._code[0].lstrip(" `~"))].rstrip()
                yield self._statement("code", "", "\n".join(self._code))
                self._code = None
        elif _FENCE.match(line) and not self._is_mid_line:
            self._code = [line]
        else:
            yield from self._prose(line)
        if self._code is None:
            self._gap, self._is_mid_line = (self._gap + "\n")[:2], False

    def _prose(self, line: str) -> Iterator[Statement]:
        opening = self._opening(line)
        if line and not self._is_mid_line:
            is_listed = self._is_bibliography and line.lstrip().startswith((*"-*[•", *"123456789"))
            self._is_bibliography = is_listed or bool(_BIBLIOGRAPHY.match(line))
        for start, end in [] if self._is_bibliography else self._sentences(line):
            text, cited = self._without_marks(line[start:end])
            before = " " if self._is_mid_line else opening
            if any(map(str.isalnum, text)):
                is_lead_in = (
                    "#" in opening or text.rstrip("*_").endswith(":") or bool(re.fullmatch(r"\*\*[^*.]+\*\*", line))
                )
                yield self._statement("lead-in" if is_lead_in else "sentence", before, text, cited)
                self._is_mid_line = True
            elif "|" in text:
                yield self._statement("layout", before, text)

    def _opening(self, line: str) -> str:
        """The Markdown that makes a line an item or a heading."""
        found = _LINE_START.match(line)
        return found[0] if found and not self._is_mid_line else ""

    def _sentences(self, line: str) -> list[tuple[int, int]]:
        offset = len(self._opening(line))
        if line.lstrip().startswith("|"):
            return [(offset, len(line))]
        spans: list[tuple[int, int]] = []
        for start, end in ((offset + start, offset + end) for start, end in sentence_spans(line[offset:])):
            if spans and (marks := _LEADING_MARKERS.match(line, start)):
                spans[-1] = spans[-1][0], marks.end()
                start = len(line) - len(line[marks.end() :].lstrip())
            if spans and BARE_REPLY.fullmatch(line, *spans[-1]):  # "No." means nothing without its reason.
                start = spans.pop()[0]
            if start < end:
                spans.append((start, end))
        return spans

    def _without_marks(self, text: str) -> tuple[str, tuple[int, ...]]:
        cited: list[int] = []

        def unmarked(found: re.Match[str]) -> str:
            is_subscript = found[1] and found[2][0] == "[" and found[0] in self._evidence  # argv[0]
            if not found[2] or is_subscript:
                return found[0]
            cited.extend(map(int, re.findall(r"\d{1,9}", re.split(r"\]\(|[,:;] ?[a-z]", found[2])[0])))
            return found[1]

        text = _CODE_OR_MARKER.sub(unmarked, _OWN_MARKUP.sub("", text))
        text = _LINK.sub(
            lambda link: link[0].lstrip("!") if link[2] in self._evidence else "" if link[0][0] == "!" else link[1],
            text,
        )
        text = _ADDRESS.sub(lambda found: found[0] if (found[1] or found[2]) in self._evidence else "", text)
        return re.sub(r",+(?=[.,]|$)", "", text).strip(), tuple(cited)

    def _statement(self, kind: _Kind, before: str, text: str, cited: tuple[int, ...] = ()) -> Statement:
        gap, self._gap = self._gap, ""
        return Statement(kind, gap + before, text, cited)
