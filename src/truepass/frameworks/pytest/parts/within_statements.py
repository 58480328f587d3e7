"""Splits the edit of one statement into smaller ones, each of which can be undone alone."""

import ast
from collections.abc import Iterator
from difflib import get_close_matches
from typing import NamedTuple

from truepass.frameworks.pytest.parts.swaps import children, own_fields

_MOST_STATEMENTS, _LEAST_LIKENESS = 20, 0.5


class Undo(NamedTuple):
    now: ast.expr
    was: ast.expr
    is_mixed: bool = False
    """It keeps the new code beside the old, and so may behave just as the new version does."""


def smaller_undos(old: ast.stmt, new: ast.stmt) -> Iterator[Undo]:
    """An expression of the new version, and what stands there with one small edit undone."""
    before, after = _expressions(old), _expressions(new)
    gone = [key for key in before if key not in after][:_MOST_STATEMENTS]
    for kind, now in [key for key in after if key not in before][:_MOST_STATEMENTS]:
        of_its_kind = [text for each, text in gone if each == kind]
        inside = [each for each in of_its_kind if each in now or now in each]
        for was in get_close_matches(
            now, inside or of_its_kind, 1, 0 if inside else _LEAST_LIKENESS
        ):
            yield from _undos(before[kind, was], after[kind, now])


def _expressions(definition: ast.stmt) -> dict[tuple[type, str], ast.expr]:
    """The value or the condition of each statement."""
    statements = (each for each in ast.walk(definition) if isinstance(each, ast.stmt))
    return {
        (type(each), ast.unparse(value)): value
        for each in statements
        for field in ("value", "test", "iter")
        if (value := getattr(each, field, None))
    }


def _undos(was: ast.AST, now: ast.AST) -> Iterator[Undo]:
    if ast.dump(was) == ast.dump(now):
        return
    is_alike = type(was) is type(now) and own_fields(was) == own_fields(now)
    has_parts = is_alike and not isinstance(now, ast.JoinedStr)
    for pair in zip(children(was), children(now), strict=True) if has_parts else ():
        yield from _undos(*pair)
    if isinstance(was, ast.expr) and isinstance(now, ast.expr):
        yield from [Undo(now, was)] * (not has_parts)
        yield from _with_one_operand_as_before(was, now)
        # Where `max(0, x)` became `round(x, 3)`, a test of the rounding may miss the lost bound.
        if kept := _largest_kept(was, now):
            yield Undo(kept, was, is_mixed=True)


def _with_one_operand_as_before(was: ast.expr, now: ast.expr) -> Iterator[Undo]:
    for operator in {type(each.op) for each in (was, now) if isinstance(each, ast.BoolOp)}:
        before, after = _operands(was, operator), _operands(now, operator)
        if not before.keys().isdisjoint(after):
            gained = [key for key in after if key not in before]
            for left_out in gained if len(after) > len(before) else ():
                rest = [each for key, each in after.items() if key != left_out]
                yield Undo(now, ast.BoolOp(operator(), rest))
            for lost in (each for key, each in before.items() if key not in after):
                yield Undo(now, ast.BoolOp(operator(), [*after.values(), lost]), bool(gained))


def _operands(node: ast.expr, operator: type[ast.boolop]) -> dict[str, ast.expr]:
    values = node.values if isinstance(node, ast.BoolOp) and type(node.op) is operator else [node]
    return {ast.dump(each): each for each in values}


def _largest_kept(was: ast.AST, now: ast.AST) -> ast.expr | None:
    """The part of the new expression that the old one had too, if each wraps it in its own way."""
    if isinstance(was, ast.BoolOp) or isinstance(now, ast.BoolOp) or _outline(was) == _outline(now):
        return None
    old = set(map(ast.dump, _operands_below(was)))
    if ast.dump(now) in old or ast.dump(was) in map(ast.dump, _operands_below(now)):
        return None
    kept = (each for each in _operands_below(now) if ast.dump(each) in old)
    return max(kept, key=lambda each: len(ast.dump(each)), default=None)


def _outline(node: ast.AST) -> object:
    callee = getattr(node, "func", node)
    return type(node), own_fields(node), own_fields(callee)


def _operands_below(node: ast.AST) -> Iterator[ast.expr]:
    """Not the names of what is called, nor constants, nor the insides of an f-string."""
    for each in () if isinstance(node, ast.JoinedStr) else children(node):
        is_a_value = each is not getattr(node, "func", None) and not isinstance(each, ast.Constant)
        if isinstance(each, ast.expr) and is_a_value:
            yield each
        yield from _operands_below(each)
