"""Loads the project's changed files with an edit or with probes, and logs what the probes see.

The files on disk stay as they are, so a test that reads source as text cannot notice an edit. Only
the named functions get probes, so the rest of the suite runs at full speed. Every Python process
of a workspace appends to one log. The pytest process marks the start of each test there, so an
entry belongs to the last mark before it.
"""

from __future__ import annotations

import builtins
import os
import sys
from importlib.machinery import SourceFileLoader

from .misses import is_standard

# Importing typing would add to the start of every subprocess.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

NAME = "_truepass_probes"
"""The builtin through which edited code reaches `Probes`."""
PLAN, LOG = "probes.plan", "probes.log"
SUBJECT, LINE, RESULT, UNTRACED, READ = "subject", "line", "result", "untraced", "read"
CALL, ENTRY = "call", "entry"

_MOST_RESULTS = 8
_MOST_CALLS_IN_A_TEST, _MOST_CALLS = 3, 60
_MOST_ENTRIES = 600


class Probes(dict):  # type: ignore[type-arg]
    """A line's probe looks its place up here, which costs little once the place is logged."""

    def __init__(self, workspace: str, temporary: str, shard: str) -> None:
        self._log = os.path.join(workspace, LOG + shard)
        self._own_folders = (workspace, temporary)
        # Tests patch these, pyfakefs above all.
        self._open, self._write, self._close = os.open, os.write, os.close
        self._realpath = os.path.realpath
        with open(os.path.join(workspace, PLAN), encoding="ascii") as file:
            # A literal that truepass wrote. Importing json would add to every subprocess.
            plan = eval(file.read())
        self._files: dict[str, dict[str, Any]] = plan["files"]
        self._copy: str = plan["copy"]
        self._data: dict[str, str] = plan["data"]
        self._test_modules = frozenset(plan["test_modules"])
        self._data_names = tuple(map(os.path.basename, self._data))
        self._loaded: set[str] = set()
        self._results: dict[str, int] = {}
        self._calls: dict[str, set[str]] = {}
        self._subject = ""
        self._watched = {each["name"] for each in self._files.values() if each["results"]}
        self._tests_of: dict[str, int] = {}
        self._entries_left = _MOST_ENTRIES

    def install(self) -> None:
        from . import arguments, values

        self.altered, self._shown = values.altered, values.shown
        self._as_source, self._calls_into = arguments.as_source, arguments.calls_into
        setattr(builtins, NAME, self)
        plain = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            path = self._realpath(loader.path)
            # A subclass has its own way to compile, such as typeguard's, and must keep it.
            if path in self._files and type(loader) is SourceFileLoader:
                return self._compile(loader, path) or plain(loader, name)
            return plain(loader, name)

        SourceFileLoader.get_code = get_code  # type: ignore[assignment,method-assign]
        if self._data:
            sys.addaudithook(self._audit)

    def _compile(self, loader: SourceFileLoader, path: str) -> CodeType | None:
        from .instrument import keep_lines, with_probes

        entry = self._files[path]
        source = entry["source"] or loader.get_data(path)
        if entry["functions"] == [] and not entry["source"]:
            self._loaded.add(path)
            return None
        try:
            wanted = entry["name"], entry["functions"], entry["results"]
            tree = with_probes(source, loader.path, *wanted)
        except RecursionError:
            tree = None
        if tree is None and not entry["source"]:
            return None
        self._loaded.add(path)
        if tree and entry["source"]:
            keep_lines(tree, loader.get_data(path))
        return compile(tree or source, loader.path, "exec", dont_inherit=True)

    def executed(self, path: str) -> None:
        """Takes note if a file runs without its probes, as a script does."""
        if path in self._files and path not in self._loaded:
            self._append(UNTRACED, self._files[path]["name"])

    def enter(self, subject: str) -> str:
        """What follows belongs to this test or file, or with "" to all. Returns the last one."""
        last, self._subject = self._subject, subject
        self.clear()
        self._results.clear()
        self._append(SUBJECT, subject)
        return last

    def __missing__(self, place: str) -> None:
        self[place] = None
        self._append(LINE, place)
        tests = self._tests_of[place] = self._tests_of.get(place, 0) + 1
        # The first few tests of a line, and then fewer and fewer.
        is_due = tests < 4 or (self._entries_left > 0 and (tests**0.5).is_integer())
        if is_due and place.rpartition(":")[0] in self._watched:
            self._entries_left -= 1
            for call in self._calls_into(sys._getframe(1), self._is_source):
                self._append(ENTRY, place, call)

    def _is_source(self, path: str) -> bool:
        is_ours = path.startswith(self._copy) and "-packages" not in path
        return is_ours and path not in self._test_modules

    def result(self, function: str, value: Any) -> Any:
        calls = self._results.get(function, 0)
        if calls < _MOST_RESULTS:
            self._results[function] = calls + 1
            self._append(RESULT, function, self._shown(value, self._own_folders))
        return value

    def called(self, function: str, values: tuple[Any, ...]) -> None:
        calls = self._results.get(key := CALL + function, 0)
        if calls < _MOST_CALLS_IN_A_TEST:
            self._results[key], known = calls + 1, self._calls.setdefault(function, set())
            if len(known) < _MOST_CALLS and (text := self._as_source(values)) not in known:
                known.add(text)
                self._append(CALL, function, text)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Logs a test module that opens a changed data file itself, to read it as text."""
        if event != "open" or not str(arguments[0]).endswith(self._data_names):
            return
        frame = sys._getframe(1)
        while frame.f_back and is_standard(frame.f_code.co_filename):
            frame = frame.f_back
        name = self._data.get(self._realpath(str(arguments[0])))
        if name and frame.f_code.co_filename in self._test_modules:
            self._append(READ, name)

    def _append(self, kind: str, name: str, value: str = "") -> None:
        text = "".join(field.replace("\0", "") + "\0" for field in (kind, name, value))
        try:
            handle = self._open(self._log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            try:
                self._write(handle, text.encode("utf-8", "replace"))
            finally:
                self._close(handle)
        except OSError:
            # A line that is not logged counts as not run, so this can cause no pass.
            pass
