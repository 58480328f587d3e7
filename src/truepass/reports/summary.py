"""A run on one screen, for a pull request's comment or a job's summary. The rest is folded."""

from truepass.core.markdown import code, plain, with_code
from truepass.core.verdict import Finding, Verdict
from truepass.reports import markdown
from truepass.reports.findings import place
from truepass.reports.report import Report

_MOST_FINDINGS, _MOST_DETAILS, _LONGEST_TEXT = 6, 2, 300
_ROOM_WHEN_FOLDED = 30_000


def render(report: Report, *closing: str) -> str:
    """`closing` paragraphs, in Markdown, come before the fold."""
    stopping = [each for each in report.ranked_alerts if each[1].verdict is not Verdict.PASS]
    shown = stopping[:_MOST_FINDINGS]
    rows, hints = [], set()
    for title, finding in shown:
        rows.append(_row(report, title, finding))
        if finding.hint and finding.hint not in hints:
            hints.add(finding.hint)
            rows.append(f"  - {plain(f'Hint: {finding.hint}'[:_LONGEST_TEXT])}")
    if len(stopping) > len(shown):
        rows.append(f"- And {len(stopping) - len(shown):,} more, in the whole report.")
    paragraphs = (
        *markdown.headline(report),
        "\n".join(rows),
        *closing,
        "<details><summary>The whole report</summary>",
        markdown.fitted(markdown.body(report), _ROOM_WHEN_FOLDED),
        "</details>",
    )
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _row(report: Report, title: str, finding: Finding) -> str:
    where = place(finding.path and report.in_repository(finding.path), finding.line)
    names = [code(name[:_LONGEST_TEXT]) for name in (finding.subject, where) if name]
    words = [f"**{plain(title)}**", *names, with_code(finding.message[:_LONGEST_TEXT])]
    details = (f"\n  - {code(each[:_LONGEST_TEXT])}" for each in finding.details[:_MOST_DETAILS])
    return f"- {markdown.MARKS[finding.verdict]} {' · '.join(words)}{''.join(details)}"
