"""Compares two versions of a function: which lines changed, and whether that can be a refactoring.

A refactoring says the same things in another arrangement. So an edit is none if it only swaps, adds
or takes away something, or if the numbers, texts, bounds or exceptions are no longer the same ones.
"""

import ast
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property

from truepass.frameworks.parts import Gained
from truepass.frameworks.pytest.parts.atoms import (
    VALUES,
    Atom,
    any_telling,
    atoms_in,
    count_atoms,
    missing_from,
)
from truepass.frameworks.pytest.parts.lines import (
    Line,
    bound_by,
    does_something,
    is_incidental,
    lines_of,
    masked,
    variables_in,
)
from truepass.frameworks.pytest.parts.normal_form import Function, names_in
from truepass.frameworks.pytest.parts.swaps import children, shown, swaps
from truepass.records.audit import Remark

_GUARDS = (("idiom", "Raise"), ("name", "abort"))
_EXITS = (ast.Return, ast.Continue)
_LINES_OF_A_REWRITE = 3


class Shape:
    def __init__(
        self,
        old: Sequence[ast.stmt],
        new: Sequence[ast.stmt],
        old_helpers: Sequence[ast.stmt],
        new_helpers: Sequence[ast.stmt],
    ) -> None:
        """Takes normal forms. The helpers are the definitions that only that version refers to."""
        only_old, only_new = variables_in(old) - names_in(*new), variables_in(new) - names_in(*old)
        self._old = list(lines_of(masked(old, only_old), 0, False))
        self._new = list(lines_of(masked(new, only_new), 0, False))
        self._helpers = {name for each in (*old_helpers, *new_helpers) for name in bound_by(each)}
        self._replaced_by_hand = sorted(e.name for e in old_helpers if isinstance(e, Function))
        self._before, self._after = count_atoms(old, old_helpers), count_atoms(new, new_helpers)
        self._more, self._fewer = self._after - self._before, self._before - self._after
        before, after = ([line.dump for line in lines] for lines in (self._old, self._new))
        matcher = SequenceMatcher(None, before, after, autojunk=False)
        self._hunks = [
            (self._old[i:j], self._new[k:m])
            for tag, i, j, k, m in matcher.get_opcodes()
            if tag != "equal"
        ]

    @property
    def changed_lines(self) -> tuple[int, ...]:
        changed = [line for _, lines in self._hunks for line in lines]
        old = {(line.dump, line.is_negated) for line in self._old}
        changed += [line for line in self._new if (line.dump, line.is_negated) not in old]
        return tuple(sorted({line.number for line in changed if line.number}))

    @property
    def gained(self) -> Gained:
        names = {name for kind, name in self._gained if kind == "name"}
        lines = {
            line.number
            for old, new in self._hunks
            for line in filter(does_something, new)
            if line.number
            and any_telling((self._gained if old else set(self._more)) & set(atoms_in(line.node)))
        }
        return Gained(frozenset(names), frozenset(lines))

    @property
    def has_fewer_guards(self) -> bool:
        """Whether a decorator or a `raise` is gone, and has not just moved into a helper."""
        marks = [
            sum(isinstance(e.node, ast.expr) for e in lines) for lines in (self._old, self._new)
        ]
        return marks[0] > marks[1] or not self._fewer.keys().isdisjoint(_GUARDS)

    @property
    def only_sets(self) -> set[str]:
        """The attributes that it now always sets to a plain value, if that is the whole edit."""
        found = set()
        for old, new in self._hunks:
            for line in (each for each in new if not isinstance(each.node, Function)):
                match line.node:
                    case ast.Assign([ast.Attribute(_, name)], value) if not old and _is_plain(
                        value
                    ):
                        if line.depth > 1:
                            return set()
                        found.add(name)
                    case _:
                        return set()
            if not new:
                return set()
        return found

    def alters(self, line: int, others: Sequence["Shape"]) -> Remark | None:
        """Why the edit is no refactoring, if so. `line` is where the function starts.

        `others` are the change's other functions. What moves to or from them does not count.
        """
        more, fewer, gained, lost = self._not_moved(others)
        found = (
            *self._rearranged(),
            *self._in_hunks(more, fewer),
            *self._in_all(gained, lost),
        )
        first = next(iter(self.changed_lines), line)
        return next((Remark(number or first, text) for number, text in found), None)

    def is_altered_by(self, edit: "Shape", others: Sequence["Shape"]) -> bool:
        """Whether one of its edits is no refactoring, even beside the rest."""
        more, fewer, gained, lost = self._not_moved(others)
        lines = [line for hunk in edit._hunks for side in hunk for line in side]
        # One call less matters though another is left. One `-` more may be the other edits' doing.
        if not all(isinstance(line.node, ast.Expr) for line in lines):
            more, fewer = more & gained, fewer & lost
        return any(edit._in_hunks(more, fewer))

    def _not_moved(self, others: Sequence["Shape"]) -> tuple[set[Atom], ...]:
        """What it has more of and less of, and what it gained and lost altogether."""
        came = {atom for each in others for atom in each._fewer}
        went = {atom for each in others for atom in each._more}
        gained, lost = self._gained - came, self._lost - went
        if self._is_rewritten:
            # Much comes and goes in a rewrite. What it gained, the tests must show to be needed.
            return set(), {atom for atom in lost if atom[0] in VALUES}, gained, lost
        return self._more.keys() - came, self._fewer.keys() - went, gained, lost

    @cached_property
    def _gained(self) -> set[Atom]:
        return missing_from(self._before, self._after)

    @cached_property
    def _lost(self) -> set[Atom]:
        return missing_from(self._after, self._before)

    @cached_property
    def _is_rewritten(self) -> bool:
        """Whether several statements gave way to others that are more than edits of them."""
        old = new = 0
        for hunk in self._hunks:
            before, after = (list(filter(does_something, lines)) for lines in hunk)
            pairs = zip(before, after, strict=False) if len(before) == len(after) else ()
            edited = sum(any(swaps(was.node, now.node, self._helpers)) for was, now in pairs)
            if all(hunk):
                old, new = old + len(hunk[0]) - edited, new + len(hunk[1]) - edited
        by_hand = ("idiom", "Try"), ("idiom", "close")
        is_now_a_with = ("idiom", "With") in self._more and any(e in self._fewer for e in by_hand)
        return is_now_a_with or (old >= _LINES_OF_A_REWRITE and new > 0)

    @cached_property
    def _turns_a_condition(self) -> bool:
        old = {(line.dump, line.is_negated) for line in self._old}
        return any((line.dump, not line.is_negated) in old for line in self._new)

    def _rearranged(self) -> Iterator[tuple[int | None, str]]:
        """The edits that keep every statement, or the place and kind of every statement."""
        old, new = (
            [e for e in lines if not is_incidental(e.node)] for lines in (self._old, self._new)
        )
        outlines = [[(type(e.node), e.depth) for e in lines] for lines in (old, new)]
        pairs = list(zip(old, new, strict=False))
        negated = [now for was, now in pairs if was.is_negated != now.is_negated]
        if outlines[0] == outlines[1] and all(was.dump == now.dump for was, now in pairs):
            yield from ((now.number, "it turns a condition round") for now in negated)
        elif _as_a_set(old) == _as_a_set(new):
            moved = (now for was, now in pairs if (was.dump, was.depth) != (now.dump, now.depth))
            yield from ((now.number, "it moves a statement") for now in moved)
        elif outlines[0] == outlines[1] and not negated:
            for was, now in pairs:
                yield from (
                    (now.number, text) for text, _ in swaps(was.node, now.node, self._helpers)
                )

    def _in_hunks(self, more: set[Atom], fewer: set[Atom]) -> Iterator[tuple[int | None, str]]:
        for hunk in self._hunks:
            old, new = ([line for line in lines if does_something(line)] for lines in hunk)
            is_early_exit = self._turns_a_condition and all(type(e.node) in _EXITS for e in new)
            if not (hunk[0] or is_early_exit) and any(
                atom in more for line in new for atom in atoms_in(line.node)
            ):
                yield new[0].number, f"it adds `{_as_written(new[0])}`"
            if not hunk[1] and any(atom in fewer for line in old for atom in atoms_in(line.node)):
                yield None, f"it takes out `{_as_written(old[0])}`"
            for was, now in zip(old, new, strict=False) if len(old) == len(new) else ():
                for text, atoms in swaps(was.node, now.node, self._helpers):
                    if any(atom in more or atom in fewer for atom in atoms):
                        yield now.number, text

    def _in_all(self, gained: set[Atom], lost: set[Atom]) -> Iterator[tuple[None, str]]:
        logic = [
            {text for kind, text in each if kind == "idiom"} for each in (self._fewer, self._more)
        ]
        is_negated = "Not" in logic[0] | logic[1] or any(
            e.is_negated for e in (*self._old, *self._new)
        )
        for was, now in (("And", "Or"), ("Or", "And")):
            if (
                was in logic[0]
                and now in logic[1]
                and not (is_negated or any_telling(gained | lost))
            ):
                yield None, f"it changes `{was.lower()}` to `{now.lower()}`"
        if not self._is_rewritten and any_telling(lost):
            yield from ((None, f"it no longer calls `{name}`") for name in self._replaced_by_hand)
        for verb, atoms, others in (
            ("drops", lost, gained),
            ("brings in", gained, lost),
        ):
            for kind, text in sorted(atoms):
                is_moved_bound = kind == "bound" and any(
                    each[1][1:] == text[1:] for each in others if each[0] == kind
                )
                if is_moved_bound:
                    yield None, "it moves the bound of a comparison"
                elif self._is_rewritten:
                    is_replaced = kind in ("number", "operator") and kind in dict(others)
                    is_only_lost = kind in ("text", "name") and not any_telling(others)
                    if verb == "drops" and (
                        is_replaced or is_only_lost or kind in ("exception", "number")
                    ):
                        yield None, f"it drops `{text}`"
                elif kind in VALUES or (kind in ("name", "bound") and not any_telling(others)):
                    yield None, f"it {verb} " + ("a comparison" if kind == "bound" else f"`{text}`")


def _as_written(line: Line) -> str:
    text = shown(line.node)
    return "{} not ({})".format(*text.split(" ", 1)) if line.is_negated else text


def _is_plain(value: ast.expr) -> bool:
    return isinstance(value, ast.Constant | ast.Name) or not children(value)


def _as_a_set(lines: list[Line]) -> Counter[tuple[str, bool]]:
    return Counter((line.dump, line.is_negated) for line in lines)
