"""Reads mail, with its attachments: EML, mbox and Outlook's MSG."""

import email
import email.policy
import mimetypes
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from email.errors import CloseBoundaryNotFoundDefect
from email.message import EmailMessage

import turbohtml

from openbook.errors import NotADocumentError, ReadError
from openbook.readers.formats import FormatReader
from openbook.readers.html import add_html
from openbook.readers.outline import CUT_SHORT, Outline, Reading, one_line
from openbook.readers.text import add_text, decode
from openbook.sources.credentials import KEY_FILE, is_named_as_credentials

_MESSAGE_START = re.compile(rb"(?m)^From \S+(?: at \S+)? +\w{3},? .*\d\d:\d\d.*\n")


@dataclass
class _Message:
    fields: dict[str, str]
    date: datetime | None
    bodies: list[tuple[str, bool]] = field(default_factory=list)  # Each text, and whether it is HTML.
    attachments: list[tuple[str, bytes | None]] = field(default_factory=list)
    is_cut_short: bool = False


def read_eml(data: bytes) -> Reading:
    return _read_one(_parsed(data))


def read_mbox(data: bytes) -> Reading:
    outline = Outline()
    for number, part in enumerate(filter(bytes.strip, _MESSAGE_START.split(data)), 1):
        _add(_parsed(re.sub(rb"(?m)^>(>*From )", rb"\1", part)), outline, f"message {number}")
    return outline.reading


def read_msg(data: bytes) -> Reading:
    import oxmsg

    stored = oxmsg.Message.load(data)
    to = ", ".join(f"{person.name} <{person.email_address}>" for person in stored.recipients)
    message = _Message({"Subject": stored.subject, "From": stored.sender or "", "To": to}, stored.sent_date)
    message.bodies = [(stored.body, False) if stored.body else (stored.html_body or "", True)]
    message.attachments = [
        (part.file_name or "without a name", part.file_bytes if part.attached_by_value else None)
        for part in stored.attachments
    ]
    reading = _read_one(message)
    if not message.bodies[0][0]:
        reading.losses.append("has no body as plain text or HTML; if it has one, save the message as EML")
    return reading


def _read_one(message: _Message) -> Reading:
    outline = Outline()
    _add(message, outline, "")
    outline.reading.metadata = {"from": message.fields["From"], "date": message.date}
    return outline.finish(message.fields["Subject"])


def _parsed(data: bytes) -> _Message:
    mail = email.message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=email.policy.default)
    fields = {name: str(_header(mail, name)) for name in ("Subject", "From", "To", "Cc")}
    message = _Message(fields, getattr(_header(mail, "Date"), "datetime", None))
    message.is_cut_short = any(isinstance(d, CloseBoundaryNotFoundDefect) for part in mail.walk() for d in part.defects)
    for part in _leaves(mail):
        kind, name = part.get_content_type(), part.get_filename()
        if kind in ("multipart/encrypted", "application/pkcs7-mime", "application/pgp-encrypted"):
            message.attachments.append((name or "that is encrypted", None))
        elif kind == "message/rfc822":
            message.attachments.append(
                (f"{(name or 'message').removesuffix('.eml')}.eml", part.get_content().as_bytes())
            )
        elif not isinstance(content := part.get_payload(decode=True), bytes):
            continue
        elif kind in ("text/plain", "text/html") and not name:
            message.bodies.append((decode(content, part.get_content_charset()), kind == "text/html"))
        elif part.is_attachment() or not kind.startswith("image/"):  # Pictures within the text are mostly logos.
            message.attachments.append((name or f"unnamed{mimetypes.guess_extension(kind) or ''}", content))
    return message


def _header(mail: EmailMessage, name: str) -> object:
    try:
        return mail.get(name, "")
    except IndexError, AttributeError, ValueError:  # The parser's own faults, on a malformed address.
        return next(value for key, value in mail.raw_items() if key.lower() == name.lower())


def _has_text(part: EmailMessage) -> bool:
    if part.get_content_type() == "text/html":
        return any(body.text.strip() for body in turbohtml.parse(part.get_payload(decode=True)).select("body"))  # type: ignore[arg-type]
    return part.get_content_type() != "text/calendar"


def _leaves(part: EmailMessage) -> Iterator[EmailMessage]:
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        yield part
        return
    children: Iterable[EmailMessage] = part.iter_parts()  # type: ignore[assignment]
    if part.get_content_subtype() == "alternative":  # The last is the richest; the first may only say "see HTML".
        children = [*filter(_has_text, children)][-1:]
    for child in children:
        yield from _leaves(child)


def _add(message: _Message, outline: Outline, part: str) -> None:
    outline.part = part
    outline.leave(0)
    outline.heading(0, message.fields["Subject"])
    fields = message.fields | {"Subject": "", "Date": f"{message.date:%Y-%m-%d %H:%M}" if message.date else ""}
    outline.add("fields", "\n".join(f"{name}: {one_line(value)}" for name, value in fields.items() if value))
    headings = outline.path
    if message.is_cut_short:
        outline.reading.losses.append(f"has a part ({part}) that {CUT_SHORT}" if part else CUT_SHORT)
    for text, is_html in message.bodies:
        if is_html:
            add_html(turbohtml.parse(text), outline, numbered=False)
        else:
            add_text(text.replace("\r\n", "\n"), outline, numbered=False)
    for name, content in message.attachments:
        _attach(
            name, content, outline.reading, ", ".join(filter(None, (part, f"attachment {one_line(name)}"))), headings
        )


def _attach(name: str, content: bytes | None, reading: Reading, part: str, headings: tuple[str, ...]) -> None:
    try:
        if content is None:
            raise ReadError("cannot be opened; save it as a file of its own")
        if is_named_as_credentials(name):
            raise NotADocumentError(KEY_FILE)
        inner = FormatReader().read(name, content)
    except NotADocumentError as error:
        inner = Reading(losses=[] if name.endswith((".p7s", ".asc")) else [f"is {error}"])  # Those are signatures.
    except ReadError as error:
        inner = Reading(losses=[str(error)])
    except Exception as error:  # The message is worth having without it.
        inner = Reading(losses=[f"could not be read ({type(error).__name__})"])
    reading.losses += (f"has a part ({part}) that {loss}" for loss in inner.losses)
    for block in inner.blocks:
        place = ", ".join(filter(None, (part, block.part)))
        reading.blocks.append(replace(block, part=place, headings=(*headings, one_line(name), *block.headings)))
