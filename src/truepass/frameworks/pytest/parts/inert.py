"""Says why the difference between two units cannot change behaviour, where it cannot."""

import ast
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePosixPath

from truepass.frameworks.pytest.parts.normal_form import (
    Function,
    fingerprint,
    is_logging,
    is_type_alias,
    last_name,
    names_in,
)
from truepass.frameworks.pytest.parts.origins import InFull, origin_of, origins_in
from truepass.frameworks.pytest.parts.pairing import UnitPair
from truepass.frameworks.pytest.parts.renames import References, is_called_by_name
from truepass.frameworks.pytest.parts.units import Kind, Unit

_ABOUT = re.compile(
    r"(_*|app_|package_)(version|release)(_info|_tuple|_string)?_*"
    r"|__(all|author|email|license|copyright|credits|maintainer|date|url|title|description)__"
    r"|__(lazy_modules|docformat|status|contact|homepage)__",
    re.I,
)


class Inertness:
    def __init__(
        self,
        pairs: Sequence[UnitPair],
        form: Callable[[Unit], list[ast.stmt]],
        before: References,
        after: References,
        renames: Mapping[str, str],
    ) -> None:
        self._form, self._before, self._after, self._renames = form, before, after, renames
        self._pairs = pairs
        self._moved = {
            new.binds for old, new in pairs if old and new and old.module.path != new.module.path
        }
        removed = [old for old, new in pairs if old and not new]
        self._removed_names = {each.name for each in removed if each.kind is not Kind.IMPORT}
        imports = (each for each in removed if each.kind is Kind.IMPORT)
        self._lost_exports = {origin_of(each).path[-1] for each in imports if _is_an_export(each)}

    def of(self, pair: UnitPair) -> str | None:
        (old, new), unit = pair, pair.unit
        if unit.kind is Kind.IMPORT:
            return "an import" if self._is_idle_import(pair) else None
        if old and new and unit.binds == "__all__" and self._exports_less(old, new):
            return None
        if all(_is_metadata(each) for each in pair if each):
            return "a version number, or other metadata"
        if unit.kind is Kind.STATEMENT and all(_is_a_docstring(each) for each in pair if each):
            return "a piece of a docstring"
        if not (old and new) and isinstance(unit.node, ast.Assign) and is_logging(unit.node):
            return "a logger"
        if all(_only_imports(each, of_any=not old) for each in pair if each):
            return None if old and self._changes_a_name(old) else "an import"
        if self._is_only_a_type(unit) or not any(self._form(each) for each in pair if each):
            return "only type checkers read it"
        if not old and isinstance(unit.node, ast.Assign) and unit.binds in self._renames.values():
            return "the old name of what was renamed"
        if old and new:
            return self._of_edit(old, new)
        return self._of_removed(old) if old else _of_stub(unit, self._form(unit))

    def of_declaration(self, pair: UnitPair, live: Sequence[UnitPair]) -> str | None:
        """For a new name that only parts which behave as before use."""
        old, new = pair
        if old or not new or new.kind is not Kind.STATEMENT or new.classes or not new.binds:
            return None
        users = [each for each in self._pairs if each.new and each != pair]
        users = [each for each in users if new.binds in each.unit.names]
        is_idle = users and not any(user in live or not user.old for user in users)
        is_literal = isinstance(getattr(new.node, "value", None), ast.Constant)
        was_there = any(user.old and new.binds in user.old.names for user in users)
        return (
            "a name for a value that is as it was"
            if is_idle and is_literal and not was_there
            else None
        )

    def _exports_less(self, old: Unit, new: Unit) -> bool:
        """Code outside the project may import what nothing inside it uses."""
        return bool(_listed_in(old) - _listed_in(new) - self._moved)

    def _is_only_a_type(self, unit: Unit) -> bool:
        """An alias or a TypedDict, unless a model or a route may validate its input by it."""
        classes = [each for each in (*unit.classes, unit.whole) if isinstance(each, ast.ClassDef)]
        names = [each.name for each in classes if "TypedDict" in map(last_name, each.bases)]
        if not (alias := unit.binds if is_type_alias(unit.node) else next(iter(names), None)):
            return False
        texts = (text for text in self._after.texts.values() if alias in text)
        readers = self._after.annotation_readers
        words = {word for text in texts for word in re.findall(r"\w+", text)}
        return not readers.decorators and readers.models.isdisjoint(words)

    def _of_edit(self, old: Unit, new: Unit) -> str | None:
        forms = [self._form(old), self._form(new)]
        if len(set(map(fingerprint, forms))) > 1:
            named = (
                InFull(each.module, form).form for each, form in zip((old, new), forms, strict=True)
            )
            if len(set(map(fingerprint, named))) > 1:
                return None
        if old.module.path != new.module.path:
            return f"moved from {old.module.path}" if _means_the_same(old, new) else None
        if old.name != new.name:
            return f"renamed from {old.name}"
        return "only its names, annotations, docstring or way of writing changed"

    def _of_removed(self, unit: Unit) -> str | None:
        if not unit.binds or not is_called_by_name(unit, self._before):
            return None
        if unit.name in self._lost_exports:
            return None
        is_used = self._after.to(unit.binds, unit.module.path, is_member=bool(unit.classes))
        return None if is_used else "removed, and no code refers to it"

    def _is_idle_import(self, pair: UnitPair) -> bool:
        """Whether it comes and goes with the code that uses it, or names what it did before."""
        (old, new), unit = pair, pair.unit
        name = (unit.binds or "").partition(".")[0]
        both = [each for each in self._pairs if each.unit.module.path == unit.module.path]
        if old and new:
            now = origin_of(new)
            has_moved = not now.is_standard and now.path[-1] in {*self._moved, *self._renames}
            return now.is_same(origin_of(old)) or has_moved or not self._is_used(name, both, pair)
        if name == "*":
            return bool(new)
        others = (p.old if new else p.new for p in both if p != pair)
        if any(name in _bound_in_its_module(each) for each in others if each):
            # The other version binds the name in another way.
            return True
        if old and _is_an_export(old):
            # If what it offers is gone too, that is the part.
            return origin_of(old).path[-1] in self._removed_names
        is_kept_on_purpose = "noqa" in "".join(unit.lines) and "__init__" not in unit.module.path
        if is_kept_on_purpose and not self._is_used(name, both, pair):
            return origin_of(unit).path[-1] in self._moved
        # Code that uses the name in both versions is broken in one of them.
        return not any(
            all(each and _reads(self._form(each), name) for each in other)
            for other in both
            if other.unit.kind is not Kind.IMPORT and name in other.unit.names
            if not other.old or other.old.module.path == unit.module.path
        )

    def _changes_a_name(self, block: Unit) -> bool:
        """Whether a name that the old block imported is now another thing, or missed."""
        kept = [new for _, new in self._pairs if new and new.module.path == block.module.path]
        before = list(origins_in(block.node))
        after = list(origins_in(*(each.node for each in kept if each.kind is not Kind.FUNCTION)))
        for name in dict(before):
            was, now = ([o for each, o in side if each == name] for side in (before, after))
            if not all(any(map(each.is_same, was)) for each in now):
                return True
            if not now and any(_reads(self._form(each), name) for each in kept):
                return True
        return False

    def _is_used(self, name: str, pairs: Sequence[UnitPair], own: UnitPair) -> bool:
        users = (each.unit for each in pairs if each != own and name in each.unit.names)
        return "__init__" in own.unit.module.path or any(
            name in names_in(*self._form(u)) for u in users
        )


