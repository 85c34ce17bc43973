import base64
import json
import random
import re
import textwrap
from email.message import EmailMessage

import docx
import openpyxl
import pytest
from helpers import bytes_on_disk, find, names, read, saved, texts, write
from pdfs import drawn, flowed, paragraph

import openbook
from openbook.errors import NotADocumentError
from openbook.readers import Outline
from openbook.readers.private_keys import HAS_KEY, blanked
from openbook.sources.ignoring import reason_by_name

BEGIN, END = "-----BEGIN RSA PRIVATE KEY-----", "-----END RSA PRIVATE KEY-----"
BEFORE, AFTER = "The lantern is green.", "The candle is red."


def scrambled(size, seed=0):
    return base64.b64encode(random.Random(seed).randbytes(size)).decode()


BODY = scrambled(1210)
LINES = textwrap.wrap(BODY, 64)
KEY = "\n".join([BEGIN, *LINES, END])
CERTIFICATE = "\n".join(
    ["-----BEGIN CERTIFICATE-----", *textwrap.wrap(scrambled(300, 1), 64), "-----END CERTIFICATE-----"]
)


def around(key):
    return f"{BEFORE}\n\n{key}\n\n{AFTER}\n"


def leaks(found):
    return [BODY[at : at + 8] for at in range(len(BODY) - 8) if BODY[at : at + 8] in str(found)]


def word_file(paragraphs):
    document = docx.Document()
    for text in paragraphs:
        document.add_paragraph(text)
    return saved(document)


def workbook(lines):
    book = openpyxl.Workbook()
    for line in lines:
        book.active.append([line, "x"])
    return saved(book)


def mail(body, **attachments):
    message = EmailMessage()
    message["Subject"] = "Access"
    message.set_content(body, cte="base64")
    for name, text in attachments.items():
        message.add_attachment(text.encode(), "application", "octet-stream", filename=name)
    return message.as_bytes()


