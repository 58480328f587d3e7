"""Starting, measuring and ending processes."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from truepass.core.errors import TruepassError

Command = Sequence[str | Path]


@dataclass(frozen=True)
class ProcessResult:
    exit_code: int
    stdout: bytes
    stderr: bytes

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    @property
    def text(self) -> str:
        return os.fsdecode(self.stdout).strip()

    @property
    def complaint(self) -> str:
        """The last line of standard error, which is where most tools say what went wrong."""
        lines = self.stderr.decode(errors="replace").strip().splitlines()
        return lines[-1] if lines else f"exit code {self.exit_code}"


def run(
    command: Command,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    timeout: float = 600,
    pass_fds: Sequence[int] = (),
) -> ProcessResult:
    """Runs a short, trusted command. Raises `TruepassError` if it cannot start or times out."""
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            env=env,
            input=stdin,
            capture_output=True,
            timeout=timeout,
            pass_fds=pass_fds,
        )
    except OSError as error:
        raise TruepassError(
            f"cannot run {command[0]}: {error.strerror}", "install it, or check its path"
        ) from error
    except subprocess.TimeoutExpired as error:
        raise TruepassError(
            f"{command[0]} did not finish in {timeout:g} s", "run it by hand to see what holds it"
        ) from error
    return ProcessResult(done.returncode, done.stdout, done.stderr)


def family(pid: int) -> list[psutil.Process]:
    """A process and its descendants, parents first. Empty if it has ended."""
    try:
        eldest = psutil.Process(pid)
        return [eldest, *eldest.children(recursive=True)]
    except psutil.Error:
        return []


def kill(members: list[psutil.Process]) -> None:
    for member in members:
        with suppress(psutil.Error):
            member.kill()


def uses_more_memory_than(pid: int, limit: int) -> bool:
    """Whether a process and its descendants together hold more than `limit` bytes."""
    members = family(pid)
    # Resident sizes are cheap to read, but count the pages that forks share once for each.
    return _memory(members, exact=False) > limit and _memory(members, exact=True) > limit


def _memory(members: list[psutil.Process], *, exact: bool) -> int:
    total = 0
    for member in members:
        with suppress(psutil.Error):
            size = member.memory_info().rss
            if exact:
                # macOS denies this to all but root, and only Linux knows proportional sizes.
                with suppress(psutil.AccessDenied):
                    size = getattr(member.memory_full_info(), "pss", size)
            total += size
    return total
