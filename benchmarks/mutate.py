"""`truepass mutate` beside mutmut, beside its own `--isolate`, and at ten times the size.

Run on an idle machine, from the repository's root:
.venv/bin/python -m benchmarks.mutate speed|memory|exact [PACKAGE...]
"""

import json
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.audit import ENV, interpreter, timed
from tests.support.releases import unpack_release

MUTMUT = "mutmut==3.10.0"
MOST_ISOLATED = 30


class Package(NamedTuple):
    version: str
    source: str
    """mutmut must be told this, and where the tests are."""
    tests: str
    needs: tuple[str, ...] = ()
    options: str = ""
    """For pytest, in place of the package's own, which measure coverage."""


PACKAGES = {
    "inflection": Package("0.5.1", "inflection", "test_inflection.py"),
    "parse": Package("1.20.2", "parse.py", "tests"),
    "cachetools": Package("4.2.1", "cachetools", "tests"),
    "itsdangerous": Package("2.2.0", "src", "tests", ("freezegun",)),
    "async-lru": Package("2.0.5", "async_lru", "tests", ("pytest-asyncio",), "--asyncio-mode=auto"),
    "daffy": Package("0.14.1", "daffy", "tests", ("pandas<3", "polars", "pytest-mock", "tomli")),
    "django-dirtyfields": Package(
        "1.9.7",
        "src",
        "tests",
        ("django<6", "pytest-django", "jsonfield"),
        # These leave files behind, and so fail in mutmut's second run.
        "--ds=tests.django_settings -k 'not test_file_fields'",
    ),
}
# By mutmut's exit codes. It has not judged a mutant for which it found no test.
MUTMUT_CAUGHT, MUTMUT_SURVIVED = {1, 3, 36, 24, -24, 152, 255, -9, -11}, 0


def command(python, *more):
    options = ["--python", python, "--json"]
    return [sys.executable, "-m", "truepass", "mutate", *options, *more]


def mutants_of(done):
    outcome = json.loads(done.stdout)
    assert outcome.get("mutants"), outcome
    return {mutant["id"]: mutant["status"] for mutant in outcome["mutants"]}


def run_truepass(project, python):
    seconds, done = timed(command(python), project)
    counts = Counter(mutants_of(done).values())
    return counts.total(), counts["killed"] + counts["timeout"], counts["survived"], seconds


def prepare(name, folder):
    """Returns the unpacked package, and an interpreter with what its tests need."""
    package, uv = PACKAGES[name], Path(sys.executable).with_name("uv")
    project, python = unpack_release(name, package.version, folder), interpreter(folder / name)
    install = [uv, "pip", "install", "-q", "--compile", "-p", python, MUTMUT, *package.needs]
    subprocess.run(install, check=True)
    (project / "pytest.ini").write_text(f"[pytest]\naddopts = {package.options}\n")
    return project, python


def run_mutmut(project, python, package):
    with (project / "setup.cfg").open("a") as settings:
        settings.write(f"\n[mutmut]\nsource_paths={package.source}\n")
        settings.write(f"also_copy={package.tests}\n  pytest.ini\n")
        settings.write(f"pytest_add_cli_args_test_selection={package.tests}\n")
    seconds, done = timed([python.with_name("mutmut"), "run"], project)
    files = (json.loads(meta.read_text()) for meta in project.glob("mutants/**/*.meta"))
    codes = [code for file in files for code in file["exit_code_by_key"].values()]
    caught = sum(code in MUTMUT_CAUGHT for code in codes)
    assert caught, done.stdout[-2000:]
    return len(codes), caught, codes.count(MUTMUT_SURVIVED), seconds


def speed(folder, names):
    """Each tool starts cold, with its defaults. A mutant that no test ran does not count."""
    ratios = []
    for name in names:
        (ours, python), version = prepare(name, folder), PACKAGES[name].version
        theirs = shutil.copytree(ours, folder / f"{name} for mutmut" / ours.name)
        results = {
            "truepass": run_truepass(ours, python),
            "mutmut": run_mutmut(theirs, python, PACKAGES[name]),
        }
        rates = []
        for tool, (made, caught, survived, seconds) in results.items():
            judged = caught + survived
            rates.append(judged / seconds)
            print(
                f"{name} {version}, {tool}: {made} mutants, {judged} judged, "
                f"{caught / judged:.0%} of those caught, {seconds:.1f} s, {rates[-1]:.1f} a second"
            )
        ratios.append(rates[0] / rates[1])
        print(f"  a ratio of {ratios[-1]:.1f}", flush=True)
    print(f"The geometric mean is {statistics.geometric_mean(ratios):.1f}")


def exact(folder, names):
    """On a seeded sample, since `--isolate` takes about a second of processor time a mutant."""
    for name in names:
        project, python = prepare(name, folder)
        fast = mutants_of(timed(command(python), project)[1])
        sample = random.Random(0).sample(sorted(fast), min(MOST_ISOLATED, len(fast)))
        only = [f"--only={id}" for id in sample]
        isolated = mutants_of(timed(command(python, "--isolate", *only), project)[1])
        differing = [id for id in isolated if fast[id] != isolated[id]]
        print(f"{name}: {len(isolated)} mutants, {len(differing)} differ {differing}", flush=True)


def memory(folder, names):
    """On a made-up project whose every module has 20 tests and gives 100 mutants."""
    python = interpreter(folder / "env")
    function = "def price_{}(n):\n    return n * 3 + 1\n"
    strong = "def test_{0}():\n    assert shop.price_{0}(2) == 7\n"
    weak = "def test_{0}():\n    shop.price_{0}(2)\n"
    cases = ((10, 10, strong), (100, 10, strong), (100, 100, strong), (100, 100, weak))
    for case, (modules, mutated, test) in enumerate(cases):
        (project := folder / f"project {case}").mkdir()
        for number in range(modules):
            (project / f"shop_{number}.py").write_text("".join(map(function.format, range(20))))
            tests = "".join(map(test.format, range(20)))
            (project / f"test_{number}.py").write_text(f"import shop_{number} as shop\n{tests}")
        paths = (f"shop_{number}.py" for number in range(mutated))
        started = time.perf_counter()
        with (folder / "outcome.json").open("wb") as output:
            running = psutil.Popen(
                command(python, *paths),
                cwd=project,
                env=ENV,
                stdout=output,
                stderr=subprocess.DEVNULL,
            )
            own, whole = peak_megabytes(running)
        counts = Counter(json.loads((folder / "outcome.json").read_bytes())["counts"])
        print(
            f"{counts.total()} mutants, {counts['survived']} survivors, {20 * modules} tests: "
            f"{time.perf_counter() - started:.1f} s; at the peak, "
            f"{own} MB in truepass and {whole} MB with all that it started"
        )


def peak_megabytes(running):
    own = whole = 0
    while running.poll() is None:
        with suppress(psutil.Error):
            own = max(own, high_water_mark(running))
            family = (running, *running.children(recursive=True))
            whole = max(whole, sum(member.memory_full_info().pss for member in family))
        time.sleep(0.05)
    return own >> 20, whole >> 20


def high_water_mark(running):
    """The kernel's, which no peak between two looks escapes."""
    status = Path(f"/proc/{running.pid}/status").read_text()
    return int(found[1]) << 10 if (found := re.search(r"VmHWM:\s+(\d+)", status)) else 0


if __name__ == "__main__":
    part = {"speed": speed, "memory": memory, "exact": exact}[(sys.argv[1:] or ["speed"])[0]]
    with tempfile.TemporaryDirectory() as scratch:
        part(Path(scratch), sys.argv[2:] or PACKAGES)
