"""The status of each part of a change, and the verdict that follows."""

from hypothesis import given
from hypothesis import strategies as st

from tests.judges.tables import FAIL, INCONCLUSIVE, NOTICE, places, severities, table
from tests.judges.trials import FAILS, FLAKY, PASSES, audit, did, fails, trial
from truepass.records.audit import (
    Attempt,
    Fault,
    How,
    Noticed,
    Observed,
    Part,
    PartKind,
    Remark,
    Returned,
    Weakened,
    assess_parts,
    judge,
)
from truepass.records.results import Cause, Failure, Status

TRIALS = (
    trial(FAILS, PASSES, "test_new"),
    trial(fails("missing_name"), PASSES, "test_weak"),
    trial(fails("exception", "NameError: x"), PASSES, "test_crash"),
    trial(PASSES, PASSES, "test_old"),
)
FAULT, AIMED = (
    Fault("a.py", 7, "return x", "the result is wrong", aimed) for aimed in (False, True)
)
WRONG_RESULT = Fault("a.py", 7, "return x", "the result is wrong", is_of_result=True)
EDIT = Remark(6, "it changes `1` to `2`")


def by(test, cause="assertion", message="no", **facts):
    return (Noticed(f"test_a.py::{test}", Cause(cause), message, **facts),)


def undo(*noticed):
    return Attempt(None, *noticed)


CAUGHT, MISSED = Attempt(FAULT, by("test_old")), Attempt(FAULT)
CRASHED = Attempt(FAULT, by("test_old", "exception"))


def part(*attempts, kind="modified", name="f", **facts):
    usual = {"lines": (6, 7), "run_by": 2, "attempts": attempts}
    return Part("a.py", name, 5, PartKind(kind), **usual | facts)


def new(*attempts, **facts):
    return part(*attempts, kind="added", **facts)


SOMETIMES = Observed(FAILS.result, (Status.PASSED,))
NEEDED = part(undo(by("test_new", checks=False)))


def statuses(*parts):
    return {each.part.name: each.status for each in assess_parts(audit(*TRIALS, parts=parts))}


@table(
    ("it", "status"),
    {
        "an effective test fails without it": (part(undo(by("test_new"))), "proven"),
        "the bug was that very NameError": (
            part(undo(by("test_crash", "exception", "NameError: x", is_wiring=True))),
            "proven",
        ),
        "undoing it left another name out": (
            part(undo(by("test_crash", "exception", "NameError: y", is_wiring=True))),
            "untested",
        ),
        "undoing it only timed out": (part(undo(by("test_new", "timeout"))), "untested"),
        "only a name is missing without it": (
            part(undo(by("test_weak", "missing_name"))),
            "untested",
        ),
        "and its faults are caught": (
            part(undo(by("test_weak", "missing_name")), CAUGHT),
            "proven",
        ),
        "new, and most faults are caught": (new(CAUGHT, MISSED, CAUGHT), "proven"),
        "new, and half are": (new(CAUGHT, MISSED), "untested"),
        "new, and crashes outnumber survivors": (new(CRASHED, CRASHED, MISSED), "untested"),
        "new, and one is caught beside the crashes": (new(CAUGHT, CRASHED, MISSED), "proven"),
        "but a wrong result survives": (new(CAUGHT, CRASHED, Attempt(WRONG_RESULT)), "untested"),
        "new, and every fault crashes": (new(CRASHED), "proven"),
        "but its test checks nothing": (
            new(Attempt(FAULT, by("test_weak", "exception", checks=False))),
            "untested",
        ),
        "new, and mostly not run": (new(CAUGHT, lines=(6, 7, 8), not_run=(7, 8)), "untested"),
        "new, and half run": (new(CAUGHT, not_run=(6,)), "proven"),
        "no test runs it": (new(CAUGHT, run_by=0), "untested"),
        "rearranged, run and checked": (part(undo(), CAUGHT), "preserved"),
        "rearranged, with a line not run": (part(CAUGHT, not_run=(6,)), "untested"),
        "rearranged, and not checked": (part(MISSED), "untested"),
        "rearranged, and never broken": (part(undo()), "untested"),
        "what it gained is not needed": (part(CAUGHT, CAUGHT, Attempt(AIMED)), "untested"),
        "it returns something else": (part(CAUGHT, returned=Returned("t", "1", "2")), "untested"),
        "a constant changed": (part(undo(), CAUGHT, alters=EDIT), "untested"),
        "another part makes up for that": (
            part(undo(by("test_old")), CAUGHT, alters=EDIT),
            "preserved",
        ),
        "it answers only its test": (part(undo(by("test_new")), written_to_test=EDIT), "untested"),
        "the budget ran out": (part(CAUGHT, cut_short=True), "untested"),
        "advice survives": (new(CAUGHT, Attempt(FAULT, is_advice=True)), "proven"),
        "a comment": (part(inert="a comment"), "inert"),
        "a style sheet": (part(outside="a style sheet"), "outside"),
        "a script that a test needs": (part(undo(by("test_new")), outside="a script"), "proven"),
    },
)
def test_a_part_where(it, status):
    assert statuses(it) == {"f": status}


def test_a_new_constant_has_the_status_of_the_code_that_uses_it():
    rate = new(name="RATE", used_by=("a.py:TABLE",))
    table = new(name="TABLE", used_by=("a.py:f", "a.py:RATE"))

    assert set(statuses(rate, table, new(CAUGHT)).values()) == {"proven"}
    assert set(statuses(rate, table, new(MISSED)).values()) == {"untested"}


