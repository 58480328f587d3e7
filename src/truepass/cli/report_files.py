"""The flags that ask for a report file, and the writing of those files."""

import os
import re
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import click

from truepass.core.errors import TruepassError

_FORMATS = {
    "html": "Write the report as one self-contained page.",
    "junit": "Write it as JUnit XML.",
    "sarif": "Write it as SARIF 2.1.",
    "markdown": "Write it as Markdown.",
    "annotations": "Write it as GitHub's workflow commands.",
}
_KEY = "truepass.report_files"
_STARTS_AS_OURS = re.compile(
    rb'<title>[A-Z]+: truepass |<testsuite name="truepass |"name": "truepass"'
    rb"|\A## \S+ truepass |\A::\w+ title=truepass "
)


def requested() -> dict[str, Path]:
    files: dict[str, Path] = click.get_current_context().meta.setdefault(_KEY, {})
    return files


def _request(context: click.Context, option: click.Parameter, path: Path | None) -> None:
    if path is None or context.resilient_parsing:
        return
    nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
    if not os.access(nearest, os.W_OK) or nearest.is_dir() == (nearest == path):
        raise TruepassError(f"cannot write to {path}", f"give --{option.name} another file")
    if path in requested().values():
        raise TruepassError(f"two reports would be written to {path}", "give each its own file")
    requested()[str(option.name)] = path
    _remove_earlier_report(path)


def _remove_earlier_report(path: Path) -> None:
    """If this run ends in an error, CI must not find the last run's pass in its place."""
    if path.is_file():
        with suppress(OSError):
            with path.open("rb") as file:
                start = file.read(1024)
            if _STARTS_AS_OURS.search(start):
                path.unlink()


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


def write_reports(package: Path, *, is_live: bool) -> None:
    """From the package and not from memory, so that a report holds no more than the evidence."""
    if not requested():
        return
    from truepass.evidence.reading import read_run
    from truepass.reports.report import Report

    report = Report(read_run(package), is_live, _place_in_repository())
    for name, path in requested().items():
        text = import_module(f"truepass.reports.{name}").render(report)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8", newline="\n")
        except OSError as error:
            raise TruepassError(
                f"cannot write to {path}: {error.strerror}",
                f"the run is kept: try `truepass report {package} --{name} FILE`",
            ) from error


def _place_in_repository() -> str:
    from truepass.runner.pytest_config import find_project
    from truepass.system.git import Repository

    here = Path.cwd().resolve()
    if not (repository := Repository.around(here)):
        return ""
    return find_project(here, repository.root).relative_to(repository.root).as_posix()
