"""From runs to a mutant's status.

A failure counts as a kill only if it happens twice, and while the same test is seen to pass in the
same place without the mutant.
"""

from collections.abc import Callable
from math import inf

from truepass.frameworks.pytest.inside.ids import FIRST_TEST
from truepass.frameworks.pytest.mutation.runs import (
    EVERY_STEP,
    NEW_PYTEST,
    Ending,
    Failed,
    PytestRun,
)
from truepass.frameworks.pytest.mutation.tasks import BaselineInfo, Observation, Order
from truepass.records.mutate.statuses import MutantResult, MutantStatus, Route

MOST_HANGS = 5
"""With every killer wanted, the tests after this many hangs are not tried."""
_RUNS_OF_A_SUSPECT = 12
_TELLING = (Ending.FINISHED, Ending.BROKEN, Ending.OVERDUE)

Run = Callable[[Order, bool, tuple[str, ...]], PytestRun]
"""Takes whether to go on past a failure, and the tests to leave out."""


class Judge:
    def __init__(self, run: Run, baseline_info: BaselineInfo, every_killer: bool) -> None:
        self._run, self._steps, self._every_killer = run, baseline_info.steps, every_killer
        self._kills = 0
        self._flaky: dict[str, bool] = {}
        self._point, self._passing = NEW_PYTEST, 0
        """The steps that were seen to pass in a fork from that point."""
        self._controls: dict[Order, bool] = {}

    def observe(self, order: Order) -> Observation:
        if order.point == NEW_PYTEST:
            return Observation(order, self._in_a_new_pytest(order))
        run, untried = self._to_the_end(order)
        if run.ending not in _TELLING:
            return Observation(order, None)
        if order.point != self._point or run.has_remade:
            self._point, self._passing, self._controls = order.point, 0, {}
        step = self._steps.get(run.culprit)
        before = EVERY_STEP if step is None else (1 << step) - 1
        if not run.has_remade and (step or run.passed):
            self._passing |= before
        result = _judged(order, run, untried)
        if run.passed:
            return Observation(order, result)
        test = run.culprit
        passes = self._passes_without(order, test)
        if run.failures:
            again = self._run(order, False, ())
            is_suspect = again.passed or again.culprit != test or not passes
            if (is_suspect or test in self._flaky) and self._is_flaky(order, test):
                return Observation(order, _flaky(order, test))
            if again.passed:
                return Observation(order, _judged(order, again, ()))
        return Observation(order, result if passes else None)

    def _passes_without(self, order: Order, test: str) -> bool:
        if self._passing < 0 or (test in self._steps and self._passing >> self._steps[test] & 1):
            return True
        return self._passes(_control(order, test))

    def _passes(self, control: Order) -> bool:
        if control not in self._controls:
            self._controls[control] = self._run(control, False, ()).passed
        return self._controls[control]

    def _is_flaky(self, order: Order, test: str) -> bool:
        if test not in self._flaky:
            passes = self._passes_without(order, test)
            self._flaky[test] = self._ever_differs(_control(order, test), passes=passes)
        return self._flaky[test]

    def _ever_differs(self, control: Order, *, passes: bool) -> bool:
        return any(
            self._run(control, False, ()).passed != passes for _ in range(_RUNS_OF_A_SUSPECT)
        )

    def _in_a_new_pytest(self, order: Order) -> MutantResult:
        run, untried = self._to_the_end(order)
        if not run.passed and (run.failures or run.ending is not Ending.OVERDUE):
            run, untried = self._to_the_end(order)
        if run.passed:
            return _judged(order, run, untried)
        # A control is the whole suite, so only the 1st kill has one, then the 2nd, 4th, 8th...
        self._kills += 1
        is_due = self._kills.bit_count() == 1 or (run.ending is Ending.LOST and not run.failures)
        if not is_due or (control := self._run(_control(order, ""), False, ())).passed:
            return _judged(order, run, untried)
        self._kills = 0
        return _fails_anyway(order, control)

    def _to_the_end(self, order: Order) -> tuple[PytestRun, tuple[str, ...]]:
        """With every killer wanted, a test that hangs or dies is noted, and the rest still run."""
        keeps_going = self._every_killer
        first = run = self._run(order, keeps_going, ())
        stops = {Ending.OVERDUE, Ending.LOST} if order.point == NEW_PYTEST else {Ending.OVERDUE}
        if not (keeps_going and run.ending in stops and run.step):
            return run, ()
        failures: dict[str, Failed] = {}
        hung: list[str] = []
        while run.ending in stops and run.step:
            failures |= {each.test: each for each in (*run.failures, Failed(run.step, True))}
            hung.append(run.step)
            if len(hung) == MOST_HANGS:
                last = self._steps.get(run.step, 0)
                untried = tuple(test for test, step in self._steps.items() if step > last)
                return _ended_as(first, failures), untried
            run = self._run(order, True, tuple(hung))
        if run.ending not in _TELLING:
            return run, ()
        return _ended_as(first, failures | {each.test: each for each in run.failures}), ()


