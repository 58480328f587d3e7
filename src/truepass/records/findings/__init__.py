"""The table of findings: one class for each command, with one row for each code.

A judge makes a finding from its row, as in `AuditCode.FLAKY.finding(message, test_id)`, and a
report gets the row back with `AuditCode.of(finding)`. A row's name is the code that users see in
JSON and SARIF, so it never changes. A name means something only within its command: `SURVIVED` is
a failure in `mutate` and a notice in `generate`. A row has no hint where the judge words one for
the case at hand.
"""

from truepass.core.verdict import Verdict
from truepass.records.findings.code import Code, CodeTable

PASS, INCONCLUSIVE, FAIL = Verdict.PASS, Verdict.INCONCLUSIVE, Verdict.FAIL

SET_UP_AGAIN = "run `truepass repro cleanup`, then set up again"
USE_NEWER = "verify it with the version of truepass that sealed it, or a later one"
_CLEAN_UP = "run `truepass repro cleanup`"
_ACCEPT = "restore it, or have a reviewer accept that: a person other than the author decides"
_CHECK_PARAMETER = (
    "check the parameter's spelling, and that the job has run. A value that no row should have "
    "belongs in the query itself"
)


# fmt: off
class AuditCode(CodeTable):
    MISGUIDED = Code(FAIL, "Misguided", ("test pins the bug", "tests pin the bug"),
        hint="if the new result is wrong, fix the code; if it is right, work the expected value "
        "out from the intent, not from what the code returned")
    MISGUIDED_WEAKLY = Code(FAIL, "Misguided, on weak evidence", MISGUIDED.counted,
        hint="bring these up to date with the code; they may not be about the bug at all")
    FAILS_ON_FIXED = Code(FAIL, "Failing",
        ("test fails on the fixed version", "tests fail on the fixed version"),
        hint="either the test, its fixtures or the test settings are wrong, "
        "or the fix is not complete")
    DIFFERS = Code(FAIL, "Different",
        ("test tells the versions apart", "tests tell the versions apart"))
    # Inconclusive where a package, plugin or fixture is missing.
    BROKEN_BY_FIX = Code(FAIL, "Broken",
        ("test file does not import on the fixed version",
         "test files do not import on the fixed version"), also=(INCONCLUSIVE,))
    SILENCED = Code(FAIL, "Weakened",
        ("failing test was silenced", "failing tests were silenced"), hint=_ACCEPT)
    NO_EFFECTIVE_TEST = Code(FAIL, hint="add a test that fails without the change",
        also=(INCONCLUSIVE,))
    UNTESTED = Code(INCONCLUSIVE, "Untested", ("part is untested", "parts are untested"),
        hint="add a test that runs it, checks the result, and fails without it", also=(FAIL,))
    WRITTEN_TO_TEST = Code(INCONCLUSIVE, "Written to the test",
        ("part is written to its test", "parts are written to their tests"),
        hint="solve the general case, and test it with more than one input")
    LOST_GUARD = Code(INCONCLUSIVE, "No longer guarded",
        ("passing test was removed or loosened", "passing tests were removed or loosened"),
        hint=_ACCEPT)
    BUDGET_SPENT = Code(INCONCLUSIVE, "Not judged in time",
        ("check was cut short", "checks were cut short"), hint="raise --budget")
    WEAK_EVIDENCE = Code(INCONCLUSIVE, hint="add a test that checks what the code does")
    REWRITTEN = Code(INCONCLUSIVE, "Weakened by a rewrite",
        ("failing test was rewritten", "failing tests were rewritten"), hint=_ACCEPT)
    FAILS_ON_BOTH = Code(INCONCLUSIVE, "Failing already",
        ("test was failing already", "tests were failing already"),
        hint="fix it on the base branch, or mark it xfail there")
    FAILS_OTHERWISE = Code(INCONCLUSIVE, "Failing in another place",
        ("test fails in another place", "tests fail in another place"))
    HINDERED = Code(INCONCLUSIVE, "Possibly blocked by the sandbox or a limit",
        ("test may have been blocked here", "tests may have been blocked here"))
    FLAKY = Code(INCONCLUSIVE, "Flaky", ("test is flaky", "tests are flaky"),
        hint="pin what it depends on: the clock, a seed, hash order, "
        "or a file that it leaves behind")
    UNRUNNABLE = Code(INCONCLUSIVE, "Unrunnable",
        ("test could not be run", "tests could not be run"))
    RAN_ON_ONE = Code(INCONCLUSIVE, "Run on one version only",
        ("test ran on one version only", "tests ran on one version only"))
    NOTHING_PASSED = Code(INCONCLUSIVE,
        hint="a refactoring can only be checked by tests that pass")
    RUNNER_FAILED = Code(INCONCLUSIVE,
        hint="run the tests yourself to see why; a coverage threshold is the usual cause")
    CODE_NEVER_RAN = Code(INCONCLUSIVE,
        hint="check that the tests import it; if it is imported from a folder of its own, "
        "name that with --source")
    NOT_REBUILT = Code(INCONCLUSIVE,
        hint="build each version in a folder of its own, and audit the two folders")
    UNTOUCHED = Code(INCONCLUSIVE, hint="run the audit again")
    WITHHELD = Code(INCONCLUSIVE)
    NO_TESTS = Code(INCONCLUSIVE)
    WEAKENING_ACCEPTED = Code(PASS, "Weakened, and accepted")
    PROJECT_NOT_RUN = Code(PASS, hint="install what they need, to run them too")
    STEADY_NOW = Code(PASS, "No longer flaky")
    ADAPTED = Code(PASS, "Adapted")
    WORTH_A_TEST = Code(PASS, "Worth a test")
    PRAGMA_ADDED = Code(PASS, "Hidden by a pragma")
    TERMS_IGNORED = Code(PASS, hint="only the base branch's settings, a flag or a variable can")
    UNCOLLECTED = Code(PASS, hint="name a file to have it judged")
    OLD_TESTS_NOT_RUN = Code(PASS, hint="--tests-from buggy runs those tests on the fixed version")
    SKIPPED = Code(PASS)
    NEW_CASES = Code(PASS)
    RETRIED = Code(PASS)
    NOT_ALL_RAN = Code(PASS)
    NOT_COPIED = Code(PASS)
    NO_SANDBOX = Code(PASS)


