"""How many misguided tests `truepass doubt` finds with no model, and how often it is wrong.

    python -m benchmarks.doubt labelled-tests.jsonl [--part tuning|held-out]

`doubt` gets each buggy file with the tests that pass on it, and in a second run each fixed file
with the tests that pass on that. Twenty cases are the modules of a project, and share nothing.
Every third problem was held out while the parser and the edits were written.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

GREEN = {"buggy": ("misguided", "both_pass"), "fixed": ("effective", "both_pass")}
BATCH = 20
LEAST_RECALL, LEAST_PRECISION = 0.50, 0.97


def number(case):
    return int(case["id"].rpartition("/")[2])


def part_of(case):
    return "held-out" if number(case) % 3 == 2 else "tuning"


def write_project(cases, side, folder):
    folder.mkdir(parents=True, exist_ok=True)
    # The plugins of our own environment would triple the time of each pytest run.
    (folder / "pytest.ini").write_text("[pytest]\naddopts = --disable-plugin-autoload\n")
    for case in cases:
        module = f"case_{number(case)}"
        header, *tests = case["tests"].split("\n\n\ndef ")
        green = [test for test in tests if case["labels"][test.partition("(")[0]] in GREEN[side]]
        text = "\n\n\ndef ".join([header.replace("solution", module, 1), *green])
        (folder / f"{module}.py").write_text(case[side], "utf-8")
        (folder / f"test_{module}.py").write_text(text + "\n", "utf-8")


def doubted(cases, side, folder):
    """Each doubted test, as its case and its true label."""
    write_project(cases, side, folder)
    command = [sys.executable, "-m", "truepass", "doubt", "--json"]
    ran = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if ran.returncode not in (0, 1, 3):
        sys.exit(ran.stderr)
    by_file = {f"test_case_{number(case)}.py": case for case in cases}
    ids = [test["id"].split("::") for test in json.loads(ran.stdout)["tests"] if test["doubted"]]
    return [(by_file[file], by_file[file]["labels"][name]) for file, name in ids]


def measure(cases, folder):
    """For each part: the misguided tests, those found, and the false alarms on each side."""
    counts = {part: Counter() for part in ("tuning", "held-out")}
    for case in cases:
        counts[part_of(case)]["misguided"] += list(case["labels"].values()).count("misguided")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = [
            (side, pool.submit(doubted, cases[n : n + BATCH], side, folder / f"{side}-{n}"))
            for side in GREEN
            for n in range(0, len(cases), BATCH)
        ]
    for side, run in runs:
        for case, label in run.result():
            counts[part_of(case)]["found" if label == "misguided" else side] += 1
    return counts | {"all": counts["tuning"] + counts["held-out"]}


def rates(counts):
    alarms = counts["found"] + counts["buggy"] + counts["fixed"]
    return counts["found"] / counts["misguided"], counts["found"] / max(alarms, 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("cases", type=Path)
    parser.add_argument("--part", choices=["tuning", "held-out"])
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the projects here")
    arguments = parser.parse_args()
    cases = map(json.loads, arguments.cases.read_text("utf-8").splitlines())
    cases = [case for case in cases if arguments.part in (None, part_of(case))]
    with tempfile.TemporaryDirectory() as scratch:
        parts = measure(cases, arguments.keep or Path(scratch))
    print("part      misguided  doubted  false: buggy  fixed  recall  precision")
    for part, counts in parts.items():
        if counts["misguided"]:
            recall, precision = rates(counts)
            print(
                f"{part:9} {counts['misguided']:9} {counts['found']:8} {counts['buggy']:13}"
                f" {counts['fixed']:6} {recall:7.1%} {precision:10.1%}"
            )
    recall, precision = rates(parts["all"])
    sys.exit(recall < LEAST_RECALL or precision < LEAST_PRECISION)


if __name__ == "__main__":
    main()
