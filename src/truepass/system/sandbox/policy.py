"""What a confined command may do, whichever mechanism enforces it."""

import fnmatch
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from truepass.core.errors import TruepassError
from truepass.core.settings import Settings
from truepass.records.sandbox import Level
from truepass.system.ports import LOOPBACK

_HOST_AND_PORT = re.compile(r"([a-z0-9_][a-z0-9_.-]{0,252}):(\d{1,5})")
_SYSTEM_FOLDERS = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"),
    *("/etc", "/opt", "/sys", "/nix/store", "/gnu/store"),
)
_HARMLESS_VARIABLES = (
    *("PATH", "LANG", "LANGUAGE", "LC_*", "TZ", "USER", "LOGNAME", "SHELL", "TERM", "CI"),
    *("LD_LIBRARY_PATH", "DYLD_*_PATH", "JAVA_HOME", "PYTHONUTF8", "PYTHONIOENCODING"),
    *("SYSTEMROOT", "SYSTEMDRIVE", "COMSPEC", "PATHEXT", "WINDIR"),
)


@dataclass(frozen=True)
class Host:
    name: str
    port: int
    inside: str
    """Its IPv4 address in the command's own network."""
    is_forwarded: bool = True
    """If not, the caller is given its listening socket, and answers in its place."""


def parse_hosts(written: Iterable[str]) -> tuple[Host, ...]:
    """Takes `HOST:PORT` texts. Raises `TruepassError` for any other form."""
    hosts: list[Host] = []
    inside = {"localhost": LOOPBACK}
    for text in written:
        found = _HOST_AND_PORT.fullmatch(text.strip().lower())
        if not found or not 0 < int(found[2]) < 2**16:
            raise TruepassError(
                f"--allow-host cannot be `{text}`", "write HOST:PORT, such as rates.internal:443"
            )
        name, port = found[1], int(found[2])
        is_address = re.fullmatch(r"(\d{1,3}\.){3}\d{1,3}", name)
        address = inside.setdefault(name, name if is_address else f"127.0.1.{len(inside)}")
        if not any((host.inside, host.port) == (address, port) for host in hosts):
            hosts.append(Host(name, port, address))
    return tuple(hosts)


def hosts_file(hosts: Iterable[Host]) -> str:
    """The content of /etc/hosts in the command's own network."""
    named = {"localhost": LOOPBACK} | {host.name: host.inside for host in hosts}
    return "".join(f"{address} {name}\n" for name, address in named.items())


@dataclass(frozen=True)
class Policy:
    level: Level
    writable: tuple[Path, ...]
    temporary: Path
    """Writable too, and shown as /tmp where the mechanism can."""
    readable: tuple[Path, ...] = ()
    network: bool = False
    memory_mb: int = 2048
    hosts: tuple[Host, ...] = ()
    """Reachable although the network is not."""

    @property
    def has_network(self) -> bool:
        return self.network or self.level is Level.NONE

    def visible(self) -> list[Path]:
        """All that may be read, with no path inside another."""
        wanted = [*map(Path, _SYSTEM_FOLDERS), *_program_folders(), *self.readable]
        if self.network:
            # Often a link into /run.
            wanted.append(Path("/etc/resolv.conf"))
        paths = {form for path in wanted if os.path.exists(path) for form in (path, path.resolve())}
        return sorted(path for path in paths if paths.isdisjoint(path.parents))


def reaches_outside(level: Level, settings: Settings) -> bool:
    """Whether two commands at once could meet, in a database for example."""
    # Landlock hides no Unix socket, and a readable path may hold one.
    is_open = level in (Level.LANDLOCK, Level.NONE)
    return bool(is_open or settings.allow_network or settings.allow_host or settings.allow_read)


def allowed_paths(settings: Settings, folder: Path = Path()) -> list[Path]:
    """What `--allow-read` names, from `folder`. Raises `TruepassError` if one is not there."""
    named = (folder / os.path.expanduser(each) for each in settings.allow_read)
    paths = [Path(os.path.abspath(each)) for each in named]
    for path in (each for each in paths if not each.exists()):
        raise TruepassError(f"--allow-read names {path}, which is not there", "check it")
    return paths


def harmless_environment(allowed: Iterable[str] = ()) -> dict[str, str]:
    """Our variables that hold no secrets, and those that match an allowed name or pattern."""
    return matching_variables((*_HARMLESS_VARIABLES, *allowed))


def matching_variables(patterns: Iterable[str]) -> dict[str, str]:
    # With these, tests could seal any result, or write to the pull request.
    names = [
        name for name in os.environ if name not in ("TRUEPASS_SIGN_KEY", "TRUEPASS_FORGE_TOKEN")
    ]
    return {
        name: os.environ[name] for pattern in patterns for name in fnmatch.filter(names, pattern)
    }


def _program_folders() -> list[Path]:
    folders = map(Path, os.get_exec_path())
    return [path for path in folders if path.is_absolute() and path.name in ("bin", "sbin")]
