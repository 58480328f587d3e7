"""An audit in the terminal: what to act on, then what holds, then the verdict."""

from collections import Counter
from itertools import groupby

from truepass.core.verdict import Judgement, Verdict
from truepass.records.audit import (
    Assessed,
    AuditRecord,
    Label,
    PartStatus,
    Trial,
    Version,
    assess_parts,
    deciding_result,
    is_weak,
    label,
)
from truepass.records.audit.findings import explained, place_of
from truepass.records.audit.statuses import MEANINGS
from truepass.records.findings import AuditCode
from truepass.records.run import Outcome
from truepass.reports.console import SHOWN, Page
from truepass.reports.findings import place

MAIN_LABELS = (Label.EFFECTIVE, Label.MISGUIDED, Label.BOTH_PASS, Label.BOTH_FAIL)
SHOWN_AS_PARTS = [code.name for code in (AuditCode.UNTESTED, AuditCode.WRITTEN_TO_TEST)]
_STYLES = {PartStatus.UNTESTED: "bold yellow", PartStatus.OUTSIDE: "dim", PartStatus.INERT: "dim"}
_MOST_UNTESTED = 30


def show_audit(page: Page, record: AuditRecord, outcome: Outcome | Judgement) -> None:
    """A judgement alone is of a run that was not stored."""
    findings = [each for each in outcome.findings if each.code not in SHOWN_AS_PARTS]
    if record.changed or page.verbose:
        _show_parts(page, assess_parts(record), outcome)
    page.findings((f for f in findings if f.verdict is not Verdict.PASS), AuditCode)
    if not record.refactor and (record.parts is None or page.verbose):
        _show_effective(page, record, [t for t in record.trials if label(t) is Label.EFFECTIVE])
    page.findings((f for f in findings if f.verdict is Verdict.PASS), AuditCode)
    if not record.changed and outcome.verdict is Verdict.PASS:
        page.line(outcome.summary)
        return
    counts = Counter(map(label, record.trials))
    shown = [kind for kind in Label if counts[kind] or kind in MAIN_LABELS]
    rest = f"; {len(record.also_passed):,} more passed" if record.also_passed else ""
    page.line(", ".join(f"{counts[kind]:,} {kind}" for kind in shown) + rest)
    page.verdict(outcome)
    if isinstance(outcome, Outcome):
        versions = f"{named(record.buggy)} against {named(record.fixed)}"
        page.footer(outcome, versions, environment=record.environment)


def _show_parts(page: Page, parts: list[Assessed], outcome: Outcome | Judgement) -> None:
    for status, group in groupby(parts, lambda each: each.status):
        alike = list(group)
        most = _MOST_UNTESTED if status is PartStatus.UNTESTED else SHOWN
        heading = (f"{status.capitalize()} ({len(alike):,})", _STYLES.get(status, "bold green"))
        page.line(heading, f": {MEANINGS[status]}")
        for each in alike if page.verbose else alike[:most]:
            page.entry(each.part.name, place(each.part.path, each.line), [each.reason])
        page.more(len(alike), most)
        if status is PartStatus.UNTESTED:
            for hint in dict.fromkeys(f.hint for f in outcome.findings if f.code in SHOWN_AS_PARTS):
                page.line((f"  hint: {hint}", "dim"))
        page.line()


def _show_effective(page: Page, record: AuditRecord, effective: list[Trial]) -> None:
    strong = [trial for trial in effective if not is_weak(trial)]
    weak = [trial for trial in effective if is_weak(trial)]
    groups = (
        (
            "Effective",
            record.worded("fails on the buggy version and passes on the fixed one"),
            strong,
        ),
        (
            "Effective, on weak evidence",
            record.worded("breaks on the buggy version before it checks anything"),
            weak,
        ),
    )
    for title, meaning, trials in groups:
        if not trials:
            continue
        page.line((f"{title} ({len(trials):,})", "bold green"), f": {meaning}")
        for trial in trials if page.verbose else trials[:SHOWN]:
            failure = deciding_result(trial).failure
            details = [*explained(failure)] if failure else []
            if trial.needs_others:
                details.append("it does this only after other tests have run")
            page.entry(trial.id, place(*place_of(trial)), details)
        page.more(len(trials))
        page.line()


def named(version: Version) -> str:
    if (
        version.kind == "revision"
        and version.commit
        and not version.commit.startswith(version.name)
    ):
        return f"{version.name} ({version.commit[:8]})"
    return version.name
