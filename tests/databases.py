"""Databases that take a frame and answer a query."""

import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pandas as pd
import pytest

DIALECTS = ["duckdb", "sqlite", "postgresql"]


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Database:
    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def load(self, frame, table="rows", types=None):
        """Each column gets the type that its values have, and an empty cell is NULL."""
        frame = frame.astype(object).where(frame.notna(), None)
        kinds = {"floating": "DOUBLE PRECISION", "integer": "BIGINT", "boolean": "BOOLEAN"}
        found = {name: kinds.get(pd.api.types.infer_dtype(frame[name]), "TEXT") for name in frame}
        columns = ", ".join(f"{quoted(n)} {kind}" for n, kind in (found | (types or {})).items())
        self.connection.execute(f"DROP TABLE IF EXISTS {quoted(table)}")
        self.connection.execute(f"CREATE TABLE {quoted(table)} ({columns})")
        if self.dialect == "postgresql":
            with self.connection.cursor().copy(f"COPY {quoted(table)} FROM STDIN") as copy:
                for row in frame.to_numpy().tolist():
                    copy.write_row(row)
            self.connection.execute(f"ANALYZE {quoted(table)}")
        elif self.dialect == "duckdb":
            self.connection.register("loaded", frame.set_axis(range(frame.shape[1]), axis=1))
            self.connection.execute(f"INSERT INTO {quoted(table)} SELECT * FROM loaded")
        else:
            marks = ", ".join("?" * frame.shape[1])
            rows = frame.to_numpy().tolist()
            self.connection.executemany(f"INSERT INTO {quoted(table)} VALUES ({marks})", rows)

    def ask(self, query):
        cursor = self.connection.execute(query)
        return pd.DataFrame(cursor.fetchall(), columns=[each[0] for each in cursor.description])


@contextmanager
def opened(dialect):
    if dialect == "sqlite":
        with closing(sqlite3.connect(":memory:")) as connection:
            yield Database(dialect, connection)
    elif dialect == "duckdb":
        with pytest.importorskip("duckdb").connect() as connection:
            yield Database(dialect, connection)
    else:
        psycopg = pytest.importorskip("psycopg")
        with _server() as address, psycopg.connect(address, autocommit=True) as connection:
            yield Database(dialect, connection)


@contextmanager
def _server():
    """A PostgreSQL of the test's own, on the loopback address."""
    on_path = [Path(found).resolve() for found in [shutil.which("initdb")] if found]
    programs = on_path or sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not programs:
        pytest.skip("there is no PostgreSQL server program, so SQL is not tried on one")
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as the superuser.
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs[-1].with_name(program), "-D", "data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "tester", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -k '' -F"
        run("pg_ctl", "-o", options, "-l", "log", "--wait", "start")
        try:
            yield f"host=127.0.0.1 port={port} user=tester dbname=postgres"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")
