"""Compares two versions of a test, to tell one that was adapted from one that expects less."""

import ast
import builtins
import re
from collections.abc import Iterator, Sequence, Set

from truepass.frameworks.pytest.inside.instrument import is_text
from truepass.frameworks.pytest.parts.normal_form import BLOCKS, Function, last_name

_CHECK = re.compile(
    r"assert|check|verify|expect|compare|^(raises|warns|fail|deprecated_call)$", re.I
)
# What these are given is expected, or decides which tests run.
_EXACT = re.compile(rf"{_CHECK.pattern}|^(approx|parametrize|param|skip\w*|xfail|\w*close)$", re.I)
_NOT_COMPARED = {"annotation", "returns", "type_comment", "kind", "ctx", *BLOCKS}


def is_check(node: ast.AST) -> bool:
    if isinstance(node, ast.Assert):
        return not isinstance(node.test, ast.Constant)
    return isinstance(node, ast.Call) and bool(_CHECK.search(last_name(node)))


def keeps_all(old: Sequence[ast.stmt], new: Sequence[ast.stmt], gone: Set[str]) -> bool:
    """Each takes a test's definition, and then those that it uses."""
    same = _Comparison(gone).same
    return same(old[0], new[0]) and all(
        getattr(each, "name", None) in gone or any(same(each, other) for other in new[1:])
        for each in old[1:]
    )


class _Comparison:
    def __init__(self, gone: Set[str]) -> None:
        self._gone = gone

    def same(self, old: object, new: object) -> bool:
        match old, new:
            case list(these), list(those):
                return len(these) == len(those) and all(map(self.same, these, those))
            case ast.Name(name) | ast.Attribute(_, name), ast.Name() | ast.Attribute() if (
                name in self._gone
            ):
                return True
            case ast.Constant(str(text)), ast.Constant(str()) if "." in text and " " not in text:
                # The target of a patch.
                return ast.dump(old) == ast.dump(new) or not self._gone.isdisjoint(text.split("."))
            case ast.Call() as was, ast.Call() as now if self._gone and not _is_exact(was):
                return self.same(was.func, now.func) and self._same_arguments(was, now)
            case ast.Call() as was, ast.Call() as now if last_name(was) == "parametrize":
                return self._has_every_case(was, now)
            case ast.AST() as was, ast.AST() as now:
                return type(was) is type(now) and self._same_fields(was, now)
        return type(old) is type(new) and old == new

    def _same_fields(self, old: ast.AST, new: ast.AST) -> bool:
        skipped = {"name", "args"} if isinstance(old, Function) else set()
        for field, value in ast.iter_fields(old):
            other = getattr(new, field, None)
            if field in BLOCKS and isinstance(value, list) and isinstance(other, list):
                is_same = self._has_every_statement(value, other)
            else:
                is_ignored = field in _NOT_COMPARED - set(BLOCKS) or field in skipped
                is_same = is_ignored or self.same(value, other)
            if not is_same:
                return False
        return True

    def _same_arguments(self, old: ast.Call, new: ast.Call) -> bool:
        """One call may have more than the other, and a keyword may have another name."""
        fewer, more = ([*each.args, *(k.value for k in each.keywords)] for each in (old, new))
        if len(fewer) <= len(more):
            return all(any(self.same(each, other) for other in more) for each in fewer) and (
                len(fewer) < len(more) or self.same(fewer, more)
            )
        return all(any(self.same(other, each) for other in fewer) for each in more)

    def _has_every_case(self, old: ast.Call, new: ast.Call) -> bool:
        cases = [getattr(each.args[-1], "elts", each.args[-1:]) for each in (old, new) if each.args]
        return len(cases) == 2 and all(any(self.same(a, b) for b in cases[1]) for a in cases[0])

    def _has_every_statement(self, old: list[ast.stmt], new: list[ast.stmt]) -> bool:
        """In their order. What stands between them must not skip them or replace their values."""
        rest, stored = iter(_telling(new)), set[str]()
        for statement in _telling(old):
            for other in rest:
                if self.same(statement, other):
                    break
                if not _is_harmless(other, stored):
                    return False
            else:
                return False
            stored |= _stored(statement)
        return True


def _is_exact(call: ast.Call) -> bool:
    is_builtin = isinstance(call.func, ast.Name) and hasattr(builtins, call.func.id)
    return is_builtin or bool(_EXACT.search(last_name(call)))


def _telling(block: list[ast.stmt]) -> Iterator[ast.stmt]:
    idle = ast.Import | ast.ImportFrom | ast.Pass
    return (each for each in block if not (is_text(each) or isinstance(each, idle)))


def _is_harmless(added: ast.stmt, stored: set[str]) -> bool:
    calls = (last_name(each) for each in ast.walk(added) if isinstance(each, ast.Call))
    is_plain = isinstance(added, ast.Assert | ast.Assign | ast.AnnAssign | ast.Expr | Function)
    steers = any(re.search("skip|xfail|patch|setattr", name) for name in calls)
    return is_plain and not steers and stored.isdisjoint(_stored(added))


def _stored(statement: ast.stmt) -> set[str]:
    names = (each for each in ast.walk(statement) if isinstance(each, ast.Name))
    return {each.id for each in names if isinstance(each.ctx, ast.Store)}
