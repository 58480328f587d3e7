"""What `generate` records, and its judge."""

from truepass.records.generate.fates import Fate, fates, name_in_file, survivors
from truepass.records.generate.judge import judge
from truepass.records.generate.record import (
    Attempt,
    Candidate,
    GenerateRecord,
    Mutant,
    Show,
    Sifting,
)

Record = GenerateRecord

__all__ = [
    "Attempt",
    "Candidate",
    "Fate",
    "GenerateRecord",
    "Mutant",
    "Record",
    "Show",
    "Sifting",
    "fates",
    "judge",
    "name_in_file",
    "survivors",
]
