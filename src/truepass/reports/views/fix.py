from collections.abc import Iterator
from typing import Any

from truepass.core.markdown import block, code
from truepass.records.fix import FixRecord, proposal
from truepass.reports.report import Case
from truepass.reports.terminal.fix import TITLES

__all__ = ["CASES", "TITLES", "cases", "paragraphs", "picture"]

CASES = "Evidence"


def cases(record: FixRecord) -> Iterator[Case]:
    """A fix is one proposal, and its findings say it all."""
    return iter(())


def picture(record: FixRecord) -> dict[str, Any]:
    return {"proposal": proposal(record)}


def paragraphs(record: FixRecord) -> Iterator[str]:
    if proposed := proposal(record):
        yield from (f"### The proposal: {proposed.kind}", block(proposed.patch, "diff"))
        if test := proposed.test:
            yield from (f"### The new test, {code(test.path)}", block(test.source, "python"))
