"""Fetches and pushes with the user's git settings, and writes nothing to their .git."""

import os
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from truepass.core.errors import TruepassError
from truepass.system.forges.address import TOKEN_VARIABLE, ForgeAddress
from truepass.system.git import Repository

_DEFAULT_IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "truepass"), ("EMAIL", "truepass@localhost"))
}
_ONLY_OBJECTS = (
    *("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"),
    *("--no-auto-gc", "--no-write-commit-graph"),
)


def remote_url(repository: Repository, name: str) -> str:
    found = repository.try_git("remote", "get-url", "--push", "--", name)
    if not found.ok:
        raise TruepassError(
            f"the repository has no remote named `{name}`", "name another with --remote"
        )
    return found.text


@dataclass(frozen=True)
class Remote:
    """New objects go to a scratch folder, and a remote called by its URL moves no local ref."""

    repository: Repository
    url: str
    scratch: Path

    @classmethod
    def at(cls, repository: Repository, url: str, address: ForgeAddress, scratch: Path) -> "Remote":
        objects = repository.git("rev-parse", "--path-format=absolute", "--git-path", "objects")
        (scratch / "objects/info").mkdir(parents=True)
        (scratch / "objects/info/alternates").write_bytes(objects.stdout)
        env = {"GIT_OBJECT_DIRECTORY": str(scratch / "objects"), **sign_in(url, address)}
        if not repository.try_git("var", "GIT_COMMITTER_IDENT").ok:
            env |= _DEFAULT_IDENTITY
        return cls(Repository(repository.root, tuple(env.items())), url, scratch)

    def branches(self, pattern: str) -> dict[str, str]:
        """The commit of each branch whose name matches."""
        listed = self._call("ls-remote", "--", self.url, f"refs/heads/{pattern}")
        rows = (line.partition("\trefs/heads/") for line in listed.splitlines())
        return {name: commit for commit, _, name in rows}

    def fetch(self, branch: str) -> None:
        self._call("fetch", *_ONLY_OBJECTS, "--", self.url, f"refs/heads/{branch}")

    def commit(self, parent: str, files: Mapping[str, bytes], message: str) -> str:
        git, index = self.repository.git, self.scratch / "index"
        git("read-tree", parent, index=index)
        for path, content in files.items():
            blob = git("hash-object", "-w", "--stdin", stdin=content).text
            mode = git("--literal-pathspecs", "ls-tree", parent, "--", path).text[:6] or "100644"
            git("update-index", "--add", "--cacheinfo", mode, blob, path, index=index)
        tree = git("write-tree", index=index).text
        return git("commit-tree", tree, "-p", parent, stdin=message.encode()).text

    def are_alike(self, one: str, other: str) -> bool:
        """Whether two commits make the same change to the same parent."""
        shown = (
            self.repository.try_git("rev-parse", f"{commit}^{{tree}}", f"{commit}^@").text
            for commit in (one, other)
        )
        return len(set(shown)) == 1

    def push(self, commit: str, branch: str) -> None:
        options = ("--no-follow-tags", "--recurse-submodules=no")
        self._call("push", *options, "--", self.url, f"{commit}:refs/heads/{branch}")

    def _call(self, *arguments: str) -> str:
        done = self.repository.try_git(*arguments)
        if not done.ok:
            lines = done.stderr.decode(errors="replace").splitlines()
            said = " ".join(word for line in lines if line[:5] != "hint:" for word in line.split())
            raise TruepassError(
                f"git {arguments[0]} failed: {said[:500]}",
                f"check that your git credentials, or {TOKEN_VARIABLE}, may push a new branch",
            )
        return done.text


def sign_in(url: str, address: ForgeAddress) -> dict[str, str]:
    """Through the environment: an argument would show in process lists."""
    if not address.token or not address.serves(url) or urlsplit(url).password:
        return {}
    login = b64encode(f"x-access-token:{address.token}".encode()).decode()
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    env = {"GIT_CONFIG_COUNT": str(first + 2)}
    # The empty value drops a header that actions/checkout left: GitHub refuses two.
    for number, value in enumerate(("", f"Authorization: Basic {login}"), first):
        env[f"GIT_CONFIG_KEY_{number}"] = f"http.{url}.extraHeader"
        env[f"GIT_CONFIG_VALUE_{number}"] = value
    return env
