"""The judges of one mutant, on a model of a suite. Real suites are in the other files."""

import random
from types import SimpleNamespace

import pytest

from truepass.frameworks.pytest.inside.ids import FIRST_TEST
from truepass.frameworks.pytest.mutation.judging import Judge, ServiceJudge
from truepass.frameworks.pytest.mutation.planning import surer_order
from truepass.frameworks.pytest.mutation.runs import (
    EARLIEST_FORK,
    START_UP,
    Ending,
    Failed,
    PytestRun,
)
from truepass.frameworks.pytest.mutation.tasks import BaselineInfo, Order

TESTS = ["a", "b", "c", "d"]
INFO = BaselineInfo({}, {test: step for step, test in enumerate(TESTS, FIRST_TEST)})


def suite(fails):
    """Stops at the first test for which `fails(test, mutant)`."""

    def run(order, _keeps_going, _skipped):
        mutant = order.switches[0].mutant if order.switches else None
        for test in TESTS[: TESTS.index(order.last or TESTS[-1]) + 1]:
            if fails(test, mutant):
                return PytestRun(Ending.FINISHED, [Failed(test, False)], test)
        return PytestRun(Ending.FINISHED, step=START_UP)

    return run


def result_of(judge, mutant):
    order = Order((SimpleNamespace(mutant=mutant),), EARLIEST_FORK)
    while not (result := judge.observe(order).result):
        order = surer_order(order)
    return result


def mutants(chance):
    for number in range(30):
        killer, leaves_a_row_for = chance.choices([*TESTS, None, None], k=2)
        yield SimpleNamespace(id=str(number), killer=killer, leaves_a_row_for=leaves_a_row_for)


@pytest.mark.parametrize("seed", range(20))
def test_a_row_that_fails_one_test_once_changes_no_status(seed):
    row_for = None

    def fails(test, mutant):
        nonlocal row_for
        if row_for == test:
            row_for = None
            return True
        if mutant and test == (mutant.killer or TESTS[-1]):
            row_for = mutant.leaves_a_row_for
        return bool(mutant) and test == mutant.killer

    judge = ServiceJudge(suite(fails), INFO, False, is_alone=True)

    for mutant in mutants(random.Random(seed)):
        result = result_of(judge, mutant)
        assert result.status == ("killed" if mutant.killer else "survived")
        assert result.killed_by == tuple(filter(None, [mutant.killer]))


def test_after_a_row_that_stays_for_good_nothing_is_killed():
    judge = ServiceJudge(suite(lambda test, _: test == "b"), INFO, False, is_alone=True)

    assert result_of(judge, SimpleNamespace(id="1")).status == "error"


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("is_alone", [None, True, False], ids=["sandboxed", "alone", "beside"])
def test_a_test_that_fails_by_chance_is_named_flaky(seed, is_alone):
    chance = random.Random(seed)
    run = suite(lambda test, _: test == "b" and chance.random() < 0.4)
    judge = Judge(run, INFO, False)
    if is_alone is not None:
        judge = ServiceJudge(run, INFO, False, is_alone=is_alone)

    assert {result_of(judge, mutant).flaky for mutant in mutants(chance)} - {None} == {"b"}
