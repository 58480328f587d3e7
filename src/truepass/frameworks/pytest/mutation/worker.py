"""One worker: its copy of the project, its two ways to run pytest, and the tasks it takes."""

import ctypes
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from math import inf
from pathlib import Path

import msgspec
from msgspec.structs import replace as changed

from truepass.core.errors import TruepassError
from truepass.core.text import some
from truepass.frameworks.pytest.inside.ids import FIRST_TEST, packed, unpacked
from truepass.frameworks.pytest.inside.reach import NOTES
from truepass.frameworks.pytest.interpreter import Interpreter, find_interpreter
from truepass.frameworks.pytest.mutation.fork_server import ForkServer
from truepass.frameworks.pytest.mutation.fresh_process import FreshProcess
from truepass.frameworks.pytest.mutation.judging import Judge, ServiceJudge
from truepass.frameworks.pytest.mutation.runs import (
    ANY_OTHER,
    EARLIEST_FORK,
    NEW_PYTEST,
    Ending,
    Limits,
    PytestRun,
)
from truepass.frameworks.pytest.mutation.tasks import (
    LIMITS_OF_A_HEAD_START,
    BaselineInfo,
    Batch,
    HeadStart,
    Observation,
    Order,
    Survey,
)
from truepass.frameworks.pytest.mutation.working_copy import MutationTarget, WorkingCopy
from truepass.frameworks.pytest.workspace import Setup
from truepass.records.mutate.statuses import MutantStatus
from truepass.records.sandbox import Level
from truepass.system.executors import WorkerContext
from truepass.system.sandbox import choose_level
from truepass.system.scratch import scratch_folder

_ASK, _ADDR_NO_RANDOMIZE = 0xFFFFFFFF, 0x40000

Task = Survey | HeadStart | Batch
WorkerReply = tuple[Survey, PytestRun] | list[Observation]


@contextmanager
def start_worker(
    target: MutationTarget, site: WorkerContext
) -> Iterator[Callable[[Task], WorkerReply]]:
    assert site.tree
    target = replace(target, setup=_setup_here(target)) if site.is_remote else target
    _fix_addresses()
    with scratch_folder() as scratch:
        copy = WorkingCopy(site.tree, target, scratch, site.worker)
        with closing(ForkServer(copy, target.arguments, site.stopping)) as server:
            yield _Worker(copy, server, target.arguments, site).work


