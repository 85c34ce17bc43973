"""Takes private keys out of what was read, whatever the format was.

A BEGIN line alone proves nothing, since manuals and programs quote it. A key is the base64 that follows such a line, or
that comes before an END line. Between its lines may stand whatever a document puts there: quotation marks, the
prefixes of a log or a reply, a page's footer.
"""

import binascii
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

from openbook.errors import NotADocumentError
from openbook.readers.outline import Reading
from openbook.records import Block
from openbook.sources.credentials import KEY_FILE

HAS_KEY = "holds a private key, which was left out"

_Span = tuple[int, int]
_SIGNS = ("PRIVATE", "Private-Lines", "PrivateKey", "LS0tLS1CRUdJTi", "AGE-SECRET-KEY")
# Word processors turn hyphens into dashes. The last two are PuTTY's.
_BOUNDARY = re.compile(r"(?:BEGIN|END)\s[A-Z\d\s]{3,40}[-–—]|Private-Lines: \d+|Private-MAC:")
_ONE_WORD_KEY = re.compile(
    r"(?P<encoded>LS0tLS1CRUdJTi[A-Za-z\d+/]{46})[A-Za-z\d+/=]*"  # "-----BEGIN" in base64, as Kubernetes keeps keys.
    r"|AGE-SECRET-KEY-1[A-Z\d]{58}"
    r"|(?<=PrivateKey = )[A-Za-z\d+/]{43}="  # WireGuard's.
)
_FILLER = re.compile(
    r"(?:Proc-Type|DEK-Info): ?[\w,-]+|(?:Version|Comment): [^\n\\]{0,60}(?=[\n\\])"
    r"|\\{1,4}[nrt]|</?\w{1,10} ?/?>|&#?\w{1,6};"
)
_BARE_KEY = re.compile(r"-+BEGIN [A-Z ]*PRIVATE KEY-+\n[A-Za-z\d+/=]+(?:\n-+END [A-Z ]*-+)?")
_CERTIFICATE = re.compile(r"BEGIN [A-Z ]*(?:CERTIFICATE|PARAMETERS|PUBLIC KEY)-+[A-Za-z\d+/=\s]*+-+END [A-Z ]*-")
_WORD = re.compile(r"[+/]{0,3}[A-Za-z\d][A-Za-z\d+/]*=*")
_SYLLABLE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_LONE_LETTER = re.compile(r"(?<![A-Za-z])[a-z](?![a-z])|(?<![A-Z])[A-Z](?![A-Za-z])")
# In characters.
_LONGER_THAN_A_WORD = 20
_WHOLE_LINE = 56
_WIDEST_GAP = 120


def without_keys(reading: Reading) -> Reading:
    """Raises NotADocumentError if there is nothing else."""
    text = "\n".join(block.text for block in reading.blocks)
    if not _may_hold_key(f"{text} {reading.title} {reading.metadata}"):
        return reading
    rest = blanked(text)
    if _is_key_file(text, rest):
        raise NotADocumentError(KEY_FILE)
    taken = "".join(old for old, new in zip(text, rest, strict=True) if old != new) if rest != text else ""

    def scrubbed(label: str) -> str:
        """A line of a key can pass for a heading, or for a table's header, and is then repeated out of context."""
        return _WORD.sub(lambda word: "" if len(word[0]) > 7 and word[0] in taken else word[0], blanked(label))

    blocks, start = [], 0
    for block in reading.blocks:
        own, start = rest[start : start + len(block.text)], start + len(block.text) + 1
        if own.strip():
            labels: Any = {"headings": tuple(map(scrubbed, block.headings)), "header": scrubbed(block.header)}
            blocks.append(replace(block if own == block.text else _with_text(block, own), **labels))
    cleaned = Reading(blocks, scrubbed(reading.title), _each_text(reading.metadata, scrubbed), reading.losses)
    return reading if cleaned == reading else replace(cleaned, losses=[HAS_KEY, *reading.losses])


