"""`--ci`: fetches the base, asks the forge who accepted the change, and publishes the verdict.

The forge's token leaves the environment before anything of the project's runs. Nothing that goes
wrong with the forge changes a verdict: a fork's token may not comment, and it still gets a summary.
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

import click

from truepass.cli.report_files import place_in_repository, read_report
from truepass.core.errors import TruepassError, explaining
from truepass.core.markdown import code, plain
from truepass.core.redaction import redact_error
from truepass.core.settings import Settings, load_settings
from truepass.core.text import for_a_log
from truepass.core.verdict import Verdict
from truepass.records.findings import AuditCode
from truepass.records.sandbox import Level
from truepass.reports import annotations, summary
from truepass.system import sandbox
from truepass.system.ci import CiJob, fetch_base, read_job
from truepass.system.forges import pulls, reviews
from truepass.system.forges.address import TOKEN_VARIABLES, ForgeAddress, of_remote
from truepass.system.forges.api import Forge
from truepass.system.forges.comments import put_comment
from truepass.system.forges.remote import sign_in
from truepass.system.git import Repository, require_git

_ACCEPTABLE = (AuditCode.REWRITTEN.name, AuditCode.SILENCED.name, AuditCode.LOST_GUARD.name)
_HOW_TO_ACCEPT = (
    "A reviewer other than the author accepts the weakened tests of this commit by adding the "
    f"label `{reviews.LABEL}`, or by approving it and running this check again."
)
_ACCESS = (
    ". The token needs pull-requests: write, which a fork's never has; "
    "on Gitea, read:repository, write:issue and read:user"
)
_CREDENTIAL = re.compile(r"extraheader|://[^/\s@]+:[^/\s@]+@", re.I)


@dataclass
class CiRun:
    command: str
    comments: bool
    prints_annotations: bool
    job: CiJob = CiJob()  # noqa: RUF009
    address: ForgeAddress | None = None
    repository: Repository | None = None
    base: str = ""
    merge_base: str = ""

    def prepare(self, flags: Mapping[str, object], allows_empty: bool) -> None:
        self.job = read_job(os.environ)
        require_git()
        if not (repository := Repository.around(Path.cwd())):
            raise TruepassError("--ci needs a git checkout", "check the repository out first")
        self.repository, self.address = repository, self._take_token()
        settings = load_settings(**flags)
        _check_sandbox(settings, repository, has_token=bool(self.address))
        origin = repository.try_git("remote", "get-url", "origin").text
        signed_in = sign_in(origin, self.address) if self.address else {}
        self.base, complaint = fetch_base(
            replace(repository, env=tuple(signed_in.items())),
            settings.base or self.job.base or repository.default_branch(),
            self.job.base_remote,
        )
        if complaint:
            _warn(f"the base could not be fetched, so {self.base} is used as it is: {complaint}")
        self.merge_base = repository.merge_base(self.base)
        if self.merge_base == repository.commit("HEAD") and not allows_empty:
            raise TruepassError(
                "the base branch already has this commit, so there is no change",
                "run on pull requests; `audit --allow-empty` runs the tests all the same",
            )

    def accepted_by(self) -> str | None:
        with _only_warning("cannot see whether a reviewer accepted this commit"):
            if self.address and self.job.pull:
                with Forge(self.address) as forge:
                    pull = pulls.get(forge, self.job.pull)
                    # A push takes a pull request out of the queue.
                    if self.job.is_queued or self._is_checked_out(pull.commit):
                        return reviews.accepted_by(forge, pull)
        return None

    def publish(self, package: Path) -> None:
        report = read_report(package, is_live=True)
        findings = report.run.judgement.findings
        can_accept = any(f.code in _ACCEPTABLE and f.verdict is not Verdict.PASS for f in findings)
        closing = [_HOW_TO_ACCEPT] if can_accept and self.address and self.job.pull else []
        if self.prints_annotations:
            click.echo(annotations.render(report), nl=False, err=True)
        self._publish(summary.render(report, *closing))

    def publish_error(self, message: str, hint: str) -> None:
        """An earlier commit's pass must not stay in the comment."""
        message = redact_error(message)
        if self.prints_annotations:
            title = f"truepass {self.command} gave no verdict"
            click.echo(annotations.command(Verdict.FAIL, {"title": title}, [message]), err=True)
        heading = f"## ⚠️ truepass {self.command} gave no verdict"
        self._publish(f"{heading}\n\n{plain(message[:2_000])}\n\n> {plain(hint)}\n")

    def _publish(self, text: str) -> None:
        if path := os.environ.get("GITHUB_STEP_SUMMARY"):
            writing = explaining(f"cannot write to {path}", "check its folder", OSError)
            with _only_warning("no summary"), writing, open(path, "a", encoding="utf-8") as file:
                file.write(f"{text}\n")
        if not (self.comments and self.address and self.job.pull) or self.job.is_queued:
            return
        with _only_warning("no comment was left", _ACCESS), Forge(self.address) as forge:
            commit = pulls.get(forge, self.job.pull).commit
            if not self._is_checked_out(commit):
                _warn(f"no comment was left, since the pull request is now at {commit[:12]}")
                return
            marker = f"<!-- truepass {self.command} {quote(place_in_repository())} -->"
            log = f" [The run's log]({self.job.run_url})." if self.job.run_url else ""
            text += f"\n<sub>Commit {code(commit[:12])}.{log}</sub>\n"
            put_comment(forge, self.job.pull, marker, text)

    def _is_checked_out(self, commit: str) -> bool:
        """Whether HEAD is that commit, or the CI server's merge of it with the base."""
        assert self.repository
        header = self.repository.git("cat-file", "commit", "HEAD").text.partition("\n\n")[0]
        parents = re.findall(r"^parent (\w+)$", header, re.M)
        return commit == self.repository.commit("HEAD") or (len(parents) == 2 and commit in parents)

    def _take_token(self) -> ForgeAddress | None:
        address = None
        if self.job.repository_url and any(map(os.environ.get, TOKEN_VARIABLES)):
            with _only_warning("the forge is not asked"):
                api = os.environ.get("TRUEPASS_FORGE_URL") or self.job.api_url or None
                address = of_remote(self.job.repository_url, api)
        tokens = [*filter(None, (os.environ.get(name, "").strip() for name in TOKEN_VARIABLES))]
        for name, value in list(os.environ.items()):
            if name in TOKEN_VARIABLES or any(len(each) > 8 and each in value for each in tokens):
                del os.environ[name]
        return address if address and address.token else None


