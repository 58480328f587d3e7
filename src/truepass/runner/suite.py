"""Runs a selection of tests to the end, however many of them hang, crash or will not import."""

import json
import re
import subprocess
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event as Flag

from truepass.core.errors import TruepassError
from truepass.core.progress import SILENT, Progress
from truepass.runner import events
from truepass.runner.results import Cause, Failure, Result, Status, file_of
from truepass.runner.workspace import Setup, Workspace

SECONDS_A_TEST = 10
"""What each test still gets once its file has used up its time."""
_INTERNAL_ERROR = re.compile(r"^INTERNALERROR> ([\w.]+: .*)", re.M)
_SECONDS_TO_EXIT = 5
_LEAST_SECONDS_TO_START = 60
_LEAST_SECONDS_TO_IMPORT = 10


@dataclass(frozen=True)
class Selection:
    arguments: Sequence[str] = ()
    """Paths or node ids for pytest. With none, the project's own settings choose."""
    files: Sequence[str] | None = None
    """Of what pytest would collect, only these files."""
    only: Sequence[str] | None = None
    """Of what those files hold, only these tests."""
    explained: Sequence[str] | None = None
    """The tests whose failed assertions must show their values, if not all. Fewer is quicker."""
    rounds: int = 1
    limits: Mapping[str, float] = field(default_factory=dict)
    """Seconds for a test, in place of its share of its file's time."""


@dataclass
class SuiteRun:
    results: dict[str, list[Result]] = field(default_factory=dict)
    """For each collected test, one result a round. A test that was stopped is not repeated."""
    broken: dict[str, Failure] = field(default_factory=dict)
    """The folders, files and classes that plain pytest could not collect."""
    skipped: dict[str, str] = field(default_factory=dict)
    """The same for those that skipped themselves, with the reason."""
    refusal: str | None = None
    """Why pytest did not get as far as collecting."""

    def require_a_start(self) -> None:
        if self.refusal and not self.broken:
            raise TruepassError(
                f"pytest would not start: {self.refusal}",
                "check that plain pytest runs them, with the interpreter that --python names",
            )


class CancelledError(Exception):
    pass


class Suite:
    """A workspace's tests. It remembers what would not import, so that later runs start right."""

    def __init__(self, workspace: Workspace, cancelled: Flag) -> None:
        self.workspace = workspace
        self.cancelled = cancelled
        self.file_seconds = workspace.setup.settings.timeout
        self.test_seconds = min(SECONDS_A_TEST, self.file_seconds)
        self.slowest_setup = 0.0
        self.broken: dict[str, Failure] = {}
        self.sessions = 0

    def run(self, selection: Selection, seed: int, progress: Progress = SILENT) -> SuiteRun:
        return _Attempts(self, selection, seed, progress).run()


