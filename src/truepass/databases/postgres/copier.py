"""Copies a PostgreSQL database.

The user's is dumped: as a template it could have no other session, and would lock new ones out.
"""

import os
import shutil
from pathlib import Path

import psycopg
from psycopg import sql

from truepass.core.errors import TruepassError
from truepass.databases.address import Address
from truepass.databases.postgres.connection import as_our_errors, message_of, open_connection
from truepass.databases.schema import quoted
from truepass.system.process import run

_LONGEST_COPY = 86_400
_LOCALE = """SELECT pg_encoding_to_char(encoding), datcollate, datctype
             FROM pg_database WHERE datname = current_database()"""
_OWN_SETTINGS = """SELECT unnest(setconfig) FROM pg_db_role_setting JOIN pg_database d
                   ON d.oid = setdatabase WHERE datname = current_database() AND setrole = 0"""


def dump(source: Address, file: Path) -> None:
    open_connection(source).close()
    _run("pg_dump", source, "--format=custom", "--compress=0", "--no-sync", f"--file={file}")


def restore(file: Path, target: Address) -> None:
    left_out = ("owner", "privileges", "subscriptions", "publications", "tablespaces", "comments")
    _run("pg_restore", target, "--single-transaction", *(f"--no-{x}" for x in left_out), str(file))


def create(server: Address, name: str, like: Address | None, *, clone: bool = False) -> None:
    """With the locale and the settings of `like`. With `clone`, its content too."""
    how: sql.Composable = sql.SQL("TEMPLATE template0")
    settings: list[str] = []
    if like:
        with open_connection(like) as original:
            locale = original.execute(_LOCALE).fetchall()[0]
            settings = [setting for (setting,) in original.execute(_OWN_SETTINGS)]
            template = sql.Identifier(original.info.dbname if clone else "template0")
        how = sql.SQL("TEMPLATE {} ENCODING {} LC_COLLATE {} LC_CTYPE {}").format(template, *locale)
    try:
        with open_connection(server) as admin:
            admin.execute(sql.SQL("CREATE DATABASE {} {}").format(sql.Identifier(name), how))
            # Only these change what a query means. Others, such as read-only, would be in the way.
            for key, _, value in (setting.partition("=") for setting in settings):
                if key.lower() in ("search_path", "timezone", "datestyle"):
                    admin.execute("SELECT set_config($1, $2, false)", [key, value])
                    admin.execute(f"ALTER DATABASE {quoted(name)} SET {key} FROM CURRENT")
    except psycopg.Error as error:
        raise TruepassError(
            f"cannot make a scratch database beside {server.shown}: {message_of(error)}",
            "name a server where you may create databases, with --scratch-db",
        ) from error


def drop(server: Address, name: str) -> None:
    with as_our_errors(server), open_connection(server) as admin:
        admin.execute(f"DROP DATABASE IF EXISTS {quoted(name)} WITH (FORCE)")


def _run(program: str, address: Address, *arguments: str) -> None:
    options = psycopg.conninfo.conninfo_to_dict(address.url)
    # Not on the command line, which every user of the machine can read.
    password = options.pop("password", None)
    env = {**os.environ, "PGPASSWORD": str(password)} if password else None
    target = f"--dbname={psycopg.conninfo.make_conninfo('', **options)}"
    command = [_find(program), "--no-password", target, *arguments]
    done = run(command, env=env, timeout=_LONGEST_COPY)
    if not done.ok:
        said = " ".join(done.stderr.decode(errors="replace").split())[:300]
        raise TruepassError(
            f"{program} failed on {address.shown}: {address.hide_secrets(said)}",
            f"{program} must be as new as the server, and the login must be able to read it all",
        )


def _find(program: str) -> str:
    if found := shutil.which(program):
        return found
    raise TruepassError(
        f"copying a PostgreSQL database needs {program}, which is not on PATH",
        "install PostgreSQL's client programs (on Debian, postgresql-client)",
    )