def blanked(text: str) -> str:
    """With spaces in place of each key, so that all else keeps its line and its position."""
    if not _may_hold_key(text):
        return text
    parts, done = list[str](), 0
    for start, end in sorted([*_between_boundaries(text), *_one_word_keys(text)]):
        parts += text[done:start], re.sub(r"\S", " ", text[max(start, done) : end])
        done = max(done, end)
    return "".join(parts) + text[done:]


def _may_hold_key(text: str) -> bool:
    return any(sign in text for sign in _SIGNS)


def _one_word_keys(text: str) -> Iterator[_Span]:
    for found in _ONE_WORD_KEY.finditer(text):
        if not found["encoded"] or b"PRIVATE KEY" in binascii.a2b_base64(found["encoded"]):
            yield found.span()


def _between_boundaries(text: str) -> Iterator[_Span]:
    for before, after in pairwise([None, *_BOUNDARY.finditer(text), None]):
        opens = bool(before and re.match(r"(?s)BEGIN.*PRIVATE\sKEY|Private-Lines", before[0]))
        closes = bool(after and re.match(r"(?s)END.*PRIVATE\sKEY|Private-MAC", after[0]))
        if not opens and not closes:
            continue
        start, end = before.end() if before else 0, after.start() if after else len(text)
        # The boundaries keep their dashes.
        start, end = end - len(text[start:end].lstrip("-–—")), start + len(text[start:end].rstrip("-–—"))
        body = _FILLER.sub(lambda filler: "\n" * len(filler[0]), text[start:end])
        if opens and (length := _length_of_key(body, 1, is_closed=closes)):
            yield start, start + length
        if closes and (length := _length_of_key(body, -1, is_closed=False)):  # Its start may be cut off.
            yield end - length, end


def _length_of_key(body: str, step: int, *, is_closed: bool) -> int:
    """How much of the text is key, from its start, or from its end if `step` is -1."""
    body, first, end, gap, whole_lines = body[::step], "", 0, 0, 0
    for found in _WORD.finditer(body):
        word = found[0][::step]
        first = first or word
        # The last line may be too short to look like anything, but base64 comes in fours.
        is_last_line = end and not gap and len(word) % 4 == 0 and not _SYLLABLE.fullmatch(word)
        if is_last_line or (_is_scrambled(word) and (not gap or len(word) >= _LONGER_THAN_A_WORD)):
            end, gap, whole_lines = found.end(), 0, whole_lines + (len(word) >= _WHOLE_LINE)
        elif (gap := gap + len(word)) > _WIDEST_GAP:
            break
    is_whole = is_closed and gap <= _WIDEST_GAP
    starts_at_once = _is_scrambled(first) and (is_whole or len(first) >= _LONGER_THAN_A_WORD)
    # A sentence that mentions a boundary may well go on to a public key or two.
    is_long_enough = whole_lines + is_whole >= (2 if re.match(r"\W*\n", body) else 4)
    return 0 if not starts_at_once and not is_long_enough else len(body) if is_whole else end


def _is_scrambled(word: str) -> bool:
    """Unlike a word, a path, a name in a program or a hexadecimal checksum."""
    if word in (word.lower(), word.upper()):
        return False
    has_short_syllables = len(word) >= _LONGER_THAN_A_WORD and len(word) < 3.5 * len(_SYLLABLE.findall(word))
    return len(word) >= _WHOLE_LINE or has_short_syllables or bool(_LONE_LETTER.search(word))


def _is_key_file(text: str, rest: str) -> bool:
    """`rest` is what blanking has left. A key's certificates count for nothing."""
    if rest == text:
        return bool(_BARE_KEY.fullmatch(text))
    return not re.search(r"\w", _BOUNDARY.sub("", _CERTIFICATE.sub("", rest)))


def _with_text(block: Block, text: str) -> Block:
    lines, text = block.lines, re.sub(r"(?m) +$", "", text)
    if lines and text.count("\n") == lines[1] - lines[0]:
        first = lines[0] + len(text) - len(text.lstrip("\n"))
        lines = first, first + text.strip("\n").count("\n")
    return replace(block, text=re.sub(r" {20,}", " ", text.strip("\n")), lines=lines)


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _each_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
