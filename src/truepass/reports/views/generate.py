from collections.abc import Iterator
from typing import Any

from truepass.records.generate import Fate, GenerateRecord, fates
from truepass.reports.report import Case
from truepass.reports.terminal.generate import TITLES
from truepass.reports.views import audit

__all__ = ["CASES", "TITLES", "cases", "picture"]

CASES = "Tests"


def cases(record: GenerateRecord) -> Iterator[Case]:
    if record.audit:
        yield from audit.cases(record.audit)
    for test, fate in fates(record.sifting).items() if record.sifting else ():
        yield Case(test, fate, judged=fate is Fate.KEPT)


def picture(record: GenerateRecord) -> dict[str, Any]:
    return audit.picture(record.audit) if record.audit else {"audit": None}
