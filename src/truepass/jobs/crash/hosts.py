"""The other hosts that the user lets a job reach, each through a door of its own."""

import re
import socket
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from truepass.core.errors import TruepassError
from truepass.databases.commits import sockets
from truepass.system.ports import LOOPBACK

_HOST_AND_PORT = re.compile(r"([a-z0-9_][a-z0-9_.-]{0,252}):(\d{1,5})")


@dataclass(frozen=True)
class Host:
    name: str
    port: int
    inside: str
    """Its IPv4 address in the job's own network."""


def parse_hosts(written: Iterable[str], databases: Sequence[sockets.Endpoint]) -> tuple[Host, ...]:
    hosts: list[Host] = []
    inside = {"localhost": LOOPBACK}
    for text in written:
        found = _HOST_AND_PORT.fullmatch(text.strip().lower())
        if not found or not 0 < int(found[2]) < 2**16:
            raise TruepassError(
                f"--allow-host cannot be `{text}`", "write HOST:PORT, such as rates.internal:443"
            )
        name, port = found[1], int(found[2])
        if any(_is_same(server, name, port) for server in databases):
            raise TruepassError(
                f"--allow-host {text} would let the job reach the real database",
                "leave it out: the job is given the address of a copy",
            )
        is_address = re.fullmatch(r"(\d{1,3}\.){3}\d{1,3}", name)
        address = inside.setdefault(name, name if is_address else f"127.0.1.{len(inside)}")
        if not any((host.inside, host.port) == (address, port) for host in hosts):
            hosts.append(Host(name, port, address))
    return tuple(hosts)


def hosts_file(hosts: Iterable[Host]) -> str:
    named = {"localhost": LOOPBACK} | {host.name: host.inside for host in hosts}
    return "".join(f"{address} {name}\n" for name, address in named.items())


def _is_same(server: sockets.Endpoint, name: str, port: int) -> bool:
    if isinstance(server, str):
        return server.endswith(f".{port}") and LOOPBACK in _addresses(name)
    return server[1] == port and bool(_addresses(name) & _addresses(server[0]))


def _addresses(name: str) -> set[object]:
    try:
        return {entry[4][0] for entry in socket.getaddrinfo(name, None)}
    except (OSError, UnicodeError):
        return {name}
