"""The findings about the parts of a change, and the sentence that sums them up."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from truepass.core.text import count
from truepass.core.verdict import Finding, Verdict
from truepass.records.audit.record import AuditRecord
from truepass.records.audit.statuses import Assessed, PartStatus, in_words, survivors
from truepass.records.findings import AuditCode
from truepass.records.ids import file_of

_MOST_ADVICE = 3
_SAY_WHICH = "test the result that is right; --save-tests FILE writes each as a test to confirm"
_MEND_FIRST = "tests that gave no result here may cover it, so see to those first"


def of_parts(
    record: AuditRecord, parts: Sequence[Assessed], *, is_partial: bool, is_noticed: bool
) -> Iterator[Finding]:
    """`is_partial` says that some tests gave no result, so a part may not lack one after all.

    `is_noticed` says that a person must look at some test, which may be about a part's witness.
    """
    for part, status, reason, line, _ in parts:
        if status is PartStatus.UNTESTED:
            code = AuditCode.BUDGET_SPENT if part.cut_short else AuditCode.UNTESTED
            code = AuditCode.WRITTEN_TO_TEST if part.written_to_test else code
            hint = _MEND_FIRST if is_partial and code is AuditCode.UNTESTED else None
            is_shown = (
                part.witness and code is AuditCode.UNTESTED and not (is_partial or is_noticed)
            )
            verdict, hint = (Verdict.FAIL, _SAY_WHICH) if is_shown else (None, hint)
            yield code.finding(reason, part.name, part.path, line, hint=hint, verdict=verdict)
        for pragma in part.pragmas:
            message = f"the change adds `{pragma.text}` here, which the audit does not heed"
            yield AuditCode.PRAGMA_ADDED.finding(message, part.name, part.path, pragma.line)
    for test in record.guards_cut_short:
        message = "was removed or edited, and the budget ran out before we saw what it guarded"
        yield AuditCode.BUDGET_SPENT.finding(message, test, file_of(test))
    for test, why in record.guards_not_run:
        message = "may have been weakened, and its old version could not be run to see"
        hint = "read its diff; the `warn` setting can let this through"
        yield AuditCode.UNRUNNABLE.finding(message, test, file_of(test), None, (why,), hint)
    yield from islice(_advice(parts), _MOST_ADVICE)


def _advice(parts: Sequence[Assessed]) -> Iterator[Finding]:
    """Changed lines that never run, and then the first fault that survives in each proven part."""
    proven = [each.part for each in parts if each.status is PartStatus.PROVEN]
    for part in (each for each in proven if each.not_run):
        message = "no passing test runs this changed line"
        yield AuditCode.WORTH_A_TEST.finding(message, part.name, part.path, part.not_run[0])
    missed = [(turn, part, f) for part in proven for turn, f in enumerate(survivors(part.attempts))]
    for _, part, fault in sorted(missed, key=lambda each: each[0]):
        message = f"every test passes when, {in_words(fault)}"
        yield AuditCode.WORTH_A_TEST.finding(message, part.name, fault.path, fault.line)


def parts_in_words(parts: Sequence[Assessed]) -> str:
    counts = Counter(each.status for each in parts)
    each = ", ".join(f"{counts[status]:,} {status}" for status in PartStatus if counts[status])
    return f"{count(len(parts), 'part')} changed: {each}"
