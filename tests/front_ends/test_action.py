"""The GitHub Action's own scripts, on a checkout like the one that a pull request gets."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.project import Project
from tests.support.services import ROOT, TOOLS, require

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("action")]

CODE = "def is_adult(age):\n    return age {} 18\n"
TEST = "from ages import is_adult\n\ndef test_eighteen():\n    assert is_adult(18) is {}\n"


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    temporary = tmp_path_factory.mktemp("runner")
    env = {"RUNNER_TEMP": str(temporary), "GITHUB_ACTION_PATH": str(ROOT)}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(ROOT / "action/install.sh", env=os.environ | env | {"PATH": path}, check=True)
    return env


def judged(project, runner, change):
    """Returns the step's exit code, log, summary and outputs."""
    project.commit({"ages.py": CODE.format(">"), "README": "ages"})
    project.git("switch", "--quiet", "--create", "topic")
    project.commit(change)
    project.commit({"README": "a later commit"})
    checkout = Project(project.root.with_name("checkout"))
    checkout.git("clone", "--quiet", "--depth=1", "--branch=topic", project.root.as_uri(), ".")
    files = {
        name: checkout.root.with_name(name) for name in ("GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT")
    }
    inputs = dict.fromkeys(("INPUT_ALL", "INPUT_REFACTOR", "INPUT_FAIL_UNDER"), "")
    inputs |= {"INPUT_BASE": "main", "INPUT_PYTHON": sys.executable, "INPUT_MUTATE": "true"}
    done = subprocess.run(
        ROOT / "action/judge.sh",
        cwd=checkout.root,
        env=checkout.environment(runner | inputs | files),
        capture_output=True,
        text=True,
    )
    return done.returncode, done.stdout, *(file.read_text() for file in files.values())


def test_a_fix_whose_test_leaves_a_gap_is_annotated(project, runner):
    change = {"ages.py": CODE.format(">="), "test_ages.py": TEST.format(True)}
    change["ages.py"] += "\ndef is_old(age):\n    return age > 80\n"

    code, log, summary, outputs = judged(project, runner, change)

    assert (code, outputs.splitlines()[-1]) == (1, "verdict=fail")
    assert "::error title=truepass mutate%3A Not covered,file=ages.py,line=5::" in log
    assert "truepass audit: pass" in summary
    assert "truepass mutate: fail" in summary


def test_a_change_to_the_docs_passes(project, runner):
    code, _, summary, outputs = judged(project, runner, {"README": "more"})

    assert (code, outputs.splitlines()[-1]) == (0, "verdict=pass")
    assert "nothing to audit" in summary


def test_a_change_with_no_test_does_not_pass(project, runner):
    code, _, _, outputs = judged(project, runner, {"ages.py": CODE.format(">=")})

    assert (code, outputs.splitlines()[-1]) == (1, "verdict=inconclusive")


def test_actionlint_accepts_the_action_and_the_example_workflows(project):
    tools = TOOLS / "actionlint/bin"
    require(tools.exists(), "actionlint is not installed")
    project.commit({"truepass/action.yml": (ROOT / "action.yml").read_bytes()})
    shutil.copytree(ROOT / "examples/workflows", project.root / ".github/workflows")

    env = os.environ | {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run("actionlint", cwd=project.root, env=env, capture_output=True, text=True)

    assert (done.returncode, done.stdout) == (0, "")
