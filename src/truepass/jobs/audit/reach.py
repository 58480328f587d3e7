"""Says which tests run a part or a line, and which of them to try first."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from random import Random

from truepass.frameworks.interface import Traced
from truepass.frameworks.parts import ChangedPart
from truepass.records.ids import file_of
from truepass.records.results import RunResult

_FIRST_TESTS, _FIRST_FILES = 40, 3


def what_to_trace(parts: Iterable[ChangedPart]) -> dict[str, list[str]]:
    trace: dict[str, list[str]] = {}
    for part in (each for each in parts if not each.record.inert):
        trace.setdefault(part.record.path, []).extend(filter(None, [part.function]))
    return trace


@dataclass(frozen=True)
class Reach:
    traced: Traced
    passing: Mapping[str, RunResult]
    own_files: Collection[str]
    """The files that hold the change's own tests."""
    not_loaded: Collection[str]
    """The changed source files that ran on neither version."""

    def with_trace(self, files: Collection[str], more: Traced) -> "Reach":
        """Takes in a later run's trace of these files."""
        unseen = {
            file: each
            for file, each in self.traced.untraced.items()
            if file not in files or file in more.untraced
        }
        lines = {**self.traced.lines, **more.lines}
        return replace(self, traced=replace(self.traced, lines=lines, untraced=unseen))

    def for_every_test(self, part: ChangedPart) -> "Reach":
        """For a part whose result is kept, so that tests depend on it without running it."""
        places = ((part.record.path, line) for line in self.lines_run(part, part.body))
        lines = {**self.traced.lines, **{at: {"", *self.traced.lines[at]} for at in places}}
        return replace(self, traced=replace(self.traced, lines=lines))

    def is_seen(self, part: ChangedPart) -> bool:
        """Whether the trace shows which tests run it."""
        return bool(part.function and part.body) and part.record.path not in self.traced.untraced

    def tests(self, part: ChangedPart, lines: Sequence[int] | None = None) -> list[str]:
        """The passing tests that may run these lines of the part, or any of its lines."""
        if (path := part.record.path) in self.not_loaded:
            return []
        subjects = self._subjects(part, lines or part.body) if self.is_seen(part) else {""}
        if part.function and path in self.traced.untraced:
            subjects = self.traced.untraced[path] | self._subjects(part, part.body)
        readers = self.traced.read_as_text.get(path, ())
        return [
            test
            for test in self.passing
            if not subjects.isdisjoint((test, file_of(test), "")) and test not in readers
        ]

    def not_run(self, part: ChangedPart) -> tuple[int, ...]:
        lines = part.record.lines if self.is_seen(part) else ()
        return tuple(line for line in lines if not self._is_run(self._subjects(part, [line])))

    def lines_run(self, part: ChangedPart, lines: Sequence[int]) -> list[int]:
        seen = self.is_seen(part)
        return [line for line in lines if not seen or self._is_run(self._subjects(part, [line]))]

    def likeliest(
        self, part: ChangedPart, tests: Sequence[str], effective: Collection[str]
    ) -> list[str]:
        """The effective ones among `tests`, or else a few from few files, which load quickly."""
        if chosen := [test for test in tests if test in effective]:
            return chosen[:_FIRST_TESTS]
        if len(tests) <= _FIRST_TESTS:
            return list(tests)
        direct = self._subjects(part, part.body)
        tests = [test for test in tests if test in direct] or tests
        sizes = Counter(map(file_of, tests))
        files = sorted(sizes, key=lambda file: (file not in self.own_files, -sizes[file]))
        chosen = [test for test in tests if file_of(test) in files[:_FIRST_FILES]]
        # The cases of one test are alike, so take some from all over the files.
        return chosen[:: len(chosen) // _FIRST_TESTS + 1]

    def unlike_first(self, part: ChangedPart) -> list[str]:
        """The tests that run it: one for each of its lines in turn, from the rarest."""
        tests = self.tests(part)
        by_line = [self.tests(part, [line]) for line in part.body if self.is_seen(part)]
        groups = sorted({tuple(each) for each in (*by_line, tests)}, key=lambda e: (len(e), e))
        # Neighbours in a file are alike.
        turns = zip_longest(*(Random(0).sample(each, len(each)) for each in groups))
        return list(dict.fromkeys(test for turn in turns for test in turn if test))

    def _subjects(self, part: ChangedPart, lines: Sequence[int]) -> set[str]:
        found = (self.traced.lines.get((part.record.path, line), ()) for line in lines)
        return set().union(*found)

    def _is_run(self, subjects: set[str]) -> bool:
        return any(subject in self.passing or file_of(subject) == subject for subject in subjects)
