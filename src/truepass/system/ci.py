"""What a CI server's variables say about the change that it checks, and fetching that base."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from truepass.core.errors import TruepassError, explaining
from truepass.core.settings import table
from truepass.system.git import Repository

_QUEUED_PULL = re.compile(r".*/pr-(\d+)-[0-9a-f]+")
_PULL_URL = re.compile(r"(https?://.+)/pulls?/(\d+)/?")
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_DEPTHS = (100, 1_000, 2**31 - 1)


@dataclass(frozen=True)
class CiJob:
    base: str = ""
    """The branch that the change will merge into, or in a merge queue the commit."""
    base_remote: str = "origin"
    repository_url: str = ""
    api_url: str = ""
    pull: int | None = None
    """The pull request's number, on GitHub or Gitea."""
    is_queued: bool = False
    run_url: str = ""


def read_job(env: Mapping[str, str]) -> CiJob:
    """Knows GitHub Actions, Gitea Actions, GitLab and Jenkins. Elsewhere the job is empty."""
    if env.get("GITHUB_EVENT_PATH"):
        return _of_actions(env)
    if env.get("GITLAB_CI"):
        base = env.get("CI_MERGE_REQUEST_TARGET_BRANCH_NAME") or env.get("CI_DEFAULT_BRANCH", "")
        # A fork's pipeline clones the fork, whose copy of the base may be old.
        target = env.get("CI_MERGE_REQUEST_PROJECT_URL", "")
        is_fork = target and target != env.get("CI_PROJECT_URL")
        return CiJob(base, f"{target}.git" if is_fork else "origin")
    base, run_url = env.get("CHANGE_TARGET", ""), env.get("BUILD_URL", "")
    if found := _PULL_URL.fullmatch(env.get("CHANGE_URL", "")):
        return CiJob(base, repository_url=found[1], pull=int(found[2]), run_url=run_url)
    return CiJob(base)


def _of_actions(env: Mapping[str, str]) -> CiJob:
    hint = "check GITHUB_EVENT_PATH, or unset it and pass --base"
    with explaining("cannot read the workflow's event", hint, OSError, msgspec.DecodeError):
        event = msgspec.json.decode(Path(env["GITHUB_EVENT_PATH"]).read_bytes())
    pull, group = table(event, "pull_request"), table(event, "merge_group")
    queued = _QUEUED_PULL.fullmatch(str(group.get("head_ref")))
    number = queued[1] if queued else str(pull.get("number"))
    default = table(event, "repository").get("default_branch")
    url = f"{env.get('GITHUB_SERVER_URL', 'https://github.com')}/{env.get('GITHUB_REPOSITORY')}"
    run = env.get("GITHUB_RUN_NUMBER" if env.get("GITEA_ACTIONS") else "GITHUB_RUN_ID")
    return CiJob(
        base=str(group.get("base_sha") or table(pull, "base").get("ref") or default or ""),
        repository_url=url,
        api_url=env.get("GITHUB_API_URL", ""),
        pull=int(number) if number.isdecimal() else None,
        is_queued=bool(group),
        run_url=f"{url}/actions/runs/{run}" if run else "",
    )


def fetch_base(repository: Repository, base: str, remote: str) -> tuple[str, str | None]:
    """Fetches a branch or a commit, and deepens a shallow checkout until it meets that.

    Returns the revision, and git's complaint if the checkout's own copy of it had to serve.
    """
    head = repository.commit("HEAD")
    branch = re.sub(r"^(refs/heads/|(refs/remotes/)?origin/)", "", base)
    revision, wanted = f"origin/{branch}", f"+refs/heads/{branch}:refs/remotes/origin/{branch}"
    if _COMMIT.fullmatch(base):
        revision = wanted = base
    complaint = None
    # Even a base that is here is fetched: an earlier job's would add other people's commits.
    for depth in _DEPTHS:
        deepen = [f"--depth={depth}"] if repository.is_shallow() else []
        fetch = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", *deepen, "--")
        if deepen:
            repository.try_git(*fetch, "origin", head)
        if not (fetched := repository.try_git(*fetch, remote, wanted)).ok:
            complaint = fetched.complaint
        if complaint or repository.try_git("merge-base", "--", revision, head).ok:
            break
    for name in (revision, base):
        if repository.find_commit(name):
            return name, complaint
    raise TruepassError(
        f"cannot fetch the base, `{base}`: {complaint}",
        "check its name, and give the job a token or a checkout with the whole history",
    )
