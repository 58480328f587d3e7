"""Reads a test's definition from its file: whether it changed, and what it asserts."""

import ast
from collections.abc import Set
from functools import cached_property
from pathlib import Path

from truepass.frameworks.interface import Definitions
from truepass.frameworks.pytest.expectations import is_check, keeps_all
from truepass.frameworks.pytest.inside.instrument import is_text, names_bound_in
from truepass.frameworks.pytest.interpreter import Interpreter
from truepass.frameworks.pytest.syntax import parse
from truepass.records.ids import function_of

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_Assignment = ast.Assign | ast.AnnAssign


class PythonDefinitions:
    names = ()

    def __init__(self, path: Path, interpreter: Interpreter) -> None:
        self._module = parse(path, interpreter) or ast.Module([], [])

    def line(self, test: str) -> int | None:
        found = self._find(test)
        return found.lineno if found else None

    def _find(self, test: str) -> _Definition | None:
        return self._by_name.get(function_of(test).partition("::")[2])

    def fingerprint(self, test: str) -> list[str]:
        """The test, and all that it reaches at the top of its module. Empty if it is not there."""
        return list(map(ast.dump, self._reached_by(test)))

    def statements(self, test: str) -> list[str]:
        """The test's decorators and simple statements, then what it reaches, as one line each."""
        return [line for node in self._reached_by(test) for line in _lines(node)]

    def has_checks(self, test: str) -> bool:
        reached = self._reached_by(test)
        return not reached or any(is_check(each) for node in reached for each in ast.walk(node))

    def keeps_all_of(self, test: str, old: Definitions, old_test: str, gone: Set[str]) -> bool:
        assert isinstance(old, PythonDefinitions)
        before, after = old._reached_by(old_test), self._reached_by(test)
        return bool(before and after) and keeps_all(before, after, gone)

    @cached_property
    def _by_name(self) -> dict[str, _Definition]:
        found: dict[str, _Definition] = {}
        pending: list[tuple[str, ast.AST]] = [("", self._module)]
        while pending:
            prefix, node = pending.pop(0)
            for child in ast.iter_child_nodes(node):
                if isinstance(child, _Definition):
                    found[prefix + child.name] = child
                if isinstance(child, ast.ClassDef):
                    pending.append((f"{prefix}{child.name}::", child))
                elif isinstance(child, ast.If | ast.Try | ast.With):
                    pending.append((prefix, child))
        return found

    @cached_property
    def _globals(self) -> dict[str, ast.stmt]:
        binding = (s for s in self._module.body if isinstance(s, _Definition | _Assignment))
        return {name: statement for statement in binding for name in names_bound_in(statement)}

    def _reached_by(self, test: str) -> list[ast.stmt]:
        """Its definition, the setup of its class, and what those use in the class and the file."""
        owner = function_of(test).partition("::")[2].rpartition("::")[0]
        names = (f"{owner}::{name}" for name in ("setUp", "setUpClass", "setup_method"))
        found = self._find(test)
        reached: list[ast.stmt] = (
            [found, *filter(None, map(self._by_name.get, names))] if found else []
        )
        for statement in reached:
            for node in ast.walk(statement):
                name = node.arg if isinstance(node, ast.arg) else getattr(node, "id", None)
                used = self._globals.get(name or "")
                if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self":
                    used = self._by_name.get(f"{owner}::{node.attr}")
                if used and used not in reached:
                    reached.append(used)
        return reached


def _lines(node: ast.AST) -> list[str]:
    lines = [f"@{ast.unparse(each)}" for each in getattr(node, "decorator_list", ())]
    if isinstance(node, ast.stmt) and not isinstance(node, _Definition) and not is_text(node):
        # A compound statement stands for its first line.
        lines.append(ast.unparse(node).partition("\n")[0])
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt | ast.ExceptHandler):
            lines += _lines(child)
    return lines
