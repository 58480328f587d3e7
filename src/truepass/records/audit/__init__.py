"""What an audit records, and its judge."""

from truepass.records.audit.judge import judge
from truepass.records.audit.labels import Label, deciding_result, is_weak, label
from truepass.records.audit.record import (
    AuditRecord,
    How,
    NotJudged,
    Observed,
    Trial,
    Version,
    Weakened,
)

Record = AuditRecord

__all__ = [
    "AuditRecord",
    "How",
    "Label",
    "NotJudged",
    "Observed",
    "Record",
    "Trial",
    "Version",
    "Weakened",
    "deciding_result",
    "is_weak",
    "judge",
    "label",
]
