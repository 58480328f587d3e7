"""The search for one part's witness: vary, shrink, confirm."""

import ast
import math
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from itertools import islice, product

from truepass.core.personal_data import PersonalData
from truepass.core.redaction import Redactor
from truepass.core.text import around_the_difference
from truepass.frameworks.parts import ChangedPart, Clues, Edit
from truepass.frameworks.pytest.events import CallOutcome
from truepass.frameworks.pytest.inside.programs.results import RESULT
from truepass.frameworks.pytest.mutation.source import Source
from truepass.frameworks.pytest.parts.normal_form import names_in
from truepass.frameworks.pytest.parts.special_cases import computed_special_cases
from truepass.frameworks.pytest.suite import PytestSuite
from truepass.frameworks.pytest.syntax import parse
from truepass.frameworks.pytest.witnesses.evaluator import (
    Evaluator,
    EvaluatorLostError,
    evaluator,
    run_on_each,
)
from truepass.frameworks.pytest.witnesses.material import Material
from truepass.frameworks.pytest.witnesses.neighbours import TAKEN, lone_input
from truepass.frameworks.pytest.witnesses.saved_test import as_a_program, bodies_of_a_test
from truepass.frameworks.pytest.witnesses.varying import size, smaller
from truepass.records.audit import Remark, Search, Witness

_BATCH, _BATCHES_A_SECOND, _MORE_TIME = 50, 40, 2
_LONGEST_SHOWN, _LONGEST_VALUE = 400, 120
_SHRINKING_ROUNDS, _SHRINKING_SECONDS = 60, 1.5
_MOST_CONFIRMED, _REPEATS = 4, 10

Outcomes = tuple[CallOutcome | None, ...]


