"""Flags that several commands share, so that each has one name and one meaning."""

import os
from collections.abc import Callable
from inspect import get_annotations
from pathlib import Path
from typing import Any, TypeVar

import click

from truepass.cli import report_files

T = TypeVar("T")
Command = TypeVar("Command", bound=Callable[..., Any])


class OrderedGroup(click.Group):
    """Lists its subcommands in the order of their definition."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


def take_request(kind: type[T], flags: dict[str, Any], *first: object) -> T:
    """Builds a request from the flags that are named as its fields. The settings stay behind."""
    asked = {name: flags.pop(name) for name in get_annotations(kind) if name in flags}
    return kind(*first, **asked)


def _together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


# Eager, because the report flags look at it.
json_option = click.option(
    "--json", "as_json", is_flag=True, is_eager=True, help="Print one JSON object."
)
verbose_option = click.option(
    "-v", "--verbose", is_flag=True, help="List every entry, not the first few."
)


def _read_key(context: click.Context, option: click.Parameter, path: Path | None) -> bytes | None:
    if path is None:
        return None
    from truepass.evidence.signing import read_public_key

    return read_public_key(path)


public_key_option = click.option(
    "--public-key",
    "key",
    type=click.Path(path_type=Path),
    metavar="FILE",
    callback=_read_key,
    help="Refuse the package unless this public key signed it.",
)


def _use_sign_key(context: click.Context, option: click.Parameter, key: str | None) -> None:
    # Passed as an environment variable, so that no command has to hand it to the writer.
    if key is not None:
        os.environ["TRUEPASS_SIGN_KEY"] = os.path.abspath(os.path.expanduser(key))


sign_key_option = click.option(
    "--sign-key",
    metavar="FILE",
    expose_value=False,
    callback=_use_sign_key,
    help="Sign the package with this Ed25519 key.  [default: $TRUEPASS_SIGN_KEY]",
)


def _use_setting(context: click.Context, option: click.Parameter, value: object) -> None:
    if value is not None:
        from truepass.core.settings import set_for_this_process

        set_for_this_process(str(option.name), value)


# These two are not passed to the command: `load_settings` reads them from the environment.
encoding_option = click.option(
    "--encoding",
    metavar="NAME",
    expose_value=False,
    callback=_use_setting,
    help="Of text files with no byte order mark, such as cp949.  [default: utf-8]",
)
keep_personal_data_option = click.option(
    "--keep-personal-data",
    is_flag=True,
    default=None,
    expose_value=False,
    callback=_use_setting,
    help="Do not mask personal data in what is stored, shown or sent.",
)
data_options = _together(encoding_option, keep_personal_data_option)

report_options = _together(*report_files.OPTIONS)

out_option = click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    # The report flags look at it.
    is_eager=True,
    help="Store the run in this new folder, not in .truepass/runs/.",
)

output_options = _together(json_option, verbose_option, out_option, sign_key_option, report_options)

executor_options = _together(
    click.option(
        "--jobs",
        type=click.IntRange(1, 256),
        metavar="N",
        help="How many run at once.  [default: one a core; one if tests can reach a server]",
    ),
    click.option("--scheduler", metavar="URL", help="Run on the Dask cluster at this address."),
)

# These two groups are settings: a command passes them on to `load_settings` by name.
sandbox_options = _together(
    click.option("--memory", type=int, metavar="MB", help="Cap on memory.  [default: 2048]"),
    click.option(
        "--sandbox",
        type=click.Choice(["auto", "bubblewrap", "namespaces", "landlock", "none"], False),
        help="Insist on one kind of sandbox.  [default: auto, the strongest that works]",
    ),
    click.option("--allow-network", is_flag=True, default=None, help="Allow network access."),
    click.option(
        "--allow-env",
        multiple=True,
        metavar="NAME",
        help="Pass in this environment variable, or a pattern such as 'DJANGO_*'. May be repeated.",
    ),
    click.option(
        "--allow-read",
        multiple=True,
        metavar="PATH",
        help="Let a path outside the project be read. May be repeated.",
    ),
)

ci_option = click.option(
    "--ci",
    is_flag=True,
    help="In a CI job: find and fetch the base, and write the job's summary and annotations.",
)

python_option = click.option("--python", metavar="EXE", help="The interpreter that runs the tests.")

runner_options = _together(
    python_option,
    click.option(
        "--source",
        multiple=True,
        metavar="DIR",
        help="A folder that the project's modules are imported from. May be repeated.",
    ),
    click.option(
        "--timeout", type=float, metavar="S", help="Seconds for each test.  [default: 120]"
    ),
    click.option(
        "--allow-host",
        multiple=True,
        metavar="HOST:PORT",
        help="Let the tests reach this server, such as a database. May be repeated.",
    ),
    sandbox_options,
)

# Settings too.
server_options = _together(
    click.option("--server", metavar="URL", help="An OpenAI-compatible server. No default."),
    click.option("--model", metavar="NAME", help="Needed where the server has several."),
    click.option(
        "--model-timeout", type=float, metavar="S", help="Wait for one answer.  [default: 600]"
    ),
)

sampling_options = _together(
    click.option("--max-tokens", type=int, metavar="N", help="Longest answer.  [default: 4096]"),
    click.option("--temperature", type=float, metavar="T", help="Randomness.  [default: 0]"),
)

model_options = _together(
    server_options,
    sampling_options,
    click.option("--thinking", is_flag=True, default=None, help="Let the model think first."),
)

db_option = click.option(
    "--db",
    "urls",
    multiple=True,
    metavar="URL",
    envvar="TRUEPASS_DB",
    help="sqlite:///path.db, postgresql://, mysql://, mongodb:// or jdbc:... May be repeated.",
)

database_options = _together(
    db_option,
    click.option(
        "--param",
        "params",
        multiple=True,
        metavar="K=V",
        help="The value of :K in the invariants. May be repeated.",
    ),
)

scratch_db_option = click.option(
    "--scratch-db",
    "scratch_urls",
    multiple=True,
    metavar="URL",
    envvar="TRUEPASS_SCRATCH_DB",
    help="Make scratch copies on this server, not beside the source. One for each kind.",
)

spec_option = click.option(
    "--spec",
    "specs",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="More intent, such as an issue's text. May be repeated.",
)

# `locate` and `fix` share these.
repo_option = click.option(
    "--repo", metavar="DIR", help="The repository.  [default: the one you are in]"
)
rev_option = click.option(
    "--rev", metavar="REV", help="The revision that ran.  [default: the files on disk]"
)
forge_url_option = click.option(
    "--forge-url",
    metavar="URL",
    envvar="TRUEPASS_FORGE_URL",
    help="The forge's API, where it cannot be told from the repository's address.",
)
app_prefix_option = click.option(
    "--app-prefix",
    multiple=True,
    metavar="NAME",
    help="Count only this package, namespace or folder as the project's. May be repeated.",
)
