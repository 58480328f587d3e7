"""A patch that silences the exception is never proven. One that handles it can be."""

from hypothesis import given
from hypothesis import strategies as st

from tests.fix.shop import AT_FAULT, proposes, writes_a_test
from tests.judges.hunks import HEADER, SWALLOWS
from truepass.records.fix.shortcuts import swallowing


@given(st.lists(st.sampled_from("\n".join(SWALLOWS).split("\n")) | st.text()))
def test_what_a_patch_leaves_as_it_was_is_not_held_against_it(lines):
    context = "".join(" " + line[1:].replace("\n", "") + "\n" for line in lines)

    assert swallowing(f"{HEADER}{context}+  total = 0\n") is None


def test_a_patch_that_swallows_the_exception_is_unproven_whatever_its_test_shows(fix):
    swallows = f"    try:\n    {AT_FAULT}\n    except ZeroDivisionError:\n        pass"

    outcome = fix(proposes(swallows), writes_a_test("average([])"))

    assert (outcome.proposal.kind, outcome.verdict) == ("unproven", "inconclusive")
    assert {"NEW_TEST": "pass", "EXCEPTION_SWALLOWED": "inconclusive"}.items() <= {
        finding.code: finding.verdict for finding in outcome.findings
    }.items()
