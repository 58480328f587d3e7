"""What becomes of each test, where there is no fixed version to audit it against."""

from enum import StrEnum

from truepass.records.doubt import opinions
from truepass.records.generate.record import Candidate, Mutant, Sifting
from truepass.runner.results import Cause, Status, function_of


class Fate(StrEnum):
    POSSIBLE_BUG = "possible_bug"
    KEPT = "kept"
    DOUBTED = "doubted"
    KILLS_NOTHING = "kills_nothing"
    FLAKY = "flaky"
    SKIPPED = "skipped"
    BROKEN = "broken"
    UNRUNNABLE = "unrunnable"


def fates(sifting: Sifting) -> dict[str, Fate]:
    doubted = {opinion.test.id for opinion in opinions(sifting.doubt) if opinion.doubt}
    killers = {test for mutant in sifting.mutants for test in mutant.killed_by}
    return {each.id: _fate(each, doubted, killers) for each in sifting.candidates}


def kept(sifting: Sifting) -> set[str]:
    return {test for test, fate in fates(sifting).items() if fate is Fate.KEPT}


def survivors(sifting: Sifting) -> list[Mutant]:
    """The mutants that no kept test kills."""
    tests = kept(sifting)
    return [mutant for mutant in sifting.mutants if tests.isdisjoint(mutant.killed_by)]


def name_in_file(test: str) -> str:
    return function_of(test).partition("::")[2]


def _fate(candidate: Candidate, doubted: set[str], killers: set[str]) -> Fate:
    result = candidate.result
    if result.retried or candidate.needs_others or set(candidate.reruns) - {result.status}:
        return Fate.FLAKY
    match result.status:
        case Status.FAILED if result.cause in (Cause.TEST_CODE, Cause.MISSING_NAME):
            return Fate.BROKEN
        case Status.FAILED | Status.XFAILED:
            return Fate.POSSIBLE_BUG
        case Status.PASSED if candidate.id in doubted:
            return Fate.DOUBTED
        case Status.PASSED:
            return Fate.KEPT if candidate.id in killers else Fate.KILLS_NOTHING
        case Status.SKIPPED:
            return Fate.SKIPPED
        case _:
            return Fate.UNRUNNABLE