def _listed_in(exports: Unit) -> set[str]:
    """The names in an `__all__`, and the other lists that it takes in."""
    nodes = list(ast.walk(exports.node))
    names = {str(each.value) for each in nodes if isinstance(each, ast.Constant)}
    return names | {ast.unparse(each) for each in nodes if getattr(each, "attr", "") == "__all__"}


def _is_an_export(unit: Unit) -> bool:
    """An `__init__.py` imports this public name of its own package only to offer it."""
    name, path, origin = unit.binds or "", PurePosixPath(unit.module.path), origin_of(unit)
    is_own = origin.is_relative or origin.path[0] in path.parent.parts
    if path.stem != "__init__" or not is_own or name.startswith("_"):
        return False
    return not any(name in each.names for each in unit.module.units if each.kind is not Kind.IMPORT)


def _is_metadata(unit: Unit) -> bool:
    """`RELEASE = True` is a switch, and `VERSION = 2` may be a protocol's."""
    if unit.kind is not Kind.STATEMENT or unit.classes or not _ABOUT.fullmatch(unit.binds or ""):
        return False
    value = getattr(unit.node, "value", None)
    if isinstance(value, ast.Constant) and not (unit.binds or "").startswith("__"):
        return isinstance(value.value, str) and bool(re.search(r"\d\.\d", value.value))
    calls = (each for each in ast.walk(value or unit.node) if isinstance(each, ast.Call))
    return all(last_name(each) in ("version", "get_distribution") for each in calls)


