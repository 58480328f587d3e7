"""Starts a command under a policy, and ends all that it started."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from threading import Thread
from typing import IO, NamedTuple

from truepass.core.errors import TruepassError
from truepass.records.repro.journal import ProcessTree
from truepass.records.sandbox import Level
from truepass.system import detached, process
from truepass.system.ports import LOOPBACK
from truepass.system.sandbox.policy import Policy, hosts_file
from truepass.system.scratch import scratch_folder
from truepass.system.tcp_proxy import TcpProxy

_MOUNT_HELPER = Path(__file__).with_name("mount_helper.py")
_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_Stream = IO[bytes] | int


class Mount(NamedTuple):
    source: Path
    target: Path
    is_writable: bool = False


@dataclass(frozen=True)
class Namespace:
    """A private mount and network namespace, inside which a sandbox is then started.

    It can bind-mount a copy at the project's own path, and forward ports: sockets that listen in
    the command's own network, and that we serve from outside it.
    """

    mounts: tuple[Mount, ...] = ()
    """Made in this order."""
    ports: tuple[tuple[str, int], ...] = ()
    """IPv4 addresses and ports. With none, the network is as the policy says."""

    def prefix(self, cwd: Path, line: socket.socket) -> list[str]:
        """The command line that sets this namespace up, and then runs what follows it."""
        config = {"mounts": self.mounts, "ports": self.ports, "cwd": cwd, "line": line.fileno()}
        return [
            sys.executable,
            "-I",
            "-S",
            "-B",
            str(_MOUNT_HELPER),
            json.dumps(config, default=str),
        ]


def receive_listeners(line: socket.socket) -> list[socket.socket]:
    ports: list[socket.socket] = []
    while True:
        mark, handles, _, _ = socket.recv_fds(line, 1, 1, socket.MSG_CMSG_CLOEXEC)
        ports += [socket.socket(fileno=handle) for handle in handles]
        if mark == b".":
            return ports
        if not mark:
            for listener in ports:
                listener.close()
            raise TruepassError(
                "the sandbox could not set up the job's folder and network",
                "check that the working folder is still there, and that no --allow-host repeats",
            )


@cache
def can_make_namespace(level: Level) -> bool:
    """Whether we may make a user namespace. Some machines allow that to bubblewrap alone."""
    if level not in (Level.BUBBLEWRAP, Level.NAMESPACES):
        return False
    ours, theirs = socket.socketpair()
    with ours, theirs:
        words = Namespace(ports=((LOOPBACK, 1),)).prefix(Path("/"), theirs)
        return process.run([*words, "/bin/sh", "-c", ":"], pass_fds=[theirs.fileno()]).ok


@dataclass(frozen=True)
class Confined:
    popen: subprocess.Popen[bytes]
    policy: Policy
    ports: tuple[socket.socket, ...] = ()
    """The listening sockets of its namespace, in their order."""

    def is_over_memory(self) -> bool:
        """The kernel caps each process; this catches many small ones, and shared memory."""
        return process.uses_more_memory_than(self.popen.pid, self.policy.memory_mb * 2**20)

    def ending(self) -> str:
        """How the command ended, in words. Waits a while for it."""
        try:
            code = self.popen.wait(10)
        except subprocess.TimeoutExpired:
            return "stopped answering"
        with suppress(ValueError):
            # The wrappers report a signal as a shell does.
            if code < 0 or code > 128:
                return f"was killed by {signal.Signals(-code if code < 0 else code - 128).name}"
        return f"exited with code {code}"

    def stop(self) -> None:
        if self.popen.poll() is None and os.name == "posix":
            if root := detached.identify(self.popen.pid):
                # A wrapper that is still starting could fork once we have listed its children.
                detached.pause(ProcessTree(root))
            # Spare the supervisor for now: only it can find the orphans that it has adopted.
            process.kill(process.family(self.popen.pid)[1:])
            self.popen.terminate()
            self.popen.send_signal(signal.SIGCONT)
            with suppress(subprocess.TimeoutExpired):
                self.popen.wait(5)
        if self.popen.poll() is None:
            process.kill(process.family(self.popen.pid))
        self.popen.wait()


@contextmanager
def start(
    command: process.Command,
    policy: Policy,
    *,
    cwd: Path,
    env: Mapping[str, str],
    stdin: _Stream = subprocess.DEVNULL,
    stdout: _Stream = subprocess.DEVNULL,
    stderr: _Stream = subprocess.DEVNULL,
    namespace: Namespace | None = None,
) -> Iterator[Confined]:
    """Nothing that the command starts outlives this block, the calling thread or our process.

    With a `namespace`, the policy's paths and `cwd` mean what that shows there.
    """
    hosts = () if policy.has_network else policy.hosts
    with ExitStack() as undo:
        if hosts:
            namespace = _with_hosts(namespace or Namespace(), policy, undo)
        prefix, handles, listeners = [], [], []
        if namespace:
            # The sandbox then shares the namespace's network, which has only the forwarded ports.
            policy = replace(policy, network=policy.network or bool(namespace.ports))
            ours, theirs = map(undo.enter_context, socket.socketpair())
            prefix, handles = namespace.prefix(cwd, theirs), [theirs.fileno()]
        popen = subprocess.Popen(
            [*prefix, *_wrapped(command, policy, cwd)],
            cwd=None if namespace else cwd,
            env=env,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            pass_fds=handles,
            start_new_session=True,
        )
        undo.callback(Confined(undo.enter_context(popen), policy).stop)
        if namespace:
            theirs.close()
            listeners = list(map(undo.enter_context, receive_listeners(ours)))
        for host, listener in list(zip(hosts, listeners, strict=False)):
            if host.is_forwarded:
                listeners.remove(listener)
                proxy = undo.enter_context(closing(TcpProxy(host.name, host.port, listener)))
                Thread(target=proxy.serve, daemon=True).start()
        yield Confined(popen, policy, tuple(listeners))


def _with_hosts(namespace: Namespace, policy: Policy, undo: ExitStack) -> Namespace:
    """Adds the names of the policy's hosts, and a port for each ahead of the other ports."""
    if not can_make_namespace(policy.level):
        raise TruepassError(
            f"the {policy.level} sandbox cannot let one host through on this machine",
            "if the tests may reach the whole network, pass --allow-network",
        )
    names = undo.enter_context(scratch_folder()) / "hosts"
    names.write_text(hosts_file(policy.hosts))
    ports = (*((host.inside, host.port) for host in policy.hosts), *namespace.ports)
    return Namespace((*namespace.mounts, Mount(names, Path("/etc/hosts"))), ports)


