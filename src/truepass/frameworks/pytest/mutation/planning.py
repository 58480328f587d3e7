"""From the baseline to the run that each mutant needs, and to the next if that is not trusted.

No input or output. The package's docstring says why these runs are enough.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from itertools import accumulate
from operator import or_

from truepass.frameworks.pytest.inside.ids import FIRST_TEST, unpacked
from truepass.frameworks.pytest.inside.switches import BYPASSED
from truepass.frameworks.pytest.mutation.baseline import MutationBaseline
from truepass.frameworks.pytest.mutation.runs import (
    ANY_OTHER,
    EARLIEST_FORK,
    NEW_PYTEST,
    START_UP,
    ForkPoint,
    Limits,
)
from truepass.frameworks.pytest.mutation.sites import Switch
from truepass.frameworks.pytest.mutation.tasks import BaselineInfo, Order

LEAST_PROCESSOR_SECONDS, LEAST_WALL_SECONDS = 3, 10
SLOWDOWN = 10
"""How many times its own baseline a step may take, on top of those."""
_LEAST_PATIENCE, _PATIENCE_FACTOR = 0.05, 2
_SECONDS_A_FORK, _SECONDS_A_PYTEST = 0.005, 1
_MOST_WORKERS_A_CORE = 4
_BEFORE_THE_TESTS = (1 << FIRST_TEST) - 1


class Planner:
    def __init__(self, baseline: MutationBaseline, longest_wait: float) -> None:
        found = baseline.survey
        self.ids = [test.id for test in found.tests]
        steps = {id: step for step, id in enumerate(self.ids, FIRST_TEST)}
        self._reach, self._after_fixtures = found.reach, found.after_fixtures
        self._busy_share = found.busy_share
        self._ignored = sum(1 << steps[test] for test in baseline.ignored)
        self._fork_points = 0 if baseline.why_isolated else unpacked(found.fork_points)
        self._fork_points &= ~self._ignored | 1 << FIRST_TEST
        self._seconds = [_SECONDS_A_PYTEST, 0, found.start_up, *(t.seconds for t in found.tests)]
        self._seconds_left = list(accumulate(self._seconds[::-1]))[::-1]
        longest = max(test.seconds for test in found.tests)
        named = [(START_UP, found.start_up), (ANY_OTHER, longest)]
        named += [(test.id, test.seconds) for test in found.tests]
        limits = {name: _limits(seconds, longest, longest_wait) for name, seconds in named}
        self.baseline_info = BaselineInfo(
            limits, steps, baseline.ignored, found.modules, found.patterns
        )

    def reached(self, sites: Iterable[int]) -> int:
        """The steps that run any of these. All of them, if the baseline could not tell."""
        if self._reach is None:
            return (1 << len(self._seconds)) - 1
        return reduce(or_, map(unpacked, filter(None, map(self._reach.get, sites))), 0)

    def runs_outside_tests(self, sites: Iterable[int]) -> bool:
        return bool(self.reached(sites) & _BEFORE_THE_TESTS)

    def tests_of(self, sites: Iterable[int]) -> int:
        """A bit for each of `ids`. What runs before the tests counts for all of them."""
        steps, everything = self.reached(sites), (1 << len(self.ids)) - 1
        return everything if steps & _BEFORE_THE_TESTS else steps >> FIRST_TEST

    def seconds(self, order: Order) -> float:
        """At worst, by the baseline's times."""
        return _SECONDS_A_FORK + self._seconds_left[order.point.step]

    def workers_a_core(self) -> int:
        """More than one where the tests mostly wait."""
        return min(int(1 / max(self._busy_share, 0.01)), _MOST_WORKERS_A_CORE)

    def first_order(self, switch: Switch) -> Order | None:
        """None for a mutant that nothing runs or reads."""
        if not self.reached([switch.site, switch.file + BYPASSED]):
            return None
        on_disk = not switch.variant or bool(self.reached([switch.file + BYPASSED]))
        return Order((switch,), self._point_for(switch.watched), on_disk=on_disk)

    def _point_for(self, sites: Sequence[int]) -> ForkPoint:
        """The last one before any of these runs."""
        steps = self.reached(sites)
        first = (steps & -steps).bit_length() - 1
        fixtures, run_by_then = self._after_fixtures.get(first, (0, set()))
        if fixtures and run_by_then.isdisjoint(sites):
            return ForkPoint(first, fixtures)
        return ForkPoint(max((self._fork_points & (2 << first) - 1).bit_length() - 1, 0))


def surer_order(order: Order) -> Order:
    """After a run that could not be made or trusted."""
    return replace(order, point=EARLIEST_FORK if order.point > EARLIEST_FORK else NEW_PYTEST)


def _limits(seconds: float, longest: float, longest_wait: float) -> Limits:
    # With fewer tests running, any of them may be the one that sets a slow fixture up.
    allowed = SLOWDOWN * seconds + 2 * longest
    processor, wall = (
        min(least, longest_wait) + allowed
        for least in (LEAST_PROCESSOR_SECONDS, LEAST_WALL_SECONDS)
    )
    return Limits(wall, processor, _LEAST_PATIENCE + _PATIENCE_FACTOR * seconds)