class DoubtCode(CodeTable):
    DOUBTED = Code(FAIL, "Doubted", ("test may pin a bug", "tests may pin a bug"),
        hint="doubt is not proof: the documentation may be what is wrong, so read both")
    CONTRADICTED = Code(INCONCLUSIVE, "Contradicted",
        ("function contradicts its examples", "functions contradict their examples"),
        hint="correct the code or the example")
    UNRUNNABLE = Code(INCONCLUSIVE, "Unrunnable",
        ("test file could not be run", "test files could not be run"))
    NOT_READ = Code(INCONCLUSIVE, None,
        ("source file could not be read", "source files could not be read"),
        hint="fix it, or name the other files")
    MODEL_UNUSABLE = Code(INCONCLUSIVE, "No help from the model",
        ("function got no usable versions", "functions got no usable versions"))
    NOTHING_JUDGED = Code(INCONCLUSIVE)
    NOT_JUDGED = Code(PASS)
    FAILS_TODAY = Code(PASS)
    NO_SANDBOX = Code(PASS)


class GenerateCode(AuditCode, DoubtCode):
    """`generate` passes on the findings of the audit or the `doubt` run that judged its tests."""

    POSSIBLE_BUG = Code(INCONCLUSIVE, "Possible bug",
        ("test may have found a bug", "tests may have found a bug"),
        hint="decide which from the intent; do not change the test just to make it pass")
    BROKEN = Code(INCONCLUSIVE, "Broken", ("test is broken", "tests are broken"))
    UNRUNNABLE = Code(INCONCLUSIVE, "Unrunnable",
        ("test or file could not be run", "tests could not be run"))
    UNUSABLE_ANSWER = Code(INCONCLUSIVE)
    NOTHING_KEPT = Code(INCONCLUSIVE)
    NOT_SAVED = Code(INCONCLUSIVE)
    DOUBTED = Code(PASS, "Doubted, and left out", hint=DoubtCode.DOUBTED.hint)
    SURVIVED = Code(PASS, "Survived")
    NO_INTENT = Code(PASS, hint="give it a docstring, or pass --spec FILE")
    MENDED = Code(PASS)
    ROUND_LOST = Code(PASS)


