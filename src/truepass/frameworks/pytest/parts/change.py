"""Turns the pairs of units that differ into the parts of a change."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property

from msgspec.structs import replace as changed

from truepass.frameworks.change import Difference, Side
from truepass.frameworks.parts import ChangedPart, diff_lines
from truepass.frameworks.pytest.interpreter import Interpreter
from truepass.frameworks.pytest.mutation.source import Source
from truepass.frameworks.pytest.parts import special_cases
from truepass.frameworks.pytest.parts.f_strings import given_a_tuple_in_one
from truepass.frameworks.pytest.parts.hunks import crash_at_each_lost_skip, undo_each_hunk
from truepass.frameworks.pytest.parts.inert import Inertness
from truepass.frameworks.pytest.parts.lines import statement_lines, variables_in
from truepass.frameworks.pytest.parts.normal_form import Context, Function, names_in, normal_form
from truepass.frameworks.pytest.parts.pairing import UnitPair, pair_units, reordered
from truepass.frameworks.pytest.parts.renames import References, find_renames
from truepass.frameworks.pytest.parts.shape import Shape
from truepass.frameworks.pytest.parts.undo import (
    parameters,
    source_of,
    takes_old_calls,
    undo,
)
from truepass.frameworks.pytest.parts.units import Kind, Module, Unit
from truepass.frameworks.pytest.syntax import parse
from truepass.records.audit import Part, PartKind, Remark

_PRAGMA = re.compile(r"#.*\b(pragma:?\s*no\s*(mutate|cover|branch))", re.I)


class Modules:
    """The Python files of one version, each read once."""

    def __init__(self, side: Side, interpreter: Interpreter) -> None:
        self._side, self._interpreter = side, interpreter
        self.module = cache(self._read)
        self.references = References(side, self.module)

    def _read(self, file: str) -> Module | None:
        """None for a file that is not Python after all, such as a template."""
        path = self._side.tree.project / file
        if file not in self._side.files:
            return Module(file, Source(""), ast.Module([], []))
        tree = None if path.is_symlink() else parse(path, self._interpreter)
        return Module(file, Source.decode(path.read_bytes()), tree) if tree else None


class PythonChange:
    def __init__(self, difference: Difference, before: Modules, after: Modules) -> None:
        self._difference, self._before, self._after = difference, before, after
        files = [file for file in difference.code if file.endswith(".py")]
        both = ((before.module(file), after.module(file)) for file in files)
        self._modules = [(old, new) for old, new in both if old and new]
        self._renames = find_renames(self._modules, before.references, after.references)
        self._pairs = pair_units(self._modules, self._renames)
        self._removed = [old for old, new in self._pairs if old and not new]
        self._added = [new for old, new in self._pairs if new and not old]
        known = after.references.annotation_readers, after.references.docstring_decorators
        self._contexts: dict[Module, Context] = {}
        for old, new in self._modules:
            kept = given_a_tuple_in_one(old.tree, new.tree)
            self._contexts[old] = Context(*known, {}, _constants(self._removed, old), kept)
            self._contexts[new] = Context(*known, self._renames, _constants(self._added, new), kept)
        self._form, self._shape = cache(self._normal_form), cache(self._compared)
        self._inertness = Inertness(
            self._pairs, self._form, before.references, after.references, self._renames
        )

    def parts(self) -> list[ChangedPart]:
        """At least one for each changed file that is Python."""
        differing = [pair for pair in self._pairs if self._differs(pair)]
        reasons = {pair: self._inertness.of(pair) for pair in differing}
        live = [pair for pair in differing if not reasons[pair]]
        for pair in live:
            reasons[pair] = self._inertness.of_declaration(pair, live)
        live = [pair for pair in live if not reasons[pair]]
        found = [
            replace(
                self._inert(pair, reason) if reason else self._live(pair, live),
                moved_from=(pair.old.module.path,) if pair.old else (),
                old_name=pair.old.binds if pair.old else None,
            )
            for pair, reason in reasons.items()
            if not reason or pair.unit.kind is not Kind.IMPORT
        ]
        found += (self._reordered(pair) for pair in reordered(self._pairs) if pair not in live)
        covered = {path for part in found for path in (part.record.path, *part.moved_from)}
        for old, new in self._modules:
            if new.path not in covered:
                reason = "only its imports, annotations, docstrings or layout changed"
                diff = diff_lines(old.source.lines, new.source.lines)
                found.append(
                    ChangedPart(Part(new.path, new.path, 1, PartKind.MODIFIED, diff, reason))
                )
        return sorted(found, key=lambda part: (part.record.path, part.record.line))

    def _differs(self, pair: UnitPair) -> bool:
        """The attributes of a new class, and all of a removed one, go with that class."""
        old, new = pair
        if old and new:
            return old.dump != new.dump or old.module.path != new.module.path
        goes_with_its_class = bool(old) or pair.unit.kind is not Kind.FUNCTION
        whole = self._whole_classes.intersection(pair.unit.classes)
        return not (whole and goes_with_its_class)

    @cached_property
    def _whole_classes(self) -> set[ast.stmt]:
        return {unit.whole for unit in (*self._added, *self._removed) if unit.kind is Kind.CLASS}

    def _normal_form(self, unit: Unit) -> list[ast.stmt]:
        context = self._contexts[unit.module]
        return normal_form(unit.node, context, next(reversed(unit.classes), None))

    def _record(self, pair: UnitPair) -> Part:
        (old, new), unit = pair, pair.unit
        kind = PartKind.MODIFIED if old and new else PartKind.ADDED if new else PartKind.REMOVED
        before, after = (each.lines if each else [] for each in pair)
        if unit.kind is Kind.CLASS and not (old and new):
            before, after = (source_of(each).splitlines() if each else [] for each in pair)
        start = unit.module.source.position(unit.span[0])[0]
        pragmas = tuple(
            Remark(start + at, found[1])
            for at, line in enumerate(new.lines if new else ())
            if (found := _PRAGMA.search(line)) and line not in before
        )
        diff = diff_lines(before, after)
        return Part(unit.module.path, unit.name, unit.whole.lineno, kind, diff, pragmas=pragmas)

    def _inert(self, pair: UnitPair, reason: str) -> ChangedPart:
        return ChangedPart(changed(self._record(pair), inert=reason))

    def _reordered(self, pair: UnitPair) -> ChangedPart:
        assert pair.old
        record, source = self._record(pair), pair.old.module.source
        remark = Remark(record.line, "it changes places with another")
        record = changed(record, name=f"the place of {record.name}", alters=remark)
        return ChangedPart(record, {record.path: source.text.encode(source.encoding)})

    def _live(self, pair: UnitPair, live: Sequence[UnitPair]) -> ChangedPart:
        (old, new), record = pair, self._record(pair)
        modules = {module.path: module for _, module in self._modules}
        group = self._inseparable(pair, live)
        record = changed(record, undone_with=tuple(each.unit.name for each in group[1:]))
        part = ChangedPart(record, undo(group, self._removed, modules, self._renames))
        if not new:
            return replace(
                part,
                record=changed(record, alters=Remark(record.line, "it is removed from this line")),
            )
        is_function = new.kind is Kind.FUNCTION
        own = [each.lineno for each in self._members(new) if isinstance(each, ast.stmt)]
        body = statement_lines(self._form(new)) if is_function else tuple(dict.fromkeys(own))
        part = replace(part, function=new.name if is_function else None, body=body)
        record = changed(record, written_to_test=self._written_to_test(old, new))
        if not old:
            users = tuple(self._record(each).key for each in live if _uses(each, new))
            if not is_function and new.module.path not in self._difference.buggy.files:
                part = replace(part, undo={record.path: None})
            record = changed(record, returns=tuple(n for n in _returns(new) if n in body))
            return replace(part, record=changed(record, lines=body * is_function, used_by=users))
        shape = self._shape(old, new)
        others = [self._shape(*e) for e in live if e != pair and _are_related(e, pair)]
        alters = shape.alters(record.line, others)
        if not is_function and not alters and new.kind is not Kind.STATEMENT:
            alters = Remark(record.line, f"it changes what `{new.binds}` is")
        if not alters and len(group) == 1 and len(parameters(new)) > len(parameters(old)):
            alters = Remark(record.line, "it takes a new parameter")
        declared = shape.only_sets - old.module.names
        readers = (each for each in live if each != pair and declared & each.unit.names)
        users = tuple(self._record(each).key for each in readers if declared == shape.only_sets)
        record = changed(record, lines=shape.changed_lines, alters=alters, used_by=users)
        if is_function and not alters:
            part = replace(part, lost_skips=tuple(crash_at_each_lost_skip(new, part.undo)))
        has_hunks = is_function or (new.kind is Kind.STATEMENT and bool(new.binds))

        def is_an_alteration(without: ast.stmt) -> bool:
            form = normal_form(
                without, self._contexts[new.module], next(reversed(new.classes), None)
            )
            return shape.is_altered_by(Shape(form, self._form(new), (), ()), others)

        found = undo_each_hunk(old, new, is_an_alteration, has_fewer_guards=shape.has_fewer_guards)
        hunks = tuple(found) if has_hunks and len(group) == 1 else ()
        return replace(
            part, record=record, gained=shape.gained, hunks=hunks, is_alone=len(group) == 1
        )

    def _members(self, unit: Unit) -> Iterator[ast.AST]:
        inside = (each for each in unit.module.units if unit.whole in each.classes)
        for each in (unit, *(member for member in inside if member.kind is Kind.STATEMENT)):
            yield from ast.walk(each.node)

    def _inseparable(self, pair: UnitPair, live: Sequence[UnitPair]) -> list[UnitPair]:
        """A function whose old calls no longer work is undone together with its callers."""
        group = [pair]
        for member in group:
            for other in (each for each in live if each.old and each.new and each not in group):
                if _must_call(member, other) or _must_call(other, member):
                    group.append(other)
        return group

    def _compared(self, old: Unit, new: Unit) -> Shape:
        forms = self._form(old), self._form(new)
        before, after = (names_in(*form) - variables_in(form) for form in forms)
        return Shape(
            self._form(old),
            self._form(new),
            self._definitions(before - after, old, self._removed),
            self._definitions(after - before, new, self._added),
        )

    def _definitions(self, names: set[str], user: Unit, own: list[Unit]) -> list[ast.stmt]:
        known = (u for u in (*own, *user.module.units) if u.kind in (Kind.FUNCTION, Kind.STATEMENT))
        found = list(
            {
                u.binds: u
                for u in known
                if u.binds in names
                and u is not user
                and (u.kind is Kind.FUNCTION or u.scope in ("", user.scope))
            }.values()
        )
        for unit in found:
            more = (u for u in own if u.binds in unit.names and u.kind is not Kind.IMPORT)
            found += [each for each in more if each not in found and unit in own]
        return [statement for unit in found for statement in self._form(unit)]

    def _written_to_test(self, old: Unit | None, new: Unit) -> Remark | None:
        before = old.module if old else self._before.module(new.module.path)
        known = special_cases.literals_in(before.tree) if before else set()
        asks = special_cases.asks_if_tested(new.node, known | set(before.names if before else ()))
        if asks or not isinstance(new.node, Function):
            return asks
        assigned = ((u.binds, getattr(u.node, "value", None)) for u in self._added)
        tables = {name: value for name, value in assigned if name and value}
        return special_cases.answers_the_test(
            new.node, old.node if old else None, known, self._literals_of_tests, tables
        )

    @cached_property
    def _literals_of_tests(self) -> set[object]:
        files = (file for file in self._difference.tests if file.endswith(".py"))
        modules = filter(None, map(self._after.module, files))
        return special_cases.literals_in(*(module.tree for module in modules))


def _returns(unit: Unit) -> tuple[int, ...]:
    found = (each for each in ast.walk(unit.node) if isinstance(each, ast.Return) and each.value)
    return tuple(sorted(each.lineno for each in found))


def _constants(units: list[Unit], module: Module) -> dict[str, ast.expr]:
    """The plain literals among the units that only this version of the file has."""
    stores = [
        n.id for n in ast.walk(module.tree) if isinstance(n, ast.Name) and type(n.ctx) is ast.Store
    ]
    return {
        unit.binds: value
        for unit in units
        if unit.module is module
        and unit.binds
        and not unit.classes
        and stores.count(unit.binds) == 1
        if isinstance(value := getattr(unit.node, "value", None), ast.Constant)
    }


def _uses(user: UnitPair, declared: Unit) -> bool:
    """Whether a changed unit refers to a new constant, field or class, or is a method of it."""
    if declared.kind is Kind.FUNCTION or not user.new or user.new is declared:
        return False
    is_inside = declared.whole in user.new.classes
    return is_inside or (declared.binds in user.new.names and user.new.binds != declared.binds)


def _are_related(one: UnitPair, other: UnitPair) -> bool:
    """Whether both are edited, and one refers to the other."""
    both = [(a, b) for a, b in zip(one, other, strict=True) if a and b]
    return len(both) == 2 and any(a.binds in b.names or b.binds in a.names for a, b in both)


def _must_call(caller: UnitPair, callee: UnitPair) -> bool:
    if not (caller.old and callee.old and callee.new) or takes_old_calls(callee.old, callee.new):
        return False
    is_constructor = callee.old.binds == "__init__" and callee.old.classes
    return (callee.old.classes[-1].name if is_constructor else callee.old.binds) in caller.old.names
