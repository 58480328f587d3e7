"""How long `truepass locate` takes on large logs and trees, and how that grows.

From the repository's root: python -m benchmarks.locate [MEGABYTES [FILES]]
Each figure is the whole command, beside a baseline from the same run: one regular expression
over the decoded log, or a walk of the tree.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TRACE = "java.lang.Error: no\n\tat shop.Cart.total(Cart.java:2)\n"
THEIRS = "java.io.IOException: reset\n" + "\tat org.lib.Pool.take(Pool.java:71)\n" * 30
LINE = "2026-03-02T09:14:07.311Z INFO [http-8080-3] c.s.web.Access : GET /cart/1841 200 in 12 ms\n"
LOGS = {
    "plain lines": LINE,
    "a library's trace every 1,000 lines": LINE * 1_000 + THEIRS,
    "JSON, a file name on every line": json.dumps({"caller": "web.go:41", "msg": LINE[:-1]}) + "\n",
    "nothing but libraries' traces": THEIRS,
    "nothing but traces from another version": THEIRS + "\tat shop.Cart.total(Cart.java:99)\n",
}
ONE_REGEX = "import re, sys; re.findall(r'at ([\\w.]+)\\((.+):(\\d+)\\)', open(sys.argv[1]).read())"
WALK = "import os, sys; sum(len(names) for _, _, names in os.walk(sys.argv[1]))"


def seconds(*arguments):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    started = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL, env=env)
    return time.perf_counter() - started


def locate(log, repo):
    """Exit code 0, which `seconds` insists on, says that the last trace was found."""
    return seconds("-m", "truepass", "locate", log, "--repo", repo, "--json")


def main(megabytes=100, files=100_000):
    with tempfile.TemporaryDirectory() as folder:
        repo, log = Path(folder, "repo"), Path(folder, "log")
        (repo / "shop").mkdir(parents=True)
        (repo / "shop/Cart.java").write_text("package shop;\nint total;\n")
        log.write_text(TRACE)
        locate(log, repo)
        for name, unit in LOGS.items():
            taken = []
            for size in (megabytes * 10**5, megabytes * 10**6):
                log.write_text(unit * (size // len(unit)) + TRACE)
                taken.append(locate(log, repo))
            ratio = taken[1] / seconds("-c", ONE_REGEX, log)
            print(
                f"{name}: {taken[0]:.2f} s, ten times as much {taken[1]:.2f} s, {ratio:.1f}x regex"
            )
        log.write_text(TRACE)
        for number in range(files):
            module = repo / f"module{number // 50}"
            module.mkdir(exist_ok=True)
            (module / f"Type{number % 5_000}.java").touch()
        taken, walk = locate(log, repo), seconds("-c", WALK, repo)
        print(f"{files:,} files in a folder: {taken:.2f} s, {taken / walk:.1f}x a walk")
        subprocess.run("git init -q && git add -A", shell=True, cwd=repo, check=True)
        taken = locate(log, repo)
        print(f"{files:,} files in git: {taken:.2f} s, {taken / walk:.1f}x a walk")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
