"""One version's copy, set up so that pytest and all that it starts import from that copy."""

import os
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from truepass.core.errors import TruepassError
from truepass.core.settings import Settings
from truepass.frameworks.pytest.config import read_config
from truepass.frameworks.pytest.imports import Imports, import_tail
from truepass.frameworks.pytest.inside.guard import SHARD
from truepass.frameworks.pytest.interpreter import Interpreter
from truepass.frameworks.pytest.overlay import write_hooks, write_overlay
from truepass.frameworks.pytest.variables import HARMLESS, dropped_variables
from truepass.frameworks.tree import Tree
from truepass.records.sandbox import Level
from truepass.system import sandbox
from truepass.system.scratch import short_folder


@dataclass(frozen=True)
class Setup:
    """What every version in one run has in common."""

    interpreter: Interpreter
    settings: Settings
    level: Level
    imports: Imports
    origins: tuple[Path, ...]
    """The user's own trees. No code may run from them."""
    test_files: frozenset[str]
    watched: tuple[str, ...] = ()
    """The files for which we want proof that they ran, and ran from the copy."""
    logs_misses: bool = False
    """Whether to log what the tests look for and do not find."""

    @property
    def reaches_outside(self) -> bool:
        """Whether two runs at once could meet, in a database for example."""
        return sandbox.reaches_outside(self.level, self.settings)


