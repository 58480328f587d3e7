"""Makes mutants of Python source, and finds out what a pytest suite does with each.

A mutant's status is what a new pytest does with it on disk. `fresh_process.py` does just that, for
`--isolate`. The rest gets the same answer for less, and keeps one thing true: **until a mutant's
statement first runs, a run with the mutant is the same as a run without it.** So all mutants can
share that part.

1. `edits.py` makes the mutants, and `sites.py` gives each a switch. All are compiled into the
   project at once, so that turning one on takes no compiling and no import.
2. `baseline.py` surveys the unchanged suite: which steps run each statement, and between which
   steps a fork is faithful, as no thread, subprocess or connection is open.
3. In each worker a *leader* runs the unchanged suite, in order. Just before the first step that
   runs a mutant, it forks. The fork turns the mutant on, and goes on through pytest itself to the
   first failure or the end. It leaves no test out, since any may meet state that the mutant
   left. The leader then puts back the files that the fork changed.
4. If a fork cannot be had or trusted (`judging.py`), the mutant starts from before the conftests
   are loaded, and failing that in a new pytest.

`inside/switches.py` and `inside/forks` are the end that runs in the project's interpreter.
"""
