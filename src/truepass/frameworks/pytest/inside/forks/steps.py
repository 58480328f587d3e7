"""The pytest plugin that takes a session one step at a time, and builds no report to read."""

from __future__ import annotations

import gc
import os
from collections.abc import Generator
from time import monotonic
from typing import Any

import pytest
from _pytest import fixtures
from _pytest.assertion import util

from ..assertions import rewrite_only
from ..causes import Diagnosis
from ..guard import Guard
from ..ids import COLLECTION, CONFTESTS, FIRST_TEST, stable_ids
from ..plugin import collecting_little_garbage, override_options
from .direct import DirectCalls, IrregularError
from .roles import ForkRole

# In these hooks, these plugins only write to the terminal or to the cache.
_REPORTING_HOOKS = ("runtest_logstart", "runtest_logreport", "runtest_logfinish", "sessionfinish")
_REPORTERS = ("terminalreporter", "terminalprogress", "lfplugin", "nfplugin")


class StepRunner:
    def __init__(self, plan: dict[str, Any], guard: Guard) -> None:
        self.plan, self.copy = plan, guard.copy
        self.role = ForkRole()
        self.failures: list[dict[str, object]] = []
        self._diagnosis = Diagnosis(guard, os.getcwd(), plan["test_files"])

    def before(self, step: int, fixtures: int = 0) -> None:
        """Or within it, after so many shared fixtures. May return in a fork, with another role."""
        raise NotImplementedError

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Generator[None, Any, None]:
        override_options(early_config.known_args_namespace, seed=0)
        rewrite_only(set(), [])
        self.config = early_config
        self.before(CONFTESTS)
        if (yield).excinfo:
            self.role.end("broken")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, None]:
        override_options(config.option, seed=0)
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> Generator[None, Any, None]:
        for hook in (getattr(session.config.hook, f"pytest_{name}") for name in _REPORTING_HOOKS):
            for each in hook.get_hookimpls():
                if each.plugin_name in _REPORTERS:
                    hook._remove_plugin(each.plugin)
        # The collector's marks would make each fork copy every page that holds an object.
        gc.freeze()
        fixtures.reorder_items = _only_if_needed(fixtures.reorder_items)
        self.before(COLLECTION)
        with collecting_little_garbage():
            yield

    def pytest_collectstart(self, collector: Any) -> None:
        collector._repr_failure_py = _no_traceback

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.role.end("broken")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        items = session.items
        ids = stable_ids([item.nodeid.replace(self.copy, "<root>") for item in items])
        self._direct, util._reprcompare = DirectCalls(session.config), None
        gc.freeze()
        ahead, skipped = list(range(len(items)))[::-1], frozenset[str]()
        while ahead:
            self.before(FIRST_TEST + (first := ahead[-1]))
            if skipped != (skipped := self.role.skipped):
                ahead = [at for at in range(first, len(items))[::-1] if ids[at] not in skipped]
                if ahead[-1:] != [first]:
                    session._setupstate.teardown_exact(items[ahead[-1]] if ahead else None)
                    continue
            self._step, self._fixtures = FIRST_TEST + ahead.pop(), 0
            self._run(items[first], items[ahead[-1]] if ahead else None, ids[first])
        self._direct.leave()
        self.role.begin_test("")
        return True

    def _run(self, item: Any, following: pytest.Item | None, id: str) -> None:
        self._id, self._status, self._crashed = id, "passed", False
        self.role.begin_test(id)
        # Only a report would show these, and finding them takes longer than many a test.
        item._repr_failure_py, item.location = _no_traceback, (id.partition("::")[0], 0, item.name)
        if self.role.is_quick and self._direct.can_run(item):
            self._run_directly(item, following)
        else:
            self._direct.leave()
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        item.session.shouldstop = item.session.shouldfail = False
        if self._status == "failed":
            self.failures.append({"test": id, "crashed": self._crashed})
            if self.role.tears_down_all:
                # A shared fixture may hold something outside the sandbox.
                item.session._setupstate.teardown_exact(None)
        self.role.end_test(id, self._status, crashed=self._crashed)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        """A fork from here spares a mutant the making of a database, for example."""
        if fixturedef.scope == "function":
            yield
            return
        began, role = monotonic(), self.role
        if not (yield).excinfo:
            self._fixtures += 1
            role.after_a_fixture(self._fixtures, monotonic() - began)
            self.before(self._step, self._fixtures)
            if self.role is not role:
                self.role.begin_test(self._id)

    def _run_directly(self, item: Any, following: pytest.Item | None) -> None:
        try:
            error = self._direct.run(item, following)
        except IrregularError:
            self.role.end("irregular")
        if error:
            self._status = "failed"
            self._crashed = self.role.keeps_going and not self._diagnosis.is_assertion(error)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        util._reprcompare = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        if call.excinfo and self.role.keeps_going and self._status != "failed":
            self._crashed = not self._diagnosis.is_assertion(call.excinfo.value)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self._status = "failed"
            if not (self.role.keeps_going or self.role.tears_down_all):
                self.role.end_test(self._id, "failed", crashed=False)
        elif report.skipped and self._status == "passed" and not hasattr(report, "context"):
            self._status = "skipped"


def _only_if_needed(reorder: Any) -> Any:
    """pytest moves only tests with a parameter of wide scope, but takes long to find none."""

    def reorder_items(items: list[Any]) -> Any:
        given = (item.callspec._arg2scope for item in items if hasattr(item, "callspec"))
        is_wide = any(scope.value != "function" for each in given for scope in each.values())
        return reorder(items) if is_wide else list(items)

    return reorder_items


def _no_traceback(*_: object, **__: object) -> Any:
    return "failed"