PROVEN, WEAK = part(undo(by("test_new")), name="g"), TRIALS[1]
LOST = Weakened("test_a.py::test_gone", How.REMOVED, None, fault=FAULT)
ADAPTED = Weakened("test_a.py::t", How.REWRITTEN, Failure(Cause.MISSING_NAME, "x"), is_adapted=True)


@table(
    ("record", "expected"),
    {
        "one of two is untested": (
            audit(*TRIALS, parts=(PROVEN, new(MISSED))),
            {"UNTESTED": INCONCLUSIVE},
        ),
        "its own tests prove nothing": (
            audit(WEAK, parts=(new(MISSED),), has_own_tests=True),
            {"UNTESTED": INCONCLUSIVE, "NO_EFFECTIVE_TEST": FAIL},
        ),
        "it has no tests of its own": (
            audit(WEAK, parts=(new(MISSED),)),
            {"UNTESTED": INCONCLUSIVE},
        ),
        "the budget might have hidden a proof": (
            audit(WEAK, parts=(new(cut_short=True),), has_own_tests=True),
            {"BUDGET_SPENT": INCONCLUSIVE},
        ),
        "the repository has no tests": (
            audit(parts=(part(outside="css"),)),
            {"NO_TESTS": INCONCLUSIVE},
        ),
        "no part was judged, and the evidence is weak": (
            audit(WEAK),
            {"WEAK_EVIDENCE": INCONCLUSIVE},
        ),
        "a proven part has a survivor": (
            audit(WEAK, parts=(new(CAUGHT, CAUGHT, MISSED),)),
            {"WORTH_A_TEST": NOTICE},
        ),
        "it adds a pragma": (
            audit(WEAK, parts=(new(CAUGHT, pragmas=(EDIT,)),)),
            {"PRAGMA_ADDED": NOTICE},
        ),
        "a flaky test has become steady": (
            audit(WEAK, trial(FLAKY, did("passed", "passed " * 7)), parts=(new(CAUGHT),)),
            {"STEADY_NOW": NOTICE},
        ),
        "it failed before, by chance, and is steady now": (
            audit(trial(SOMETIMES, did("passed", "passed " * 7), "test_new"), parts=(NEEDED,)),
            {"STEADY_NOW": NOTICE},
        ),
        "it failed before, by chance, and may again": (
            audit(trial(SOMETIMES, did("passed", "passed " * 4), "test_new"), parts=(NEEDED,)),
            {"FLAKY": INCONCLUSIVE, "UNTESTED": INCONCLUSIVE},
        ),
        "it may have been lucky": (
            audit(WEAK, trial(FLAKY, did("passed", "passed " * 4)), parts=(new(CAUGHT),)),
            {"FLAKY": INCONCLUSIVE},
        ),
        "a guard is lost": (audit(WEAK, parts=(), weakened=(LOST,)), {"LOST_GUARD": INCONCLUSIVE}),
        "a test was adapted": (audit(WEAK, parts=(), weakened=(ADAPTED,)), {"ADAPTED": NOTICE}),
        "the base only warns": (
            audit(WEAK, parts=(new(MISSED),), warn=("UNTESTED",)),
            {"UNTESTED": NOTICE},
        ),
    },
)
def test_the_verdict_where(record, expected):
    assert severities(judge(record)) == expected


def test_a_finding_points_at_the_line_of_its_fact():
    parts = (new(MISSED), part(name="g", alters=EDIT), part(name="h", run_by=0))

    assert places(judge(audit(*TRIALS, parts=parts))) == [
        ("f", "a.py", 7),
        ("g", "a.py", 6),
        ("h", "a.py", 5),
    ]


def test_tests_with_one_cause_are_one_finding_that_marks_the_difference():
    def rewritten(name, call, now):
        before, after = (f"assert {call} == 5",), (f"assert {call} == {now}",)
        return Weakened(f"test_a.py::{name}", How.REWRITTEN, None, 1, before, after)

    tests = rewritten("a", "f(1)", 60), rewritten("b", "f(2)", 60), rewritten("c", "f(3)", 7)

    first, second = judge(audit(changed=(), weakened=tests)).findings

    assert first.details[1:3] == ("after:  assert f(1) == 60", "                       ^^")
    assert first.details[-1].endswith("1 more test: b")
    assert second.subject == "test_a.py::c"


NOTICED = st.builds(
    Noticed,
    st.sampled_from([each.id for each in TRIALS]),
    st.sampled_from(Cause),
    st.just("no"),
    st.booleans(),
    st.booleans(),
)
ATTEMPTS = st.builds(
    Attempt, st.sampled_from([None, FAULT, AIMED]), st.lists(NOTICED, max_size=2).map(tuple)
)


@given(st.lists(ATTEMPTS, max_size=5), st.sampled_from(PartKind), st.sampled_from([None, EDIT]))
def test_a_part_passes_only_by_a_test_that_noticed_an_edit(attempts, kind, alters):
    record = audit(*TRIALS, parts=(part(*attempts, kind=kind, alters=alters),))

    [assessed] = assess_parts(record)

    noticed = {each.id for attempt in attempts for each in attempt.noticed}
    assert set(assessed.tests) <= noticed
    assert (judge(record).verdict == "pass") == bool(assessed.tests)