@dataclass
class WitnessSearch:
    part: ChangedPart
    old: PytestSuite
    """If it is `new`, the part's undo alone makes the old version."""
    new: PytestSuite
    clues: Clues
    tried: set[str] = field(default_factory=set)
    """The programs that ran the part on both versions."""
    differs_on: str | None = None
    """One that is confirmed. It is no witness if its results hold the time."""

    def run(self) -> Search:
        path, witness = self.part.record.path, None
        if not (tree := parse(self.new.tree.project / path)) or not self.part.undo.get(path):
            return Search(0)
        undone = Source.decode(self.part.undo[path] or b"").parse()
        self._material = material = Material(
            self.part, self.old, self.new, self.clues, undone, tree
        )
        self._tree, self._was, self._now = tree, material.was, material.now
        self._spent_views: set[str] = set()
        if self.clues.is_proven:
            return Search(0, written_to_test=self._special_case())
        if seeds := material.seeds():
            with ExitStack() as stack, suppress(EvaluatorLostError):
                was = (self.old, {}) if self.clues.needs_others else (self.new, self.part.undo)
                self._pair = [self._start(stack, *was), self._start(stack, self.new, {})]
                found = map(self._confirmed, islice(self._differing(seeds), _MOST_CONFIRMED))
                witness = next(filter(None, found), None)
        return Search(len(self.tried), witness, differs_on=self.differs_on)

    def _special_case(self) -> Remark | None:
        """A new branch with a fixed answer, which one call of the tests takes and no near one."""
        if not (self._was and (direct := self._now)):
            return None
        firsts = (next(direct.as_recorded([call]), "") for call in self.clues.calls)
        calls, path = sorted(set(filter(None, firsts))), self.part.record.path
        source = Source.decode((self.new.tree.project / path).read_bytes())
        found = computed_special_cases(direct.function, self._was.function)
        for test, answer in islice(found, _MOST_CONFIRMED if calls else 0):
            edit = {path: source.replaced(source.span(answer), f" {TAKEN}").encode(source.encoding)}
            with ExitStack() as stack, suppress(EvaluatorLostError):
                if call := lone_input(self._start(stack, self.new, edit).run, calls, test, answer):
                    fits = f"it gives a fixed answer that fits `{call.splitlines()[-1]}`"
                    text = f"{fits}, the test's own input, and not its near neighbours"
                    return Remark(test.lineno, text)
        return None

    def _is_poor(self, program: str, pair: Outcomes) -> bool:
        """A new exception may only refuse nonsense, a private function may never get such a call,
        and a constant's value is the diff again."""
        name = self._now.function.name if self._now else ""
        is_inside = self._material.is_private and f"{name}(" in program
        return is_inside or program.isidentifier() or _raises(pair[1:]) > _raises(pair[:1])

    def _start(self, stack: ExitStack, suite: PytestSuite, edit: Edit, turn: int = 0) -> Evaluator:
        path, seed = self.part.record.path, self.clues.seed + turn
        started = evaluator(suite.workspace, path, edit, seed, suite.cancelled, turn=turn)
        return stack.enter_context(started)

    def _differing(self, seeds: list[str]) -> Iterator[str]:
        """Shrunk. Programs that take new steps are varied further, the more if few others do."""
        varier, dice = self._material.varier(), self._material.dice
        batch, deadline = seeds, None
        corpus: dict[str, set[int]] = {}
        seen: set[tuple[int, int]] = set()
        poor: list[tuple[str, Outcomes]] = []
        sent, body = set(seeds), set(self.part.body)
        for _ in range(1 + int(_BATCHES_A_SECOND * self.clues.seconds)):
            ran = {p: pair for p, pair in self._run(batch).items() if self._runs_the_part(pair)}
            for program, pair in ran.items():
                steps = {(at, step) for at, e in enumerate(pair) if e for step in e.steps}
                if not steps <= seen or (batch is seeds and not _raises(pair[1:])):
                    corpus[program] = {step for at, step in steps if at and step % 2**20 in body}
                    seen |= steps
            self.tried.update(ran)
            differing = [each for each in ran.items() if self._differ(each[1])]
            found = [each for each in differing or self._closer_looks(ran) if self._counts(each[1])]
            poor += [each for each in found if self._is_poor(*each)]
            if found := [each for each in found if not self._is_poor(*each)]:
                # If the smallest needs state from an earlier program, the first may set it.
                yield from dict.fromkeys([self._shrunk(*min(found, key=_rank)), found[0][0]])
            deadline = deadline or time.monotonic() + self.clues.seconds
            # A slow or busy machine must not make a pass easier.
            is_short = len(self.tried) < self.clues.least_inputs and not poor
            more = self.clues.seconds * (_MORE_TIME if is_short else -0.5 * bool(poor))
            if not corpus or time.monotonic() > deadline + more:
                break
            chosen = dice.choices(list(corpus), _weights(corpus, self.part.record.lines), k=_BATCH)
            varied = (varier.varied(each, dice.choice(chosen)) for each in chosen)
            sent.update(batch := [each for each in dict.fromkeys(varied) if each not in sent])
        for program, pair in sorted(poor, key=_rank)[:1]:
            if not program.isidentifier():
                yield self._shrunk(program, pair)
            elif all(each and _is_a_short_literal(each.shown) for each in pair):
                yield program

    def _run(self, programs: list[str]) -> dict[str, Outcomes]:
        """Those that differ run again, held to the annotations."""
        ran = dict(zip(programs, run_on_each(self._pair, programs, is_checked=False), strict=True))
        if again := [each for each in programs if self._differ(ran[each])]:
            ran.update(zip(again, run_on_each(self._pair, again), strict=True))
        return ran

    def _closer_looks(self, ran: dict[str, Outcomes]) -> list[tuple[str, Outcomes]]:
        """Where two results look alike and differ inside, programs that end on what differs.

        Each such place is tried in one batch only, since it may hold a time or an address.
        """
        looks: dict[str, str] = {}
        for program, (old, new) in ran.items():
            if old and new and old.views != new.views:
                # Between the whole versions, any other part may have set a variable.
                own = (
                    e for e in new.views.items() if RESULT in e[0] or not self.clues.needs_others
                )
                for view, now in own:
                    place = re.sub(r"\d+", "", view)
                    if place not in self._spent_views and self._differ_in(
                        old.views.get(view, now), now
                    ):
                        looks[_ending_on(view, program)] = place
                        break
        self._spent_views.update(looks.values())
        programs = sorted(looks, key=size)
        first, second = self._run(programs), self._run(programs)
        return [
            each
            for each in first.items()
            if self._differ(each[1]) and _keys(each[1]) == _keys(second[each[0]])
        ]

    def _differ_in(self, old: str, new: str) -> bool:
        """A refactoring may keep the same things in another kind of container."""
        kinds = {each[:1] if each[:1] in "[({<" else "" for each in (old, new)}
        return old != new and (len(kinds) == 1 or self.clues.is_untested)

    def _counts(self, pair: Outcomes) -> bool:
        lines, new = self.clues.through, pair[1]
        is_through = not lines or bool(new and any(step % 2**20 in lines for step in new.steps))
        return is_through and self._runs_the_part(pair)

    def _runs_the_part(self, pair: Outcomes) -> bool:
        body, (old, new) = set(self.part.body if self.part.function else ()), pair
        return bool(old and new and (not body or any(step % 2**20 in body for step in new.steps)))

    def _differ(self, pair: Outcomes) -> bool:
        old, new = pair
        if not (old and new) or (old.raised and new.raised):
            return False
        if old.key == new.key:
            return bool(set(new.warned) - set(old.warned))
        is_reordered = sorted(old.key) == sorted(new.key)
        return not ((is_reordered and self._uses_sets()) or _are_close(old.shown, new.shown))

    def _uses_sets(self) -> bool:
        nodes = (
            node for each in (self._was, self._now) if each for node in ast.walk(each.function)
        )
        return any(
            isinstance(node, ast.Set | ast.SetComp)
            or getattr(node, "id", "") in ("set", "frozenset")
            for node in nodes
        )

    def _shrunk(self, program: str, pair: Outcomes) -> str:
        deadline = time.monotonic() + _SHRINKING_SECONDS
        waiting = smaller(program)
        for _ in range(_SHRINKING_ROUNDS):
            if not waiting or time.monotonic() > deadline:
                break
            batch, waiting = waiting[:_BATCH], waiting[_BATCH:]
            ran = zip(batch, run_on_each(self._pair, batch, is_checked=False), strict=True)
            for other in (each for each, found in ran if self._differ(found)):
                [found] = run_on_each(self._pair, [other])
                if self._differ(found) and self._counts(found) and _raises(found) <= _raises(pair):
                    program, pair, waiting = other, found, smaller(other)
                    break
        return program

    def _confirmed(self, program: str) -> Witness | None:
        """It must come out the same every time, in new processes, on the whole versions.

        The search saw other values if an earlier program left state, such as a language.
        """
        with ExitStack() as stack:
            undo = self.part.undo if self.old is self.new else {}
            sides: list[tuple[PytestSuite, Edit]] = [(self.old, undo), (self.new, {})]
            versions = product((1, 2), sides)
            fresh = [self._start(stack, suite, edit, turn) for turn, (suite, edit) in versions]
            # Where the first run leaves state, the later ones may differ, and so it is no witness.
            repeats = run_on_each(fresh, [program] * _REPEATS)
            keys = set(map(_keys, repeats))
            old, new = repeats[0][:2]
            if not (old and new and self._differ((old, new))) or keys != {(old.key, new.key) * 2}:
                return None
            # Else the difference may be the one that the part's tested edits make.
            if self.clues.is_one_edit and _keys(self._run([program])[program]) != (
                old.key,
                new.key,
            ):
                return None
            self.differs_on = program
            [later] = run_on_each([self._start(stack, *each, 3) for each in sides], [program])
            has_the_year = (year := time.strftime("%Y")) in old.shown + new.shown
            is_lasting = _keys(later) == (old.key, new.key)
            # Masked, such a call would no longer be true.
            is_masked = self.clues.holds_a_secret(program)
            if is_masked or not is_lasting or (has_the_year and year not in program):
                return None
            bodies = list(bodies_of_a_test(program, new, self._pair[1].module, self._tree))
            checks = run_on_each(fresh[:2], list(map(as_a_program, bodies)))
        passes = ([bool(each and not each.raised) for each in row] for row in checks)
        test = next(
            (body for body, row in zip(bodies, passes, strict=True) if row == [False, True]), None
        )
        shown = [
            old.shown,
            new.shown + f", and warns {', '.join(new.warned)}" * (old.key == new.key),
        ]
        # What the call spells out is the project's own, or made up.
        masking = Redactor(
            None if PersonalData().find(program.encode(errors="replace")) else PersonalData()
        )
        before, after = map(masking.mask_personal_data, shown)
        is_whole = [before, after] == shown and not self.clues.holds_a_secret(test or "")
        values = around_the_difference(before, after, _LONGEST_SHOWN)
        return Witness(program, *values, test if is_whole else None)


