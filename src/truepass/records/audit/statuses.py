"""The status of each part of a change, from what the tests did when it was undone or broken."""

from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from truepass.core.text import count, some
from truepass.records.audit.hindrances import Hindrances
from truepass.records.audit.labels import Label, is_steady_now, is_weak, label
from truepass.records.audit.parts import Attempt, Fault, Noticed, Part, PartKind, Witness
from truepass.records.audit.record import AuditRecord, Trial
from truepass.records.results import Cause

Effective = Mapping[str, Trial]
"""The tests that fail before the change and pass after it, by id."""


class PartStatus(StrEnum):
    """In the order of a report."""

    UNTESTED = "untested"
    OUTSIDE = "outside"
    PROVEN = "proven"
    PRESERVED = "preserved"
    INERT = "inert"


MEANINGS = {
    PartStatus.UNTESTED: "the tests do not prove it",
    PartStatus.OUTSIDE: "no test here could judge it",
    PartStatus.PROVEN: "a test needs it, and checks what it does",
    PartStatus.PRESERVED: "it behaves as before",
    PartStatus.INERT: "it cannot change behaviour",
}


class Assessed(NamedTuple):
    part: Part
    status: PartStatus
    reason: str
    line: int
    """The line that the reason is about."""
    tests: tuple[str, ...] = ()
    """The tests that earn the status."""


def effective_tests(record: AuditRecord) -> Effective:
    """Leaves out those that our sandbox may have failed on the base.

    A fix of what depended on chance, such as a set's order, has tests that failed only sometimes.
    """
    hindrances = Hindrances(record)
    return {
        trial.id: trial
        for trial in record.trials
        if label(trial) is Label.EFFECTIVE or (trial.buggy.result.failure and is_steady_now(trial))
        if not hindrances.way_out_on_base(trial.id, trial.buggy.result)
    }


def assess_parts(record: AuditRecord) -> list[Assessed]:
    """Every part of the record, the worst first."""
    effective = effective_tests(record)
    own = [assess(part, effective) for part in record.parts or ()]
    by_key = {each.part.key: each for each in own}
    found = (_as_its_users(each, by_key) for each in own)
    return sorted(found, key=lambda each: list(PartStatus).index(each.status))


def assess(part: Part, effective: Effective) -> Assessed:
    """The status that a part earns by itself."""
    if part.inert:
        return Assessed(part, PartStatus.INERT, part.inert, part.line)
    if (remark := part.written_to_test) and not part.outside:
        return _untested(part, remark.text, remark.line)
    if proof := proof_of(part, effective):
        if shown := _shown_to_differ(part):
            return shown
        if doubt := next(iter(_doubts(part, proof)), None):
            return _untested(part, f"every test passes when, {in_words(doubt)}", doubt.line)
        tests = [each.id for each in sorted(proof, key=lambda each: not each.checks)]
        return _earned(part, PartStatus.PROVEN, "fails without it", tests)
    if part.outside:
        return Assessed(part, PartStatus.OUTSIDE, part.outside, part.line)
    if shown := _shown_to_differ(part):
        return shown
    if part.cut_short:
        return _untested(part, "the budget ran out before it was judged")
    if part.run_by == 0:
        return _untested(part, "no passing test runs it")
    return _as_new_code(part) if is_new_code(part, effective) else _as_refactoring(part)


def _shown_to_differ(part: Part) -> Assessed | None:
    if not (search := part.search):
        return None
    if witness := search.witness:
        line = part.alters.line if part.alters else next(iter(part.not_run or part.lines), None)
        return _untested(
            part, f"{_in_a_sentence(witness)}, and no test notices", search.line or line
        )
    if not search.differs_on:
        return None
    reason = f"{_on_one_line(search.differs_on)} now gives another result, and no test notices"
    return _untested(part, reason, search.line)


def proof_of(part: Part, effective: Effective) -> list[Noticed]:
    """The tests that fail on what it did before."""
    return [each for each in undo_noticed_by(part) if _proves(each, effective)]


