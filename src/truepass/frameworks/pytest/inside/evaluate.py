"""Runs small programs in one of the project's modules, and says what came of each.

A request is a line of JSON that lists programs. `witnesses/evaluator.py` is the other end.
"""

from __future__ import annotations

import ast
import gc
import io
import json
import os
import random
import re
import signal
import sys
import time
import typing
import warnings
from contextlib import redirect_stdout, suppress
from importlib import import_module
from importlib.machinery import SourceFileLoader
from types import MethodType
from typing import Any

from . import guard
from .channel import Channel

PROGRAM = "<witness>"
_SECONDS_A_PROGRAM, _MOST_LINES_RUN = 0.5, 50_000
_DEEPEST, _LONGEST_RESULT = 8, 10**6
_LATER_BY = ((400 * 24 + 1) * 60 + 1) * 60 + 1
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
# These speak of the sandbox or of its limits, and not of the code.
_NOT_OF_THE_CODE = (OSError, MemoryError, RecursionError, ImportError)


class _NoVerdict(BaseException):
    """The program took too long, or broke an annotation."""


class ProgramRunner:
    def __init__(self, module: Any, copy: str) -> None:
        self._module, self._copy = module, copy
        self._hints: dict[object, dict[str, Any]] = {}
        signal.signal(signal.SIGALRM, _give_up)

    def outcome(self, program: str) -> dict[str, object] | None:
        """None for a program that does not fit this version, or that says nothing of it."""
        self._steps, self._last = set[int](), 0
        self._lines_left = _MOST_LINES_RUN
        names, printed, raised = dict(vars(self._module)), io.StringIO(), None
        try:
            try:
                signal.setitimer(signal.ITIMER_REAL, _SECONDS_A_PROGRAM)
                with redirect_stdout(printed):
                    value = self._run(program, names)
                if isinstance(value, MethodType):
                    raise _NoVerdict
                shown, key = repr(value), _key(value, _DEEPEST)
            finally:
                sys.settrace(None)
                signal.setitimer(signal.ITIMER_REAL, 0)
        except (_NoVerdict, *_NOT_OF_THE_CODE):
            return None
        except BaseException as error:
            if _is_in_the_program(error):
                return None
            raised = type(error).__name__
            shown, key = f"raises {raised}: {error}".removesuffix(": "), raised
        # Pasted into the module, such a program would change what it calls.
        if any(
            names[name] is not each
            for name, each in vars(self._module).items()
            if name in self._bound
        ):
            return None
        if output := printed.getvalue():
            shown, key = f"{shown}, and prints {output!r}", key + output
        shown, key = (_ADDRESS.sub("", text).replace(self._copy, ".") for text in (shown, key))
        if len(shown) > _LONGEST_RESULT:
            return None
        return {"shown": shown, "key": key, "raised": raised, "steps": sorted(self._steps)}

    def _run(self, program: str, names: dict[str, Any]) -> Any:
        self._bound: set[str] = set()
        *before, last = ast.parse(program, PROGRAM).body
        assert isinstance(last, ast.Expr)
        first = compile(ast.Module(before, []), PROGRAM, "exec")
        self._bound = names.keys() & first.co_names
        sys.settrace(self._on_call)
        exec(first, names)
        return eval(compile(ast.Expression(last.value), PROGRAM, "eval"), names)

    def _on_call(self, frame: Any, event: str, argument: object) -> Any:
        if frame.f_back.f_code.co_filename == PROGRAM:
            hints, given = self._hints_of(frame), frame.f_locals
            if not all(_fits(given[name], hint) for name, hint in hints.items() if name in given):
                raise _NoVerdict
        return self._on_line if frame.f_globals is vars(self._module) else None

    def _on_line(self, frame: Any, event: str, argument: object) -> Any:
        """Notes each pair of lines that follow one another."""
        line = frame.f_lineno or 0
        self._steps.add(self._last << 20 | line)
        self._last, self._lines_left = line, self._lines_left - 1
        if self._lines_left < 0:
            raise _NoVerdict
        return self._on_line

    def _hints_of(self, frame: Any) -> dict[str, Any]:
        code = frame.f_code
        if code not in self._hints:
            self._hints[code] = {}
            # A generator's frame is entered again after its body has changed its arguments.
            with suppress(Exception):
                top, *rest = getattr(code, "co_qualname", code.co_name).split(".")
                function = frame.f_globals[top]
                for name in rest:
                    function = getattr(function, name)
                named = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
                hints = typing.get_type_hints(function) if not code.co_flags & 0x2A0 else {}
                self._hints[code] = {name: hints[name] for name in named if name in hints}
        return self._hints[code]


