"""Where an imported name comes from."""

import ast
import copy
import sys
from collections.abc import Iterator
from typing import NamedTuple

from truepass.frameworks.pytest.parts.lines import variables_in
from truepass.frameworks.pytest.parts.units import Kind, Module, Unit

_STANDARD = {*sys.stdlib_module_names, "typing_extensions"}
_OF_TYPES = {"typing", "typing_extensions", "collections"}
"""These offer the same things under the same names."""
_ALIASES = {
    "datetime.UTC": "datetime.timezone.utc",
    "IOError": "OSError",
    "EnvironmentError": "OSError",
}


class Origin(NamedTuple):
    path: list[str]
    is_relative: bool

    @property
    def is_standard(self) -> bool:
        return self.path[0] in _STANDARD and not self.is_relative

    def is_same(self, other: "Origin") -> bool:
        was, now = self.path, other.path
        if self.is_relative or other.is_relative:
            return was[-len(now) :] == now[-len(was) :]
        return was == now or ({was[0], now[0]} <= _OF_TYPES and was[-1] == now[-1])


def origins_in(*form: ast.stmt) -> Iterator[tuple[str, Origin]]:
    """Each name that an import in it binds."""
    for node in (each for statement in form for each in ast.walk(statement)):
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            path = f"{getattr(node, 'module', None) or ''}.{alias.name}".strip(".").split(".")
            name = (alias.asname or alias.name).partition(".")[0]
            yield name, Origin(path, bool(getattr(node, "level", 0)))


def origin_of(unit: Unit) -> Origin:
    return next(origins_in(unit.node))[1]


class InFull(ast.NodeTransformer):
    """Spells each imported name out, so that `t.Any`, `typing.Any` and `Any` look alike."""

    def __init__(self, module: Module, form: list[ast.stmt]) -> None:
        imports = (each for each in module.units if each.kind is Kind.IMPORT and not each.classes)
        own = variables_in(form)
        self._paths = {
            each.binds: origin_of(each).path for each in imports if each.binds not in own
        }
        self._bound = own | {each.binds for each in module.units}
        self.form = [self.visit(each) for each in copy.deepcopy(form)]

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if path := self._paths.get(node.id):
            return _named(".".join(path))
        return _named(node.id) if node.id in _ALIASES.keys() - self._bound else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        is_imported = self._paths.get(getattr(node.value, "id", "")) == ["datetime"]
        return (
            _named("datetime.UTC")
            if is_imported and node.attr == "UTC"
            else self.generic_visit(node)
        )


def _named(dotted: str) -> ast.expr:
    return ast.parse(_ALIASES.get(dotted, dotted), mode="eval").body
