"""Runs a command with no network, no secrets and no writes beyond the folders it is given.

A `Policy` says what the command may do. `start` enforces it with the strongest mechanism that
works here: bubblewrap, or else `supervisor.py`, which uses Linux's namespaces or Landlock directly.
A `Namespace` adds bind mounts and forwarded ports. No process of the command outlives its run,
even when truepass is killed.
"""

from truepass.system.sandbox.policy import (
    Policy,
    allowed_paths,
    harmless_environment,
    matching_variables,
    parse_hosts,
    reaches_outside,
)
from truepass.system.sandbox.start import (
    Confined,
    Mount,
    Namespace,
    can_make_namespace,
    choose_level,
    require_a_sandbox,
    start,
)
