"""The view of a sealed run that every report format is rendered from."""

import posixpath
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from truepass.core.verdict import Finding, Verdict, worst
from truepass.records.run import SealedRun
from truepass.reports.command import Case, SealingCommand
from truepass.reports.findings import Group, grouped, worst_first
from truepass.reports.registry import find_command


@dataclass(frozen=True)
class Report:
    run: SealedRun
    is_live: bool
    """Whether the process that made the run is writing this report."""
    prefix: str = ""
    """The project's folder within its repository."""

    @property
    def job(self) -> str:
        return self.run.provenance.command.partition(" ")[0]

    @property
    def title(self) -> str:
        return f"truepass {self.run.provenance.command}"

    @property
    def marked_title(self) -> str:
        """The title, marked if the run is a stored one, for formats with no room for `when`."""
        return self.title if self.is_live else f"{self.title} (stored)"

    @property
    def is_fresh(self) -> bool:
        return self.is_live and self.run.fresh

    @property
    def mode(self) -> str:
        return "live" if self.is_live else "evidence-package"

    @property
    def when(self) -> str:
        """A sentence on whether the run is live or stored, and when it finished."""
        provenance = self.run.provenance
        finished = f"{provenance.finished_at or provenance.started_at:%Y-%m-%d %H:%M:%S} UTC"
        reused = "" if self.run.fresh else " Some of its results were reused from an earlier run."
        if self.is_live:
            return f"Live run, finished {finished}.{reused}"
        return (
            f"Stored run, finished {finished}.{reused} Nothing was run again, "
            "so this says nothing about the code as it is now."
        )

    @cached_property
    def command(self) -> SealingCommand[Any]:
        found = find_command(self.job)
        assert found, "a package that verifies is of a known command"
        return found

    @cached_property
    def cases(self) -> list[Case]:
        return list(self.command.cases(self.run.record))

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(case.label for case in self.cases)

    @cached_property
    def groups(self) -> list[Group]:
        """The findings by code, the worst first."""
        groups = grouped(self.run.judgement.findings, self.command.codes)
        return sorted(groups, key=lambda group: worst_first(group.verdict))

    @property
    def alerts(self) -> list[Group]:
        """For formats that show only findings: `groups`, and the verdict if none has it."""
        judgement = self.run.judgement
        if worst(group.verdict for group in self.groups) is judgement.verdict:
            return self.groups
        whole = Finding(judgement.verdict.upper(), judgement.verdict, judgement.summary)
        return [Group(whole.code, whole.verdict, None, [whole]), *self.groups]

    @property
    def ranked_alerts(self) -> list[tuple[str, Finding]]:
        """Each alert with its title. Of one verdict, every kind's first comes before any second."""
        ranked = [
            (worst_first(group.verdict), turn, group.title, finding)
            for group in self.alerts
            for turn, finding in enumerate(group.findings)
        ]
        return [each[2:] for each in sorted(ranked, key=lambda each: each[:2])]

    def in_repository(self, path: str) -> str:
        """Makes a path in the project relative to the repository's root."""
        return posixpath.normpath(posixpath.join(self.prefix, path))

    def findings_about(self, case: Case) -> list[Finding]:
        found = self._by_subject.get(case.subject, [])
        if case.verdict is Verdict.PASS or any(each.verdict is case.verdict for each in found):
            return found
        message = case.note or case.label
        return [Finding(case.label.upper(), case.verdict, message, details=case.details), *found]

    def verdict_of(self, case: Case) -> Verdict:
        return worst(finding.verdict for finding in self.findings_about(case))

    @cached_property
    def _by_subject(self) -> dict[str | None, list[Finding]]:
        about: dict[str | None, list[Finding]] = defaultdict(list)
        for finding in self.run.judgement.findings:
            about[finding.subject].append(finding)
        return about
