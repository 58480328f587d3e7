"""GitHub's workflow commands, which put each finding beside its line in a pull request."""

from truepass.core.text import printable
from truepass.core.verdict import Finding, Verdict
from truepass.reports.findings import in_full
from truepass.reports.report import Report

_COMMANDS = {Verdict.FAIL: "error", Verdict.INCONCLUSIVE: "warning", Verdict.PASS: "notice"}
_IN_A_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_A_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})


def render(report: Report) -> str:
    """GitHub keeps a step's first ten of each kind, so the worst come first."""
    return "".join(_of_finding(report, *each) + "\n" for each in report.ranked_alerts)


def _of_finding(report: Report, title: str, finding: Finding) -> str:
    properties = {"title": f"{report.marked_title}: {title}"}
    if finding.path:
        properties["file"] = report.in_repository(finding.path)
        properties["line"] = str(finding.line or 1)
    return command(finding.verdict, properties, in_full(finding))


def command(verdict: Verdict, properties: dict[str, str], lines: list[str]) -> str:
    listed = (
        f"{name}={printable(value).translate(_IN_A_PROPERTY)}" for name, value in properties.items()
    )
    message = "\n".join(map(printable, lines)).translate(_IN_A_MESSAGE)
    return f"::{_COMMANDS[verdict]} {','.join(listed)}::{message}"
