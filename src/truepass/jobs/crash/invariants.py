"""The user's invariants, checked on the copies of one run."""

import re
from collections.abc import Iterable

from truepass.core.errors import TruepassError
from truepass.core.verdict import Verdict
from truepass.databases.group import reading
from truepass.jobs.crash.copies import Copies
from truepass.jobs.invariants.checking import check_all, check_one, in_scope
from truepass.records.crash import Violation
from truepass.records.invariants.checking import Checked, Scope, row_as_text

_SAMPLES = 3
_NOT_MADE_YET = re.compile("no such (table|column|collection)|does not exist|have its tables")


def check_finished(copies: Copies) -> tuple[tuple[Violation, ...], list[str]]:
    """After an undisturbed run. Also names the parameters whose value no row has."""
    plan = copies.rig.plan
    if not plan.invariants:
        return (), []
    with reading(copies.addresses) as databases:
        checked = check_all(plan.invariants, databases, plan.parameters)
    return _violations(checked), sorted({n for one in checked for n in one.unmatched_parameters})


def check_disturbed(
    copies: Copies, *scopes: Scope
) -> tuple[tuple[Violation, ...], tuple[str, ...]]:
    """With no scope, all. Also names those whose tables the job has not made yet."""
    plan = copies.rig.plan
    chosen = in_scope(plan.invariants, scopes)
    if not chosen or not copies.all_exist():
        return (), tuple(one.id for one in chosen)
    with reading(copies.addresses) as databases:
        checked = [check_one(one, databases, plan.parameters) for one in chosen]
    early = tuple(one.id for one in checked if _NOT_MADE_YET.search(one.error or ""))
    return _violations(one for one in checked if one.id not in early), early


def _violations(checked: Iterable[Checked]) -> tuple[Violation, ...]:
    found = []
    for one in checked:
        if one.violations is None:
            raise TruepassError(
                f"{one.id} cannot be checked: {one.error}",
                "try it with `truepass invariants check`",
            )
        if one.verdict is Verdict.FAIL:
            samples = tuple(map(row_as_text, one.samples[:_SAMPLES]))
            found.append(Violation(one.id, one.title, one.violations, samples))
    return tuple(found)
