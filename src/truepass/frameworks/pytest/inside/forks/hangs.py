"""Recognises the two common kinds of hang early, so that they do not cost a whole time limit."""

from __future__ import annotations

import ast
import dis
import linecache
import os
import resource
import signal
import sys
import threading
from collections import deque
from contextlib import suppress
from itertools import islice
from types import CodeType
from typing import Any, Callable, cast

from .shared import has_children

BLOCKED = signal.SIGRTMIN + 5
"""Tells a fork that it was seen to be blocked."""
_MOST_FIELDS, _WATCHED_CALLS = 200, 5000
_SIZED = (str, bytes, bytearray, list, tuple, set, dict, deque)
_SUSPICIOUS_KILOBYTES = 200_000
_OUTSIDE_WORLD = {"time", "datetime", "posix", "select", "_socket", "_thread", "_io", "_random"}
_JUMPS, _FOR_LOOPS = {*dis.hasjrel, *dis.hasjabs}, ("FOR_ITER", "GET_ANEXT", "SEND")
_WAYS_OUT = (ast.Break, ast.Return, ast.Raise, ast.Yield)
_NO_TIMEOUT = {"0xffffffff", "0xffffffffffffffff"}
# By system call, what its fourth argument is when it may wait for ever: futex, then epoll's.
_ENDLESS_WAITS = {
    "x86_64": {"202": {"0x0"}, "232": _NO_TIMEOUT, "281": _NO_TIMEOUT},
    "aarch64": {"98": {"0x0"}, "22": _NO_TIMEOUT},
}.get(os.uname().machine, {})
# Bound now, because tests patch `signal`.
_set_timer, _get_timer = signal.setitimer, signal.getitimer


class HangWatch:
    """In the fork. Calls `stop` if two looks at the stack show a `while` loop that cannot end.

    Either nothing in its function has changed, or it only counts, and away from its bound. Any
    other loop may yet end, and so may one that polls a clock, a file or a thread. The time limit
    judges those. A fork that is blocked is stopped too, unless an alarm or a subprocess may wake
    it: then `wait` is called.
    """

    def __init__(self, stop: Callable[[], object], wait: Callable[[], object]) -> None:
        self._stop, self._wait = stop, wait
        self._kilobytes = _peak_kilobytes()
        self._stack: dict[Any, tuple[int, dict[str, Any]]] = {}
        self._limit, self._calls = 0.0, 0
        signal.signal(signal.SIGVTALRM, self._look)
        signal.signal(BLOCKED, self._on_blocked)

    def begin(self, patience: float, limit: float) -> None:
        """`patience` is the processor time before each look."""
        self._stack, self._limit = {}, limit
        _set_timer(signal.ITIMER_VIRTUAL, patience, patience)

    def _has_alarm(self) -> bool:
        """One that would end the test before the time limit does."""
        return 0 < _get_timer(signal.ITIMER_REAL)[0] < self._limit

    def _on_blocked(self, *_: object) -> None:
        (self._wait if self._has_alarm() or has_children() else self._stop)()

    def _look(self, _: int, frame: Any) -> None:
        if sys.getprofile() == self._watch_calls:
            sys.setprofile(None)
        earlier, self._stack = self._stack, {}
        while frame:
            self._stack[frame] = frame.f_lasti, _state(frame)
            frame = frame.f_back
        if deepest := next((each for each in self._stack if each in earlier), None):
            (start, then), (end, now) = earlier[deepest], self._stack[deepest]
            is_growing = _peak_kilobytes() - self._kilobytes > _SUSPICIOUS_KILOBYTES
            may_end = is_growing or self._has_alarm() or threading.active_count() > 1
            is_endless = _is_unchanged(then, now) or _counts_away(deepest, then, now)
            if is_endless and not may_end and _in_a_while(deepest.f_code, start, end):
                self._stop()
        self._calls = 0
        sys.setprofile(sys.getprofile() or self._watch_calls)

    def _watch_calls(self, frame: object, event: str, function: Any) -> None:
        self._calls += 1
        if event == "c_call":
            owner = getattr(function, "__self__", None)
            kind = owner if isinstance(owner, type) else type(owner)
            if (function.__module__ or kind.__module__) in _OUTSIDE_WORLD:
                self._stack = {}
        if self._calls >= _WATCHED_CALLS:
            sys.setprofile(None)


