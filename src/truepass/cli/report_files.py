"""The flags that ask for a report file, and the writing of those files."""

import os
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from itertools import pairwise, takewhile
from pathlib import Path
from typing import TYPE_CHECKING

import click

from truepass.core.errors import TruepassError, explaining
from truepass.reports.recognition import is_our_report

if TYPE_CHECKING:
    from truepass.reports.report import Report

_FORMATS = {
    "html": "Write the report as one self-contained page.",
    "junit": "Write it as JUnit XML.",
    "sarif": "Write it as SARIF 2.1.",
    "markdown": "Write it as Markdown.",
    "annotations": "Write it as GitHub's workflow commands. Any of these FILEs may be -.",
}
_KEY = "truepass.report_files"
_STANDARD_OUTPUT = Path("-")


def requested() -> dict[str, Path]:
    files: dict[str, Path] = click.get_current_context().meta.setdefault(_KEY, {})
    return files


def takes_standard_output() -> bool:
    return _STANDARD_OUTPUT in requested().values()


def _request(context: click.Context, option: click.Parameter, path: Path | None) -> None:
    if path is None or context.resilient_parsing:
        return
    if path.resolve() in map(Path.resolve, requested().values()):
        raise TruepassError(f"two reports would be written to {path}", "give each its own file")
    if path != _STANDARD_OUTPUT:
        prepare_report_path(context, option, path)
    elif context.params.get("as_json"):
        raise TruepassError(
            "--json already uses standard output", f"give --{option.name} a file, not -"
        )
    requested()[str(option.name)] = path


def prepare_report_path(
    context: click.Context, option: click.Parameter, path: Path | None
) -> Path | None:
    """A report flag's callback. Refuses an unsafe path, and removes an old report."""
    if path and not context.resilient_parsing:
        if obstacle := _obstacle(path, context.params.get("out")):
            raise TruepassError(
                f"cannot write to {path}: {obstacle}", f"give --{option.name} another file"
            )
        _remove_earlier_report(path)
    return path


def _obstacle(path: Path, out: Path | None) -> str | None:
    from truepass.evidence.package import MANIFEST, PROVENANCE

    for folder in (path.resolve(), *path.resolve().parents):
        is_sealed = all(os.path.isfile(folder / name) for name in (MANIFEST, PROVENANCE))
        if is_sealed or (isinstance(out, Path) and folder == out.resolve()):
            return "a file in a run's package would break its seal"
    if path.is_dir():
        return "it is a folder"
    # As in `--junit tests/test_cart.py`, where the report's own name was forgotten.
    if path.suffix == ".py":
        return "it is Python source"
    if path.is_file() and not is_our_report(path) and _is_tracked(path.resolve()):
        return "git tracks it, and it is not a truepass report"
    nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
    if nearest != path and not nearest.is_dir():
        return f"{nearest} is not a folder"
    return None if os.access(nearest, os.W_OK) else "permission denied"


def _is_tracked(path: Path) -> bool:
    from truepass.system.git import Repository

    repository = Repository.around(path.parent)
    return bool(repository and repository.tracks(path))


def _remove_earlier_report(path: Path) -> None:
    """If this run ends in an error, CI must not find the last run's pass in its place."""
    if is_our_report(path):
        with suppress(OSError):
            path.resolve().unlink()


def remove_earlier_reports(arguments: Sequence[str]) -> None:
    """Removes old reports when the command line did not parse, so that no callback ran."""
    ours = takewhile("--".__ne__, arguments)
    words = (part for word in ours for part in (word.split("=", 1) if word[:1] == "-" else [word]))
    for flag, name in pairwise(words):
        if flag in (f"--{kind}" for kind in (*_FORMATS, "stryker")):
            with suppress(OSError, TruepassError):
                if not _obstacle(Path(name), None):
                    _remove_earlier_report(Path(name))


OPTIONS = [
    click.option(
        f"--{name}",
        type=click.Path(path_type=Path),
        metavar="FILE",
        expose_value=False,
        callback=_request,
        help=text,
    )
    for name, text in _FORMATS.items()
]


def read_report(package: Path, *, is_live: bool) -> "Report":
    """It comes from the package, so it holds only sealed data."""
    from truepass.evidence.reading import read_run
    from truepass.reports.report import Report

    return Report(read_run(package), is_live, place_in_repository())


def write_reports(package: Path, *, is_live: bool) -> None:
    if not requested():
        return
    report = read_report(package, is_live=is_live)
    for name, path in requested().items():
        content = import_module(f"truepass.reports.{name}").render(report).encode()
        if path == _STANDARD_OUTPUT:
            click.echo(content, nl=False)
            continue
        hint = f"the run is kept: try `truepass report {package} --{name} FILE`"
        with explaining(f"cannot write to {path}", hint, OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


def place_in_repository() -> str:
    from truepass.frameworks.pytest.config import find_project
    from truepass.system.git import Repository

    here = Path.cwd().resolve()
    if not (repository := Repository.around(here)):
        return ""
    return find_project(here, repository.root).relative_to(repository.root).as_posix()
