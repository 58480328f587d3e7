"""The new version of a file with one edit of one function undone."""

import re
from collections.abc import Iterator
from itertools import islice

from truepass.frameworks.edits import MOST_EDITS, changed_blocks, edits_between, is_code
from truepass.frameworks.parts import Break
from truepass.frameworks.pytest.mutation.source import Source
from truepass.frameworks.pytest.parts.normal_form import (
    AnnotationReaders,
    Context,
    fingerprint,
    normal_form,
)
from truepass.frameworks.pytest.parts.units import Unit
from truepass.records.audit import Fault

_GUARD = re.compile(r"^\s*@|^[^#]*\b(raise|abort)\b")


def undo_each_hunk(old: Unit, new: Unit, *, has_fewer_guards: bool) -> Iterator[Break]:
    """For the hunks that are more than comments and layout, and that can stand alone."""
    source, after = new.module.source, new.lines
    first, known = source.position(new.span[0])[0] - 1, {None, _meaning(after)}
    for at, restored, is_aimed in islice(_hunks(old.lines, after, has_fewer_guards), MOST_EDITS):
        lines = [*after[: at.start], *restored, *after[at.stop :]]
        if (meaning := _meaning(lines)) not in known and (is_aimed or lines != old.lines):
            known.add(meaning)
            text = "\n".join([*source.lines[:first], *lines, *source.lines[first + len(after) :]])
            shown = next(filter(is_code, (*after[at.start : at.stop], *restored)), "").strip()[:80]
            change = "that edit alone is undone" if at else "the removal is undone"
            fault = Fault(
                new.module.path, first + min(at.start + 1, len(after)), shown, change, is_aimed
            )
            yield Break(fault, {new.module.path: text.encode(source.encoding, "backslashreplace")})


def _hunks(
    before: list[str], after: list[str], has_fewer_guards: bool
) -> Iterator[tuple[range, list[str], bool]]:
    """Lines of `after`, the old ones to put there, and whether a test must notice that."""
    guards = [sum(bool(_GUARD.search(line)) for line in lines) for lines in (before, after)]
    for old, new in (
        changed_blocks(before, after) if has_fewer_guards and guards[0] > guards[1] else ()
    ):
        ends = [at + 1 for at in old if _GUARD.search(before[at])]
        if ends and not any(_GUARD.search(after[at]) for at in new):
            yield (
                range(new.start, new.start),
                before[old.start : ends[-1] if new else old.stop],
                True,
            )
    for old, new, is_a_swap in edits_between(before, after):
        yield new, before[old.start : old.stop], is_a_swap


def _meaning(lines: list[str]) -> str | None:
    """None if the lines of a function no longer parse."""
    text = "\n".join(lines)
    try:
        [node] = Source(f"if 1:\n{text}" if text[:1].isspace() else text).parse().body
    except (SyntaxError, ValueError):
        return None
    return fingerprint(normal_form(node, Context(AnnotationReaders(), frozenset()), None))
