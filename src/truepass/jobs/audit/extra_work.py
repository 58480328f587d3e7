"""What an audit does after comparing the two versions, within its budget: it edits the new code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from pathlib import Path
from threading import Event, Timer

from msgspec.structs import replace as changed

from truepass.frameworks.interface import CancelledError, Runner
from truepass.frameworks.parts import ChangedPart, Clues
from truepass.jobs.audit.edited_runs import EditedRuns
from truepass.jobs.audit.examination import Examination
from truepass.jobs.audit.first_runs import FirstRuns
from truepass.jobs.audit.lost_guards import NotTracedError, find_lost_guards
from truepass.jobs.audit.reach import Reach
from truepass.jobs.audit.trials import Pair
from truepass.jobs.audit.weakening import OldTests
from truepass.records.audit import AuditRecord, Label, Part, PartKind, PartStatus, Search, label
from truepass.records.audit.statuses import (
    Effective,
    assess,
    effective_tests,
    proof_of,
    survivors,
    undo_noticed_by,
)

_SECONDS_TO_SEARCH, _LEAST_SECONDS = 10, 0.5
"""The first is shared by the parts of one status."""
_MOST_SECONDS = {PartStatus.UNTESTED: 5, PartStatus.PRESERVED: 4, PartStatus.PROVEN: 2}
_INPUTS_A_SECOND = 750
_SEED = 0
"""So that two audits of one change try the same inputs."""


@dataclass
class ExtraWork:
    pair: Pair
    first: FirstRuns
    reach: Reach
    runner: Runner
    workers: Sequence[str | None]
    scratch: Path
    cancelled: Event
    holds_a_secret: Callable[[str], bool]

    def run(
        self,
        record: AuditRecord,
        parts: list[ChangedPart] | None,
        old_tests: list[OldTests],
        budget: float,
    ) -> AuditRecord:
        """Returns the record with its parts, and with the passing tests that it lost."""
        has_work = any(not (each.record.inert or each.record.outside) for each in parts or ())
        has_work = has_work or any(each.suspects for each in old_tests)
        ids = [self.workers[0], *self.workers[2:]] if has_work and self.workers[0] else []
        trees = (self.pair.fixed.tree.twin(self.scratch) for _ in ids)
        suites = [self.pair.fixed, *map(self.runner.suite, trees, repeat(self.cancelled), ids)]
        flaky = {trial.id for trial in record.trials if label(trial) is Label.FLAKY}
        flaky -= effective_tests(record).keys()
        passing = {t: result for t, result in self.first.fixed.passing.items() if t not in flaky}
        first, framework = self.first, self.pair.framework
        runs = EditedRuns(
            suites, passing, first.arguments, first.seed, framework, self.runner, self.cancelled
        )
        timer = Timer(budget, self.cancelled.set)
        timer.start()
        try:
            if parts is not None:
                record = self._with_parts(record, parts, runs)
            for each in old_tests:
                record = self._with_lost_guards(record, each, runs)
        finally:
            timer.cancel()
        return record

    def _with_parts(
        self, record: AuditRecord, parts: list[ChangedPart], runs: EditedRuns
    ) -> AuditRecord:
        self.pair.progress.stage("Undoing and breaking each part of the change")
        effective = effective_tests(record)
        # Their reruns were without the rest of the suite.
        rerun = [trial.id for trial in record.trials if trial.fixed.reruns]
        runs.note_passes((t for t, trial in effective.items() if not trial.needs_others), rerun)
        reach = replace(self.reach, passing=runs.passing)
        examination = Examination(self.runner, runs, reach, effective, self.first.buggy)
        examined = examination.examine(parts)
        asked = [_question(each, effective) for each in examined]
        shares = {kind: _SECONDS_TO_SEARCH / asked.count(kind) for kind in asked}

        def search(at: int) -> Part:
            if not (kind := asked[at]):
                return examined[at]
            seconds = min(max(shares[kind], _LEAST_SECONDS), _MOST_SECONDS[kind])
            return self._searched(examination, parts[at], examined[at], kind, seconds)

        return changed(record, parts=tuple(runs.each(search, range(len(parts)))))

    def _searched(
        self,
        examination: Examination,
        part: ChangedPart,
        record: Part,
        status: PartStatus,
        seconds: float,
    ) -> Part:
        """A part that no test needs gets a search for an input that tells old from new.

        A proven one is tried on the near neighbours of its tests' inputs, and edit by edit.
        """
        is_proven, needs_others = status is PartStatus.PROVEN, bool(undo_noticed_by(record))
        calls = self.reach.traced.calls.get((record.path, part.function or ""), ())
        tests, is_untested = examination.reach.unlike_first(part), status is PartStatus.UNTESTED
        try:
            clues = Clues(calls, tests, is_untested, _SEED, is_proven, needs_others, seconds)
            clues = clues._replace(
                entries=self.reach.traced.entries_to(part), holds_a_secret=self.holds_a_secret
            )
            if status is PartStatus.PRESERVED:
                clues = clues._replace(least_inputs=int(_INPUTS_A_SECOND * seconds))
            found = self._search(part, clues)
            if is_proven and found and not found.written_to_test:
                record = changed(record, search=self._search_its_edits(part, record, clues))
        except CancelledError:
            return changed(record, cut_short=not is_untested)
        if is_proven:
            return changed(record, written_to_test=found.written_to_test if found else None)
        return changed(record, search=found)

    def _search(self, part: ChangedPart, clues: Clues) -> Search | None:
        return self.runner.search(part, self.pair.buggy, self.pair.fixed, clues)

    def _search_its_edits(self, part: ChangedPart, record: Part, clues: Clues) -> Search | None:
        """Beside the edit that a test needs, others that none notices or runs may hide."""
        missed, clues = survivors(record.attempts), clues._replace(is_proven=False)
        searches = [
            (each.fault.line, replace(part, undo=each.edit), clues._replace(is_one_edit=True))
            for each in part.hunks
            if each.fault in missed
        ]
        if record.not_run:
            searches.append((record.not_run[0], part, clues._replace(through=record.not_run)))
        seconds = max(clues.seconds / max(len(searches), 1), _LEAST_SECONDS)
        for line, undone, own in searches:
            found = self._search(undone, own._replace(needs_others=False, seconds=seconds))
            if found and found.differs_on:
                return changed(found, line=line)
        return None

    def _with_lost_guards(
        self, record: AuditRecord, old: OldTests, runs: EditedRuns
    ) -> AuditRecord:
        known = {test.id for test in record.weakened}
        if not (suspects := [test for test in old.suspects if test.id not in known]):
            return record
        self.pair.progress.stage("Looking for what the removed and edited tests guarded")
        difference, is_source = self.pair.difference, self.pair.framework.is_source
        sources = [f for f, role in difference.fixed.roles.items() if role.is_code and is_source(f)]
        old_runs = replace(runs, suites=[old.suite], passing=old.run.passing)
        if not self.pair.is_isolated:
            # The old tests have the worker id of one of the new ones' suites.
            runs.at_once = 1
        try:
            lost = find_lost_guards(
                suspects, old_runs, runs, self.runner, sources, difference.tests
            )
        except CancelledError:
            unjudged = (*record.guards_cut_short, *(test.id for test in suspects))
            return changed(record, guards_cut_short=unjudged)
        except NotTracedError:
            unseen = ((test.id, "truepass cannot see which lines it runs") for test in suspects)
            return changed(record, guards_not_run=(*record.guards_not_run, *unseen))
        return changed(record, weakened=(*record.weakened, *lost))


def _question(record: Part, effective: Effective) -> PartStatus | None:
    """The status that a search could overturn or explain, if there is one."""
    status = assess(record, effective).status
    if proof_of(record, effective) and not record.written_to_test:
        # Even if one of its edits is untested, since a witness says more.
        status = PartStatus.PROVEN
    # A new method may take the place of an inherited one.
    may_override = "." in record.name and status is PartStatus.UNTESTED
    if record.kind is not PartKind.MODIFIED and not (may_override and record.lines):
        return None
    if record.cut_short or status not in _MOST_SECONDS:
        return None
    # Between the whole versions, a difference may be the one that a test of another part proves.
    is_unclear = effective and undo_noticed_by(record) and status is not PartStatus.PROVEN
    return None if is_unclear else status
