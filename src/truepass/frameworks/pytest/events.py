"""The events that a pytest process sends, and a reader with a time and a memory limit."""

import json
import queue
import threading
import time
from collections.abc import Callable
from typing import IO

import msgspec

from truepass.frameworks.interface import CancelledError
from truepass.frameworks.pytest.inside.channel import MARK
from truepass.records.results import Failure, RunResult
from truepass.system.sandbox import Confined

_POLL_SECONDS, _MEMORY_CHECK_SECONDS = 0.2, 0.5
_LONGEST_LINE = 256 * 2**20


class _Event(msgspec.Struct, frozen=True, tag_field="event", tag=str.lower):
    pass


class Collecting(_Event, frozen=True):
    path: str


class Broken(_Event, frozen=True):
    """A folder, file or class could not be collected."""

    subject: str
    failure: Failure


class Skipped(_Event, frozen=True):
    subject: str
    reason: str


class Imported(_Event, frozen=True):
    """Collection is over, so a crash after this is not a test file's."""


class Collected(_Event, frozen=True):
    ids: list[str]
    others: list[str]
    """Collected too, but not to be run."""


class Started(_Event, frozen=True):
    id: str


class Finished(_Event, frozen=True):
    id: str
    result: RunResult


class Done(_Event, frozen=True):
    """Every collected test has run."""


class CallOutcome(msgspec.Struct, frozen=True):
    shown: str
    key: str
    """Equal for two outcomes that count as the same."""
    raised: str | None
    steps: list[int]
    """Each pair of the module's places that ran in turn, the second's line in the low 20 bits."""
    views: dict[str, str]
    """The keys of its variables, and of what is public in them and in its result, by expression."""
    warned: list[str]


class Evaluated(_Event, frozen=True):
    """From a process that runs programs, and no tests."""

    module: str
    outcomes: list[CallOutcome | None]


Event = Collecting | Broken | Skipped | Imported | Collected | Started | Finished | Done | Evaluated
_DECODER: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)


class OutOfTimeError(Exception):
    pass


class OutOfMemoryError(Exception):
    pass


class Events:
    """Reads a confined process's standard output, and watches its memory meanwhile."""

    def __init__(
        self, confined: Confined, scrub: Callable[[str], str], cancelled: threading.Event
    ) -> None:
        self.confined, self._scrub, self._cancelled = confined, scrub, cancelled
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._memory_check = time.monotonic() + _MEMORY_CHECK_SECONDS
        threading.Thread(target=self._read, args=[confined.popen.stdout], daemon=True).start()

    def next(self, is_overdue: Callable[[], bool]) -> Event | None:
        """The next event, or None once the process has ended. Asks `is_overdue` as it waits."""
        while not self._cancelled.is_set():
            if (now := time.monotonic()) >= self._memory_check:
                self._memory_check = now + _MEMORY_CHECK_SECONDS
                if self._lines.empty() and self.confined.is_over_memory():
                    raise OutOfMemoryError
            try:
                line = self._lines.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                if is_overdue():
                    raise OutOfTimeError from None
                continue
            if not line:
                return None
            if line.startswith(MARK) and line.endswith(b"\n"):
                return self._decode(line[len(MARK) :])
        raise CancelledError

    def _decode(self, line: bytes) -> Event:
        if b'"failure"' not in line and b"\\ud" not in line:
            return _DECODER.decode(line)
        # The standard parser, because a test's id or message may hold a lone surrogate.
        fields = json.loads(line)
        if failure := fields.get("result", fields).get("failure"):
            failure["message"] = self._scrub(failure["message"])
        return _DECODER.decode(json.dumps(fields, ensure_ascii=False).encode(errors="replace"))

    def _read(self, stream: IO[bytes]) -> None:
        try:
            while line := stream.readline(_LONGEST_LINE):
                self._lines.put(line)
        except (OSError, ValueError):
            pass
        self._lines.put(b"")
