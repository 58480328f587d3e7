"""Looks for an input that tells a survivor from the original, and so shows it not equivalent."""

from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from pathlib import Path
from threading import Event, Timer

from msgspec.structs import replace

from truepass.core.spool import Spool
from truepass.evidence.writer import secret_test
from truepass.frameworks.interface import CancelledError, Selection, Traced
from truepass.frameworks.parts import ChangedPart, Clues
from truepass.frameworks.pytest.inside.instrument import functions_in
from truepass.frameworks.pytest.mutation.working_copy import MutationTarget
from truepass.frameworks.pytest.suite import PytestSuite
from truepass.frameworks.pytest.witnesses.search import WitnessSearch
from truepass.frameworks.pytest.workspace import Workspace
from truepass.frameworks.tree import Tree
from truepass.jobs.mutate.targets import Targets
from truepass.records.audit import Part, PartKind
from truepass.records.mutate.ranking import rank
from truepass.records.mutate.record import MutantWitness, RecordedMutant
from truepass.records.mutate.statuses import MutantStatus
from truepass.records.sandbox import Level

LEAST_SECONDS, _SHARE_OF_THE_RUN = 3, 0.1
_MOST_SURVIVORS = 36
_SECONDS_TO_VARY = 0.3


@dataclass
class SurvivorSearch:
    targets: Targets
    subject: MutationTarget
    tree: Tree
    scratch: Path

    def add_witnesses(self, mutants: Spool[RecordedMutant], elapsed: float, at_once: int) -> None:
        """Takes the survivors in the order of a report, for a share of the `elapsed` seconds."""
        ranked = ((at, mutants[at]) for at in chain(*rank(mutants, MutantStatus.SURVIVED)))
        self._chosen = dict(islice((each for each in ranked if not each[1].minor), _MOST_SURVIVORS))
        # These levels leave the machine's Unix sockets in reach of the inputs that we make up.
        if not self._chosen or self.subject.setup.level in (Level.NONE, Level.LANDLOCK):
            return
        self._holds_a_secret = secret_test(self.tree.project, self.subject.setup.settings.allow_env)
        self._parse = cache(lambda path: self.targets.sources[path].parse())
        self._workspace = Workspace(self.tree.twin(self.scratch), self.subject.setup)
        seconds = max(LEAST_SECONDS, _SHARE_OF_THE_RUN * elapsed)
        with ThreadPoolExecutor(at_once) as pool, _set_after(seconds) as self._spent:
            self._parts = {at: self._as_a_change(at) for at in self._chosen}
            self._traced = self._run_their_tests(seconds / 2)
            for at, witness in zip(self._chosen, pool.map(self._search, self._chosen), strict=True):
                mutants[at] = replace(self._chosen[at], witness=witness)

    def _as_a_change(self, at: int) -> ChangedPart:
        """One that is undone by making the mutant."""
        mutant, place = self.targets.mutants[at], self._chosen[at].location
        source, lines = (
            self.targets.sources[mutant.path],
            range(place.start.line, place.end.line + 1),
        )
        text = source.replaced(mutant.edit.span, mutant.edit.replacement)
        record = Part(mutant.path, mutant.id, lines[0], PartKind.MODIFIED, lines=tuple(lines))
        undo = {mutant.path: text.encode(source.encoding)}
        for name, function in functions_in(self._parse(mutant.path)):
            if lines[0] in (body := range(function.lineno, function.end_lineno + 1)):
                return ChangedPart(record, undo, function=name, body=tuple(body))
        return ChangedPart(record, undo)

    def _run_their_tests(self, seconds: float) -> Traced:
        """To see the arguments that they pass. A run that is cut short would not tidy a service."""
        trace: dict[str, list[str]] = defaultdict(list)
        for part in self._parts.values():
            trace[part.record.path] += filter(None, [part.function])
        tests = list({test: 0 for each in self._chosen.values() for test in each.ran_by})
        selection = Selection(self.subject.arguments, only=tests, explained=(), trace=trace)
        with suppress(CancelledError), _set_after(seconds) as spent:
            if any(trace.values()) and not self.subject.setup.reaches_outside:
                return PytestSuite(self._workspace, spent).run(selection, seed=0).traced
        return Traced()

    def _search(self, at: int) -> MutantWitness | None:
        part, suite = self._parts[at], PytestSuite(self._workspace, self._spent)
        calls = self._traced.calls.get((part.record.path, part.function or ""), ())
        clues = Clues(calls, self._chosen[at].ran_by, False, seed=0, seconds=_SECONDS_TO_VARY)
        clues = clues._replace(
            entries=self._traced.entries_to(part), holds_a_secret=self._holds_a_secret
        )
        with suppress(CancelledError, SyntaxError, ValueError, RecursionError):
            search = WitnessSearch(part, suite, suite, clues)
            if found := not self._spent.is_set() and search.run().witness:
                return MutantWitness(found.call, before=found.after, after=found.before)
        return None


@contextmanager
def _set_after(seconds: float) -> Iterator[Event]:
    """It is also set on the way out, so that an interruption stops whoever waits on it."""
    timer = Timer(seconds, (spent := Event()).set)
    timer.start()
    try:
        yield spent
    finally:
        timer.cancel()
        spent.set()
