import csv
import io
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest


@pytest.fixture(scope="session")
def psql():
    """Start a PostgreSQL server that listens only on a socket in its own folder."""
    found = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
    if not found:
        pytest.skip("needs a PostgreSQL server")
    programs = Path(found).resolve().parent
    owner = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    environment["PGCLIENTENCODING"] = "UTF8"
    with tempfile.TemporaryDirectory() as folder:
        if owner:
            shutil.chown(folder, owner)

        def run(program, *arguments, script=""):
            options = {"user": owner, "cwd": folder, "env": environment, "encoding": "utf-8", "capture_output": True}
            done = subprocess.run([programs / program, *arguments], input=script, **options)
            assert done.returncode == 0, done.stderr
            return done.stdout

        run("initdb", "-D", "data", "--no-sync", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8")
        run("pg_ctl", "-D", "data", "-l", "log", "-o", f"-k {folder} -c listen_addresses='' -F", "start")
        try:
            yield lambda script, database="postgres": run(
                "psql", "-Xq", "--csv", "-vON_ERROR_STOP=1", "-h", folder, database, script=script
            )
        finally:
            run("pg_ctl", "-D", "data", "-m", "immediate", "stop")


@pytest.fixture(params=["sqlite", "postgresql"])
def score_in_sql(request):
    """Return a function that loads rows into a database, and runs a card's query on them."""

    def in_sqlite(card, rows, table="data", **options):
        with closing(sqlite3.connect(":memory:")) as database:
            rows.to_sql(table, database, index=False)
            return pd.read_sql(card.to_sql(table, **options), database)

    def in_postgresql(card, rows, table="data", **options):
        types = {"f": "double precision", "i": "bigint", "b": "boolean"}
        name, *names = ('"' + name.replace('"', '""') + '"' for name in (table, *rows))
        columns = [f"{name} {types.get(kind.kind, 'text')}" for name, kind in zip(names, rows.dtypes, strict=True)]
        listed = ", ".join(names)
        content = rows.to_csv(index=False, header=False, na_rep="(null)", quoting=csv.QUOTE_ALL)
        output = request.getfixturevalue("psql")(
            f"CREATE TEMPORARY TABLE {name} ({', '.join(columns)}, place serial);\n"
            f"COPY {name} ({listed}) FROM STDIN (FORMAT csv, NULL '(null)', FORCE_NULL ({listed}));\n{content}\\.\n"
            + card.to_sql(table, dialect="postgresql", **options)
        )
        return pd.read_csv(io.StringIO(output)).sort_values("place", ignore_index=True).drop(columns="place")

    return in_sqlite if request.param == "sqlite" else in_postgresql
