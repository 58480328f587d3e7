"""Copies a MySQL or MariaDB database, with no client program.

A dump has a JSON value on each line: the database's name with those of its objects, and then each
statement. The user's tables are read in one snapshot, which locks no row. Events are left out,
since they would run during a trial.
"""

import json
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pymysql
from pymysql.cursors import SSCursor

from truepass.core.errors import TruepassError, explaining
from truepass.databases.address import Address
from truepass.databases.interface import Column, Table
from truepass.databases.mysql import catalogue
from truepass.databases.mysql.catalogue import Definition
from truepass.databases.mysql.connection import (
    Connection,
    backticked,
    execute,
    message_of,
    open_connection,
    require_name,
)
from truepass.databases.mysql.names import Renamer

BINARY = re.compile(r"\w*(blob|binary)|geom|vector|(multi)?(point|polygon|linestring)")
_SETTINGS = "SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO', time_zone = '+00:00', foreign_key_checks = 0"
_LONGEST_INSERT = 2**19
_NO_SUCH_TABLE = 1146
_ELSEWHERE = re.compile(r"(?m)^\) ENGINE=(FEDERATED|CONNECT|SPIDER)")


def dump(source: Address, file: Path) -> None:
    require_name(source)
    with (
        source.unreachable_on(pymysql.Error, message_of),
        open_connection(source) as connection,
        file.open("w") as stored,
    ):
        script = _script(connection, lambda table: _inserts(connection, table))
        # This reads the definitions. A read-only transaction cannot show a view that may write.
        print(json.dumps(next(script)), file=stored)
        execute(connection, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        execute(connection, "START TRANSACTION READ ONLY, WITH CONSISTENT SNAPSHOT")
        for entry in script:
            print(json.dumps(entry), file=stored)


def restore(file: Path, target: Address) -> None:
    damaged = explaining(f"{file} is damaged", "save the state again", ValueError, KeyError)
    with damaged, file.open() as stored:
        _run_script(map(json.loads, stored), target)


def create(server: Address, name: str, like: Address | None, clone: bool = False) -> None:
    """With the character set of `like`. With `clone`, its content too."""
    how = ""
    if like:
        with open_connection(like) as original:
            how = f"COLLATE {execute(original, 'SELECT @@collation_database')[0][0]}"
    try:
        with open_connection(server) as admin:
            execute(admin, f"CREATE DATABASE {backticked(name)} {how}")
    except pymysql.Error as error:
        raise _refused(server, error) from error
    if like and clone:
        with open_connection(like) as original:

            def rows(table: Table) -> list[str]:
                names, source = _names(table), f"{like.parts['name']}.{table.sql_name}"
                return [f"INSERT INTO {table.sql_name} ({names}) SELECT {names} FROM {source}"]

            _run_script(_script(original, rows), server.sibling(name))


def drop(server: Address, name: str) -> None:
    with server.unreachable_on(pymysql.Error, message_of), open_connection(server) as admin:
        end_sessions(admin, name)
        # A login that could not create it may not even try to drop it.
        if execute(admin, "SHOW DATABASES LIKE %s", name):
            execute(admin, f"DROP DATABASE IF EXISTS {backticked(name)}")


def end_sessions(connection: "Connection[Any]", database: str) -> None:
    """Returns once the other sessions of a scratch database have rolled back and gone."""
    others = "SELECT id FROM information_schema.processlist WHERE db = %s AND id <> CONNECTION_ID()"
    while sessions := execute(connection, others, database):
        for (number,) in sessions:
            with suppress(pymysql.OperationalError):
                execute(connection, f"KILL {number}")
        time.sleep(0.005)


def statements_of(connection: "Connection[Any]", definition: Definition) -> Iterator[str]:
    """Those that make it."""
    for key, value in definition.settings.items():
        yield connection.cursor().mogrify(f"SET {key} = %s", [value])
    yield definition.statement


def _script(connection: "Connection[Any]", rows: Callable[[Table], Iterable[str]]) -> Iterator[Any]:
    execute(connection, f"{_SETTINGS}, net_write_timeout = 3600")
    defined = list(catalogue.definitions(connection))
    tables = {table.name: table for table in catalogue.read_tables(connection)}
    yield {"database": catalogue.database_of(connection), "objects": [d.name for d in defined]}
    for definition in defined:
        if not definition.statement or _ELSEWHERE.search(definition.statement):
            raise TruepassError(
                f"the {definition.kind.lower()} {definition.name} cannot be copied",
                "a table must be on this server"
                if definition.statement
                else "grant the login SHOW_ROUTINE on MySQL, or SELECT on mysql.proc on MariaDB",
            )
        yield from statements_of(connection, definition)
        if definition.kind == "TABLE":
            yield from rows(tables[definition.name])


def _run_script(entries: Iterator[Any], target: Address) -> None:
    head = next(entries)
    objects = {head["database"].lower(): {name.lower() for name in head["objects"]}}
    rename = Renamer(head["database"], target.parts["name"], objects)
    try:
        with open_connection(target) as connection:
            execute(connection, _SETTINGS)
            renamed = (text if text.startswith("INSERT") else rename(text)[0] for text in entries)
            waiting = _run_each(connection, renamed)
            # A view may read one that comes later. One that is broken in the source stays so.
            while len(waiting) > len(waiting := _run_each(connection, waiting)):
                pass
    except pymysql.Error as error:
        raise _refused(target, error) from error


def _run_each(connection: "Connection[Any]", statements: Iterable[str]) -> list[str]:
    """Returns the views that read a table which is not there."""
    left = []
    for statement in statements:
        try:
            execute(connection, statement)
        except pymysql.Error as error:
            if error.args[0] != _NO_SUCH_TABLE or not statement.startswith("CREATE ALGORITHM"):
                raise
            left.append(statement)
    return left


def _inserts(connection: "Connection[Any]", table: Table) -> Iterator[str]:
    """The server writes each row as text, since decoding every value here would be slower."""
    values = (f"COALESCE({_literal(c)}, 'NULL')" for c in table.columns if not c.computed)
    rows, size = [], 0
    start = f"INSERT INTO {table.sql_name} ({_names(table)}) VALUES "
    with connection.cursor(SSCursor) as cursor:
        cursor.execute(f"SELECT CONCAT_WS(',', {', '.join(values)}) FROM {table.sql_name}")
        for (row,) in cursor:
            rows.append(f"({row})")
            if (size := size + len(rows[-1])) > _LONGEST_INSERT:
                yield start + ",".join(rows)
                rows, size = [], 0
    if rows:
        yield start + ",".join(rows)


def _literal(column: Column) -> str:
    name = backticked(column.name)
    if BINARY.match(column.type):
        return f"CONCAT('x''', HEX({name}), '''')"
    if column.type.startswith(("float", "bit")):
        # A FLOAT is written with only six digits, and a BIT as bytes.
        return f"CAST({name} + 0 AS CHAR)"
    return f"QUOTE(CAST({name} AS CHAR))"


def _names(table: Table) -> str:
    return ", ".join(backticked(column.name) for column in table.columns if not column.computed)


def _refused(server: Address, error: pymysql.Error) -> TruepassError:
    # An error about a row quotes it.
    said = re.sub(r"(entry|value:?) '.*'", r"\1", message_of(error))
    return TruepassError(
        f"cannot make a scratch database on {server.parts['hosts']}: {said}",
        "GRANT ALL ON `truepass\\_scratch\\_%`.* to the login, or name a server of the same "
        "version where you may create databases, with --scratch-db",
    )
