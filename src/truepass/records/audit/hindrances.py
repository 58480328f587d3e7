"""Whether our copy, sandbox or limits may have stopped a test, and the way out if so."""

import re
import shlex
from collections import defaultdict

from truepass.core.text import some
from truepass.records.audit.record import AuditRecord, Lack
from truepass.records.results import Cause, Failure, RunResult
from truepass.records.sandbox import Level

_FULL_DISK = "the temporary folder is full: free some space, or set TMPDIR to a larger one"
_NO_NETWORK = "the sandbox has no network: pass --allow-host {}, or --allow-network"
# The operating system's own words for what only a sandbox or a full disk is likely to cause.
_DISK_ERROR = re.compile("[Nn]o space left on device|Disk quota exceeded|database or disk is full")
_WRITE_ERROR = re.compile(r"[Rr]ead-only file system|\[Errno (1|13)\] ")
_NETWORK_ERROR = re.compile(
    "[Cc]onnection refused|[Nn]etwork is unreachable|name resolution|Name or service"
    "|server on socket|ECONNREFUSED|ENOTFOUND|EAI_AGAIN|fetch failed|UnknownHostException"
    "|dial (tcp|udp)|valid Docker environment"
)


class Hindrances:
    def __init__(self, record: AuditRecord) -> None:
        self._lacked: dict[str, dict[Lack, list[str]]] = defaultdict(lambda: defaultdict(list))
        for each in record.withheld:
            self._lacked[each.id][each.lack].append(each.name)
        for trial in record.trials:
            if trial.withheld:
                self._lacked[trial.id][Lack.VARIABLE] += trial.withheld
        environment = record.environment
        self._is_confined = not environment or environment.sandbox is not Level.NONE
        self._is_offline = self._is_confined and not (environment and environment.network)
        self._is_landlock = bool(environment and environment.sandbox is Level.LANDLOCK)

    def way_out(self, subject: str, failure: Failure | None = None) -> str | None:
        """For a test or a file that failed or was skipped. None if we had no part in that."""
        causes = (each.message for each in failure.caused_by) if failure else ()
        message = " ".join([failure.message, *causes]) if failure else ""
        if seen := self._of_lacks(subject) or self._of_files(message):
            return seen
        if failure and failure.cause is Cause.TIMEOUT:
            return "if it is slow and not stuck, raise --timeout"
        is_too_large = failure and failure.cause is Cause.CRASH and re.search("Memory| MB", message)
        if is_too_large or "File too large" in message:
            return "if it needs that much, raise --memory"
        if self._is_offline and _NETWORK_ERROR.search(message):
            return self._way_out(Lack.HOST, [""])
        return None

    def way_out_on_base(self, test: str, result: RunResult) -> str | None:
        """For a test that failed on the buggy version alone. A hang there is evidence."""
        message = result.failure.message if result.failure else ""
        is_ours = _DISK_ERROR.search(message) or "Read-only file system" in message
        return self._of_lacks(test) or (self._of_files(message) if is_ours else None)

    def _of_files(self, message: str) -> str | None:
        if _DISK_ERROR.search(message):
            return _FULL_DISK
        if self._is_confined and _WRITE_ERROR.search(message):
            return "the sandbox guards your files: use tmp_path, --allow-read or --sandbox none"
        return None

    def _of_lacks(self, subject: str) -> str | None:
        lacked = self._lacked.get(subject, {})
        return "; ".join(self._way_out(lack, names) for lack, names in lacked.items()) or None

    def _way_out(self, lack: Lack, names: list[str]) -> str:
        if lack is Lack.HOST and self._is_landlock:
            return "Landlock has no network, not even a loopback: pass --allow-network"
        return _way_out(lack, names)


def _way_out(lack: Lack, names: list[str]) -> str:
    match lack:
        case Lack.VARIABLE:
            return (
                f"{some(names)} is not passed in: pass {_flags('--allow-env', names)}, or unset it"
            )
        case Lack.PATH:
            return f"the tests cannot see {some(names)}: pass {_flags('--allow-read', names)}"
        case Lack.HOST:
            return _NO_NETWORK.format(max(names) or "HOST:PORT")
        case Lack.PRIVILEGE:
            return "in the sandbox, root cannot give files away: pass --sandbox none"
        case Lack.DISK:
            return _FULL_DISK


def _flags(flag: str, values: list[str]) -> str:
    return " ".join(f"{flag} {shlex.quote(value)}" for value in values[:10])
