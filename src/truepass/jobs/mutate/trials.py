"""Sends runs to the workers in rounds, until every mutant has a result. Both wait on disk."""

from collections.abc import Iterable, Iterator
from itertools import repeat
from operator import le
from typing import NamedTuple

from msgspec.structs import replace

from truepass.core.progress import SILENT, Progress
from truepass.core.spool import Spool
from truepass.core.text import count
from truepass.frameworks.pytest.inside.ids import places
from truepass.frameworks.pytest.mutation.planning import Planner, surer_order
from truepass.frameworks.pytest.mutation.runs import NEW_PYTEST, START_UP
from truepass.frameworks.pytest.mutation.sites import Switch, switches
from truepass.frameworks.pytest.mutation.tasks import (
    LIMITS_OF_A_HEAD_START,
    Batch,
    Observation,
    Order,
)
from truepass.frameworks.pytest.mutation.worker import Task, WorkerReply
from truepass.jobs.mutate.journal import Fingerprints, ResultJournal
from truepass.jobs.mutate.targets import Targets
from truepass.records.mutate.record import RecordedMutant
from truepass.records.mutate.statuses import MutantResult, MutantStatus, Route, SuiteProblem
from truepass.system.executors import Executor

_NAMED_TESTS = 10
_LARGEST_BATCH = 32
_SECONDS_A_BATCH = 30
"""At worst, by the baseline's times. An interruption loses the running batches."""


class _Result(NamedTuple):
    judged: MutantResult
    is_reused: bool = False


