"""Prints terminal reports. All input is treated as plain text."""

from collections.abc import Iterable
from dataclasses import replace

from rich.console import Console
from rich.text import Text

from truepass.core.text import CI_COMMAND, printable
from truepass.core.verdict import Finding, Judgement, Verdict
from truepass.records.findings.code import CodeTable
from truepass.records.ids import file_of
from truepass.records.run import Environment, Outcome
from truepass.reports.findings import Group, grouped, place

COLOURS = {Verdict.PASS: "green", Verdict.INCONCLUSIVE: "yellow", Verdict.FAIL: "red"}
SHOWN = 5
"""Entries of one kind in a report that is not verbose."""


class Page:
    def __init__(self, *, verbose: bool = False) -> None:
        self._console = Console(highlight=False, soft_wrap=True)
        self.verbose = verbose

    def line(self, *parts: str | tuple[str, str]) -> None:
        """Each part is text or (text, style). Control codes and CI commands are escaped."""
        styled = [(part, "") if isinstance(part, str) else part for part in parts]
        line = Text.assemble(*((printable(text), style) for text, style in styled))
        for found in reversed(list(CI_COMMAND.finditer(line.plain))):
            line = line[: found.end()] + "\\" + line[found.end() :]
        self._console.print(line)

    def findings(self, findings: Iterable[Finding], codes: type[CodeTable]) -> None:
        """Grouped by code, in the order given. A code with no title is one line."""
        for group in grouped(findings, codes):
            self.group(group)

    def entry(self, subject: str, where: str, details: Iterable[str] = ()) -> None:
        where = "" if file_of(subject) == where else where
        if subject or where:
            self.line("  ", (subject, "bold"), ("  " + where if where else "", "cyan"))
        for detail in details:
            self.line("      ", detail)

    def more(self, total: int, shown: int = SHOWN) -> None:
        if total > shown and not self.verbose:
            self.line((f"  and {total - shown:,} more (--verbose lists them)", "dim"))

    def verdict(self, outcome: Outcome | Judgement) -> None:
        banner = (f" {outcome.verdict.upper()} ", f"bold reverse {COLOURS[outcome.verdict]}")
        self.line(banner, " ", (outcome.summary, "bold"))

    def footer(self, outcome: Outcome, *facts: str, environment: Environment | None = None) -> None:
        """Prints the conditions of the run, and where its record is."""
        if environment:
            network = ", network allowed" * environment.network
            facts += (f"Python {environment.python}",) * bool(environment.python)
            facts += (f"sandbox: {environment.sandbox}{network}",)
        if facts:
            self.line(("; ".join(facts), "dim"))
        self.line((f"record: {outcome.package}", "dim"))

    def group(self, group: Group) -> None:
        is_notice = group.verdict is Verdict.PASS
        style = "dim" if is_notice else f"bold {COLOURS[group.verdict]}"
        total = len(group.findings)
        shown = group if self.verbose else replace(group, findings=group.findings[:SHOWN])
        if group.heading:
            said = group.shared_message
            self.line((f"{group.heading} ({total:,})", style), f": {said}" if said else "")
            for finding in shown.findings:
                details = finding.details if said else (finding.message, *finding.details)
                self.entry(finding.subject or "", place(finding.path, finding.line), details)
        else:
            for finding in shown.findings:
                self.line(("note: " * is_notice + finding.message, style))
                for detail in finding.details:
                    self.line("  ", detail)
        self.more(total)
        for hint in shown.hints:
            self.line(("  hint: " + hint, "dim"))
        self.line()