def is_new_code(part: Part, effective: Effective) -> bool:
    """Whether it has no old version, or one that the change's tests cannot even call."""
    undone = undo_noticed_by(part)
    return part.kind is PartKind.ADDED or any(each.id in effective for each in undone)


def undo_noticed_by(part: Part) -> list[Noticed]:
    return [each for attempt in part.attempts if not attempt.fault for each in attempt.noticed]


def is_caught(attempt: Attempt) -> bool:
    """Whether a test's own check failed. A crash only shows that the code ran."""
    return any(each.cause is Cause.ASSERTION for each in attempt.noticed)


def lead(broken: Sequence[Attempt]) -> int:
    """How many more faults were caught than survived.

    Crashes count once a check has caught a fault, and no wrong result has got past the checks.
    """
    caught, missed = sum(map(is_caught, broken)), survivors(broken)
    if caught and not any(fault.is_of_result for fault in missed):
        caught = len(broken) - len(missed)
    return caught - len(missed)


def breaks_of(part: Part) -> list[Attempt]:
    """Those that decide its status."""
    return [attempt for attempt in part.attempts if attempt.fault and not attempt.is_advice]


def survivors(attempts: Iterable[Attempt]) -> list[Fault]:
    return [each.fault for each in attempts if each.fault and not each.noticed]


def in_words(fault: Fault) -> str:
    return f"in `{fault.statement}`, {fault.change}"


def _in_a_sentence(witness: Witness) -> str:
    before, after = (" ".join(each.splitlines()) for each in (witness.before, witness.after))
    was = before.replace("raises", "raised", 1) if before.startswith("raises ") else f"was {before}"
    now = f"now {after}" if after.startswith("raises ") else f"is now {after}"
    return f"{_on_one_line(witness.call)} {was} and {now}"


def _on_one_line(call: str) -> str:
    lines = call.splitlines()
    if any(line[:1] in ("", " ") for line in lines):
        return f"`{lines[-1]}`, after the steps in the report's `call`,"
    return f"`{'; '.join(lines)}`"


def _proves(noticed: Noticed, effective: Effective) -> bool:
    """Whether a test failed on what the old version does, and not on what undoing it left."""
    if not (trial := effective.get(noticed.id)):
        return False
    if noticed.cause in (Cause.MISSING_NAME, Cause.TEST_CODE, Cause.ENVIRONMENT):
        return False
    if not (noticed.is_wiring or noticed.cause in (Cause.TIMEOUT, Cause.CRASH)):
        return True
    # Such a failure can be the very bug. Then the whole old version fails in that way too.
    before = trial.buggy.result.failure
    if not before or is_weak(trial) or before.cause is not noticed.cause:
        return False
    return not noticed.is_wiring or before.message == noticed.message


def _doubts(part: Part, proof: Sequence[Noticed]) -> list[Fault]:
    """Another change that came with the tested edit, or a result that no test checks."""
    is_smoke = not any(each.checks for each in proof)
    return [f for f in survivors(breaks_of(part)) if f.is_aimed or (is_smoke and f.is_of_result)]


def is_run_enough(part: Part) -> bool:
    """Half of its new statements, and one of its results."""
    returns_nothing = part.returns and set(part.returns) <= set(part.not_run)
    return 2 * len(part.not_run) <= len(part.lines) and not returns_nothing


def _as_new_code(part: Part) -> Assessed:
    if not is_run_enough(part):
        unrun = f"{len(part.not_run)} of its {count(len(part.lines), 'new statement')}"
        return _untested(part, f"no passing test runs {unrun}", part.not_run[0])
    broken = breaks_of(part)
    is_missed = undo_noticed_by(part) or all(each.fault for each in part.attempts)
    if broken and is_missed:
        return _by_breaks(part, broken, PartStatus.PROVEN, "fails when it is broken")
    # Nothing in it can be broken: it is a declaration, a file, or a function that does nothing.
    is_declaration = part.kind is PartKind.ADDED or part.run_by is None
    # Whatever uses it is judged in its place, since every test fails if that does not import.
    needing = (e for e in undo_noticed_by(part) if not (e.is_wiring and part.used_by))
    if tests := [each.id for each in needing if each.checks and is_declaration]:
        return _earned(part, PartStatus.PROVEN, "fails without it", tests)
    if undo_noticed_by(part):
        return _untested(part, "no test checks what it does")
    if part.lines and not part.attempts:
        return _untested(part, "truepass found no fault to put into it that compiles")
    return _untested(part, "it can be taken out with every test still green")


