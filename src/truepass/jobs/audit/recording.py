"""The steps of an audit, from two versions to the record of what their tests did."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from threading import Event
from typing import Literal

from msgspec.structs import replace as changed

from truepass.core.errors import TruepassError
from truepass.core.progress import SILENT, Progress
from truepass.core.settings import Settings
from truepass.jobs.audit import weakening
from truepass.jobs.audit.age import OldTests
from truepass.jobs.audit.copies import Copies, copy_projects, copy_two_files
from truepass.jobs.audit.difference import Difference, Side, compare
from truepass.jobs.audit.exposure import Restoration, restorations
from truepass.jobs.audit.preparation import check_syntax, prepare, unbuilt_sources
from truepass.jobs.audit.trials import Confirmation, Pair, broken_alike, first_trials
from truepass.jobs.audit.versions import Versions
from truepass.jobs.audit.withheld import mark_withheld
from truepass.records.audit import (
    AuditRecord,
    Label,
    NotJudged,
    Observed,
    Trial,
    Version,
    Weakened,
    label,
)
from truepass.records.run import Environment
from truepass.runner.interpreter import find_interpreter
from truepass.runner.layout import Tree
from truepass.runner.results import Cause, file_of
from truepass.runner.suite import Selection, Suite, SuiteRun
from truepass.runner.workspace import Setup, Workspace
from truepass.system.sandbox import choose_level
from truepass.system.scratch import scratch_folder


@dataclass(frozen=True)
class Request:
    tests: tuple[str, ...] = ()
    tests_from: Literal["fixed", "buggy"] = "fixed"
    all_tests: bool = False
    refactor: bool = False
    accept_weakened: bool = False


def record_audit(
    versions: Versions, request: Request, settings: Settings, progress: Progress = SILENT
) -> AuditRecord:
    """Run an audit, and store nothing."""
    if request.tests_from not in ("fixed", "buggy"):
        raise TruepassError(f"tests cannot come from {request.tests_from!r}", "use fixed or buggy")
    pair = versions.with_base(settings.base)
    progress.stage("Copying the two versions")
    with scratch_folder() as scratch, ThreadPoolExecutor(2) as meanwhile:
        # Each waits for another process, and neither needs the copies.
        level = meanwhile.submit(choose_level, settings.sandbox)
        projects = [*versions.folders, versions.project]
        interpreter = meanwhile.submit(find_interpreter, settings.python, projects)
        if versions.fixed.kind == "file":
            copies = copy_two_files(versions, pair, list(request.tests), scratch)
        else:
            side = int(request.tests_from == "fixed")
            copies = copy_projects(versions, pair, list(request.tests), side, scratch)
        difference = compare(copies, ignore_formatting=versions.is_change and not request.refactor)
        record = AuditRecord(*pair, request.refactor, difference.code, not_copied=copies.too_large)
        _refuse_identical(record, difference, versions)
        audit = _Audit(versions, request, copies, difference, record, progress)
        if not audit.has_tests_to_run and not audit.restorations:
            return record
        setup = prepare(
            versions, copies, difference, settings, interpreter.result(), level.result()
        )
        check_syntax(record, copies, setup)
        return audit.run(setup, scratch)


def _refuse_identical(record: AuditRecord, difference: Difference, versions: Versions) -> None:
    if difference.code or (difference.differing and versions.is_change):
        return
    if versions.buggy is None:
        raise TruepassError(
            f"the working tree is identical to {record.buggy.name}, so there is no change in hand",
            "edit the code first, or name an earlier commit with --buggy, such as HEAD~1",
        )
    what = "identical in their code" if difference.differing else "identical"
    raise TruepassError(
        f"{record.buggy.name} and {record.fixed.name} are {what}",
        "name the version with the bug and the version with the fix",
    )


@dataclass
class _Audit:
    versions: Versions
    request: Request
    copies: Copies
    difference: Difference
    record: AuditRecord
    progress: Progress

    @cached_property
    def restorations(self) -> list[Restoration]:
        looks_for_weakening = self.versions.is_change and self.request.tests_from == "fixed"
        return restorations(self.difference) if looks_for_weakening else []

    @property
    def has_tests_to_run(self) -> bool:
        """With no change to the code, only tests that changed or that the user asked for."""
        request, difference = self.request, self.difference
        is_asked = request.tests or request.all_tests or request.refactor
        return bool(difference.code or difference.tests & self.sides[0].files or is_asked)

    def run(self, setup: Setup, scratch: Path) -> AuditRecord:
        old_trees = [each.build(self.difference, scratch) for each in self.restorations]
        from_buggy = self.request.tests_from == "buggy"
        old_tests = OldTests(self.difference, scratch, are_the_ones_run=from_buggy)
        giver, taker = self.sides
        giver.lend_tests(taker.tree, taker.files, self.difference.test_side)
        with ExitStack() as stack:
            pool, cancelled = stack.enter_context(ThreadPoolExecutor(2)), Event()
            # Set before the pool waits for its threads, so that an interrupt ends them at once.
            stack.callback(cancelled.set)
            buggy, fixed = (
                Suite(Workspace(tree, setup), cancelled)
                for tree in (self.copies.buggy, self.copies.fixed)
            )
            pair, selection = Pair(buggy, fixed, pool, self.progress), self._selection()
            record = self._judged(pair, selection)
            trials = self._marked(record.trials, old_tests, buggy)
            failing, weakened = self._weakened(old_trees, fixed)
            if selection.files is not None and (seen := failing.difference(selection.files)):
                # The change left these alone, but what we have seen it break is not passed over.
                more = self._judged(pair, Selection(files=sorted(seen)))
                trials += tuple(filter(_is_broken, self._marked(more.trials, old_tests, buggy)))
                record = changed(record, broken_by_fix=more.broken_by_fix)
            ran = {file for suite in (buggy, fixed) for file in suite.workspace.proven_to_run()}
        if not self.difference.code:
            trials = tuple(filter(self._spoils_a_change_to_no_code, trials))
        interpreter = setup.interpreter
        return changed(
            record,
            environment=Environment(
                interpreter.release, interpreter.pytest, setup.level, setup.settings.allow_network
            ),
            ran=tuple(sorted(ran)),
            trials=mark_withheld(trials, fixed.workspace),
            weakened=weakened,
            not_judged=self._not_judged(trials, selection.files),
            not_rebuilt=unbuilt_sources(self.versions, self.difference),
        )

    def _spoils_a_change_to_no_code(self, trial: Trial) -> bool:
        is_touched = file_of(trial.id) in self.difference.tests
        return _is_broken(trial) or (is_touched and label(trial) in (Label.FLAKY, Label.UNRUNNABLE))

    def _marked(self, trials: tuple[Trial, ...], old: OldTests, buggy: Suite) -> tuple[Trial, ...]:
        if module := self.copies.module:
            return tuple(_as_its_own_file(trial, module, self.record) for trial in trials)
        return old.mark(trials, buggy, by_name=bool(self.copies.tests))

    def _weakened(self, old_trees: list[Tree], new: Suite) -> tuple[set[str], tuple[Weakened, ...]]:
        """The base's files that still fail on the new code, and the tests that were weakened."""
        failing: set[str] = set()
        weakened: dict[str, Weakened] = {}
        if old_trees:
            self.progress.stage("Running the base's tests on the new code")
        for restoration, tree in zip(self.restorations, old_trees, strict=True):
            old = Suite(Workspace(tree, new.workspace.setup), new.cancelled)
            files, found = weakening.find_weakened(
                old, new, restoration, self._acceptance(), self.progress
            )
            failing.update(files)
            weakened |= {test.id: test for test in found}
        return failing, tuple(weakened.values())

    def _not_judged(self, trials: tuple[Trial, ...], files: Sequence[str] | None) -> NotJudged:
        modules, judged = set(self.sides[0].test_modules), {file_of(trial.id) for trial in trials}
        touched = modules.intersection(files or (), self.difference.tests)
        return NotJudged(
            untouched=0 if files is None else len(modules.difference(files, judged)),
            uncollected=tuple(sorted(touched - judged)),
            old_tests=not self.versions.is_change
            and self.request.tests_from == "fixed"
            and not self.difference.tests.isdisjoint(self.difference.buggy.files),
        )

    @property
    def sides(self) -> tuple[Side, Side]:
        """The version whose tests are used, then the other."""
        buggy, fixed = self.difference.buggy, self.difference.fixed
        return (fixed, buggy) if self.request.tests_from == "fixed" else (buggy, fixed)

    def _selection(self) -> Selection:
        request = self.request
        if self.versions.fixed.kind != "working-tree" or request.tests:
            return Selection(self.copies.tests)
        if request.all_tests or request.refactor:
            return Selection()
        return Selection(files=self.difference.files_to_judge(self.sides[0]))

    def _judged(self, pair: Pair, selection: Selection) -> AuditRecord:
        if not self.has_tests_to_run or selection.files == []:
            return self.record
        self.progress.stage("Running the tests on both versions")
        buggy, fixed = pair.run(replace(selection, explained=()))
        _refuse_if_nothing_started(buggy, fixed)
        alike = broken_alike(buggy, fixed)
        broken_by_fix = tuple(
            (subject, failure)
            for subject, failure in fixed.broken.items()
            if subject not in alike and failure.cause is not Cause.ENVIRONMENT
        )
        trials = first_trials(buggy, fixed, pair.fixed.workspace.setup.test_files)
        # A verdict from the wrong code is refused before any time goes on reruns.
        for suite in (pair.buggy, pair.fixed):
            suite.workspace.proven_to_run()
        trials = Confirmation(pair, selection, trials).run()
        return changed(self.record, trials=tuple(trials), broken_by_fix=broken_by_fix)

    def _acceptance(self) -> Callable[[str], str | None]:
        repository, record = self.versions.repository, self.record
        if self.request.accept_weakened or not repository:
            return lambda _: "--accept-weakened"
        commits = str(record.buggy.commit), str(record.fixed.commit)
        return partial(weakening.accepted_by, repository.trailers(weakening.TRAILER, *commits))


