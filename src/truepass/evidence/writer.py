"""Writes a run's evidence to disk, redacted. No other module writes into a package."""

import gzip
import os
import re
import secrets
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, Self, TypeVar

import msgspec
from msgspec.structs import asdict, fields, replace

from truepass.core.data import Data
from truepass.core.errors import TruepassError
from truepass.core.redaction import Redactor, as_json
from truepass.core.settings import Settings, load_settings
from truepass.core.spool import Spool, json_pieces, pages
from truepass.core.text import short_path, some
from truepass.core.verdict import Judgement
from truepass.core.version import __version__
from truepass.evidence import package
from truepass.evidence.package import RUNS
from truepass.evidence.provenance import TreeVersion, own_tree, tree_at
from truepass.evidence.seal import find_signer, seal
from truepass.records.package import Attached, StoredRecord, Unfinished
from truepass.records.run import SCHEMA_VERSION, Driver, Outcome, Provenance, ServiceVersion
from truepass.system.sandbox import matching_variables
from truepass.system.trees import walk

Record = TypeVar("Record", bound=Data)
JobOutcome = TypeVar("JobOutcome", bound=Outcome)

# These commands handle real data. The others see only the project's code and tests.
_SEE_REAL_DATA = ("crash", "fix", "invariants", "repro")
_RUN_THE_PROJECTS_CODE = ("audit", "crash", "doubt", "fix", "generate", "mutate")
_EVIDENCE_NAME = re.compile(r"\w[\w.+-]{0,99}(/\w[\w.+-]{0,99}){0,4}", re.ASCII)
MOST_ENTRIES, LARGEST_FILE, MOST_BYTES = 20_000, 2**18, 32 * 2**20

_WORTH_READING = re.compile(
    r".*\.(?:py|toml|ini|cfg|conf|cnf|ya?ml|json|properties|env)|\.(?:env.*|\w+rc|pgpass)"
)
_NOT_THE_PROJECTS = re.compile(r"\..*|node_modules|__pycache__|site-packages")


def redactor_for(command: str, settings: Settings) -> Redactor:
    sees_data = command.partition(" ")[0] in _SEE_REAL_DATA
    return Redactor.for_data(settings) if sees_data else Redactor()