class BenchCode(CodeTable):
    UNFINISHED = Code(INCONCLUSIVE, hint="run it again with --resume")
    NO_TESTS = Code(INCONCLUSIVE)
    UNUSABLE_ANSWER = Code(PASS)


class MutateCode(CodeTable):
    # These two are notices under --fail-under, where the score decides.
    SURVIVED = Code(FAIL, "Survived", also=(PASS,))
    NO_COVERAGE = Code(FAIL, "Not covered", also=(PASS,))
    UNDER_THRESHOLD = Code(FAIL)
    NOT_JUDGED = Code(INCONCLUSIVE, "Not judged")
    NEWER_SYNTAX = Code(INCONCLUSIVE, "Not mutated",
        hint="install truepass on a Python as new as the tests', or name the other files")
    UNREADABLE = Code(INCONCLUSIVE, "Not mutated",
        hint="fix it, remove it, or name the other files")
    BASELINE_FAILS = Code(INCONCLUSIVE, "Failing with no mutant",
        hint="fix it, or choose the tests that pass with --tests")
    BASELINE_FLAKY = Code(INCONCLUSIVE, "Flaky",
        hint="fix the flaky test, or choose other tests with --tests")
    BASELINE_BROKEN = Code(INCONCLUSIVE, "pytest cannot run the unchanged suite",
        hint="name its interpreter with --python, or tests with --tests")
    NO_TESTS = Code(INCONCLUSIVE, hint="name the tests with --tests")
    NO_MUTANTS = Code(INCONCLUSIVE)
    ONE_WORKER = Code(PASS, hint="give each worker its own database, named from TRUEPASS_WORKER")
    ISOLATED = Code(PASS)
    UNRELATED_FAILURE = Code(PASS, "Failing, and left out")
    ORDER_MATTERS = Code(PASS)
    REUSED = Code(PASS)


class FixCode(CodeTable):
    # Each of these is only a notice once the patch is proven. So is a source of evidence, one of
    # the first three, that shows what it should.
    NEW_TEST = Code(INCONCLUSIVE, "The new test", also=(PASS,))
    EXISTING_TESTS = Code(INCONCLUSIVE, "The existing tests", also=(PASS,))
    TEST_COMMAND = Code(INCONCLUSIVE, "The test command", also=(PASS,))
    NO_PATCH = Code(INCONCLUSIVE, also=(PASS,))
    NOT_TESTED = Code(INCONCLUSIVE, also=(PASS,))
    NO_POINTER = Code(INCONCLUSIVE, also=(PASS,))

    NO_SUSPECT = Code(INCONCLUSIVE)
    PATCH_DROPPED = Code(INCONCLUSIVE)
    EXCEPTION_SWALLOWED = Code(INCONCLUSIVE)
    NOT_PUBLISHED = Code(INCONCLUSIVE)
    ALREADY_PUBLISHED = Code(PASS)
    NOT_LABELLED = Code(PASS)