def _is_broken(trial: Trial) -> bool:
    return label(trial) in (Label.MISGUIDED, Label.BOTH_FAIL) and not trial.old_failure


def _refuse_if_nothing_started(buggy: SuiteRun, fixed: SuiteRun) -> None:
    if buggy.results or fixed.results:
        return
    for failure in fixed.broken.values():
        if failure.syntax_error:
            problem = re.sub(r"^\w+Error: ", "", failure.message)
            raise TruepassError(
                f"syntax error in {failure.path}, line {failure.line or 1}: {problem}",
                "fix it, and run again" if failure.line else "save it as UTF-8, not UTF-16",
            )
    if missing := re.search(r"not found: (\S.*::.*)", fixed.refusal or ""):
        raise TruepassError(
            f"there is no test `{missing[1]}`", "check it with pytest --collect-only"
        )
    fixed.require_a_start()


def _as_its_own_file(trial: Trial, module: str, record: AuditRecord) -> Trial:
    """Both of two files run under the buggy one's name. A report should name the real one."""

    def renamed(observed: Observed, version: Version) -> Observed:
        failure = observed.result.failure
        if (
            not failure
            or not failure.raised_at
            or not failure.raised_at.startswith(f"{module}.py:")
        ):
            return observed
        failure = changed(failure, raised_at=version.name + failure.raised_at[len(module) + 3 :])
        return changed(observed, result=changed(observed.result, failure=failure))

    buggy, fixed = renamed(trial.buggy, record.buggy), renamed(trial.fixed, record.fixed)
    return changed(trial, buggy=buggy, fixed=fixed)
