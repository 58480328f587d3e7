"""The tests of one copy, which one or more build tools run."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from pathlib import Path
from threading import Event

from truepass.core.progress import SILENT, Progress
from truepass.core.settings import Settings
from truepass.frameworks.change import Difference
from truepass.frameworks.command import tracing
from truepass.frameworks.command.attempts import Attempts, Repairs
from truepass.frameworks.command.custom import UsersCommand
from truepass.frameworks.command.failures import FailureReader
from truepass.frameworks.command.needs import NamedNeeds
from truepass.frameworks.command.projects import is_below, runner_for
from truepass.frameworks.command.repairs import NO_TYPE_CHECK
from truepass.frameworks.command.tool import BuildTool, Invocation, NotInstalledError, ToolReport
from truepass.frameworks.command.worker import Ended, Worker
from truepass.frameworks.interface import Needs, Selection, SuiteRun
from truepass.frameworks.parts import Edit
from truepass.frameworks.syntax.definitions import SourceDefinitions
from truepass.frameworks.syntax.forms import Form, form
from truepass.frameworks.syntax.grammars import AUDITED, BLOCKS, TYPESCRIPT, suffix
from truepass.frameworks.syntax.probes import with_probes
from truepass.frameworks.syntax.source import Source
from truepass.frameworks.tree import Tree
from truepass.records.audit.labels import HANG_FACTOR
from truepass.records.ids import enclosing, file_of
from truepass.records.results import Cause, Failure
from truepass.system import trees
from truepass.system.git import Repository

_SECONDS_A_TEST, _LEAST_SECONDS_TO_BUILD = 10, 60


@dataclass
class Builds:
    """What the suites of one audit share."""

    tools: list[BuildTool]
    optional: set[BuildTool]
    """Those whose code the change leaves alone. They are left out if something is not installed."""
    settings: Settings
    difference: Difference
    modules: list[str]
    """The test files of both versions."""
    left_out: dict[BuildTool, str] = field(default_factory=dict)
    silences: dict[BuildTool, float] = field(default_factory=dict)
    """The longest pause in each one's output so far."""
    originals: dict[Path, bytes | None] = field(default_factory=dict)
    """What each file held before a run first edited it."""

    def source(self, path: Path, file: str) -> Source:
        """Without the edit of any run that is going on. Empty without a file or a grammar."""
        data = None
        with suppress(OSError):
            data = path.read_bytes()
        # In this order, since an edit may start at any moment.
        data = self.originals.get(path, data)
        return Source(file, data or b"") if suffix(file) in AUDITED else Source("none.go", b"")


