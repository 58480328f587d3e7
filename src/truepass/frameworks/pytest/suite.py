"""Runs a selection of tests to the end, however many of them hang, crash or will not import."""

import json
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from subprocess import PIPE
from threading import Event as Flag
from typing import Any

from truepass.core.progress import SILENT, Progress
from truepass.frameworks.change import Difference
from truepass.frameworks.interface import Needs, Selection, SuiteRun, Traced
from truepass.frameworks.pytest import events
from truepass.frameworks.pytest.config import read_config
from truepass.frameworks.pytest.miss_log import DISK, Miss, take_misses
from truepass.frameworks.pytest.needs import LoggedNeeds
from truepass.frameworks.pytest.probe_log import probing
from truepass.frameworks.pytest.start_errors import (
    refuse_if_nothing_started,
    refuse_unconfigured_django,
)
from truepass.frameworks.pytest.workspace import Setup, Workspace
from truepass.frameworks.tree import Tree
from truepass.records.audit.labels import HANG_FACTOR
from truepass.records.ids import file_of
from truepass.records.results import Cause, Failure, RunResult, Status
from truepass.system.git import Repository

SECONDS_A_TEST = 10
"""What each test of a file still gets once one of them has run out of time."""
_INTERNAL_ERROR = re.compile(r"^INTERNALERROR> ([\w.]+: .*)", re.M)
_DEPRECATIONS_ARE_NO_ERRORS = " ".join(
    f"-W default::{kind}Warning" for kind in ("Deprecation", "PendingDeprecation", "Future")
)
_SECONDS_TO_EXIT = 5
_NO_TESTS_COLLECTED = 5
_LEAST_FREE_BYTES = 2**20
_LEAST_SECONDS_TO_START = 60
_LEAST_SECONDS_TO_IMPORT = 10


class PytestSuite:
    """A workspace's tests. It remembers the files that did not import, for its later runs."""

    def __init__(self, workspace: Workspace, cancelled: Flag) -> None:
        self.workspace, self.tree = workspace, workspace.tree
        self.cancelled = cancelled
        self.timeout = workspace.setup.settings.timeout
        self.test_seconds = min(SECONDS_A_TEST, self.timeout)
        self.slowest_setup = 0.0
        self.broken: dict[str, Failure] = {}
        self.misses: dict[str, set[Miss]] = defaultdict(set)
        """What its runs looked for and did not find, if the workspace logs that."""
        self.sessions = count(1)

    def run(self, selection: Selection, seed: int, progress: Progress = SILENT) -> SuiteRun:
        traced, workers = Traced(), self._workers() if selection.is_whole else 1
        in_memory = selection.edit.keys() - self.workspace.untraced
        with probing(self.workspace, selection, traced):
            if workers > 1:
                outcome = self._in_shards(selection, seed, progress, workers)
            else:
                outcome = _Attempts(self, selection, seed, progress).run()
        for subject, miss in take_misses(self.workspace.miss_log):
            if not selection.edit:
                self.misses[subject].add(miss)
        if not in_memory.isdisjoint(self.workspace.untraced):
            # Another loader read the file without the edit, so this time it goes on disk.
            return self.run(selection, seed, progress)
        outcome.traced = traced
        return outcome

    def _workers(self) -> int:
        """As many as the project asks of pytest-xdist."""
        options = self.workspace.env.get("PYTEST_ADDOPTS", "")
        return read_config(self.tree.project).workers(self.tree.project, options)

    def _in_shards(
        self, selection: Selection, seed: int, progress: Progress, many: int
    ) -> SuiteRun:
        shards = [_Attempts(self, selection, seed, progress, (at, many)) for at in range(many)]
        with ThreadPoolExecutor(many) as pool:
            whole, *rest = pool.map(_Attempts.run, shards)
        for each in rest:
            whole.results |= each.results
            whole.refusal = whole.refusal or each.refusal
            whole.exit_complaint = whole.exit_complaint or each.exit_complaint
        if any(result.failure for result in whole.results.values()):
            whole.exit_complaint = None
        return whole

    def check_start(self, run: SuiteRun, other: SuiteRun) -> None:
        refuse_unconfigured_django(run, self.workspace)
        refuse_if_nothing_started(other, run)

    def time_limit(self, needed: float) -> float:
        margin = max(HANG_FACTOR * needed, min(10 * needed, self.timeout))
        return self.test_seconds + 2 * self.slowest_setup + margin

    def files_run(self) -> list[str]:
        return self.workspace.files_run()

    def needs(self, original: Path, difference: Difference, repository: Repository | None) -> Needs:
        return LoggedNeeds(self.workspace, self.misses, original, difference, repository)

    def on(self, tree: Tree) -> "PytestSuite":
        workspace = Workspace(tree, self.workspace.setup, self.workspace.worker)
        added = workspace.env.get("PYTEST_ADDOPTS", "")
        workspace.env["PYTEST_ADDOPTS"] = f"{added} {_DEPRECATIONS_ARE_NO_ERRORS}"
        return PytestSuite(workspace, self.cancelled)


