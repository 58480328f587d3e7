"""Spares pytest from rewriting assertions whose values nobody will read.

Rewriting is most of what it costs to collect a fresh copy, and it changes only a failure's
message. So the tests that fail get it when they are rerun, and the others never do.
"""

from __future__ import annotations

import ast
import glob
import os
import re
from typing import Any

from _pytest.assertion import rewrite

_OF_LIFETIMES = re.compile(rb"(?i)weak|refcount|refs\b|\bgc\b|__del__|\b(a?live)\b")


def rewrite_only(names: set[str], test_files: list[str]) -> None:
    """Of the test functions, only these get pytest's assertions."""
    # A test may be inherited from another file than the one in its id.
    for file in (file for file in test_files if names and not names.isdisjoint(_defined_in(file))):
        folder, name = os.path.split(glob.escape(file[: -len(".py")]))
        for cached in glob.glob(os.path.join(folder, "__pycache__", f"{name}.*-pytest-*.pyc")):
            os.remove(cached)
    original = rewrite.rewrite_asserts

    def rewrite_asserts(mod: ast.Module, *arguments: Any, **options: Any) -> None:
        # pytest's assertions keep their values alive, which such tests can see.
        if not _OF_LIFETIMES.search(arguments[0] if arguments else options["source"]):
            _make_plain(mod, names)
        original(mod, *arguments, **options)

    rewrite.rewrite_asserts = rewrite_asserts


def _defined_in(file: str) -> list[str]:
    try:
        with open(file, encoding="utf-8", errors="replace") as source:
            return re.findall(r"def\s+(\w+)", source.read())
    except OSError:
        return []


def _make_plain(scope: ast.Module | ast.ClassDef, explained: set[str]) -> None:
    for node in scope.body:
        if isinstance(node, ast.ClassDef):
            _make_plain(node, explained)
        elif isinstance(node, ast.FunctionDef) and node.name.startswith("test"):
            # Only at the top of the body, where nothing can catch the error and read its message.
            node.body = node.body if node.name in explained else list(map(_plain, node.body))


def _plain(statement: ast.stmt) -> ast.stmt:
    """What `assert` means to Python, in a form that pytest leaves alone."""
    if not isinstance(statement, ast.Assert) or isinstance(statement.test, ast.Tuple):
        return statement
    at = {name: getattr(statement, name) for name in statement._attributes}
    kind = ast.Name("AssertionError", ast.Load(), **at)
    error = ast.Call(kind, [statement.msg] if statement.msg else [], [], **at)
    return ast.If(statement.test, [ast.Pass(**at)], [ast.Raise(error, None, **at)], **at)