@contextmanager
def in_ci(
    command: str, flags: Mapping[str, object], *, comments: bool = False, allows_empty: bool = False
) -> Iterator[CiRun]:
    """Prepares the checkout. If the block gives no verdict, that is published too."""
    run = CiRun(command, comments, prints_annotations=bool(os.environ.get("GITHUB_ACTIONS")))
    try:
        run.prepare(flags, allows_empty)
        yield run
    except TruepassError as error:
        run.publish_error(error.message, error.hint)
        raise
    except Exception:
        run.publish_error("truepass itself failed", "the job's log says why")
        raise


def _check_sandbox(settings: Settings, repository: Repository, *, has_token: bool) -> None:
    if has_token:
        sandbox.require_a_sandbox(settings.sandbox, "the tests could then read the forge's token")
    if settings.sandbox == "auto" and sandbox.choose_level("auto") is Level.LANDLOCK:
        _warn(
            "this machine refuses user namespaces, so the tests get no loopback and there is no "
            "search for witnesses; allow them, or pass --allow-network if tests need a server"
        )
    config = repository.root / repository.git("rev-parse", "--git-path", "config").text
    is_lent = any(map(config.is_relative_to, map(Path.resolve, sandbox.allowed_paths(settings))))
    if is_lent and _CREDENTIAL.search(config.read_text("utf-8", "replace")):
        raise TruepassError(
            "--allow-read would show the tests the token that the checkout left in git's settings",
            "check out with persist-credentials: false, or take it out of the remote's address",
        )


@contextmanager
def _only_warning(what: str, more: str = "") -> Iterator[None]:
    try:
        yield
    except TruepassError as error:
        _warn(f"{what}: {error.message}{more}")


def _warn(message: str) -> None:
    click.echo(f"warning: {for_a_log(redact_error(message))}", err=True)
