"""Runs the unchanged suite until it is known to be green and steady, or known not to be."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, field

from truepass.frameworks.pytest.inside.ids import FIRST_TEST, unpacked
from truepass.frameworks.pytest.mutation.fresh_process import NO_TESTS
from truepass.frameworks.pytest.mutation.runs import Ending, PytestRun, SurveyResults
from truepass.frameworks.pytest.mutation.tasks import HeadStart, Observation, Survey
from truepass.frameworks.pytest.mutation.worker import Task, WorkerReply
from truepass.records.mutate.statuses import SuiteProblem
from truepass.system.executors import Executor


class UnfitSuiteError(Exception):
    def __init__(self, faults: list[SuiteProblem]) -> None:
        self.faults = faults


@dataclass(frozen=True)
class MutationBaseline:
    survey: SurveyResults
    ignored: tuple[str, ...]
    """Tests that fail with no mutant, and have nothing to do with any."""
    why_isolated: str | None = None


@dataclass
class Surveys:
    executor: Executor[Task, WorkerReply]
    sites: Iterable[int] | None
    """If given, a test that runs none of these may fail."""
    head_start: HeadStart | None
    may_clash: bool
    """Whether two runs at once may meet in a server."""
    observations: list[Observation] = field(default_factory=list)
    """What the head start found."""

    def establish(self, *, isolate: bool) -> MutationBaseline:
        """Raises `UnfitSuiteError`."""
        if isolate or sys.platform != "linux":
            why = "--isolate asks for it" if isolate else "forks are used only on Linux"
            baseline = self._afresh(why)
        else:
            baseline = self._in_forks() or self._afresh(
                "the suite does not pass in a fork, with its mutants compiled in"
            )
        if all(test.is_skipped or test.id in baseline.ignored for test in baseline.survey.tests):
            raise UnfitSuiteError([SuiteProblem("empty", None, "every test was skipped")])
        return baseline

    def _in_forks(self) -> MutationBaseline | None:
        first, *others = self._run(Survey(forked=True), self.head_start or Survey(forked=True))
        for other in others:
            _refuse_flaky(first, other)
        return self._fit(first)

    def _afresh(self, why: str) -> MutationBaseline:
        self.observations.clear()
        pair = Survey(forked=False, switched=False), Survey(forked=False)
        plain, switched = self._run(*pair)
        if _failed(plain) - _failed(switched):
            _refuse_flaky(plain, switched)
        if _failed(plain) == _failed(switched) and (baseline := self._fit(switched, why)):
            return baseline
        if not plain.passed:
            raise UnfitSuiteError(_faults(plain))
        # A test may be flaky, or it may mind the switches.
        plain_again, switched_again = self._run(*pair)
        _refuse_flaky(plain_again, plain)
        _refuse_flaky(switched, switched_again)
        assert plain.findings
        return MutationBaseline(plain.findings, (), why)

    def _fit(self, run: PytestRun, why_isolated: str | None = None) -> MutationBaseline | None:
        found, failed = run.findings, _failed(run)
        if run.ending is not Ending.FINISHED or not found or found.reach is None:
            return None
        if failed:
            steps = sum(1 << at for at, t in enumerate(found.tests, FIRST_TEST) if t.id in failed)
            reaching = (unpacked(found.reach.get(site, "0<0")) for site in self.sites or ())
            if self.sites is None or any(each & steps for each in reaching):
                return None
        return MutationBaseline(found, tuple(sorted(failed)), why_isolated)

    def _run(self, *tasks: Survey | HeadStart) -> list[PytestRun]:
        runs = []
        for answer in self.executor.map(tasks):
            if isinstance(answer, tuple):
                runs.append(answer)
            else:
                self.observations = answer
        for survey, run in runs:
            if self.may_clash and len(tasks) > 1 and run.failures:
                _refuse_flaky(run, *self._run(survey))
        return [run for _, run in sorted(runs, key=lambda each: each[0].switched)]


def _failed(run: PytestRun) -> set[str]:
    return {each.test for each in run.failures}


def _refuse_flaky(one: PytestRun, other: PytestRun) -> None:
    if one.ending is other.ending is Ending.FINISHED and (tests := _failed(one) ^ _failed(other)):
        message = "it passed in one run of the unchanged suite, and failed in another"
        raise UnfitSuiteError([SuiteProblem("flaky", test, message) for test in sorted(tests)])


def _faults(run: PytestRun) -> list[SuiteProblem]:
    faults = [SuiteProblem("red", each.test, each.message) for each in run.failures]
    if run.ending is Ending.FINISHED:
        return faults
    if run.step:
        return [*faults, SuiteProblem("red", run.step, run.complaint)]
    return [
        *faults,
        SuiteProblem("empty" if run.complaint == NO_TESTS else "broken", None, run.complaint),
    ]
