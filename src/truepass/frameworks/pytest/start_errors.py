"""Turns a pytest that could not start into an error that says what to do."""

import re

from truepass.core.errors import TruepassError
from truepass.frameworks.interface import SuiteRun
from truepass.frameworks.pytest.config import read_config
from truepass.frameworks.pytest.workspace import Workspace

_DJANGO_IS_NOT_SET_UP = re.compile("ImproperlyConfigured|AppRegistryNotReady")


def refuse_unconfigured_django(run: SuiteRun, workspace: Workspace) -> None:
    """Without its plugin, pytest neither sets Django up nor finds the files named `tests.py`."""
    python, config = workspace.setup.interpreter, read_config(workspace.tree.project)
    if python.has_pytest_django or not config.django_settings:
        return
    failures = [*run.broken.values(), *(result.failure for result in run.results.values())]
    is_unset = any(each and _DJANGO_IS_NOT_SET_UP.search(each.message) for each in failures)
    is_unseen = any(file.rpartition("/")[2] == "tests.py" for file in workspace.setup.test_files)
    if is_unset or is_unseen:
        raise TruepassError(
            "this is a manage.py project, and pytest needs pytest-django to run its tests",
            f"run {python.executable} -m pip install pytest-django; no other setup is needed",
        )


def refuse_if_nothing_started(buggy: SuiteRun, fixed: SuiteRun) -> None:
    if buggy.results or buggy.not_run or fixed.results:
        return
    for failure in fixed.broken.values():
        if failure.syntax_error:
            problem = re.sub(r"^\w+Error: ", "", failure.message)
            raise TruepassError(
                f"syntax error in {failure.path}, line {failure.line or 1}: {problem}",
                "fix it, and run again" if failure.line else "save it as UTF-8, not UTF-16",
            )
    if missing := re.search(r"not found: (\S.*::.*)", fixed.refusal or ""):
        raise TruepassError(
            f"there is no test `{missing[1]}`", "check it with pytest --collect-only"
        )
    require_a_start(fixed)


def require_a_start(run: SuiteRun) -> None:
    if run.refusal and not run.broken:
        hint = "check that plain pytest runs them, with the interpreter that --python names"
        if "PermissionError" in run.refusal:
            hint += "; if so, the sandbox stopped a plugin: try --allow-network or --allow-read"
        raise TruepassError(f"pytest would not start: {run.refusal}", hint)