class Workspace:
    def __init__(self, tree: Tree, setup: Setup, worker: str | None = None) -> None:
        """`worker` tells this workspace from the others that run at the same time, if any do."""
        self.tree = tree
        self.setup = setup
        self.worker = worker
        self.folder = tree.top.parent.parent
        self.temporary = short_folder(self.folder)
        self._run_log = self.folder / "files_run"
        self._watched = {
            os.path.normpath(tree.project / file): os.path.normpath(import_tail(tree.project, file))
            for file in setup.watched
        }
        self._contents = self._read_watched()
        hooks = self.folder / "hooks"
        for name in ("home", "renamed"):
            (self.folder / name).mkdir()
        for name, path in setup.imports.renamed:
            (self.folder / "renamed" / name).symlink_to(tree.project / path)
        self.miss_log = self.folder / "misses"
        # Keeps pytest from looking further up for settings and conftests.
        (tree.top.parent / "pytest.ini").touch()
        self._run_log.touch()
        self.untraced: set[str] = set()
        """The files that were seen to run without their probes, so that an edit must be on disk."""
        self._lent: list[Path] = []
        self.python = write_overlay(self.folder / "env", setup.interpreter, hooks, self._path())
        self.policy = self._policy()
        self.env = self._environment(hooks)
        self.link_allowed_paths()
        write_hooks(hooks, self._guard_config())

    def link_allowed_paths(self) -> None:
        """Shows each `--allow-read` path where tests look for it: in the copy, or in their home."""
        places = [(o if o.is_dir() else o.parent, self.tree.top) for o in self.setup.origins]
        for path in self._allowed():
            for original, ours in (*places, (Path.home(), self.folder / "home")):
                if path.is_relative_to(original):
                    link = ours / path.relative_to(original)
                    if not os.path.lexists(link) and link.parent.resolve().is_relative_to(ours):
                        link.parent.mkdir(parents=True, exist_ok=True)
                        link.symlink_to(path)
                        self._lent += [path] * (ours == self.tree.top)
                    break

    @contextmanager
    def start(
        self,
        arguments: list[str],
        *,
        seed: int,
        shard: int | None = None,
        stdin: int = subprocess.DEVNULL,
        stdout: IO[bytes] | int,
        stderr: IO[bytes] | int,
        is_closed: bool = False,
    ) -> Iterator[sandbox.Confined]:
        """Run the project's Python in the sandbox, from the project's root.

        `is_closed` keeps out all that the user let in, and makes the copy read-only.
        """
        env = {"PYTHONHASHSEED": str(seed)} | self.env
        if shard is not None:
            worker = f"{self.worker or ''}{shard}".lstrip("0") or "0"
            env |= {
                SHARD: f".{shard}",
                "TRUEPASS_WORKER": worker,
                "PYTEST_XDIST_WORKER": f"gw{worker}",
            }
        command = [str(self.python), *arguments]
        with sandbox.start(
            command,
            self._closed_policy() if is_closed else self.policy,
            cwd=self.tree.project,
            env=env,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
        ) as confined:
            yield confined

    def scrub(self, text: str) -> str:
        """Text from the tests, with the copy's paths as the user knows them."""
        text = text.replace(f"{self.tree.project}{os.sep}", "")
        text = text.replace(str(self.temporary), "<sandbox>/tmp")
        return text.replace(str(self.tree.project), ".").replace(str(self.folder), "<sandbox>")

    def files_run(self) -> list[str]:
        """The watched files that ran from the copy. Raises if other code ran in their place."""
        ran = set(filter(None, os.fsdecode(self._run_log.read_bytes()).split("\0")))
        idle = [tail for path, tail in self._watched.items() if path not in ran]
        base = Path(self.setup.interpreter.base_prefix)
        for outside in sorted(map(Path, ran - self._watched.keys())):
            is_standard = outside.is_relative_to(base) and "-packages" not in str(outside)
            is_twin = any(str(outside).endswith(os.sep + tail) for tail in idle)
            if self._is_original(outside) or (is_twin and not is_standard):
                raise TruepassError(
                    f"the tests imported {outside}, not the copy of it in the version under test",
                    "name the folder that holds the package, for example --source src, "
                    "and do not put absolute paths on sys.path",
                )
        if self._read_watched() != self._contents:
            raise TruepassError(
                "the tests changed the code under test while they ran",
                "have them write to tmp_path instead of the project's own files",
            )
        by_name = zip(self.setup.watched, self._watched, strict=True)
        return sorted(file for file, path in by_name if path in ran)

    def _read_watched(self) -> list[bytes | None]:
        return [path.read_bytes() if path.is_file() else None for path in map(Path, self._watched)]

    def _environments(self) -> list[Path]:
        # A prefix such as /usr can hold the project instead of lying in it.
        return [
            folder
            for folder in (*self.setup.interpreter.environments, *self._lent)
            if not any(origin.is_relative_to(folder) for origin in self.setup.origins)
        ]

    def _is_original(self, path: Path) -> bool:
        path = path.resolve()
        inside = any(map(path.is_relative_to, self.setup.origins))
        return inside and not any(map(path.is_relative_to, [*self._environments(), self.folder]))

    def _guard_config(self) -> dict[str, object]:
        roots = [os.path.normpath(self.tree.project / root) for root in self.setup.imports.roots]
        return {
            "copy": str(self.tree.top),
            "roots": [*roots, str(self.folder / "renamed")],
            "owned": sorted(self.setup.imports.owned),
            "origins": list(map(str, self.setup.origins)),
            "environments": list(map(str, self._environments())),
            "workspace": str(self.folder),
            "temporary": str(self.temporary),
            "watched": self._watched,
            "log": str(self._run_log),
            "misses": self._miss_log_config() if self.setup.logs_misses else None,
        }

    def _miss_log_config(self) -> dict[str, object]:
        closed = "none" if self.setup.level is Level.LANDLOCK else "own"
        return {
            "log": str(self.miss_log),
            "dropped": dropped_variables(self.env),
            "temporary": str(self.temporary),
            "is_confined_root": self.setup.level is not Level.NONE and os.getuid() == 0,
            "network": "open" if self.policy.has_network else closed,
        }

    def _path(self) -> list[str]:
        """The entries of the user's PYTHONPATH that lie outside the project."""
        entries = map(os.path.abspath, filter(None, os.getenv("PYTHONPATH", "").split(os.pathsep)))
        return [entry for entry in entries if not self._is_original(Path(entry))]

    def _allowed(self) -> list[Path]:
        return sandbox.allowed_paths(self.setup.settings)

    def _policy(self) -> sandbox.Policy:
        interpreter, settings = self.setup.interpreter, self.setup.settings
        libraries = map(Path, (*interpreter.path, *interpreter.editable.values()))
        return sandbox.Policy(
            self.setup.level,
            writable=(self.folder,),
            temporary=self.temporary,
            readable=(
                *interpreter.environments,
                Path(interpreter.base_executable),
                *(path for path in libraries if not self._is_original(path)),
                *self._allowed(),
            ),
            network=settings.allow_network,
            memory_mb=settings.memory,
            hosts=sandbox.parse_hosts(settings.allow_host),
        )

    def _closed_policy(self) -> sandbox.Policy:
        readable = (path for path in self.policy.readable if path not in self._allowed())
        return replace(
            self.policy, writable=(), readable=(*readable, self.folder), network=False, hosts=()
        )

    def _environment(self, hooks: Path) -> dict[str, str]:
        home, temporary = str(self.folder / "home"), str(self.temporary)
        env = dict.fromkeys(("HOME", "USERPROFILE"), home)
        env |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), temporary)
        if user_base := self.setup.interpreter.user_base:
            # Python finds what `pip install --user` installed through the home that we replace.
            env["PYTHONUSERBASE"] = user_base
        env |= sandbox.harmless_environment((*HARMLESS, *self.setup.settings.allow_env))
        env |= self._django_variables(env)
        env["TRUEPASS_WORKER"] = self.worker or "0"
        if self.worker and self.setup.reaches_outside:
            # A suite that is ready for pytest-xdist names its database from this one already.
            env["PYTEST_XDIST_WORKER"] = f"gw{self.worker}"
        search = [str(self.python.parent), env.get("PATH", os.defpath)]
        return env | {
            "PATH": os.pathsep.join(search),
            "PYTHONPATH": os.pathsep.join([str(hooks), *self._path()]),
            "VIRTUAL_ENV": str(self.python.parent.parent),
        }

    def _django_variables(self, env: dict[str, str]) -> dict[str, str]:
        """Makes pytest-django run what `manage.py test` would."""
        if not self.setup.interpreter.has_pytest_django:
            return {}
        config = read_config(self.tree.project)
        if not config.django_settings:
            return {}
        added = env.get("PYTEST_ADDOPTS", "")
        modules = shlex.quote(f"python_files={shlex.join(config.module_patterns)}")
        return {
            "DJANGO_SETTINGS_MODULE": env.get("DJANGO_SETTINGS_MODULE", config.django_settings),
            "PYTEST_ADDOPTS": f"-p _truepass.django_runner -o {modules} {added}",
        }
