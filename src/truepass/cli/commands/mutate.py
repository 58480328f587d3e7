import math
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from truepass.cli import options
from truepass.cli.report_files import prepare_report_path


@click.command()
@click.argument("paths", nargs=-1)
@click.option("--tests", multiple=True, metavar="PATH", help="Only these tests. May be repeated.")
@click.option("--since", metavar="REV", help="Mutate only the lines changed since this revision.")
@click.option("--only", multiple=True, metavar="ID", help="Only this mutant. May be repeated.")
@click.option(
    "--operator",
    "operators",
    multiple=True,
    metavar="NAME",
    help="Only this kind of fault, such as comparison. May be repeated.",
)
@click.option(
    "--fail-under",
    type=click.FloatRange(0, 100),
    metavar="PERCENT",
    help="Fail below this score.  [default: any mutant that is not caught fails]",
)
@click.option("--per-test", is_flag=True, help="Find every killer, and rate each test. Slower.")
@click.option("--isolate", is_flag=True, help="Give each mutant a fresh pytest. Much slower.")
@click.option("--resume", is_flag=True, help="Reuse results whose code and tests are unchanged.")
@click.option(
    "--stryker",
    type=click.Path(path_type=Path),
    metavar="FILE",
    callback=prepare_report_path,
    help="Also write Stryker's report JSON.",
)
@options.ci_option
@options.executor_options
@options.runner_options
@options.output_options
def mutate(ci: bool, as_json: bool, verbose: bool, out: Path | None, **flags: Any) -> int:
    """Make small faults, and say which the tests miss.

    PATHS are the files or folders to mutate: by default, all the project's source.
    `truepass mutate show ID` prints one mutant.
    """
    from truepass.cli.output import present, progress_on_stderr
    from truepass.jobs.mutate import MutateRequest
    from truepass.jobs.mutate.api import run_mutate

    request, stryker = options.take_request(MutateRequest, flags), flags.pop("stryker")
    if request.paths[:1] == ("show",):
        return _show(request.paths[1:], as_json)
    if request.fail_under is not None and math.isnan(request.fail_under):
        raise click.BadParameter("it must be a number from 0 to 100", param_hint="--fail-under")
    with ExitStack() as stack:
        if ci:
            from truepass.cli.ci import in_ci

            job = stack.enter_context(in_ci("mutate", flags | {"base": request.since}))
            request = replace(request, since=job.merge_base)
        try:
            with progress_on_stderr() as progress:
                record, outcome = run_mutate(Path.cwd(), request, flags, out, stryker, progress)
        except KeyboardInterrupt:
            kept = "\nAny results so far are kept: add --resume to reuse them."
            click.echo(kept, err=True, nl=False)
            raise
        code = present(record, outcome, as_json=as_json, verbose=verbose)
        if ci:
            job.publish(Path(outcome.package))
    return code


def _show(words: tuple[str, ...], as_json: bool) -> int:
    from truepass.cli.output import print_json
    from truepass.jobs.mutate.api import show_mutant
    from truepass.reports.commands.mutate import show_diff
    from truepass.reports.console import Page
    from truepass.reports.findings import place

    if not words:
        raise click.UsageError("`show` needs a mutant's id. For a folder named show, write ./show")
    mutant = show_mutant(Path.cwd(), words[0], words[1:])
    if as_json:
        print_json(mutant)
        return 0
    page, where = Page(), place(mutant.path, mutant.location.start.line)
    page.line((mutant.id, "bold"), "  ", (where, "cyan"), f"  {mutant.operator}")
    show_diff(page, mutant.diff)
    return 0
