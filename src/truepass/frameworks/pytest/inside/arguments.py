"""Writes a function's arguments as source that makes them again. It runs none of their code."""

from __future__ import annotations

import sys

# Importing typing would add to the start of every subprocess.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

UNKNOWN, BETWEEN = "?", "\x1f"
MODULE, NAME = "\x02", "\x03"
"""A class is written as `MODULE`, its module, `NAME` and its name."""
INNER = "\x04"
"""Marks a call that the project made itself, which a refactoring may change with its callee."""
_DEEPEST, _MOST_ITEMS, _LONGEST = 4, 30, 600
_PLAIN_VALUES = {"decimal", "fractions", "datetime", "uuid"}


def as_source(values: tuple[Any, ...]) -> str:
    texts = []
    for value in values:
        try:
            text = _source(value, _DEEPEST)
        except Exception:
            text = UNKNOWN
        texts.append(text if len(text) <= _LONGEST else UNKNOWN)
    return BETWEEN.join(texts)


def calls_into(frame: Any, is_source: Callable[[str], bool]) -> list[str]:
    """The two outermost calls of the project's public functions that led to this frame."""
    frames = []
    while frame:
        code = frame.f_code
        is_public = code.co_name[0] not in "_<" or code.co_name in ("__init__", "__call__")
        # The flag marks a function. One that uses `locals` would see us read them.
        is_plain = code.co_flags & 1 and "locals" not in code.co_names
        if is_public and is_plain and is_source(code.co_filename):
            frames.append(frame)
        frame = frame.f_back
    calls = []
    for mark, each in zip(("", INNER), frames[::-1]):
        try:
            calls.append((call := _call_of(each)) and mark + call)
        except Exception:
            continue
    return [each for each in calls if each and len(each) < 3 * _LONGEST]


def _call_of(frame: Any) -> str:
    """With the values that its parameters have now. One that cannot be written is left out."""
    code, values = frame.f_code, dict(kept := frame.f_locals)
    if type(kept) is dict:
        # Before Python 3.13 the frame keeps this copy, and so would keep its objects alive.
        kept.clear()
    count = code.co_argcount + code.co_kwonlyargcount
    names, starred = list(code.co_varnames[:count]), list(code.co_varnames[count:])
    callee = f"{MODULE}{frame.f_globals['__name__']}{NAME}{code.co_name}"
    homes = [frame.f_globals]
    if names[:1] in (["self"], ["cls"]):
        receiver, is_new = values[names.pop(0)], code.co_name == "__init__"
        homes = list(
            map(vars, (receiver if type in type(receiver).__mro__ else type(receiver)).__mro__)
        )
        callee = _source(type(receiver) if is_new else receiver, _DEEPEST)
        callee += "" if code.co_name[0] == "_" else f".{code.co_name}"
    elif code.co_name not in frame.f_globals:
        return ""
    rest = values[starred.pop(0)] if code.co_flags & 4 else ()
    # The first by position, as callers mostly write it.
    by_position = code.co_argcount - (count - len(names)) if rest else min(code.co_argcount, 1)
    given = [_source(each, _DEEPEST) for each in (*map(values.get, names[:by_position]), *rest)]
    usual = _defaults(code, [home.get(code.co_name) for home in homes])
    keywords = {n: values[n] for n in names[by_position:] if values[n] is not usual.get(n, usual)}
    keywords.update(values[starred[0]] if code.co_flags & 8 else {})
    texts = zip(keywords, as_source(tuple(keywords.values())).split(BETWEEN))
    given += [f"{name}={text}" for name, text in texts if text != UNKNOWN]
    return f"{callee}({', '.join(given)})"


def _defaults(code: Any, functions: list[Any]) -> dict[str, Any]:
    for each in functions:
        function: Any = each.__func__ if type(each) is classmethod else each
        if type(function) is type(_defaults) and function.__code__ is code:
            last = zip(
                code.co_varnames[: code.co_argcount][::-1], (function.__defaults__ or ())[::-1]
            )
            return dict(last, **function.__kwdefaults__ or {})
    return {}


def _source(value: Any, depth: int) -> str:
    kind: Any = type(value)
    if value is None or kind in (bool, int, float):
        return repr(value)
    if kind in (str, bytes):
        return repr(value[: _LONGEST + 1])
    if issubclass(kind, type):
        return _named(value)
    if kind.__module__ in _PLAIN_VALUES:
        fields = repr(value).partition("(")[2]
        # A time's zone is written with its module.
        for module in ("datetime", "zoneinfo"):
            fields = fields.replace(f"{module}.", f"{MODULE}{module}{NAME}")
        return f"{_named(kind)}({fields}"
    if "enum" in sys.modules and issubclass(kind, sys.modules["enum"].Enum):
        return f"{_named(kind)}.{value._name_}"
    if not depth or (kind in (dict, list, tuple, set) and len(value) > _MOST_ITEMS):
        raise ValueError
    if kind is dict:
        pairs = (f"{_source(k, depth - 1)}: {_source(v, depth - 1)}" for k, v in value.items())
        return "{" + ", ".join(pairs) + "}"
    if kind in (list, tuple, set) or hasattr(kind, "_fields"):
        items = "".join(f"{_source(item, depth - 1)}, " for item in value)
        form = {list: "[%s]", tuple: "(%s)", set: "{%s}" if items else "set(%s)"}.get(kind)
        return form % items if form else f"{_named(kind)}({items})"
    return _constructed(value, depth)


def _constructed(value: Any, depth: int) -> str:
    """From the attributes that are named as its constructor's parameters."""
    fields, given = object.__getattribute__(value, "__dict__"), []
    if code := getattr(type(value).__init__, "__code__", None):
        names = code.co_varnames[1 : code.co_argcount + code.co_kwonlyargcount]
        # A model of pydantic's or Django's takes its fields by any keyword.
        for name in names or [each for each in fields if each[0] != "_" and code.co_flags & 8]:
            for field in {name, f"_{name}"} & fields.keys():
                try:
                    given.append(f"{name}={_source(fields[field], depth - 1)}")
                    break
                except (ValueError, AttributeError):
                    # It may have a default.
                    continue
    return f"{_named(type(value))}({', '.join(given)})"


def _named(kind: type) -> str:
    if "<" in kind.__qualname__ or kind.__name__ in ("function", "module", "method"):
        raise ValueError
    return f"{MODULE}{kind.__module__}{NAME}{kind.__qualname__}"
