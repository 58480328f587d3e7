"""The command line. A command imports its job when it runs, so `--help` stays quick."""

import errno
import os
import pkgutil
import signal
import sys
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

import click

from truepass.cli import commands
from truepass.cli.report_files import remove_earlier_reports
from truepass.core.errors import TruepassError
from truepass.core.version import __version__

WRONG_INPUT, OUR_BUG, INTERRUPTED = 2, 70, 130
_PATH_ERRORS = (errno.EACCES, errno.EROFS, errno.ENAMETOOLONG)
_METAVARS = {"FILE", "DIR", "PATH", "EXE", "X", "Y"}
_ARGUMENTS = {"paths", "tests", "trace", "command"}
TASKS = {
    "Check a change (Python, Java, Kotlin, JavaScript, TypeScript, Go)": "audit demo",
    "Strengthen a test suite (Python)": "mutate doubt generate bench",
    "Check data, batch jobs and services (any language)": "invariants crash repro",
    "Mend a stack trace (Python, JVM, JavaScript, Go, Ruby, Rust, .NET)": "locate fix",
    "Keep and share the evidence": "report verify-package scan keygen clean",
    "Set up": "doctor mcp",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        name = cmd_name.replace("-", "_")
        command: click.Command = getattr(import_module(f"{commands.__name__}.{name}"), name)
        if ctx and ctx.resilient_parsing:
            _complete_paths(command)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.list_commands(ctx)))
        for task, names in TASKS.items():
            commands = {name: self.get_command(ctx, name) for name in names.split()}
            with formatter.section(task):
                formatter.write_dl(
                    [(n.ljust(width), c.get_short_help_str(100)) for n, c in commands.items() if c]
                )


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="truepass")
def truepass() -> None:
    """Trust a check once it has failed on a bad version and passed on a good one.

    \b
    Exit codes: 0 pass, 1 fail, 2 wrong usage or input, 3 inconclusive, 70 our own bug.
    """
    from truepass.core.settings import check_variables
    from truepass.core.text import for_a_log

    try:
        for warning in check_variables():
            click.echo(f"warning: {for_a_log(warning)}", err=True)
    except TruepassError:
        remove_earlier_reports(sys.argv[1:])
        raise


def main() -> NoReturn:
    # Makes SIGTERM run the same cleanup as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        sys.exit(truepass.main(prog_name="truepass", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(WRONG_INPUT)
    except click.ClickException as error:
        remove_earlier_reports(sys.argv[1:])
        context = getattr(error, "ctx", None)
        usage = f"`{context.command_path if context else 'truepass'} --help` shows the usage"
        _stop(WRONG_INPUT, " ".join(error.format_message().split()), usage)
    except (click.Abort, KeyboardInterrupt):
        _stop(INTERRUPTED, "interrupted, so there is no verdict", "run it again to get one")
    except Exception as error:
        from truepass.core.full_disk import full_disk

        if isinstance(known := full_disk(error) or error, TruepassError):
            _stop(WRONG_INPUT, known.message, known.hint)
        if isinstance(error, OSError) and error.errno in _PATH_ERRORS:
            _stop(WRONG_INPUT, str(error), "check the path and its permissions")
        if os.environ.get("TRUEPASS_DEBUG"):
            raise
        _stop(
            OUR_BUG,
            f"truepass itself failed: {type(error).__name__}: {error}",
            "please report this, with the traceback that TRUEPASS_DEBUG=1 prints",
        )


def _stop(code: int, message: str, hint: str) -> NoReturn:
    from truepass.core.redaction import redact_error
    from truepass.core.text import for_a_log

    message = redact_error(message)
    click.echo(f"{click.style('error:', fg='red', bold=True)} {for_a_log(message)}", err=True)
    click.echo(f"  hint: {for_a_log(hint)}", err=True)
    if "--json" in sys.argv[1:]:
        import json

        with suppress(OSError):
            click.echo(json.dumps({"schemaVersion": 1, "error": message, "hint": hint}))
    sys.exit(code)


def _complete_paths(command: click.Command) -> None:
    """Adds shell completion to the string parameters that can hold a path."""
    for parameter in command.params:
        is_argument = isinstance(parameter, click.Argument) and parameter.name in _ARGUMENTS
        if parameter.type is click.STRING and (is_argument or parameter.metavar in _METAVARS):
            parameter.type = click.Path()
    for subcommand in command.commands.values() if isinstance(command, click.Group) else ():
        _complete_paths(subcommand)
