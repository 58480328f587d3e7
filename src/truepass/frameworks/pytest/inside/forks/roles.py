"""What a pytest process does with the steps ahead of it: lead, try a mutant, survey, or scout."""

from __future__ import annotations

import os
from contextlib import suppress
from time import monotonic
from typing import Any, NoReturn

import pytest

from ..ids import FIRST_TEST, packed
from ..reach import ReachLog
from ..switches import Switches
from . import preload
from .fork import Fork
from .hangs import HangWatch
from .shared import Handles

_SLOW_FIXTURE_SECONDS = 0.02
_LEAST_SECONDS_TO_SCOUT = 0.5
_SHARE_TO_SCOUT = 0.1


class ForkRole:
    """Runs every test, and keeps no time. That is all that the leader does."""

    skipped: frozenset[str] = frozenset()
    is_quick = False
    """It may run tests without pytest's hooks."""
    keeps_going = True
    tears_down_all = False
    """Whether its fixtures must be torn down before it stops at a failure."""

    def before(self, step: int) -> bool:
        """Returns whether this process is now the leader."""
        return True

    def after_a_fixture(self, fixtures: int, seconds: float) -> None:
        """The current test has set up this many shared ones."""

    def begin_test(self, id: str) -> None:
        pass

    def end_test(self, id: str, status: str, *, crashed: bool) -> None:
        pass

    def end(self, ending: str) -> NoReturn:
        os._exit(1)


class ForkTrial(ForkRole):
    """Runs the rest of the tests, until one fails."""

    def __init__(self, request: dict[str, Any], fork: Fork, limits: dict[str, Any]) -> None:
        self.request, self.fork, self._limits = request, fork, limits
        self.skipped = frozenset(request["skipped"])
        self.is_quick, self.keeps_going = request["isQuick"], request["keepsGoing"]
        self.tears_down_all = request["usesAService"] and not self.keeps_going
        self._hangs = HangWatch(lambda: self.end("overdue"), fork.wait_for_the_limit)
        self.begin_test("")

    def before(self, step: int) -> bool:
        return False

    def begin_test(self, id: str) -> None:
        wall, processor, patience = self._limits.get(id) or self._limits["*"]
        self.fork.begin_step(id, wall, processor, patience)
        self._hangs.begin(patience, wall)

    def end_test(self, id: str, status: str, *, crashed: bool) -> None:
        if status == "failed":
            self.fork.tell(test=id, crashed=crashed)
        if (status == "failed" and not self.keeps_going) or id == self.request["last"]:
            self.end("finished")

    def end(self, ending: str) -> NoReturn:
        self.fork.end(ending)


class Survey(ForkTrial):
    """Runs the unchanged suite, and notes what each step runs, and where a fork is faithful."""

    def watch(self, config: pytest.Config, handles: Handles, copy: str) -> None:
        self._handles, self._reach, self._imports = handles, ReachLog(), preload.ImportLog(copy)
        self._step = self._fork_points = 0
        self._tests: list[dict[str, object]] = []
        self._at_first = _clocks()
        self._after_fixtures: dict[int, tuple[int, list[int]]] = {}
        self._since, self._start_up = monotonic(), 0.0
        config.pluginmanager.register(self._reach)

    def before(self, step: int) -> bool:
        self._reach.credit(self._step)
        self._step = step
        self._fork_points |= self._handles.allow_a_fork() << step
        if step == FIRST_TEST:
            self._imports.is_open = False
            self._start_up, self._at_first = monotonic() - self._since, _clocks()
        return False

    def after_a_fixture(self, fixtures: int, seconds: float) -> None:
        if seconds > _SLOW_FIXTURE_SECONDS and self._handles.allow_a_fork():
            self._after_fixtures[self._step] = fixtures, sorted(self._reach.marked())

    def begin_test(self, id: str) -> None:
        super().begin_test(id)
        self._since = monotonic()

    def end_test(self, id: str, status: str, *, crashed: bool) -> None:
        seconds = monotonic() - self._since
        self._tests.append({"id": id, "seconds": seconds, "isSkipped": status == "skipped"})
        super().end_test(id, status, crashed=crashed)

    def end(self, ending: str) -> NoReturn:
        self._reach.credit(self._step)
        passed, busy = (now - then for now, then in zip(_clocks(), self._at_first))
        findings = {
            "tests": self._tests,
            "startUp": self._start_up,
            "reach": self._reach.summary(),
            "forkPoints": packed(self._fork_points),
            "afterFixtures": self._after_fixtures,
            "busyShare": busy / passed,
            "modules": self._imports.worth_preloading(),
            "patterns": preload.compiled_patterns(),
        }
        self.fork.end(ending, findings=findings)


class Scout(ForkTrial):
    """Runs ahead of the leader, where there is no survey, to see which step first runs a site.

    If none does for a while, it takes the leader's place, so that little is run twice.
    """

    def watch(self, handles: Handles, switches: Switches, began: float, step: int) -> None:
        self._handles, self._switches, self._fork_point = handles, switches, step
        now = monotonic()
        self._until = now + max(_LEAST_SECONDS_TO_SCOUT, _SHARE_TO_SCOUT * (now - began))

    def before(self, step: int) -> bool:
        self._stop_at_a_mark()
        if self._handles.allow_a_fork():
            self._fork_point = step
        if self._fork_point != step or monotonic() < self._until:
            return False
        self._hangs.begin(0, 0)
        return True

    def end(self, ending: str) -> NoReturn:
        self._stop_at_a_mark()
        self.fork.end("broken")

    def _stop_at_a_mark(self) -> None:
        if marked := list(filter(self._switches.is_marked, self.request["watched"])):
            self.fork.end("finished", marked=marked, point=[self._fork_point, 0])


def _clocks() -> tuple[float, float]:
    """The time, and the seconds spent on a core or waiting for one, with subprocesses' own."""
    busy = sum(os.times()[:4])
    with suppress(OSError), open("/proc/self/schedstat", encoding="ascii") as counts:
        busy += int(counts.read().split()[1]) / 1e9
    return monotonic(), busy
