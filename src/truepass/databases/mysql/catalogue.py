"""Reads the definitions of a MySQL database's tables, views, routines and triggers."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from pymysql.cursors import DictCursor

from truepass.databases.interface import Column, Table, foreign_keys
from truepass.databases.mysql.connection import Connection, backticked, execute

WRITES = re.compile(
    r"\b((insert|replace)\b(?!\s*\()|(?<!\b(?:key|for)\s)update\b|(delete|call|execute)\b)", re.I
)
_MAY_SEE_TRIGGERS = re.compile(r"GRANT (?:ALL|.*\bTRIGGER\b).* ON [`\"]?(.+?)[`\"]?\.\* TO ")
_OBJECTS = """
    SELECT IF(table_type = 'VIEW', 'VIEW', 'TABLE'), table_name,
           FIELD(table_type, 'VIEW') * 2 - FIELD(table_type, 'SEQUENCE'), ''
    FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type <> 'TEMPORARY'
    UNION ALL SELECT routine_type, routine_name, 1, '' FROM information_schema.routines
    WHERE routine_schema = DATABASE()
    UNION ALL SELECT 'TRIGGER', trigger_name, 2 + action_order, event_object_table
    FROM information_schema.triggers WHERE trigger_schema = DATABASE() ORDER BY 3, 2"""
_COLUMNS = """
    SELECT table_name, column_name, column_type, is_nullable, column_default, extra
    FROM information_schema.columns WHERE table_schema = DATABASE() ORDER BY ordinal_position"""
_KEYS = """
    SELECT table_name, constraint_name, referenced_table_name, column_name, referenced_column_name
    FROM information_schema.key_column_usage WHERE table_schema = DATABASE()
    AND (constraint_name = 'PRIMARY' OR referenced_table_schema = DATABASE())
    ORDER BY constraint_name, ordinal_position"""
_DEFINER = re.compile(r" DEFINER=(`[^`]*`|\S+)(@(`[^`]*`|\S+))?")
_NEXT_ID = re.compile(r"(?m)^(\).*?) AUTO_INCREMENT=\d+")


@dataclass(frozen=True)
class Definition:
    kind: str
    name: str
    statement: str
    """Without its definer, whom another server may not have. Empty if the login may not see it."""
    settings: dict[str, str]
    """The session variables under which it was made."""
    table: str
    """For a trigger, its table."""

    def comparable(self, database: str) -> str:
        """The same in every copy."""
        return _NEXT_ID.sub(r"\1", self.statement).replace(f"{backticked(database)}.", "")


def definitions(connection: "Connection[Any]", *kinds: str) -> Iterator[Definition]:
    """Of these kinds or of all, in an order in which they can be made, but for views of views."""
    with connection.cursor(DictCursor) as cursor:
        for kind, name, _, table in execute(connection, _OBJECTS):
            if kind in kinds or not kinds:
                cursor.execute(f"SHOW CREATE {kind} {backticked(name)}")
                row = cursor.fetchall()[0]
                text = row.get(f"Create {kind.title()}") or row.get("SQL Original Statement") or ""
                made: dict[str, str] = {
                    key: row[key] for key in ("sql_mode", "collation_connection") if key in row
                }
                yield Definition(kind, name, _DEFINER.sub("", text, count=1), made, table)


def database_of(connection: "Connection[Any]") -> str:
    return str(execute(connection, "SELECT DATABASE()")[0][0])


def may_see_triggers(connection: "Connection[Any]") -> bool:
    """To a login that may not, the server says that there are none."""
    grants = (_MAY_SEE_TRIGGERS.match(grant) for (grant,) in execute(connection, "SHOW GRANTS"))
    return any(
        found[1] == "*" or execute(connection, "SELECT DATABASE() LIKE %s", found[1])[0][0]
        for found in grants
        if found
    )


def read_tables(connection: "Connection[Any]") -> tuple[Table, ...]:
    columns: dict[str, list[Column]] = defaultdict(list)
    for table, name, kind, nullable, default, extra in execute(connection, _COLUMNS):
        computed = bool(re.search("(VIRTUAL|STORED) GENERATED", extra))
        serial = "auto_increment" in extra or (default or "").startswith("nextval(")
        columns[table].append(
            Column(name, kind.lower(), nullable == "YES", default, serial, computed)
        )
    keys: dict[str, list[Any]] = defaultdict(list)
    for table, *part in execute(connection, _KEYS):
        keys[table].append(part)
    database = database_of(connection)
    tables = (
        Table(
            one.name,
            backticked(one.name),
            f"{one.comparable(database)};",
            tuple(columns[one.name]),
            tuple(column for _, parent, column, _ in keys[one.name] if not parent),
            foreign_keys(part for part in keys[one.name] if part[1]),
            is_view=one.kind == "VIEW",
        )
        for one in definitions(connection, "TABLE", "VIEW")
    )
    return tuple(sorted(tables, key=lambda table: table.name))


def routine_bodies(connection: "Connection[Any]") -> dict[str, str]:
    """By their names in lower case. One that the login may not see counts as calling others."""
    listed = """SELECT LOWER(routine_name), COALESCE(routine_definition, 'CALL CALL')
                FROM information_schema.routines WHERE routine_schema = DATABASE()"""
    return dict(execute(connection, listed))


def view_bodies(connection: "Connection[Any]") -> dict[str, str]:
    listed = """SELECT LOWER(table_name), view_definition
                FROM information_schema.views WHERE table_schema = DATABASE()"""
    return dict(execute(connection, listed))


def with_callers(bodies: dict[str, str], test: Callable[[str], object]) -> set[str]:
    """The routines whose body passes `test`, and those that call them."""
    found = [name for name, body in bodies.items() if test(body)]
    for name in found:
        found += [n for n, body in bodies.items() if n not in found and name in body.lower()]
    return set(found)


def without_transactions(connection: "Connection[Any]") -> set[str]:
    """The tables whose writes take effect at once, as MyISAM's do, or whose triggers' do."""
    listed = """SELECT LOWER(table_name) FROM information_schema.tables
                JOIN information_schema.engines USING (engine)
                WHERE table_schema = DATABASE() AND transactions = 'NO'"""
    tables = {name for (name,) in execute(connection, listed)}
    triggers = definitions(connection, "TRIGGER") if tables else ()
    return tables | {
        one.table.lower()
        for one in triggers
        if tables & {*re.findall(r"\w+", one.statement.lower())}
    }