@cache
def choose_level(wanted: str = "auto") -> Level:
    """The strongest level that works here, or the one asked for. Each is tried, not assumed."""
    if wanted == "auto":
        return next(level for level in Level if why_unavailable(level) is None)
    if reason := why_unavailable(Level(wanted)):
        raise TruepassError(
            f"the {wanted} sandbox does not work here: {reason}",
            "leave out --sandbox to get the strongest one that does",
        )
    return Level(wanted)


def require_a_sandbox(wanted: str, why: str = "code that a model wrote runs only in one") -> None:
    """Raises `TruepassError` if no sandbox works, unless the user passed `--sandbox none`."""
    if wanted != "none" and choose_level(wanted) is Level.NONE:
        raise TruepassError(
            f"no sandbox works on this machine, and {why}",
            "install bubblewrap, or accept the risk with --sandbox none",
        )


def why_unavailable(level: Level) -> str | None:
    if level is Level.NONE:
        return None
    if sys.platform != "linux":
        return "it needs Linux"
    if level is Level.BUBBLEWRAP and not shutil.which("bwrap"):
        return "bwrap is not installed"
    with scratch_folder() as folder:
        (folder / "tmp").mkdir()
        policy = Policy(level, writable=(folder,), temporary=folder / "tmp")
        trial = process.run(_wrapped(["/bin/sh", "-c", ":"], policy, folder), cwd=folder)
    return None if trial.ok else trial.complaint


def _wrapped(command: process.Command, policy: Policy, cwd: Path) -> list[str]:
    words = list(map(str, command))
    if os.name != "posix":
        return words
    # Data size, unlike address space, leaves room for what a JVM or a thread only reserves.
    # No file may outgrow memory either: pytest spools a test's output to one.
    size = policy.memory_mb * 1024
    limits = f'{{ ulimit -c 0; ulimit -d {size}; ulimit -f {size * 2}; }} 2>/dev/null; exec "$@"'
    words = ["/bin/sh", "-c", limits, "sh", *words]
    if policy.level is Level.BUBBLEWRAP:
        return [*_bubblewrap(policy, cwd), "--", *words]
    config = {
        "level": policy.level,
        "parent": os.getpid(),
        "readable": list(map(str, policy.visible())),
        "writable": list(map(str, policy.writable)),
        "temporary": str(policy.temporary),
        "network": policy.network,
    }
    return [sys.executable, "-I", "-S", "-B", str(_SUPERVISOR), json.dumps(config), *words]


def _bubblewrap(policy: Policy, cwd: Path) -> list[str]:
    words = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--die-with-parent"]
    words += ["--new-session", "--cap-drop", "ALL"]
    if os.getuid() == 0:
        # So that file modes bind root no more than outside. The mounts still do.
        words += ["--cap-add", "CAP_DAC_OVERRIDE"]
    if policy.network:
        words.append("--share-net")
    words += ["--bind", str(policy.temporary), "/tmp"]
    for path in map(str, policy.visible()):
        words += ["--ro-bind", path, path]
    for path in map(str, (*policy.writable, policy.temporary)):
        words += ["--bind", path, path]
    # Root may write to /proc/sys with no capability at all.
    words += ["--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev"]
    return [*words, "--remount-ro", "/", "--chdir", str(cwd)]
