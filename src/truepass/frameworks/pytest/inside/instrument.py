"""Adds probes to the functions of one file. Line numbers stay as they are."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Any

from .probes import NAME

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
# These decorators compile a function's bytecode themselves, and would refuse a probe.
_COMPILERS = re.compile(r"'(n?jit|(gu)?vectorize|cfunc|stencil|compile|kernel)'")


def with_probes(
    source: bytes, filename: str, name: str, functions: list[str] | None, results: bool
) -> ast.Module | None:
    """`functions` are qualified names, or None for all. Returns None if one cannot be probed."""
    tree = ast.parse(source, filename)
    for qualified, function in list(functions_in(tree)):
        if functions is None or qualified in functions:
            if is_compiled_elsewhere(function):
                return None
            _add_probes(function, name, f"{name}:{qualified}" if results else None)
    return ast.fix_missing_locations(tree)


def is_compiled_elsewhere(node: ast.AST) -> bool:
    return any(_COMPILERS.search(ast.dump(each)) for each in getattr(node, "decorator_list", ()))


def keep_lines(edited: ast.Module, on_disk: bytes) -> None:
    """Starts each function where the file has it, so that `inspect` finds the same text for it."""
    starts: dict[str, list[int]] = {}
    for name, function in functions_in(ast.parse(on_disk)):
        starts.setdefault(name, []).append(_first_line(function))
    for name, function in functions_in(edited):
        if starts.get(name):
            ast.increment_lineno(function, starts[name].pop(0) - _first_line(function))


def _first_line(statement: ast.stmt) -> int:
    return next(iter(getattr(statement, "decorator_list", ())), statement).lineno


def functions_in(node: ast.AST, scope: str = "") -> Iterator[tuple[str, Any]]:
    """Functions and methods with their qualified names. A nested one is part of its parent."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, _FUNCTIONS):
            yield scope + child.name, child
        elif isinstance(child, ast.ClassDef):
            yield from functions_in(child, f"{scope}{child.name}.")
        elif not isinstance(child, ast.expr):
            yield from functions_in(child, scope)


def _add_probes(function: Any, file: str, result_key: str | None) -> None:
    own = _own_nodes(function) if result_key else ()
    results: list[Any] = [e for e in own if isinstance(e, (ast.Return, ast.Yield)) and e.value]
    for node in results:
        method = ast.Attribute(ast.Name(NAME, ast.Load()), "result", ast.Load())
        call = ast.Call(method, [ast.Constant(result_key), node.value], [])
        node.value = ast.copy_location(call, node)
    first = next((each for each in function.body if not is_text(each)), None)
    for node in list(ast.walk(function)):
        # A class body may have a namespace that minds what is looked up in it.
        for field in () if isinstance(node, ast.ClassDef) else ("body", "orelse", "finalbody"):
            block = getattr(node, field, None)
            if isinstance(block, list):
                setattr(node, field, list(_probed(block, file)))
    if result_key and first:
        names = "".join(f"{each.arg}, " for each in parameters_of(function))
        at = function.body.index(first)
        beside = function.body[at - 1]
        function.body.insert(at, _statement(f"{NAME}.called({result_key!r}, ({names}))", beside))
        # The result of a method that returns nothing is the state in which it leaves its object.
        if names.startswith("self,") and not results and function.name != "__init__":
            function.body.append(_statement(f"{NAME}.result({result_key!r}, self)", beside))


def _statement(text: str, beside: ast.AST) -> ast.stmt:
    [statement] = ast.parse(text).body
    for node in ast.walk(statement):
        ast.copy_location(node, beside)
    return statement


def parameters_of(function: Any) -> list[ast.arg]:
    given = function.args
    found = (*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg)
    return [each for each in found if each]


def names_bound_in(node: ast.AST) -> Iterator[str]:
    """The names at its top level."""
    if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
        yield node.name
    elif isinstance(node, ast.alias):
        yield node.asname or node.name.partition(".")[0]
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    else:
        for child in ast.iter_child_nodes(node):
            yield from names_bound_in(child)


def is_text(statement: ast.AST) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, (*_FUNCTIONS, ast.Lambda)):
            yield child
            yield from _own_nodes(child)


def _probed(block: list[ast.stmt], file: str) -> Iterator[ast.stmt]:
    for statement in block:
        if not is_text(statement):
            place = ast.Constant(f"{file}:{statement.lineno}")
            probe = ast.Expr(ast.Subscript(ast.Name(NAME, ast.Load()), place, ast.Load()))
            # On the first line that the statement itself runs, so that coverage sees no other.
            probe.lineno = probe.end_lineno = _first_line(statement)
            probe.col_offset = probe.end_col_offset = 0
            yield probe
        yield statement
