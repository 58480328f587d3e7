"""pytest behind the `Framework` interface."""

import ast
import re
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event

from truepass.core.errors import TruepassError
from truepass.core.settings import Settings
from truepass.frameworks.change import Copies, Difference, Role
from truepass.frameworks.interface import Suite
from truepass.frameworks.parts import Break, ChangedPart, Clues, Gained
from truepass.frameworks.pytest import base_tests, touched_tests, two_files
from truepass.frameworks.pytest.config import CONFIG_FILES, is_test_module, read_config
from truepass.frameworks.pytest.definitions import PythonDefinitions
from truepass.frameworks.pytest.imports import EXTENSIONS, Imports, drop_stale_builds, find_imports
from truepass.frameworks.pytest.interpreter import Interpreter, find_interpreter
from truepass.frameworks.pytest.parts.breaks import find_breaks
from truepass.frameworks.pytest.parts.change import Modules, PythonChange
from truepass.frameworks.pytest.roles import find_roles
from truepass.frameworks.pytest.suite import PytestSuite
from truepass.frameworks.pytest.syntax import parse, syntax_error
from truepass.frameworks.pytest.workspace import Setup, Workspace
from truepass.frameworks.tree import Tree
from truepass.records.audit import Search
from truepass.records.results import Cause, Failure
from truepass.records.run import Environment
from truepass.records.sandbox import Level
from truepass.system.sandbox import choose_level

_COMPILED_SOURCES = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd", ".rs", ".f90")
_SOURCES_OF_CHANCE = {"set", "frozenset", "hash", "keys", "random", "uuid", "secrets", "urandom"}
_WIRING = re.compile(
    r"(Name|UnboundLocal|Import|ModuleNotFound|Attribute|Syntax|Indentation)Error: (?!'NoneType')"
    r"|TypeError: \S+\(\) (takes|got|missing) "
)


@dataclass(frozen=True)
class PytestRunner:
    setup: Setup
    environment: Environment
    reaches_outside: bool
    traced: tuple[str, ...]
    not_rebuilt: tuple[str, ...]
    difference: Difference
    before: Modules
    after: Modules
    left_out = ()

    def is_built(self, file: str) -> bool:
        return False

    def close(self) -> None:
        """Each of its processes has ended with its run."""

    def suite(self, tree: Tree, cancelled: Event, worker: str | None) -> PytestSuite:
        return PytestSuite(Workspace(tree, self.setup, worker), cancelled)

    def parts(self) -> list[ChangedPart]:
        try:
            return PythonChange(self.difference, self.before, self.after).parts()
        except RecursionError:
            # Generated code can nest deeper than Python recurses. Each file is then judged whole.
            return []

    def breaks(
        self, file: str, lines: Collection[int], most: int, gained: Gained | None = None
    ) -> list[Break]:
        module = self.after.module(file) if file.endswith(".py") else None
        return find_breaks(module, lines, gained or Gained(), most) if module else []

    def search(self, part: ChangedPart, old: Suite, new: Suite, clues: Clues) -> Search | None:
        from truepass.frameworks.pytest.witnesses.search import WitnessSearch

        assert isinstance(old, PytestSuite)
        assert isinstance(new, PytestSuite)
        # These leave the machine's Unix sockets in reach.
        if self.setup.level in (Level.NONE, Level.LANDLOCK):
            return None
        if not all(file.endswith(".py") for file in part.undo):
            return None
        with suppress(SyntaxError, RecursionError):
            return WitnessSearch(part, old, new, clues).run()
        return None

    def function_at(self, file: str, line: int) -> str:
        module = self.after.module(file)
        units = (u for u in (module.units if module else ()) if u.node.lineno <= line)
        return next(reversed([unit.binds or "" for unit in units]), "")

    def definitions(self, test_file: Path) -> PythonDefinitions:
        return PythonDefinitions(test_file, self.setup.interpreter)


