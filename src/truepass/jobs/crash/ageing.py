"""Lets time pass for the data, by making older the times that a killed run took from the clock."""

import time
from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property

from truepass.databases.state import SCHEMA, Value
from truepass.jobs.crash import stamps
from truepass.jobs.crash.masks import Column, Masks, State

HOUR, DAY = 3600, 86_400
LONGEST_LEASE = DAY + HOUR
# Wide enough for a time that was written with no zone, in any zone.
_EARLIEST, _LATEST = -15 * HOUR, 7 * DAY


@dataclass(frozen=True)
class ClockTimes:
    """Those that a killed run wrote."""

    seed: State
    undisturbed: State
    masks: Masks
    at_kill: State

    @cached_property
    def _written(self) -> dict[Column, tuple[set[Value], set[Value]]]:
        """For each column, the values that hold a time from the clock, and those times."""
        written, now = {}, time.time()
        for name, table in self.at_kill.items():
            for column in table.columns if not name.endswith(SCHEMA) else ():
                values = set(table.values(column)) - _values(self.seed, name, column)
                found = {value: stamps.stamps_in(value) for value in values}
                steady = self._steady(name, column) if any(found.values()) else ()
                times = {
                    stamp
                    for each in found.values()
                    for stamp in each
                    if stamp not in steady
                    and stamps.lies_between(stamp, now + _EARLIEST, now + _LATEST)
                }
                if times:
                    holders = {value for value in values if not times.isdisjoint(found[value])}
                    written[name, column] = holders, times
        return written

    @property
    def has_times(self) -> bool:
        return bool(self._written)

    @cached_property
    def has_deadlines(self) -> bool:
        now = time.time()
        times = (stamp for _, times in self._written.values() for stamp in times)
        return any(stamps.lies_between(stamp, now, now + HOUR) for stamp in times)

    def changes(self, seconds: int) -> dict[Column, dict[Value, Value]]:
        return {
            column: {
                value: stamps.made_older(value, seconds, times.__contains__) for value in values
            }
            for column, (values, times) in self._written.items()
        }

    def _steady(self, table: str, column: str) -> Container[Value]:
        """The times that do not come from the clock."""
        if (table, column) in self.masks.stamped:
            return self.masks.stamped[table, column].kept
        values = _values(self.undisturbed, table, column)
        return {stamp for value in values for stamp in stamps.stamps_in(value)}


def _values(state: State, table: str, column: str) -> set[Value]:
    return set(state[table].values(column)) if table in state else set()
