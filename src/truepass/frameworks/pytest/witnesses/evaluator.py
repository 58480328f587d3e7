"""Our end of a process that runs programs on one version. See `inside/programs` for its end."""

import json
import os
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event

from truepass.frameworks.parts import Edit
from truepass.frameworks.pytest import events
from truepass.frameworks.pytest.events import CallOutcome
from truepass.frameworks.pytest.mutation.source import Source
from truepass.frameworks.pytest.suite import entry_point
from truepass.frameworks.pytest.workspace import Workspace

_SECONDS_TO_LOAD, _SECONDS_A_BATCH = 60, 5


class EvaluatorLostError(Exception):
    """Its module does not import, or a program ended or hung the process."""


class Evaluator:
    def __init__(self, stream: events.Events) -> None:
        self._stream = stream
        self.module = ""
        """Its name, once it has answered."""

    def send(self, message: object) -> None:
        requests = self._stream.confined.popen.stdin
        assert requests
        with suppress(OSError):
            requests.write(json.dumps(message).encode() + b"\n")
            requests.flush()

    def receive(self) -> list[CallOutcome | None]:
        deadline = time.monotonic() + (_SECONDS_A_BATCH if self.module else _SECONDS_TO_LOAD)
        with suppress(events.OutOfTimeError, events.OutOfMemoryError):
            event = self._stream.next(lambda: time.monotonic() > deadline)
            if isinstance(event, events.Evaluated):
                self.module = event.module
                return event.outcomes
        raise EvaluatorLostError

    def run(self, programs: Sequence[str]) -> list[CallOutcome | None]:
        return [each for (each,) in run_on_each([self], programs)]


@contextmanager
def evaluator(
    workspace: Workspace, path: str, edit: Edit, seed: int, cancelled: Event, *, turn: int
) -> Iterator[Evaluator]:
    """The edit is made in memory.

    In turn 0, the search, `random` gives each program the same numbers. The later turns confirm,
    so they leave it to chance, and the clock of turn 3 is ahead.
    """

    def absolute(file: str) -> str:
        return os.path.realpath(workspace.tree.project / file)

    sources = {absolute(file): Source.decode(text).text for file, text in edit.items() if text}
    pipe, command = subprocess.PIPE, entry_point("programs.evaluate", Path())
    with (
        suppress(BrokenPipeError),
        workspace.start(
            command, seed=seed, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, is_closed=True
        ) as confined,
    ):
        started = Evaluator(events.Events(confined, workspace.scrub, cancelled))
        started.send({"path": absolute(path), "sources": sources, "turn": turn})
        yield started


def run_on_each(
    evaluators: Sequence[Evaluator], programs: Sequence[str], *, is_checked: bool = True
) -> list[tuple[CallOutcome | None, ...]]:
    """For each program, its outcome on each. Unless checked, it may break an annotation."""
    for each in evaluators:
        each.send({"programs": programs, "isChecked": is_checked})
    return list(zip(*(each.receive() for each in evaluators), strict=True))
