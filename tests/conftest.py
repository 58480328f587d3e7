import compileall
from importlib import import_module

import pytest
from hypothesis import settings

from tests.support.project import Project
from truepass.frameworks.pytest import inside
from truepass.records.sandbox import Level

pytest_plugins = ["tests.support.databases"]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def pytest_sessionstart():
    """As pip would have. Otherwise each copy of a project compiles this package again."""
    compileall.compile_dir(inside.__path__[0], quiet=1)


# A test with one of these starts truepass, pytest or a server, which takes seconds.
STARTS_PROCESSES = {"project", "pair", "lab", "postgres_url", "mongo_url", "mysql_url"}
QUICK_AUDITS = "audit/test_labels.py"
# Each is slow, and another case of the same test stays in the default run.
LONG = (
    "test_each_part_of_a_change_gets_its_status[gradle]",
    "test_a_test_that_ends_the_run_hides_no_other[mocha-while",
    "test_a_module_can_be_added_and_removed_with_its_tests[vitest]",
    "test_a_test_that_the_settings_switch_off_is_found[settings0",
    "test_a_spring_trace_becomes_a_draft[isEmpty",
    "test_real_releases_get_exactly_their_labels[humanize]",
    "test_real_releases_get_exactly_their_labels[schedule]",
    "test_real_releases_get_exactly_their_labels[sqlparse]",
    "test_the_correct_job_converges_on_postgresql_with_mongodb[3]",
    "test_a_correct_job_converges_and_what_it_left_started_is_reported[mysql]",
    "test_the_correct_job_converges_on_mysql_and_mariadb[mysql]",
    "test_a_planted_bug_is_found_on_mysql[one ",
    "test_a_planted_bug_is_found_on_mysql[no ",
    "test_a_planted_bug_is_found_on_mysql[a checkpoint",
    "test_a_planted_bug_is_found_on_mysql[status",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The quick tier: what runs in this process, and the whole runs that are marked `quick`."""
    for item in items:
        if item.name.startswith(LONG):
            item.add_marker("long")
        in_process = STARTS_PROCESSES.isdisjoint(item.fixturenames)
        if (in_process and not item.get_closest_marker("slow")) or item.path.match(QUICK_AUDITS):
            item.add_marker("quick")


# Tests whose ids start so are about pytest's plugins, or run a project just as its users would.
LOAD_PLUGINS = (
    "tests/audit/test_layouts.py::test_kinds_of_test",
    "tests/audit/test_data_sets.py::test_real_releases",
    "tests/audit/test_parts.py::test_the_suite_is_shared_out",
    "tests/audit/test_withheld.py::test_a_django_project",
    "tests/invariants/",
    "tests/test_",
)


@pytest.fixture(autouse=True)
def no_plugin_autoload(request):
    """Our own environment's plugins double the start-up of each pytest that a test starts."""
    with pytest.MonkeyPatch.context() as patch:
        if not request.node.nodeid.startswith(LOAD_PLUGINS):
            patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        yield


@pytest.fixture
def project(tmp_path):
    # The space is on purpose: every test is also a test of paths that have one.
    return Project(tmp_path / "my project")


@pytest.fixture
def no_sandbox(monkeypatch):
    """Stands in for a machine on which no sandbox works."""
    start = import_module("truepass.system.sandbox.start")
    monkeypatch.setattr(start, "choose_level", lambda wanted: Level.NONE)
