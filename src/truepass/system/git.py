"""Everything that we ask of git. No method here writes to the user's repository."""

import os
import re
import shutil
import tempfile
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from truepass.core.errors import TruepassError
from truepass.system import process

# Each of these would otherwise let a read write into .git, or start a program of the user's.
_READ_ONLY = (
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "core.sparseCheckout=false",
    "core.untrackedCache=false",
    f"core.hooksPath={os.devnull}",
)
# Git sets these for its hooks; they would aim our commands at the hook's repository.
_SET_BY_HOOKS = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR"}
_USUAL_DEFAULT_BRANCHES = ("main", "master", "trunk", "develop")
_HUNK = re.compile(rb"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.M)
_BARE_HUNKS = (
    *("--unified=0", "--inter-hunk-context=0", "--find-renames", "--ignore-cr-at-eol"),
    *("--text", "--no-color", "--no-ext-diff", "--no-textconv"),
)
_SUBMODULE_MODE = "160000"


@dataclass(frozen=True)
class Trailer:
    value: str
    commit: str
    author: str


@dataclass(frozen=True)
class Repository:
    root: Path
    env: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    """More variables for every call."""

    @classmethod
    def around(cls, folder: Path) -> "Repository | None":
        if not shutil.which("git"):
            return None
        found = cls(folder).try_git("rev-parse", "--show-toplevel")
        if b"dubious ownership" in found.stderr:
            raise TruepassError(
                f"git does not trust the repository around {folder}: another user owns it",
                found.complaint.strip(),
            )
        return cls(Path(found.text).resolve()) if found.ok else None

    def try_git(
        self, *arguments: str, index: Path | None = None, stdin: bytes = b""
    ) -> process.ProcessResult:
        env = {name: value for name, value in os.environ.items() if name not in _SET_BY_HOOKS}
        env |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
        env.update(self.env)
        if index:
            env["GIT_INDEX_FILE"] = str(index)
        options = [word for option in _READ_ONLY for word in ("-c", option)]
        return process.run(["git", *options, *arguments], cwd=self.root, env=env, stdin=stdin)

    def git(
        self, *arguments: str, index: Path | None = None, stdin: bytes = b""
    ) -> process.ProcessResult:
        done = self.try_git(*arguments, index=index, stdin=stdin)
        if not done.ok:
            raise TruepassError(
                f"git {arguments[0]} failed: {done.complaint}", "check the repository with git fsck"
            )
        return done

    def find_commit(self, revision: str) -> str | None:
        found = self.try_git("rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^0")
        return found.text if found.ok else None

    def commit(self, revision: str) -> str:
        if found := self.find_commit(revision):
            return found
        if self.is_shallow():
            raise _shallow_clone(f"the revision `{revision}`")
        raise TruepassError(
            f"`{revision}` is not a revision of this repository",
            "check its spelling with git log, or fetch it",
        )

    def is_shallow(self) -> bool:
        return self.git("rev-parse", "--is-shallow-repository").text == "true"

    def default_branch(self) -> str:
        remotes = sorted(self.git("remote").text.split(), key=lambda name: name != "origin")
        for remote in remotes:
            head = self.try_git("symbolic-ref", "-q", "--short", f"refs/remotes/{remote}/HEAD")
            if head.ok and self.find_commit(head.text):
                return head.text
        configured = self.try_git("config", "init.defaultBranch").text
        for name in filter(None, (*_USUAL_DEFAULT_BRANCHES, configured)):
            for remote in remotes:
                if self.find_commit(f"refs/remotes/{remote}/{name}"):
                    return f"{remote}/{name}"
            if self.find_commit(f"refs/heads/{name}"):
                return name
        if self.is_shallow():
            raise _shallow_clone("the default branch")
        branches = self.git("for-each-ref", "--format=%(refname:short)", "refs/heads").text.split()
        if len(branches) == 1 and not remotes:
            return branches[0]
        raise TruepassError(
            "cannot tell which branch is the default one", "name it, for example --base release"
        )

    def merge_base(self, revision: str) -> str:
        found = self.try_git("merge-base", self.commit(revision), "HEAD")
        if found.ok:
            return found.text
        if self.is_shallow():
            raise _shallow_clone(f"the commit where this branch left {revision}")
        raise TruepassError(
            f"this branch shares no history with {revision}", "name another base with --base"
        )

    def tracks(self, path: Path) -> bool:
        return bool(self.try_git("ls-files", "--", f":(literal){path}").stdout)

    def is_added_by_branch(self, path: Path) -> bool:
        """Whether git tracks something here that the default branch does not have as it is."""
        if not self.tracks(path):
            return False
        try:
            base = self.merge_base(self.default_branch())
        except TruepassError:
            return True
        only = f":(literal){path}"
        return not self.try_git("diff-index", "--cached", "--quiet", base, "--", only).ok

    def tracked_files(self) -> list[str]:
        """A submodule is one entry."""
        return self._paths("ls-files", "-z", "--cached")

    def export_sparse_files(self, target: Path) -> None:
        """Write the tracked files that a sparse checkout keeps out of the working tree."""
        skipped = [
            entry[2:]
            for entry in self._paths("ls-files", "-z", "-t", "--stage")
            if entry.startswith("S ") and not os.path.lexists(self.root / entry.split("\t", 1)[1])
        ]
        if skipped:
            entries = os.fsencode("\0".join([*skipped, ""]))
            self._check_out(target, "update-index", "-z", "--index-info", stdin=entries)

    def ignored_entries(self) -> list[str]:
        """Ignored files, with a wholly ignored folder as one entry."""
        return self._paths(
            "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
        )

    def export(self, commit: str, target: Path) -> None:
        """Write a commit's files as a checkout would. `git archive` obeys `export-ignore`."""
        self._check_out(target, "read-tree", commit)
        for entry in self._paths("ls-tree", "-r", "-z", commit):
            header, path = entry.split("\t", 1)
            mode, _, pinned = header.split()
            if mode == _SUBMODULE_MODE and (self.root / path / ".git").exists():
                submodule = Repository(self.root / path)
                submodule.export(submodule.commit(pinned), target / path)

    def _check_out(self, target: Path, *fill_index: str, stdin: bytes = b"") -> None:
        """Write the files of a temporary index, which the given git command fills."""
        target.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            index = Path(folder, "index")
            self.git(*fill_index, index=index, stdin=stdin)
            self.git("checkout-index", "--all", "--force", f"--prefix={target}/", index=index)

    def trailers(self, key: str, after: str, up_to: str) -> list[Trailer]:
        """The trailers of this key, in any letter case, in the commits `after..up_to`."""
        layout = f"--format=%h%n%an%n%(trailers:key={key},valueonly,unfold)"
        found = []
        for entry in self._paths("log", "-z", "--no-show-signature", layout, f"{after}..{up_to}"):
            commit, author, *values = entry.split("\n")
            found += [Trailer(value.strip(), commit, author) for value in values if value.strip()]
        return found

    def changed_lines(self, commit: str) -> dict[str, set[int]]:
        """For each tracked Python file, the lines of the working tree that are new since then."""
        changes = self.git("diff", "--name-status", "--find-renames", "-z", commit, "--", "*.py")
        words, changed = iter(os.fsdecode(changes.stdout).split("\0")[:-1]), {}
        for status in words:
            paths = list(islice(words, 2 if status[0] in "RC" else 1))
            literal = (f":(literal){path}" for path in paths)
            patch = self.git("diff", *_BARE_HUNKS, commit, "--", *literal).stdout
            hunks = [(int(first), int(size or 1)) for first, size in _HUNK.findall(patch)]
            changed[paths[-1]] = {line for first, n in hunks for line in range(first, first + n)}
        return changed

    def edited_files(self) -> list[str]:
        """The tracked files under `root` that differ from HEAD, staged or not."""
        return self._paths("diff", "-z", "--name-only", "--no-renames", "--relative", "HEAD", "--")

    def untracked_files(self) -> list[str]:
        """A nested repository is one entry."""
        return self._paths("ls-files", "-z", "--others", "--exclude-standard")

    def _paths(self, *arguments: str) -> list[str]:
        entries = os.fsdecode(self.git(*arguments).stdout).split("\0")
        return list(dict.fromkeys(entry.rstrip("/") for entry in entries if entry))


def require_git() -> None:
    """Raises `TruepassError` if git is missing, so that we do not report "not a repository"."""
    if not shutil.which("git"):
        raise TruepassError("git is needed here, and it is not on PATH", "install git")


def _shallow_clone(missing: str) -> TruepassError:
    return TruepassError(
        f"this shallow clone does not have {missing}",
        "fetch it: git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*' "
        "(with actions/checkout, set fetch-depth: 0)",
    )