class CommandSuite:
    def __init__(self, builds: Builds, tree: Tree, worker: Worker, cancelled: Event) -> None:
        self._builds, self.tree, self._worker, self._cancelled = builds, tree, worker, cancelled
        sides = builds.difference.buggy, builds.difference.fixed
        self._tests, self._files = sides[0].tests | sides[1].tests, sides[0].files | sides[1].files
        self._folder = tree.top.parent.parent
        self._repairs: dict[BuildTool, Repairs] = defaultdict(Repairs)
        self._stoppers: set[str] = set()
        self._last_edits: dict[BuildTool, Edit] = {}
        """What each tool's build in this copy was last made from."""
        self._modules = cache(self._read_modules)

    def _read_modules(self, tool: BuildTool) -> dict[str, SourceDefinitions]:
        own = (f for f in self._builds.modules if runner_for(f, self._builds.tools) is tool)
        return {
            f: SourceDefinitions(self._builds.source(self.tree.project / f, f))
            for f in own
            if (self.tree.project / f).is_file()
        }

    def run(self, selection: Selection, seed: int, progress: Progress = SILENT) -> SuiteRun:
        outcome, log = SuiteRun(), Path(tempfile.mkdtemp(dir=self._folder), "lines")
        suffixes = {each for tool in self._builds.tools for each in tool.suffixes}
        traced = [file for file in selection.trace if suffix(file) in suffixes]
        edit = dict(selection.edit)
        for number, file in enumerate(traced if selection.traces_only else ()):
            if (source := self._builds.source(self.tree.project / file, file)).data:
                edit[file] = with_probes(source, selection.trace[file], number, log)
        for tool in self._builds.tools:
            if tool not in self._builds.left_out:
                outcome.add(self._run_tool(tool, replace(selection, edit=edit)))
        if not selection.is_whole:
            outcome.exit_complaint = None
        probed = log if selection.traces_only else None
        outcome.traced = tracing.read_trace(outcome, self.tree, traced, probed, self._readers)
        return outcome

    def _run_tool(self, tool: BuildTool, selection: Selection) -> SuiteRun:
        modules = self._modules(tool)
        if selection.run_files:
            # A skipped test is asked for next, and would take a build of its own.
            skipping = (file for file, tests in modules.items() if tests.has_skipped)
            selection = replace(selection, run_files=[*selection.run_files, *skipping])
        files, not_run = _chosen(list(modules), selection)
        is_asked = bool(files) or (isinstance(tool, UsersCommand) and bool(selection.only))
        if files is not None and not is_asked:
            return SuiteRun(not_run=not_run)
        repairs = self._repairs[tool]
        # What an edit breaks is not broken in the suite's later runs.
        repairs = Repairs(dict(repairs.files), dict(repairs.broken)) if selection.edit else repairs
        reader = FailureReader(self.tree, self._files, self._tests)
        start = partial(self._start, tool, selection)
        attempts = Attempts(tool, modules, selection, repairs, reader, start, self._stoppers)
        try:
            with self._worker.lock:
                run = attempts.run(files)
        except NotInstalledError as error:
            attempts.break_the_rest(
                files, Failure(Cause.ENVIRONMENT, error.args[0], hint=error.args[1])
            )
            run = attempts.outcome
        missing = [each.message for each in run.broken.values() if each.cause is Cause.ENVIRONMENT]
        if missing and tool in self._builds.optional:
            self._builds.left_out[tool] = missing[0]
            return SuiteRun()
        run.not_run, only = not_run, None if selection.only is None else set(selection.only)
        run.results = {
            test: result
            for test, result in run.results.items()
            if (file := file_of(test)) not in self._builds.modules
            or file in (modules if files is None else files)
            if (only is None or test in only) and _is_named(test, selection.arguments)
        }
        return run

    def _start(
        self,
        tool: BuildTool,
        selection: Selection,
        files: Sequence[str] | None,
        edit: Edit,
        has_hung: bool,
    ) -> tuple[ToolReport, Ended]:
        project, folder = self.tree.project, Path(tempfile.mkdtemp(dir=self._folder))
        root = Path(os.path.normpath(project / tool.folder))
        # A build keeps its copy of a resource after the resource has gone.
        moves_data = any(
            suffix(file) not in AUDITED and (data is None or not (project / file).exists())
            for file, data in edit.items()
        )
        if (earlier := self._last_edits.pop(tool, None)) is None or moves_data:
            tool.clean(root)
        is_small = earlier is not None and not moves_data and self._has_same_outline(earlier, edit)
        choices = files, selection.is_whole and not edit, is_small
        run = Invocation(project, root, self._worker.home, folder, self._modules(tool), *choices)
        silences, timeout = self._builds.silences, self._builds.settings.timeout
        seconds = max(
            selection.limits.values(),
            default=min(timeout, _SECONDS_A_TEST) if has_hung else timeout,
        )

        def silence() -> float:
            """The other version's run may end meanwhile, and show how long a build is silent."""
            known = silences.get(tool)
            return (
                max(seconds, _LEAST_SECONDS_TO_BUILD) if known is None else seconds + 3 * known + 3
            )

        with self._edited(edit, selection.edit):
            ended = self._worker.run(tool, run, self.tree.top, silence, self._cancelled)
            report = tool.read(run, ended.output)
        if not moves_data:
            self._last_edits[tool] = edit
        if not ended.stop:
            silences[tool] = max(silences.get(tool, 0), ended.longest_silence)
        return report, ended

    def _has_same_outline(self, one: Edit, other: Edit) -> bool:
        """Whether they differ only inside Java's methods, which no other class compiles in."""

        def outline(edit: Edit, file: str) -> Form:
            data = edit.get(file, self._builds.source(self.tree.project / file, file).data)
            return form(Source(file, data or b"").root, ".java", not_into=BLOCKS)

        files = {*one, *other}
        return all(f.endswith(".java") and outline(one, f) == outline(other, f) for f in files)

    @contextmanager
    def _edited(self, edit: Edit, of_code: Edit) -> Iterator[None]:
        paths = {file: self.tree.project / file for file in edit}
        before = {
            file: path.read_bytes() if path.is_file() else None for file, path in paths.items()
        }
        self._builds.originals.update({paths[file]: data for file, data in before.items()})
        try:
            for file, data in edit.items():
                is_checked = (
                    file in of_code and suffix(file) in TYPESCRIPT and data and data[:2] != b"#!"
                )
                self._write(file, NO_TYPE_CHECK + data if data and is_checked else data)
            yield
        finally:
            for file, data in before.items():
                self._write(file, data)

    def _write(self, file: str, data: bytes | None) -> None:
        [path] = self.tree.from_top([file])
        if data is None:
            trees.remove_files(self.tree.top, [path])
        else:
            trees.write_file(self.tree.top, path, data)

    @cached_property
    def _readers(self) -> dict[str, set[str]]:
        modules = {
            f: each for tool in self._builds.tools for f, each in self._modules(tool).items()
        }
        return tracing.find_readers(modules, self._builds.difference.code)

    def check_start(self, run: SuiteRun, other: SuiteRun) -> None:
        """A build that does not start is in the record, with the way out."""

    def time_limit(self, needed: float) -> float:
        timeout = self._builds.settings.timeout
        return min(_SECONDS_A_TEST, timeout) + max(HANG_FACTOR * needed, min(10 * needed, timeout))

    def files_run(self) -> list[str]:
        return []

    def needs(self, original: Path, difference: Difference, repository: Repository | None) -> Needs:
        return NamedNeeds(self._builds.tools, difference.fixed, self._builds.settings)

    def on(self, tree: Tree) -> "CommandSuite":
        return CommandSuite(self._builds, tree, self._worker, self._cancelled)


def _chosen(modules: list[str], selection: Selection) -> tuple[list[str] | None, list[str]]:
    """The files to run, or None for the project's own choice, and those that wait for later."""
    only = None if selection.only is None else set(map(file_of, selection.only))
    named = [file_of(each) for each in selection.arguments]
    if not named and all(each is None for each in (only, selection.files, selection.run_files)):
        return None, []
    files = [file for file in modules if not named or any(is_below(file, each) for each in named)]
    for allowed in (selection.files, only):
        files = files if allowed is None else sorted(set(files).intersection(allowed))
    first = set(files if selection.run_files is None else selection.run_files)
    return [f for f in files if f in first], [f for f in files if f not in first]


def _is_named(test: str, arguments: Sequence[str]) -> bool:
    ids = [each for each in arguments if file_of(each) == file_of(test)]
    return not ids or any(each in (test, *enclosing(test)) for each in ids)
