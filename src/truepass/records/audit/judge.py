"""The verdict of an audit. A pure function of its record."""

from collections import defaultdict
from collections.abc import Iterator

from truepass.core.text import count, some
from truepass.core.verdict import Finding, Judgement, Verdict, worst
from truepass.records.audit import findings as say
from truepass.records.audit.labels import Label, is_weak, label
from truepass.records.audit.record import AuditRecord, Trial
from truepass.runner.results import Cause, Result, Status
from truepass.system.sandbox import Level

Labelled = dict[Label, list[Trial]]

# How the summary counts the findings of each code.
_COUNTED = {
    "MISGUIDED": ("test pins the bug", "tests pin the bug"),
    "DIFFERS": ("test tells the versions apart", "tests tell the versions apart"),
    "FAILS_ON_FIXED": ("test fails on the fixed version", "tests fail on the fixed version"),
    "FAILS_OTHERWISE": ("test fails in another place", "tests fail in another place"),
    "HINDERED": ("test may have been hindered here", "tests may have been hindered here"),
    "BROKEN_BY_FIX": (
        "test file does not import on the fixed version",
        "test files do not import on the fixed version",
    ),
    "SILENCED": ("failing test was silenced", "failing tests were silenced"),
    "REWRITTEN": ("failing test was rewritten", "failing tests were rewritten"),
    "FLAKY": ("test is flaky", "tests are flaky"),
    "UNRUNNABLE": ("test could not be run", "tests could not be run"),
    "RAN_ON_ONE": ("test ran on one version only", "tests ran on one version only"),
}


def judge(record: AuditRecord) -> Judgement:
    labelled: Labelled = defaultdict(list)
    for trial in record.trials:
        labelled[label(trial)].append(trial)
    found = list(map(say.weakened, record.weakened))
    if record.changed:
        found += (_refactor if record.refactor else _fix)(record, labelled)
        found += _doubts(record, labelled)
        found += _notices(record, labelled)
    else:
        found += _failures(labelled)
        found += _unsteady(record, labelled)
    found.sort(key=lambda finding: -list(Verdict).index(finding.verdict))
    verdict = worst(finding.verdict for finding in found)
    if verdict is Verdict.PASS:
        return Judgement(verdict, _why_it_passed(record, labelled), tuple(found))
    return Judgement(verdict, _why_not(found, labelled), tuple(found))


def _failures(labelled: Labelled) -> Iterator[Finding]:
    yield from map(say.misguided, labelled[Label.MISGUIDED])
    for kind in (Label.BOTH_FAIL, Label.SKIPPED, Label.UNRUNNABLE):
        for trial in labelled[kind]:
            if _plainly_fails_on_fixed(trial, kind):
                yield say.fails_on_fixed(trial)


def _fix(record: AuditRecord, labelled: Labelled) -> Iterator[Finding]:
    yield from _failures(labelled)
    # The code can switch a test off too, through a flag or a module that it no longer has.
    yield from (say.ran_on_one(each) for each in labelled[Label.SKIPPED] if each.buggy.result.ran)
    could_hide_one = labelled[Label.FLAKY] or labelled[Label.UNRUNNABLE] or record.not_rebuilt
    if record.trials and not labelled[Label.EFFECTIVE] and not could_hide_one:
        yield Finding(
            "NO_EFFECTIVE_TEST",
            Verdict.FAIL,
            "no test fails on the buggy version and passes on the fixed one",
            hint="add a test for what the change fixes, or pass --refactor if it fixes nothing",
        )


def _plainly_fails_on_fixed(trial: Trial, kind: Label) -> bool:
    could_not_tell = kind is Label.UNRUNNABLE and trial.buggy.result.status is not Status.ABSENT
    return trial.fixed.result.status is Status.FAILED and not could_not_tell


def _refactor(record: AuditRecord, labelled: Labelled) -> Iterator[Finding]:
    yield from map(say.differs, [*labelled[Label.MISGUIDED], *labelled[Label.EFFECTIVE]])
    for trial in labelled[Label.BOTH_FAIL]:
        is_alike = _place_of_failure(trial.buggy.result) == _place_of_failure(trial.fixed.result)
        yield say.fails_on_both(trial) if is_alike else say.fails_otherwise(trial)
    for trial in labelled[Label.SKIPPED]:
        if trial.buggy.result.ran or trial.fixed.result.ran:
            yield say.ran_on_one(trial)
    if record.trials and not labelled[Label.BOTH_PASS]:
        yield Finding(
            "NOTHING_PASSED",
            Verdict.INCONCLUSIVE,
            "no test passed on both versions",
            hint="a refactoring needs passing tests to hold it in place",
        )


