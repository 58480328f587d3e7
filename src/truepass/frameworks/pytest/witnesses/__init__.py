"""Looks for an input on which a changed part behaves otherwise than it did.

An input is a small program, whose last line is an expression and which runs in the part's module.
So whatever is found can be pasted and run, and is true by having been run.

`material.py` gathers the first programs: calls that tests made or that annotations suggest
(`calls.py`), and the tests' own text (`from_tests.py`). `varying.py` changes them. `search.py` runs
each with the part undone and with it in place, keeps those that take new steps, shrinks the first
that differs, and confirms it in new processes on both whole versions. `evaluator.py` runs them, in
a sandbox that has no network and cannot write to the project, since we make these inputs up.

For a part that a test proves, `neighbours.py` asks instead whether it answers that test alone.
"""
