import pytest

from truepass.core.verdict import Verdict, worst


def test_each_verdict_has_its_exit_code_and_2_is_left_for_errors():
    assert {verdict: verdict.exit_code for verdict in Verdict} == {
        "pass": 0,
        "fail": 1,
        "inconclusive": 3,
    }


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        ("", "pass"),
        ("pass inconclusive pass", "inconclusive"),
        ("inconclusive fail pass", "fail"),
        ("fail inconclusive", "fail"),
    ],
)
def test_fail_outranks_inconclusive_which_outranks_pass(verdicts, expected):
    assert worst(map(Verdict, verdicts.split())) == expected
