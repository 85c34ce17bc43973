"""Starts real PostgreSQL servers."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from helpers import free_port, lacking

PASSWORD = "p@ss/word"
USER = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.


class Postgres:
    def __init__(self, programs, folder):
        self.programs, self.folder, self.port = programs, folder, free_port()
        self.address = f"postgresql://ada:p%40ss%2Fword@127.0.0.1:{self.port}/postgres"

    def run(self, program, *arguments):
        command = [self.programs / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self.folder, user=USER, check=True, stdout=subprocess.DEVNULL)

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
        lacking("PostgreSQL with pgvector is not installed; name its bin folder in POSTGRES_BIN")
    with tempfile.TemporaryDirectory() as folder:
        if USER:
            shutil.chown(folder, USER)
        server = Postgres(Path(initdb).parent, folder)
        if replica_of:
            server.run("pg_basebackup", "-d", replica_of.address, "-R", "--no-sync", "--checkpoint", "fast")
        else:
            Path(folder, "password").write_text(PASSWORD)
            server.run("initdb", "--no-sync", "-U", "ada", "-A", "scram-sha-256", "--pwfile", "password", "-E", "UTF8")
        server.start()
        try:
            yield server
        finally:
            server.stop()
