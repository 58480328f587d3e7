"""SARIF 2.1.0, for code scanning and editors."""

import hashlib
import json
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

from truepass.core.text import printable
from truepass.core.verdict import Finding, Verdict
from truepass.reports.findings import Group, in_full
from truepass.reports.report import Report

# GitHub refuses a run with more results than this, and a file over 10 MB once it is gzipped.
MOST_RESULTS = 25_000
_LONGEST_MESSAGE = 2_000
_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_LEVELS = {Verdict.FAIL: "error", Verdict.INCONCLUSIVE: "warning", Verdict.PASS: "note"}


def render(report: Report) -> str:
    provenance, judgement = report.run.provenance, report.run.judgement
    findings = [finding for group in report.alerts for finding in group.findings]
    alerts = list(filter(_is_alert, findings))
    notices = [in_full(finding) for finding in findings if not _is_alert(finding)]
    if len(alerts) > MOST_RESULTS:
        notices.append([f"only the worst {MOST_RESULTS:,} of {len(alerts):,} results are here"])
    codes = {finding.code for finding in alerts}
    rules = {group.code: _rule(report, group) for group in report.alerts if group.code in codes}
    # All before the last slash is a category, in which an upload replaces the one before.
    category = report.in_repository(report.title.replace(" ", "/"))
    run = {
        "tool": {
            "driver": {
                "name": "truepass",
                "version": provenance.truepass,
                "rules": list(rules.values()),
            }
        },
        "automationDetails": {"id": posixpath.join(category, provenance.run_id)},
        "invocations": [
            {
                # The run reached a verdict. GitHub refuses the whole file where this is false.
                "executionSuccessful": True,
                "exitCode": judgement.verdict.exit_code,
                "startTimeUtc": f"{provenance.started_at:%Y-%m-%dT%H:%M:%SZ}",
                "toolExecutionNotifications": [
                    {"level": "note", "message": _message(lines)} for lines in notices
                ],
            }
        ],
        "results": list(_results(report, alerts[:MOST_RESULTS])),
        "properties": {
            "verdict": judgement.verdict,
            "summary": judgement.summary,
            "mode": report.mode,
            "freshLiveRerun": report.is_fresh,
            "when": report.when,
        },
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _is_alert(finding: Finding) -> bool:
    """Viewers show a file with no results as clean, so only a notice with no path is left out."""
    return finding.verdict is not Verdict.PASS or bool(finding.path)


def _rule(report: Report, group: Group) -> dict[str, Any]:
    return {
        "id": f"{report.job}/{group.code}",
        "shortDescription": {"text": group.title},
        "fullDescription": {"text": f"{report.title}: {group.title}"},
        "help": _message(group.hints[:1] or [f"`{report.title} --html FILE` shows it in full"]),
    }


def _results(report: Report, findings: list[Finding]) -> Iterator[dict[str, Any]]:
    seen: Counter[str] = Counter()
    for finding in findings:
        # GitHub refuses a result with no place, so one about the whole run is on the project.
        path = report.in_repository(finding.path or ".")
        # No line number and no observed value, so that an alert keeps its identity across edits.
        identity = json.dumps([report.job, finding.code, path, finding.subject])
        digest = hashlib.sha256(identity.encode()).hexdigest()[:32]
        seen[digest] += 1
        location = {
            "artifactLocation": {"uri": quote(path, errors="replace")},
            "region": {"startLine": finding.line or 1},
        }
        yield {
            "ruleId": f"{report.job}/{finding.code}",
            "level": _LEVELS[finding.verdict],
            "message": _message(in_full(finding)),
            "locations": [{"physicalLocation": location}],
            # `upload-sarif` adds GitHub's own, and warns of any other under that name.
            "partialFingerprints": {"truepass/v1": f"{digest}:{seen[digest]}"},
        }


def _message(lines: Iterable[str]) -> dict[str, str]:
    """In SARIF's plain text, square brackets make links and braces make placeholders."""
    text = "\n".join(map(printable, lines))[:_LONGEST_MESSAGE]
    text = re.sub(r"[\\\[\]]", r"\\\g<0>", text)
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", text)}
