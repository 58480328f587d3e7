"""The build tools of a repository behind the `Framework` interface."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path
from threading import Event

from truepass.core.errors import TruepassError
from truepass.core.settings import Settings
from truepass.frameworks.change import Copies, Difference, Restoration, Role, Side
from truepass.frameworks.command import projects, touched_tests
from truepass.frameworks.command.suite import Builds, CommandSuite
from truepass.frameworks.command.tool import BuildTool
from truepass.frameworks.command.worker import Worker
from truepass.frameworks.interface import Suite
from truepass.frameworks.parts import Break, ChangedPart, Clues, Gained, diff_lines
from truepass.frameworks.syntax.breaks import find_breaks
from truepass.frameworks.syntax.change import SourceChange
from truepass.frameworks.syntax.definitions import SourceDefinitions
from truepass.frameworks.syntax.forms import form
from truepass.frameworks.syntax.grammars import AUDITED, suffix
from truepass.frameworks.syntax.source import Source
from truepass.frameworks.tree import Tree
from truepass.records.audit import Part, PartKind, Remark, Search
from truepass.records.results import Cause, Failure
from truepass.records.run import Environment
from truepass.system.sandbox import choose_level, reaches_outside

_CHANCE = re.compile(rb"([rR]and(om\w*)?|\buuid\w*)(\(|\.\w)|\b(Set|Map)\.of\(")
_UNBOUND = re.compile(r"ReferenceError|TypeError: .* is not a (function|constructor)")
_LARGEST_SOURCE = 4 * 2**20


class CommandRunner:
    traced = not_rebuilt = ()

    def __init__(self, framework: "BuildTools", builds: Builds) -> None:
        self._framework, self._builds, self._difference = framework, builds, builds.difference
        self._level = choose_level(builds.settings.sandbox)
        self.environment = Environment(self._level, builds.settings.allow_network)
        self.reaches_outside = reaches_outside(self._level, builds.settings)
        self._workers: dict[str, Worker] = {}
        self._source = cache(
            lambda file: builds.source(self._difference.fixed.tree.project / file, file)
        )

    @property
    def left_out(self) -> tuple[str, ...]:
        return tuple(f"{tool.folder} ({why})" for tool, why in self._builds.left_out.items())

    def suite(self, tree: Tree, cancelled: Event, worker: str | None) -> CommandSuite:
        """A daemon takes longer to warm up than most runs take, so all suites share one."""
        is_shared = any(tool.keeps_a_daemon for tool in self._builds.tools)
        if (name := "0" if is_shared else worker or "0") not in self._workers:
            scratch = tree.top.parents[2]
            self._workers[name] = Worker(name, scratch, self._builds.settings, self._level)
        return CommandSuite(self._builds, tree, self._workers[name], cancelled)

    def close(self) -> None:
        for worker in self._workers.values():
            worker.close()

    def is_built(self, file: str) -> bool:
        return self._framework.is_source(file)

    def parts(self) -> list[ChangedPart]:
        """Where there is no grammar, or the code is too large for it, each hunk is one."""
        sides = self._difference.buggy, self._difference.fixed
        files = [file for file in self._difference.code if self._framework.is_source(file)]
        files = [f for f in files if not any((s.tree.project / f).is_symlink() for s in sides)]
        small = (f for f in files if all(len(side.read(f)) <= _LARGEST_SOURCE for side in sides))
        parsed = [file for file in small if suffix(file) in AUDITED]
        found = SourceChange(self._difference, parsed).parts()
        for file in sorted(set(files).difference(parsed)):
            found += _hunks(file, *(side.read(file) for side in sides))
        return found

    def breaks(
        self, file: str, lines: Collection[int], most: int, gained: Gained | None = None
    ) -> list[Break]:
        return find_breaks(self._source(file), lines, most)

    def search(self, part: ChangedPart, old: Suite, new: Suite, clues: Clues) -> Search | None:
        return None

    def function_at(self, file: str, line: int) -> str:
        unit = self._source(file).unit_at(line)
        return unit.binds[0] if unit and unit.binds else ""

    def definitions(self, test_file: Path) -> SourceDefinitions:
        return SourceDefinitions(self._builds.source(test_file, test_file.name))


def _hunks(file: str, old: bytes, new: bytes) -> Iterator[ChangedPart]:
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    was, now = ([line.rstrip() for line in lines] for lines in (before, after))
    for kind, i, j, k, m in SequenceMatcher(None, was, now).get_opcodes():
        if kind != "equal":
            shown = (
                [e.decode(errors="replace").rstrip() for e in lines]
                for lines in (before[i:j], after[k:m])
            )
            alters = Remark(k + 1, "truepass cannot read this language's functions")
            record = Part(
                file, f"line {k + 1}", k + 1, PartKind.MODIFIED, diff_lines(*shown), alters=alters
            )
            yield ChangedPart(record, {file: b"".join([*after[:k], *before[i:j], *after[m:]])})


class BuildTools:
    def __init__(
        self, tools: list[BuildTool], tree: Tree, files: Collection[str], here: str
    ) -> None:
        """`files` are those of both versions, and `here` is the folder that the user is in."""
        self._tools, self._here = tools, here
        self._folders = {tool: projects.covered_folders(tree, tool) for tool in tools}
        self._unused = tuple(projects.for_developers_only(tree, files, tools))
        self.settings_files = frozenset(file for file in files if self._is_settings(file))
        self.is_source = cache(self._is_source)

    def _is_settings(self, file: str) -> bool:
        return any(
            tool.settings.fullmatch(file) and any(projects.is_below(file, each) for each in folders)
            for tool, folders in self._folders.items()
        )

    def _builds(self, tool: BuildTool, file: str) -> bool:
        is_near = any(projects.is_below(file, each) for each in self._folders[tool])
        return suffix(file) in tool.suffixes and is_near and not file.startswith(self._unused)

    def _is_source(self, file: str) -> bool:
        is_built = any(self._builds(tool, file) for tool in self._tools)
        return is_built and file not in self.settings_files

    def roles(self, tree: Tree, files: list[str], named: list[str]) -> Mapping[str, Role]:
        """Only of the files that are the tools' own."""
        tests = projects.test_files(files, self.test_modules(tree, files), self._tools)
        roles = dict.fromkeys(filter(self.is_source, files), Role.CODE)
        roles |= dict.fromkeys(self.settings_files.intersection(files), Role.SETTINGS)
        return roles | dict.fromkeys(tests, Role.TEST)

    def test_modules(self, tree: Tree, files: Iterable[str]) -> list[str]:
        return projects.test_modules(tree, list(files), self._tools)

    def is_same_source(self, old: Path, new: Path, *, ignore_formatting: bool) -> bool:
        texts = [each.read_bytes().removeprefix(b"\xef\xbb\xbf") for each in (old, new)]
        if len({each.replace(b"\r\n", b"\n") for each in texts}) == 1:
            return True
        # The comment before `import "C"` is compiled.
        if not ignore_formatting or suffix(old.name) not in AUDITED or b'import "C"' in texts[1]:
            return False
        roots = [Source(old.name, each).root for each in texts]
        before, after = (form(root, suffix(old.name)) for root in roots)
        return before == after and not any(root.has_error for root in roots)

    def uses_chance(self, source: Path) -> bool:
        return source.is_file() and bool(_CHANCE.search(source.read_bytes()))

    def is_wiring(self, failure: Failure) -> bool:
        return failure.cause is Cause.MISSING_NAME or bool(_UNBOUND.match(failure.message))

    def touched_tests(self, difference: Difference, side: Side) -> list[str]:
        return touched_tests.users_of(difference.tests, self._modules(side), side)

    def restorations(self, difference: Difference) -> list[Restoration]:
        modules = self._modules(difference.buggy)
        return touched_tests.restorations(difference, modules, self.settings_files)

    def _modules(self, side: Side) -> list[str]:
        return [file for file in side.test_modules if projects.runner_for(file, self._tools)]

    def copy_two_files(
        self, cwd: Path, files: list[Path], first_name: str, tests: list[str], scratch: Path
    ) -> Copies:
        raise TruepassError("two single files must be Python", "name two folders or two revisions")

    def open(
        self,
        copies: Copies,
        difference: Difference,
        settings: Settings,
        projects: list[Path],
        names: Sequence[str],
    ) -> CommandRunner:
        """A tool that the change cannot affect runs only if it is below the user's folder."""
        affected = [tool for tool in self._tools if self._is_affected(tool, difference)]
        has_python = any(file.endswith(".py") for file in difference.fixed.test_modules)
        rest = [t for t in self._tools if t not in affected and _is_near(t.folder, self._here)]
        tools = [tool for tool in self._tools if tool in (*affected, *rest)]
        modules = sorted({*difference.buggy.test_modules, *difference.fixed.test_modules})
        optional = set(rest if affected or has_python else ())
        tools = tools if tools or has_python else self._tools
        return CommandRunner(self, Builds(tools, optional, settings, difference, modules))

    def _is_affected(self, tool: BuildTool, difference: Difference) -> bool:
        """By its own files, or by any other that its files name."""
        settings = self.settings_files & difference.differing
        changed, side = difference.tests.union(difference.code), difference.fixed
        if any(map(tool.settings.fullmatch, settings)) or any(
            self._builds(tool, f) for f in changed
        ):
            return True
        data = [file for file in changed if not (self.is_source(file) or file.endswith(".py"))]
        if tool.folder != "." and any(projects.is_below(file, tool.folder) for file in data):
            return True
        own = (side.read(file) for file in side.files if data and self._builds(tool, file))
        return any(posixpath.basename(file).encode() in source for source in own for file in data)


def _is_near(folder: str, here: str) -> bool:
    return projects.is_below(folder, here) or projects.is_below(here, folder)