class RunWriter:
    """Made when a run starts, so that a bad `--out` or key is refused before any work is done.

    Nothing is written until evidence is attached, or the run is kept open or finished.
    """

    def __init__(
        self, command: str, project: Path, out: Path | None = None, *, sign_key: Path | None = None
    ) -> None:
        started_at = datetime.now(UTC)
        run_id = f"{started_at:%Y%m%dT%H%M%SZ}-{secrets.token_hex(4)}"
        provenance = Provenance(SCHEMA_VERSION, run_id, command, __version__, started_at)
        folder = out.absolute() if out else project / RUNS / run_id
        self._start(project, folder, Unfinished(provenance), on_disk=False)
        self._signer = find_signer(sign_key)
        self._check_folder()
        if command in _RUN_THE_PROJECTS_CODE:
            learn_from_project(project, self.redactor)

    @classmethod
    def reopen(cls, project: Path, folder: Path) -> Self:
        """Continues a run that another process kept open. Register its secrets again."""
        try:
            stored = (folder / package.UNFINISHED).read_bytes()
            state = msgspec.json.decode(stored, type=Unfinished)
        except (OSError, msgspec.DecodeError) as error:
            why = "is sealed" if (folder / package.MANIFEST).exists() else "is gone or damaged"
            raise TruepassError(f"the run in {folder} {why}", "start a new run") from error
        writer = cls.__new__(cls)
        writer._start(project, folder.absolute(), state, on_disk=True)
        writer._signer = find_signer(None)
        return writer

    def _start(self, project: Path, folder: Path, state: Unfinished, *, on_disk: bool) -> None:
        self.command, self.run_id = state.provenance.command, state.provenance.run_id
        self.started_at = state.provenance.started_at
        self.project, self.folder = project, folder
        self.settings = load_settings(project)
        self.redactor = redactor_for(self.command, self.settings)
        self._state, self._on_disk = state, on_disk
        self._has_source = self._has_harness = on_disk

    @property
    def provenance(self) -> Provenance:
        return self._state.provenance

    def mask_variables(self, patterns: Iterable[str]) -> None:
        """Registers as secrets the environment variables that are passed into the sandbox."""
        for name, value in matching_variables(patterns).items():
            self.redactor.register_variable(name, value)

    def set_source(self, source: Path | TreeVersion) -> None:
        """The product under test: a folder as it is now, or a commit. By default, the project."""
        commit, dirty = source if isinstance(source, TreeVersion) else tree_at(source)
        self._has_source = True
        self._note(source_commit=commit, source_dirty=dirty)

    def set_harness(self, harness: TreeVersion) -> None:
        """The version of the scenario's folder. By default, that of truepass itself."""
        self._has_harness = True
        self._note(harness_commit=harness.commit, harness_dirty=harness.dirty)

    def add_fixture(self, name: str, version: str | None = None, **details: str) -> None:
        others = [fixture for fixture in self.provenance.fixtures if fixture.name != name]
        self._note(fixtures=(*others, ServiceVersion(name, version, details or None)))

    def add_driver(self, driver: Driver) -> None:
        self._note(drivers=tuple(dict.fromkeys((*self.provenance.drivers, driver))))

    def require(self, *names: str) -> None:
        """Evidence without which the run is not sealed, and its package does not verify."""
        self._update(required=tuple(dict.fromkeys((*self._state.required, *names))))

    def mark_reused(self) -> None:
        """Say that a result of an earlier run was reused: `freshLiveRerun` becomes false."""
        self._update(fresh=False)

    def keep_open(self) -> None:
        """Put the run on disk, unfinished, for `reopen`. From now on each change is stored."""
        if self._on_disk:
            return
        if not self._has_source:
            self.set_source(self.project)
        if not self._has_harness:
            self.set_harness(own_tree())
        with self._storing():
            self._check_folder()
            if self.folder.parent == self.project / RUNS:
                (self.project / RUNS).mkdir(parents=True, exist_ok=True)
                (self.project / RUNS.parent / ".gitignore").write_text("*\n")
        self._on_disk = True
        self._update()

    def attach_text(self, name: str, text: str) -> None:
        with self._evidence(name, "text") as file:
            file.write(package.heading(name, self.run_id))
            file.writelines(self.redactor.redact_stream([text]))

    def attach_json(self, name: str, value: object) -> None:
        with self._evidence(name, ".json") as file:
            file.write(self._redact(Attached(self.run_id, value), type(value)))

    def attach_gzip(self, name: str, text: str | Iterable[str]) -> None:
        """The text may come in pieces, cut anywhere."""
        with self._evidence(name, ".gz") as file, gzip.GzipFile("", "wb", 6, file, 0) as packed:
            packed.write(package.heading(name, self.run_id))
            packed.writelines(
                self.redactor.redact_stream([text] if isinstance(text, str) else text)
            )

    def redacted(self, record: Record, exact: Collection[str] = ()) -> Record:
        """The record to judge and show, masked as it will be stored.

        `exact` names the JSON keys that hold ids, source lines and patches, which users pass on to
        other tools. Those are masked as code, where an unquoted word is not taken for a secret.
        """
        kind = type(record)

        def masked(value: object, read_as: Any) -> Any:
            return msgspec.json.decode(self._redact(value, kind, exact), type=read_as)

        spools = {name: rows for name, rows in asdict(record).items() if isinstance(rows, Spool)}
        shown: Record = masked(replace(record, **dict.fromkeys(spools, ())), kind)
        for field in (field for field in fields(kind) if field.name in spools):
            rows = (row for page in pages(spools[field.name]) for row in masked(page, field.type))
            shown = replace(shown, **{field.name: Spool(rows)})
        return shown

    def finish(
        self, record: Data, judgement: Judgement, kind: type[JobOutcome], **further: Any
    ) -> JobOutcome:
        """Seals the run, and returns what `--json` prints.

        `further` holds the other fields of `kind`. Raises TruepassError if required evidence is
        missing or a secret is left in a file.
        """
        if missing := [name for name in self._state.required if not (self.folder / name).is_file()]:
            raise TruepassError(
                f"the run is not sealed, because required evidence is missing: {some(missing)}",
                "run the step that gathers it, or stop requiring it",
            )
        self.keep_open()
        verdict, fresh = judgement.verdict, self._state.fresh
        stored = StoredRecord(
            SCHEMA_VERSION, self.run_id, self.command, fresh, verdict, judgement.summary, record
        )
        provenance = replace(self.provenance, finished_at=datetime.now(UTC))
        self._write(package.RECORD, json_pieces(stored, partial(self._redact, kind=type(record))))
        self._write(package.PROVENANCE, [self._redact(provenance, Provenance)])
        with self._storing():
            seal(self.folder, stored, self._state.required, self.redactor, self._signer)
        run = {"command": self.command, "run_id": self.run_id, "package": short_path(self.folder)}
        return kind.of(judgement, fresh_live_rerun=fresh, **run, **further)

    def _note(self, **facts: Any) -> None:
        self._update(provenance=replace(self.provenance, **facts))

    def _update(self, **changes: Any) -> None:
        self._state = replace(self._state, **changes)
        if self._on_disk:
            provenance = msgspec.Raw(self._redact(self.provenance, Provenance).rstrip())
            state = replace(self._state, provenance=provenance)
            self._write(package.UNFINISHED, [as_json(state)])

    def _write(self, name: str, json: Iterable[bytes]) -> None:
        with self._storing(), package.whole_file(self.folder / name) as file:
            file.writelines(json)

    @contextmanager
    def _evidence(self, name: str, form: str) -> Iterator[IO[bytes]]:
        """The name's ending tells a verifier where to look for the run's id."""
        named_as = next((end for end in (".json", ".gz") if name.endswith(end)), "text")
        if not _EVIDENCE_NAME.fullmatch(name) or name.lower() in package.OUR_FILES:
            raise TruepassError(
                f"evidence cannot be named `{name}`",
                f"use letters, digits and ._-/, and none of {', '.join(package.OUR_FILES)}",
            )
        if named_as != form:
            raise TruepassError(
                f"`{name}` is the wrong name for this kind of evidence",
                "JSON, and only JSON, ends in .json; gzip, and only gzip, ends in .gz",
            )
        self.keep_open()
        with self._storing(), package.whole_file(self.folder / name) as file:
            yield file

    @contextmanager
    def _storing(self) -> Iterator[None]:
        if self._on_disk and (self.folder / package.MANIFEST).exists():
            raise TruepassError(f"the run in {self.folder} is sealed", "start a new run")
        try:
            yield
        except OSError as error:
            raise self._unwritable(error.strerror) from error

    def _redact(self, value: object, kind: type, exact: Collection[str] = ()) -> bytes:
        # A password such as `postgres` may also be a word of the format, which must survive.
        facts = self.provenance
        own = (self.run_id, self.command, facts.source_commit, facts.harness_commit)
        for text in (*filter(None, own), package.vocabulary(kind)):
            self.redactor.declare_public(text)
        return self.redactor.redact_json(value, exact)

    def _check_folder(self) -> None:
        if self.folder.exists() and (self.folder.is_file() or any(self.folder.iterdir())):
            raise TruepassError(
                f"{self.folder} is not empty, and each run needs its own folder",
                "give --out a new or empty folder",
            )
        nearest = next(path for path in (self.folder, *self.folder.parents) if path.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise self._unwritable(f"{nearest} is not a folder that you can write to")

    def _unwritable(self, reason: str | None) -> TruepassError:
        return TruepassError(
            f"cannot store the run in {self.folder}: {reason}", "name another folder with --out"
        )


def secret_test(project: Path, variables: Iterable[str]) -> Callable[[str], bool]:
    """Says whether a run's record would mask some of a text. Reads the project when first asked."""

    @cache
    def redactor() -> Redactor:
        learn_from_project(project, learned := Redactor())
        for name, value in matching_variables(variables).items():
            learned.register_variable(name, value)
        return learned

    return lambda text: bool(redactor().finder().find(text.encode(errors="replace")))


def learn_from_project(folder: Path, redactor: Redactor) -> None:
    """Learns the secrets in a project's own code and settings, which its tests may then print."""
    room = MOST_BYTES
    for entry in islice(walk(folder, _NOT_THE_PROJECTS), MOST_ENTRIES):
        with suppress(OSError):
            if _WORTH_READING.fullmatch(entry.name) and entry.is_file():
                size = entry.stat().st_size
                if size <= min(LARGEST_FILE, room):
                    room -= size
                    redactor.learn_from_file(entry.name, Path(entry.path).read_bytes())
