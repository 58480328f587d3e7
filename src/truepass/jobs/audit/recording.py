"""The steps of an audit, from two versions to the record of what their tests did."""

import os
import random
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from threading import Event
from typing import Literal

from msgspec.structs import replace as changed

from truepass.core.durations import parse_duration
from truepass.core.errors import TruepassError
from truepass.core.progress import SILENT, Progress
from truepass.core.settings import Settings
from truepass.evidence.writer import secret_test
from truepass.frameworks.change import Copies, Difference, Side
from truepass.frameworks.interface import Framework, Needs, Runner, Selection, Suite, SuiteRun
from truepass.frameworks.parts import ChangedPart
from truepass.frameworks.registry import find_framework, for_two_files
from truepass.jobs.audit import weakening
from truepass.jobs.audit.copies import copy_projects
from truepass.jobs.audit.difference import compare
from truepass.jobs.audit.extra_work import ExtraWork
from truepass.jobs.audit.file_parts import find_parts, without_tooling
from truepass.jobs.audit.first_runs import FirstRuns
from truepass.jobs.audit.preexisting_failures import PreexistingFailures
from truepass.jobs.audit.reach import Reach, what_to_trace
from truepass.jobs.audit.terms import Terms
from truepass.jobs.audit.trials import Pair
from truepass.jobs.audit.versions import Versions
from truepass.jobs.audit.withheld import as_records, find_withheld, of_stopped_tests
from truepass.records.audit import AuditRecord, NotJudged, Observed, Part, PartKind, Trial, is_weak
from truepass.records.audit.statuses import effective_tests
from truepass.records.ids import enclosing, file_of
from truepass.records.results import RunResult, Status
from truepass.system.scratch import scratch_folder

_BUDGET = "30m"
_MOST_AT_ONCE = 4


@dataclass(frozen=True)
class AuditRequest:
    tests: tuple[str, ...] = ()
    tests_from: Literal["fixed", "buggy"] = "fixed"
    all_tests: bool = False
    refactor: bool = False
    accept_weakened: bool = False
    jobs: int | None = None
    budget: str | None = None
    test_command: str | None = None
    allow_empty: bool = False
    reviewer: str | None = None
    """Who accepted the weakened tests on the pull request, and how."""


def record_audit(
    versions: Versions,
    request: AuditRequest,
    settings: Settings,
    progress: Progress = SILENT,
    *,
    judges_parts: bool = False,
) -> AuditRecord:
    """Runs an audit and returns its record, which is not stored. Raises `TruepassError`.

    Without `judges_parts` it only compares the tests' results on the two versions.
    """
    if request.tests_from not in ("fixed", "buggy"):
        raise TruepassError(f"tests cannot come from {request.tests_from!r}", "use fixed or buggy")
    budget = parse_duration("--budget", request.budget or _BUDGET)
    pair = versions.with_base(settings.base)
    progress.stage("Copying the two versions")
    names, tests = [each.name for each in pair], list(request.tests)
    with scratch_folder() as scratch:
        accepter = "--accept-weakened" if request.accept_weakened else request.reviewer
        terms = Terms.read(versions, pair, scratch, settings.base, accepter)
        if versions.fixed.kind == "file":
            framework, files = for_two_files(), [versions.path(version) for version in pair]
            copies = framework.copy_two_files(versions.cwd, files, names[0], tests, scratch)
        else:
            side = int(request.tests_from == "fixed")
            copies = copy_projects(versions, pair, tests, side, scratch)
            agreed = terms.settings if versions.is_change else settings
            command = request.test_command or agreed.test_command
            framework = find_framework(copies, versions.cwd, command, versions.installed_in)
        ignore_formatting = versions.is_change and not request.refactor
        difference = compare(framework, copies, ignore_formatting=ignore_formatting)
        record = AuditRecord(*pair, request.refactor, difference.code, not_copied=copies.too_large)
        if not (request.allow_empty and versions.is_change):
            _refuse_identical(record, difference, versions)
        if judges_parts:
            record = changed(record, warn=terms.warn, ignored_terms=terms.ignored)
        projects = [*versions.folders, versions.project]
        runner = framework.open(copies, difference, settings, projects, names)
        secrets = secret_test(versions.project, settings.allow_env)
        audit = _Audit(
            versions, request, framework, runner, copies, difference, progress, terms, secrets
        )
        if judges_parts and request.tests_from == "fixed":
            audit.parts = find_parts(framework, runner, difference, terms.settings.exclude)
        with closing(runner):
            return audit.run(record, scratch, budget)