def _only_imports(unit: Unit, *, of_any: bool) -> bool:
    """Without `of_any`, only of the standard library, as where an older Python lacked a name."""
    kinds = ast.Import | ast.ImportFrom | ast.If | ast.Try | ast.Pass
    statements = (each for each in ast.walk(unit.whole) if isinstance(each, ast.stmt))
    origins = [origin for _, origin in origins_in(unit.whole)]
    is_allowed = of_any or all(each.is_standard for each in origins)
    return bool(origins) and is_allowed and all(isinstance(each, kinds) for each in statements)


def _bound_in_its_module(unit: Unit) -> set[str]:
    return {unit.binds or "", *(() if unit.kind is Kind.FUNCTION else dict(origins_in(unit.node)))}


def _is_a_docstring(unit: Unit) -> bool:
    """A text, perhaps stripped or formatted, that its name or its file calls a docstring."""
    value = getattr(unit.node, "value", None)
    while isinstance(value, ast.Call) and isinstance(value.func, ast.Attribute):
        value = value.func.value
    is_text = isinstance(value, ast.JoinedStr) or isinstance(getattr(value, "value", None), str)
    names = " ".join([unit.module.path, *unit.names]).lower()
    return is_text and ("docstring" in names or "__doc__" in names)


def _reads(form: list[ast.stmt], name: str) -> bool:
    """Whether the code takes this name from its module."""
    nodes = [inner for node in form for inner in ast.walk(node)]
    uses = {type(each.ctx) for each in nodes if isinstance(each, ast.Name) and each.id == name}
    parameters = (each.arg for each in nodes if isinstance(each, ast.arg))
    return uses == {ast.Load} and name not in (*dict(origins_in(*form)), *parameters)


def _means_the_same(old: Unit, new: Unit) -> bool:
    """Whether each name that a moved unit takes from its file is there, and defined as it was."""
    before, after = (
        {u.binds: u for u in each.module.units if not u.classes} for each in (old, new)
    )
    for name in old.names & new.names & before.keys() - {new.binds}:
        was, now = before[name], after.get(name)
        if now is None and _reads([new.node], name) and "TYPE_CHECKING" not in new.module.names:
            return False
        if now and Kind.IMPORT not in (was.kind, now.kind) and was.dump != now.dump:
            return False
        if now and was.kind is not now.kind is Kind.IMPORT and origin_of(now).path[-1] != name:
            return False
    return True


def _of_stub(unit: Unit, form: list[ast.stmt]) -> str | None:
    if not isinstance(function := form[0], Function) or not unit.classes:
        return None
    marks = {*map(last_name, function.decorator_list), *map(last_name, unit.classes[-1].bases)}
    is_empty = all(isinstance(each, ast.Raise) for each in function.body)
    return (
        "it only declares a method" if is_empty and marks & {"abstractmethod", "Protocol"} else None
    )
