"""The audit of a one-function fix beside one clean build and test run, under each build tool.

Run on an idle machine, from the repository's root, once CI's runners are installed:
.venv/bin/python -m benchmarks.builds [RUNNER...]
With `--in CLONE COMMAND`, it audits that clone's last commit beside the plain COMMAND instead.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.project import Project
from tests.support.runners import SHOPS, environment

PLAIN = {
    "maven": "mvn -o -B test",
    "gradle": "gradle --offline --no-daemon test",
    "vitest": "node_modules/.bin/vitest run",
    "jest": "node_modules/.bin/jest --no-cache",
    "go": "go test -count=1 ./...",
}


def timed(command, folder, env):
    started = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, check=True)
    return time.perf_counter() - started, done.stdout


def compare(name, folder, plain, flags, env):
    """The plain run is in a new copy, so that nothing of the project is built or cached.

    Go keeps all that it builds in one cache, so it is also timed with that empty.
    """
    _compare(name, folder, plain, flags, env)
    if plain.startswith("go "):
        with tempfile.TemporaryDirectory() as cache:
            plain = f"GOCACHE=$PWD/.cache {plain}"
            _compare(f"{name}, empty cache", folder, plain, flags, env | {"GOCACHE": cache})


def _compare(name, folder, plain, flags, env):
    with tempfile.TemporaryDirectory() as scratch:
        outputs = shutil.ignore_patterns(".git", ".gradle", "target", "build", "node_modules")
        copy = shutil.copytree(folder, Path(scratch, "copy"), symlinks=True, ignore=outputs)
        (copy / "node_modules").symlink_to(folder / "node_modules")
        build, _ = timed(["sh", "-c", plain], copy, env)
    audit, said = timed([sys.executable, "-m", "truepass", "audit", "--json", *flags], folder, env)
    assert "proven" in [part["status"] for part in json.loads(said)["changes"]]
    print(f"{name}: build {build:.1f} s, audit {audit:.1f} s, ratio {audit / build:.1f}")


def main():
    if sys.argv[1:2] == ["--in"]:
        clone = Path(sys.argv[2]).resolve()
        return compare(clone.name, clone, sys.argv[3], ["--base", "HEAD^"], os.environ)
    for runner in sys.argv[1:] or PLAIN:
        with tempfile.TemporaryDirectory() as scratch:
            shop, project = SHOPS[runner], Project(Path(scratch))
            small, body = {"small": ("fee(10)", 5)}, "if (n %s 50) { return 0; }\n    return 5;"
            shop.start(project, {"fee": body % ">"}, small)
            project.write(shop.files({"fee": body % ">="}, small | {"edge": ("fee(50)", 0)}))
            compare(runner, project.root, PLAIN[runner], [], os.environ | environment())
    return None


if __name__ == "__main__":
    main()
