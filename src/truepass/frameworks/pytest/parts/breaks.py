"""A few telling faults for some lines of a file.

They keep types and names as they are, so that the code still runs and only a test's checks can
notice. Each takes away what one statement is for.
"""

import ast
from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from truepass.frameworks.parts import Break, Gained
from truepass.frameworks.pytest.inside.probes import NAME
from truepass.frameworks.pytest.mutation.operators import changes
from truepass.frameworks.pytest.mutation.source import Source, Span
from truepass.frameworks.pytest.parts.lines import is_incidental
from truepass.frameworks.pytest.parts.normal_form import Function, last_name, names_in
from truepass.frameworks.pytest.parts.units import Module
from truepass.records.audit import Fault
from truepass.records.mutate.statuses import Operator

_AIMED, _RESULT, _FLOW, _VALUE, _DETAIL = range(5)
_DETAILS = (Operator.COMPARISON, Operator.ARITHMETIC, Operator.CONSTANT, Operator.CALL)
_LONGEST_SHOWN = 80


class _Option(NamedTuple):
    rank: int
    span: Span
    replacement: str
    change: str


def find_breaks(module: Module, lines: Collection[int], gained: Gained, most: int) -> list[Break]:
    """The most telling first, spread over the statements that start on `lines`.

    A fault that takes something `gained` away again is an aimed one.
    """
    source, found = module.source, []
    turns: Counter[object] = Counter()
    for node in ast.walk(module.tree):
        if isinstance(node, ast.stmt) and node.lineno in lines and not is_incidental(node):
            options = sorted(
                {*_options(node, source), *_details(node, source), *_aimed(node, source, gained)}
            )
            found += [(option, node) for option in options]
    ranked = []
    for option, node in sorted(found, key=lambda each: each[0]):
        # Take turns between the kinds of fault, and between the statements.
        turn = option.rank and (option.rank == _DETAIL) + turns[option.rank] + turns[node]
        ranked.append((turn, option, node))
        turns.update([option.rank, node])
    ranked.sort(key=lambda each: each[:2])
    return [_break(module, option, node) for _, option, node in ranked[:most]]


def _break(module: Module, option: _Option, node: ast.stmt) -> Break:
    source = module.source
    head = source.of(node).partition("\n")[0].strip().rstrip(":")
    # `if (` tells nobody which of its lines is meant.
    own = source.lines[source.position(option.span[0])[0] - 1].strip().rstrip(":")
    statement = _shown(head if head in own else f"{head} ... {own}")
    kinds = option.rank == _AIMED, option.rank == _RESULT
    fault = Fault(module.path, node.lineno, statement, option.change, *kinds)
    text = source.replaced(option.span, option.replacement)
    return Break(fault, {module.path: text.encode(source.encoding)})


def _wrong(value: ast.expr, rank: int, change: str, source: Source) -> _Option:
    return _Option(rank, source.span(value), f" {NAME}.altered(({source.of(value)}))", change)


def _options(node: ast.stmt, source: Source) -> Iterator[_Option]:
    match node:
        case ast.Return(ast.Name("self" | "NotImplemented") | ast.Constant(None) | None):
            pass
        case ast.Return(ast.expr() as value) | ast.Expr(ast.Yield(ast.expr() as value)):
            yield _wrong(value, _RESULT, "the result is wrong", source)
        case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
            yield _wrong(value, _VALUE, "the value is wrong", source)
        case ast.If(test):
            negated = f" not ({source.of(test)})"
            yield _Option(_FLOW, source.span(test), negated, "the condition is negated")
        case ast.For(iter=items):
            yield _Option(_FLOW, source.span(items), "()", "the loop never runs")
        case ast.Expr(ast.Call() | ast.Await() | ast.YieldFrom()) | ast.AugAssign() | ast.Delete():
            nothing = "yield from ()" if "yield" in source.of(node)[:5] else "pass"
            yield _Option(_FLOW, source.span(node), nothing, "the statement is removed")
        case ast.Raise() | ast.Break() | ast.Continue():
            yield _Option(_FLOW, source.span(node), "pass", "the statement is removed")


def _details(node: ast.stmt, source: Source) -> Iterator[_Option]:
    call = node.value if isinstance(node, ast.Expr) else None
    call = call.value if isinstance(call, ast.Await) else call
    given = (
        [*call.args, *(k.value for k in call.keywords if k.arg)]
        if isinstance(call, ast.Call)
        else []
    )
    for value in (each for each in given[:2] if not isinstance(each, ast.Starred)):
        yield _wrong(value, _VALUE, f"`{_shown(source.of(value))}` is wrong", source)
    for inner in _expressions(node):
        if isinstance(inner, ast.IfExp):
            negated, change = f" not ({source.of(inner.test)})", "the condition is negated"
            yield _Option(_FLOW, source.span(inner.test), negated, change)
        for each in changes(inner, source):
            if each.operator in _DETAILS and not each.is_equivalent:
                change = (
                    f"`{_shown(source.text[slice(*each.span)])}` is `{_shown(each.replacement)}`"
                )
                yield _Option(_DETAIL, each.span, f" {each.replacement} ", change)
                # One fault for each operator is enough: the first is the nearest.
                break


def _aimed(node: ast.stmt, source: Source, gained: Gained) -> Iterator[_Option]:
    if node.lineno in gained.lines:
        if isinstance(node, ast.If):
            yield _Option(_AIMED, source.span(node.test), " False", "the condition never holds")
        elif isinstance(node, ast.Expr | ast.Assign | ast.AugAssign | ast.Delete):
            yield _Option(_AIMED, source.span(node), "pass", "the statement is removed")
    for inner in _expressions(node) if gained.names or gained.texts else ():
        if isinstance(inner, ast.Constant) and str(inner.value) in gained.texts:
            yield _wrong(inner, _AIMED, f"`{_shown(source.of(inner))}` is wrong", source)
        if isinstance(inner, ast.BoolOp):
            neutral = str(isinstance(inner.op, ast.And))
            for value in (
                each for each in inner.values if not names_in(each).isdisjoint(gained.names)
            ):
                change = f"`{_shown(source.of(value))}` is left out"
                yield _Option(_AIMED, source.span(value), f" {neutral} ", change)
        if isinstance(inner, ast.Call) and last_name(inner) in gained.names:
            span, change = source.span(inner), f"`{last_name(inner)}` is not called"
            found = (each for each in changes(inner, source) if each.operator is Operator.CALL)
            kept = [each.replacement for each in found if each.span == span]
            match inner:
                case ast.Call(ast.Name(), [only], []) if not isinstance(only, ast.Starred):
                    kept.append(f"({source.of(only)})")
            yield from (_Option(_AIMED, span, f" {each}", change) for each in kept[:1])


def _expressions(node: ast.AST) -> Iterator[ast.expr]:
    """Those of one statement, without annotations, messages and the insides of f-strings."""
    if isinstance(node, ast.Raise | ast.Assert | ast.JoinedStr | ast.ClassDef | Function):
        return
    for child in ast.iter_child_nodes(node):
        is_annotation = child is getattr(node, "annotation", None)
        if not is_annotation and isinstance(child, ast.expr | ast.keyword | ast.comprehension):
            yield from [child] if isinstance(child, ast.expr) else []
            yield from _expressions(child)


def _shown(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _LONGEST_SHOWN else f"{text[: _LONGEST_SHOWN - 3]}..."
