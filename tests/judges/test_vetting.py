"""The score of a candidate invariant, and whether it can go to review."""

import pytest
from msgspec.structs import astuple

from tests.judges.candidates import judge, remark, vetted
from tests.judges.tables import FAIL, INCONCLUSIVE, NOTICE, numbers, places, severities, table
from truepass.records.invariants.vetting import Vetted, Vetting

ACTIVE, REVIEW, REJECT = "ACTIVE_CANDIDATE", "REVIEW_REQUIRED", "REJECT"


@pytest.mark.parametrize(
    ("flaws", "scores", "decision"),
    [
        # The total; then format, executes, agrees, scenario and novelty.
        ({}, (100, 20, 25, 25, 15, 15), ACTIVE),
        ({"malformed": ("id",)}, (90, 10, 25, 25, 15, 15), ACTIVE),
        ({"malformed": ("id", "scope")}, (80, 0, 25, 25, 15, 15), REVIEW),
        ({"malformed": ("id", "scope", "title")}, (80, 0, 25, 25, 15, 15), REVIEW),
        ({"executes": False}, (75, 20, 0, 25, 15, 15), REJECT),
        ({"agrees": False}, (75, 20, 25, 0, 15, 15), REVIEW),
        ({"agrees": False, "overruled": True}, (100, 20, 25, 25, 15, 15), ACTIVE),
        ({"scenario": None}, (85, 20, 25, 25, 0, 15), ACTIVE),
        ({"duplicate_of": "other"}, (85, 20, 25, 25, 15, 0), REVIEW),
        ({"agrees": False, "scenario": None}, (60, 20, 25, 0, 0, 15), REVIEW),
        ({"agrees": False, "malformed": ("id", "scope")}, (55, 0, 25, 0, 15, 15), REJECT),
    ],
)
def test_each_flaw_has_its_cost(flaws, scores, decision):
    candidate = vetted(**flaws)

    assert (astuple(candidate.scores), candidate.decision) == (scores, decision)


def test_a_candidate_earns_nothing_for_what_was_never_tried():
    untried = Vetted("one-each", "Each order has one payment", "SELECT ...")

    assert (astuple(untried.scores), untried.consistency) == ((35, 20, 0, 0, 0, 15), "FAIL")


@table(
    ("flaws", "expected"),
    {
        "no remark": ({}, "PASS"),
        "a warning": ({"remarks": (remark("PASS"), remark("WARN"))}, "WARN"),
        "a failure": ({"remarks": (remark("FAIL"), remark("WARN"))}, "FAIL"),
        "never fired": ({"caught": None, "remarks": (remark("WARN"),)}, "FAIL"),
    },
)
def test_consistency_is_the_gravest_remark_of_one_that_was_seen_to_fire(flaws, expected):
    assert vetted(**flaws).consistency == expected


def test_the_suggested_action_is_that_of_the_first_gravest_remark():
    remarks = remark("WARN", "rename"), remark("FAIL", "rewrite"), remark("FAIL", "drop")

    assert vetted(remarks=remarks).suggested_action == "rewrite"
    assert vetted().suggested_action


@table(
    ("candidate", "expected"),
    {
        "needs a review": (vetted(agrees=False, remarks=(remark("WARN"),)), {}),
        "is rejected": (vetted(executes=False), {"UNFIT": FAIL}),
        "is inconsistent": (vetted(remarks=(remark("FAIL"),)), {"UNFIT": FAIL}),
    },
)
def test_beside_a_faultless_candidate_one_that(candidate, expected):
    assert severities(judge(Vetting((vetted(), candidate), has_pack=True))) == expected


def test_vetting_nothing_is_inconclusive():
    assert judge(Vetting((), has_pack=True)).verdict == INCONCLUSIVE


def test_vetting_with_no_pack_is_only_a_notice():
    assert severities(judge(Vetting((vetted(),), has_pack=False))) == {"NO_PACK": NOTICE}


def test_the_candidates_are_counted_and_the_unfit_are_named():
    step = Vetting((vetted(), vetted(), vetted(id="silent", caught=None, agrees=False)), True)

    assert step.totals == {ACTIVE: 2, REVIEW: 1, REJECT: 0, "PASS": 2, "WARN": 0, "FAIL": 1}
    assert numbers(judge(step).summary) == [2, 3]
    assert places(judge(step)) == [("silent", None, None)]
