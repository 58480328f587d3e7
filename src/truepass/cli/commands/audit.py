import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from truepass.cli import options
from truepass.core.errors import TruepassError

if TYPE_CHECKING:
    from truepass.records.audit import AuditRecord


@click.command()
@click.argument("tests", nargs=-1)
@click.option("--buggy", metavar="X", help="The version with the bug: a file, folder or revision.")
@click.option("--fixed", metavar="Y", help="The version with the fix.  [default: the working tree]")
@click.option(
    "--tests-from",
    type=click.Choice(["fixed", "buggy"], case_sensitive=False),
    default="fixed",
    show_default=True,
    help="The version whose tests are run on both.",
)
@click.option("--base", metavar="REV", help="The branch that the change will merge into.")
@click.option("--all", "all_tests", is_flag=True, help="Run every test on the buggy version too.")
@click.option("--refactor", is_flag=True, help="Ask that no test tells the versions apart.")
@click.option("--accept-weakened", is_flag=True, help="As a reviewer, accept the weakened tests.")
@click.option(
    "--jobs",
    type=click.IntRange(1, 256),
    metavar="N",
    help="How many test runs at once.  [default: 2 to 4, or one if tests can reach a server]",
)
@click.option(
    "--budget",
    metavar="TIME",
    help="The most time for undoing and breaking the change, such as 90s or 5m.  [default: 30m]",
)
@click.option(
    "--test-command",
    metavar="COMMAND",
    help="A command that runs the tests and writes JUnit XML, for a runner that truepass lacks.",
)
@click.option(
    "--save-tests",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Write each change of behaviour that no test notices as a test, for you to confirm.",
)
@click.option(
    "--allow-empty", is_flag=True, help="With no change, run the tests and do not refuse."
)
@options.ci_option
@click.option("--no-comment", is_flag=True, help="With --ci, leave no comment on the pull request.")
@options.runner_options
@options.output_options
def audit(
    buggy: str | None,
    fixed: str | None,
    save_tests: Path | None,
    ci: bool,
    no_comment: bool,
    as_json: bool,
    verbose: bool,
    out: Path | None,
    **flags: Any,
) -> int:
    """Say which parts of a change its tests prove.

    With no arguments in a git repository, the change is from the merge base with the default
    branch to the working tree. Given a buggy and a fixed file or folder, it says which tests catch
    the bug and which pin it.
    """
    from truepass.cli.output import present, progress_on_stderr
    from truepass.jobs.audit import AuditRequest, find_versions, run_audit

    if save_tests and (os.path.lexists(save_tests) or not os.access(save_tests.parent, os.W_OK)):
        hint = "give --save-tests a new file, in a folder that exists"
        raise TruepassError(f"cannot save tests to {save_tests}", hint)
    if ci and (buggy or fixed):
        raise click.UsageError("--ci audits the checkout, so it takes --base and not --buggy")
    request = options.take_request(AuditRequest, flags)
    with ExitStack() as stack:
        if ci:
            from truepass.cli.ci import in_ci

            choices = {"comments": not no_comment, "allows_empty": request.allow_empty}
            job = stack.enter_context(in_ci("audit", flags, **choices))
            flags["base"], request = job.base, replace(request, reviewer=job.accepted_by())
        versions = find_versions(buggy, fixed, Path.cwd())
        with progress_on_stderr() as progress:
            record, outcome = run_audit(versions, request, flags, out, progress)
        if save_tests:
            _save_tests(record, save_tests)
        code = present(record, outcome, as_json=as_json, verbose=verbose)
        if ci:
            job.publish(Path(outcome.package))
    return code


def _save_tests(record: "AuditRecord", path: Path) -> None:
    from truepass.core.text import count
    from truepass.frameworks.pytest.witnesses.saved_test import file_of_tests

    found = [(part.name, part.witness) for part in record.parts or () if part.witness]
    if saved := [(name, witness) for name, witness in found if witness.test]:
        path.write_text(file_of_tests(saved), encoding="utf-8")
    said = f"Saved {count(len(saved), 'test')} to {path}" if saved else "No test to save"
    click.echo(f"{said}, of {count(len(found), 'witness', 'witnesses')}.", err=True)
