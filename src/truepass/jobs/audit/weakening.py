"""Runs the base's tests on the new code, and says what the change did about each."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

from truepass.core.errors import TruepassError
from truepass.core.text import around_the_difference, some
from truepass.frameworks.change import Difference, Restoration
from truepass.frameworks.interface import Framework, Runner, Selection, Suite, SuiteRun
from truepass.records.audit import How, Part, Weakened
from truepass.records.ids import enclosing, file_of, function_of, has_case, is_file
from truepass.records.results import Failure, Status

_MOST_LINES_SHOWN = 3
_SEED = 1
_VERSION = re.compile(r"\d+\.\d[\w.+-]*")


@dataclass
class OldTests:
    restoration: Restoration
    suite: Suite
    """The base's tests with the new code."""
    suspects: list[Weakened] = field(default_factory=list)
    """Those that pass, and that the change may have removed or loosened."""

    @cached_property
    def run(self) -> SuiteRun:
        return self.run_files(self.suite, self.restoration.files)

    def narrow_to_missing(self, runner: Runner, new: SuiteRun, difference: Difference) -> None:
        """Keeps the files with a test that both versions have, and that did not run in `new`."""
        ran = {function_of(test) for test, result in new.results.items() if result.ran}
        roots = self.suite.tree.project, difference.fixed.tree.project

        def has_missing(file: str) -> bool:
            before, after = (set(runner.definitions(root / file).names) for root in roots)
            return any(f"{file}::{name}" not in ran for name in before & after)

        loaded = (f for f in self.restoration.files if new.broken.keys().isdisjoint(enclosing(f)))
        files = list(filter(has_missing, loaded))
        self.restoration = replace(self.restoration, files=files)

    def check(self) -> tuple[str, str] | None:
        """Returns a file and the reason, if a dependency was missing or the code did not build.

        Raises `TruepassError` if they did not start, or ran other code.
        """
        self.suite.files_run()
        missing = [each.message for each in self.run.broken.values() if each.hint]
        if missing or self.run.does_not_build:
            said = [*missing, *(each.message for each in self.run.broken.values())]
            return self.restoration.files[0], next(iter(said), self.run.refusal or "")
        if self.run.refusal and not self.restoration.by_name:
            raise TruepassError(
                f"the base's tests would not start on the new code: {self.run.refusal}",
                "install what they need, or audit two folders, which leaves the base's tests out",
            )
        return None

    def run_files(self, suite: Suite, files: list[str]) -> SuiteRun:
        present = [file for file in files if (suite.tree.project / file).exists()]
        selection = Selection(present if self.restoration.by_name else (), present)
        return suite.run(selection, _SEED) if present else SuiteRun()