def _as_refactoring(part: Part) -> Assessed:
    if part.not_run:
        return _untested(part, "no passing test runs this changed line", part.not_run[0])
    # If tests pass on both versions and fail with this part alone undone, other parts make up for
    # its edit, and the tests hold them together.
    is_made_up_for = any(each.checks for each in undo_noticed_by(part))
    along = f", along with {some(part.undone_with)}," if part.undone_with else ""
    undone = f"it can be undone{along} with every test still green"
    if part.alters and not is_made_up_for:
        return _untested(part, f"{part.alters.text}, and {undone}", part.alters.line)
    if (differs := part.returned) and not is_made_up_for:
        values = f"it gave {differs.before} and now gives {differs.after}"
        return _untested(part, f"in {differs.test} {values}, and {undone}")
    broken = breaks_of(part)
    if not broken and is_made_up_for:
        tests = (each.id for each in undo_noticed_by(part) if each.checks)
        return _earned(part, PartStatus.PRESERVED, "passes on both versions, and needs it", tests)
    if not broken:
        return _untested(part, undone)
    reason = "passes on both versions, and fails when it is broken"
    if part.search and part.search.tried:
        reason += f"; no difference on {count(part.search.tried, 'input')}"
    return _by_breaks(part, broken, PartStatus.PRESERVED, reason)


def _by_breaks(part: Part, broken: Sequence[Attempt], status: PartStatus, reason: str) -> Assessed:
    """Checks must catch more faults than survive, and no aimed fault may survive."""
    missed = sorted(
        survivors(broken), key=lambda fault: (not fault.is_aimed, not fault.is_of_result)
    )
    caught = list(filter(is_caught, broken))
    if missed and (missed[0].is_aimed or lead(broken) <= 0):
        return _untested(part, f"every test passes when, {in_words(missed[0])}", missed[0].line)
    noticed = [each for attempt in caught or broken for each in attempt.noticed]
    tests = [each.id for each in noticed if each.cause is Cause.ASSERTION]
    # Where every fault crashes, a test with checks of its own is all that can be asked for.
    if tests := tests or [each.id for each in noticed if each.checks]:
        return _earned(part, status, reason, tests)
    return _untested(part, "the tests that run it check nothing")


def _as_its_users(own: Assessed, by_key: Mapping[str, Assessed]) -> Assessed:
    """A new constant or class cannot be separated from the changed code that uses it."""
    if (
        own.status is not PartStatus.UNTESTED
        or not own.part.used_by
        or own.part.written_to_test
        or own.part.witness
        or (own.part.search and own.part.search.differs_on)
    ):
        return own
    users = [own]
    for each in users:
        users += [u for u in map(by_key.get, each.part.used_by) if u and u not in users]
    for status in (PartStatus.PROVEN, PartStatus.PRESERVED):
        if user := next((each for each in users if each.status is status), None):
            reason = f"judged with {user.part.name}, which uses it"
            return Assessed(own.part, status, reason, own.part.line, user.tests)
    return _untested(own.part, f"{users[:2][-1].part.name} uses it, and is not proven")


def _earned(part: Part, status: PartStatus, reason: str, tests: Iterable[str]) -> Assessed:
    ids = tuple(dict.fromkeys(tests))
    return Assessed(part, status, f"{ids[0]} {reason}", part.line, ids)


def _untested(part: Part, reason: str, line: int | None = None) -> Assessed:
    return Assessed(part, PartStatus.UNTESTED, reason, line or part.line)
