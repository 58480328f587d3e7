"""The entry points of `audit`: they load the settings, run it, and store its record."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from truepass.core.progress import SILENT, Progress
from truepass.core.settings import SandboxChoice, load_settings
from truepass.evidence.provenance import TreeVersion
from truepass.evidence.writer import RunWriter
from truepass.jobs.audit.outcome import AuditOutcome, further_keys
from truepass.jobs.audit.recording import AuditRequest, record_audit
from truepass.jobs.audit.versions import Versions, find_versions
from truepass.records.audit import AuditRecord, judge

StrPath = str | os.PathLike[str]

# The keys of the record that hold ids and source, which are masked as code.
_THE_USERS_OWN_TEXT = (
    *("id", "path", "statement", "before", "after", "changed", "ran", "touched"),
    *("name", "usedBy", "diff", "test"),
)


def audit(
    tests: StrPath | Iterable[StrPath] = (),
    *,
    buggy: StrPath | None = None,
    fixed: StrPath | None = None,
    cwd: StrPath | None = None,
    tests_from: Literal["fixed", "buggy"] = "fixed",
    all_tests: bool = False,
    refactor: bool = False,
    accept_weakened: bool = False,
    jobs: int | None = None,
    budget: float | str | None = None,
    test_command: str | None = None,
    allow_empty: bool = False,
    base: str | None = None,
    python: StrPath | None = None,
    source: StrPath | Iterable[StrPath] = (),
    timeout: float | None = None,
    memory: int | None = None,
    sandbox: SandboxChoice | None = None,
    allow_network: bool | None = None,
    allow_host: str | Iterable[str] = (),
    allow_env: str | Iterable[str] = (),
    allow_read: StrPath | Iterable[StrPath] = (),
    out: StrPath | None = None,
    sign_key: StrPath | None = None,
) -> AuditOutcome:
    """Run each test on a buggy and a fixed version, as `truepass audit` does.

    The arguments are the command's flags, and the result has the keys of its `--json` as
    attributes, in snake case. Raises `TruepassError` where the command would exit with 2.
    """
    folder = Path(cwd or ".").resolve()
    versions = find_versions(_text(buggy), _text(fixed), folder)
    choices = all_tests, refactor, accept_weakened, jobs, None if budget is None else str(budget)
    request = AuditRequest(_texts(tests), tests_from, *choices, test_command, allow_empty)
    flags = {
        "base": base,
        "python": str(folder / python) if python and os.path.dirname(python) else _text(python),
        "source": _texts(source),
        "timeout": timeout,
        "memory": memory,
        "sandbox": sandbox,
        "allow_network": allow_network,
        "allow_host": _texts(allow_host),
        "allow_env": _texts(allow_env),
        "allow_read": tuple(str(folder / os.path.expanduser(path)) for path in _texts(allow_read)),
    }
    key = folder / os.path.expanduser(sign_key) if sign_key else None
    return run_audit(versions, request, flags, folder / out if out else None, sign_key=key)[1]


def run_audit(
    versions: Versions,
    request: AuditRequest,
    flags: Mapping[str, object],
    out: Path | None = None,
    progress: Progress = SILENT,
    sign_key: Path | None = None,
) -> tuple[AuditRecord, AuditOutcome]:
    """Runs and seals an audit. Returns its masked record, and what `--json` prints."""
    settings = load_settings(versions.project, *versions.folders, **flags)
    writer = RunWriter("audit", versions.project, out, sign_key=sign_key)
    writer.set_source(_source(versions))
    writer.mask_variables(settings.allow_env)
    record = record_audit(versions, request, settings, progress, judges_parts=True)
    shown = writer.redacted(record, _THE_USERS_OWN_TEXT)
    return shown, writer.finish(record, judge(shown), AuditOutcome, **further_keys(shown))


def _source(versions: Versions) -> Path | TreeVersion:
    if versions.fixed.kind == "revision":
        return TreeVersion(versions.fixed.commit, dirty=False)
    if versions.fixed.kind == "working-tree":
        return versions.repository.root if versions.repository else versions.project
    path = versions.path(versions.fixed)
    return path if path.is_dir() else path.parent


def _text(path: StrPath | None) -> str | None:
    return None if path is None else os.fspath(path)


def _texts(paths: StrPath | Iterable[StrPath]) -> tuple[str, ...]:
    if isinstance(paths, str | os.PathLike):
        return (os.fspath(paths),)
    return tuple(os.fspath(path) for path in paths)
