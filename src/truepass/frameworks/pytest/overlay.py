"""A thin virtual environment over the project's own, whose every process loads the guard.

A test's subprocess may clear its variables, but it still starts `sys.executable`, or a script
beside it. Both lead here.
"""

import os
import shutil
from pathlib import Path

from truepass.frameworks.pytest.interpreter import Interpreter

_INSIDE = Path(__file__).with_name("inside")
_OWN_ENTRIES = ("bin", "lib", "lib64", "pyvenv.cfg")

_SITE = """\
import site, sys

sys.path.extend(entry for entry in {path!a} if entry not in sys.path)
from _truepass import guard, config

# Before the project's own .pth files, which may import its code, and again after them.
guard.install(config.CONFIG)
for folder in {sites!a}:
    site.addsitedir(folder)
guard.install(config.CONFIG)

# A test that asks where packages are installed means the project's own.
_ours = site.getsitepackages
site.getsitepackages = lambda prefixes=None: _ours(prefixes) if prefixes else {sites!a} + _ours()
"""

# For an interpreter other than the overlay's, which finds this through PYTHONPATH.
_SITECUSTOMIZE = """\
import sys

if sys.version_info >= (3, 9):
    from _truepass import guard, config
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec

    hidden = PathFinder.find_spec("sitecustomize", [p for p in sys.path if p != {hooks!r}])
    if hidden:
        hidden.loader.exec_module(module_from_spec(hidden))
    guard.install(config.CONFIG)
"""


def write_hooks(folder: Path, config: dict[str, object]) -> None:
    package = folder / "_truepass"
    # With their bytecode and times, which spares every run from compiling them.
    shutil.copytree(_INSIDE, package)
    for each in (package, *package.glob("__pycache__")):
        each.chmod(0o700)
    (package / "config.py").write_text(f"CONFIG = {config!a}\n")
    (folder / "sitecustomize.py").write_text(_SITECUSTOMIZE.format(hooks=str(folder)), "utf-8")


def write_overlay(folder: Path, interpreter: Interpreter, hooks: Path, path: list[str]) -> Path:
    """Returns the Python to start. `path` is what PYTHONPATH would have added."""
    if os.name != "posix":
        return Path(interpreter.executable)
    major, minor, _ = interpreter.version
    family = "pypy" if interpreter.implementation == "pypy" else "python"
    site = folder / f"lib/{family}{major}.{minor}{'t' * interpreter.free_threaded}/site-packages"
    site.mkdir(parents=True)
    (site / "truepass.pth").write_text("import _truepass_site\n")
    (site / "_truepass_site.py").write_text(
        _SITE.format(path=[*path, str(hooks)], sites=interpreter.sites)
    )
    home = Path(interpreter.base_executable).parent
    (folder / "pyvenv.cfg").write_text(
        f"home = {home}\ninclude-system-site-packages = false\n", "utf-8"
    )
    python = folder / "bin/python"
    python.parent.mkdir()
    for name in ("python", "python3", f"python{major}.{minor}"):
        python.with_name(name).symlink_to(interpreter.base_executable)
    if interpreter.prefix != "/usr":
        _mirror_prefix(Path(interpreter.prefix), folder, python)
    return python


def _mirror_prefix(prefix: Path, folder: Path, python: Path) -> None:
    for entry in prefix.iterdir():
        if entry.name not in _OWN_ENTRIES:
            (folder / entry.name).symlink_to(entry)
    for script in (prefix / "bin").glob("*"):
        if not os.path.lexists(mirrored := folder / "bin" / script.name):
            if body := _python_script(script):
                mirrored.write_bytes(os.fsencode(f"#!/bin/sh\n'''exec' \"{python}\"") + body)
                mirrored.chmod(0o755)
            else:
                mirrored.symlink_to(script)


def _python_script(script: Path) -> bytes | None:
    """The rest of a launcher that survives spaces in its path, as pip writes one."""
    try:
        with script.open("rb") as file:
            first = file.readline(1024)
            if first == b"#!/bin/sh\n":
                first = b"#!" + file.readline(1024) + file.readline(8)
                first = first if first.startswith(b"#!'''exec'") else b""
            if first.startswith(b"#!") and b"python" in first:
                return b" \"$0\" \"$@\"\n' '''\n" + file.read()
    except OSError:
        pass
    return None