def _refuse_identical(record: AuditRecord, difference: Difference, versions: Versions) -> None:
    if difference.code or (difference.differing and versions.is_change):
        return
    commits = str(record.buggy.commit), str(record.fixed.commit)
    repository = versions.repository if versions.is_change else None
    if (
        repository
        and repository.try_git("diff", "--quiet", *commits, "--", str(versions.project)).exit_code
        == 1
    ):
        # Its commits change only how files are saved, such as their line ends.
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
    request: AuditRequest
    framework: Framework
    runner: Runner
    copies: Copies
    difference: Difference
    progress: Progress
    terms: Terms
    holds_a_secret: Callable[[str], bool]
    parts: list[ChangedPart] | None = None
    cancelled: Event = field(default_factory=Event)

    def run(self, record: AuditRecord, scratch: Path, budget: float) -> AuditRecord:
        from_buggy = self.request.tests_from == "buggy"
        looks_for_weakening = self.versions.is_change and not from_buggy
        old_trees = [
            (each, each.build(self.difference, scratch))
            for each in (
                self.framework.restorations(self.difference) if looks_for_weakening else ()
            )
        ]
        old_tests = PreexistingFailures(
            self.runner, self.difference, scratch, are_the_ones_run=from_buggy
        )
        touched, (with_the_tests, other) = self._touched_files(), self._sides
        with_the_tests.copy_tests_to(other.tree, other.files, self.difference.test_side)
        with self._pair() as pair:
            trace = what_to_trace(self.parts or ())
            selection = Selection(self.copies.tests, is_whole=not self.request.tests, trace=trace)
            old = [weakening.OldTests(each, pair.buggy.on(tree)) for each, tree in old_trees]
            early = [each for each in old if not each.restoration.only_if_missing]
            first = FirstRuns(pair, selection, touched, lambda: [each.run for each in early])
            self.parts = self.parts and self._loaded(self.parts, pair.fixed.files_run())
            idle = set(self.runner.traced).difference(*(each.files_run() for each in pair.suites))
            reach = Reach(first.fixed.traced, first.fixed.passing, self.difference.tests, idle)
            trials = first.trials(self._candidates(reach, list(first.fixed.results)))
            needs = self._needs(pair.buggy, 0), self._needs(pair.fixed, 1)
            broken = first.broken_by_fix()
            record = changed(
                record,
                environment=self.runner.environment,
                touched=None if first.touched is None else tuple(first.touched),
                trials=self._marked(trials, old_tests, pair.buggy),
                has_own_tests=any(map(old_tests.is_new, first.fixed.results)),
                also_passed=first.also_passed(),
                broken_by_fix=broken,
                exit_complaint=first.fixed.exit_complaint,
                withheld=tuple(find_withheld(trials, dict(broken), *needs)),
                ran=tuple(sorted({file for suite in pair.suites for file in suite.files_run()})),
            )
            for each in old:
                record = self._with_weakened(record, each, pair.fixed, first.fixed)
            work = ExtraWork(
                pair,
                first,
                reach,
                self.runner,
                self._workers,
                scratch,
                self.cancelled,
                self.holds_a_secret,
            )
            record = work.run(record, self._parts_to_judge(record), old, budget)
        if self.copies.runs_as and record.parts:
            named = (_in_file(part, record.fixed.name) for part in record.parts)
            record = changed(record, parts=tuple(named))
        accepted = (changed(t, accepted_by=self.terms.accepted_by(t.id)) for t in record.weakened)
        return changed(
            record,
            weakened=tuple(accepted),
            traced=self.runner.traced,
            not_judged=self._not_judged(record),
            not_rebuilt=self.runner.not_rebuilt,
        )

    def _loaded(self, parts: list[ChangedPart], ran: list[str]) -> list[ChangedPart]:
        """A single file stands in the copy under several names, and the tests import it by one."""
        if runs_as := self.copies.runs_as:
            return [part for part in parts if part.record.path == next(iter(ran), runs_as)]
        return without_tooling(parts, set(self.runner.traced).difference(ran))

    def _candidates(self, reach: Reach, every_test: list[str]) -> Iterator[Sequence[str]]:
        """For each thing that needs an effective test, the tests that could be one."""
        if self.parts is None:
            yield every_test if self.difference.code else ()
        for part in self.parts or ():
            record = part.record
            is_new = record.kind is PartKind.ADDED and (part.function or record.used_by)
            if not (record.inert or record.outside or is_new):
                yield reach.tests(part)

    def _parts_to_judge(self, record: AuditRecord) -> list[ChangedPart] | None:
        """Two files or folders ask whether the tests catch a bug, and a strong one settles that."""
        effective = effective_tests(record).values()
        is_only_weak = effective and all(map(is_weak, effective)) and not record.refactor
        return self.parts if self.versions.is_change or is_only_weak else None

    @cached_property
    def _workers(self) -> Sequence[str | None]:
        """An id for each run at once: the buggy version's, the fixed one's, and any others."""
        cores = max(min(os.cpu_count() or 1, _MOST_AT_ONCE), 2)
        at_once = self.request.jobs or (1 if self.runner.reaches_outside else cores)
        # In either order, so that no test can tell from its id which version it is on.
        return [*random.sample("01", 2), *map(str, range(2, at_once))] if at_once > 1 else [None]

    @contextmanager
    def _pair(self) -> Iterator[Pair]:
        workers, is_isolated = self._workers[:2], not self.runner.reaches_outside
        with ExitStack() as stack:
            pool = stack.enter_context(ThreadPoolExecutor(len(workers)))
            # Set before the pool waits for its threads, so that an interrupt ends them at once.
            stack.callback(self.cancelled.set)
            buggy = self.runner.suite(self.copies.buggy, self.cancelled, workers[0])
            fixed = self.runner.suite(self.copies.fixed, self.cancelled, workers[-1])
            shared = self.progress, self.framework, self.difference
            yield Pair(buggy, fixed, pool, *shared, is_isolated, self.runner.is_built)

    def _needs(self, suite: Suite, side: int) -> Needs:
        return suite.needs(self.copies.originals[side], self.difference, self.versions.repository)

    def _marked(
        self, trials: list[Trial], old: PreexistingFailures, buggy: Suite
    ) -> tuple[Trial, ...]:
        if runs_as := self.copies.runs_as:
            names = [version.name for version in self.versions.with_base(None)]
            return tuple(_as_its_own_file(trial, runs_as, names) for trial in trials)
        return old.mark(tuple(trials), buggy, by_name=bool(self.copies.tests))

    def _with_weakened(
        self, record: AuditRecord, old: weakening.OldTests, fixed: Suite, new: SuiteRun
    ) -> AuditRecord:
        is_unbuilt = new.refusal or new.does_not_build or any(e.hint for e in new.broken.values())
        if is_unbuilt and self.runner.is_built(old.restoration.files[0]):
            return record
        if old.restoration.only_if_missing:
            old.narrow_to_missing(self.runner, new, self.difference)
        if unbuilt := old.check():
            return changed(record, guards_not_run=(*record.guards_not_run, unbuilt))
        is_partial = old.restoration.by_name or bool(self.request.tests)
        if is_partial:
            files = sorted({*old.restoration.files, *self.difference.tests})
            new = old.run_files(fixed, [f for f in files if f in self.difference.fixed.tests])
        removed = (part.record for part in self.parts or () if part.record.kind is PartKind.REMOVED)
        names = {part.name.rpartition(".")[2] for part in removed}
        kept = {place for file in self.difference.fixed.files for place in enclosing(file)}
        gone = (place for file in self.difference.code for place in enclosing(file))
        names |= {Path(place).stem for place in gone if place not in kept}
        named = (p for p in self.parts or () if p.old_name != p.record.name.rpartition(".")[2])
        renamed = {part.old_name for part in named if part.old_name}
        release = weakening.release_in([part.record for part in self.parts or ()])
        tools = self.framework, self.runner
        comparison = weakening.Comparison(
            *tools, self.difference, old.suite, old.run, new, names, renamed, release
        )
        found = list(comparison.weakened())
        if self.parts is not None and not is_partial:
            old.suspects += comparison.suspects()
        failed = {test.id: RunResult(Status.FAILED, failure=test.failure) for test in found}
        withheld = as_records(of_stopped_tests(failed, self._needs(old.suite, 1)))
        return changed(
            record,
            weakened=tuple({test.id: test for test in (*record.weakened, *found)}.values()),
            withheld=tuple(dict.fromkeys((*record.withheld, *withheld))),
        )

    def _not_judged(self, record: AuditRecord) -> NotJudged:
        modules = set(self._sides[0].test_modules)
        touched = modules.intersection(record.touched or (), self.difference.tests)
        return NotJudged(
            projects=self.runner.left_out,
            uncollected=tuple(sorted(touched - {file_of(trial.id) for trial in record.trials})),
            old_tests=not self.versions.is_change
            and self.request.tests_from == "fixed"
            and not self.difference.tests.isdisjoint(self.difference.buggy.files),
        )

    @property
    def _sides(self) -> tuple[Side, Side]:
        """The version whose tests are used, then the other."""
        buggy, fixed = self.difference.buggy, self.difference.fixed
        return (fixed, buggy) if self.request.tests_from == "fixed" else (buggy, fixed)

    def _touched_files(self) -> list[str] | None:
        """The test files that run on both versions from the start. None stands for all."""
        request = self.request
        is_asked = request.tests or request.all_tests or request.refactor
        if is_asked or self.versions.fixed.kind != "working-tree":
            return None
        return self.framework.touched_tests(self.difference, self._sides[0])


def _as_its_own_file(trial: Trial, runs_as: str, names: list[str]) -> Trial:
    """Two single files run under one name. This puts the real names into the failures."""

    def renamed(observed: Observed, name: str) -> Observed:
        failure = observed.result.failure
        if not failure or not (failure.raised_at or "").startswith(f"{runs_as}:"):
            return observed
        failure = changed(failure, raised_at=name + str(failure.raised_at)[len(runs_as) :])
        return changed(observed, result=changed(observed.result, failure=failure))

    return changed(
        trial, buggy=renamed(trial.buggy, names[0]), fixed=renamed(trial.fixed, names[1])
    )


def _in_file(part: Part, path: str) -> Part:
    users = tuple(path + key.removeprefix(part.path) for key in part.used_by)
    return changed(part, path=path, used_by=users)
