"""Matches the units of two versions, across edits, renames and moves between files."""

import ast
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from truepass.frameworks.pytest.parts.normal_form import PLAIN_DECORATORS, last_name
from truepass.frameworks.pytest.parts.units import Kind, Module, Unit

_SIMILAR = 0.6
_MOST_COMPARED = 50


class UnitPair(NamedTuple):
    old: Unit | None
    new: Unit | None

    @property
    def unit(self) -> Unit:
        found = self.new or self.old
        assert found
        return found


def pair_units(modules: Sequence[tuple[Module, Module]], renames: dict[str, str]) -> list[UnitPair]:
    """Every unit of either version is in one pair, in the order of the new files."""
    old_of: dict[Unit, Unit] = {}
    gone: dict[tuple[object, ...], list[Unit]] = {}
    fresh: list[tuple[tuple[object, ...], Unit]] = []
    for old, new in modules:
        before, after = old.keyed({}), new.keyed(renames)
        old_of |= {unit: before[key] for key, unit in after.items() if key in before}
        left = [unit for key, unit in before.items() if key not in after]
        old_of |= _edited_statements(left, [unit for unit in after.values() if unit not in old_of])
        taken = set(old_of.values())
        for key, unit in before.items():
            if unit not in taken:
                gone.setdefault(key, []).append(unit)
        fresh += [(key, unit) for key, unit in after.items() if unit not in old_of]
    for key, unit in fresh:
        if unit.kind is not Kind.IMPORT and gone.get(key):
            old_of[unit] = gone[key].pop(0)
    old_of |= _imports_that_came_along(old_of)
    kept = (UnitPair(old_of.get(unit), unit) for _, new in modules for unit in new.units)
    return [*kept, *(UnitPair(unit, None) for units in gone.values() for unit in units)]


def _imports_that_came_along(old_of: dict[Unit, Unit]) -> dict[Unit, Unit]:
    """A moved function must find the same things in its new file."""
    found = {}
    for new, old in (pair for pair in old_of.items() if pair[0].module.path != pair[1].module.path):
        before = {each.binds: each for each in old.module.units if each.kind is Kind.IMPORT}
        for each in (u for u in new.module.units if u.kind is Kind.IMPORT and u not in old_of):
            if each.binds in new.names and each.binds in before:
                found[each] = before[each.binds]
    return found


def _edited_statements(old: list[Unit], new: list[Unit]) -> dict[Unit, Unit]:
    """Statements that bind no name, such as calls and `if`s, are matched by likeness."""
    found, left = {}, [unit for unit in old if not unit.binds]
    for unit in (each for each in new if not each.binds):
        alike = [
            (_likeness(each, unit), each)
            for each in left[:_MOST_COMPARED]
            if type(each.node) is type(unit.node) and len(each.classes) == len(unit.classes)
        ]
        ratio, best = max(alike, key=lambda each: each[0], default=(0, None))
        if best and ratio >= _SIMILAR:
            found[unit] = best
            left.remove(best)
    return found


def _likeness(old: Unit, new: Unit) -> float:
    words = SequenceMatcher(None, old.dump.split(), new.dump.split())
    return (old.name == new.name) + words.quick_ratio()


def reordered(pairs: Sequence[UnitPair]) -> Iterator[UnitPair]:
    """In each class or file, the first unit whose place matters and has changed."""
    last: dict[tuple[str, str], int] = {}
    reported = set()
    for old, new in pairs:
        if old and new and old.module.path == new.module.path and _has_a_place(new):
            scope = (new.module.path, new.scope)
            if old.whole.lineno < last.get(scope, 0) and scope not in reported:
                reported.add(scope)
                yield UnitPair(old, new)
            last[scope] = old.whole.lineno


def _has_a_place(unit: Unit) -> bool:
    """A field of a class, a call, or a function that its decorator registers, as a route is."""
    if unit.kind is Kind.FUNCTION and not unit.classes:
        marks = (each for each in unit.decorators if isinstance(each, ast.Call))
        is_on_an_object = (m for m in marks if isinstance(m.func, ast.Attribute))
        return bool(set(map(last_name, is_on_an_object)) - PLAIN_DECORATORS)
    if unit.kind is not Kind.STATEMENT:
        return False
    if owner := next(reversed(unit.classes), None):
        return bool(owner.decorator_list) or "NamedTuple" in map(last_name, owner.bases)
    return isinstance(unit.node, ast.Expr)