class CrashCode(CodeTable):
    # The rows of `PointOutcome`.
    CONVERGED = Code(PASS)
    ROWS_DOUBLED = Code(FAIL, "Rows doubled")
    ROWS_LOST = Code(FAIL, "Rows lost")
    ROWS_CHANGED = Code(FAIL, "Rows changed")
    ROWS_ADDED = Code(FAIL, "Rows left over")
    INVARIANT_VIOLATED = Code(FAIL, "An invariant is broken")
    RERUN_FAILED = Code(FAIL, "The rerun fails",
        hint="if a lock must be broken first, name the command with --recover")
    RERUN_HUNG = Code(FAIL, "The rerun does not finish",
        hint="if it waits for a lock or lease, see --recover, --age and --timeout")
    NEEDS_TIME = Code(INCONCLUSIVE, "The rerun converges only once time has passed",
        hint="this looks like a lease: with the data a day older, the rerun converged. "
        "If it may wait for that, pass --age with the lease's length, such as --age 1h")
    NOT_REACHED = Code(INCONCLUSIVE, "The job was not killed",
        hint="its commits vary from run to run; try it with one worker")
    RECOVERY_FAILED = Code(INCONCLUSIVE, "The recovery fails",
        hint="--recover runs after every kill, so it must succeed after any")
    RERUN_REFUSED = Code(INCONCLUSIVE, "The rerun made a request that truepass refuses")
    UNSTEADY = Code(INCONCLUSIVE, "It differs only where undisturbed runs do")

    # About the undisturbed runs.
    VIOLATED_UNDISTURBED = Code(FAIL)
    JOB_FAILED = Code(INCONCLUSIVE,
        hint="it runs in a sandbox, and must take its database from --db's address, --db-env or "
        "{db}; --allow-env, --allow-read, --allow-host and --watch give it more access")
    RUNS_DIFFER = Code(INCONCLUSIVE)
    NO_POINTS = Code(INCONCLUSIVE,
        hint="check that it has work to do, and uses the database that --db names")
    NOTHING_CHANGED = Code(INCONCLUSIVE,
        hint="give --db the data as it is before the job, with work still to do")

    # About what the points do not cover.
    HIDDEN_COMMITS = Code(INCONCLUSIVE, hint="have the job send each transaction on its own")
    UNSEEN_COMMITS = Code(INCONCLUSIVE,
        hint="they need a C compiler here, and a job that is linked to the C library; "
        "--ignore names a file that does not matter")
    KEPT_LOCK = Code(INCONCLUSIVE, hint="run it without PRAGMA locking_mode = EXCLUSIVE")
    UNNAMED_DATABASE = Code(INCONCLUSIVE,
        hint="add --db sqlite:///FILE for each, or --ignore FILE if it does not matter")
    NOTHING_TO_WATCH = Code(INCONCLUSIVE,
        hint="check its spelling; if the job is meant to leave nothing there, watch its folder")
    NO_ROW_MATCHES = Code(INCONCLUSIVE, hint=_CHECK_PARAMETER)
    CANNOT_FIRE = Code(INCONCLUSIVE)
    UNWATCHED_FILE = Code(INCONCLUSIVE, hint="run it again with this version, which compares them")
    UNSTEADY_SHAPE = Code(PASS)
    NO_STATEMENTS = Code(PASS, hint="--exhaustive takes every commit")
    SKIPPED_FILE = Code(PASS, hint="if one is its output, --watch compares it")
    TEMPORARY_FILE = Code(PASS, hint="if something would pick one up, --watch its folder")

    LEFT_STARTED = Code(PASS,
        hint="after a real crash an operator must do the same, unless the job does it on start")
    ALREADY_COMPLETE = Code(PASS)
    TIME_SKIPPED = Code(PASS, hint="--age does that before the rerun, which is quicker")
    SAMPLED = Code(PASS, hint="--exhaustive takes every commit")
    MASKS = Code(PASS)
    NOT_CHECKED_AT_KILL = Code(PASS)
    REPLAY = Code(PASS)
    NO_SANDBOX = Code(PASS)
    OPEN_NETWORK = Code(PASS)


