"""Starts real PostgreSQL servers, and PgBouncer in front of them."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from helpers import eventually, free_port, is_listening, lacking

PASSWORD = "p@ss/word"
REMEDY = "name the bin folder of one with pgvector in POSTGRES_BIN"
USER = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.


class Postgres:
    def __init__(self, programs, folder):
        self.programs, self.folder, self.port = programs, folder, free_port()
        self.address = f"postgresql://ada:p%40ss%2Fword@127.0.0.1:{self.port}/postgres"

    def run(self, program, *arguments):
        command = [self.programs / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self.folder, user=USER, check=True, capture_output=True, text=True)

    def start(self):
        self.run("pg_ctl", "-o", f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c fsync=off", "-l", "log", "start")

    def stop(self):
        self.run("pg_ctl", "-m", "fast", "stop")

    def execute(self, statement):
        import psycopg

        with psycopg.connect(self.address, autocommit=True) as db:
            cursor = db.execute(statement)
            return cursor.description and cursor.fetchall()


@contextmanager
def running_postgres(replica_of=None):
    """Its programs are in the folder that POSTGRES_BIN names, or on the path."""
    if not (initdb := shutil.which("initdb", path=os.environ.get("POSTGRES_BIN"))):
        lacking(f"PostgreSQL is not installed; {REMEDY}")
    with own_folder() as folder:
        server = Postgres(Path(initdb).resolve().parent, folder)
        try:
            if replica_of:
                server.run("pg_basebackup", "-d", replica_of.address, "-R", "--no-sync", "--checkpoint", "fast")
            else:
                Path(folder, "password").write_text(PASSWORD)
                server.run(
                    "initdb", "--no-sync", "-U", "ada", "-A", "scram-sha-256", "--pwfile", "password", "-E", "UTF8"
                )
            server.start()
        except (OSError, subprocess.CalledProcessError) as error:
            lacking(f"The PostgreSQL of {initdb} does not start ({getattr(error, 'stderr', error)}); {REMEDY}")
        try:
            found = server.execute("SELECT default_version FROM pg_available_extensions WHERE name = 'vector'")
            if not found or [int(part) for part in found[0][0].split(".")[:2]] < [0, 8]:
                lacking(f"The PostgreSQL of {initdb} lacks pgvector 0.8 or newer; {REMEDY}")
            yield server
        finally:
            server.stop()


@contextmanager
def running_pgbouncer(server, **settings):
    """In transaction mode. Gives the address that leads through it."""
    if not (program := shutil.which("pgbouncer")):
        lacking("PgBouncer is not installed")
    port = free_port()
    settings = {
        "listen_addr": "127.0.0.1",
        "listen_port": port,
        "unix_socket_dir": "",
        "auth_type": "scram-sha-256",
        "auth_file": "users",
        "pool_mode": "transaction",
        "server_round_robin": 1,  # Or a lone client would always get the same server connection.
        "query_wait_timeout": 30,
    } | settings
    with own_folder() as folder, (log := Path(folder, "log")).open("w") as output:
        Path(folder, "users").write_text(f'"ada" "{PASSWORD}"\n')
        Path(folder, "ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={server.port}\n[pgbouncer]\n"
            + "".join(f"{name} = {value}\n" for name, value in settings.items())
        )
        try:
            pooler = subprocess.Popen([program, "ini"], cwd=folder, user=USER, stdout=output, stderr=output)
        except OSError as error:
            lacking(f"PgBouncer does not start: {error}")
        with pooler:
            try:
                eventually(lambda: pooler.poll() is not None or is_listening(port))
                if pooler.poll() is not None:
                    lacking(f"PgBouncer does not start: {log.read_text()[-300:]}")
                yield server.address.replace(f":{server.port}/", f":{port}/")
            finally:
                pooler.kill()  # Asked politely, newer ones wait for their clients.


@contextmanager
def own_folder():
    with tempfile.TemporaryDirectory() as folder:
        if USER:
            shutil.chown(folder, USER)
        yield folder
