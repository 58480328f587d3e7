"""Makes the record of `mutate`: copies the project, runs the baseline, and tries the mutants."""

import dataclasses
import time
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from truepass.core.progress import SILENT, Progress
from truepass.core.settings import Settings
from truepass.core.spool import Spool
from truepass.frameworks.project import Project
from truepass.frameworks.pytest.inside.switches import FIRST_SITE, LOADED
from truepass.frameworks.pytest.interpreter import find_interpreter
from truepass.frameworks.pytest.mutation.baseline import Surveys, UnfitSuiteError
from truepass.frameworks.pytest.mutation.planning import Planner
from truepass.frameworks.pytest.mutation.sites import site_table, switches
from truepass.frameworks.pytest.mutation.source import Source
from truepass.frameworks.pytest.mutation.tasks import HeadStart
from truepass.frameworks.pytest.mutation.worker import start_worker
from truepass.jobs.mutate import MutateRequest
from truepass.jobs.mutate.journal import Fingerprints, ResultJournal
from truepass.jobs.mutate.project import CleanCopy, copy_project, prepare
from truepass.jobs.mutate.targets import TOOLING, Targets, find_targets
from truepass.jobs.mutate.trials import MutantScheduler
from truepass.jobs.mutate.witnesses import SurvivorSearch
from truepass.records.mutate.record import LeftOut, MutateRecord
from truepass.records.run import Environment
from truepass.system.executors import open_executor
from truepass.system.executors.local import Threads
from truepass.system.sandbox import choose_level
from truepass.system.scratch import scratch_folder

_WORTH_MORE_WORKERS = 60
"""Seconds of tests, at worst."""
_FEW_MUTANTS = 12
"""For no more than these, waiting for the survey would be most of the time."""


def record_mutation(
    project: Project,
    request: MutateRequest,
    settings: Settings,
    progress: Progress = SILENT,
    *,
    is_reported: bool = False,
) -> tuple[MutateRecord, Targets]:
    """A run that `is_reported` keeps a journal, and looks for its survivors' witnesses."""
    run_by_tests: set[str] = set()
    try:
        while isinstance(
            result := _record(project, request, settings, progress, is_reported, run_by_tests), set
        ):
            run_by_tests |= result
    except _WorkersMayClashError:
        # What the workers have put in the journal may be wrong.
        alone = dataclasses.replace(request, jobs=1, resume=False)
        record, targets = record_mutation(
            project, alone, settings, progress, is_reported=is_reported
        )
        return replace(record, took_turns=not record.faults), targets
    return result


class _WorkersMayClashError(Exception):
    """The unchanged suite failed in parallel runs, which may share a server."""


def _record(
    project: Project,
    request: MutateRequest,
    settings: Settings,
    progress: Progress,
    is_reported: bool,
    run_by_tests: Collection[str],
) -> tuple[MutateRecord, Targets] | set[str]:
    """The record; or, to start again with, the files left out as tooling that the tests do run."""
    progress.stage("Making mutants")
    started = time.monotonic()
    with scratch_folder() as scratch, ThreadPoolExecutor(2) as pool:
        level = pool.submit(choose_level, settings.sandbox)
        found = pool.submit(find_interpreter, settings.python, [project.root])
        copy = copy_project(project, request, scratch)
        targets = find_targets(project, copy, request, run_by_tests)
        left_out = tuple(targets.left_out)
        record = MutateRecord(request.per_test, request.fail_under, request.since, left_out)
        record = replace(record, paths=request.paths)
        if targets.unparsed:
            record = replace(record, left_out=targets.left_out_for(found.result()))
        if not targets.mutants:
            return record, targets
        python, sandbox = found.result(), level.result()
        tooling = dict(_tooling(copy, left_out))
        sites = site_table(targets.mutants, targets.sources | tooling)
        subject = prepare(project, copy, list(targets.sources), sites, settings, python, sandbox)
        environment = Environment(sandbox, settings.allow_network, python.release, python.pytest)
        record = replace(record, environment=environment)
        progress.stage("Running the unchanged suite")
        may_share_a_server = subject.setup.reaches_outside and not request.scheduler
        jobs = request.jobs or (1 if may_share_a_server else None)
        may_clash = may_share_a_server and jobs != 1
        with open_executor(
            partial(start_worker, subject),
            jobs=jobs,
            scheduler=request.scheduler,
            tree=copy.tree.top,
        ) as executor:
            is_few = len(targets.mutants) <= _FEW_MUTANTS and executor.slots > 1
            head_start = None
            if is_few and not (request.per_test or request.resume or may_clash):
                head_start = HeadStart(tuple(switches(targets.mutants)))
            changed = [site for each in sites.files.values() for site in each[FIRST_SITE:]]
            surveys = Surveys(executor, changed if request.since else None, head_start, may_clash)
            try:
                baseline = surveys.establish(isolate=request.isolate)
            except UnfitSuiteError as unfit:
                if may_clash:
                    raise _WorkersMayClashError from unfit
                return replace(record, faults=tuple(unfit.faults)), targets
            planner = Planner(baseline, settings.timeout)
            if tested := {
                path
                for path in tooling
                if baseline.survey.reach and planner.reached([sites.files[path][LOADED]])
            }:
                return tested
            ran = (test.id for test in baseline.survey.tests if not test.is_skipped)
            record = replace(
                record,
                tests=tuple(test for test in ran if test not in baseline.ignored),
                why_isolated=None if request.isolate else baseline.why_isolated,
                ignored_tests=baseline.ignored,
            )
            trials = MutantScheduler(planner, targets)
            if is_reported:
                prints = Fingerprints(project, copy, subject, planner.ids, request)
                journal = ResultJournal(project.root, prints.of_each_test)
                trials.keep(journal, prints, resume=request.resume)
            trials.adopt(surveys.observations)
            is_long = trials.plan() > _WORTH_MORE_WORKERS
            if is_long and not jobs and executor.slots > 1 and isinstance(executor, Threads):
                executor.grow_to(executor.slots * planner.workers_a_core())
            trials.run(executor, request.per_test, progress, stops_if_flaky=may_clash)
            if may_clash and trials.faults():
                raise _WorkersMayClashError
            at_once = 1 if request.scheduler else executor.slots
        mutants = Spool(trials.tried())
        if is_reported:
            search = SurvivorSearch(targets, subject, copy.tree, scratch)
            search.add_witnesses(mutants, time.monotonic() - started, at_once)
    return replace(
        record,
        excerpts=targets.excerpts(mutant for mutant in mutants if not mutant.status.is_caught),
        faults=trials.faults(),
        mutants=mutants,
    ), targets


def _tooling(copy: CleanCopy, left_out: Iterable[LeftOut]) -> Iterator[tuple[str, Source]]:
    for each in left_out:
        if each.reason == TOOLING:
            with suppress(OSError, SyntaxError, ValueError):
                yield each.path, Source.decode((copy.tree.project / each.path).read_bytes())
