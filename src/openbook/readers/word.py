"""Reads flowing documents with anydoc: DOCX, DOC, ODT, RTF and EPUB, and the rarer kinds of slides and sheets."""

import re
from collections.abc import Iterable

import anydoc

from openbook.readers import docx_parts
from openbook.readers.outline import CUT_SHORT, Outline, Reading
from openbook.records import Kind

_NUMERALS = (("m", 1000), ("cm", 900), ("d", 500), ("cd", 400), ("c", 100), ("xc", 90), ("l", 50), ("xl", 40),
             ("x", 10), ("ix", 9), ("v", 5), ("iv", 4), ("i", 1))  # fmt: skip


def read_word(data: bytes) -> Reading:
    is_docx = docx_parts.is_docx(data)
    document = anydoc.to_document(docx_parts.spelled_out(data) if is_docx else data)
    walker = _Walker(document.notes)
    walker.outline.add("fields", "\n".join(docx_parts.margin_lines(data) if is_docx else ()))
    walker.add(document.blocks, "paragraph")
    walker.add_notes(list(walker.notes))
    if data.startswith(b"{\\rtf") and (bare := re.sub(rb"\\.", b"", data)).count(b"{") > bare.count(b"}"):
        walker.outline.reading.losses.append(CUT_SHORT)
    return walker.outline.finish()


def _marker(style: str, number: int) -> str:
    label = str(number)
    if style.endswith("alpha") and 0 < number < 1000:
        label = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif style.endswith("roman") and 0 < number < 4000:
        label = ""
        for numeral, value in _NUMERALS:
            label, number = label + numeral * (number // value), number % value
    return "-" if style == "bullet" else f"{label.upper() if style.startswith('upper') else label}."


class _Walker:
    def __init__(self, notes: list[anydoc.Note]) -> None:
        self.outline = Outline()
        self.notes = {note.id: note for note in notes}
        self._numbers: dict[str, int] = {}
        self._cited: list[str] = []
        self._marker = ""

    def add(self, blocks: Iterable[anydoc.Block], kind: Kind) -> None:
        for block in blocks:
            if block.kind == "heading":
                self.outline.heading(block.level or 1, self._marked(" ".join(self._inline(block.content).split())))
            elif block.list:
                for number, item in enumerate(block.list.items, block.list.start):
                    self._marker = f"{item.marker_label or _marker(block.list.marker, number)} "
                    self.add(item.blocks, "list")
            elif block.table:
                self._table(block.table, kind)
            elif block.text:
                self.outline.add("code", block.text)
            elif block.blocks:
                self.add(block.blocks, kind)
            elif text := self._inline(block.content).strip():
                self.outline.add(kind, self._marked(text))
            # A footnote follows the paragraph that cites it, so that the two are found together.
            cited, self._cited = self._cited, []
            self.add_notes(cited)

    def add_notes(self, ids: list[str]) -> None:
        for note in filter(None, (self.notes.pop(note_id, None) for note_id in ids)):
            self._marker = f"{self._reference(note.id)}: "
            self.add(note.blocks, "paragraph")

    def _reference(self, note_id: str) -> str:
        return f"[^{self._numbers.setdefault(note_id, len(self._numbers) + 1)}]"

    def _marked(self, text: str) -> str:
        marker, self._marker = self._marker, ""
        return marker + text if text else ""

    def _table(self, table: anydoc.Table, kind: Kind) -> None:
        grid = table.grid
        if table.kind == "layout" or max(map(len, grid), default=0) == 1:
            self.add((block for row in grid for slot in row if slot.cell for block in slot.cell.blocks), kind)
            return
        rows: list[list[str]] = []
        for row in grid:
            rows.append([])
            for column, slot in enumerate(row):
                is_from_above = slot.origin_row is not None and slot.origin_col == column
                above = rows[slot.origin_row or 0][column] if is_from_above else ""
                rows[-1].append(self._flat(slot.cell.blocks) if slot.cell else above)
        self.outline.table((row, None) for row in rows)

    def _flat(self, blocks: Iterable[anydoc.Block]) -> str:
        texts = []
        for block in blocks:
            inner = [
                *(block.blocks or []),
                *(b for item in (block.list.items if block.list else []) for b in item.blocks),
            ]
            slots = (slot for row in (block.table.grid if block.table else []) for slot in row)
            inner += (b for slot in slots if slot.cell for b in slot.cell.blocks)
            texts += [block.text or self._inline(block.content), self._flat(inner)]
        return " ".join(texts)

    def _inline(self, parts: list[anydoc.Inline] | None) -> str:
        texts = []
        for part in parts or []:
            if part.note_id:
                self._cited.append(part.note_id)
                texts.append(self._reference(part.note_id))
            elif part.kind == "checkbox":
                texts.append("[x] " if part.checked else "[ ] ")
            elif part.kind == "line_break":
                texts.append("\n")
            elif part.text and part.style and part.style.strike:  # Without its line, it would read as still in force.
                texts.append(f"~~{part.text}~~")
            else:
                texts.append(part.text or (f" {part.alt} " if part.alt else self._inline(part.content)))
        return "".join(texts)
