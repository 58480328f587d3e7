"""The GitHub Action's own scripts, on a checkout like a pull request's and a stand-in GitHub."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.github import SLUG, TOKEN, GitHub
from tests.support.project import Project
from tests.support.services import ROOT, TOOLS, require

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("action")]

PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
CODE = "def is_adult(age):\n    return age {} 18\n"
TEST = "from ages import is_adult\n\ndef test_eighteen():\n    assert is_adult(18) is {}\n"
THEIR_TEST = "def test_theirs():\n    import theirs\n\n    assert theirs.X\n"

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
PULL_REQUEST = {"pull_request": {"number": 1, "base": {"ref": "main"}}}


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    """Installs it as on ubuntu-latest, whose `sysctl` and `sudo` are stand-ins."""
    temporary = tmp_path_factory.mktemp("runner")
    for name, script in {
        "sysctl": "echo 1",
        "sudo": f'echo "sudo $*" >{temporary}/as-root',
    }.items():
        (temporary / name).write_text(f"#!/bin/sh\n{script}\n")
        (temporary / name).chmod(0o755)
    env = {"RUNNER_TEMP": str(temporary), "GITHUB_ACTION_PATH": str(ROOT), "GITHUB_ACTIONS": "true"}
    hosted = {"PATH": f"{temporary}{os.pathsep}{PATH}", "RUNNER_ENVIRONMENT": "github-hosted"}
    subprocess.run(ROOT / "action/install.sh", env=os.environ | env | hosted, check=True)
    return env


@pytest.fixture
def github(project):
    with GitHub(project.root) as server:
        yield server


def pull_request(project, change, folder="."):
    """A checkout as actions/checkout leaves it: the merge with the base, one commit deep."""
    project.commit({f"{folder}/ages.py": CODE.format(">"), f"{folder}/pyproject.toml": ""})
    project.git("branch", "stale")
    project.git("switch", "--quiet", "--create", "topic")
    project.commit({f"{folder}/{path}": text for path, text in change.items()})
    project.commit({"README": "a later commit"})
    project.git("switch", "--quiet", "main")
    project.commit({f"{folder}/theirs.py": "X = 1\n", f"{folder}/test_theirs.py": THEIR_TEST})
    project.git("switch", "--quiet", "--create", "merged")
    project.git("merge", "--quiet", "--no-ff", "--no-edit", "topic")
    checkout = Project(project.root.with_name("checkout"))
    checkout.git("clone", "--quiet", "--depth=1", "--branch=merged", project.root.as_uri(), ".")
    return checkout


def signed_in(github, project):
    """Opens the pull request there, and returns what the runner sets."""
    head = {"ref": "topic", "sha": project.git("rev-parse", "topic"), "repo": {"full_name": SLUG}}
    github.pulls[:] = [{"number": 1, "head": head, "labels": []}]
    return {"GITHUB_API_URL": github.url, "TRUEPASS_FORGE_TOKEN": TOKEN, "COPY": f"x:{TOKEN}"}


def judged(checkout, env, folder=".", event=PULL_REQUEST, **given):
    """Returns the step's exit code and verdict, its log and its summary."""
    summary, outputs, payload = map(checkout.root.with_name, ("summary", "outputs", "event"))
    summary.write_text("")
    payload.write_text(json.dumps(event))
    inputs = {name: each["default"] for name, each in ACTION["inputs"].items()}
    inputs |= {"python": sys.executable} | {k.replace("_", "-"): v for k, v in given.items()}
    step = {
        name: inputs[value.split()[1].removeprefix("inputs.")]
        for name, value in ACTION["runs"]["steps"][-1]["env"].items()
        if name.startswith("INPUT_")
    }
    step |= {"GITHUB_STEP_SUMMARY": summary, "GITHUB_OUTPUT": outputs}
    step |= {"GITHUB_EVENT_PATH": payload, "GITHUB_REPOSITORY": SLUG, "GITHUB_RUN_ID": "7"}
    done = subprocess.run(
        ROOT / "action/judge.sh",
        cwd=checkout.root / folder,
        env=checkout.environment(env | step),
        capture_output=True,
        text=True,
    )
    verdict = outputs.read_text().splitlines()[-1].removeprefix("verdict=")
    return (done.returncode, verdict), done.stdout, summary.read_text()


def test_a_hosted_runner_is_made_to_allow_user_namespaces(runner):
    asked = Path(runner["RUNNER_TEMP"], "as-root").read_text()

    assert asked == "sudo -n sysctl -q -w kernel.apparmor_restrict_unprivileged_userns=0\n"


