"""Reports of runs that never were, for what real runs are too slow or too polite to produce."""

from datetime import UTC, datetime

from msgspec import Struct, structs

from tests.support.services import PACKAGES
from truepass.evidence.reading import read_run
from truepass.records.audit import (
    Attempt,
    AuditRecord,
    Fault,
    Noticed,
    Observed,
    Part,
    PartKind,
    Trial,
    Version,
    judge,
)
from truepass.records.results import Cause, Failure, RunResult, Status
from truepass.records.run import Provenance, SealedRun
from truepass.reports.registry import find_command
from truepass.reports.report import Report

WHEN = datetime(2026, 7, 15, 4, 59, 39, tzinfo=UTC)
HOSTILE = (
    '</pre></td></noscript><script>window.hacked=1</script><img src=x onerror="window.hacked=1">'
    "]]>&amp;\n::add-mask::x\r\x1b[31m\x00\ufffe ``` | [link](http://x) @everyone {0} %0A"
)


def trial(id, label, text="assert 5 == 6", line=3):
    failed = RunResult(
        Status.FAILED, line, failure=Failure(Cause.ASSERTION, text, "t.py", line, text)
    )
    passed = RunResult(Status.PASSED, line)
    buggy, fixed = {
        "effective": (failed, passed),
        "misguided": (passed, failed),
        "both_pass": (passed, passed),
        "both_fail": (failed, failed),
        "skipped": (RunResult(Status.SKIPPED, reason=text),) * 2,
        "unrunnable": (RunResult(Status.UNRUNNABLE, reason=text),) * 2,
    }[label]
    return Trial(f"t.py::{id}", Observed(buggy), Observed(fixed))


def report_of(*trials, is_live=True, prefix=""):
    versions = Version("file", "old.py"), Version("file", "new.py")
    record = AuditRecord(*versions, False, ("old.py",), ran=("old.py",), trials=trials)
    return _sealed(record, is_live, prefix)


def part(name, status, path="shop.py", line=1, text="it is so"):
    """For `change_of`, whose effective test is `t.py::test_new`."""
    new, old = (Noticed(f"t.py::{id}", Cause.ASSERTION, text) for id in ("test_new", "test_old"))
    facts = {
        "untested": {"run_by": 0},
        "outside": {"outside": text},
        "proven": {"attempts": (Attempt(None, (new,)),)},
        "preserved": {"attempts": (Attempt(Fault(path, line, text, "it is removed"), (old,)),)},
        "inert": {"inert": text},
    }[status]
    return Part(path, name, line, PartKind.MODIFIED, (" same", "-old", f"+{text}"), **facts)


def change_of(*parts, trials=(), **more):
    versions = Version("revision", "main", "a" * 40), Version("working-tree", "the working tree")
    trials = (trial("test_new", "effective"), trial("test_old", "both_pass"), *trials)
    return _sealed(AuditRecord(*versions, False, ("shop.py",), trials=trials, parts=parts, **more))


def _sealed(record, is_live=True, prefix=""):
    provenance = Provenance(1, "20260715T045939Z-1bf064fc", "audit", "1", WHEN, WHEN)
    return Report(SealedRun(provenance, record, judge(record), True), is_live, prefix)


def kept(job):
    reports = (Report(read_run(package), is_live=False) for package in PACKAGES)
    return next(report for report in reports if report.job == job)


def hostile(package):
    """A stored run in which every free text of the record ends in markup of all kinds."""
    run = read_run(package)
    record = _poisoned(run.record)
    judgement = find_command(run.provenance.command).judge(record)
    return Report(structs.replace(run, record=record, judgement=judgement), is_live=False)


def _poisoned(value):
    if isinstance(value, Struct) and hasattr(value, "key"):
        return structs.replace(value, examples=_poisoned(value.examples))
    if isinstance(value, Struct):
        fields = filter(_is_free, structs.fields(value))
        changes = {each.name: _poisoned(getattr(value, each.name)) for each in fields}
        return structs.replace(value, **changes)
    if isinstance(value, tuple | list):
        return type(value)(map(_poisoned, value))
    if isinstance(value, dict):
        return {key: _poisoned(each) for key, each in value.items()}
    return value + HOSTILE if type(value) is str else value


def _is_free(field):
    """In a record of `doubt`, a test finds its functions by their paths and names."""
    return "Literal" not in str(field.type) and field.name not in ("called", "reached")
