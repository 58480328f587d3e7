"""The search for one part's witness: vary, shrink, confirm."""

import ast
import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import islice, product
from pathlib import Path
from random import Random

from truepass.core.text import around_the_difference
from truepass.frameworks.parts import ChangedPart, Clues, Edit
from truepass.frameworks.pytest.events import CallOutcome
from truepass.frameworks.pytest.inside.instrument import functions_in, names_bound_in
from truepass.frameworks.pytest.mutation.source import Source
from truepass.frameworks.pytest.parts.normal_form import names_in
from truepass.frameworks.pytest.parts.special_cases import computed_special_cases
from truepass.frameworks.pytest.suite import PytestSuite
from truepass.frameworks.pytest.syntax import parse
from truepass.frameworks.pytest.witnesses.calls import DirectCalls
from truepass.frameworks.pytest.witnesses.evaluator import (
    Evaluator,
    EvaluatorLostError,
    evaluator,
    run_on_each,
)
from truepass.frameworks.pytest.witnesses.from_tests import programs_in
from truepass.frameworks.pytest.witnesses.neighbours import TAKEN, lone_input
from truepass.frameworks.pytest.witnesses.patterns import matching
from truepass.frameworks.pytest.witnesses.saved_test import as_a_program, bodies_of_a_test
from truepass.frameworks.pytest.witnesses.varying import Varier, constants_in, size, smaller
from truepass.records.audit import Remark, Search, Witness
from truepass.records.ids import file_of