def is_blocked_for_ever(pid: int) -> bool:
    """In the parent: whether each of the fork's threads waits, with no timeout."""
    try:
        for thread in os.listdir(f"/proc/{pid}/task"):
            with open(f"/proc/{pid}/task/{thread}/syscall", encoding="ascii") as file:
                number, *arguments = file.read().split()
            if number not in _ENDLESS_WAITS or arguments[3] not in _ENDLESS_WAITS[number]:
                return False
    except OSError:
        return False
    return True


def _in_a_while(code: CodeType, *offsets: int) -> bool:
    """Whether the innermost loop around these instructions is one."""
    named = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    jumps = (each for each in named if each.opcode in _JUMPS and each.offset >= max(offsets))
    start = max((each.argval for each in jumps if each.argval <= min(offsets)), default=None)
    if start is None:
        return False
    return next(each for each in named if each.offset >= start).opname not in _FOR_LOOPS


def _state(frame: Any) -> dict[str, Any]:
    """What a function names, with the size of each collection. None of its code runs."""
    code, scope = frame.f_code, dict(frame.f_locals)
    values: dict[str, Any] = {n: frame.f_globals[n] for n in code.co_names if n in frame.f_globals}
    values.update(scope)
    for owner, value in scope.items():
        with suppress(AttributeError, TypeError):
            fields = islice(object.__getattribute__(value, "__dict__").items(), _MOST_FIELDS)
            values.update((f"{owner}.{name}", field) for name, field in fields)
    sizes = {f"len({name})": len(each) for name, each in values.items() if type(each) in _SIZED}
    return {**values, **sizes}


def _is_unchanged(then: dict[str, Any], now: dict[str, Any]) -> bool:
    """An iterator moves on unseen."""
    return then.keys() == now.keys() and all(
        (old is new or (type(old) is type(new) in (int, str, bytes) and old == new))
        and not hasattr(type(new), "__next__")
        for old, new in zip(then.values(), map(now.get, then))
    )


def _counts_away(frame: Any, then: dict[str, Any], now: dict[str, Any]) -> bool:
    """Whether the loop's only way out is a comparison of two counts that are no nearer."""
    try:
        tree = ast.parse("".join(linecache.getlines(frame.f_code.co_filename)))
    except (SyntaxError, RecursionError, Warning):
        return False
    loops = (node for node in ast.walk(tree) if isinstance(node, ast.While))
    around = [each for each in loops if each.lineno <= frame.f_lineno <= (each.end_lineno or 0)]
    if not around or len(sides := _sides(around[-1].test)) != 2:
        return False
    names, inside = list(map(ast.unparse, sides)), list(ast.walk(around[-1]))
    counted = [node.target for node in inside if isinstance(node, ast.AugAssign)]
    stored = (
        n for n in inside if isinstance(getattr(n, "ctx", None), ast.Store) and n not in counted
    )
    if any(isinstance(node, _WAYS_OUT) for node in inside) or {*map(ast.unparse, stored)} & {
        *names
    }:
        return False
    values = [
        [
            side.value if isinstance(side, ast.Constant) else state.get(name)
            for side, name in zip(sides, names)
        ]
        for state in (then, now)
    ]
    if any(type(value) is not int for pair in values for value in pair):
        return False
    before, after = (abs(cast(int, left) - cast(int, right)) for left, right in values)
    return after >= before


def _sides(test: ast.expr) -> list[ast.expr]:
    return (
        [test.left, *test.comparators] if isinstance(test, ast.Compare) else [test, ast.Constant(0)]
    )


def _peak_kilobytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