class _Worker:
    def __init__(
        self, copy: WorkingCopy, server: ForkServer, arguments: tuple[str, ...], site: WorkerContext
    ) -> None:
        self._copy, self._server = copy, server
        self._arguments, self._stopping = arguments, site.stopping
        self._is_alone = site.is_remote or site.worker is None
        self._judge: Judge | None = None
        settings = copy.workspace.setup.settings
        self._uses_a_service = bool(settings.allow_network or settings.allow_host)
        self._info = BaselineInfo({ANY_OTHER: Limits(settings.timeout, settings.timeout, 0)})

    def work(self, task: Task) -> WorkerReply:
        if isinstance(task, Survey):
            return task, self._survey_in_a_fork() if task.forked else self._survey_afresh(task)
        if isinstance(task, HeadStart):
            return list(self._head_start(task))
        if self._judge is None:
            self._info = task.baseline_info
            self._judge = self._new_judge(every_killer=task.every_killer)
        return list(map(self._judge.observe, task.orders))

    def _new_judge(self, *, every_killer: bool) -> Judge:
        if self._copy.workspace.setup.reaches_outside:
            return ServiceJudge(self._run, self._info, every_killer, is_alone=self._is_alone)
        return Judge(self._run, self._info, every_killer)

    def _survey_in_a_fork(self) -> PytestRun:
        run = self._fork("survey", Order((), EARLIEST_FORK), keeps_going=True)
        if run.passed:
            self._copy.workspace.files_run()
        if not (self._uses_a_service and run.findings):
            return run
        # What a fork does to a service cannot be put back, so no test may run before one.
        points = packed(unpacked(run.findings.fork_points) & (2 << FIRST_TEST) - 1)
        return changed(run, findings=changed(run.findings, fork_points=points, after_fixtures={}))

    def _survey_afresh(self, survey: Survey) -> PytestRun:
        self._server.close()
        self._copy.use_switches(survey.switched)
        (notes := self._copy.switches / NOTES).unlink(missing_ok=True)
        plugin = ["-p", "_truepass.reach"] * survey.switched
        run = self._fresh().run([*plugin, *self._arguments], keep_going=True)
        if run.findings and notes.is_file():
            reach = msgspec.json.decode(notes.read_bytes(), type=dict[int, str])
            run = changed(run, findings=changed(run.findings, reach=reach))
        if run.passed:
            self._copy.workspace.files_run()
        self._copy.restore()
        return run

    def _head_start(self, task: HeadStart) -> Iterator[Observation]:
        judge, waiting = self._new_judge(every_killer=False), list(task.switches)
        while waiting and not self._uses_a_service:
            here = Order(tuple(waiting), max(self._server.point, EARLIEST_FORK), on_disk=False)
            if (run := self._fork("scout", here, keeps_going=True)).point == NEW_PYTEST:
                break
            for switch in [each for each in waiting if set(each.watched) & set(run.marked)]:
                waiting.remove(switch)
                if (seen := judge.observe(Order((switch,), run.point))).result:
                    yield seen
                if not seen.result or seen.result.status is MutantStatus.TIMEOUT:
                    return

    def _run(self, order: Order, keeps_going: bool, skipped: tuple[str, ...]) -> PytestRun:
        skipped += self._info.ignored
        if order.point != NEW_PYTEST:
            return self._fork("trial", order, keeps_going=keeps_going, skipped=skipped)
        self._server.close()
        self._copy.use_switches(False)
        self._copy.hold(order.switches[0].mutant if order.switches else None)
        steps, only = self._info.steps, None
        if skipped or order.last:
            last = steps.get(order.last or "", inf)
            only = [test for test, step in steps.items() if step <= last and test not in skipped]
        run = self._fresh().run(self._arguments, keep_going=keeps_going, only=only)
        self._copy.restore()
        return run

    def _fresh(self) -> FreshProcess:
        return FreshProcess(self._copy.workspace, self._info.limits_of, self._stopping)

    def _fork(
        self, kind: str, order: Order, *, keeps_going: bool, skipped: tuple[str, ...] = ()
    ) -> PytestRun:
        if not self._server.reach(order.point, self._info):
            return PytestRun(Ending.TOO_LATE)
        self._copy.hold(order.switches[0].mutant if order.on_disk and order.switches else None)
        watched = [site for switch in order.switches for site in switch.watched]
        request: dict[str, object] = {
            "kind": kind,
            "switches": [switch.setting for switch in order.switches],
            "watched": watched,
            "skipped": skipped,
            "limits": None if self._info.steps else {ANY_OTHER: LIMITS_OF_A_HEAD_START},
            "last": order.last,
            "keepsGoing": keeps_going,
            "usesAService": self._uses_a_service,
        }
        return self._server.fork(request)


def _fix_addresses() -> None:
    """For all that this thread starts, where Linux allows it.

    `None` and plain objects hash by address, so a set of parameters that holds one would give
    each worker other tests, in another order.
    """
    if sys.platform == "linux":
        personality = ctypes.CDLL(None).personality
        personality(personality(ctypes.c_ulong(_ASK)) | _ADDR_NO_RANDOMIZE)


def installed_packages(interpreter: Interpreter) -> frozenset[str]:
    found = (entry for site in interpreter.sites for entry in Path(site).glob("*.dist-info"))
    return frozenset(entry.stem.lower() for entry in found)


def _setup_here(target: MutationTarget) -> Setup:
    """On another machine: an interpreter and a sandbox that match those where the run began."""
    theirs = target.setup.interpreter
    named = os.environ.get("TRUEPASS_PYTHON") or theirs.executable
    ours = find_interpreter(named if os.path.exists(named) else sys.executable, [])
    differing = sorted(installed_packages(ours) ^ target.packages)
    if ours.version != theirs.version:
        differing.insert(0, f"Python {ours.release}")
    if differing:
        raise TruepassError(
            f"{ours.executable} differs from the tests' interpreter in {some(differing)}",
            "give each worker the same environment, at the same path or named by TRUEPASS_PYTHON",
        )
    level = choose_level(target.setup.settings.sandbox)
    if level is Level.NONE and target.setup.level is not Level.NONE:
        raise TruepassError("no sandbox works", "install bubblewrap there, or pass --sandbox none")
    return replace(target.setup, interpreter=ours, level=level)
