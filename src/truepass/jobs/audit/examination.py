"""Undoes and breaks each part of a change, until the judge has what it needs for a status."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace as changed

from truepass.core.text import around_the_difference
from truepass.frameworks.interface import CancelledError, Runner, Selection, SuiteRun, Traced
from truepass.frameworks.parts import Break, ChangedPart, Edit, Gained
from truepass.jobs.audit.edited_runs import EditedRuns, failures_in, with_edit
from truepass.jobs.audit.reach import Reach, what_to_trace
from truepass.records.audit import (
    Attempt,
    Fault,
    Noticed,
    Part,
    PartKind,
    PartStatus,
    Remark,
    Returned,
)
from truepass.records.audit.statuses import (
    Effective,
    assess,
    breaks_of,
    is_new_code,
    is_run_enough,
    lead,
    survivors,
    undo_noticed_by,
)

_MOST_BREAKS, _MOST_AIMED = 5, 3
_MOST_TESTS_OF_AN_UNDO = 100
_MOST_RESULTS_COMPARED = 20
_FEWEST_FOR_ADVICE, _MOST_FOR_ADVICE = 2, 8
_LEAST_SECONDS_FOR_ADVICE, _SHARE_FOR_ADVICE = 1.0, 0.1


@dataclass
class Examination:
    runner: Runner
    runs: EditedRuns
    reach: Reach
    effective: Effective
    before: SuiteRun
    """All that ran on the base."""

    def examine(self, parts: Sequence[ChangedPart]) -> tuple[Part, ...]:
        live = [part for part in parts if not part.record.inert]
        inside = [part for part in live if not part.record.outside]
        # Where the tests can be explained by nothing else, they may have run such a file after all.
        wanted = inside or (live[:_MOST_BREAKS] if self.effective else [])
        self._is_alone = len(live) == 1
        self._added = {part.record.key for part in live if part.record.kind is PartKind.ADDED}
        self._undone: dict[int, tuple[Noticed, ...]] = {}
        self._edits: dict[Fault, Edit] = {}
        with suppress(CancelledError):
            self._before_builds(parts, [p for p in wanted if self.runner.is_built(p.record.path)])
        declared = [part for part in wanted if part.record.used_by]
        first = [part for part in wanted if part not in declared]
        done = dict(zip(map(id, first), self.runs.each(self._examined, first), strict=True))
        with suppress(CancelledError):
            self._ask_the_other_tests(first, done)
        passed = {
            part.key for part in done.values() if self._status(part) is not PartStatus.UNTESTED
        }
        later = [part for part in declared if passed.isdisjoint(part.record.used_by)]
        done |= zip(map(id, later), self.runs.each(self._examined, later), strict=True)
        self._add_advice(first, done)
        return tuple(done.get(id(part), part.record) for part in parts)

    def _before_builds(self, parts: Sequence[ChangedPart], built: list[ChangedPart]) -> None:
        """Saves builds: the base is a lone part undone, and unrelated parts are undone together."""
        trace = what_to_trace(part for part in built if part.function)

        def trace_with(tests: list[str]) -> None:
            traced = self.runs.run(tests, Selection(trace=trace, traces_only=True)).traced
            self.reach = self.reach.with_trace(trace, traced)

        reaching = list({test: None for part in built for test in self.reach.tests(part)})
        if len(parts) == len(built) == 1 and built[0].record.kind is PartKind.MODIFIED:
            [part], tests = built, self._effective(reaching)
            failures = {t: why for t, why in failures_in(self.before, tests).items() if t in tests}
            self._undone[id(part)] = noticed = self.runs.noticed_in(self.before, failures)
            if self._status(_with(part.record, Attempt(None, noticed))) is PartStatus.PROVEN:
                # With more changed lines, the trace shows those that never run.
                if trace and len(part.record.lines) > 1:
                    trace_with(tests)
                if not self.reach.not_run(part):
                    return
        if trace:
            trace_with(reaching)
        waiting = [p for p in built if p.function and p.record.kind is PartKind.MODIFIED]
        group: dict[int, list[str]] = {}
        edit: dict[str, bytes | None] = {}
        for part in waiting:
            tests = self._effective(self.reach.tests(part))
            others = {t for other in waiting if other is not part for t in self.reach.tests(other)}
            if tests and others.isdisjoint(tests) and edit.keys().isdisjoint(part.undo):
                group[id(part)] = tests
                edit |= part.undo
        if len(group) > 1:
            tests = [test for own in group.values() for test in own]
            noticed, run = self.runs.notice(tests, Selection(edit=edit), may_hang=True)
            for key, own in group.items() if not (run.broken or run.does_not_build) else ():
                self._undone[key] = tuple(each for each in noticed if each.id in own)

    def _ask_the_other_tests(self, parts: Sequence[ChangedPart], done: dict[int, Part]) -> None:
        """A test can depend on a part that it does not run, as through a cache.

        The change's effective tests are always asked, and the whole suite until a part stays
        untested, since that decides the verdict.
        """
        untested = [each for each in parts if self._status(done[id(each)]) is PartStatus.UNTESTED]
        edits = [self._unnoticed(part, done[id(part)]) for part in untested]
        is_decided = not all(edits)
        for part, edit in zip(untested, edits, strict=True):
            reaching = set(self.reach.tests(part))
            others = [test for test in self.runs.passing if edit and test not in reaching]
            groups = filter(None, (self._effective(others), [] if is_decided else others))
            if any(self.runs.notice(tests, with_edit(edit or {}))[0] for tests in groups):
                self.reach = self.reach.for_every_test(part)
                done[id(part)] = self._examined(part)
            is_decided = is_decided or self._status(done[id(part)]) is PartStatus.UNTESTED

    def _unnoticed(self, part: ChangedPart, record: Part) -> Edit | None:
        """The edit that the tests which run the part let through."""
        if not (record.run_by and self.reach.is_seen(part)) or record.written_to_test:
            return None
        if missed := sorted(survivors(breaks_of(record)), key=lambda fault: not fault.is_aimed):
            return self._edits[missed[0]]
        is_edited = record.kind is PartKind.MODIFIED and not record.not_run
        return part.undo if is_edited and not undo_noticed_by(record) else None

    def _effective(self, tests: Sequence[str]) -> list[str]:
        return [test for test in tests if test in self.effective][:_MOST_TESTS_OF_AN_UNDO]

    def _status(self, record: Part) -> PartStatus:
        return assess(record, self.effective).status

    def _examined(self, part: ChangedPart) -> Part:
        tests = self.reach.tests(part)
        run_by = len(tests) if self.reach.is_seen(part) or not tests else None
        record = changed(part.record, run_by=run_by, not_run=self.reach.not_run(part))
        if part.function and run_by is None and self.runner.is_built(record.path):
            unseen = Remark(record.line, "truepass could not see which of its lines run")
            record = changed(record, alters=record.alters or unseen)
        if not tests or record.written_to_test:
            return record
        try:
            return self._undone_and_broken(part, record, tests)
        except CancelledError:
            return changed(record, cut_short=True)

    def _undone_and_broken(self, part: ChangedPart, record: Part, tests: list[str]) -> Part:
        is_added = record.kind is PartKind.ADDED and part.function
        is_new_function = is_added and (self.runner.is_built(record.path) or self._breaks(part, 1))
        effective = self._effective(tests)
        if noticed := self._undone.get(id(part)):
            record = _with(record, Attempt(None, noticed))
        elif effective and part.undo and not is_new_function:
            noticed, _ = self.runs.notice(effective, Selection(edit=part.undo), may_hang=True)
            record = _with(record, Attempt(None, noticed))
        if self._status(record) is PartStatus.PROVEN:
            doubts = [each for each in part.hunks if each.fault.is_aimed]
            if not any(each.checks for each in undo_noticed_by(record)):
                found = self.runner.breaks(
                    record.path, self.reach.lines_run(part, record.lines), _MOST_BREAKS
                )
                doubts += [each for each in found if each.fault.is_of_result][:_MOST_AIMED]
            # Only a witness can make the others count, and code that is built has none.
            edits = [] if self.runner.is_built(record.path) else part.hunks
            tried = [*doubts, *(each for each in edits if not each.fault.is_aimed)]
            return _with(record, *self.runs.each(lambda each: self._attempt(part, each), tried))
        if record.outside:
            return record
        if is_new_code(record, self.effective):
            if not is_new_function and not undo_noticed_by(record):
                return self._undone_for_all(part, record, tests)
            record = self._broken(part, record) if is_run_enough(record) else record
            return self._taken_out(part, record, tests) if is_new_function else record
        if record.not_run:
            return record
        record = self._undone_for_all(part, record, tests)
        for each in () if undo_noticed_by(record) else part.lost_skips[:_MOST_AIMED]:
            # A crash that is noticed only shows that a test meets the case.
            if (attempt := self._attempt(part, each)) and not attempt.noticed:
                return _with(record, attempt)
        is_explained = undo_noticed_by(record) or not (record.alters or record.returned)
        return self._broken(part, record) if is_explained else record

    def _taken_out(self, part: ChangedPart, record: Part, tests: list[str]) -> Part:
        """Old code that calls a new function, as an override or a hook, may do as well without it.

        That a test misses it adds no proof, since the test may only miss its name.
        """
        is_in_a_new_class = record.key.rpartition(".")[0] in self._added and "." in record.name
        if is_in_a_new_class or self._status(record) is not PartStatus.PROVEN:
            return record
        noticed, run = self.runs.notice(tests, with_edit(part.undo))
        return record if noticed or run.does_not_build else _with(record, Attempt(None))

    def _undone_for_all(self, part: ChangedPart, record: Part, tests: list[str]) -> Part:
        """Runs the rest of the tests without the part, unless the base's run has shown as much."""
        on_base = all(test in self.before.results for test in tests)
        differing = self._differing(part, self.before.traced, tests)
        is_in_doubt = record.alters or differing or record.kind is PartKind.ADDED
        if not part.undo or (on_base and (self._is_alone or not is_in_doubt) and not differing):
            return record
        trace = {record.path: [part.function]} if part.function else {}
        undone = Selection(edit=part.undo, trace=trace, stops_early=True)
        noticed, run = self.runs.notice(tests, undone, may_hang=True)
        record = _with(record, Attempt(None, noticed))
        if noticed or record.alters:
            return record
        return changed(
            record, returned=self._returned(part, self._differing(part, run.traced, tests))
        )

    def _differing(self, part: ChangedPart, old: Traced, tests: Sequence[str]) -> list[str]:
        key = part.record.path, part.function or ""
        before, after = old.returned.get(key, {}), self.reach.traced.returned.get(key, {})
        both = (test for test in tests if part.is_alone and test in before and test in after)
        return [test for test in both if not _agree(before[test], after[test])]

    def _returned(self, part: ChangedPart, tests: list[str]) -> Returned | None:
        """A result that differs. The new code runs first and last, to rule out time and chance."""
        if not (tests := tests[:_MOST_RESULTS_COMPARED]) or not part.function:
            return None
        trace, key = {part.record.path: [part.function]}, (part.record.path, part.function)
        first, old, last = (
            self.runs.run(tests, Selection(edit=edit, trace=trace)).traced.returned[key]
            for edit in ({}, part.undo, {})
        )
        for test in tests:
            was, now = old.get(test), first.get(test)
            is_steady = now == last.get(test) == self.reach.traced.returned[key][test]
            if was and now and is_steady and not _agree(was, now):
                pair = next((a, b) for a, b in zip(was, now, strict=False) if a != b)
                return Returned(test, *around_the_difference(*pair))
        return None

    def _broken(self, part: ChangedPart, record: Part) -> Part:
        """Tries faults, a few at a time, until they have decided."""
        is_new = is_new_code(record, self.effective)
        breaks = self._breaks(part, 10 * _MOST_BREAKS, None if is_new else part.gained)
        aimed = [each for each in breaks if each.fault.is_aimed][:_MOST_AIMED]
        waiting = [*aimed, *[each for each in breaks if not each.fault.is_aimed][:_MOST_BREAKS]]
        needed = 2 if is_new else 1
        while waiting:
            ahead, missed = lead(breaks_of(record)), survivors(breaks_of(record))
            is_lost = any(each.is_aimed for each in missed) or (
                ahead <= 0 and 2 * len(missed) > _MOST_BREAKS
            )
            if is_lost or (ahead >= needed and not waiting[0].fault.is_aimed):
                break
            size = min(max(needed - ahead, 1), self.runs.at_once)
            now, waiting = waiting[:size], waiting[size:]
            record = _with(record, *self.runs.each(lambda each: self._attempt(part, each), now))
        return record

    def _breaks(self, part: ChangedPart, most: int, gained: Gained | None = None) -> list[Break]:
        """On its changed lines or, where those offer none, on the others."""
        for lines in (part.record.lines, part.body):
            run = self.reach.lines_run(part, lines)
            if found := self.runner.breaks(part.record.path, run, most, gained):
                return found
        return []

    def _tests_of(self, part: ChangedPart, each: Break) -> list[str]:
        return self.reach.tests(
            part, None if each in (*part.hunks, *part.lost_skips) else [each.fault.line]
        )

    def _attempt(self, part: ChangedPart, each: Break) -> Attempt | None:
        """Tries the likeliest tests first. None for a fault that does not compile."""
        tests, self._edits[each.fault] = self._tests_of(part, each), each.edit
        first = self.reach.likeliest(part, tests, self.effective)
        noticed, run = self.runs.notice(first, with_edit(each.edit))
        if not noticed and len(first) < len(tests):
            noticed, run = self.runs.notice(tests, with_edit(each.edit))
        return None if run.does_not_build else Attempt(each.fault, noticed)

    def _add_advice(self, parts: Sequence[ChangedPart], done: dict[int, Part]) -> None:
        """Tries a few more faults in the proven parts, as long as that is quick."""
        suite = sum(result.seconds for result in self.runs.passing.values())
        allowed = max(_LEAST_SECONDS_FOR_ADVICE, _SHARE_FOR_ADVICE * suite)
        waiting = []
        for part in parts:
            if self._status(record := done[id(part)]) is PartStatus.PROVEN:
                tried = {attempt.fault for attempt in record.attempts}
                is_broken = part.function and not self.runner.is_built(record.path)
                found = self._breaks(part, 3 * _MOST_FOR_ADVICE) if is_broken else []
                # The coarse faults come first, and a test that proves a part seldom misses those.
                fresh = [
                    each for each in (*part.hunks, *reversed(found)) if each.fault not in tried
                ]
                quick = (e for e in fresh if self._seconds(part, e) <= allowed)
                waiting += [(turn, part, each) for turn, each in enumerate(quick)]
        waiting = sorted(waiting, key=lambda entry: entry[0])[:_MOST_FOR_ADVICE]
        deadline = time.monotonic() + allowed

        def attempt(at: int) -> None:
            _, part, each = waiting[at]
            if at < min(_FEWEST_FOR_ADVICE, self.runs.at_once) or time.monotonic() < deadline:
                tests = self._tests_of(part, each)
                noticed, run = self.runs.notice(tests, with_edit(each.edit))
                if not run.does_not_build:
                    advice[at] = Attempt(each.fault, noticed, is_advice=True)

        advice: dict[int, Attempt] = {}
        with suppress(CancelledError):
            self.runs.each(attempt, range(len(waiting)))
        for at, found_attempt in sorted(advice.items()):
            done[id(waiting[at][1])] = _with(done[id(waiting[at][1])], found_attempt)

    def _seconds(self, part: ChangedPart, each: Break) -> float:
        results = map(self.runs.passing.__getitem__, self._tests_of(part, each))
        return sum(result.seconds for result in results)


def _with(record: Part, *attempts: Attempt | None) -> Part:
    return changed(record, attempts=(*record.attempts, *filter(None, attempts)))


def _agree(old: list[str], new: list[str]) -> bool:
    """A refactoring may call a function more or less often, or return None in other words."""
    before, after = ({*each} - {"None"} for each in (old, new))
    return before <= after or after <= before
