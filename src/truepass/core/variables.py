"""Finds the `TRUEPASS_*` environment variables that nothing reads."""

import difflib
import os
from collections.abc import Iterable

from truepass.core.errors import TruepassError

PREFIX = "TRUEPASS_"

_NOT_SETTINGS = (
    *("API_KEY", "CONTAINER_ENGINE", "DB", "DEBUG", "FORGE_TOKEN", "FORGE_URL", "SCRATCH_DB"),
    *("SIGN_KEY", "MONGODB_HOME", "POSTGRESQL_HOME", "TRINO_HOME"),
)
# Set for the processes that truepass starts, or by its own tests.
_SET_BY_US = ("WORKER", "LIVE_MODEL", "GITEA_HOME")
_PROCESS_MARK = "MARK_"
_LEAST_ALIKE = 0.78


def unknown_variables(settings: Iterable[str]) -> list[str]:
    """Raises TruepassError for a likely typo. Returns a warning for each other unknown name."""
    real = {*(name.upper() for name in settings), *_NOT_SETTINGS}
    mistyped, warnings = [], []
    for variable, value in sorted(os.environ.items()):
        name = variable.removeprefix(PREFIX)
        is_known = name != variable and name in (*real, *_SET_BY_US)
        if is_known or not variable.upper().startswith(PREFIX) or not value.strip():
            continue
        if name.startswith(_PROCESS_MARK):
            continue
        name = variable.upper().removeprefix(PREFIX)
        [nearest] = difflib.get_close_matches(name, sorted(real), n=1, cutoff=0)
        if difflib.SequenceMatcher(None, name, nearest).ratio() >= _LEAST_ALIKE:
            mistyped.append(f"{variable} (did you mean {PREFIX}{nearest}?)")
        else:
            warnings.append(f"truepass does not read {variable}; the nearest is {PREFIX}{nearest}")
    if mistyped:
        raise TruepassError(
            f"unknown environment variable: {', '.join(mistyped)}", "correct the name, or unset it"
        )
    return warnings
