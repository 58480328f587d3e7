"""Puts what a program gave, and what it left in its variables, into texts that can be compared."""

from __future__ import annotations

import re
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from itertools import islice
from types import ModuleType
from typing import Any

RESULT = "\0"
"""In an expression, this stands for the program's last line."""
_DEEPEST, _MOST_VIEWS, _MOST_ITEMS, _LONGEST_VIEW = 8, 120, 30, 2000
_SCALARS = {bool, int, float, str, bytes, type(None)}
_CONTAINERS = (list, tuple, dict)


def key_of(value: Any, depth: int = _DEEPEST) -> str:
    """Equal for two results that `==` could not tell apart, give or take a float's last digits."""
    if type(value) is str or value is None:
        return repr(value)
    if isinstance(value, float) or (type(value) in (int, bool) and abs(value) < 10**10):
        return f"{round(value, 10) + 0:.10g}"
    if depth and isinstance(value, dict):
        pairs = (f"{key_of(name, 1)}: {key_of(item, depth - 1)}" for name, item in value.items())
        return "{" + ", ".join(sorted(pairs)) + "}"
    if depth and isinstance(value, (list, tuple, set, frozenset)):
        items = [key_of(item, depth - 1) for item in value]
        kind = "[%s]" if isinstance(value, list) else "(%s)" if isinstance(value, tuple) else ""
        return kind % ", ".join(items) if kind else "{" + ", ".join(sorted(items)) + "}"
    of: Any = type(value)
    if depth and any(name[0] == "_" for name in getattr(of, "__dataclass_fields__", ())):
        names = (name for name in of.__dataclass_fields__ if name[0] != "_")
        return key_of({name: getattr(value, name, None) for name in names}, depth)
    # Two patterns may look different and do the same.
    is_opaque = of.__repr__ is object.__repr__ or hasattr(of, "__next__") or of is re.Pattern
    return "<object>" if is_opaque or callable(value) else repr(value)


def views_of(values: dict[str, Any], copy: str) -> dict[str, str]:
    """The keys of these values and of what is public in them, by expression, the nearest first."""
    found: dict[str, str] = {}
    waiting, seen = deque(values.items()), {}
    while waiting and len(found) < _MOST_VIEWS:
        expression, value = waiting.popleft()
        if type(value) in _SCALARS:
            found[expression] = key_of(value)[:_LONGEST_VIEW]
        elif id(value) not in seen and not isinstance(value, (type, ModuleType)):
            # Kept, so that no other object gets its id.
            seen[id(value)] = value
            with suppress(Exception):
                found[expression] = key_of(value)[:_LONGEST_VIEW]
                waiting.extend(_inside(expression, value, copy, is_top=expression in values))
    return found


def _inside(at: str, value: Any, copy: str, *, is_top: bool) -> Iterator[tuple[str, Any]]:
    kind: Any = type(value)
    if isinstance(value, _CONTAINERS):
        pairs = dict.items(value) if isinstance(value, dict) else enumerate(value)
        for name, item in islice(pairs, _MOST_ITEMS):
            if type(item) not in _SCALARS and type(name) in _SCALARS:
                yield f"{at}[{name!r}]", item
    if at == RESULT and hasattr(kind, "__next__"):
        first = f"[item for _, item in zip(range({_MOST_ITEMS}), {at})]"
        try:
            items = list(islice(value, _MOST_ITEMS))
        except Exception as error:
            yield from ((each, f"raises {type(error)}") for each in (f"list({at})", first))
        else:
            yield from ((each, items) for each in [f"list({at})"][len(items) // _MOST_ITEMS :])
            yield first, items[:]
    elif (members := _public_members(kind, copy)) is not None:
        names = [name for name in getattr(value, "__dict__", ()) if name[:1] != "_"]
        # A property may take long, so only those of the program's own values are read.
        for name in (*names, *members[0], *members[1] * is_top):
            with suppress(Exception):
                yield f"{at}.{name}", getattr(value, name)
        if is_top and kind.__str__ is not object.__str__:
            yield f"str({at})", str(value)


@cache
def _public_members(kind: type, copy: str) -> tuple[list[str], list[str]] | None:
    """Its slots and its properties. None for a class that the project has no part in."""
    homes = (getattr(sys.modules.get(each.__module__), "__file__", "") for each in kind.__mro__)
    if not any(str(home).startswith(copy) for home in homes):
        return None
    members = {n: m for each in kind.__mro__[::-1] for n, m in vars(each).items() if n[:1] != "_"}
    return (
        [name for name, each in members.items() if type(each).__name__ == "member_descriptor"],
        [name for name, each in members.items() if isinstance(each, (property, cached_property))],
    )
