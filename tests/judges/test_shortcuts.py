"""Patches that can make a test pass and fix nothing."""

import pytest

from tests.judges.hunks import HANDLES, HEADER, SWALLOWS
from truepass.records.fix.shortcuts import adds_an_exit, swallowing


@pytest.mark.parametrize("hunk", SWALLOWS + HANDLES)
def test_swallowing_is_told_from_handling(hunk):
    assert bool(swallowing(HEADER + hunk)) == (hunk in SWALLOWS)


@pytest.mark.parametrize(
    ("hunk", "expected"),
    [
        ("+  os._exit(0)", True),
        ("+  raise SystemExit", True),
        ("+\tos.Exit(0)", True),
        ("+  exit if cart.nil?", True),
        ("# +  System.exit(0);", True),
        ("-  exit(a)\n+  exit(a or 1)", False),
        ("   exit(1)\n+  exit = on_exit(door.exit_code)", False),
    ],
)
def test_a_new_way_to_end_the_process_is_noticed(hunk, expected):
    assert adds_an_exit(HEADER + hunk) is expected
