"""Runs a build tool in the sandbox, and stops it when it falls silent or takes too much memory."""

import os
import shlex
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from threading import Event, Lock
from typing import NamedTuple

from truepass.core.settings import Settings
from truepass.frameworks.command.tool import COLOUR, BuildTool, Invocation
from truepass.frameworks.interface import CancelledError
from truepass.records.results import Cause, Failure
from truepass.records.sandbox import Level
from truepass.system import sandbox
from truepass.system.scratch import short_folder

HARMLESS = ("NODE_ENV", "NODE_OPTIONS", "SPRING_PROFILES_ACTIVE", "GITHUB_ACTIONS", "GITLAB_CI")
_MOST_OUTPUT = 2**30
_CHECK_SECONDS, _CHECKS_FOR_MEMORY = 0.02, 50


class Ended(NamedTuple):
    output: str
    exit_code: int | None
    stop: Failure | None
    """Why we ended it."""
    longest_silence: float
    """The seconds of the longest pause in its output, but for the one for which it was ended."""


class Worker:
    """One run at a time, with one home. A daemon stays in its sandbox until `close`."""

    def __init__(self, name: str, scratch: Path, settings: Settings, level: Level) -> None:
        self.name, self.lock, self._settings, self._level = name, Lock(), settings, level
        self.home = scratch / "homes" / name
        self.home.mkdir(parents=True)
        self._scratch, self._temporary = scratch, short_folder(self.home)
        self._daemons: dict[BuildTool, tuple[ExitStack, sandbox.Confined]] = {}
        # A sandbox ends with the thread that started it.
        self._thread = ThreadPoolExecutor(1)

    def close(self) -> None:
        for stack, _ in self._daemons.values():
            stack.close()
        self._thread.shutdown()

    def run(
        self,
        tool: BuildTool,
        run: Invocation,
        top: Path,
        silence: Callable[[], float],
        cancelled: Event,
    ) -> Ended:
        """`top` is the copy. Raises `NotInstalledError` and `CancelledError`."""
        env = self._environment() | {**tool.toolchain.env, **tool.prepare(run)}
        command, log = tool.command(run), run.folder / "output"
        log.touch()
        with ExitStack() as stack:
            if tool.keeps_a_daemon and os.name == "posix":
                confined, exit_code = self._in_shell(tool, run, command, env, log)
            else:
                policy = self._policy(tool, top.parent.parent, self.home.parent)
                output = stack.enter_context(log.open("wb"))
                starting = sandbox.start(
                    command, policy, cwd=run.root, env=env, stdout=output, stderr=output
                )
                confined = stack.enter_context(starting)
                exit_code = confined.popen.poll
            stop, longest = _wait(confined, exit_code, log, silence, cancelled)
            if stop and tool in self._daemons:
                self._daemons.pop(tool)[0].close()
            text = COLOUR.sub("", log.read_text("utf-8", errors="replace"))
            return Ended(text, None if stop else exit_code(), stop, longest)

    def _in_shell(
        self, tool: BuildTool, run: Invocation, command: list[str], env: dict[str, str], log: Path
    ) -> tuple[sandbox.Confined, Callable[[], int | None]]:
        if tool not in self._daemons:
            stack, policy = ExitStack(), self._policy(tool, self._scratch)
            starting = sandbox.start(["sh"], policy, cwd=self.home, env=env, stdin=subprocess.PIPE)
            self._daemons[tool] = stack, self._thread.submit(stack.enter_context, starting).result()
        shell, done = self._daemons[tool][1], run.folder / "exit-code"
        root, output, code = (shlex.quote(str(path)) for path in (run.root, log, done))
        line = f"cd {root} && {shlex.join(command)} >{output} 2>&1 </dev/null; echo $? >{code}\n"
        assert shell.popen.stdin
        os.write(shell.popen.stdin.fileno(), os.fsencode(line))

        def exit_code() -> int | None:
            written = done.read_text() if done.exists() else ""
            return int(written) if written.endswith("\n") else shell.popen.poll()

        return shell, exit_code

    def _policy(self, tool: BuildTool, *writable: Path) -> sandbox.Policy:
        settings = self._settings
        return sandbox.Policy(
            self._level,
            writable,
            self._temporary,
            (*tool.toolchain.lent, *sandbox.allowed_paths(settings)),
            settings.allow_network,
            # The build tool and its compiler stay in memory beside the tests.
            2 * settings.memory,
            sandbox.parse_hosts(settings.allow_host),
        )

    def _environment(self) -> dict[str, str]:
        env = dict.fromkeys(("HOME", "USERPROFILE"), str(self.home))
        env |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(self._temporary))
        env |= sandbox.harmless_environment((*HARMLESS, *self._settings.allow_env))
        return env | {"TRUEPASS_WORKER": self.name, "NO_COLOR": "1"}


def _wait(
    confined: sandbox.Confined,
    exit_code: Callable[[], int | None],
    log: Path,
    silence: Callable[[], float],
    cancelled: Event,
) -> tuple[Failure | None, float]:
    size, since, longest, checks = 0, time.monotonic(), 0.0, 0
    while exit_code() is None:
        if cancelled.wait(_CHECK_SECONDS):
            confined.stop()
            raise CancelledError
        now, checks = time.monotonic(), checks + 1
        if (written := log.stat().st_size) > size:
            size, since, longest = written, now, max(longest, now - since)
        if now - since > (limit := silence()):
            return Failure(Cause.TIMEOUT, f"still running after {limit:.3g} s"), longest
        if size > _MOST_OUTPUT:
            os.truncate(log, 2**20)
            return Failure(Cause.CRASH, "printed more than 1 GiB"), longest
        if not checks % _CHECKS_FOR_MEMORY and confined.is_over_memory():
            return Failure(Cause.CRASH, f"used more than {confined.policy.memory_mb:,} MB"), longest
    return None, max(longest, time.monotonic() - since)