def _place_of_failure(result: Result) -> object:
    """Lines of the code move in a refactoring. Those of an assertion, in the tests, do not."""
    if not (failure := result.failure):
        return None
    assertion = failure.raised_at if failure.cause is Cause.ASSERTION else None
    return failure.cause, failure.path, failure.statement, assertion


def _unsteady(record: AuditRecord, labelled: Labelled) -> Iterator[Finding]:
    yield from (say.broken_by_fix(*entry) for entry in record.broken_by_fix)
    yield from map(say.flaky, labelled[Label.FLAKY])
    yield from map(say.unrunnable, labelled[Label.UNRUNNABLE])


def _doubts(record: AuditRecord, labelled: Labelled) -> Iterator[Finding]:
    yield from _unsteady(record, labelled)
    yield from (say.skipped_for_a_variable(t) for t in labelled[Label.SKIPPED] if t.withheld)
    if not record.trials:
        touches_none = record.not_judged.untouched and not record.not_judged.uncollected
        yield Finding(
            "NO_TESTS",
            Verdict.INCONCLUSIVE,
            "the change touches no test" if touches_none else "no test was collected",
            details=(f"changed: {some(list(record.changed))}",),
            hint="add a test for the change, name the tests, or pass --all to judge every one"
            if record.fixed.kind == "working-tree"
            else "name the tests, and check that pytest collects them",
        )
    elif not record.ran and all(path.endswith(".py") for path in record.changed):
        yield Finding(
            "CODE_NEVER_RAN",
            Verdict.INCONCLUSIVE,
            f"no test ran the changed code ({some(list(record.changed))})",
            hint="check that the tests import it; if it is imported from a folder of its own, "
            "name that with --source",
        )
    if record.not_rebuilt:
        yield Finding(
            "NOT_REBUILT",
            Verdict.INCONCLUSIVE,
            f"both versions ran one build of {some(list(record.not_rebuilt))}",
            hint="build each version in a folder of its own, and audit the two folders",
        )


def _notices(record: AuditRecord, labelled: Labelled) -> Iterator[Finding]:
    if skipped := [trial.id for trial in labelled[Label.SKIPPED]]:
        yield Finding("SKIPPED", Verdict.PASS, f"skipped or xfailed: {some(skipped)}")
    if record.trials:
        yield from say.not_judged(record.not_judged)
    idle = [path for path in record.changed if path.endswith(".py") and path not in record.ran]
    if idle and record.ran and record.fixed.kind != "file":
        yield Finding("NOT_ALL_RAN", Verdict.PASS, f"no judged test imported {some(idle)}")
    if record.not_copied:
        left = some(list(record.not_copied))
        yield Finding("NOT_COPIED", Verdict.PASS, f"ignored by git and too large to copy: {left}")
    if record.environment and record.environment.sandbox is Level.NONE:
        yield Finding(
            "NO_SANDBOX",
            Verdict.PASS,
            "the tests ran with no sandbox: they could reach the network and your files",
        )


def _why_it_passed(record: AuditRecord, labelled: Labelled) -> str:
    if not record.changed:
        return "nothing to audit: the change touches no code"
    if record.refactor:
        return f"nothing differs: {count(len(labelled[Label.BOTH_PASS]), 'test')} passed on both"
    effective, untouched = labelled[Label.EFFECTIVE], record.not_judged.untouched
    if strong := sum(not is_weak(trial) for trial in effective):
        none = "no judged test" if untouched else "none"
        why = f"{count(strong, 'test catches', 'tests catch')} the bug, and {none} pins it"
    else:
        why = (
            f"weak evidence only: {count(len(effective), 'test fails', 'tests fail')} on the buggy "
            "version, but none gets as far as checking what it does"
        )
    # This line is often all that is read, and it must not pass for "the suite is green".
    gaps = [
        (untouched, "untouched test file was not judged", "untouched test files were not judged"),
        (len(labelled[Label.BOTH_FAIL]), "test still fails", "tests still fail"),
    ]
    return "; ".join([why, *(count(*gap) for gap in gaps if gap[0])])


def _why_not(found: list[Finding], labelled: Labelled) -> str:
    by_code: dict[str, list[Finding]] = defaultdict(list)
    for finding in found:
        if finding.verdict is not Verdict.PASS:
            by_code[finding.code.removesuffix("_WEAKLY")].append(finding)
    reasons = []
    for code, alike in by_code.items():
        reason = count(len(alike), *_COUNTED[code]) if code in _COUNTED else alike[0].message
        if code == "MISGUIDED" and all(map(is_weak, labelled[Label.MISGUIDED])):
            reason += " (weak evidence only)"
        reasons.append("no test catches the bug" if code == "NO_EFFECTIVE_TEST" else reason)
    return "; ".join(reasons)