class MutantScheduler:
    def __init__(self, planner: Planner, targets: Targets) -> None:
        self._planner, self._targets = planner, targets
        self._switches = Spool(switches(targets.mutants))
        self._results: Spool[_Result | None] = Spool(repeat(None, len(targets.mutants)))
        self._keeping: tuple[ResultJournal, Fingerprints] | None = None
        self._progress: Progress = SILENT
        self._next: Spool[Order] = Spool()
        self._seconds_queued = 0.0
        self._flaky: set[str] = set()

    def keep(self, journal: ResultJournal, fingerprints: Fingerprints, *, resume: bool) -> None:
        self._keeping = journal, fingerprints
        if resume:
            wanted = {
                fingerprints.of(switch.mutant.id, has_a_killer=has_a_killer): switch.place
                for switch in self._switches
                for has_a_killer in (True, False)
            }
            for fingerprint, judged in journal.read(wanted):
                self._results[wanted[fingerprint]] = _Result(judged, True) if judged else None

    def adopt(self, observations: Iterable[Observation]) -> None:
        """Those of a head start, which did not know how long each test takes."""
        for order, judged in observations:
            assert judged
            limits = self._planner.baseline_info.limits_of(next(iter(judged.killed_by), START_UP))
            had_its_time = all(map(le, limits, LIMITS_OF_A_HEAD_START))
            if had_its_time or judged.status is not MutantStatus.TIMEOUT:
                self._settle([(order.switches[0], judged)])

    def plan(self) -> float:
        """Queues a run for each mutant that has no result. Returns their seconds, at worst."""
        for switch in self._switches:
            if not (order := self._planner.first_order(switch)):
                judged = MutantResult(switch.mutant.id, MutantStatus.NO_COVERAGE, Route.COVERAGE)
                self._results[switch.place] = _Result(judged)
            elif not self._results[switch.place]:
                self._queue([order])
        return self._seconds_queued

    def run(
        self,
        executor: Executor[Task, WorkerReply],
        every_killer: bool,
        progress: Progress,
        *,
        stops_if_flaky: bool,
    ) -> None:
        isolated = sum(order.point == NEW_PYTEST for order in self._next)
        slowly = f", {isolated:,} of them slowly, in a fresh pytest each" * bool(isolated)
        self._progress = progress
        if self._next:
            progress.stage(f"Judging {count(len(self._next), 'mutant')}{slowly}")
            progress.expect(len(self._next))
        while orders := self._next:
            batches = self._batches(orders, self._seconds_queued, executor.slots)
            self._next, self._seconds_queued = Spool(), 0.0
            info = self._planner.baseline_info
            for answer in executor.map(Batch(info, batch, every_killer) for batch in batches):
                assert isinstance(answer, list)
                self._settle([(order.switches[0], judged) for order, judged in answer if judged])
                self._queue(surer_order(order) for order, judged in answer if not judged)
                if stops_if_flaky and self._flaky:
                    return
        if self._flaky:
            self._withdraw_kills()

    def faults(self) -> tuple[SuiteProblem, ...]:
        message = "it passed in the baseline, and later failed with no mutant"
        return tuple(SuiteProblem("flaky", test, message) for test in sorted(self._flaky))

    def tried(self) -> Iterator[RecordedMutant]:
        for switch, result in zip(self._switches, self._results, strict=True):
            assert result
            yield self._tried(switch, *result)

    def _queue(self, orders: Iterable[Order]) -> None:
        for order in orders:
            self._next.append(order)
            self._seconds_queued += self._planner.seconds(order)

    def _batches(self, orders: Spool[Order], left: float, slots: int) -> Iterator[list[Order]]:
        """In the suite's order, so that each worker's leader only ever goes forwards."""
        points = [order.point for order in orders]
        batch: list[Order] = []
        seconds = 0.0
        for at in sorted(range(len(points)), key=points.__getitem__):
            batch.append(orders[at])
            seconds += self._planner.seconds(batch[-1])
            # They shrink towards the end, so that the workers finish together.
            if len(batch) == _LARGEST_BATCH or seconds >= min(_SECONDS_A_BATCH, left / slots / 6):
                yield batch
                left, batch, seconds = left - seconds, [], 0
        if batch:
            yield batch

    def _settle(self, results: list[tuple[Switch, MutantResult]]) -> None:
        for switch, judged in results:
            self._results[switch.place] = _Result(judged)
            self._flaky.update(filter(None, [judged.flaky]))
        if self._keeping and results:
            journal, fingerprints = self._keeping
            journal.append(
                (fingerprints.of(switch.mutant.id, has_a_killer=_is_about_a_killer(judged)), judged)
                for switch, judged in results
            )
        self._progress.advance(len(results))

    def _withdraw_kills(self) -> None:
        self._progress = SILENT
        for switch, result in zip(self._switches, self._results, strict=True):
            assert result
            judged = result.judged
            if judged.killed_by and self._flaky.issuperset(judged.killed_by):
                note = f"{judged.killed_by[0]} is flaky"
                error = MutantResult(judged.id, MutantStatus.ERROR, judged.route, note=note)
                self._settle([(switch, error)])

    def _tried(self, switch: Switch, judged: MutantResult, is_reused: bool) -> RecordedMutant:
        mutant, status, planner = switch.mutant, judged.status, self._planner
        ran = [] if status.is_caught else places(planner.tests_of([switch.site]))
        tried = RecordedMutant(
            mutant.id,
            mutant.path,
            self._targets.location(mutant),
            mutant.edit.replacement,
            mutant.edit.operator,
            MutantStatus.NO_COVERAGE if status.is_missed and not ran else status,
            judged.route,
            judged.killed_by,
            judged.crashed,
            judged.untried,
            judged.note,
            is_reused,
        )
        if status.is_caught:
            return tried
        return replace(
            tried,
            diff=self._targets.diff(mutant),
            ran_by=tuple(planner.ids[index] for index in ran[:_NAMED_TESTS]),
            ran_by_count=len(ran),
            scope=mutant.edit.scope,
            minor=mutant.edit.minor,
            at_import=planner.runs_outside_tests([switch.site]),
        )


def _is_about_a_killer(judged: MutantResult) -> bool:
    """An error may withdraw a kill."""
    return bool(judged.killed_by) or judged.status is MutantStatus.ERROR
