"""The verdict of an audit. A pure function of its record."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from truepass.core.text import count, some
from truepass.core.verdict import Finding, Judgement, Verdict, worst
from truepass.records.audit import findings as say
from truepass.records.audit.hindrances import Hindrances
from truepass.records.audit.labels import Label, is_new_case, is_steady_now, is_weak, label
from truepass.records.audit.part_findings import of_parts, parts_in_words
from truepass.records.audit.record import WHOLE_RUN, AuditRecord, Observed, Trial
from truepass.records.audit.statuses import (
    Assessed,
    PartStatus,
    assess_parts,
    effective_tests,
    proof_of,
)
from truepass.records.audit.weakened_findings import of_weakened_tests
from truepass.records.findings import AuditCode
from truepass.records.findings.code import Code
from truepass.records.ids import file_of, function_of, has_case
from truepass.records.results import Cause, Failure, RunResult, Status
from truepass.records.sandbox import Level

Labelled = dict[Label, list[Trial]]

# A test with one of these findings might have been effective.
_COULD_HIDE_ONE = (
    *(AuditCode.FLAKY, AuditCode.UNRUNNABLE, AuditCode.HINDERED),
    *(AuditCode.WITHHELD, AuditCode.BUDGET_SPENT),
)
_TELL_THE_VERSIONS_APART = (AuditCode.REWRITTEN, AuditCode.RAN_ON_ONE)
_OF_PARTS = (AuditCode.UNTESTED, AuditCode.WRITTEN_TO_TEST)


def judge(record: AuditRecord) -> Judgement:
    labelled: Labelled = defaultdict(list)
    for trial in record.trials:
        labelled[label(trial)].append(trial)
    hindrances = Hindrances(record)
    unproven = list(_set_aside_hindered(labelled, hindrances))
    of_tests = [*of_weakened_tests(record.weakened), *_unsteady(record, labelled)]
    if record.changed and record.refactor:
        of_tests += _refactor(record, labelled)
    else:
        of_tests += _failures(labelled)
    failures = _failures_by_subject(record)
    found = [
        say.unless_hindered(each, hindrances.way_out(each.subject, failures.get(each.subject)))
        if each.subject
        else each
        for each in of_tests
    ]
    found += _of_the_suite(record, labelled, hindrances)
    if record.refactor or not labelled[Label.EFFECTIVE]:
        found += unproven
    parts = assess_parts(record)
    is_partial = any(AuditCode.of(each) in _COULD_HIDE_ONE for each in found)
    is_partial |= not (record.trials or record.also_passed)
    is_noticed = any(AuditCode.of(each) in _TELL_THE_VERSIONS_APART for each in found)
    found = [*of_parts(record, parts, is_partial=is_partial, is_noticed=is_noticed), *found]
    if record.changed:
        found += _of_the_code(record, labelled, parts, found)
    found += _notices(record, labelled)
    warned = [f for f in found if f.code in record.warn and f.verdict is not Verdict.PASS]
    found = [replace(each, verdict=Verdict.PASS) if each in warned else each for each in found]
    if (
        record.environment
        and not _passing(record)
        and all(f.verdict is Verdict.PASS for f in found)
    ):
        hint = "see why they were skipped: a run in which no test passes shows nothing"
        found.append(AuditCode.NO_TESTS.finding("no test passed", hint=hint))
    found.sort(key=lambda finding: -list(Verdict).index(finding.verdict))
    verdict = worst(finding.verdict for finding in found)
    if verdict is Verdict.PASS:
        summary = _why_it_passed(record, labelled, parts)
    else:
        summary = _why_not(found, labelled, parts)
    worded = (
        replace(
            each, message=record.worded(each.message), hint=each.hint and record.worded(each.hint)
        )
        for each in found
    )
    return Judgement(verdict, record.worded(summary) + _waived(record, warned), tuple(worded))


def _set_aside_hindered(labelled: Labelled, hindrances: Hindrances) -> Iterator[Finding]:
    """Takes out of the effective tests those that our sandbox may have failed on the base."""
    effective, labelled[Label.EFFECTIVE] = labelled[Label.EFFECTIVE], []
    for trial in effective:
        if way_out := hindrances.way_out_on_base(trial.id, trial.buggy.result):
            yield say.effective_by_us(trial, way_out)
        else:
            labelled[Label.EFFECTIVE].append(trial)


def _failures_by_subject(record: AuditRecord) -> dict[str, Failure | None]:
    """How each test or file fails on the new code."""
    return {
        **{trial.id: trial.fixed.result.failure for trial in record.trials},
        **{test.id: test.failure for test in record.weakened},
        **dict(record.broken_by_fix),
    }


def _failures(labelled: Labelled) -> Iterator[Finding]:
    yield from map(say.misguided, labelled[Label.MISGUIDED])
    for kind in (Label.BOTH_FAIL, Label.SKIPPED, Label.UNRUNNABLE):
        for trial in labelled[kind]:
            if _plainly_fails_on_fixed(trial, kind):
                yield say.fails_on_fixed(trial)


def _plainly_fails_on_fixed(trial: Trial, kind: Label) -> bool:
    could_not_tell = kind is Label.UNRUNNABLE and trial.buggy.result.status is not Status.ABSENT
    return trial.fixed.result.status is Status.FAILED and not could_not_tell


def _refactor(record: AuditRecord, labelled: Labelled) -> Iterator[Finding]:
    yield from map(say.differs, [*labelled[Label.MISGUIDED], *labelled[Label.EFFECTIVE]])
    for trial in labelled[Label.BOTH_FAIL]:
        is_alike = _place_of_failure(trial.buggy.result) == _place_of_failure(trial.fixed.result)
        yield say.fails_on_both(trial) if is_alike else say.fails_otherwise(trial)
    for trial in labelled[Label.SKIPPED]:
        if trial.fixed.result.status is Status.FAILED:
            yield say.fails_on_fixed(trial)
    if record.trials and not labelled[Label.BOTH_PASS]:
        yield AuditCode.NOTHING_PASSED.finding("no test passed on both versions")


def _place_of_failure(result: RunResult) -> object:
    """Lines of the code move in a refactoring. Those of an assertion, in the tests, do not."""
    if not (failure := result.failure):
        return None
    assertion = failure.raised_at if failure.cause is Cause.ASSERTION else None
    return failure.cause, failure.path, failure.statement, assertion


def _unsteady(record: AuditRecord, labelled: Labelled) -> Iterator[Finding]:
    yield from (say.broken_by_fix(*entry) for entry in record.broken_by_fix)
    for trial in labelled[Label.FLAKY]:
        if record.parts and is_steady_now(trial):
            message = "was flaky before the change, and passes every time now"
            yield AuditCode.STEADY_NOW.finding(message, trial.id, *say.place_of(trial))
        else:
            yield say.flaky(trial)
    is_strict = record.parts is None or record.refactor
    renamed = set() if is_strict else _with_new_case_ids(record)
    for trial in labelled[Label.UNRUNNABLE]:
        if not (_passes_alone(trial.buggy, trial.fixed) and function_of(trial.id) in renamed):
            yield say.unrunnable(trial)


def _with_new_case_ids(record: AuditRecord) -> set[str]:
    """The tests that gain as many passing cases as they lose, as when an id holds the time."""
    gain: Counter[str] = Counter()
    for trial in (each for each in record.trials if has_case(each.id)):
        gain[function_of(trial.id)] += _passes_alone(trial.fixed, trial.buggy)
        gain[function_of(trial.id)] -= _passes_alone(trial.buggy, trial.fixed)
    return {test for test, cases in gain.items() if cases >= 0}


def _passes_alone(one: Observed, other: Observed) -> bool:
    return (one.result.status, other.result.status) == (Status.PASSED, Status.ABSENT)


def _of_the_suite(
    record: AuditRecord, labelled: Labelled, hindrances: Hindrances
) -> Iterator[Finding]:
    """What keeps the run on the new code from standing for a green run outside the sandbox."""
    for trial in labelled[Label.SKIPPED]:
        ran_on_one = trial.buggy.result.ran or (record.refactor and trial.fixed.result.ran)
        if trial.fixed.result.status is Status.SKIPPED and (way := hindrances.way_out(trial.id)):
            yield say.skipped_by_us(trial, way)
        elif ran_on_one:
            # The code can switch a test off too, through a flag or a module that it no longer has.
            yield say.ran_on_one(trial)
    if way_out := hindrances.way_out(WHOLE_RUN):
        message = "the project reads settings that the tests did not get here"
        yield AuditCode.WITHHELD.finding(message, hint=way_out)
    if record.exit_complaint:
        yield AuditCode.RUNNER_FAILED.finding(
            "no test failed, but the test runner did", details=(record.exit_complaint,)
        )
    elif record.environment and not (record.changed or record.trials or record.also_passed):
        yield _no_tests(record)


def _of_the_code(
    record: AuditRecord, labelled: Labelled, parts: list[Assessed], found: list[Finding]
) -> Iterator[Finding]:
    """Whether the tests show anything at all about the code that changed."""
    files, effective = record.touched, labelled[Label.EFFECTIVE]
    has_own = any(files is None or file_of(trial.id) in files for trial in record.trials)
    is_in_doubt = record.refactor or bool(record.not_rebuilt)
    could_hide_one = is_in_doubt or any(AuditCode.of(each) in _COULD_HIDE_ONE for each in found)
    statuses = {each.status for each in parts}
    if record.not_rebuilt:
        message = f"both versions ran one build of {some(list(record.not_rebuilt))}"
        yield AuditCode.NOT_REBUILT.finding(message)
    if record.parts is not None:
        proves_nothing = PartStatus.UNTESTED in statuses and PartStatus.PROVEN not in statuses
        needed = effective_tests(record)
        proves_nothing &= not any(e.checks for part in record.parts for e in proof_of(part, needed))
        if not (record.trials or record.also_passed):
            yield from [_no_tests(record)] * (not record.exit_complaint)
        elif record.has_own_tests and proves_nothing and not could_hide_one:
            yield _proves_nothing([trial.id for trial in effective if not is_weak(trial)])
        return
    if not (has_own or effective):
        yield _no_tests(record)
    elif not record.ran and record.traced == record.changed:
        changed = some(list(record.changed))
        yield AuditCode.CODE_NEVER_RAN.finding(f"no test ran the changed code ({changed})")
    if has_own and not (effective or could_hide_one):
        message = "no test fails on the buggy version and passes on the fixed one"
        yield AuditCode.NO_EFFECTIVE_TEST.finding(message)
    elif effective and all(map(is_weak, effective)) and not record.refactor:
        fail = count(len(effective), "test fails", "tests fail")
        yield AuditCode.WEAK_EVIDENCE.finding(
            f"weak evidence only: {fail} on the buggy version, but none gets as far as checking "
            "what it does"
        )


def _proves_nothing(strong: list[str]) -> Finding:
    message = "the change's own tests prove no part of it"
    if not strong:
        return AuditCode.NO_EFFECTIVE_TEST.finding(message)
    # They may read the source as text, or be satisfied by either of two parts.
    why = f"{some(strong)} fail on the old code, but undoing any one part leaves them green"
    return AuditCode.NO_EFFECTIVE_TEST.finding(
        message, details=(why,), verdict=Verdict.INCONCLUSIVE
    )


def _no_tests(record: AuditRecord) -> Finding:
    has_a_suite = record.trials or record.also_passed or record.not_judged.untouched
    message, hint = (
        "no test was collected",
        "name the tests, and check that the test runner finds them; "
        "for a runner that truepass does not know, pass --test-command",
    )
    if has_a_suite and not record.not_judged.uncollected:
        message, hint = "the change touches no test", "add a test that fails without the change"
    details = (f"changed: {some(list(record.changed))}",) if record.changed else ()
    return AuditCode.NO_TESTS.finding(message, details=details, hint=hint)


def _notices(record: AuditRecord, labelled: Labelled) -> Iterator[Finding]:
    if skipped := [trial.id for trial in labelled[Label.SKIPPED] if not is_new_case(trial)]:
        yield AuditCode.SKIPPED.finding(f"skipped or xfailed: {some(skipped)}")
    if new := [trial.id for trial in labelled[Label.SKIPPED] if is_new_case(trial)]:
        message = f"only the fixed version supplies these cases, so they prove nothing: {some(new)}"
        yield AuditCode.NEW_CASES.finding(message)
    if retried := [test.id for test in record.also_passed if test.result.retried]:
        yield AuditCode.RETRIED.finding(f"passed only on a plugin's retry: {some(retried)}")
    if record.trials or record.not_judged.projects:
        yield from say.not_judged(record.not_judged)
    idle = [path for path in record.traced or () if path not in record.ran]
    if idle and record.ran and record.fixed.kind != "file" and record.parts is None:
        yield AuditCode.NOT_ALL_RAN.finding(f"no test imported {some(idle)}")
    if record.ignored_terms:
        terms = ", ".join(record.ignored_terms)
        yield AuditCode.TERMS_IGNORED.finding(
            f"a change cannot relax its own check, so these are ignored: {terms}"
        )
    if record.not_copied:
        left = some(list(record.not_copied))
        yield AuditCode.NOT_COPIED.finding(f"ignored by git and too large to copy: {left}")
    if record.environment and record.environment.sandbox is Level.NONE:
        yield AuditCode.NO_SANDBOX.finding(
            "the tests ran with no sandbox: they could reach the network and your files"
        )


def _passing(record: AuditRecord) -> int:
    compared = sum(trial.fixed.result.status is Status.PASSED for trial in record.trials)
    return compared + len(record.also_passed)


def _why_it_passed(record: AuditRecord, labelled: Labelled, parts: list[Assessed]) -> str:
    passing = _passing(record)
    suite = count(passing, "test passes", "tests pass")
    if not record.changed:
        return "nothing to audit: the change touches no code" + f", and {suite}" * bool(passing)
    if record.refactor:
        return f"nothing differs: {count(len(labelled[Label.BOTH_PASS]), 'test')} passed on both"
    if parts:
        return f"{parts_in_words(parts)}; {suite}"
    strong = sum(not is_weak(trial) for trial in labelled[Label.EFFECTIVE])
    why = f"{count(strong, 'test catches', 'tests catch')} the bug, and none pins it"
    return f"{why}; {suite} in all" if record.also_passed else why


def _why_not(found: list[Finding], labelled: Labelled, parts: list[Assessed]) -> str:
    """The parts come first if one of them is a reason."""
    stopping = [each for each in found if each.verdict is not Verdict.PASS]
    others = [each for each in stopping if AuditCode.of(each) not in _OF_PARTS]
    lead = [parts_in_words(parts)] if len(others) < len(stopping) else []
    return "; ".join([*lead, *_reasons(others, labelled, bool(parts))])


def _reasons(found: list[Finding], labelled: Labelled, has_parts: bool) -> Iterator[str]:
    by_code: dict[Code, list[Finding]] = defaultdict(list)
    for finding in found:
        code = AuditCode.of(finding)
        by_code[AuditCode.MISGUIDED if code is AuditCode.MISGUIDED_WEAKLY else code].append(finding)
    for code, alike in by_code.items():
        reason = count(len(alike), *code.counted) if code.counted else alike[0].message
        if code is AuditCode.MISGUIDED and all(map(is_weak, labelled[Label.MISGUIDED])):
            reason += " (weak evidence only)"
        is_of_a_bug = code is AuditCode.NO_EFFECTIVE_TEST and not has_parts
        yield "no test catches the bug" if is_of_a_bug else reason


def _waived(record: AuditRecord, warned: list[Finding]) -> str:
    """What would have stopped the change, and who let it through."""
    by = Counter(test.accepted_by for test in record.weakened if not test.is_adapted)
    waived = [f"{count(many, 'weakened test')} by {who}" for who, many in by.items() if who]
    if warned:
        waived.append(f"{', '.join(dict.fromkeys(f.code for f in warned))} by the `warn` setting")
    return f"; waived: {', '.join(waived)}" if waived else ""
