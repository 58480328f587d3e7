"""An audit beside two plain pytest runs in turn, and its growth with the size of the suite.

Run on an idle machine, from the repository's root: .venv/bin/python -m benchmarks.audit
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.releases import unpack_release

REPEATS = 5
ENV = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


def interpreter(folder):
    """An environment with pytest alone, so that our own plugins weigh on neither side."""
    uv = Path(sys.executable).with_name("uv")
    subprocess.run([uv, "venv", "-q", "--no-project", "-p", sys.executable, folder], check=True)
    subprocess.run([uv, "pip", "install", "-q", "--compile", "-p", folder, "pytest"], check=True)
    return folder / "bin/python"


def timed(command, cwd):
    started = time.perf_counter()
    done = subprocess.run(command, cwd=cwd, env=ENV, capture_output=True)
    return time.perf_counter() - started, done


def audit_command(python, old, new):
    versions = ["--buggy", old, "--fixed", new, "--python", python]
    return [sys.executable, "-m", "truepass", "audit", "tests", *versions, "--json"]


def against_plain_pytest(folder, python):
    old, new = (unpack_release("sqlparse", version, folder) for version in ("0.5.0", "0.5.1"))
    seconds = {"audit": [], "fresh": [], "cached": []}
    for repeat in range(REPEATS):
        copies = [shutil.copytree(side, folder / f"{side.name}.{repeat}") for side in (old, new)]
        shutil.copytree(new / "tests", copies[0] / "tests", dirs_exist_ok=True)
        for state in ("fresh", "cached"):
            runs = [timed([python, "-m", "pytest", "tests"], copy) for copy in copies]
            assert [done.returncode for _, done in runs] == [1, 0]
            seconds[state].append(sum(took for took, _ in runs))
        took, done = timed(audit_command(python, old, new), folder)
        assert json.loads(done.stdout)["counts"]["effective"] == 11
        seconds["audit"].append(took)
    audit, fresh, cached = map(statistics.median, seconds.values())
    print(f"sqlparse 0.5.0 to 0.5.1, the median of {REPEATS}: the audit takes {audit:.2f} s")
    print(f"  two plain runs on fresh copies: {fresh:.2f} s, a ratio of {audit / fresh:.2f}")
    print(f"  two plain runs, bytecode cached: {cached:.2f} s, a ratio of {audit / cached:.2f}")


def made_up_project(folder, tests):
    """A hundred tests a file, of which one in a hundred catches the bug."""
    for side, bug in (("old", " + (x % 100 == 0)"), ("new", "")):
        (folder / side / "tests").mkdir(parents=True)
        (folder / side / "shop.py").write_text(f"def double(x): return x * 2{bug}\n")
    for first in range(0, tests, 100):
        cases = (
            f"def test_{x}(): assert double({x}) == {2 * x}" for x in range(first, first + 100)
        )
        source = "\n".join(["from shop import double", *cases])
        (folder / f"new/tests/test_{first}.py").write_text(source)


def with_peak_memory(command, cwd, exit_code=0):
    """Seconds, and the most megabytes that the whole process tree held at once."""
    started, peak = time.perf_counter(), 0
    with subprocess.Popen(
        command, cwd=cwd, env=ENV, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as audit:
        while audit.poll() is None:
            with suppress(psutil.Error):
                top = psutil.Process(audit.pid)
                family = [top, *top.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.1)
    assert audit.returncode == exit_code
    return time.perf_counter() - started, peak / 2**20


def growth(folder, python):
    measured = []
    for tests in (1_000, 10_000):
        made_up_project(folder / str(tests), tests)
        seconds, memory = with_peak_memory(audit_command(python, "old", "new"), folder / str(tests))
        print(f"{tests:,} tests: {seconds:.1f} s, {memory:.0f} MB")
        measured.append((seconds, memory))
    time_ratio, memory_ratio = (large / small for small, large in zip(*measured, strict=True))
    print(f"  ten times the tests: {time_ratio:.1f} times the time, {memory_ratio:.1f} the memory")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        python = interpreter(Path(name, "env"))
        against_plain_pytest(Path(name), python)
        growth(Path(name), python)
