"""Collects active invariants as tests. Without `--invariants`, it does and imports nothing."""

import os

import pytest

_REPEATED = (
    ("db", "URL", "A database to check. Default: $TRUEPASS_DB."),
    ("param", "K=V", "The value of :K."),
    ("scope", "SCOPE", "Check only this scope."),
)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("truepass", "truepass invariants")
    group.addoption(
        "--invariants", metavar="DIR", help="Run the active invariants in DIR as tests."
    )
    for name, metavar, meaning in _REPEATED:
        help_text = f"{meaning} May be repeated."
        group.addoption(f"--invariants-{name}", action="append", metavar=metavar, help=help_text)
    group.addoption(
        "--invariants-timeout", type=float, default=120, metavar="S", help="Seconds for each query."
    )


def pytest_configure(config: pytest.Config) -> None:
    # Not for its truth: a variable that is unset in CI must not turn the checks off.
    if (folder := config.getoption("invariants")) is not None:
        from truepass.cli.pytest_items import InvariantsPlugin

        urls = config.getoption("invariants_db") or os.environ.get("TRUEPASS_DB", "").split()
        config.pluginmanager.register(InvariantsPlugin(config, folder, urls))
        return
    for name, _, _ in _REPEATED:
        if config.getoption(f"invariants_{name}"):
            raise pytest.UsageError(f"--invariants-{name} needs --invariants DIR")
