"""Runs small programs in one of the project's modules, and says what came of each.

A request is a line of JSON with programs. `witnesses/evaluator.py` is the other end.
"""

from __future__ import annotations

import ast
import builtins
import ctypes
import datetime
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
from functools import partial
from importlib import import_module
from importlib.machinery import SourceFileLoader
from types import MethodType
from typing import Any

from .. import guard
from ..channel import Channel
from .results import RESULT, key_of, views_of
from .steps import NAME, NoVerdict, Steps, with_steps

PROGRAM = "<witness>"
_SECONDS_A_PROGRAM, _SECONDS_A_BATCH = 0.5, 3
_LONGEST_RESULT = 10**6
_LATER_BY = ((400 * 24 + 1) * 60 + 1) * 60 + 1
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
# These speak of the sandbox or of its limits, and not of the code.
_NOT_OF_THE_CODE = (OSError, MemoryError, RecursionError, ImportError)


class ProgramRunner:
    def __init__(self, module: Any, copy: str, steps: Steps) -> None:
        self._module, self._copy, self._steps = module, copy, steps
        self._hints: dict[object, dict[str, Any]] = {}
        self._warned: set[str] = set()
        warnings.simplefilter("always")
        warnings.showwarning = self._on_warning
        signal.signal(signal.SIGALRM, _give_up)

    def outcome(self, program: str, *, is_checked: bool) -> dict[str, object] | None:
        """None for a program that does not fit this version, or that says nothing of it.

        Only one that `is_checked` must keep to the annotations, since that check is slow.
        """
        if "pytest" in program:
            # That would take up much of the program's time.
            import_module("pytest")
        self._steps.begin()
        self._warned.clear()
        names, printed, raised = dict(vars(self._module)), io.StringIO(), None
        views: dict[str, str] = {}
        try:
            try:
                signal.setitimer(signal.ITIMER_REAL, _SECONDS_A_PROGRAM)
                with redirect_stdout(printed):
                    values = self._run(program, names, is_checked)
                if isinstance(values[RESULT], MethodType):
                    raise NoVerdict
                shown, key = repr(values[RESULT]), key_of(values[RESULT])
                warned = sorted(self._warned)
                views = views_of(values, self._copy)
            finally:
                sys.settrace(None)
                signal.setitimer(signal.ITIMER_REAL, 0)
        except (NoVerdict, *_NOT_OF_THE_CODE):
            return None
        except BaseException as error:
            if _is_in_the_program(error):
                return None
            raised, warned = type(error).__name__, []
            shown, key = f"raises {raised}: {error}".removesuffix(": "), raised
        # Pasted into the module, such a program would change what it calls.
        own = vars(self._module)
        if any(names.get(name) is not own.get(name) for name in self._bound):
            return None
        if output := printed.getvalue():
            shown, key = f"{shown}, and prints {output!r}", key + output
        if len(shown) > _LONGEST_RESULT:
            return None
        return {
            "shown": self._plain(shown),
            "key": self._plain(key),
            "raised": raised,
            "steps": list(self._steps.taken),
            "views": {name: self._plain(each) for name, each in views.items() if name != RESULT},
            "warned": warned,
        }

    def _plain(self, text: str) -> str:
        return (_ADDRESS.sub("", text) if " at 0x" in text else text).replace(self._copy, "<root>")

    def _run(self, program: str, names: dict[str, Any], is_checked: bool) -> dict[str, Any]:
        """Its result, and its variables."""
        self._bound: set[str] = set()
        *before, last = ast.parse(program, PROGRAM).body
        assert isinstance(last, ast.Expr)
        first = compile(ast.Module(before, []), PROGRAM, "exec")
        self._bound, known = names.keys() & first.co_names, len(names)
        sys.settrace(self._on_call if is_checked else None)
        exec(first, names)
        result = eval(compile(ast.Expression(last.value), PROGRAM, "eval"), names)
        variables = (each for each in list(names.items())[known:] if each[0][:2] != "__")
        return {RESULT: result, **dict(variables)}

    def _on_call(self, frame: Any, event: str, argument: object) -> None:
        if frame.f_back.f_code.co_filename == PROGRAM:
            hints, given = self._hints_of(frame), frame.f_locals
            if not all(_fits(given[name], hint) for name, hint in hints.items() if name in given):
                raise NoVerdict

    def _on_warning(self, message: object, category: type, *_: object, **__: object) -> None:
        """Only those that the module gives itself."""
        caller = sys._getframe(2).f_globals
        if category is not ResourceWarning and caller is vars(self._module):
            self._warned.add(category.__name__)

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
    kind: Any = origin or hint
    is_a_container = (
        kind in (list, dict, set, tuple) or getattr(kind, "__module__", "") == "collections.abc"
    )
    if is_a_container and not isinstance(value, kind):
        return False
    if len(parts) == 1 and type(value) in (list, set):
        return all(_fits(item, parts[0]) for item in value)
    if hint in (int, str, bytes, bool, float, type(None)):
        return isinstance(value, (int, float) if hint is float else hint)
    return True


def _is_in_the_program(error: BaseException) -> bool:
    """Whether none of the project's code was running, as with a name that one version lacks."""
    trace, files = error.__traceback__, set()
    while trace:
        files.add(trace.tb_frame.f_code.co_filename)
        trace = trace.tb_next
    return files <= {PROGRAM, __file__, ast.__file__}


def _give_up(*_: object) -> None:
    raise NoVerdict


def _move_the_clock(seconds: int) -> None:
    in_nanoseconds, format_time = time.time_ns, time.strftime
    time.time_ns = lambda: in_nanoseconds() + seconds * 10**9
    time.time = lambda: time.time_ns() / 10**9
    for name in ("localtime", "gmtime", "ctime"):
        setattr(time, name, partial(_of_now, getattr(time, name)))
    time.strftime = lambda form, at=None: format_time(form, at or time.localtime())
    # A subclass in its place would fail checks of type, so this edits the built-in class itself.
    [members] = gc.get_referents(vars(datetime.datetime))
    members["now"] = classmethod(lambda of, tz=None: of.fromtimestamp(time.time(), tz))
    members["utcnow"] = classmethod(lambda of: of.utcfromtimestamp(time.time()))
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(datetime.datetime))


def _of_now(convert: Any, at: float | None = None) -> Any:
    return convert(time.time() if at is None else at)


def _load(path: str, roots: list[str], sources: dict[str, str], *, has_steps: bool) -> Any:
    plain = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> Any:
        source: Any = sources.get(file := os.path.realpath(loader.path))
        if file == path and has_steps:
            source = with_steps(ast.parse(source or loader.get_data(file), loader.path))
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
    setattr(builtins, NAME, steps := Steps())
    roots = [os.getcwd(), *guard.installed.roots]
    module = _load(plan["path"], roots, plan["sources"], has_steps=not plan["turn"])
    runner = ProgramRunner(module, guard.installed.copy, steps)
    gc.freeze()
    for request in map(json.loads, requests):
        outcomes, deadline = [], time.monotonic() + _SECONDS_A_BATCH
        for program in request["programs"]:
            random.seed(None if plan["turn"] else 0)
            is_late = time.monotonic() > deadline
            outcomes.append(
                None if is_late else runner.outcome(program, is_checked=request["isChecked"])
            )
        channel.send("evaluated", module=module.__name__, outcomes=outcomes)
