"""pytest and a repository's build tools as one framework, for one run and one verdict."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event

from truepass.core.progress import SILENT, Progress
from truepass.core.settings import Settings
from truepass.frameworks.change import Copies, Difference, Restoration, Role, Side
from truepass.frameworks.interface import (
    Definitions,
    Framework,
    Need,
    Needs,
    Runner,
    Selection,
    Suite,
    SuiteRun,
)
from truepass.frameworks.parts import Break, ChangedPart, Clues, Gained
from truepass.frameworks.tree import Tree
from truepass.records.audit import Search
from truepass.records.ids import enclosing, file_of
from truepass.records.results import Failure
from truepass.system.git import Repository


class Combined:
    """`general` gives a role to every file, and `tools` corrects those of its own files.

    Without `runs_general` the repository has no tests for it, and its language is any other.
    """

    def __init__(self, general: Framework, tools: Framework, *, runs_general: bool) -> None:
        self._general, self._tools, self._runs_general = general, tools, runs_general
        self._members = [general, tools] if runs_general else [tools]
        self.settings_files = {*general.settings_files, *tools.settings_files}
        self.copy_two_files = general.copy_two_files

    def _of(self, file: str | Path) -> Framework:
        return self._general if self._general.is_source(str(file)) else self._tools

    def is_source(self, file: str) -> bool:
        return any(each.is_source(file) for each in self._members)

    def roles(self, tree: Tree, files: list[str], named: list[str]) -> Mapping[str, Role]:
        return {**self._general.roles(tree, files, named), **self._tools.roles(tree, files, named)}

    def test_modules(self, tree: Tree, files: Iterable[str]) -> list[str]:
        listed = list(files)
        return sorted(file for each in self._members for file in each.test_modules(tree, listed))

    def is_same_source(self, old: Path, new: Path, *, ignore_formatting: bool) -> bool:
        return self._of(new).is_same_source(old, new, ignore_formatting=ignore_formatting)

    def uses_chance(self, source: Path) -> bool:
        return self._of(source).uses_chance(source)

    def is_wiring(self, failure: Failure) -> bool:
        return any(each.is_wiring(failure) for each in self._members)

    def touched_tests(self, difference: Difference, side: Side) -> list[str]:
        found = self._tools.touched_tests(difference, side)
        if self._runs_general:
            own = self._for_general(difference)
            found += self._general.touched_tests(
                own, own.fixed if side is difference.fixed else own.buggy
            )
        return found

    def restorations(self, difference: Difference) -> list[Restoration]:
        found = self._general.restorations(self._for_general(difference)) * self._runs_general
        return [*found, *self._tools.restorations(difference)]

    def _for_general(self, difference: Difference) -> Difference:
        """Without the tools' tests, which it would take for its own tests' data."""

        def narrowed(side: Side) -> Side:
            theirs = self._tools.roles(side.tree, sorted(side.tests), [])
            tests = frozenset(
                f for f in side.tests if f not in theirs or self._general.is_source(f)
            )
            return replace(
                side, tests=tests, test_modules=[f for f in side.test_modules if f in tests]
            )

        buggy, fixed = narrowed(difference.buggy), narrowed(difference.fixed)
        tests = difference.tests & (buggy.tests | fixed.tests)
        return replace(difference, buggy=buggy, fixed=fixed, tests=tests)

    def open(
        self,
        copies: Copies,
        difference: Difference,
        settings: Settings,
        projects: list[Path],
        names: Sequence[str],
    ) -> Runner:
        tools = self._tools.open(copies, difference, settings, projects, names)
        if not self._runs_general:
            return tools
        own = self._for_general(difference)
        general = self._general.open(copies, own, settings, projects, names)
        tests = own.buggy.tests | own.fixed.tests
        places = {place for file in tests for place in enclosing(file)}
        return _Runners(self._general, general, tools, places)


@dataclass
class _Runners:
    framework: Framework
    general: Runner
    tools: Runner
    places: set[str]
    """The files and folders in which the general one has tests."""

    def __post_init__(self) -> None:
        self.environment, self.traced = self.general.environment, self.general.traced
        self.reaches_outside, self.not_rebuilt = (
            self.general.reaches_outside,
            self.general.not_rebuilt,
        )
        self.close, self.is_built = self.tools.close, self.tools.is_built

    @property
    def left_out(self) -> tuple[str, ...]:
        return self.tools.left_out

    def _of(self, file: str | Path) -> Runner:
        return self.general if self.framework.is_source(str(file)) else self.tools

    def suite(self, tree: Tree, cancelled: Event, worker: str | None) -> Suite:
        return _Suites(
            self, *(each.suite(tree, cancelled, worker) for each in (self.general, self.tools))
        )

    def parts(self) -> list[ChangedPart]:
        return [*self.general.parts(), *self.tools.parts()]

    def breaks(
        self, file: str, lines: Collection[int], most: int, gained: Gained | None = None
    ) -> list[Break]:
        return self._of(file).breaks(file, lines, most, gained)

    def search(self, part: ChangedPart, old: Suite, new: Suite, clues: Clues) -> Search | None:
        assert isinstance(old, _Suites)
        assert isinstance(new, _Suites)
        return self._of(part.record.path).search(part, old.general, new.general, clues)

    def function_at(self, file: str, line: int) -> str:
        return self._of(file).function_at(file, line)

    def definitions(self, test_file: Path) -> Definitions:
        return self._of(test_file).definitions(test_file)


@dataclass
class _Suites:
    runners: _Runners
    general: Suite
    tools: Suite

    def __post_init__(self) -> None:
        self.tree, self.files_run = self.general.tree, self.general.files_run
        self.check_start, self.time_limit = self.general.check_start, self.general.time_limit

    def run(self, selection: Selection, seed: int, progress: Progress = SILENT) -> SuiteRun:
        """An edit to one's language is not tried with the other's tests."""
        run, is_built = SuiteRun(), self.runners.is_built
        edited, trace = selection.edit.keys(), selection.trace
        if (own := self._for_general(selection)) and not (edited and all(map(is_built, edited))):
            own = replace(own, trace={f: trace[f] for f in trace if not is_built(f)})
            run.add(self.general.run(own, seed, progress))
        if not (edited and all(map(self.runners.framework.is_source, edited))):
            run.add(self.tools.run(selection, seed, progress))
        return run

    def _for_general(self, selection: Selection) -> Selection | None:
        """None if it names tests, and none of them is the general one's."""
        named: dict[str, list[str]] = {}
        for key in ("arguments", "files", "only", "run_files"):
            if given := getattr(selection, key):
                is_own = self.runners.places.__contains__, self.runners.framework.is_source
                named[key] = [
                    e for e in given if any(test(file_of(e).rstrip("/")) for test in is_own)
                ]
        if any(not own for key, own in named.items() if key != "run_files"):
            return None
        return replace(selection, **named)  # type: ignore[arg-type]

    def needs(self, original: Path, difference: Difference, repository: Repository | None) -> Needs:
        return _AllNeeds(
            [e.needs(original, difference, repository) for e in (self.general, self.tools)]
        )

    def on(self, tree: Tree) -> Suite:
        return _Suites(self.runners, self.general.on(tree), self.tools.on(tree))


@dataclass
class _AllNeeds:
    members: list[Needs]

    def during(self, subject: str) -> set[Need]:
        return {need for each in self.members for need in each.during(subject)}

    def of(self, subject: str, said: str = "") -> set[Need]:
        return {need for each in self.members for need in each.of(subject, said)}

    def of_the_project(self) -> set[Need]:
        return {need for each in self.members for need in each.of_the_project()}