ALL_LINES = [BEFORE, *KEY.split("\n"), AFTER]
DOCUMENTS = {
    "a.txt": around(KEY),
    "first.txt": f"{KEY}\n{BEFORE} {AFTER}",
    "twice.txt": around(f"{KEY}\n{KEY}"),
    "utf16.txt": around(KEY).replace("\n", "\r\n").encode("utf-16"),
    "flat.txt": around(KEY.replace("\n", " ")),
    "joined.txt": around(KEY.replace("\n", "")),
    "narrow.txt": around("\n".join([BEGIN, *textwrap.wrap(BODY, 30), END])),
    "spaced.txt": around(KEY.replace("\n", "\n\n")),
    "no-end.txt": around("\n".join([BEGIN, *LINES])),
    "one-line-left.txt": around(f"{BEGIN}\n{BODY[:40]}"),
    "no-start.txt": around("\n".join([*LINES[3:], END])),
    "encrypted.txt": around(KEY.replace("\n", "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A1B2C3D\n\n", 1)),
    "pgp.asc": around(
        KEY.replace("RSA PRIVATE KEY", "PGP PRIVATE KEY BLOCK").replace("\n", "\nVersion: GnuPG v2\n\n", 1)
    ),
    "putty.txt": around("\n".join(["Private-Lines: 26", *LINES, "Private-MAC: 00ff"])),
    "app.log": around(textwrap.indent(KEY, "2025-03-01 10:00:00 DEBUG worker: ")),
    "escaped.log": around(json.dumps(json.dumps({"key": KEY})).replace("/", "\\/")),
    "fenced.md": around(f"```\n{KEY}\n```"),
    "heading.md": f"{KEY}\n===\n\n{BEFORE} {AFTER}",
    "front.md": f"---\nkey: |\n{textwrap.indent(KEY, '  ')}\n---\n{BEFORE} {AFTER}",
    "table.md": around(f"| Host | Key |\n|---|---|\n| a | {KEY.replace('\n', '<br>')} |"),
    "a.rst": around(f"Key::\n\n{textwrap.indent(KEY, '   ')}"),
    "a.py": around("KEY = (\n" + "".join(f'    "{line}\\n"\n' for line in KEY.split("\n")) + ")"),
    "a.json": json.dumps({"a": BEFORE, "private_key": KEY, "b": AFTER}),
    "a.jsonl": "\n".join(json.dumps({"text": text}) for text in (BEFORE, KEY, AFTER)),
    "a.yaml": around(f"key: |\n{textwrap.indent(KEY, '  ')}"),
    "a.csv": f'"{KEY}",Note\n1,{BEFORE}\n2,{AFTER}\n',
    "pre.html": f"<p>{BEFORE}<pre>{KEY}</pre><p>{AFTER}",
    "lines.html": "".join(f"<div>{line.replace('+', '&#43;')}</div>" for line in ALL_LINES),
    "reply.eml": mail(around(textwrap.indent(KEY, "> > "))),
    "attached.eml": mail(BEFORE, notes=f"{AFTER}\n{KEY}"),
    "a.ipynb": json.dumps({"cells": [{"source": BEFORE, "outputs": [{"text": repr(KEY)}]}, {"source": AFTER}]}),
    "a.docx": word_file(ALL_LINES),
    "dashes.docx": word_file([around(KEY.replace("-----", "—–"))]),
    "a.xlsx": workbook([*ALL_LINES[1:], BEFORE]),
    "pages.pdf": drawn([*ALL_LINES[:12], "Acme runbook, page one"], ALL_LINES[12:]),
    "flowed.pdf": flowed([paragraph(BEFORE), paragraph(KEY, "Heading1"), paragraph(AFTER)]),
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_key_is_taken_out_and_the_rest_is_read(name):
    reading = read(name, DOCUMENTS[name])
    assert not leaks(reading)
    assert BEFORE in str(texts(reading)) and AFTER in str(texts(reading))
    assert len(reading.losses) == 1 and HAS_KEY in reading.losses[0]


@pytest.mark.parametrize("size", [48, 121, 398, 1191, 1192])
def test_no_key_of_any_length_slips_through(size):
    for seed in range(300):
        body = "\n".join(textwrap.wrap(scrambled(size, seed), 64))
        assert blanked(f"{BEGIN}\n{body}\n{END}").split() == f"{BEGIN} {END}".split()
        assert blanked(f"{BEGIN}\n{body}\n\n{AFTER}").split() == f"{BEGIN} {AFTER}".split()


@pytest.mark.parametrize(
    "line",
    [
        f"tls.key: {base64.b64encode(KEY.encode()).decode()}",
        f"PrivateKey = {scrambled(32)}",
        "AGE-SECRET-KEY-1" + "Q7" * 29,
    ],
    ids=["Kubernetes", "WireGuard", "age"],
)
def test_a_key_of_one_word_is_taken_out(line):
    reading = read("a.txt", around(line))
    assert line[-30:] not in str(reading) and reading.losses == [HAS_KEY]


@pytest.mark.parametrize(
    "text",
    [
        f"A key starts with {BEGIN} and is kept in /etc/ssl/private/ExampleServer2024.",
        f"It starts with `{BEGIN}` (PKCS1, OpenSSL) and ends with `{END}`.",
        f"{BEGIN}\n... (the key in base64) ...\n{END}\n{CERTIFICATE}",
        f"{BEGIN}\nYOUR_KEY_HERE\n{END}",
        f'pem = "{BEGIN}\\n" + base64EncodedPrivateKey + "\\n{END}";',
        f'String start = "{BEGIN}";\nX509Certificate found;',
        f"{BEGIN}\n\nIts public half is ssh-rsa {scrambled(300)} and its checksum {'ab12' * 16}.",
        f"{CERTIFICATE}\n{BEGIN}",
        f"ca.crt: {base64.b64encode(CERTIFICATE.encode()).decode()}",
        f"Never send {BEGIN} files. Send\nssh-ed25519 {scrambled(51)}\nssh-ed25519 {scrambled(51, 1)}\nand no {END}.",
        BEGIN,
    ],
    ids=range(11),
)
def test_a_document_that_only_mentions_a_key_loses_nothing(text):
    reading = read("a.txt", around(text))
    assert " ".join(texts(reading)).split() == around(text).split() and not reading.losses


@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.py"])
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_lines_keep_their_numbers(book, docs, name, gap):
    text = gap.join([BEFORE, KEY, AFTER])
    book.add(write(docs, {name: text}), embed=False)
    [passage] = [passage for passage in book.passages(name) if AFTER in passage.text]
    at = passage.text.index(AFTER)
    assert passage.lines_of(at, at + len(AFTER)) == (text.count("\n") + 1,) * 2


@pytest.mark.parametrize(
    "content",
    [
        KEY,
        KEY.encode("utf-16"),
        f"\ufeff\n{KEY}\n",
        f"{CERTIFICATE}\n{KEY}",
        "\n".join([BEGIN, *LINES[:4]]),
        word_file(KEY.split("\n")),
        "PuTTY-User-Key-File-3: ssh-rsa\nEncryption: none",
        json.dumps({"type": "service_account", "project_id": "x", "private_key": KEY}, indent=2),
        "User name,Password,Access key ID,Secret access key\nada,,AK,hunter2",
        "name,url,username,password,note\nBank,https://bank.example,ada,hunter2,",
        "[default]\naws_access_key_id = AK".encode("utf-16"),
        "apiVersion: v1\nclusters:\n- name: a\nusers:\n- user: {token: hunter2}",
    ],
    ids=range(12),
)
def test_a_file_of_nothing_but_credentials_is_skipped_under_any_name(content):
    with pytest.raises(NotADocumentError, match="a key or password file"):
        read("notes.txt", content)


@pytest.mark.parametrize(
    "name",
    re.split(
        r",\s+",
        """credentials.json.old, secrets.yaml~, #secrets.toml#, secrets.staging.yml, secrets.eu-west.yaml, db-secret.yaml,
        secrets-prod.json, staging.env.orig, app.env.local, server.key.2024-03-01, tls.pem.txt, terraform.tfstate.1700.backup,
        prod.tfvars.json, Credentials (1).csv, bob_credentials.csv, bob_accessKeys.csv, rootkey.csv, secrets.csv, Chrome Passwords.csv,
        Passwords - Copy.xlsx, my passwords.txt, db_password, api_key.txt, credentials.json.txt, kubeconfig, kubeconfig-eu.yaml,
        eu.kubeconfig, id_ed25519.bak, id_rsa_work, client_secret_12.apps.example.com.json, serviceAccountKey.json, token.json""",
    ),
)
def test_a_file_that_is_named_as_credentials_is_skipped(name):
    assert reason_by_name(name, is_folder=False) == "a key or password file"


@pytest.mark.parametrize(
    "name",
    re.split(
        r",\s+",
        """password-policy.md, password-policy.txt, password_rules.json, secrets.py, secrets.py.bak, secrets.rst.txt,
        secrets.html, trade secrets.pdf, trade secrets.txt, trade-secrets.csv, choosing passwords.txt, credentials.md,
        passwords.docx, password.xlsx, reset-password.json, secretary.txt, credits.csv, keyboard.txt, keys.json, tokens.json, token.txt,
        process.env.js, the.key.points.txt, kubeconfig.md, kubeconfig-guide.txt, id_rsa.md, valid_ids.csv, notes.txt.bak""",
    ),
)
def test_a_document_about_credentials_is_read(name):
    assert reason_by_name(name, is_folder=False) is None


def test_an_attachment_of_credentials_is_left_out():
    reading = read("a.eml", mail(BEFORE, **{"prod.env": "PASSWORD=hunter2", "deploy": KEY}))
    assert "hunter2" not in str(reading) and not leaks(reading)
    assert ["is a key or password file" in loss for loss in reading.losses] == [True, True]


def test_a_key_reaches_neither_the_index_nor_a_diagnosis(book, docs, run):
    report = book.add(write(docs, {"a.md": around(KEY), "b.docx": DOCUMENTS["a.docx"], "deploy": KEY, "tls.pem": KEY}))
    assert (names(report.problems), names(report.skipped)) == (["a.md", "b.docx"], ["deploy", "tls.pem"])
    assert find(book, "candle") and not leaks(bytes_on_disk(book))
    for words in (["--expect", LINES[2]], ["--expect", BEGIN], ["--document", "deploy"], ["--document", "tls.pem"]):
        said = run("why", "What is the key?", *words, "--json", "--index", book.location)
        assert said.exit_code == 0 and not leaks(said.output)
    assert book.why("What is the key?", LINES[2], answer=False).stage == "absent"


def test_a_key_is_taken_out_of_a_put_text_and_of_what_ones_own_reader_gives(models, tmp_path):
    class Plain:
        def read(self, name, data):
            (outline := Outline()).add("paragraph", data.decode())
            return outline.finish()

    for index, reader in (("built-in", None), ("own", Plain())):
        with openbook.open(tmp_path / index, reader=reader) as book:
            assert book.put("note", around(KEY), embed=False).problems[0].reason == HAS_KEY
            assert find(book, "candle") and not leaks(book.passages("note"))
