"""Kills `truepass repro run` before each of its acts in turn, and looks at what is left.

An act is a rename, a removal, a new folder, a signal or a new process.
From the repository's root: python -m benchmarks.repro_kills [FIRST [LAST]]
"""

import itertools
import signal
import sys
import tempfile
from pathlib import Path

from tests.repro.lab import PAUSE, SLEEPER, Lab
from truepass.evidence.verify import verify_package


def main(first=1, last=None):
    kills = sealed = dirty = 0
    for act in itertools.islice(itertools.count(1), first - 1, last):
        with tempfile.TemporaryDirectory() as folder:
            lab = Lab(Path(folder))
            lab.write(SLEEPER, PAUSE)
            if (code := lab.start("run", kill_at=f".#{act}").wait()) != -signal.SIGKILL:
                assert code == 0, f"the run that was not killed exited with {code}"
                break
            kills += 1
            if not lab.becomes_clean():
                dirty += 1
                print(f"act {act} left {lab.leftovers()}")
                lab.cli("cleanup")
            for seal in lab.seals:
                sealed += 1
                print(f"act {act} came after the seal: {verify_package(seal).summary}")
    print(f"{kills} kills: {dirty} left something behind, {sealed} came after the seal")
    return dirty > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
