import shutil
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from truepass.cli import options

if TYPE_CHECKING:
    from truepass.reports.console import Page

_FILES = Path(__file__).with_name("demo_files")
_FLAGS = {"python": sys.executable, "source": "."}
_IDENTITY = ("-c", "user.name=demo", "-c", "user.email=demo@localhost")


@click.command()
@options.output_options
def demo(as_json: bool, verbose: bool, out: Path | None) -> int:
    """See two small audits, with no model and no network.

    The first is of ten tests of a function that miscounts days, and the flags are about that one.
    The second is of a change with an untested part. Both fail, and the demo exits with 0.
    """
    from truepass.cli.output import present, progress_on_stderr
    from truepass.cli.report_files import takes_standard_output
    from truepass.jobs.audit import AuditRequest, find_versions, run_audit
    from truepass.reports.console import Page
    from truepass.system.scratch import scratch_folder

    with scratch_folder() as folder, progress_on_stderr() as progress:
        _copy(_FILES, folder)
        versions = replace(find_versions("buggy.py", "fixed.py", folder), project=Path.cwd())
        record, outcome = run_audit(versions, AuditRequest(), _FLAGS, out, progress)
    if as_json or takes_standard_output():
        present(record, outcome, as_json=as_json, verbose=verbose)
        return 0
    page = Page(verbose=verbose)
    buggy = (_FILES / "buggy.py.txt").read_text().splitlines()[3:]
    _introduce(page, "This function forgets to count the deadline day:", buggy)
    _introduce(page, "Here are ten tests of it, each run on that version and on the fixed one.", [])
    present(record, outcome, as_json=False, verbose=verbose)
    page.line()
    if shutil.which("git"):
        with scratch_folder() as folder:
            _audit_a_change(page, folder)
    page.line("Next: run `truepass audit` on a branch of your own, in a git repository.")
    return 0


def _audit_a_change(page: "Page", folder: Path) -> None:
    from truepass.core.settings import load_settings
    from truepass.jobs.audit import AuditRequest, find_versions, record_audit
    from truepass.records.audit import judge
    from truepass.reports.commands.audit.terminal import show_audit
    from truepass.system.git import Repository

    git = Repository(folder).git
    _copy(_FILES / "before", folder)
    git("init", "--quiet")
    git("add", "--all", "--force")
    git(*_IDENTITY, "commit", "--quiet", "--no-gpg-sign", "--message=A shop")
    _copy(_FILES / "after", folder)
    diff = git("diff", "--no-color", "--no-ext-diff", "--no-prefix", "-U1").text.splitlines()
    title = "Now a change. It edits two functions and adds a test, and every test is green:"
    _introduce(page, title, [line for line in diff if line[0] in " +-" and line[:3] != "---"])
    versions, settings = find_versions("HEAD", None, folder), load_settings(**_FLAGS)
    record = record_audit(versions, AuditRequest(), settings, judges_parts=True)
    show_audit(page, record, judge(record))
    page.line()


def _copy(source: Path, folder: Path) -> None:
    for file in source.glob("*.py.txt"):
        (folder / file.stem).write_bytes(file.read_bytes())


def _introduce(page: "Page", title: str, code: list[str]) -> None:
    page.line((title, "bold"))
    page.line()
    for line in code:
        page.line("    ", (line, {"+": "green", "-": "red"}.get(line[:1], "cyan")))
    if code:
        page.line()
