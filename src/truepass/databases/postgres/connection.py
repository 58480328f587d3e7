"""Opens a PostgreSQL database, and puts its errors in a few words."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg

from truepass.databases.address import Address

Connection = psycopg.Connection[tuple[Any, ...]]


def open_connection(address: Address) -> Connection:
    """In autocommit. Its statements take `$1`, so a `%` in them is only a `%`."""
    try:
        options: dict[str, Any] = {"connect_timeout": 10, "application_name": "truepass"}
        options |= psycopg.conninfo.conninfo_to_dict(address.url) | {"client_encoding": "utf8"}
        return psycopg.connect(
            autocommit=True, cursor_factory=psycopg.RawCursor, prepare_threshold=None, **options
        )
    except (psycopg.Error, UnicodeError) as error:
        raise address.unreachable(error) from error


def message_of(error: psycopg.Error) -> str:
    return error.diag.message_primary or " ".join(str(error).split())


@contextmanager
def as_our_errors(address: Address) -> Iterator[None]:
    """For statements of our own, which fail only if the server has gone or refuses us."""
    try:
        yield
    except psycopg.Error as error:
        raise address.unreachable(message_of(error)) from error
