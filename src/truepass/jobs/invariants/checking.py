"""Runs active invariants."""

import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from truepass.core.errors import TruepassError
from truepass.core.progress import SILENT, Progress
from truepass.core.verdict import Verdict
from truepass.databases.address import Kind
from truepass.databases.group import Databases, parameters_of
from truepass.databases.interface import Reader
from truepass.databases.queries import Parameters, QueryError, Sql, sources
from truepass.jobs.invariants.active import Invariant
from truepass.jobs.invariants.files import digest, shown
from truepass.jobs.invariants.miscompared import refuse_miscompared
from truepass.jobs.invariants.unmatched import unmatched_parameters
from truepass.records.invariants.checking import Checked, Scope

SECONDS_FOR_A_QUERY = 120


def parse_parameters(written: Iterable[str]) -> dict[str, str]:
    parameters: dict[str, str] = {}
    for pair in written:
        name, equals, value = pair.partition("=")
        name, value = name.strip().removeprefix(":"), value.strip()
        if not (equals and name.isidentifier() and value):
            raise TruepassError(
                f"--param cannot be `{pair}`", "write NAME=VALUE, such as --param month=2026-01"
            )
        if parameters.setdefault(name, value) != value:
            raise TruepassError(f"--param gives {name} two values", "give it one")
    return parameters


def in_scope(invariants: Sequence[Invariant], scopes: Collection[Scope]) -> list[Invariant]:
    """With no scope named, all of them."""
    return [one for one in invariants if not scopes or one.file.scope in scopes]


def unbound(who: str, name: str) -> TruepassError:
    return TruepassError(
        f"{who} uses the parameter :{name}, which is not bound", f"pass --param {name}=VALUE"
    )


def require_runnable(
    invariants: Sequence[Invariant], kinds: list[Kind], parameters: Parameters
) -> None:
    """Refuses an unbound parameter or a missing database before any query is run."""
    for invariant in invariants:
        # A query that cannot be read is that one invariant's trouble, and is reported with it.
        with suppress(QueryError):
            query = invariant.query(kinds)
            for kind in (part.kind for part in sources(query) if part.kind not in kinds):
                raise TruepassError(
                    f"{invariant.id} is checked on {kind.product}, and no --db names one",
                    "--db may be repeated",
                )
            for name in (name for name in parameters_of(query) if name not in parameters):
                raise unbound(invariant.id, name)


def check_one(
    invariant: Invariant,
    databases: Databases[Reader],
    parameters: Parameters,
    seconds: float = SECONDS_FOR_A_QUERY,
) -> Checked:
    started, file = time.monotonic(), invariant.file
    result, error = None, None
    try:
        query = invariant.query(databases.kinds)
        result = databases.run(query, parameters, seconds)
        # Only a pass is worth a second look.
        for part in sources(query) if result.count == file.expected_violation_count else ():
            if isinstance(part, Sql) and part.kind is Kind.SQLITE:
                refuse_miscompared(databases.member_for(part), part, parameters, seconds)
    except QueryError as raised:
        result, error = None, str(raised)
    return Checked(
        id=file.id,
        title=file.title or file.description or file.id,
        scope=file.scope,
        severity=file.severity,
        path=shown(invariant.path),
        digest=digest(invariant.text),
        expected=file.expected_violation_count,
        violations=result.count if result else None,
        samples=result.samples if result else (),
        error=error,
        seconds=round(time.monotonic() - started, 3),
    )


def check_all(
    invariants: Sequence[Invariant],
    databases: Databases[Reader],
    parameters: Parameters,
    seconds: float = SECONDS_FOR_A_QUERY,
    progress: Progress = SILENT,
) -> tuple[Checked, ...]:
    """For data that the job has finished with, and so should have rows for the parameters."""
    require_runnable(invariants, databases.kinds, parameters)
    progress.stage("Checking the invariants")
    progress.expect(len(invariants))
    checked, queries = [], {}
    for one in invariants:
        checked.append(check_one(one, databases, parameters, seconds))
        if not checked[-1].error:
            queries[one.id] = one.query(databases.kinds)
        progress.advance()
    unmatched = unmatched_parameters(list(queries.values()), databases, parameters, seconds)
    for place, result in enumerate(checked):
        if result.verdict is Verdict.PASS:
            names = tuple(name for name in parameters_of(queries[result.id]) if name in unmatched)
            checked[place] = replace(result, unmatched_parameters=names)
    return tuple(checked)