def _fits(value: Any, hint: Any) -> bool:
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Literal:
        return value in parts
    if origin is typing.Union or getattr(origin, "__name__", "") == "UnionType":
        return any(_fits(value, part) for part in parts)
    if len(parts) == 1 and type(value) in (list, set):
        return all(_fits(item, parts[0]) for item in value)
    if hint in (int, str, bytes, bool, float, type(None)):
        return isinstance(value, (int, float) if hint is float else hint)
    return True


def _key(value: Any, depth: int) -> str:
    """Equal for two results that `==` could not tell apart, give or take a float's last digits."""
    if isinstance(value, float) or (type(value) in (int, bool) and abs(value) < 10**10):
        return f"{round(value, 10) + 0:.10g}"
    if depth and isinstance(value, dict):
        pairs = (f"{_key(name, 1)}: {_key(item, depth - 1)}" for name, item in value.items())
        return "{" + ", ".join(sorted(pairs)) + "}"
    if depth and isinstance(value, (list, tuple, set, frozenset)):
        items = [_key(item, depth - 1) for item in value]
        kind = "[%s]" if isinstance(value, list) else "(%s)" if isinstance(value, tuple) else ""
        return kind % ", ".join(items) if kind else "{" + ", ".join(sorted(items)) + "}"
    of: Any = type(value)
    is_opaque = of.__repr__ is object.__repr__ or hasattr(of, "__next__")
    return "<object>" if is_opaque or callable(value) else repr(value)


def _is_in_the_program(error: BaseException) -> bool:
    """Whether none of the project's code was running, as with a name that one version lacks."""
    trace, files = error.__traceback__, set()
    while trace:
        files.add(trace.tb_frame.f_code.co_filename)
        trace = trace.tb_next
    return files <= {PROGRAM, __file__, ast.__file__}


def _give_up(*_: object) -> None:
    raise _NoVerdict


def _move_the_clock(seconds: int) -> None:
    """`date.today` follows it. `datetime.now` cannot be made to."""
    in_nanoseconds = time.time_ns
    time.time_ns = lambda: in_nanoseconds() + seconds * 10**9
    time.time = lambda: time.time_ns() / 10**9


def _load(path: str, roots: list[str], sources: dict[str, str]) -> Any:
    plain = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> Any:
        source = sources.get(os.path.realpath(loader.path))
        return compile(source, loader.path, "exec", 0, True) if source else plain(loader, name)

    SourceFileLoader.get_code = get_code  # type: ignore[assignment,method-assign]
    if os.environ.get("DJANGO_SETTINGS_MODULE"):
        import_module("django").setup()
    around = [root for root in roots if path.startswith(root + os.sep)]
    root = max(around, key=lambda each: (not os.path.exists(f"{each}/__init__.py"), len(each)))
    name = os.path.relpath(path, root)[: -len(".py")].replace(os.sep, ".")
    return import_module(name.removesuffix(".__init__"))


def main() -> None:
    gc.enable()
    channel, requests = Channel(), os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    assert guard.installed
    plan = json.loads(requests.readline())
    sys.path.insert(0, os.getcwd())
    warnings.simplefilter("ignore")
    if plan["turn"] == 3:
        _move_the_clock(_LATER_BY)
    module = _load(plan["path"], [os.getcwd(), *guard.installed.roots], plan["sources"])
    runner = ProgramRunner(module, guard.installed.copy)
    for line in requests:
        outcomes = []
        for program in json.loads(line):
            random.seed(None if plan["turn"] else 0)
            outcomes.append(runner.outcome(program))
        channel.send("evaluated", module=module.__name__, outcomes=outcomes)
