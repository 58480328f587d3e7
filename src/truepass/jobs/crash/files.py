"""Watched files as a table: one row for each line, so that a doubled line reads as one."""

import gzip
import hashlib
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from truepass.databases.state import Row, Table, within_limit


def table_name(watched: str) -> str:
    """A path, so that the folder `invoices` is never taken for a database's table of that name."""
    path = os.path.normpath(watched)
    return path if is_of_files(path) else f"./{path}"


def is_of_files(table: str) -> bool:
    return table.startswith(("./", "../", "/"))


def read_files(name: str, place: Path, is_left_out: Callable[[Path], bool]) -> Table:
    paths = sorted(place.rglob("*")) if place.is_dir() else [place]
    rows = (
        row
        for path in paths
        if not is_left_out(path)
        for row in _rows(
            path, (path.relative_to(place) if path != place else Path(name)).as_posix()
        )
    )
    return Table(name, ("file", "line"), within_limit(name, rows))


def _rows(path: Path, name: str) -> Iterator[Row]:
    if path.is_symlink():
        yield name, f"a link to {os.readlink(path)}"
    elif path.is_file():
        content = path.read_bytes()
        if path.suffix == ".gz":
            # Its header holds the time.
            with suppress(OSError, EOFError, zlib.error):
                content = gzip.decompress(content)
        if not content or b"\0" in content:
            yield name, f"{len(content):,} bytes, SHA-256 {hashlib.sha256(content).hexdigest()}"
        else:
            lines = content.splitlines()
            yield from ((name, line.decode(errors="backslashreplace")) for line in lines)
