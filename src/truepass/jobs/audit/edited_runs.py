"""Runs tests on the new code with one edit at a time, and says which of them notice it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from queue import LifoQueue
from threading import Event
from typing import TypeVar

from truepass.frameworks.interface import (
    CancelledError,
    Framework,
    Runner,
    Selection,
    Suite,
    SuiteRun,
)
from truepass.frameworks.parts import Edit
from truepass.records.audit import Noticed
from truepass.records.ids import enclosing, file_of
from truepass.records.results import Cause, Failure, RunResult

_T = TypeVar("_T")
_R = TypeVar("_R")
_MOST_NOTICED = 50
_SECONDS_BESIDE_A_TEST, _TIMES_AS_LONG = 2, 10


@dataclass
class EditedRuns:
    """Every method raises `CancelledError` once the budget is spent."""

    suites: Sequence[Suite]
    """Each holds a copy of the new code, with the same tests."""
    passing: Mapping[str, RunResult]
    """The tests that pass with no edit."""
    arguments: Sequence[str]
    seed: int
    framework: Framework
    runner: Runner
    spent: Event

    def __post_init__(self) -> None:
        self.at_once = len(self.suites)
        self._passed_among: dict[str, list[frozenset[str]]] = defaultdict(list)
        """For each test, the selections in which it has passed."""
        self._idle: LifoQueue[Suite] = LifoQueue()
        for suite in reversed(self.suites):
            self._idle.put(suite)
        root = self.suites[0].tree.project
        self._definitions = cache(lambda file: self.runner.definitions(root / file))
        self._setup = max((result.setup_seconds for result in self.passing.values()), default=0)

    def each(self, work: Callable[[_T], _R], items: Iterable[_T]) -> list[_R]:
        """Does as many at once as there are suites."""
        with ThreadPoolExecutor(self.at_once) as pool:
            try:
                return list(pool.map(work, items))
            except KeyboardInterrupt:
                self.spent.set()
                raise

    def run(self, tests: Sequence[str], selection: Selection) -> SuiteRun:
        with self._suite() as suite:
            named = replace(selection, arguments=self.arguments, explained=())
            run = suite.run(replace(named, only=tests), self.seed)
        self.note_passes(run.passing, tests)
        return run

    def note_passes(self, passed: Iterable[str], among: Iterable[str]) -> None:
        """Those tests need no others before them than the ones they ran `among`."""
        company = frozenset(among)
        for test in passed:
            self._passed_among[test].append(company)

    def notice(
        self, tests: Sequence[str], selection: Selection, *, may_hang: bool = False
    ) -> tuple[tuple[Noticed, ...], SuiteRun]:
        """The tests that fail with the selection's edit, and pass without it in the same company.

        With `may_hang`, each has the full time limit, so that a timeout shows a hang.
        """
        if not may_hang:
            selection = replace(selection, limits=self._short_limits(tests))
        run, failures, anyway = self._tried(tests, selection)
        if anyway:
            # Some need the tests before them in their files.
            files = set(map(file_of, tests))
            tests = [test for test in self.passing if file_of(test) in files]
            run, failures, anyway = self._tried(tests, replace(selection, stops_early=False))
            for test in anyway:
                del failures[test]
        return self.noticed_in(run, failures), run

    def _tried(
        self, tests: Sequence[str], selection: Selection
    ) -> tuple[SuiteRun, dict[str, Failure], list[str]]:
        """The run, its failures, and those of them that happen with no edit too."""
        run = self.run(tests, selection)
        if not (failures := failures_in(run, tests)) or run.does_not_build:
            return run, failures, []
        if not self.runner.reaches_outside:
            return run, failures, self._failing_anyway(failures, tests)
        # An earlier edit may have left rows in a database, and one run may only clear them up.
        for _ in range(2):
            if not failures_in(control := self.run(tests, Selection()), tests):
                break
        run = self.run(tests, selection)
        failures = failures_in(run, tests)
        return run, failures, [test for test in failures if test not in control.passing]

    def noticed_in(self, run: SuiteRun, failures: Mapping[str, Failure]) -> tuple[Noticed, ...]:
        found = (self._noticed(test, failure, run) for test, failure in failures.items())
        return tuple(islice(found, _MOST_NOTICED))

    def _failing_anyway(self, failed: Collection[str], tests: Sequence[str]) -> list[str]:
        """Those of `failed` that do not pass among `tests` even with no edit."""
        selected = set(tests)

        def doubted() -> list[str]:
            # A build runs whole files, as it did when the test passed.
            alone = (test for test in failed if not self.runner.is_built(file_of(test)))
            return [t for t in alone if not any(map(selected.issuperset, self._passed_among[t]))]

        for control in (doubted(), tests):
            if doubted():
                self.run(control, Selection())
        return doubted()

    def _noticed(self, test: str, failure: Failure, run: SuiteRun) -> Noticed:
        is_wiring = test not in run.results or self.framework.is_wiring(failure)
        checks = not run.does_not_build and self._definitions(file_of(test)).has_checks(test)
        return Noticed(test, failure.cause, failure.message, checks, is_wiring)

    def _short_limits(self, tests: Sequence[str]) -> dict[str, float]:
        least = _SECONDS_BESIDE_A_TEST + 3 * self._setup
        return {test: least + _TIMES_AS_LONG * self.passing[test].seconds for test in tests}

    @contextmanager
    def _suite(self) -> Iterator[Suite]:
        suite = self._idle.get()
        try:
            if self.spent.is_set():
                raise CancelledError
            yield suite
        finally:
            self._idle.put(suite)


def failures_in(run: SuiteRun, tests: Sequence[str]) -> dict[str, Failure]:
    """Those that failed, and a few of those that could not even be loaded."""
    failed = {test: result.failure for test, result in run.results.items() if result.failure}
    unloaded: dict[str, Failure] = {}
    for test in (each for each in tests if each not in run.results):
        broken = (run.broken[subject] for subject in enclosing(test) if subject in run.broken)
        refusal = Failure(Cause.CRASH, run.refusal) if run.refusal else None
        if (failure := next(broken, refusal)) and len(unloaded) < _MOST_NOTICED:
            unloaded[test] = failure
    return failed | unloaded


def with_edit(edit: Edit) -> Selection:
    return Selection(edit=edit, stops_early=True)
