"""The steps of a mutation run, from a project to the record of what its tests caught."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from truepass.core.progress import SILENT, Progress
from truepass.core.settings import Settings
from truepass.core.spool import Spool
from truepass.jobs.mutate.fingerprints import Fingerprints
from truepass.jobs.mutate.journal import Journal
from truepass.jobs.mutate.project import Pristine, copy_project, prepare
from truepass.jobs.mutate.request import Request
from truepass.jobs.mutate.targets import Targets, find_targets
from truepass.jobs.mutate.trials import Trials
from truepass.records.mutate import MutateRecord
from truepass.records.run import Environment
from truepass.runner.interpreter import find_interpreter
from truepass.runner.mutation.baseline import UnfitSuiteError, establish
from truepass.runner.mutation.planning import Planner, Tracing
from truepass.runner.mutation.source import Source
from truepass.runner.mutation.worker import start_worker
from truepass.runner.project import Project
from truepass.system.executors import open_executor
from truepass.system.sandbox import choose_level
from truepass.system.scratch import scratch_folder


def record_mutation(
    project: Project,
    request: Request,
    settings: Settings,
    progress: Progress = SILENT,
    *,
    keep_journal: bool = False,
) -> tuple[MutateRecord, Targets]:
    progress.stage("Making mutants")
    with scratch_folder() as scratch, ThreadPoolExecutor(2) as meanwhile:
        level = meanwhile.submit(choose_level, settings.sandbox)
        found = meanwhile.submit(find_interpreter, settings.python, [project.root])
        pristine = copy_project(project, request, scratch)
        targets = find_targets(project, pristine, request)
        left_out = tuple(targets.left_out)
        record = MutateRecord(request.per_test, request.fail_under, request.since, left_out)
        if targets.unparsed:
            record = replace(record, left_out=targets.left_out_for(found.result()))
        if not targets.mutants:
            return record, targets
        python, sandbox = found.result(), level.result()
        subject = prepare(project, pristine, list(targets.sources), settings, python, sandbox)
        environment = Environment(python.release, python.pytest, sandbox, settings.allow_network)
        record = replace(record, environment=environment)
        progress.stage("Running the unchanged suite")
        tracing = Tracing([*targets.sources.items(), *_other_loops(pristine, targets)])
        with open_executor(
            partial(start_worker, subject),
            jobs=request.jobs,
            scheduler=request.scheduler,
            tree=pristine.tree.top,
        ) as executor:
            try:
                baseline = establish(executor, tracing.slots, isolate=request.isolate)
            except UnfitSuiteError as unfit:
                return replace(record, faults=tuple(unfit.faults)), targets
            planner = Planner(baseline, tracing, settings.timeout)
            record = replace(
                record,
                tests=tuple(test.id for test in baseline.forwards.tests if not test.is_skipped),
                why_isolated=None if request.isolate else baseline.why_isolated,
                needs_its_order=baseline.needs_its_order,
            )
            del baseline  # Its trace is large, and the planner has what it needs of it.
            trials = Trials(planner, targets)
            if keep_journal:
                prints = Fingerprints(project, pristine, subject, targets, planner, request)
                trials.keep(Journal(project.root, planner.ids), prints, resume=request.resume)
            trials.run(executor, request.per_test, progress)
    mutants = Spool(trials.tried())
    return replace(
        record,
        excerpts=targets.excerpts(mutant for mutant in mutants if not mutant.status.is_caught),
        faults=trials.faults(),
        mutants=mutants,
    ), targets


def _other_loops(pristine: Pristine, targets: Targets) -> Iterator[tuple[str, Source]]:
    """A mutant in one file can make a loop in another endless."""
    for file in pristine.files:
        if file.endswith(".py") and file not in targets.sources:
            with suppress(OSError, SyntaxError, ValueError):
                if b"while" in (data := (pristine.tree.project / file).read_bytes()):
                    yield file, Source.decode(data)
