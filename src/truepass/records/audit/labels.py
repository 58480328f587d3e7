"""The label of one test, from what it did on the two versions."""

from enum import StrEnum

from truepass.records.audit.record import Observed, Trial
from truepass.records.ids import has_case
from truepass.records.results import Cause, RunResult, Status

HANG_FACTOR = 3
"""A timeout is a hang only if the test had this many times as long as it needed elsewhere."""
_RERUNS_OF_A_STEADY_TEST = 7


class Label(StrEnum):
    EFFECTIVE = "effective"
    MISGUIDED = "misguided"
    BOTH_PASS = "both_pass"
    BOTH_FAIL = "both_fail"
    SKIPPED = "skipped"
    FLAKY = "flaky"
    UNRUNNABLE = "unrunnable"


def label(trial: Trial) -> Label:
    if _is_unsteady(trial.buggy) or _is_unsteady(trial.fixed):
        return Label.FLAKY
    buggy, fixed = trial.buggy.result, trial.fixed.result
    if _may_be_slow(buggy, fixed) or _may_be_slow(fixed, buggy):
        return Label.UNRUNNABLE
    if is_new_case(trial):
        return Label.SKIPPED
    match buggy.status, fixed.status:
        case Status.FAILED, Status.PASSED:
            return Label.EFFECTIVE
        case Status.PASSED, Status.FAILED:
            return Label.MISGUIDED
        case Status.PASSED, Status.PASSED:
            return Label.BOTH_PASS
        case Status.FAILED, Status.FAILED:
            return Label.BOTH_FAIL
        case (Status.UNRUNNABLE, _) | (_, Status.UNRUNNABLE):
            return Label.UNRUNNABLE
        case (Status.SKIPPED | Status.XFAILED, _) | (_, Status.SKIPPED | Status.XFAILED):
            return Label.SKIPPED
        case _:
            return Label.UNRUNNABLE


def is_steady_now(trial: Trial) -> bool:
    """Whether it passed so often on the fixed version that a flaky one would hardly have."""
    fixed = trial.fixed
    is_tried = len(fixed.reruns) >= _RERUNS_OF_A_STEADY_TEST
    return is_tried and fixed.result.status is Status.PASSED and not _is_unsteady(fixed)


def is_new_case(trial: Trial) -> bool:
    """Whether only the fixed version's code supplies these parameters. That proves nothing."""
    return (
        trial.buggy.result.status is Status.ABSENT and trial.fixed.result.ran and has_case(trial.id)
    )


def _may_be_slow(result: RunResult, other: RunResult) -> bool:
    return (
        result.cause is Cause.TIMEOUT
        and other.status is Status.PASSED
        and result.seconds < HANG_FACTOR * other.seconds
    )


def deciding_result(trial: Trial) -> RunResult:
    """The result that explains the label: the fixed version's, unless that one just passed."""
    buggy, fixed = trial.buggy.result, trial.fixed.result
    if fixed.status is Status.PASSED or buggy.status is Status.UNRUNNABLE:
        return fixed if buggy.status is Status.PASSED else buggy
    return fixed


def is_weak(trial: Trial) -> bool:
    """Whether the test failed before it could look at what the code does."""
    return deciding_result(trial).cause in (Cause.MISSING_NAME, Cause.TEST_CODE)


def _is_unsteady(observed: Observed) -> bool:
    status = observed.result.status
    return observed.result.retried or any(rerun is not status for rerun in observed.reruns)
