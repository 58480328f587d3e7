"""What a test framework must offer for `audit` to judge a change with it.

A `Framework` reads a project's files. Given two versions, it opens a `Runner`, which makes a
`Suite` for each copy. Test ids have the form that `records/ids.py` describes.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from pathlib import Path
from threading import Event
from typing import Protocol

from truepass.core.progress import SILENT, Progress
from truepass.core.settings import Settings
from truepass.frameworks.change import Copies, Difference, Restoration, Role, Side
from truepass.frameworks.parts import Break, ChangedPart, Clues, Edit, Gained
from truepass.frameworks.tree import Tree
from truepass.records.audit import Lack, Search
from truepass.records.results import Failure, RunResult, Status
from truepass.records.run import Environment
from truepass.system.git import Repository

Need = tuple[Lack, str]
"""Something that tests looked for, and that exists only outside the sandbox, with its name."""


class CancelledError(Exception):
    """A run was stopped through the event that its suite was given."""


@dataclass(frozen=True)
class Selection:
    """Which tests to run, and how."""

    arguments: Sequence[str] = ()
    """Paths or test ids. With none, the project's own settings choose."""
    files: Sequence[str] | None = None
    """Of what would be collected, only these files."""
    only: Sequence[str] | None = None
    """Of what those files hold, only these tests."""
    explained: Sequence[str] | None = None
    """The tests whose failed assertions must show their values, if not all. Fewer is quicker."""
    run_files: Sequence[str] | None = None
    """Collect the other files too, but run the tests of these alone."""
    is_whole: bool = False
    """It stands for the project's own test step: coverage is on, and the exit code counts."""
    limits: Mapping[str, float] = field(default_factory=dict)
    """Seconds for a test, in place of the timeout."""
    edit: Edit = field(default_factory=dict)
    """Holds for this run alone."""
    trace: Mapping[str, Sequence[str] | None] = field(default_factory=dict)
    """The files to watch, each with the functions to follow line by line, or None for all."""
    traces_only: bool = False
    """It is run for its trace alone, so probes may be written into the source."""
    stops_early: bool = False
    """One failed assertion is enough, or a few other failures."""


@dataclass
class Traced:
    """What was seen of a selection's `trace`, each with the tests that were running.

    What ran for a whole file's tests has that file's id, and what ran for all has "".
    """

    lines: dict[tuple[str, int], set[str]] = field(default_factory=lambda: defaultdict(set))
    """By file and line, in the order in which they first ran."""
    returned: dict[tuple[str, str], dict[str, list[str]]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    """By file and function: the first few results in each test."""
    calls: dict[tuple[str, str], list[str]] = field(default_factory=lambda: defaultdict(list))
    """By file and function: the arguments of some calls, in the framework's own form."""
    entries: dict[tuple[str, int], list[str]] = field(default_factory=lambda: defaultdict(list))
    """By file and line: some of the tests' calls into the project that led there."""
    untraced: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """The files that ran in a way that shows no lines."""
    read_as_text: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """The data files that a test opened itself."""

    def entries_to(self, part: ChangedPart) -> list[str]:
        """One for each line in turn, the changed lines first. Any code may read a constant."""
        lines = [(part.record.path, line) for line in (*part.record.lines, *part.body)]
        found = (self.entries.get(at, ()) for at in (lines if part.function else self.entries))
        return list(dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*found)))))


@dataclass
class SuiteRun:
    """What came of one selection. Unless it stops early, every test in it has a result."""

    results: dict[str, RunResult] = field(default_factory=dict)
    not_run: list[str] = field(default_factory=list)
    """The tests outside the selection's `run_files`, or their files if only a run lists them."""
    broken: dict[str, Failure] = field(default_factory=dict)
    """The folders, files and classes that could not be collected."""
    skipped: dict[str, str] = field(default_factory=dict)
    """The same for those that skipped themselves, with the reason."""
    refusal: str | None = None
    """Why the runner did not get as far as collecting."""
    exit_complaint: str | None = None
    """In a whole run where no test failed, why the runner still did not exit with 0."""
    does_not_build: bool = False
    """The code itself did not compile, so an edit in it shows nothing."""
    traced: Traced = field(default_factory=Traced)

    def add(self, other: "SuiteRun") -> None:
        """Takes in the run of other tests."""
        self.results |= other.results
        self.not_run += other.not_run
        self.broken |= other.broken
        self.skipped |= other.skipped
        self.refusal = self.refusal or other.refusal
        self.exit_complaint = self.exit_complaint or other.exit_complaint
        self.does_not_build |= other.does_not_build
        for name, seen in vars(other.traced).items():
            getattr(self.traced, name).update(seen)

    @property
    def passing(self) -> dict[str, RunResult]:
        return {test: each for test, each in self.results.items() if each.status is Status.PASSED}


class Needs(Protocol):
    """What the sandbox withheld from one suite, in all its runs so far."""

    def during(self, subject: str) -> set[Need]:
        """While this very test ran."""

    def of(self, subject: str, said: str = "") -> set[Need]:
        """Also while it was set up or loaded, and whatever its message `said` names."""

    def of_the_project(self) -> set[Need]:
        """Settings that the project asked for, and without which even a pass means less."""


