"""Validates a crash request, and copies the job's files and databases into a plan for workers."""

import os
import re
import shlex
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from truepass.core.errors import TruepassError
from truepass.core.settings import Settings
from truepass.databases.address import Address, parse_address, parse_addresses
from truepass.databases.backends import server_backend
from truepass.databases.commits.monitor import Proxy
from truepass.databases.copies import scratch_copy
from truepass.databases.masking import RowMasker
from truepass.databases.sqlite import connection as sqlite
from truepass.jobs.crash import addresses, real_servers, runtime_paths
from truepass.jobs.crash.request import CrashRequest
from truepass.jobs.crash.snapshot import large_ignored, take_snapshot
from truepass.jobs.invariants.active import Invariant, load_invariants
from truepass.jobs.invariants.checking import parse_parameters, require_runnable
from truepass.records.crash.record import is_of_files
from truepass.records.databases import DatabaseKind
from truepass.records.sandbox import Level
from truepass.system import sandbox, trees
from truepass.system.sandbox.policy import Host, allowed_paths, parse_hosts
from truepass.system.scratch import scratch_folder

WORK = "work"
TEMPORARY = "/tmp"
SQLITE_COMPANIONS = ("-wal", "-shm", "-journal")
_SPRING_VARIABLES = ("SPRING_PROFILES_*", "SPRING_BATCH_*", "SPRING_DATASOURCE_DRIVER*")


@dataclass(frozen=True)
class SnapshotPath:
    """A path of the user's, and where its copy lies in the snapshot."""

    original: Path
    inside: str

    @property
    def is_outside(self) -> bool:
        return self.inside.partition("/")[0] != WORK


@dataclass(frozen=True)
class FileDatabase:
    label: str
    written: str
    """The URL, as the user wrote it."""
    place: SnapshotPath


@dataclass(frozen=True)
class ServerDatabase:
    label: str
    written: str
    source: Address = field(repr=False)
    seed: Address
    proxy: Proxy


@dataclass(frozen=True)
class CrashPlan:
    request: CrashRequest
    settings: Settings
    level: Level
    databases: tuple[FileDatabase | ServerDatabase, ...]
    watched: Mapping[str, SnapshotPath]
    shared: tuple[str, ...]
    readable: tuple[Path, ...]
    variables: Mapping[str, str]
    address_variables: tuple[str, ...]
    """Those of `variables` that hold the address of a database."""
    settings_files: tuple[str, ...]
    """The files of the working folder that hold one."""
    hosts: tuple[Host, ...]
    invariants: tuple[Invariant, ...]
    parameters: Mapping[str, str]

    @property
    def masker(self) -> RowMasker:
        return RowMasker.of(self.settings)


@contextmanager
def planned(request: CrashRequest, settings: Settings) -> Iterator[tuple[CrashPlan, Path]]:
    """Yields the plan and the snapshot of the job's files. The copies are dropped on exit."""
    folder = request.folder
    sources = _sources(request)
    has_servers = any(source.kind is not DatabaseKind.SQLITE for source in sources)
    level = _level(request, settings, has_servers=has_servers)
    parameters = parse_parameters(request.parameters)
    invariants = [] if request.invariants is None else load_invariants(folder / request.invariants)
    require_runnable(invariants, [source.kind for source in sources], parameters)
    hosts = parse_hosts(request.hosts)
    readable = _readable(request, settings)
    real_servers.refuse_sockets(readable if has_servers else ())
    with ExitStack() as undo:
        tree = undo.enter_context(scratch_folder()) / "tree"
        if tree.is_relative_to(folder):
            raise TruepassError(
                f"{folder} holds the temporary folder, so it cannot be copied there",
                "run truepass in the job's own folder",
            )
        files = [source.path for source in sources if source.kind is DatabaseKind.SQLITE]
        left_out = {Path(f"{file}{end}") for file in files for end in ("", *SQLITE_COMPANIONS)}
        written = [*files, *(Path(os.path.abspath(folder / name)) for name in request.watched)]
        # With no sandbox, nothing would keep the job from writing to a folder that is lent.
        lendable = [] if level is Level.NONE else large_ignored(folder, request.ignored, written)
        shared = take_snapshot(folder, tree / WORK, left_out, lendable)
        if level is Level.NONE:
            real_servers.refuse_separate_settings(tree / WORK, _variables(settings), sources)
        for name in ("home", "tmp"):
            (tree / name).mkdir()
        watched = {
            _table_name(name): _watch(name, number, folder, tree)
            for number, name in enumerate(map(os.path.expanduser, request.watched))
        }
        databases = tuple(_seed(request, sources, tree, undo))
        servers = [each.proxy.server for each in databases if isinstance(each, ServerDatabase)]
        real_servers.refuse_hosts(hosts, sources, servers)
        given = _address_variables(sources, folder)
        plan = CrashPlan(
            request=request,
            settings=settings,
            level=level,
            databases=databases,
            watched=watched,
            shared=tuple(shared),
            readable=readable,
            variables=_variables(settings) | given,
            address_variables=tuple(given),
            settings_files=tuple(addresses.settings_files(tree / WORK, sources, folder)),
            hosts=_with_own_addresses(request, databases),
            invariants=tuple(invariants),
            parameters=parameters,
        )
        yield plan, tree