class _Attempts:
    """Starts pytest again and again, each time on what the last one left undone."""

    def __init__(self, suite: Suite, selection: Selection, seed: int, progress: Progress) -> None:
        self.suite = suite
        self.selection = selection
        self.seed = seed
        self.progress = progress
        self.outcome = SuiteRun(broken=suite.broken)
        self.left_out: list[str] = []
        self.spent: dict[str, float] = defaultdict(float)
        self.is_collected = False
        self.current: events.Event | None = None
        self.since = 0.0

    def run(self) -> SuiteRun:
        while not self.is_collected or self._undone():
            before = self._advancement()
            complaint = self._attempt()
            if self._advancement() == before:
                self._give_up(complaint)
                break
        return self.outcome

    def _advancement(self) -> tuple[int, ...]:
        done = sum(map(len, self.outcome.results.values()))
        return done, len(self.suite.broken), len(self.left_out), self.is_collected

    def _undone(self) -> list[str]:
        return [
            test
            for test, results in self.outcome.results.items()
            if len(results) < self.selection.rounds and not (results and results[-1].was_stopped)
        ]

    def _give_up(self, complaint: str) -> None:
        if not self.is_collected:
            self.outcome.refusal = complaint
        for test in self._undone():
            reason = f"pytest did not collect it a second time ({complaint})"
            self.outcome.results[test].append(Result(Status.UNRUNNABLE, reason=reason))

    def _plan(self, cache: Path) -> dict[str, object]:
        selection, setup = self.selection, self.suite.workspace.setup
        only = self._undone() if self.is_collected else selection.only
        fewest = min((len(self.outcome.results.get(test, ())) for test in only or ()), default=0)
        return session_plan(setup, selection.arguments, cache, self.seed) | {
            "files": selection.files if only is None else sorted(set(map(file_of, only))),
            "only": only,
            "explained": selection.explained,
            "leave_out": self.left_out,
            "rounds": selection.rounds - fewest,
            "salvage": bool(self.suite.broken),
        }

    def _attempt(self) -> str:
        """One pytest process. Returns its last words, in case it achieved nothing."""
        workspace = self.suite.workspace
        self.suite.sessions += 1
        # New names each time: writing over a file makes ext4 flush it, and removing it slow.
        plan = workspace.folder / f"session-{self.suite.sessions}.json"
        log = plan.with_suffix(".log")
        plan.write_text(json.dumps(self._plan(plan.with_suffix(".cache"))))
        self.current, self.since = None, time.monotonic()
        with (
            log.open("wb") as output,
            workspace.start(
                entry_point("session", plan),
                seed=self.seed,
                stdout=subprocess.PIPE,
                stderr=output,
            ) as confined,
        ):
            stream = events.Events(confined, workspace.scrub)
            try:
                while event := self._next(stream):
                    if not self._take(event):
                        return "a test ran out of memory"
                stop = Failure(Cause.CRASH, f"pytest {confined.ending()}")
            except events.OutOfTimeError:
                stop = Failure(Cause.TIMEOUT, f"still running after {self._allowance():.3g} s")
            except events.OutOfMemoryError:
                stop = Failure(Cause.CRASH, f"used more than {confined.policy.memory_mb:,} MB")
        self._blame(stop)
        return last_words(log, workspace) or stop.message

    def _next(self, stream: events.Events) -> events.Event | None:
        deadline = self.since + self._allowance()
        while not self.suite.cancelled.is_set():
            try:
                return stream.next(min(deadline, time.monotonic() + 0.2))
            except events.OutOfTimeError:
                if time.monotonic() >= deadline:
                    raise
        raise CancelledError

    def _allowance(self) -> float:
        suite = self.suite
        match self.current:
            case events.Started(test):
                # A fresh process has to set the wide fixtures up again.
                least = suite.test_seconds + 2 * suite.slowest_setup
                left = suite.file_seconds - self.spent[file_of(test)]
                return self.selection.limits.get(test, max(left, least))
            case events.Collecting():
                return max(suite.file_seconds, _LEAST_SECONDS_TO_IMPORT)
            case events.Round() if self.selection.rounds == 1:
                return _SECONDS_TO_EXIT
            case _:
                return max(suite.file_seconds, _LEAST_SECONDS_TO_START)

    def _take(self, event: events.Event) -> bool:
        """Note an event. Returns whether this process may go on."""
        now = time.monotonic()
        self._charge(now)
        self.current, self.since = event, now
        match event:
            case events.Broken(subject, failure):
                self.suite.broken.setdefault(subject, failure)
            case events.Skipped(subject, reason):
                self.outcome.skipped[subject] = reason
            case events.Collected(ids) if not self.is_collected:
                self.is_collected = True
                self.outcome.results = {test: [] for test in ids}
                self.progress.expect(len(ids) * self.selection.rounds)
            case events.Finished(test, result):
                self._record(test, result)
                # What filled the memory may still hold it, and fail the tests that follow.
                return result.cause is not Cause.CRASH
        return True

    def _charge(self, now: float) -> None:
        if isinstance(self.current, events.Started):
            self.spent[file_of(self.current.id)] += now - self.since

    def _record(self, test: str, result: Result) -> None:
        self.outcome.results.setdefault(test, []).append(result)
        self.suite.slowest_setup = max(self.suite.slowest_setup, result.setup_seconds)
        self.progress.advance()

    def _blame(self, stop: Failure) -> None:
        """Lay a process's end on whatever was running."""
        match self.current:
            case events.Started(test):
                now = time.monotonic()
                self._record(test, Result(Status.FAILED, None, now - self.since, failure=stop))
                self._charge(now)
            case events.Collecting(path) if path not in self.left_out:
                self.left_out.append(path)
                self.suite.broken[path] = Failure(
                    stop.cause, f"{stop.message} while importing it", path
                )


def entry_point(module: str, plan: Path) -> list[str]:
    """The arguments that make the project's Python run a module of `inside` on a plan."""
    # Nothing that pytest's import makes is garbage, so collecting waits for `run_pytest`.
    start = f"import gc, sys; del sys.path[0]; gc.disable(); from _truepass.{module} import main"
    return ["-c", f"{start}; main()", str(plan)]


def session_plan(
    setup: Setup, arguments: Sequence[str], cache: Path, seed: int
) -> dict[str, object]:
    """The plan for a session that does what plain pytest would."""
    return {
        "arguments": ["--rootdir=.", "-o", f"cache_dir={cache}", *arguments],
        "files": None,
        "only": None,
        "explained": None,
        "leave_out": [],
        "rounds": 1,
        "seed": seed,
        "salvage": False,
        "shadows": setup.imports.shadows,
        "test_files": [file for file in setup.test_files if file.endswith(".py")],
    }


def last_words(log: Path, workspace: Workspace) -> str:
    """The line of a process's output that most likely says why it ended."""
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - 8192, 0))
        output = workspace.scrub(file.read().decode(errors="replace"))
    lines = [line.strip() for line in output.splitlines() if line.strip(" =\n")]
    telling = [line for line in lines if "error" in line.lower() and "usage:" not in line]
    return (_INTERNAL_ERROR.findall(output) or telling or lines or [""])[-1][:400]
