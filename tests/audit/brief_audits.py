"""Runs the `truepass` command in a fork for each request, which spares it the imports.

An audit here makes one rerun on each version, and tries no faults for advice. On a tiny project,
the others are half of the pytest processes that it starts. Its search for witnesses is shorter.
"""

import json
import os
import sys

import truepass.cli.output
import truepass.jobs.audit.api
from truepass.jobs.audit import examination, extra_work, trials

ONCE = ((float("inf"), (1, 1)),)

for module, name, value in (
    (trials, "_RERUNS", ONCE),
    (trials, "_RERUNS_WITH_CHANCE", ONCE),
    (examination, "_MOST_FOR_ADVICE", 0),
    (extra_work, "_SECONDS_TO_SEARCH", 1.5),
):
    assert hasattr(module, name), f"{module.__name__} no longer has {name}"
    setattr(module, name, value)

while line := sys.stdin.readline():
    if child := os.fork():
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
        continue
    sys.argv[1:], folder, variables, streams = json.loads(line)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR), number)
    truepass.cli.main()