def _sources(request: CrashRequest) -> dict[Address, str]:
    sources = {parse_address(url, request.folder): url.strip() for url in request.urls}
    if len(request.variables) > len(sources):
        raise TruepassError("there are more --db-env than --db", "they pair up in order")
    for source in sources:
        if source.kind is DatabaseKind.MONGO and not source.parts["name"]:
            raise TruepassError(f"{source.shown} names no database", "write mongodb://host/name")
        if source.kind is DatabaseKind.SQLITE and not source.path.parent.is_dir():
            raise source.unreachable("there is no such folder")
    return sources


def _level(request: CrashRequest, settings: Settings, *, has_servers: bool) -> Level:
    """A job with a database on a server gets a network of its own, or needs `--sandbox none`."""
    sandbox.require_a_sandbox(
        settings.sandbox,
        "the job would run dozens of times, free to send mail, call services, and change your "
        "files and your real database",
    )
    level = sandbox.choose_level(settings.sandbox)
    if level is Level.NONE:
        return level
    if has_servers and not sandbox.can_make_namespace(level):
        raise TruepassError(
            f"the {level} sandbox cannot keep the job from the real database on this machine",
            "allow user namespaces, or pass --sandbox none with a --db that you can afford to lose",
        )
    if has_servers and settings.allow_network:
        raise TruepassError(
            "--allow-network would let the job reach the real database",
            "leave it out, and name each service that the job needs with --allow-host HOST:PORT",
        )
    if request.hosts and not settings.allow_network and not sandbox.can_make_namespace(level):
        raise TruepassError(
            f"the {level} sandbox cannot let one host through on this machine",
            "if it is safe for this job to reach the whole network, pass --allow-network",
        )
    return level


def _readable(request: CrashRequest, settings: Settings) -> tuple[Path, ...]:
    program = request.command[0]
    if not shutil.which(str(request.folder / program) if "/" in program else program):
        is_line = " " in program and len(request.command) == 1
        raise TruepassError(
            f"`{program}` is not a program that can be run",
            "for a line of shell, write -- sh -c '...'"
            if is_line
            else "check its path and its mode",
        )
    allowed = allowed_paths(settings, request.folder)
    words = list(request.command)
    with suppress(ValueError):
        words += shlex.split(request.recover or "")
    return (*runtime_paths.needed_by(words, request.folder), *allowed)


def _variables(settings: Settings) -> dict[str, str]:
    passed = (*runtime_paths.VARIABLES, *_SPRING_VARIABLES, *settings.allow_env)
    user_base = os.getenv("PYTHONUSERBASE", f"{Path.home()}/.local")
    variables = sandbox.harmless_environment(passed) | {"PYTHONUSERBASE": user_base}
    return {name: value for name, value in variables.items() if name != "TRUEPASS_DB"}


