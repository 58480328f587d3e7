"""Whether `truepass doubt` grows faster than the project that it is given.

    python -m benchmarks.doubt_growth [MODULES]

The package imports all its modules, as many do. Each has ten documented functions and ten tests,
and one function in the package has a bug that its test pins.
"""

import resource
import sys
import tempfile
from pathlib import Path

from benchmarks.audit import interpreter, with_peak_memory

FUNCTION = '''
def add_{n}(x):
    """
    >>> add_{n}(100)
    {documented}
    """
    return x + {added}
'''
TEST = "def test_{n}(): assert add_{n}(1) == {wanted}\n"


def made_up_project(folder, modules):
    (folder / "shop").mkdir(parents=True)
    (folder / "tests").mkdir()
    imports = (f"from . import part_{module}\n" for module in range(modules))
    (folder / "shop/__init__.py").write_text("".join(imports))
    for module in range(modules):
        code, tests = "", f"from shop.part_{module} import *\n"
        for n in range(10):
            added = n + ((module, n) == (0, 5))
            code += FUNCTION.format(n=n, documented=100 + n, added=added)
            tests += TEST.format(n=n, wanted=1 + added)
        (folder / f"shop/part_{module}.py").write_text(code)
        (folder / f"tests/test_{module}.py").write_text(tests)


def processor_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(folder, python, modules):
    made_up_project(folder, modules)
    # The time of what dies with a PID namespace is not passed up to its parent.
    options = ["--python", python, "--sandbox", "none"]
    before = processor_seconds()
    _, memory = with_peak_memory([sys.executable, "-m", "truepass", "doubt", *options], folder, 1)
    seconds = processor_seconds() - before
    print(f"{10 * modules:,} functions and tests: {seconds:.1f} s of processor, {memory:.0f} MB")
    return seconds, memory


if __name__ == "__main__":
    usual = int(sys.argv[1]) if sys.argv[1:] else 50
    with tempfile.TemporaryDirectory() as name:
        python = interpreter(Path(name, "env"))
        small, large = (measure(Path(name, str(n)), python, n) for n in (usual, 10 * usual))
    time_ratio, memory_ratio = (b / a for a, b in zip(small, large, strict=True))
    print(
        f"  ten times the project: {time_ratio:.1f} times the time, {memory_ratio:.1f} the memory"
    )
