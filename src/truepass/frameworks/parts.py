"""A part of a change as a framework finds it, with the edits that undo it and break it."""

import difflib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from truepass.records.audit import Fault, Part

Edit = Mapping[str, bytes | None]
"""Other contents for files of the new version. None deletes one."""

_MOST_DIFF_LINES, _LONGEST_DIFF_LINE = 200, 300


class Gained(NamedTuple):
    """What only the new version of a function has. In a refactoring, all of it is needed."""

    names: frozenset[str] = frozenset()
    lines: frozenset[int] = frozenset()
    texts: frozenset[str] = frozenset()
    """Literals, without their quotes."""


class Clues(NamedTuple):
    """Where the search for a witness starts."""

    calls: Sequence[str]
    """What `Traced.calls` has for the part."""
    tests: Sequence[str]
    """Those that run it, those of its rarer lines first."""
    is_untested: bool
    """It stops the change already, so any call that shows a difference will do."""
    seed: int
    is_proven: bool = False
    """A test needs it, so the only question is whether it answers that test's input alone."""
    needs_others: bool = False
    """It cannot be undone alone, so the whole versions are compared."""
    seconds: float = 2
    """For varying the inputs."""
    least_inputs: int = 0
    """Until it has tried so many, it may take three times as long."""
    entries: Sequence[str] = ()
    """What `Traced.entries` has for the part."""
    is_one_edit: bool = False
    """The part's `undo` takes back only one of its edits, which must make the whole difference."""
    holds_a_secret: Callable[[str], bool] = lambda _: False
    """Whether the record would mask some of this text."""
    through: Sequence[int] = ()
    """If given, a witness must run one of these lines."""


class Break(NamedTuple):
    fault: Fault
    edit: Edit


@dataclass(frozen=True)
class ChangedPart:
    record: Part
    """What its source says. The job adds what the tests did."""
    undo: Edit = field(default_factory=dict)
    is_alone: bool = True
    """`undo` undoes no other part, so the function gets the same calls with it and without."""
    function: str | None = None
    """Its qualified name, if it is a function that the new version has."""
    body: tuple[int, ...] = ()
    """Where each of its statements starts, changed or not."""
    gained: Gained | None = None
    moved_from: tuple[str, ...] = ()
    """The file that it was in."""
    old_name: str | None = None
    """Its plain name before the change."""
    hunks: tuple[Break, ...] = ()
    """If it has several edits: each undone alone. One that is no refactoring is aimed."""
    lost_skips: tuple[Break, ...] = ()
    """For a rewrite: the old version, crashing at a `continue` or the like that is now gone."""


def diff_lines(old: Sequence[str], new: Sequence[str]) -> tuple[str, ...]:
    """The hunks of a unified diff, with `...` between them, cut to a size for a report."""
    lines = ["..." if line[0] == "@" else line for line in difflib.unified_diff(old, new)][3:]
    shown = [line[:_LONGEST_DIFF_LINE] for line in lines[:_MOST_DIFF_LINES]]
    return (*shown, *["..."] * (len(lines) > len(shown)))