class _Attempts:
    """Restarts pytest on the remaining tests, until each has a result."""

    def __init__(
        self,
        suite: PytestSuite,
        selection: Selection,
        seed: int,
        progress: Progress,
        shard: tuple[int, int] | None = None,
    ) -> None:
        """`shard` says which of how many shares of the tests to run."""
        self.shard = shard
        self.suite = suite
        self.selection = selection
        self.seed = seed
        self.progress = progress
        # What an edit breaks is not broken in the suite's later runs.
        self.outcome = SuiteRun(broken=dict(suite.broken) if selection.edit else suite.broken)
        self.seen_broken: set[str] = set(self.outcome.broken)
        self.left_out: list[str] = []
        self.timed_out_files: set[str] = set()
        self.is_collected = False
        self.collected: list[str] = []
        self.current: events.Event | None = None
        self.since = 0.0

    def run(self) -> SuiteRun:
        while not self.is_collected or self._undone():
            before = self._progress_made()
            complaint = self._attempt()
            if self.selection.stops_early and self._has_failed():
                break
            if self._progress_made() == before:
                self._give_up(complaint)
                break
        return self.outcome

    def _has_failed(self) -> bool:
        is_newly_broken = self.outcome.broken.keys() - self.suite.broken.keys()
        return bool(is_newly_broken) or any(each.failure for each in self.outcome.results.values())

    def _progress_made(self) -> tuple[int, ...]:
        return (
            len(self.outcome.results),
            len(self.seen_broken),
            len(self.left_out),
            self.is_collected,
        )

    def _undone(self) -> list[str]:
        return [test for test in self.collected if test not in self.outcome.results]

    def _give_up(self, complaint: str) -> None:
        if not self.is_collected:
            self.outcome.refusal = complaint
        for test in self._undone():
            reason = f"pytest did not collect it a second time ({complaint})"
            self.outcome.results[test] = RunResult(Status.UNRUNNABLE, reason=reason)

    def _plan(self, cache: Path) -> dict[str, object]:
        selection, setup = self.selection, self.suite.workspace.setup
        only = self._undone() if self.is_collected else selection.only
        return session_plan(setup, selection.arguments, cache, self.seed) | {
            "files": selection.files if only is None else sorted(set(map(file_of, only))),
            "only": only,
            "explained": selection.explained,
            "leave_out": self.left_out,
            "run_files": selection.run_files,
            "coverage": selection.is_whole and not self.is_collected and not self.shard,
            "shard": None if self.is_collected else self.shard,
            "stops_early": selection.stops_early,
            "partial_import": bool(self.outcome.broken),
        }

    def _attempt(self) -> str:
        """Runs one pytest process, and returns its last error line."""
        workspace = self.suite.workspace
        # New names each time: writing over a file makes ext4 flush it, and removing it slow.
        log = workspace.folder / f"session-{next(self.suite.sessions)}.log"
        plan = self._plan(log.with_suffix(".cache"))
        self.current, self.since = None, time.monotonic()
        with start_session(workspace, plan, log, self.suite.cancelled, self.shard) as stream:
            confined = stream.confined
            try:
                while event := stream.next(self._is_overdue):
                    if not self._take(event):
                        return "a test ran out of memory"
                stop = Failure(Cause.CRASH, f"pytest {confined.ending()}")
            except events.OutOfTimeError:
                stop = Failure(Cause.TIMEOUT, f"still running after {self._allowance():.3g} s")
            except events.OutOfMemoryError:
                stop = Failure(Cause.CRASH, f"used more than {confined.policy.memory_mb:,} MB")
            exit_code = confined.popen.poll()
        self._record_stop(stop)
        complaint = last_error_line(log, workspace) or stop.message
        if self._has_passed_whole() and exit_code not in (0, _NO_TESTS_COLLECTED):
            self.outcome.exit_complaint = f"{stop.message}: {complaint}"
        return complaint

    def _has_passed_whole(self) -> bool:
        if not (self.selection.is_whole and isinstance(self.current, events.Done)):
            return False
        results = self.outcome.results.values()
        return not self.outcome.broken and not any(result.failure for result in results)

    def _is_overdue(self) -> bool:
        return time.monotonic() >= self.since + self._allowance()

    def _allowance(self) -> float:
        suite = self.suite
        match self.current:
            case events.Started(test):
                # A new process has to set up the module and session fixtures again.
                least = suite.test_seconds + 2 * suite.slowest_setup
                usual = 0 if file_of(test) in self.timed_out_files else suite.timeout
                return self.selection.limits.get(test, max(usual, least))
            case events.Collecting():
                return max(suite.timeout, _LEAST_SECONDS_TO_IMPORT)
            case events.Done() if not self.selection.is_whole:
                return _SECONDS_TO_EXIT
            case _:
                return max(suite.timeout, _LEAST_SECONDS_TO_START)

    def _take(self, event: events.Event) -> bool:
        """Note an event. Returns whether this process may go on."""
        self.current, self.since = event, time.monotonic()
        match event:
            case events.Broken(subject, failure):
                self.outcome.broken.setdefault(subject, failure)
                self.seen_broken.add(subject)
                self._check_disk(subject)
            case events.Skipped(subject, reason):
                self.outcome.skipped[subject] = reason
            case events.Collected(ids, others) if not self.is_collected:
                self.is_collected = True
                self.collected = ids
                self.outcome.not_run = others
                self.progress.expect(len(ids))
            case events.Finished(test, result):
                self._record(test, result)
                # What filled the memory may still hold it, and fail the tests that follow.
                return result.cause is not Cause.CRASH
        return True

    def _check_disk(self, subject: str) -> None:
        if shutil.disk_usage(self.suite.workspace.folder).free < _LEAST_FREE_BYTES:
            self.suite.misses[subject].add(Miss(DISK))

    def _record(self, test: str, result: RunResult) -> None:
        # Two tests can share an id, and a pass of one must not hide the other's failure.
        if test not in self.outcome.results or result.failure:
            self.outcome.results[test] = result
        self.suite.slowest_setup = max(self.suite.slowest_setup, result.setup_seconds)
        if result.status is not Status.PASSED:
            self._check_disk(test)
        self.progress.advance()

    def _record_stop(self, stop: Failure) -> None:
        """Records a process's end as the failure of the test or file that was running."""
        match self.current:
            case events.Started(test):
                now = time.monotonic()
                self._record(test, RunResult(Status.FAILED, None, now - self.since, failure=stop))
                if stop.cause is Cause.TIMEOUT:
                    self.timed_out_files.add(file_of(test))
            case events.Collecting(path) if path not in self.left_out:
                self.left_out.append(path)
                self.outcome.broken[path] = Failure(
                    stop.cause, f"{stop.message} while importing it", path
                )


