"""Puts other people's text into a prompt so that it stays text."""

import hashlib
import re

# Servers turn these into the control tokens that end a turn, wherever in a prompt they stand.
_CONTROL = re.compile(
    r"<(?=[|｜]|/?(?:s|bos|eos|think|start_of_turn|end_of_turn|tool_call)>|<?/?SYS>)|\[(?=/?(?:INST|SYSTEM_PROMPT)\])"
)


def inert(text: str) -> str:
    return _CONTROL.sub(lambda found: f"{found[0]} ", text)


def fenced(kind: str, text: str, **labels: str | None) -> str:
    """The tag ends in a hash of the text, so no text can hold the tag that closes it."""
    tag = f"{kind}-{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:10]}"
    plain = {name: re.sub(r"[\s\"<>]+", " ", value)[-200:] for name, value in labels.items() if value}
    attributes = "".join(f' {name}="{value}"' for name, value in plain.items())
    return inert(f"<{tag}{attributes}>\n{text}\n</{tag}>")
