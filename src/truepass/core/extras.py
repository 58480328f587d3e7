"""The libraries that only some users install."""

from importlib.util import find_spec

from truepass.core.errors import TruepassError

EXTRAS = {"postgres": "psycopg", "mongo": "pymongo", "dask": "distributed", "mcp": "mcp"}
"""Each extra, and the package that it brings."""


def require_extra(extra: str, purpose: str) -> None:
    if not find_spec(EXTRAS[extra]):
        raise TruepassError(
            f"{purpose} needs {EXTRAS[extra]}, which is not installed",
            f"install truepass with its `{extra}` extra, or with `all`",
        )