class Pytest:
    settings_files = frozenset(CONFIG_FILES)
    touched_tests = staticmethod(touched_tests.touched_tests)
    restorations = staticmethod(base_tests.restorations)
    copy_two_files = staticmethod(two_files.copy_two_files)

    def is_source(self, file: str) -> bool:
        return file.endswith(".py")

    def roles(self, tree: Tree, files: list[str], named: list[str]) -> Mapping[str, Role]:
        return find_roles(tree, files, read_config(tree.project), named)

    def test_modules(self, tree: Tree, files: Iterable[str]) -> list[str]:
        patterns = read_config(tree.project).module_patterns
        return sorted(f for f in files if not f.startswith("../") and is_test_module(f, patterns))

    def is_same_source(self, old: Path, new: Path, *, ignore_formatting: bool) -> bool:
        # Python reads a file the same with or without a byte order mark or carriage returns.
        texts = (path.read_bytes().removeprefix(b"\xef\xbb\xbf") for path in (old, new))
        if len({text.replace(b"\r\n", b"\n") for text in texts}) == 1:
            return True
        before, after = (parse(old), parse(new)) if ignore_formatting else (None, None)
        try:
            return bool(before and after and ast.dump(before) == ast.dump(after))
        except RecursionError:
            return False

    def is_wiring(self, failure: Failure) -> bool:
        return failure.cause is Cause.MISSING_NAME or bool(_WIRING.match(failure.message))

    def uses_chance(self, source: Path) -> bool:
        return any(
            isinstance(node, ast.Set | ast.SetComp)
            or any(getattr(node, at, None) in _SOURCES_OF_CHANCE for at in ("id", "attr", "module"))
            for node in ast.walk(parse(source) or ast.Module([], []))
        )

    def open(
        self,
        copies: Copies,
        difference: Difference,
        settings: Settings,
        projects: list[Path],
        names: Sequence[str],
    ) -> PytestRunner:
        level, python = choose_level(settings.sandbox), find_interpreter(settings.python, projects)
        imports = _imports(copies, difference, python, settings)
        traced = tuple(filter(self.is_source, difference.code))
        for side in (difference.fixed, difference.buggy):
            drop_stale_builds(side.tree, side.files - difference.differing, traced)
        for file in traced:
            _check_syntax(file, copies, python, names)
        tests = difference.buggy.tests | difference.fixed.tests
        setup = Setup(python, settings, level, imports, copies.origins, tests, traced, True)
        environment = Environment(level, settings.allow_network, python.release, python.pytest)
        not_rebuilt = _not_rebuilt(difference) if copies.shares_builds else ()
        versions = (Modules(side, python) for side in (difference.buggy, difference.fixed))
        outside = setup.reaches_outside
        return PytestRunner(setup, environment, outside, traced, not_rebuilt, difference, *versions)


def _imports(
    copies: Copies, difference: Difference, python: Interpreter, settings: Settings
) -> Imports:
    sides = (difference.fixed, difference.buggy)
    code = [(side.tree, sorted(side.files - side.tests)) for side in sides]
    if not copies.runs_as:
        return find_imports(code, list(copies.origins), python, settings.source)
    imports = find_imports(code, [copies.originals[0]], python, settings.source)
    module = copies.runs_as.removesuffix(".py")
    return replace(
        imports,
        roots=tuple(dict.fromkeys((".", two_files.BESIDE, *imports.roots))),
        owned=imports.owned | {two_files.SOLUTION},
        shadows=(module,) if module in sys.stdlib_module_names else (),
    )


def _check_syntax(file: str, copies: Copies, python: Interpreter, names: Sequence[str]) -> None:
    # A template's path is no module's name, and nothing imports it.
    if all(part.replace("-", "_").isidentifier() for part in file[:-3].split("/")):
        for tree, name in ((copies.fixed, names[1]), (copies.buggy, names[0])):
            if problem := syntax_error(tree.project / file, python):
                where = name if copies.runs_as else f"{file} ({name})"
                raise TruepassError(f"syntax error in {where}, {problem}", "fix it, and run again")


def _not_rebuilt(difference: Difference) -> tuple[str, ...]:
    shared = (difference.buggy.files & difference.fixed.files) - difference.differing
    has_a_build = any(file.endswith(EXTENSIONS) for file in shared)
    return tuple(f for f in difference.code if has_a_build and f.endswith(_COMPILED_SOURCES))
