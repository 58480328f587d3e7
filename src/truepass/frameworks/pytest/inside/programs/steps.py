"""Notes the way that a program takes through a module, for far less than tracing costs."""

from __future__ import annotations

import ast
from typing import Any

from ..instrument import functions_in, is_compiled_elsewhere, is_text

NAME = "_truepass_steps"
"""The builtin through which the module reaches `Steps`."""
_MOST_STEPS = 100_000


class NoVerdict(BaseException):
    """The program took too long, or broke an annotation."""


class Steps:
    """A step is two places that ran in turn. A place has its line in the low 20 bits."""

    def __init__(self) -> None:
        self.begin(most=2**60)

    def begin(self, most: int = _MOST_STEPS) -> None:
        self.taken: set[int] = set()
        self._last, self._left = 0, most

    def __getitem__(self, place: int) -> None:
        self.taken.add(self._last << 30 | place)
        self._last = place
        self._left -= 1
        if self._left < 0:
            raise NoVerdict


def with_steps(tree: ast.Module) -> ast.Module:
    """Each statement of a function is a place, and so is each later operand of `and` and `or`."""
    for _, function in list(functions_in(tree)):
        for node in () if is_compiled_elsewhere(function) else list(ast.walk(function)):
            if isinstance(node, ast.BoolOp):
                node.values[1:] = (
                    ast.copy_location(ast.BoolOp(ast.Or(), [_probe(each, True), each]), each)
                    for each in node.values[1:]
                )
            for field in () if isinstance(node, ast.ClassDef) else ("body", "orelse", "finalbody"):
                if isinstance(block := getattr(node, field, None), list):
                    block[:] = [each for statement in block for each in _probed(statement)]
    return tree


def _probed(statement: Any) -> list[ast.stmt]:
    probe = ast.copy_location(ast.Expr(_probe(statement, False)), statement)
    return [statement] if is_text(statement) else [probe, statement]


def _probe(node: Any, is_an_operand: bool) -> ast.expr:
    at = {name: getattr(node, name) for name in node._attributes}
    place = is_an_operand * (1 + node.col_offset % 1000) << 20 | node.lineno
    return ast.Subscript(
        ast.Name(NAME, ast.Load(), **at), ast.Constant(place, **at), ast.Load(), **at
    )
