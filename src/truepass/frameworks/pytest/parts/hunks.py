"""Versions of a file that show whether the tests meet each edit of one function."""

import ast
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from truepass.core.text import around_the_difference
from truepass.frameworks.edits import MOST_EDITS, changed_blocks, edits_between, is_code
from truepass.frameworks.parts import Break, Edit
from truepass.frameworks.pytest.inside.instrument import functions_in
from truepass.frameworks.pytest.mutation.source import Source
from truepass.frameworks.pytest.parts.normal_form import (
    AnnotationReaders,
    Context,
    fingerprint,
    last_name,
    normal_form,
)
from truepass.frameworks.pytest.parts.units import Unit
from truepass.frameworks.pytest.parts.within_statements import smaller_undos
from truepass.records.audit import Fault

_GUARD = re.compile(r"^\s*@|^[^#]*\b(raise|abort)\b")


def undo_each_hunk(
    old: Unit, new: Unit, alters: Callable[[ast.stmt], bool], *, has_fewer_guards: bool
) -> Iterator[Break]:
    """For the hunks that are more than comments and layout, and that can stand alone.

    `alters` takes the function without one of them, and says whether that is no refactoring.
    """
    source, after = new.module.source, new.lines
    first, known = source.position(new.span[0])[0] - 1, {_meaning(_parsed(after))}

    def unless_tried(at: range, restored: list[str]) -> tuple[ast.stmt, Edit] | None:
        lines = [*after[: at.start], *restored, *after[at.stop :]]
        if not (node := _parsed(lines)) or (meaning := _meaning(node)) in known:
            return None
        known.add(meaning)
        text = "\n".join([*source.lines[:first], *lines, *source.lines[first + len(after) :]])
        return node, {new.module.path: text.encode(source.encoding, "backslashreplace")}

    for at, restored, is_aimed in islice(_hunks(old.lines, after, has_fewer_guards), MOST_EDITS):
        if not (found := unless_tried(at, restored)):
            continue
        (node, edit), line = found, first + min(at.start + 1, len(after))
        is_wording = bool(at and restored) and _is_in_a_message(new.node, line)
        is_aimed = is_aimed or (not is_wording and alters(node))
        shown = next(filter(is_code, (*after[at.start : at.stop], *restored)), "").strip()[:80]
        change = "that edit alone is undone" if at else "the removal is undone"
        yield Break(Fault(new.module.path, line, shown, change, is_aimed), edit)
    known.add(_meaning(_parsed(old.lines)))
    for now, was, is_mixed in islice(smaller_undos(old.node, new.node), MOST_EDITS):
        start, end, restored = source.edited_lines(source.span(now), f"({ast.unparse(was)})")
        at = range(start - 1 - first, end - first)
        if not _is_in_a_message(new.node, start) and (found := unless_tried(at, restored)):
            texts = around_the_difference(ast.unparse(now), ast.unparse(was), 60)
            change = "`{}` is `{}`".format(*texts)
            is_aimed = not is_mixed and alters(found[0])
            fault = Fault(new.module.path, start, after[at.start].strip()[:80], change, is_aimed)
            yield Break(fault, found[1])


def crash_at_each_lost_skip(new: Unit, undo: Edit) -> Iterator[Break]:
    """The old version, made to crash where it skipped a case that the new one does not name.

    No result shows such a case, so only a test that meets it can show that it is still skipped.
    """
    path, source = new.module.path, Source.decode(undo.get(new.module.path) or b"")
    with suppress(SyntaxError, ValueError):
        old = dict(functions_in(source.parse())).get(new.name, new.node)
        before, after = _skips(old), _skips(new.node)
        kept = {ast.dump(each) for each in ast.walk(new.node) if isinstance(each, ast.expr)}
        for test, skip in before if len(before) > len(after) else ():
            if ast.dump(test) not in kept:
                shown = f"if {ast.unparse(test)[:60]}: {ast.unparse(skip)}"
                fault = Fault(
                    path, new.node.lineno, shown, "which is gone, the old version crashes", True
                )
                text = source.replaced(source.span(skip), "raise SystemExit")
                yield Break(fault, {**undo, path: text.encode(source.encoding, "backslashreplace")})


def _skips(function: ast.AST) -> list[tuple[ast.expr, ast.stmt]]:
    found: list[tuple[ast.expr, ast.stmt]] = []
    for node in ast.walk(function):
        match node:
            case ast.If(test, [ast.Continue() | ast.Break() | ast.Return(None) as skip]):
                found.append((test, skip))
    return found


def _is_in_a_message(function: ast.AST, line: int) -> bool:
    for node in ast.walk(function):
        match node:
            case ast.Raise() | ast.Assign([ast.Name("msg" | "message")]):
                pass
            case ast.Expr(ast.Call() as call) if last_name(call) == "warn":
                pass
            case _:
                continue
        if node.lineno <= line <= (node.end_lineno or 0):
            return True
    return False


def _hunks(
    before: list[str], after: list[str], has_fewer_guards: bool
) -> Iterator[tuple[range, list[str], bool]]:
    """Lines of `after`, the old ones to put there, and whether a test must notice that."""
    guards = [sum(bool(_GUARD.search(line)) for line in lines) for lines in (before, after)]
    for old, new in (
        changed_blocks(before, after) if has_fewer_guards and guards[0] > guards[1] else ()
    ):
        ends = [at + 1 for at in old if _GUARD.search(before[at])]
        if ends and not any(_GUARD.search(after[at]) for at in new):
            yield (
                range(new.start, new.start),
                before[old.start : ends[-1] if new else old.stop],
                True,
            )
    for old, new, is_a_swap in edits_between(before, after):
        yield new, before[old.start : old.stop], is_a_swap


def _parsed(lines: list[str]) -> ast.stmt | None:
    """None if the lines of a function no longer parse."""
    text = "\n".join(lines)
    with suppress(SyntaxError, ValueError):
        [block] = Source(f"if 1:\n{text}" if text[:1].isspace() else text).parse().body
        [node] = block.body if text[:1].isspace() and isinstance(block, ast.If) else [block]
        return node
    return None


def _meaning(node: ast.stmt | None) -> str:
    context = Context(AnnotationReaders(), frozenset())
    return fingerprint(normal_form(node, context, None)) if node else ""