_BATCH, _BATCHES_A_SECOND = 50, 20
_MOST_USERS, _MOST_FILES = 3, 5
_LONGEST_SHOWN, _LONGEST_VALUE = 400, 120
_MOST_TESTS, _MOST_SEEDS, _LONGEST_PROGRAM = 15, 200, 2000
_SHRINKING_ROUNDS, _SHRINKING_SECONDS = 60, 1.5
_MOST_CONFIRMED, _REPEATS = 3, 10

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
        self._tree, self._undone = tree, Source.decode(self.part.undo[path] or b"").parse()
        self._was, self._now = (
            DirectCalls.of(each, self.part.function, self.part.record.line)
            for each in (self._undone, tree)
        )
        if self.clues.is_proven:
            return Search(0, written_to_test=self._special_case())
        self._dice = Random(self.clues.seed)
        self._varier = Varier(self._dice, self._constants())
        seeds = [each for each in self._seeds() if _is_a_program(each)]
        if seeds := list(dict.fromkeys(seeds))[:_MOST_SEEDS]:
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

    def _seeds(self) -> Iterator[str]:
        calls, tests, is_untested, *_ = self.clues
        direct = self._now
        # Such a function may rely on its callers, so only they can show it to have changed.
        if direct and (is_untested or not (self._is_private or self.clues.needs_others)):
            yield from islice(direct.as_recorded(calls, may_guess=is_untested), _MOST_SEEDS // 2)
            yield from direct.as_declared(may_guess=is_untested and not calls)
        if is_untested and not direct and (name := self.part.record.name).isidentifier():
            yield from self._uses_of(name)
        functions = list(dict.fromkeys(test.partition("[")[0] for test in tests))
        with_conftests, taken = cache(self._with_conftests), set(names_bound_in(self._tree))
        for test in functions[:_MOST_TESTS]:
            yield from programs_in(
                with_conftests(file_of(test)), ".".join(test.split("::")[1:]), taken
            )

    @cached_property
    def _is_private(self) -> bool:
        """By its name, or by its module's where no package hands it on."""
        path, top = Path(self.part.record.path), (self.part.function or "").partition(".")[0]
        if not self._now or self._now.is_private:
            return bool(self._now)
        inits = (parse(self.new.tree.project / each / "__init__.py") for each in path.parents)
        is_hidden = any(re.match("_[^_]", each) for each in path.parts)
        return is_hidden and names_in(*filter(None, inits)).isdisjoint((top, "*"))

    def _is_poor(self, program: str, pair: Outcomes) -> bool:
        """A new exception may only refuse nonsense, a private function may never get such a call,
        and a constant's value is the diff again."""
        name = self._now.function.name if self._now else ""
        is_inside = self._is_private and f"{name}(" in program
        return is_inside or program.isidentifier() or _raises(pair[1:]) > _raises(pair[:1])

    def _uses_of(self, constant: str) -> Iterator[str]:
        """As a table, as a pattern, through the functions that name it, and as it is."""
        changed = constants_in([self._undone]) ^ constants_in([self._tree])
        keys = sorted(changed, key=repr)[:_BATCH]
        yield from (f"{constant}.get({each!r})" for each in keys)
        yield from (f"bool({constant}.fullmatch({each!r}))" for each in matching(keys, self._dice))
        users = (each for each in functions_in(self._tree) if constant in names_in(each[1]))
        for name, function in islice(users, _MOST_USERS):
            yield from DirectCalls(self._tree, name, function).as_declared(may_guess=True)
        yield constant

    def _with_conftests(self, file: str) -> ast.Module:
        files = [*(folder / "conftest.py" for folder in reversed(Path(file).parents)), Path(file)]
        trees = (parse(self.new.tree.project / each) for each in files)
        return ast.Module([each for tree in trees if tree for each in tree.body], [])

    def _start(self, stack: ExitStack, suite: PytestSuite, edit: Edit, turn: int = 0) -> Evaluator:
        path, seed = self.part.record.path, self.clues.seed + turn
        started = evaluator(suite.workspace, path, edit, seed, suite.cancelled, turn=turn)
        return stack.enter_context(started)

    def _differing(self, seeds: list[str]) -> Iterator[str]:
        """Shrunk. Programs that reach new lines are varied further, the more if few others do."""
        batch, deadline = seeds, None
        corpus: dict[str, set[int]] = {}
        seen: set[tuple[int, int]] = set()
        poor: list[tuple[str, Outcomes]] = []
        for _ in range(1 + int(_BATCHES_A_SECOND * self.clues.seconds)):
            found = list[tuple[str, Outcomes]]()
            for program, pair in zip(batch, run_on_each(self._pair, batch), strict=True):
                old, new = pair
                if not (old and new and self._runs_the_part(new)):
                    continue
                self.tried.add(program)
                steps = {(at, step) for at, each in enumerate((old, new)) for step in each.steps}
                if not steps <= seen or (batch is seeds and not new.raised):
                    corpus[program] = {e for e in new.steps if e % 2**20 in self.part.body}
                    seen |= steps
                if self._differ(pair):
                    (poor if self._is_poor(program, pair) else found).append((program, pair))
            if found:
                # If the smallest needs state from an earlier program, the first may set it.
                yield from dict.fromkeys([self._shrunk(*min(found, key=_rank)), found[0][0]])
            deadline = deadline or time.monotonic() + self.clues.seconds
            if not corpus or time.monotonic() > deadline - bool(poor) * self.clues.seconds / 2:
                break
            chosen = self._dice.choices(list(corpus), _weights(corpus), k=_BATCH)
            varied = (self._varier.varied(each, self._dice.choice(chosen)) for each in chosen)
            batch = [each for each in dict.fromkeys(varied) if each not in self.tried]
        for program, pair in sorted(poor, key=_rank)[:1]:
            if not program.isidentifier():
                yield self._shrunk(program, pair)
            elif all(each and _is_a_short_literal(each.shown) for each in pair):
                yield program

    def _runs_the_part(self, outcome: CallOutcome) -> bool:
        body = set(self.part.body if self.part.function else ())
        return not body or any(step % 2**20 in body for step in outcome.steps)

    def _constants(self) -> list[object]:
        """Those of the function and of the constants that it names, on both sides."""
        sides = []
        for tree, direct in ((self._undone, self._was), (self._tree, self._now)):
            used = names_in(direct.function) if direct else {self.part.record.name}
            assigned = (s for s in tree.body if isinstance(s, ast.Assign | ast.AnnAssign))
            nodes: list[ast.stmt] = [each for each in assigned if names_in(each) & used]
            body = direct.function.body if direct else []
            sides.append(
                constants_in(nodes + body[bool(direct and ast.get_docstring(direct.function)) :])
            )
        changed, others = (
            sorted(e, key=repr) for e in (sides[0] ^ sides[1], self._in_other_parts())
        )
        own = sorted(sides[0] | sides[1], key=repr)
        texts = matching([*changed, *others, *own], self._dice)
        return [*own, *changed * 3, *others[:_BATCH], *texts]

    def _in_other_parts(self) -> set[object]:
        """The constants that the change adds to its files or takes from them."""
        files = self.new.workspace.setup.watched[:_MOST_FILES] if self.old is not self.new else ()
        before, after = (
            constants_in(filter(None, (parse(suite.tree.project / file) for file in files)))
            for suite in (self.old, self.new)
        )
        return {each for each in before ^ after if len(str(each)) < _LONGEST_VALUE}

    def _differ(self, pair: Outcomes) -> bool:
        old, new = pair
        if not (old and new) or old.key == new.key or (old.raised and new.raised):
            return False
        is_reordered = sorted(old.key) == sorted(new.key)
        return not (is_reordered and self._uses_sets())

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
            for other, found in zip(batch, run_on_each(self._pair, batch), strict=True):
                if self._differ(found) and _raises(found) <= _raises(pair):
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
            keys = {tuple(each and each.key for each in row) for row in repeats}
            old, new = repeats[0][:2]
            if not (old and new and self._differ((old, new))) or keys != {(old.key, new.key) * 2}:
                return None
            self.differs_on = program
            [later] = run_on_each([self._start(stack, *each, 3) for each in sides], [program])
            has_the_year = (year := time.strftime("%Y")) in old.shown + new.shown
            is_lasting = [each and each.key for each in later] == [old.key, new.key]
            if not is_lasting or (has_the_year and year not in program):
                return None
            bodies = list(bodies_of_a_test(program, new, self._pair[1].module, self._tree))
            checks = run_on_each(fresh[:2], list(map(as_a_program, bodies)))
        passes = ([bool(each and not each.raised) for each in row] for row in checks)
        test = next(
            (body for body, row in zip(bodies, passes, strict=True) if row == [False, True]), None
        )
        return Witness(program, *around_the_difference(old.shown, new.shown, _LONGEST_SHOWN), test)


def _weights(corpus: dict[str, set[int]]) -> list[float]:
    """By the rarest of the part's steps that each takes. Short ones run faster, and change more."""
    takers = Counter(step for steps in corpus.values() for step in steps)
    rarest = (min((takers[step] for step in each), default=1) for each in corpus.values())
    return [1 / (many * (100 + len(each))) for each, many in zip(corpus, rarest, strict=True)]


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


def _is_a_program(text: str) -> bool:
    try:
        return len(text) <= _LONGEST_PROGRAM and isinstance(ast.parse(text).body[-1], ast.Expr)
    except (SyntaxError, ValueError):
        return False
