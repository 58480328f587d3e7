"""The pytest plugin that collects and runs what the plan says, and reports each step."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

from .assertions import rewrite_only
from .causes import Diagnosis, Failure
from .channel import Channel
from .guard import Guard
from .misses import AFTER_THE_TESTS
from .partial_import import PartialImporter
from .shards import take_shard

# Options that would stop early, wait for a person, spread over processes, or cost time for a
# report that nobody reads. Each is set only where its plugin is there to define it.
_OVERRIDES = {
    "maxfail": 0,
    "stepwise": False,
    "usepdb": False,
    "trace": False,
    "numprocesses": 0,
    "dist": "no",
    "looponfail": False,
    "no_cov": True,
    "tbstyle": "native",
    "no_summary": True,
    "no_header": True,
    "pastebin": None,
}
_RARELY = 200_003
_ENOUGH_ERRORS = 3
_SEED_OPTIONS = ("randomly_seed", "random_order_seed")


class Reporter:
    def __init__(self, plan: dict[str, Any], channel: Channel, guard: Guard) -> None:
        self.plan = plan
        self.channel = channel
        self.guard = guard
        self.diagnosis = Diagnosis(guard, os.getcwd(), plan["test_files"])
        self.partial_import: PartialImporter | None = None
        self.only = None if plan["only"] is None else set(plan["only"])
        self.names = _names_in(plan["only"] or [])
        self.folders = {file[:end] for file in plan["files"] or () for end in _positions("/", file)}
        self.files = None if plan["files"] is None else set(plan["files"])
        self.is_broken = False
        self.reports: list[pytest.TestReport] = []
        if guard.misses:
            guard.misses.watch_pathlib(Path)
        self.enter("")

    def id_of(self, node: Any) -> str:
        """The node id, less the name of the copy, which differs from one version to the next."""
        return str(node.nodeid).replace(self.guard.copy, "<root>")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(
        self, early_config: pytest.Config
    ) -> Generator[None, Any, None]:
        override_options(
            early_config.known_args_namespace, self.plan["seed"], self.plan["coverage"]
        )
        for name in self.plan["shadows"]:
            sys.modules.pop(name, None)
        if (explained := self.plan["explained"]) is not None:
            rewrite_only(_names_in(explained), self.plan["test_files"])
        if self.plan["partial_import"]:
            self.partial_import = PartialImporter(self.diagnosis, early_config)
            sys.meta_path.insert(0, self.partial_import)
        outcome = yield
        if outcome.excinfo and type(outcome.excinfo[1]).__name__ == "ConftestImportFailure":
            folder = self.diagnosis.relative(str(outcome.excinfo[1].path.parent)) or "."
            self.report_broken(folder, self.diagnosis.explain(outcome.excinfo[1]))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, None]:
        override_options(config.option, self.plan["seed"], self.plan["coverage"])
        # It would listen for xdist's workers. We start none, and Landlock allows no socket.
        if retrying := sys.modules.get("pytest_rerunfailures"):
            vars(retrying)["HAS_PYTEST_HANDLECRASHITEM"] = False
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> Generator[None, Any, None]:
        config = session.config
        config.args = [arg for arg in config.args if self.wants(arg.partition("::")[0])]
        gc.freeze()
        with collecting_little_garbage():
            outcome = yield
        # A module that exits as it is imported ends collection, and must still be blamed for it.
        if not outcome.excinfo or isinstance(outcome.excinfo[1], pytest.UsageError):
            self.channel.send("imported")
        if self.partial_import:
            sys.meta_path.remove(self.partial_import)

    def enter(self, subject: str) -> None:
        if self.guard.misses:
            self.guard.misses.enter(subject)
        if self.guard.probes is not None:
            # What one file imports or sets up, the others may use without running it again.
            self.guard.probes.enter(subject if subject.partition("::")[2] else "")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Generator[None, Any, None]:
        """What a shared fixture runs counts for every test that may use it."""
        probes = self.guard.probes
        if probes is None or fixturedef.scope == "function":
            yield
            return
        is_of_a_file = fixturedef.scope in ("class", "module")
        test = probes.enter(request.node.nodeid.partition("::")[0] if is_of_a_file else "")
        yield
        probes.enter(test)

    def wants(self, filename: str) -> bool:
        path = self.diagnosis.relative(filename)
        if path in self.plan["leave_out"]:
            return False
        return (
            self.files is None or path in (None, ".") or path in self.files or path in self.folders
        )

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        return None if self.wants(str(collection_path)) else True

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, name: str) -> list[pytest.Item] | None:
        return [] if self.only is not None and name not in self.names else None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        path = self.diagnosis.relative(str(collector.path)) or "."
        if isinstance(collector, pytest.File):
            self.channel.send("collecting", path=path)
        self.enter(path if path.endswith(".py") else "")
        outcome = yield
        self.enter("")
        if outcome.excinfo:
            return
        report = outcome.get_result()
        subject = self.id_of(collector) if "::" in collector.nodeid else path
        if report.failed:
            error = report.call.excinfo.value
            self.report_broken(subject, self.diagnosis.explain(error))
        elif report.skipped:
            self.channel.send("skipped", subject=subject, reason=_skip_reason(report))

    def report_broken(self, subject: str, failure: Failure) -> None:
        self.is_broken = True
        failure.setdefault("path", subject.partition("::")[0])
        self.channel.send("broken", subject=subject, failure=failure)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if self.is_broken and not self.partial_import:
            return True
        items = [i for i in session.items if self.only is None or self.id_of(i) in self.only]
        others = []
        if self.plan["run_files"] is not None:
            files = set(self.plan["run_files"])
            others = [self.id_of(i) for i in items if i.nodeid.partition("::")[0] not in files]
            items = [item for item in items if item.nodeid.partition("::")[0] in files]
        if self.plan["shard"]:
            items = take_shard(items, session.config, *self.plan["shard"])
        self.channel.send("collected", ids=list(map(self.id_of, items)), others=others)
        gc.freeze()
        causes = []
        for item, following in zip(items, [*items[1:], None]):
            self.reports = []
            self.channel.send("started", id=self.id_of(item))
            self.enter(self.id_of(item))
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            session.shouldstop = session.shouldfail = False
            result = self.result(item)
            self.channel.send("finished", id=self.id_of(item), result=result)
            causes += [result["failure"]["cause"]] if "failure" in result else []
            if self.plan["stops_early"] and (
                "assertion" in causes or len(causes) == _ENOUGH_ERRORS
            ):
                break
        self.enter(AFTER_THE_TESTS)
        self.channel.send("done")
        return True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, None]:
        outcome = yield
        if not outcome.excinfo and call.excinfo and outcome.get_result().failed:
            # On the report, so that it comes back from a plugin that forks for each test.
            file = self.diagnosis.relative(str(item.path))
            outcome.get_result().truepass_failure = self.diagnosis.explain(call.excinfo.value, file)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.reports.append(report)

    def result(self, item: pytest.Item) -> dict[str, Any]:
        reports = self.reports
        # A skipped subtest does not skip its test.
        whole = [report for report in reports if not hasattr(report, "context")]
        result: dict[str, Any] = {
            "line": (item.location[1] or 0) + 1,
            "seconds": round(sum(max(report.duration, 0) for report in whole), 4),
            "setupSeconds": round(sum(max(r.duration, 0) for r in whole if r.when == "setup"), 4),
        }
        if failed := [report for report in reports if report.failed]:
            failure = getattr(failed[0], "truepass_failure", None) or _unexplained(failed[0])
            status = "unrunnable" if failure["cause"] == "environment" else "failed"
            return {**result, "status": status, "failure": failure}
        if xfailed := [report for report in whole if hasattr(report, "wasxfail")]:
            return {**result, "status": "xfailed", "reason": str(xfailed[0].wasxfail)}
        if skipped := [report for report in whole if report.skipped]:
            return {**result, "status": "skipped", "reason": _skip_reason(skipped[0])}
        if not any(report.when == "call" and report.passed for report in reports):
            return {**result, "status": "unrunnable", "reason": "pytest never called it"}
        retried = any(str(report.outcome) == "rerun" for report in reports)
        return {**result, "status": "passed", "retried": retried}


@contextmanager
def collecting_little_garbage() -> Iterator[None]:
    """Collecting tests makes millions of objects and next to no garbage."""
    thresholds = gc.get_threshold()
    gc.set_threshold(_RARELY)
    yield
    if gc.get_threshold()[0] == _RARELY:
        gc.set_threshold(*thresholds)


def _names_in(ids: list[str]) -> set[str]:
    return {name for id in ids for name in id.partition("::")[2].partition("[")[0].split("::")}


def override_options(options: object, seed: int, keep_coverage: bool = False) -> None:
    for name, value in _OVERRIDES.items():
        if hasattr(options, name) and not (keep_coverage and name == "no_cov"):
            setattr(options, name, value)
    for name in _SEED_OPTIONS:
        # Every version must meet the tests in one order.
        if str(getattr(options, name, "")).startswith("default"):
            setattr(options, name, seed)


def _positions(character: str, text: str) -> list[int]:
    return [index for index, found in enumerate(text) if found == character]


def _skip_reason(report: Any) -> str:
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr
    return str(reason).removeprefix("Skipped: ")[:300]


def _unexplained(report: pytest.TestReport) -> Failure:
    """A failure with no exception: a strict xfail that passed, or a plugin's own verdict."""
    message = (report.longreprtext.strip().splitlines() or ["failed"])[-1][:300]
    return {"cause": "crash" if "CRASHED" in message else "assertion", "message": message}
