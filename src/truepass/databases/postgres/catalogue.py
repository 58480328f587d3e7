"""Which of a PostgreSQL database's routines and views may write, while a job changes them."""

from dataclasses import dataclass
from threading import Lock

import psycopg

from truepass.core.errors import TruepassError
from truepass.databases.address import Address
from truepass.databases.commits.statements import words_of
from truepass.databases.postgres.connection import Connection, open_connection

_ROUTINES = (
    """(SELECT proname::text FROM pg_proc UNION SELECT word FROM pg_get_keywords())
       EXCEPT SELECT proname::text FROM pg_proc
       WHERE provolatile = 'v' AND (oid >= 16384 OR proname ~ '^lo_|^lowrite')""",
    r"""SELECT proname::text FROM pg_proc WHERE prokind = 'p' GROUP BY proname
        HAVING NOT bool_or(prosrc ~* '\m(commit|call)\M')""",
    """WITH RECURSIVE writing (catalogue, id) AS (
           SELECT tableoid, oid FROM pg_proc WHERE provolatile = 'v' AND oid >= 16384
           UNION SELECT pg_class.tableoid, ev_class FROM writing
           JOIN pg_depend ON (refclassid, refobjid) = (catalogue, id)
           JOIN pg_rewrite ON (pg_rewrite.tableoid, pg_rewrite.oid) = (classid, objid)
           JOIN pg_class ON pg_class.oid = ev_class AND relkind = 'v')
       SELECT relname::text FROM writing JOIN pg_class ON (tableoid, oid) = (catalogue, id)""",
)
_HAS_VOLATILE = "SELECT 1 FROM pg_proc WHERE provolatile = 'v' AND oid >= 16384 LIMIT 1"
# A row's xmin changes with each edit of it. The user's own objects have ids from 16384.
_VERSION = """SELECT count(*), sum(xmin::text::bigint) FROM (
    SELECT xmin FROM pg_proc WHERE oid >= 16384
    UNION ALL SELECT unnest(ARRAY[r.xmin, c.xmin]) FROM pg_rewrite r
    JOIN pg_class c ON c.oid = ev_class WHERE r.oid >= 16384) AS edits"""


@dataclass(frozen=True)
class Routines:
    """What the server's catalogue says cannot write, cannot commit, and may write when read."""

    harmless_functions: frozenset[str] = frozenset()
    atomic_procedures: frozenset[str] = frozenset()
    writing_views: frozenset[str] = frozenset()
    has_volatile: bool = False
    """One of the user's own, which a trigger or a default could call to define something."""


def read_routines(connection: Connection) -> Routines:
    harmless, atomic, views = (
        frozenset(name for (name,) in connection.execute(each)) for each in _ROUTINES
    )
    views = frozenset(words_of(f'"{each}"')[0] for each in views)
    return Routines(harmless, atomic, views, bool(connection.execute(_HAS_VOLATILE).fetchone()))


class Catalogue:
    """Shared by the connections of one run. What may write once is taken to do so from then on."""

    def __init__(self, copy: Address, routines: Routines) -> None:
        self.routines = routines
        self.is_stale = True
        self.may_change = routines.has_volatile
        """Then each commit makes it stale. Any write other than of rows sets this for good."""
        self._copy, self._lock = copy, Lock()
        self._connection: Connection | None = None
        self._version: object = None

    def current(self) -> Routines:
        with self._lock:
            if self.is_stale:
                self.is_stale = False
                try:
                    self._refresh()
                except (psycopg.Error, TruepassError) as error:
                    raise LookupError(f"the copy's catalogue could not be read: {error}") from None
            return self.routines

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _refresh(self) -> None:
        connection = self._connection = self._connection or open_connection(self._copy)
        version = connection.execute(_VERSION).fetchone()
        if version not in (self._version, (0, None)):
            was, now, self._version = self.routines, read_routines(connection), version
            self.routines = Routines(
                was.harmless_functions & now.harmless_functions,
                was.atomic_procedures & now.atomic_procedures,
                was.writing_views | now.writing_views,
            )
