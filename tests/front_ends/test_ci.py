"""`audit --ci` outside the Action: other CI servers, and reviews and comments on a real Gitea."""

import shlex
import sys
import time

import pytest
import yaml

from tests.support.gitea import OWNER, running_gitea
from tests.support.github import ACTIONS_BOT, SLUG, TOKEN, GitHub
from tests.support.project import Project
from tests.support.services import ROOT
from truepass.system.ci import CiJob, read_job
from truepass.system.forges import pulls, reviews
from truepass.system.forges.address import ForgeAddress
from truepass.system.forges.api import Forge
from truepass.system.forges.comments import put_comment

CODE = "def is_adult(age):\n    return age {} 18\n"
TEST = "from ages import is_adult\n\ndef test_eighteen():\n    assert is_adult(18) is {}\n"
PINNED = {"ages.py": CODE.format(">"), "test_ages.py": TEST.format(False)}
MENDED = {"ages.py": CODE.format(">="), "test_ages.py": TEST.format(True)}
AUTHOR, WRITER, STRANGER = (
    {"id": number, "login": name, "type": "User"}
    for number, name in enumerate(("author", "writer", "stranger"), 1)
)


def test_a_forks_pipeline_on_gitlab_fetches_the_base_from_the_target():
    env = {"GITLAB_CI": "true", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "next"}
    env |= {
        "CI_MERGE_REQUEST_PROJECT_URL": "https://host/a/b",
        "CI_PROJECT_URL": "https://host/c/b",
    }

    assert read_job(env) == CiJob("next", "https://host/a/b.git")


def test_the_gitlab_example_audits_a_shallow_checkout(project):
    project.commit({"ages.py": CODE.format(">")})
    project.git("switch", "--quiet", "--create", "topic")
    project.commit(MENDED)
    checkout = Project(project.root.with_name("checkout"))
    checkout.git("clone", "--quiet", "--depth=1", "--branch=topic", project.root.as_uri(), ".")
    job = yaml.safe_load((ROOT / "examples/gitlab-ci.yml").read_text())["truepass"]
    env = {"GITLAB_CI": "true", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main"}

    ran = checkout.run(*shlex.split(*job["script"])[1:], env=env)

    assert ran.exit_code == 0, ran
    assert "1 proven" in (checkout.root / job["artifacts"]["reports"]["junit"]).read_text()


@pytest.mark.parametrize(("expected", "exit_code"), [(False, 0), (True, 3)])
def test_the_hook_on_a_clean_main_is_as_green_as_the_tests(project, expected, exit_code):
    project.commit(PINNED | {"test_ages.py": TEST.format(expected)})
    hook = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())[0]

    assert project.run(*hook["entry"].split()[1:]).exit_code == exit_code


def review(user, state="APPROVED", commit="new"):
    return {"user": user, "state": state, "commit_id": commit}


def label(user, minute):
    name = {"name": "Accept-Weakened"}
    return {"actor": user, "label": name, "created_at": f"2026-01-01T00:{minute:02}:00Z"}


@pytest.mark.slow
@pytest.mark.xdist_group("action")
@pytest.mark.parametrize(
    ("its_reviews", "events", "pushed", "accepted"),
    [
        ([review(WRITER), review(WRITER, "COMMENTED")], [], "new", "writer's approval"),
        ([review(WRITER, commit="old")], [], "new", None),
        ([review(WRITER), review(WRITER, "CHANGES_REQUESTED")], [], "new", None),
        ([review(WRITER, "DISMISSED"), review(STRANGER), review(None)], [], "new", None),
        ([], [label(WRITER, 31)], "new", "writer's label"),
        ([], [label(WRITER, 29)], "new", None),
        ([], [label(WRITER, 31)], "old", None),
        ([], [label(WRITER, 31), label(AUTHOR, 32)], "new", None),
        ([], [label(ACTIONS_BOT, 31)], "new", None),
    ],
)
def test_who_accepts_a_commit_on_github(tmp_path, its_reviews, events, pushed, accepted):
    with GitHub(tmp_path) as github, Forge(ForgeAddress(github.url, SLUG, TOKEN)) as forge:
        head = {"ref": "a&b", "sha": "new", "repo": {"full_name": SLUG}}
        labels = [each["label"] for each in events[:1]]
        github.pulls = [{"number": 1, "head": head, "user": AUTHOR, "labels": labels}]
        github.reviews, github.events = its_reviews, events
        github.writers = {"author", "writer", ACTIONS_BOT["login"]}
        push = {"ref": "refs/heads/a&b", "after": pushed, "timestamp": "2026-01-01T00:30:00Z"}
        github.pushes = [push]

        assert reviews.accepted_by(forge, pulls.get(forge, 1)) == accepted


