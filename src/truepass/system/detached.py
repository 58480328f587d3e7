"""Starts processes that may outlive truepass, and later finds, pauses and ends them."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from truepass.records.repro.journal import ProcessId, ProcessTree
from truepass.system.process import Command, family

_TIMEOUT = 30
# A process that waits for a disk takes its pending stop before it runs another instruction.
_NOT_RUNNING = (None, psutil.STATUS_STOPPED, psutil.STATUS_DISK_SLEEP)


def is_alive(process: ProcessId) -> bool:
    return _status(process) is not None


def is_paused(process: ProcessId) -> bool:
    return _status(process) == psutil.STATUS_STOPPED


def identify(pid: int) -> ProcessId | None:
    with suppress(OSError, psutil.Error, IndexError):
        if sys.platform != "linux":
            return ProcessId(pid, repr(psutil.Process(pid).create_time()))
        # Ticks since boot, because psutil's wall-clock time moves when the clock is set.
        ticks = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[19]
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return ProcessId(pid, f"{boot}+{ticks.decode()}")
    return None


def pause(tree: ProcessTree, before: Callable[[list[ProcessId]], None] = lambda _: None) -> bool:
    """Stops every process, and returns whether that worked. Calls `before` ahead of each batch."""
    seen: set[ProcessId] = set()
    # Repeats until none is new, since a process may fork before its signal arrives.
    while batch := [one for one in _members(tree) if one not in seen and not is_paused(one)]:
        seen.update(batch)
        before(batch)
        _send(batch, signal.SIGSTOP)
        if not eventually(lambda: all(_status(one) in _NOT_RUNNING for one in batch)):
            return False
    return tree.root in seen and is_alive(tree.root)


def end(tree: ProcessTree, stop_signal: int | None = None, grace: float = 0) -> bool:
    """Signals the root, kills what is left after `grace` seconds, and returns whether all ended."""
    known = set(_members(tree))
    if stop_signal and is_alive(tree.root):
        _send([tree.root], stop_signal)
        resume(known)
        eventually(lambda: not is_alive(tree.root), grace)

    def all_gone() -> bool:
        known.update(_members(tree))
        _send(living := list(filter(is_alive, known)), signal.SIGKILL)
        return not living

    return eventually(all_gone)


def start_detached(command: Command, **options: Any) -> subprocess.Popen[bytes]:
    """`Popen` in a new session, safe from Ctrl-C and group kills, with a pipe for its input."""
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, bufsize=0, start_new_session=True, **options
    )


def resume(processes: Iterable[ProcessId]) -> bool:
    """Let these run again, and say whether none is still stopped."""
    listed = list(processes)
    _send(reversed(listed), signal.SIGCONT)
    return eventually(lambda: not any(map(is_paused, listed)))


def eventually(holds: Callable[[], object], seconds: float = _TIMEOUT) -> bool:
    deadline = time.monotonic() + seconds
    interval = 0.005
    while not holds():
        if time.monotonic() > deadline:
            return False
        time.sleep(interval)
        interval = min(interval * 1.5, 0.25)
    return True


def _status(wanted: ProcessId) -> str | None:
    """psutil's word for its state, or None once it has ended."""
    with suppress(psutil.Error):
        process = psutil.Process(wanted.pid)
        status = process.status()
        # The first thread of a dying process turns zombie while the rest still hold its ports.
        ended = status == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
        if not ended and identify(wanted.pid) == wanted:
            return status
    return None


def _send(processes: Iterable[ProcessId], number: int) -> None:
    for process in filter(is_alive, processes):
        with suppress(ProcessLookupError, PermissionError):
            os.kill(process.pid, number)


def _members(tree: ProcessTree) -> list[ProcessId]:
    roots = [tree.root.pid] if is_alive(tree.root) else []
    for process in psutil.process_iter() if tree.mark else ():
        with suppress(psutil.Error, OSError):
            if tree.mark in process.environ():
                roots.append(process.pid)
    pids: dict[int, None] = {}
    for root in roots:
        if root not in pids:
            pids |= dict.fromkeys(member.pid for member in family(root))
    return [found for found in map(identify, pids) if found and is_alive(found)]