def test_a_fix_whose_test_leaves_a_gap_is_annotated_and_commented_on(project, runner, github):
    change = {"ages.py": CODE.format(">="), "test_ages.py": TEST.format(True)}
    change["ages.py"] += "\ndef is_old(age):\n    return age > 80\n"
    checkout = pull_request(project, change, "shop")
    env = runner | signed_in(github, project)

    ending, log, summary = judged(checkout, env, "shop", mutate="true")

    assert ending == (1, "fail")
    assert "::error title=truepass mutate%3A Not covered,file=shop/ages.py,line=5::" in log
    assert "title=truepass audit%3A Untested,file=shop/ages.py,line=4::" in log
    assert "truepass audit: inconclusive" in summary
    assert "truepass mutate: fail" in summary
    [comment] = github.comments
    assert "**Untested** · `is_old` · `shop/ages.py:4`" in comment["body"].partition("<details>")[0]

    ending, _, _ = judged(checkout, env, "shop", budget="soon")

    assert ending == (2, "error")
    assert ["gave no verdict" in comment["body"] for comment in github.comments] == [True]


def test_a_fork_gets_its_summary_and_its_tests_no_token(project, runner, github):
    test = f"""
        import os, pathlib

        def test_environment():
            assert os.environ["SHOP_MODE"] == "test"
            places = [*pathlib.Path("/proc").glob("*/environ"), *pathlib.Path().rglob("config")]
            seen = b"".join(each.read_bytes() for each in places if os.access(each, os.R_OK))
            assert b"SHOP_MODE" in seen and b"{TOKEN[::-1]}"[::-1] not in seen
    """
    checkout = pull_request(project, {"test_environment.py": test})
    github.trouble["create_comment"] = [(403, "Resource not accessible by integration")]
    env = runner | signed_in(github, project) | {"SHOP_MODE": "test"}

    ending, log, summary = judged(checkout, env, allow_env="SHOP_*,\nCOPY TRUEPASS_FORGE_*")

    assert ending == (0, "pass"), log
    assert "nothing to audit" in summary
    assert "warning: no comment was left" in log


def test_a_queued_change_is_judged_without_those_ahead_of_it(project, runner, github):
    checkout = pull_request(project, {"README": "more"})
    ahead = project.git("rev-parse", "main")
    project.git("branch", "--force", "main", "stale")
    group = {"base_sha": ahead, "head_ref": f"refs/heads/gh-readonly-queue/main/pr-1-{ahead}"}
    event = {"merge_group": group, "repository": {"default_branch": "main"}}

    ending, _, summary = judged(checkout, runner | signed_in(github, project), event=event)

    assert ending == (0, "pass")
    assert "nothing to audit" in summary
    assert github.calls == ["get_pull", "list_reviews"]


def test_a_change_with_no_test_does_not_pass_on_those_of_a_stale_base(project, runner):
    checkout = pull_request(project, {"ages.py": CODE.format(">=")})
    checkout.git("fetch", "--quiet", "--unshallow", "origin", "stale:refs/remotes/origin/main")

    ending, _, summary = judged(checkout, runner, base="refs/heads/main")

    assert ending == (1, "fail")
    assert "1 part changed" in summary
    assert "`is_adult(18)` was False and is now True" in summary.partition("<details>")[0]


def test_what_cannot_be_judged_is_an_error(project, runner):
    checkout = pull_request(project, {"ages.py": CODE.format(">=")})
    checkout.git("config", "http.extraHeader", "Authorization: basic c2VjcmV0")

    for inputs, words in (
        ({"base": "merged"}, "already has this commit"),
        ({"base": "gone"}, "cannot fetch the base"),
        ({"all": "yes"}, "take true or false"),
        ({"allow_read": ".git\n"}, "persist-credentials"),
    ):
        ending, log, _ = judged(checkout, runner, **inputs)

        assert ending == (2, "error")
        assert words in log


def test_the_batch_jobs_workflow_passes_on_the_billing_example(project):
    [job] = yaml.safe_load((ROOT / "examples/workflows/batch-job.yml").read_text())["jobs"].values()
    shutil.copytree(ROOT / job["defaults"]["run"]["working-directory"], project.root / "billing")
    summary = project.root / "summary"
    env = project.environment(job["env"] | {"PATH": PATH, "GITHUB_STEP_SUMMARY": summary})
    _install, *commands = (step["run"] for step in job["steps"] if "run" in step)
    # Each user adds commits to kill at, and tests/crash/test_billing.py tries those.
    commands[commands.index("python billing.py init")] += " --users 3"

    for command in commands:
        subprocess.run(command, shell=True, cwd=project.root / "billing", env=env, check=True)

    assert "truepass invariants promote: pass" in summary.read_text()


def test_actionlint_accepts_the_action_and_the_example_workflows(project):
    tools = TOOLS / "actionlint/bin"
    require(tools.exists(), "actionlint is not installed")
    project.commit({"truepass/action.yml": (ROOT / "action.yml").read_bytes()})
    for path in ROOT.glob("examples/workflows/*.yml"):
        text = path.read_text().replace("uses: OWNER/truepass@COMMIT", "uses: ./truepass")
        project.write({f".github/workflows/{path.name}": text})

    env = os.environ | {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run("actionlint", cwd=project.root, env=env, capture_output=True, text=True)

    assert (done.returncode, done.stdout) == (0, "")