class ServiceJudge(Judge):
    """For tests that can reach a database or the like, where one run's leftovers meet the next.

    A failure counts only straight after those tests have passed with no mutant. The first try at
    that may only clear up, if the mutant then fails as before. Beside other workers there is no
    second try, since they may clash.
    """

    def __init__(
        self, run: Run, baseline_info: BaselineInfo, every_killer: bool, *, is_alone: bool
    ) -> None:
        super().__init__(run, baseline_info, every_killer)
        self._is_alone = is_alone

    def observe(self, order: Order) -> Observation:
        return Observation(order, self._result(order))

    def _result(self, order: Order) -> MutantResult | None:
        is_forked, passed_until = order.point != NEW_PYTEST, -inf
        run, untried = self._to_the_end(order)
        while not is_forked or run.ending in _TELLING:
            test = run.culprit
            if run.passed or self._steps.get(test, inf) <= passed_until:
                return _judged(order, run, untried)
            last = test if test in self._steps and not self._every_killer else ""
            control, passed_until = _control(order, last), self._steps.get(last, inf)
            first = self._run(control, False, ())
            without = (
                self._run(control, False, ()) if self._is_alone and not first.passed else first
            )
            if not without.passed:
                is_clash = without.failures and not self._is_alone
                return None if is_forked and not is_clash else _fails_anyway(order, without)
            run, untried = self._to_the_end(order)
            is_repeated = not run.passed and run.culprit == test
            is_suspect = not is_repeated and test in self._steps
            if is_suspect and (not first.passed or self._is_unsteady(test, control)):
                return _flaky(order, test)
        return None

    def _is_unsteady(self, test: str, control: Order) -> bool:
        if self._is_alone and test not in self._flaky:
            # This one may only clear up.
            self._run(control, False, ())
            self._flaky[test] = self._ever_differs(control, passes=True)
        return not self._is_alone or self._flaky[test]


def _control(order: Order, test: str) -> Order:
    return Order((), order.point, last=test or None)


def _ended_as(first: PytestRun, failures: dict[str, Failed]) -> PytestRun:
    """The first thing to go wrong decides the status, as it does when we stop there."""
    ending = Ending.FINISHED if first.failures else first.ending
    return PytestRun(ending, list(failures.values()), first.step, first.complaint)


def _judged(order: Order, run: PytestRun, untried: tuple[str, ...]) -> MutantResult:
    if run.passed:
        return MutantResult(_id(order), MutantStatus.SURVIVED, _route(order))
    status = MutantStatus.TIMEOUT if run.ending is Ending.OVERDUE else MutantStatus.KILLED
    failures = run.failures
    if not failures and run.step and run.ending is not Ending.BROKEN:
        failures = [Failed(run.step, crashed=True)]
    killers = tuple(each.test for each in failures)
    crashed = tuple(each.test for each in failures if each.crashed)
    note = None if killers else "pytest fails outside any test, as when a module does not import"
    return MutantResult(_id(order), status, _route(order), killers, crashed, untried, note)


def _flaky(order: Order, test: str) -> MutantResult:
    note = f"{test} is flaky"
    return MutantResult(_id(order), MutantStatus.ERROR, _route(order), note=note, flaky=test)


def _fails_anyway(order: Order, control: PytestRun) -> MutantResult:
    if control.failures:
        return _flaky(order, control.culprit)
    note = f"the suite failed here with no mutant too: {control.complaint}"
    return MutantResult(_id(order), MutantStatus.ERROR, _route(order), note=note)


def _id(order: Order) -> str:
    return order.switches[0].mutant.id


def _route(order: Order) -> Route:
    if order.point == NEW_PYTEST:
        return Route.ISOLATE
    return Route.IMPORT if order.point.step < FIRST_TEST else Route.SWAP
