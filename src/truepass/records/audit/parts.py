"""The parts of a change, and what the tests did when each was undone or broken."""

from enum import StrEnum

from truepass.core.data import Data
from truepass.records.results import Cause


class PartKind(StrEnum):
    ADDED = "added"
    MODIFIED = "modified"
    REMOVED = "removed"


class Fault(Data, frozen=True, omit_defaults=True):
    """A small fault that was put into the new code on purpose."""

    path: str
    line: int
    statement: str
    change: str
    """What was done to the statement, in words that follow "when", such as "it is removed"."""
    is_aimed: bool = False
    """It takes away something that only the new version does, so a test must notice it."""
    is_of_result: bool = False
    """It changes what the function returns, and nothing else."""


class Noticed(Data, frozen=True, omit_defaults=True):
    """A test that passes on the new code, and fails once that is edited."""

    id: str
    cause: Cause
    message: str
    checks: bool = True
    """The test has an assertion."""
    is_wiring: bool = False
    """The edit left an import, a name or a call's arguments unresolved."""


class Attempt(Data, frozen=True, omit_defaults=True):
    """One run of the tests on the new code with one edit."""

    fault: Fault | None
    """None where the edit undid the part."""
    noticed: tuple[Noticed, ...] = ()
    is_advice: bool = False
    """It was tried in a part that was proven already."""


class Remark(Data, frozen=True):
    line: int
    text: str


class Returned(Data, frozen=True):
    """What a function returned or left in its object in one test, before and after the change."""

    test: str
    before: str
    after: str


class Witness(Data, frozen=True):
    """An input on which the two versions differ."""

    call: str
    """An expression, or a few lines that end in one, to run in the part's module."""
    before: str
    after: str
    test: str | None = None
    """The body of a test that was seen to fail before the change and to pass after it."""


class Search(Data, frozen=True):
    tried: int
    """The inputs that ran the part on both versions."""
    witness: Witness | None = None
    written_to_test: Remark | None = None
    """Only for a proven part, whose record then holds it in place of the search."""
    differs_on: str | None = None
    """A call on which the versions differ. With no witness, it holds a secret or the time."""
    line: int | None = None
    """In a part that a test needs: where the edit is that makes this difference."""


class Part(Data, frozen=True, omit_defaults=True):
    """A changed function, a changed statement outside any, or a changed file without functions."""

    path: str
    name: str
    line: int
    kind: PartKind
    diff: tuple[str, ...] = ()
    """Its lines, each after a space, `+` or `-`."""
    inert: str | None = None
    """Why it cannot change behaviour."""
    outside: str | None = None
    """Why no test is expected to judge it."""
    alters: Remark | None = None
    """Why its edit is no refactoring, to judge by the source."""
    written_to_test: Remark | None = None
    pragmas: tuple[Remark, ...] = ()
    """Comments that it adds to hide code from coverage or mutation."""
    used_by: tuple[str, ...] = ()
    """For a new declaration: the `key` of each changed part that uses it."""
    undone_with: tuple[str, ...] = ()
    """The names of the parts that cannot stay as they are when it is undone."""
    lines: tuple[int, ...] = ()
    """Where its changed statements start."""
    returns: tuple[int, ...] = ()
    """For a new function: those of `lines` that return a value."""

    not_run: tuple[int, ...] = ()
    """Those of `lines` that no passing test runs."""
    run_by: int | None = None
    """How many passing tests run it. None where that cannot be seen, as for a constant."""
    attempts: tuple[Attempt, ...] = ()
    returned: Returned | None = None
    """Set if it returns something else than before in some test."""
    search: Search | None = None
    """None where no witness was looked for."""
    cut_short: bool = False
    """The budget ran out before it was judged."""

    @property
    def witness(self) -> Witness | None:
        return self.search.witness if self.search else None

    @property
    def key(self) -> str:
        return self.path if self.name == self.path else f"{self.path}:{self.name}"