def _address_variables(sources: Collection[Address], folder: Path) -> dict[str, str]:
    """The user's variables that are the address of a --db. They are passed in, redirected."""
    return {
        name: value
        for name, value in os.environ.items()
        if re.fullmatch(r"[\w:+]+://\S*|(jdbc:)?sqlite.*", value)
        and not name.startswith("TRUEPASS_")
        and addresses.names_a_source(value, sources, folder)
    }


def _with_own_addresses(
    request: CrashRequest, databases: Iterable[FileDatabase | ServerDatabase]
) -> tuple[Host, ...]:
    """The allowed hosts, and each server that has one --db, where its proxy will answer too."""
    servers = [db.source.servers[0] for db in databases if isinstance(db, ServerDatabase)]
    own = [f"{n}:{port}" for n, port in servers if servers.count((n, port)) == 1]
    hosts = parse_hosts(
        [*request.hosts, *(one for one in own if re.fullmatch(r"[\w.-]+:\d+", one))]
    )
    return tuple(replace(h, is_forwarded=(h.name, h.port) not in servers) for h in hosts)


def _place(path: Path, folder: Path, outside: str) -> SnapshotPath:
    path = Path(os.path.abspath(path))
    for form in (path, path.resolve()):
        if form.is_relative_to(folder):
            return SnapshotPath(form, (WORK / form.relative_to(folder)).as_posix())
    return SnapshotPath(path, f"{outside}/{path.name}")


def _clear_path(tree: Path, place: SnapshotPath) -> None:
    """Replaces any symlink in the path, through which the job would reach the original."""
    trees.write_file(tree, place.inside, b"")
    (tree / place.inside).unlink()


def _table_name(watched: str) -> str:
    path = os.path.normpath(watched)
    return path if is_of_files(path) else f"./{path}"


def _watch(name: str, number: int, folder: Path, tree: Path) -> SnapshotPath:
    place = _place(folder / name, folder, f"watched-{number}")
    path, is_folder = place.original, place.original.is_dir()
    # The job has its own home and temporary folders, so a path in those need not exist yet.
    if place.is_outside and Path.home() in path.parents:
        place = SnapshotPath(path, f"home/{path.relative_to(Path.home()).as_posix()}")
    elif place.is_outside and Path(TEMPORARY) in path.parents and not is_folder:
        place = SnapshotPath(path, f"tmp/{path.relative_to(TEMPORARY).as_posix()}")
    is_missing = place.inside.startswith("watched-") and not is_folder
    if is_missing or (place.is_outside and folder.is_relative_to(path)):
        raise TruepassError(
            f"--watch cannot take {name}",
            "name something in the working, home or temporary folder, or a folder that exists",
        )
    if is_folder and (place.is_outside or path.is_symlink()):
        _clear_path(tree, place)
        take_snapshot(path.resolve(), tree / place.inside, set())
    elif place.is_outside and path.is_file():
        trees.write_file(tree, place.inside, trees.read_file(path))
    return place


def _seed(
    request: CrashRequest, sources: Mapping[Address, str], tree: Path, undo: ExitStack
) -> Iterator[FileDatabase | ServerDatabase]:
    scratch_servers = parse_addresses(request.scratch_urls, request.folder)
    for number, (source, written) in enumerate(sources.items(), 1):
        is_alone = sum(other.kind is source.kind for other in sources) == 1
        label = source.kind.value if is_alone else f"{source.kind}{number}"
        if source.kind is DatabaseKind.SQLITE:
            place = _place(source.path, request.folder, f"database-{number}")
            _clear_path(tree, place)
            if source.path.exists():
                sqlite.dump(source, tree / place.inside)
            yield FileDatabase(label, written, place)
        else:
            seed = undo.enter_context(scratch_copy(source, scratch_servers))
            proxy = server_backend(source.kind).proxy(label, source, seed)
            yield ServerDatabase(label, written, source, seed, proxy)