@contextmanager
def start_session(
    workspace: Workspace,
    plan: dict[str, Any],
    log: Path,
    cancelled: Flag,
    shard: tuple[int, int] | None = None,
) -> Iterator[events.Events]:
    """A new pytest. Its plan is written beside the log of its output."""
    (file := log.with_suffix(".json")).write_text(json.dumps(plan))
    command, seed, at = entry_point("session", file), plan["seed"], shard[0] if shard else None
    with (
        log.open("wb") as output,
        workspace.start(command, seed=seed, shard=at, stdout=PIPE, stderr=output) as confined,
    ):
        yield events.Events(confined, workspace.scrub, cancelled)


def entry_point(module: str, plan: Path) -> list[str]:
    """The arguments that make the project's Python run a module of `inside` on a plan."""
    # Garbage collection is off until `run_pytest`, since importing pytest makes no garbage.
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
        "run_files": None,
        "coverage": False,
        "shard": None,
        "stops_early": False,
        "seed": seed,
        "partial_import": False,
        "shadows": setup.imports.shadows,
        "test_files": [file for file in setup.test_files if file.endswith(".py")],
    }


def last_error_line(log: Path, workspace: Workspace) -> str:
    """The line of a process's output that most likely says why it ended."""
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - 8192, 0))
        output = workspace.scrub(file.read().decode(errors="replace"))
    lines = [line.strip() for line in output.splitlines() if line.strip(" =\n")]
    errors = [line for line in lines if "error" in line.lower() and "usage:" not in line]
    return (_INTERNAL_ERROR.findall(output) or errors or lines or [""])[-1][:400]
