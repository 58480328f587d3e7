"""What is sent to a worker, and what it answers."""

from dataclasses import dataclass, field
from typing import NamedTuple

from truepass.frameworks.pytest.mutation.runs import ANY_OTHER, ForkPoint, Limits
from truepass.frameworks.pytest.mutation.sites import Switch
from truepass.records.mutate.statuses import MutantResult

LIMITS_OF_A_HEAD_START = Limits(12, 12, 0.5)
"""For any test, since it is not yet known how long each takes."""


@dataclass(frozen=True)
class Survey:
    """A run of the unchanged suite."""

    forked: bool
    switched: bool = True


@dataclass(frozen=True)
class BaselineInfo:
    """What every worker must know of the baseline."""

    limits: dict[str, Limits]
    steps: dict[str, int] = field(default_factory=dict)
    """By the id of each test."""
    ignored: tuple[str, ...] = ()
    """Tests that fail with no mutant, and so are not run."""
    modules: tuple[str, ...] = ()
    patterns: tuple[tuple[str, int], ...] = ()

    def limits_of(self, name: str) -> Limits:
        return self.limits.get(name) or self.limits[ANY_OTHER]


@dataclass(frozen=True, slots=True)
class Order:
    """A run to make."""

    switches: tuple[Switch, ...]
    point: ForkPoint
    on_disk: bool = True
    last: str | None = None
    """The test after which to stop."""


class Observation(NamedTuple):
    order: Order
    result: MutantResult | None
    """None if the run could not be made or trusted."""


@dataclass(frozen=True)
class Batch:
    baseline_info: BaselineInfo
    orders: list[Order]
    every_killer: bool


@dataclass(frozen=True)
class HeadStart:
    """A few mutants to judge with no survey, while another worker makes one."""

    switches: tuple[Switch, ...]