class Suite(Protocol):
    """The tests of one copy. They run in the sandbox, and only on that copy's code."""

    @property
    def tree(self) -> Tree: ...

    def run(self, selection: Selection, seed: int, progress: Progress = SILENT) -> SuiteRun:
        """Runs to the end, whichever tests hang, crash or do not load. `seed` fixes hash order."""

    def check_start(self, run: SuiteRun, other: SuiteRun) -> None:
        """Raises `TruepassError` if this run and the other version's show a wrong setup."""

    def time_limit(self, needed: float) -> float:
        """Seconds after which a test that took `needed` elsewhere is hanging, and not slow."""

    def files_run(self) -> list[str]:
        """The changed files that have run. Raises `TruepassError` if others ran in their place."""

    def needs(self, original: Path, difference: Difference, repository: Repository | None) -> Needs:
        """`original` is the user's folder that this suite's project is a copy of."""

    def on(self, tree: Tree) -> "Suite":
        """A suite with the same settings and worker id on a copy with the base's tests.

        They may use what the change deprecates, so such a warning is no error there.
        """


class Runner(Protocol):
    """What the suites of one audit share."""

    @property
    def environment(self) -> Environment: ...

    @property
    def reaches_outside(self) -> bool:
        """Whether two runs at once could meet, in a database for example."""

    @property
    def traced(self) -> tuple[str, ...]:
        """The changed files that `Suite.files_run` can see run."""

    @property
    def not_rebuilt(self) -> tuple[str, ...]:
        """The changed sources of which both versions run one build."""

    @property
    def left_out(self) -> tuple[str, ...]:
        """The projects that the change leaves alone and whose tests could not run, with why."""

    def is_built(self, file: str) -> bool:
        """Whether each run builds the file. Runs are then slow, and a trace takes its own."""

    def close(self) -> None:
        """Ends whatever its suites kept running."""

    def suite(self, tree: Tree, cancelled: Event, worker: str | None) -> Suite:
        """`worker` tells this suite from another that runs at the same time."""

    def parts(self) -> list[ChangedPart]:
        """The parts of the changed source files that it can read."""

    def breaks(
        self, file: str, lines: Collection[int], most: int, gained: Gained | None = None
    ) -> list[Break]:
        """Telling faults for the statements that start on these lines of the new code."""

    def search(self, part: ChangedPart, old: Suite, new: Suite, clues: Clues) -> Search | None:
        """Looks for an input that tells the part from its old version. None if it cannot."""

    def function_at(self, file: str, line: int) -> str:
        """The plain name of the function around a line of the new code, or ""."""

    def definitions(self, test_file: Path) -> "Definitions": ...


class Definitions(Protocol):
    """The source of the tests in one file."""

    @property
    def names(self) -> Sequence[str]:
        """Of the tests that a run of the file should give. Empty if the runner lists those."""

    def line(self, test: str) -> int | None:
        """Where the test is defined, if it is here."""

    def fingerprint(self, test: str) -> list[str]:
        """Equal for two versions if the test and what it uses here are. Empty if it is not here."""

    def statements(self, test: str) -> list[str]:
        """What a report shows of the test, a line for each statement."""

    def has_checks(self, test: str) -> bool:
        """False only if the test is here, and neither it nor its helpers assert anything."""

    def keeps_all_of(self, test: str, old: "Definitions", old_test: str, gone: Set[str]) -> bool:
        """Whether a test still does and expects all that an old one did.

        It may do more, pass other arguments, and use new names for those that are `gone`.
        """


class Framework(Protocol):
    @property
    def settings_files(self) -> Set[str]:
        """The files at a project's root that say how its tests run."""

    def is_source(self, file: str) -> bool:
        """Whether the file is in the framework's language."""

    def roles(self, tree: Tree, files: list[str], named: list[str]) -> Mapping[str, Role]:
        """The role of each file. `named` are the files and folders that the user calls tests."""

    def test_modules(self, tree: Tree, files: Iterable[str]) -> list[str]:
        """Those of the test files that hold tests, and are not helpers or data."""

    def is_same_source(self, old: Path, new: Path, *, ignore_formatting: bool) -> bool:
        """Whether two source files differ only in how they were saved or, if asked, laid out."""

    def uses_chance(self, source: Path) -> bool:
        """Whether a file visibly depends on hash order or random values. That earns more reruns."""

    def is_wiring(self, failure: Failure) -> bool:
        """Whether it only says that an import, a name or a call's arguments did not resolve."""

    def touched_tests(self, difference: Difference, side: Side) -> list[str]:
        """The test files of `side` that the change adds, edits, or gives other helpers or data."""

    def restorations(self, difference: Difference) -> list[Restoration]:
        """The ways to put the base's tests back that could show one as weakened."""

    def copy_two_files(
        self, cwd: Path, files: list[Path], first_name: str, tests: list[str], scratch: Path
    ) -> Copies:
        """Copies in which `tests` load the buggy or the fixed one of `files`, by either name."""

    def open(
        self,
        copies: Copies,
        difference: Difference,
        settings: Settings,
        projects: list[Path],
        names: Sequence[str],
    ) -> Runner:
        """Finds the tools of the user's `projects`. `names` are the two versions', for messages.

        Raises `TruepassError` if a tool is missing, or a changed file has a syntax error.
        """