def _weights(corpus: dict[str, set[int]], changed: Sequence[int]) -> list[float]:
    """By the rarest of the part's steps that each takes, those on a changed line above all.

    Short programs run faster, and change more.
    """
    takers = Counter(step for steps in corpus.values() for step in steps)
    worth = {step: (4 if step % 2**20 in changed else 1) / many for step, many in takers.items()}
    best = (max(map(worth.__getitem__, each), default=1) for each in corpus.values())
    return [most / (100 + len(each)) for each, most in zip(corpus, best, strict=True)]


def _ending_on(view: str, program: str) -> str:
    *steps, last = map(ast.unparse, ast.parse(program).body)
    ending = [view.replace(RESULT, f"({last})")] if RESULT in view else [last, view]
    return ast.unparse(ast.parse("\n".join([*steps, *ending])))


def _are_close(old: str, new: str) -> bool:
    """Keys round their floats, and so can part two that lie on either side of a half."""
    before, after = (re.split(r"(\d+\.\d+(?:e[-+]\d+)?)", each) for each in (old, new))
    pairs = zip(map(float, before[1::2]), map(float, after[1::2]), strict=False)
    are_near = all(math.isclose(*pair, rel_tol=1e-12, abs_tol=1e-12) for pair in pairs)
    return old != new and before[::2] == after[::2] and are_near


def _keys(outcomes: Outcomes) -> tuple[str | None, ...]:
    return tuple(each.key if each else None for each in outcomes)


def _rank(found: tuple[str, Outcomes]) -> tuple[object, ...]:
    """Two results say more than a result and an exception."""
    return _raises(found[1]), size(found[0])


def _raises(pair: Outcomes) -> bool:
    return any(each and each.raised for each in pair)


def _is_a_short_literal(text: str) -> bool:
    """Any other value, such as a pattern, may look different and do the same."""
    with suppress(SyntaxError, ValueError):
        return len(text) <= _LONGEST_VALUE and not names_in(ast.parse(text))
    return False
