"""The loops that are stopped before the time limit, and those that are left to it."""

import subprocess
import sys

import pytest

STOPPED, LEFT = 7, 8
PROGRAM = f"""
import os, resource, signal
from truepass.frameworks.pytest.inside.forks.hangs import HangWatch
def loop(name, n):
    taken, group = {{name}}, name
    while group in taken:
        BODY
signal.signal(signal.SIGXCPU, lambda *_: os._exit({LEFT}))
resource.setrlimit(resource.RLIMIT_CPU, (2, 9))
HangWatch(lambda: os._exit({STOPPED}), int).begin(0.05, 60)
loop("a_b", 1)
"""


@pytest.mark.parametrize(
    ("body", "ending"),
    [
        ("pass", STOPPED),
        ("group, n = '_'.join(name.split('_')), name * 2", STOPPED),
        ("n += 1; group = name * (n < 10**12)", LEFT),
    ],
    ids=["nothing changes", "equal texts are made again", "a count may yet end it"],
)
def test_a_loop_is_stopped_early_only_if_it_cannot_end(body, ending):
    done = subprocess.run([sys.executable, "-c", PROGRAM.replace("BODY", body)], check=False)

    assert done.returncode == ending
