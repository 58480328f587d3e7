"""Sets a workspace's probes and edit up for one run, and reads what the probes logged."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from truepass.frameworks.interface import Selection, Traced
from truepass.frameworks.parts import Edit
from truepass.frameworks.pytest.inside import probes
from truepass.frameworks.pytest.miss_log import take_entries
from truepass.frameworks.pytest.workspace import Workspace
from truepass.system import trees


@contextmanager
def probing(workspace: Workspace, selection: Selection, traced: Traced) -> Iterator[None]:
    """Fills `traced` on the way out, and leaves the copy as it was."""
    edit, trace, project = selection.edit, selection.trace, workspace.tree.project
    if not edit and not trace:
        yield
        return

    def absolute(file: str) -> str:
        return os.path.realpath(project / file)

    in_memory = {
        file: content
        for file, content in edit.items()
        if file.endswith(".py") and content and (project / file).is_file()
        if file not in workspace.untraced
    }
    sources = {file for file in (*trace, *in_memory) if file.endswith(".py")}
    files = {
        absolute(file): {
            "name": file,
            "source": in_memory.get(file),
            "functions": trace.get(file, ()),
            "results": bool(trace.get(file)),
        }
        for file in sources
    }
    data = {absolute(file): file for file in trace if file not in sources}
    modules = (
        [file for file in workspace.setup.test_files if "conftest" not in file] if trace else []
    )
    plan: dict[str, object] = {
        "files": files,
        "data": data,
        "test_modules": list(map(absolute, modules)),
    }
    plan["copy"] = absolute("")
    plan_file, log = workspace.folder / probes.PLAN, workspace.folder / probes.LOG
    trees.write_file(workspace.folder, probes.PLAN, ascii(plan).encode())
    on_disk = {file: content for file, content in edit.items() if file not in in_memory}
    before = {f: (project / f).read_bytes() if (project / f).is_file() else None for f in on_disk}
    try:
        _write(workspace, on_disk)
        yield
        _read(log, traced)
        workspace.untraced.update(traced.untraced)
    finally:
        _write(workspace, before)
        plan_file.unlink()


def _write(workspace: Workspace, edit: Edit) -> None:
    tree = workspace.tree
    for file, content in edit.items():
        path, [name] = tree.project / file, tree.from_top([file])
        mode = path.stat().st_mode if path.is_file() else 0o755
        trees.remove_files(tree.top, [name])
        if content is not None:
            trees.write_file(tree.top, name, content)
            path.chmod(mode)
        # Python would take these for current, if the size and the second are the same.
        with suppress(OSError):
            cached = [each.name for each in (path.parent / "__pycache__").iterdir()]
            folder = Path(name).parent / "__pycache__"
            stale = (str(folder / each) for each in cached if each.startswith(f"{path.stem}."))
            trees.remove_files(tree.top, stale)


def _read(log: Path, traced: Traced) -> None:
    subject = ""
    for kind, name, value in take_entries(log):
        file, _, rest = name.rpartition(":")
        match kind:
            case probes.SUBJECT:
                subject = name
            case probes.LINE if rest.isdecimal():
                traced.lines[file, int(rest)].add(subject)
            case probes.RESULT:
                traced.returned[file, rest].setdefault(subject, []).append(value)
            case probes.CALL:
                traced.calls[file, rest].append(value)
            case probes.ENTRY:
                traced.entries[file, int(rest)].append(value)
            case probes.UNTRACED:
                traced.untraced[name].add(subject)
            case probes.READ:
                traced.read_as_text[name].add(subject)