@dataclass
class Comparison:
    """The base's tests beside the change's, both as run on the new code."""

    framework: Framework
    runner: Runner
    difference: Difference
    old_tests: Suite
    old: SuiteRun
    new: SuiteRun
    removed: Set[str]
    """The names of the code that the change removed."""
    renamed: Set[str]
    """The old names of what it renamed."""
    release: tuple[str, str] | None
    """The old and the new version number, if the change can alter nothing else."""

    def __post_init__(self) -> None:
        old_root, new_root = self.old_tests.tree.project, self.difference.fixed.tree.project
        self._old_source = cache(lambda file: self.runner.definitions(old_root / file))
        self._new_source = cache(lambda file: self.runner.definitions(new_root / file))
        self._added: dict[str, list[str]] = defaultdict(list)
        for test, result in self.new.results.items():
            is_touched = file_of(test) in self.difference.tests
            if is_touched and test not in self.old.results and result.status is Status.PASSED:
                self._added[function_of(test)].append(test)

    @cached_property
    def failing(self) -> dict[str, Failure]:
        run = self.old
        failing = {test: result.failure for test, result in run.results.items() if result.failure}
        covered = {subject for test in run.results for subject in enclosing(test)}
        return failing | {s: failure for s, failure in run.broken.items() if s not in covered}

    def weakened(self) -> Iterator[Weakened]:
        """The tests that fail on the new code, and that the change kept from failing."""
        for test, failure in self.failing.items():
            if how := self._how(test):
                before, after = self._edit(test) if how is How.REWRITTEN else ((), ())
                before = before or ((failure.statement,) if failure.statement else ())
                line = self._new_source(file_of(test)).line(test)
                line = line or (failure.line if failure.path == file_of(test) else None)
                is_adapted = self._is_adapted(test, how, failure)
                yield Weakened(test, how, failure, line, before, after, is_adapted=is_adapted)

    def suspects(self) -> Iterator[Weakened]:
        """The tests that would still pass, and that are gone or no longer do all that they did."""
        is_as_it_was = cache(self._is_as_it_was)
        for test, result in self.old.results.items():
            how = self._how(test) if result.status is Status.PASSED else None
            if how is How.REWRITTEN:
                is_kept = test in self.new.results and is_as_it_was(function_of(test))
            else:
                is_kept = not how or (not has_case(test) and self._has_an_heir(test, set()))
            if not is_kept:
                is_there = how is How.REWRITTEN and test in self.new.results
                lines = self._old_source(file_of(test)).statements(test)[-_MOST_LINES_SHOWN:]
                before, after = self._edit(test) if is_there else (tuple(lines), ())
                line = self._new_source(file_of(test)).line(test)
                how = How.LOOSENED if is_there else How.REMOVED
                yield Weakened(test, how, None, line, before, after)

    def _is_as_it_was(self, test: str) -> bool:
        if file_of(test) not in self.difference.tests:
            return True
        old, new = (source(file_of(test)) for source in (self._old_source, self._new_source))
        if old.fingerprint(test) == new.fingerprint(test):
            return True
        return new.keeps_all_of(test, old, test, set())

    def _has_an_heir(self, test: str, gone: Set[str]) -> bool:
        """Whether a test that the change adds does all that this one did."""
        old = self._old_source(file_of(test))
        return any(
            self._new_source(file_of(t)).keeps_all_of(t, old, test, gone) for t in self._added
        )

    @cached_property
    def _gone(self) -> set[str]:
        """The names that the old tests could not find in the new code."""
        wiring = filter(self.framework.is_wiring, self.failing.values())
        quoted = (each for failure in wiring for each in re.findall(r"'([\w.]+)'", failure.message))
        # The empty name stands for calls whose arguments no longer fit.
        return {"", *self.renamed, *(name.rpartition(".")[2] for name in quoted)}

    def _is_adapted(self, test: str, how: How, failure: Failure) -> bool:
        if how is How.REWRITTEN and self._follows_the_release(test):
            return True
        if not self.framework.is_wiring(failure):
            return False
        missing = re.findall(r"'(?:[\w.]+\.)?(\w+)'", failure.message)
        if how is How.DELETED:
            return not self.removed.isdisjoint(missing) or self._has_an_heir(test, self._gone)
        if how is not How.REWRITTEN or self._changed_data(test):
            return False
        old, new = (source(file_of(test)) for source in (self._old_source, self._new_source))
        return new.keeps_all_of(test, old, test, self._gone)

    def _follows_the_release(self, test: str) -> bool:
        """Whether its file has the new version number for the old one, and no other edit."""
        if not self.release:
            return False
        file, (was, now) = file_of(test), map(str.encode, self.release)
        path, new = self.old_tests.tree.project / file, self.difference.fixed.read(file)
        old = path.read_bytes() if path.is_file() else new
        return old != new and old.replace(was, now) == new

    def _how(self, test: str) -> How | None:
        if result := self.new.results.get(test):
            return {
                Status.PASSED: How.REWRITTEN,
                Status.SKIPPED: How.SKIPPED,
                Status.XFAILED: How.XFAILED,
            }.get(result.status)
        subjects = enclosing(test)
        if any(subject in self.new.skipped for subject in subjects):
            return How.SKIPPED
        if any(subject in self.new.broken for subject in subjects):
            return None
        if subjects[0] in self._added or (is_file(test) and test in map(file_of, self._added)):
            # Its parameters, and so its id, were edited.
            return How.REWRITTEN
        file = file_of(test)
        still_there = self._new_source(file).fingerprint(test)
        is_same = still_there == self._old_source(file).fingerprint(test)
        return How.DESELECTED if still_there and (is_same or not has_case(test)) else How.DELETED

    def _edit(self, test: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
        old = self._old_source(file_of(test)).statements(test)
        new = self._new_source(file_of(test)).statements(test)
        removed = [line for line in old if line not in new][:_MOST_LINES_SHOWN]
        added = [line for line in new if line not in old][:_MOST_LINES_SHOWN]
        if not removed and not added:
            if files := self._changed_data(test) or self._changed_support():
                return (), (f"the same, but {some(files)} changed",)
            elsewhere = "edited where it is defined: in a base class, a docstring or the docs"
            return (), ("the same, with other settings" if old else elsewhere,)
        pairs = [around_the_difference(*pair) for pair in zip(removed, added, strict=False)]
        before = [*(pair[0] for pair in pairs), *_shortened(removed[len(pairs) :])]
        after = [*(pair[1] for pair in pairs), *_shortened(added[len(pairs) :])]
        return tuple(before), tuple(after or ["(removed)"])

    def _changed_data(self, test: str) -> list[str]:
        """The snapshots and samples that the change edited, those named after the test first."""
        edited = self.difference.tests & self.difference.buggy.files
        data = sorted(file for file in edited if not self.framework.is_source(file))
        words = set(
            re.findall(r"\w+", " ".join([test, *self._old_source(file_of(test)).statements(test)]))
        )
        named = [file for file in data if posixpath.basename(file).partition(".")[0] in words]
        return named or data

    def _changed_support(self) -> list[str]:
        modules = {*self.difference.buggy.test_modules, *self.difference.fixed.test_modules}
        return sorted(self.difference.tests - modules)


def release_in(parts: Sequence[Part]) -> tuple[str, str] | None:
    """The one version number that these take out and the one that they put in, if all are inert."""
    lines = [line for part in parts for line in part.diff]
    old, new = (
        {number for line in lines if line[0] == sign for number in _VERSION.findall(line)}
        for sign in "-+"
    )
    is_one = len(old - new) == len(new - old) == 1 and all(part.inert for part in parts)
    return (min(old - new), min(new - old)) if is_one else None


def _shortened(lines: list[str]) -> list[str]:
    return [around_the_difference(line, "")[0] for line in lines]