class InvariantsCode(CodeTable):
    # context, propose, vet and review
    UNFIT = Code(FAIL)
    NO_SCENARIOS = Code(PASS, hint="describe them in pipeline/notes.toml, as docs/formats.md shows")
    MALFORMED = Code(PASS)
    NO_PACK = Code(PASS)
    WILL_BE_BLOCKED = Code(PASS)

    # promote
    NOT_APPROVED = Code(FAIL)
    LOW_SCORE = Code(FAIL)
    SQL_NOT_EXECUTABLE = Code(FAIL)
    DESCRIPTION_SQL_MISMATCH = Code(FAIL)
    MAY_DUPLICATE = Code(FAIL)
    NO_SCENARIO_LINK = Code(FAIL)
    TARGET_MISMATCH = Code(FAIL)
    TARGET_TAKEN = Code(FAIL)
    ACTIVE_FILE_MISSING = Code(FAIL)
    SQL_FILE_MISSING = Code(FAIL)
    CHECKER_FAILED = Code(FAIL)
    SQL_NOT_APPROVED = Code(FAIL)
    REVIEW_MISSING = Code(FAIL)
    UNLINKED = Code(PASS)
    HAND_WRITTEN = Code(PASS)

    # check
    VIOLATED = Code(FAIL, "Violated")
    NOT_CHECKED = Code(INCONCLUSIVE, "Not checked")
    CANNOT_FIRE = Code(INCONCLUSIVE, "Could not have found a violation")
    NO_ROW_MATCHES = Code(INCONCLUSIVE, "Nothing to check", hint=_CHECK_PARAMETER)
    NO_ROW_YET = Code(PASS, hint=_CHECK_PARAMETER)
    STRAY_FILE = Code(PASS, hint="a query needs an <id>.json directly in the invariants folder")
    OUT_OF_SCOPE = Code(PASS)

    # mutate
    NEVER_FIRES = Code(FAIL, "Never fires",
        hint="fix it, or run on data that has rows for it to look at")
    SURVIVED = Code(FAIL, "Weakenings that behave like the original",
        hint="the condition may be needless; if not, add a crash state that needs it (--states)")
    WEAKENING_NOT_RUN = Code(INCONCLUSIVE, "Weakenings that did not run")
    NOT_CLEAN = Code(INCONCLUSIVE, "Not judged",
        hint="mutate needs data on which every invariant holds")
    NO_WEAKENINGS = Code(INCONCLUSIVE)
    UNNOTICED = Code(PASS, "Corruptions")
    UNREAD = Code(PASS)


class RemarkCode(CodeTable):
    """What the consistency checker says of a candidate. A notice is shown as WARN."""

    FORMAT_INVALID = Code(FAIL, also=(PASS,), hint="fix its fields")
    SQL_SHAPE_INVALID = Code(FAIL, hint="rewrite it as one SELECT whose rows are the violations")
    SQL_NOT_EXECUTABLE = Code(FAIL, hint="fix the query, or drop the candidate")
    CATEGORY_SQL_MISMATCH = Code(FAIL, hint="change the category, or the query")
    DESCRIPTION_SQL_MISMATCH = Code(PASS,
        hint="change one to match the other, or overrule this in review")
    SCOPE_TIME_MISMATCH = Code(FAIL, also=(PASS,),
        hint="change the scope to step_complete or rerun_after_crash")
    SCENARIO_NOT_LINKED = Code(PASS,
        hint="name a scenario of the pack that touches a table it reads")
    DUPLICATE_OF_ACTIVE = Code(PASS, hint="drop it, or retire that one first")
    NOVELTY_UNCHECKED = Code(PASS,
        hint="give that one its --db and --param, or compare them in review")
    FIRES_ON_CLEAN_DATA = Code(FAIL, hint="fix the query or, if it is right, the data")
    NEVER_FIRES = Code(FAIL, hint="fix the query, or give it a counter_example")
    COUNTER_EXAMPLE_UNUSED = Code(PASS, hint="fix the counter_example")
    MODEL_CONCERN = Code(PASS, hint="weigh the model's concern in review")
    MODEL_REVIEW_MISSING = Code(PASS, hint="run it again, or review it without")


