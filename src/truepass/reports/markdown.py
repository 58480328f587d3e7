"""The whole report as Markdown."""

from collections.abc import Iterable, Iterator
from itertools import chain

from truepass.core.markdown import block, code, plain, table
from truepass.core.verdict import Verdict
from truepass.reports.findings import Group, place
from truepass.reports.report import Report

# GitHub refuses a comment over 65,536 characters, and a step's summary over 1 MiB.
MOST_CHARACTERS = 60_000
_SHOWN = 10
_LONGEST_DETAILS = 2_000
MARKS = {Verdict.PASS: "✅", Verdict.INCONCLUSIVE: "⚠️", Verdict.FAIL: "❌"}


def render(report: Report) -> str:
    return fitted(chain(headline(report), body(report)), MOST_CHARACTERS) + "\n"


def fitted(paragraphs: Iterable[str], room: int) -> str:
    kept, length = [], 0
    for paragraph in paragraphs:
        length += len(paragraph) + 2
        if length > room:
            kept.append("The rest is left out. The HTML report has all of it.")
            break
        kept.append(paragraph)
    return "\n\n".join(kept)


def headline(report: Report) -> Iterator[str]:
    judgement = report.run.judgement
    yield f"## {MARKS[judgement.verdict]} {plain(report.marked_title)}: {judgement.verdict}"
    yield f"**{plain(judgement.summary[:_LONGEST_DETAILS])}**"


def body(report: Report) -> Iterator[str]:
    judgement = report.run.judgement
    yield f"{report.when} Run {code(report.run.provenance.run_id)}."
    leading = list(report.command.leading_paragraphs(report.run.record, judgement.findings))
    yield from leading
    if counts := report.counts:
        if leading:
            yield f"### {report.command.cases_title}"
        yield table([list(counts), [f"{number:,}" for number in counts.values()]])
    for group in report.groups:
        if group.code not in report.command.leading_codes:
            yield from _group(group)
    yield from report.command.paragraphs(report.run.record)


def _group(group: Group) -> Iterator[str]:
    total = len(group.findings)
    mark = "Note:" if group.verdict is Verdict.PASS else MARKS[group.verdict]
    yield f"### {mark} {plain(group.title)}" + f" ({total:,})" * (total > 1)
    if group.shared_message:
        yield plain(group.shared_message)
    for finding in group.findings[:_SHOWN]:
        where = place(finding.path, finding.line)
        names = [code(name) for name in (finding.subject, where) if name]
        message = [] if group.shared_message else [plain(finding.message)]
        if names or message:
            yield " · ".join([*names, *message])
        if finding.details:
            yield block("\n".join(finding.details)[:_LONGEST_DETAILS])
    if total > _SHOWN:
        yield f"And {total - _SHOWN:,} more."
    for hint in group.hints[:_SHOWN]:
        yield f"> {plain(hint)}"
