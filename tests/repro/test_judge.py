"""The judge, on records that no scenario would be so unlucky as to make."""

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from truepass.records.log_window import LogWindow
from truepass.records.repro import (
    Check,
    Cleanup,
    Fault,
    FixtureState,
    ProbeRun,
    ReproRecord,
    Sighting,
    holds,
    judge,
)
from truepass.reports.views.repro import paragraphs

CONTROL = ProbeRun(
    probe="read",
    name="control-1",
    role="control",
    exit_code=0,
    elapsed_ms=5,
    signals=(Sighting("timeout", 0),),
)
PAUSED = replace(
    CONTROL,
    name="pause-1",
    role="fault",
    exit_code=1,
    signals=(Sighting("timeout", 1),),
    fault=Fault("pause db", True, True, None),
)
GOOD = ReproRecord(scenario="s", runs=(CONTROL, PAUSED, CONTROL))
LOST_LINES = LogWindow("db.log.gz", "db.log", 9, 0, {}, "truncated", complete=False)
WRONG = Check("rows", 1, "equals", 2)


def control(**changes):
    return replace(GOOD, runs=(replace(CONTROL, **changes), PAUSED, CONTROL))


def paused(**changes):
    return replace(GOOD, runs=(CONTROL, replace(PAUSED, **changes), CONTROL))


@pytest.mark.parametrize(
    ("record", "verdict", "codes"),
    [
        (GOOD, "pass", ""),
        (replace(GOOD, runs=()), "inconclusive", "NO_FAULT"),
        (replace(GOOD, runs=(PAUSED, CONTROL)), "inconclusive", "NO_CONTROL"),
        (replace(GOOD, runs=(CONTROL, PAUSED)), "inconclusive", "NO_CONTROL"),
        (control(probe="another"), "inconclusive", "NO_CONTROL"),
        (control(role="warm-up"), "inconclusive", "NO_CONTROL"),
        (control(signals=PAUSED.signals), "inconclusive", "CONTROL_SHOWS_SIGNAL"),
        (control(stopped="timeout"), "inconclusive", "CONTROL_FAILED"),
        (control(windows=(LOST_LINES,)), "inconclusive", "LOG_TRUNCATED"),
        (paused(signals=()), "inconclusive", "NO_SIGNAL"),
        (paused(signals=CONTROL.signals), "fail", "NOT_REPRODUCED"),
        (paused(signals=(*PAUSED.signals, Sighting("reset", 0))), "fail", "NOT_REPRODUCED"),
        (paused(fault=Fault("pause db", False, False, "too late")), "inconclusive", "NOT_APPLIED"),
        (paused(fault=Fault("pause db", True, False, "stopped")), "fail", "NOT_RESTORED"),
        (replace(GOOD, checks=(WRONG,)), "fail", "CHECK_FAILED"),
        (replace(GOOD, checks=(WRONG,), runs=()), "inconclusive", "NO_FAULT CHECK_FAILED"),
        (replace(GOOD, cleanup=Cleanup((), ("db is running",))), "fail", "NOT_CLEANED"),
    ],
)
def test_each_flaw_has_its_verdict(record, verdict, codes):
    judgement = judge(record)

    assert judgement.verdict == verdict
    assert [finding.code for finding in judgement.findings] == codes.split()


@pytest.mark.parametrize(
    ("observed", "relation", "expected", "result"),
    [
        (1, "equals", 1.0, True),
        (True, "equals", 1, False),
        ({"rows": [0]}, "equals", {"rows": [False]}, False),
        ("2", "at least", 1, False),
        (None, "at most", 1, False),
        (2, "at least", 2, True),
        (2, "at most", 2, True),
        (3, "at most", 2, False),
    ],
)
def test_checks_compare_as_json_does(observed, relation, expected, result):
    assert holds(Check("check", observed, relation, expected)) is result


def mostly(usual, unusual):
    return st.sampled_from([usual] * 5 + [unusual])


def runs_like(run, fault):
    times = run.signals[0].times
    sighting = st.builds(Sighting, st.just("timeout"), mostly(times, 1 - times), mostly(0, 1))
    return st.builds(
        replace,
        st.just(run),
        probe=mostly("read", "another"),
        exit_code=mostly(run.exit_code, 9),
        stopped=mostly(None, "flood"),
        signals=st.tuples(sighting),
        fault=fault,
    )


faults = st.builds(
    Fault, st.just("pause db"), mostly(True, False), mostly(True, False), mostly(None, "error")
)
fixture = FixtureState("db", "postgres", "scenario-owned", "15", tls=False)
controls, faulty_runs = runs_like(CONTROL, st.none()), runs_like(PAUSED, faults)
records = st.builds(
    ReproRecord,
    scenario=st.just("s"),
    title=st.text(),
    fixtures=st.tuples(mostly(fixture, replace(fixture, problem="gone"))),
    runs=st.tuples(controls, faulty_runs, controls)
    | st.lists(controls | faulty_runs, max_size=4).map(tuple),
    checks=mostly((), (WRONG,)),
)


@given(records)
def test_a_pass_has_a_restored_fault_a_signal_and_a_clean_control_on_each_side(record):
    faulty = [(index, run) for index, run in enumerate(record.runs) if run.fault]
    controls = [run for run in record.runs if not run.fault]
    earned = (
        faulty
        and all(run.fault == PAUSED.fault and not run.stopped for _, run in faulty)
        and all(run.signals == PAUSED.signals for _, run in faulty)
        and all(
            any(one.probe == run.probe and not one.fault for one in side)
            for index, run in faulty
            for side in (record.runs[:index], record.runs[index:])
        )
        and not any(run.exit_code or run.stopped or run.signals[0].times for run in controls)
        and not record.fixtures[0].problem
        and not record.checks
    )

    assert (judge(record).verdict == "pass") == bool(earned)


@given(records)
def test_a_stored_record_is_judged_alike_and_its_title_stays_one_line(record):
    stored = msgspec.json.decode(msgspec.json.encode(record), type=ReproRecord)

    assert judge(stored) == judge(record)
    assert "\n" not in next(paragraphs(stored))