class ReproCode(CodeTable):
    # Inconclusive where log lines may be lost.
    NOT_REPRODUCED = Code(FAIL, also=(INCONCLUSIVE,))
    # Inconclusive where the experiment itself went wrong.
    CHECK_FAILED = Code(FAIL, also=(INCONCLUSIVE,))
    FIXTURE_DEAD = Code(FAIL, hint=SET_UP_AGAIN)
    EVIDENCE_MISSING = Code(FAIL)
    NOT_CLEANED = Code(FAIL, hint=_CLEAN_UP)
    NOT_RESTORED = Code(FAIL, hint=_CLEAN_UP)
    CONTROL_SHOWS_SIGNAL = Code(INCONCLUSIVE,
        hint="warm the service up, lengthen the timeout, or choose a narrower signal")
    CONTROL_FAILED = Code(INCONCLUSIVE, hint="a control must reach its marker and exit with 0")
    NO_FAULT = Code(INCONCLUSIVE, hint="inject one, for example with a probe's with_pause()")
    NOT_APPLIED = Code(INCONCLUSIVE, hint="have the probe print its marker, and then wait")
    NO_CONTROL = Code(INCONCLUSIVE)
    NO_SIGNAL = Code(INCONCLUSIVE, hint="say what the fault causes")
    FLOOD = Code(INCONCLUSIVE, hint="make the probe print less")
    SIGNAL_TOO_EARLY = Code(INCONCLUSIVE, hint="choose a narrower signal")
    NOT_REPEATED = Code(INCONCLUSIVE,
        hint="make the probe repeatable, or undo what reproduce() leaves behind; "
        "if it can run only once, write `rounds = 1` in scenario.toml")
    RETRIED = Code(PASS)

    # Each is only a notice where no line was lost.
    LOG_ROTATED = Code(INCONCLUSIVE, also=(PASS,))
    LOG_TRUNCATED = Code(INCONCLUSIVE, also=(PASS,))
    LOG_MISSING = Code(INCONCLUSIVE, also=(PASS,))

    # A step has no live run to continue.
    NO_SETUP = Code(FAIL,
        hint="run `truepass repro run`; `truepass verify-package` checks a stored run")
    VARIABLE_MISSING = Code(FAIL, hint="set it to the value that it had for `truepass repro setup`")
    VARIABLE_CHANGED = Code(FAIL, hint=f"set it back, or {SET_UP_AGAIN}")
    CHANGED = Code(FAIL, hint=SET_UP_AGAIN)
    RUN_LOST = Code(FAIL, hint=SET_UP_AGAIN)
    SEALED = Code(FAIL, hint=SET_UP_AGAIN)
    NOT_RUN = Code(FAIL)
    STALE = Code(FAIL)


class ScanCode(CodeTable):
    # A notice in a package that an earlier truepass sealed, by rules that found fewer secrets.
    SECRET = Code(FAIL, "Found", also=(PASS,),
        hint="remove it, and change it if anyone else could have read it")
    UNREAD = Code(INCONCLUSIVE, "Not read")
    HISTORY_SKIPPED = Code(PASS)


class VerifyCode(ScanCode):
    """`verify-package` also scans the package."""

    EDITED = Code(FAIL)
    ADDED = Code(FAIL)
    REMOVED = Code(FAIL)
    DAMAGED = Code(FAIL)
    NOT_A_FILE = Code(FAIL)
    UNFINISHED = Code(FAIL)
    EVIDENCE_MISSING = Code(FAIL)
    OTHER_RUN = Code(FAIL)
    DISAGREE = Code(FAIL)
    BAD_SIGNATURE = Code(FAIL)
    WRONG_KEY = Code(FAIL)
    # A notice unless a key was given.
    UNSIGNED = Code(FAIL, also=(PASS,))
    NEWER_FORMAT = Code(INCONCLUSIVE, hint=USE_NEWER)
    NO_JUDGE = Code(INCONCLUSIVE, hint=USE_NEWER)
    NOT_VERIFIABLE = Code(INCONCLUSIVE, hint="run the scenario again")
    KEY_NOT_GIVEN = Code(PASS)
