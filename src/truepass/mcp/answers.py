"""Shortens a command's JSON to an answer that an agent can read whole."""

from collections import Counter
from collections.abc import Mapping
from itertools import groupby, islice
from typing import Any, Literal

import msgspec
from pydantic import BaseModel, Field

from truepass.core.verdict import Finding
from truepass.records.audit import PartStatus
from truepass.records.findings import AuditCode
from truepass.reports.commands.audit.terminal import SHOWN_AS_PARTS
from truepass.reports.findings import place, worst_first

_MOST_FINDINGS, _MOST_DETAILS, _LONGEST_LINE = 10, 8, 300
_MOST_UNTESTED, _MOST_OF_ANOTHER_STATUS, _MOST_TESTS = 20, 5, 3
_FOR_A_PERSON = dict.fromkeys(
    (AuditCode.SILENCED.name, AuditCode.REWRITTEN.name, AuditCode.LOST_GUARD.name),
    "restore the test, or tell the user: only a person may accept this",
)


class ToolFinding(BaseModel):
    code: str
    verdict: Literal["pass", "fail", "inconclusive"] = Field(description="A `pass` is a notice.")
    message: str
    subject: str | None
    place: str | None
    details: list[str]
    hint: str | None


class ToolChange(BaseModel):
    name: str
    place: str
    status: PartStatus
    reason: str
    tests: list[str] = Field(description="The first few that earn the status.")
    hint: str | None


class _Summary(BaseModel):
    verdict: Literal["pass", "fail", "inconclusive"]
    summary: str


class _Changes(_Summary):
    changes: list[ToolChange] = Field(description="The parts of the change, the worst first.")
    more_changes: int


class ToolAnswer(_Summary):
    counts: dict[str, int]
    findings: list[ToolFinding]
    more_findings: int
    package: str = Field(description="The sealed run, which holds all the rest.")


class AuditAnswer(ToolAnswer, _Changes):
    """The parts come before the findings, and an untested part is not repeated among them."""


class FramePlace(BaseModel):
    path: str
    line: int
    symbol: str | None


class LocateAnswer(BaseModel):
    suspect: FramePlace | None
    reason: str | None = Field(description="Why there is no suspect.")
    frames: list[FramePlace] = Field(description="The project's other frames, innermost first.")


def tool_answer(printed: dict[str, Any], counts: Mapping[str, int]) -> ToolAnswer:
    findings = msgspec.convert(printed["findings"], list[Finding])
    findings.sort(key=lambda finding: worst_first(finding.verdict))
    return ToolAnswer(
        verdict=printed["verdict"],
        summary=printed["summary"],
        counts=dict(counts),
        findings=list(map(_tool_finding, findings[:_MOST_FINDINGS])),
        more_findings=len(findings[_MOST_FINDINGS:]),
        package=printed["package"],
    )


def audit_answer(printed: dict[str, Any]) -> AuditAnswer:
    findings, changes = printed["findings"], printed["changes"]
    hints = {
        (each["subject"], each["path"], each["line"]): each["hint"].partition("; --")[0]
        for each in findings
        if each["code"] in SHOWN_AS_PARTS
    }
    shown = [
        ToolChange(
            name=each["name"][:_LONGEST_LINE],
            place=place(each["path"], each["line"]),
            status=each["status"],
            reason=each["reason"][:_LONGEST_LINE],
            tests=[test[:_LONGEST_LINE] for test in each["tests"][:_MOST_TESTS]],
            hint=hints.get((each["name"], each["path"], each["line"])),
        )
        for status, alike in groupby(changes, lambda each: each["status"])
        for each in islice(
            alike, _MOST_UNTESTED if status == "untested" else _MOST_OF_ANOTHER_STATUS
        )
    ]
    others = [each for each in findings if each["code"] not in SHOWN_AS_PARTS]
    labels = Counter(test["label"] for test in printed["tests"])
    rest = tool_answer(printed | {"findings": others}, labels)
    return AuditAnswer(changes=shown, more_changes=len(changes) - len(shown), **dict(rest))


def locate_answer(printed: dict[str, Any]) -> LocateAnswer:
    return LocateAnswer.model_validate(printed | {"frames": printed["frames"][:_MOST_FINDINGS]})


def _tool_finding(finding: Finding) -> ToolFinding:
    return ToolFinding(
        code=finding.code,
        verdict=finding.verdict.value,
        message=finding.message[:_LONGEST_LINE],
        subject=finding.subject and finding.subject[:_LONGEST_LINE],
        place=place(finding.path, finding.line) or None,
        details=[line[:_LONGEST_LINE] for line in finding.details[:_MOST_DETAILS]],
        hint=_FOR_A_PERSON.get(finding.code, finding.hint),
    )
