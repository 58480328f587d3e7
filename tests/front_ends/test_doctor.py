import sqlite3
import tomllib

import pytest

from tests.support.model_server import ModelServer
from tests.support.services import ROOT
from truepass.core.extras import EXTRAS


def parts(ran):
    return {part["name"]: part for part in ran.json["parts"]}


def test_it_tries_the_model_and_the_database_that_are_named(project):
    sqlite3.connect(project.root / "shop.db").execute("CREATE TABLE orders (id)").connection.close()

    with ModelServer("ready") as server:
        ran = project.run("doctor", "--json", "--db=sqlite:///shop.db", f"--server={server.url}")

    assert ran.exit_code == 0
    assert "answered" in parts(ran)["model"]["says"]
    assert sqlite3.sqlite_version in parts(ran)["database"]["says"]


def test_what_is_named_and_missing_fails_with_a_way_out(project):
    ran = project.run("doctor", "--json", "--db=sqlite:///gone.db", "--python=gone")

    assert ran.exit_code == 1
    broken = [part for part in parts(ran).values() if part["isNeeded"] and not part["works"]]
    assert [(part["name"], bool(part["hint"])) for part in broken] == [
        ("interpreter", True),
        ("database", True),
    ]


def test_a_sandbox_that_is_insisted_on_and_missing_is_one_more_line(project):
    ran = project.run(
        "doctor", "--json", env={"PATH": "/nowhere", "TRUEPASS_SANDBOX": "bubblewrap"}
    )

    assert ran.exit_code == 1
    assert not parts(ran)["sandbox"]["works"]


def test_every_extra_is_known():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]

    for extra, [requirement] in declared["optional-dependencies"].items():
        assert extra == "all" or requirement.startswith(EXTRAS[extra])


@pytest.mark.parametrize(
    ("typed", "wanted"),
    [
        ("ver", "plain,verify-package"),
        ("audit --refa", "plain,--refactor"),
        ("audit te", "file,te"),
        ("mutate --python .v", "file,.v"),
        ("locate pro", "file,pro"),
        ("audit --base ma", ""),
    ],
)
def test_the_shell_completes_commands_flags_and_paths(project, typed, wanted):
    asked = {"COMP_WORDS": f"truepass {typed}", "COMP_CWORD": str(len(typed.split()))}

    ran = project.run(env=asked | {"_TRUEPASS_COMPLETE": "bash_complete"})

    assert ran.stdout == f"{wanted}\n"
