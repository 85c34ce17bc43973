"""Reads PPTX and PPT with office-oxide, slide by slide, with the speaker's notes."""

from typing import Any

import office_oxide

from openbook.errors import ReadError
from openbook.readers.outline import LOCKED, Outline, Reading
from openbook.readers.tables import Cell, unspanned
from openbook.records import Kind

_Node = dict[str, Any]


def read_slides(data: bytes, kind: Any) -> Reading:
    try:
        deck = office_oxide.Document.from_bytes(data, kind).to_ir()
    except office_oxide.OfficeOxideError as error:
        raise ReadError(LOCKED if "encrypt" in str(error).lower() else f"is damaged ({error})") from None
    outline = Outline()
    for number, slide in enumerate(deck["sections"], 1):
        outline.page, outline.part = number, f"slide {number}"
        outline.leave(0)
        _add(slide.get("elements") or [], "paragraph", outline)
        if notes := _text(slide.get("speaker_notes")).strip():
            outline.add("paragraph", f"Speaker notes: {notes}")
    blocks = outline.reading.blocks
    return outline.finish(blocks[0].text if blocks and blocks[0].kind == "heading" else "")


def _add(nodes: list[_Node], kind: Kind, outline: Outline) -> None:
    for node in nodes:
        if node.get("type") == "heading":
            outline.heading(1, " ".join(_text(node).split()))
        elif node.get("type") == "table":
            rows = ([Cell(_text(c), c["row_span"], c["col_span"]) for c in row["cells"]] for row in node["rows"])
            outline.table((row, None) for row in unspanned(rows))
        elif node.get("type") == "list":
            for number, item in enumerate(node["items"], node.get("start_number") or 1):
                if text := _text(item.get("content")).strip():
                    outline.add("list", f"{number}. {text}" if node.get("ordered") else f"- {text}")
                _add([item["nested"] | {"type": "list"}] if item.get("nested") else [], "list", outline)
        elif node.get("type") == "text_box":
            _add(node.get("content") or [], kind, outline)
        else:
            outline.add(kind, _text(node).strip())


def _text(node: Any) -> str:
    if isinstance(node, list):
        return "".join(map(_text, node))
    if not isinstance(node, dict):
        return ""
    if node.get("type") == "text":
        is_raised = node.get("vertical_align") == "superscript" and node["text"].lstrip("-−").isdigit()
        return f"~~{node['text']}~~" if node.get("strikethrough") else "^" * is_raised + str(node["text"])
    inner = (node.get(key) for key in ("content", "items", "nested", "rows", "cells"))
    return str(node.get("alt_text") or "") + "".join(map(_text, inner)) + "\n"