@pytest.mark.slow
@pytest.mark.xdist_group("action")
def test_a_comment_that_copies_our_marker_is_left_alone(tmp_path):
    with GitHub(tmp_path) as github, Forge(ForgeAddress(github.url, SLUG, TOKEN)) as forge:
        github.comments = [{"id": 1, "user": AUTHOR, "body": "<!-- ours -->\nmine"}]

        put_comment(forge, 1, "<!-- ours -->", "first")
        put_comment(forge, 1, "<!-- ours -->", "second")

        assert [each["body"].split()[-1] for each in github.comments] == ["mine", "second"]


class PullOnGitea:
    """The author's pull request, which rewrites a test, and a Jenkins job that checks it."""

    def __init__(self, gitea, project):
        self.owner, self.project, self.path = gitea, project, f"/repos/{OWNER}/ages"
        self.author, self.job, self.reader = map(gitea.new_user, ("author", "job", "reader"))
        url = gitea.call("POST", "/user/repos", name="ages", private=True)["clone_url"]
        for name, access in {"author": "write", "job": "read", "reader": "read"}.items():
            gitea.call("PUT", f"{self.path}/collaborators/{name}", permission=access)
        self._remote = url.replace("://", f"://author:{self.author.token}@")
        project.commit(PINNED)
        project.git("push", "--quiet", self._remote, "main", "main:topic")
        project.git("remote", "add", "origin", url)
        project.git("push", "--quiet", self._remote, f"{project.commit(MENDED)}:topic")
        # Gitea takes note of a push in the background.
        while gitea.http.get(f"{self.path}/branches/topic").is_error:
            time.sleep(0.1)
        opened = self.author.call(
            "POST", f"{self.path}/pulls", head="topic", base="main", title="A"
        )
        self.env = {"CHANGE_URL": opened["html_url"], "CHANGE_TARGET": "main"}
        self.env["GITEA_TOKEN"] = self.job.token
        gitea.call("POST", f"{self.path}/labels", name=reviews.LABEL, color="ededed")

    def push(self):
        commit = self.project.commit({}, f"At {time.time()}")
        self.project.git("push", "--quiet", self._remote, f"{commit}:topic")
        while not any(commit in self._timeline(page) for page in range(1, 12)):
            time.sleep(0.2)

    def _timeline(self, page):
        return self.owner.http.get(f"{self.path}/issues/1/timeline?page={page}").text

    def approve(self, user):
        user.call("POST", f"{self.path}/pulls/1/reviews", event="APPROVED")

    def label(self, user):
        user.call("DELETE", f"{self.path}/issues/1/labels")
        # Gitea keeps times to the second.
        time.sleep(1.1)
        user.call("POST", f"{self.path}/issues/1/labels", labels=[reviews.LABEL])

    def accepted_by(self):
        address = ForgeAddress(f"{self.owner.url}/api/v1", f"{OWNER}/ages", self.job.token)
        with Forge(address) as forge:
            return reviews.accepted_by(forge, pulls.get(forge, 1))

    def audit(self):
        """The exit code, and all the comments afterwards."""
        ran = self.project.run("audit", "--ci", "--python", sys.executable, env=self.env)
        assert "warning" not in ran.stderr, ran
        comments = self.owner.call("GET", f"{self.path}/issues/1/comments")
        return ran.exit_code, [each["body"] for each in comments]


@pytest.mark.slow
@pytest.mark.xdist_group("gitea")
def test_a_reviewer_on_gitea_accepts_one_commit_and_the_comment_follows(project, tmp_path):
    with running_gitea(tmp_path) as gitea:
        pull = PullOnGitea(gitea, project)
        copied = "<!-- truepass audit . -->\nAll is well"
        for _ in range(3):
            pull.author.call("POST", f"{pull.path}/issues/1/comments", body=copied)
        pull.approve(pull.reader)
        pull.label(pull.author)

        exit_code, (*theirs, ours) = pull.audit()

        assert (exit_code, theirs) == (3, [copied] * 3)
        assert "after:  assert is_adult(18) is True" in ours.partition("<details>")[0]
        assert "adding the label `accept-weakened`" in ours

        pull.approve(gitea)
        exit_code, (*theirs, ours) = pull.audit()

        assert (exit_code, theirs) == (0, [copied] * 3)
        assert f"1 weakened test by {OWNER}'s approval" in ours.replace("\\", "")

        pull.push()
        assert pull.accepted_by() is None
        pull.label(gitea)
        assert pull.accepted_by() == f"{OWNER}'s label"
        pull.push()
        assert pull.accepted_by() is None
