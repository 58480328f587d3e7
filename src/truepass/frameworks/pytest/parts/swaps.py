"""Finds the small edits between two statements, and puts each into words."""

import ast
import copy
import re
from collections.abc import Iterator

from truepass.core.text import around_the_difference
from truepass.frameworks.pytest.parts.atoms import Atom, any_telling, atoms_in
from truepass.frameworks.pytest.parts.lines import ONLY_HERE
from truepass.frameworks.pytest.parts.normal_form import last_name, names_in

_HARMLESS_WRAPPERS = {"iter", "keys", "len", "bool", "repr"}
_COPIES = {"list", "tuple", "dict", "set", "copy", "deepcopy"}
_LEAVES = ast.Constant | ast.Name | ast.Attribute
_LONGEST_SHOWN = 60


def swaps(old: ast.AST, new: ast.AST, helpers: set[str]) -> Iterator[tuple[str, set[Atom]]]:
    """Each constant, operator, name or argument that was changed, added or taken out."""
    for was, now, parent in _differences(old, new, None):
        names = names_in(was, now)
        atoms = set(atoms_in(was)) ^ set(atoms_in(now))
        if isinstance(was, ast.stmt) or ONLY_HERE in map(last_name, (was, now)):
            continue
        is_kept = isinstance(parent, ast.Assign | ast.Return)
        if is_kept and _is_no_longer_copied(was, now):
            is_swap = True
        elif _holds(was, now) or _holds(now, was):
            wrappers = names_in(was) ^ names_in(now)
            # Linters take out a needless copy. One that is added mends something.
            copies = {"list", "tuple"} if _holds(was, now) else set()
            is_swap = not (wrappers and wrappers <= _HARMLESS_WRAPPERS | copies)
        elif names & {*helpers, ONLY_HERE}:
            continue
        elif last_name(was) and last_name(was) == last_name(now):
            is_swap = _arguments(was) != _arguments(now)
        elif type(was) is type(now) is ast.Call and _arguments(was) == _arguments(now):
            is_swap = True
        else:
            is_argument = isinstance(parent, ast.Call | ast.keyword)
            is_a_value = is_argument or any(isinstance(each, _LEAVES) for each in (was, now))
            is_swap = _is_leaf_edit(was, now) or (is_a_value and any_telling(atoms))
        if is_swap:
            before, after = around_the_difference(_text(was), _text(now), _LONGEST_SHOWN)
            yield f"it changes `{before}` to `{after}`", atoms


def _is_no_longer_copied(old: ast.AST, new: ast.AST) -> bool:
    """As where `dict(a)` becomes `a`, or `a or {}`."""
    if not isinstance(old, ast.Call) or last_name(old) not in _COPIES:
        return False
    original = next(iter(old.args), getattr(old.func, "value", old))
    choices = children(new) if isinstance(new, ast.BoolOp | ast.IfExp) else [new]
    is_shared = isinstance(original, ast.Name | ast.Attribute)
    return is_shared and ast.dump(original) in map(ast.dump, choices[isinstance(new, ast.IfExp) :])


def _differences(
    old: ast.AST, new: ast.AST, parent: ast.AST | None
) -> Iterator[tuple[ast.AST, ast.AST, ast.AST | None]]:
    """The smallest pairs of nodes that differ, each with the node around them."""
    if ast.dump(old) == ast.dump(new):
        return
    is_another_call = isinstance(old, ast.Call) and last_name(old) != last_name(new)
    if (
        is_another_call
        or type(old) is not type(new)
        or own_fields(old) != own_fields(new)
        or _holds(old, new)
        or _holds(new, old)
    ):
        yield old, new, parent
        return
    for was, now in zip(children(old), children(new), strict=True):
        yield from _differences(was, now, new)


def children(node: ast.AST) -> list[ast.AST]:
    return [child for child in ast.iter_child_nodes(node) if child._fields]


def own_fields(node: ast.AST) -> list[object]:
    """All of a node but the insides of its children: its names, values, operators and lengths."""

    def outline(value: object) -> object:
        if isinstance(value, list):
            return list(map(outline, value))
        return (
            "child"
            if isinstance(value, ast.AST) and value._fields
            else repr(type(value)) + ("" if isinstance(value, ast.AST) else repr(value))
        )

    return [outline(value) for _, value in ast.iter_fields(node)]


def _holds(outer: ast.AST, inner: ast.AST) -> bool:
    wanted = ast.dump(inner)
    return any(
        each is not outer and type(each) is type(inner) and ast.dump(each) == wanted
        for each in ast.walk(outer)
    )


def _is_leaf_edit(old: ast.AST, new: ast.AST) -> bool:
    """The same kind of node with another operator, name or members; or one leaf for another."""
    is_text = {type(old), type(new)} == {ast.Constant, ast.JoinedStr}
    if isinstance(old, ast.Call | ast.arg | ast.arguments):
        return False
    return type(old) is type(new) or is_text or all(isinstance(e, _LEAVES) for e in (old, new))


def _arguments(call: ast.AST) -> list[str]:
    values = [*getattr(call, "args", ()), *(k.value for k in getattr(call, "keywords", ()))]
    return sorted(map(ast.dump, values))


def shown(node: ast.AST) -> str:
    return around_the_difference(_text(node), "", _LONGEST_SHOWN)[0]


def _text(node: ast.AST) -> str:
    text = ast.unparse(ast.fix_missing_locations(copy.deepcopy(node))).partition("\n")[0]
    return re.sub(rf"(?<![\w'\"]){ONLY_HERE}(?![\w'\"])", "...", text).rstrip(":")
