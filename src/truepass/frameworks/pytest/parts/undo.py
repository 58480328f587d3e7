"""The new version of a file with some of its units as they were before the change."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from truepass.frameworks.parts import Edit
from truepass.frameworks.pytest.mutation.source import Source, Span, split_lines
from truepass.frameworks.pytest.parts.normal_form import (
    Function,
)
from truepass.frameworks.pytest.parts.units import Kind, Module, Unit, start_of

_Splice = tuple[Module, Span, str]


def undo(
    pairs: Sequence[tuple[Unit | None, Unit | None]],
    removed: Sequence[Unit],
    modules: Mapping[str, Module],
    renames: Mapping[str, str],
) -> Edit:
    """Takes each unit's old and new version, and brings back what of `removed` the old ones use.

    `modules` are the new files, and `renames` gives the old name of each new one. What the change
    renamed keeps its new name, since the rest of the code uses that.
    """
    splices = [each for old, new in pairs for each in _splices(old, new, removed, modules)]
    now = {old: new for new, old in renames.items()}
    by_module: dict[Module, set[tuple[Span, str]]] = defaultdict(set)
    for module, span, text in splices:
        by_module[module].add((span, re.sub(r"\w+", lambda word: now.get(word[0], word[0]), text)))
    edit = {}
    for module, found in by_module.items():
        text = module.source.text
        for (start, end), replacement in sorted(found, reverse=True):
            text = text[:start] + replacement + text[end:]
        edit[module.path] = text.encode(module.source.encoding, "backslashreplace")
    return edit


def takes_old_calls(old: Unit, new: Unit) -> bool:
    """Whether a function still has each parameter that it had, and a default for each new one."""
    before, after = parameters(old), parameters(new)
    added = [name for name in after if name not in before]
    is_in_order = list(after)[: len(before)] == list(before)
    return is_in_order and all(after[name] or name.startswith("*") for name in added)


def _splices(
    old: Unit | None, new: Unit | None, removed: Sequence[Unit], modules: Mapping[str, Module]
) -> Iterator[_Splice]:
    if old is None:
        assert new
        yield new.module, (new.span[0], new.module.source.span(new.whole)[1]), "pass"
        return
    needed: list[Unit] = []
    names = set(old.names)
    while more := [u for u in removed if _binds(u) in names and u not in (old, *needed)]:
        needed += [unit for unit in more if unit.module is old.module]
        names.update(*(unit.names for unit in needed))
        removed = [unit for unit in removed if unit not in more]
    module = new.module if new else modules[old.module.path]
    for unit in needed if new else (*needed, old):
        yield from _restored(unit, module, new)
    if new and new.kind is Kind.IMPORT:
        end = new.module.source.span(new.whole)[1]
        yield module, (end, end), f"; {ast.unparse(old.node)}"
    elif new:
        yield module, new.span, _old_text(old, new)


def _binds(unit: Unit) -> str:
    return (unit.binds or "").partition(".")[0]


def _restored(unit: Unit, module: Module, user: Unit | None) -> Iterator[_Splice]:
    """Puts a removed unit before the code that uses it, or at the end of its class or file."""
    source, block = module.source, module.tree.body
    for outer in unit.classes:
        found = [each for each in block if getattr(each, "name", None) == outer.name]
        if not found or not isinstance(found[0], ast.ClassDef):
            return
        block = found[0].body
    text = source_of(unit)
    around = [each for each in block if user and each.lineno <= user.whole.lineno]
    if around:
        at = start_of(around[-1], source)
        margin = _margin(source, at)
        yield module, (at, at), f"{_indented(text, _own_margin(unit), margin)}\n{margin}"
    else:
        at = len(source.text) if not unit.classes else source.span(block[-1])[1]
        margin = _margin(source, start_of(block[-1], source)) if unit.classes else ""
        yield module, (at, at), f"\n{margin}{_indented(text, _own_margin(unit), margin)}\n"


def source_of(unit: Unit) -> str:
    """All of a unit's text: a class with its body, and an import with its one name."""
    source = unit.module.source
    if unit.kind is Kind.IMPORT:
        return ast.unparse(unit.node)
    return source.text[unit.span[0] : source.span(unit.whole)[1]]


def _old_text(old: Unit, new: Unit) -> str:
    """A function that only gained parameters keeps them, so that new calls reach the old body."""
    before, after, text, head = parameters(old), parameters(new), old.text, ""
    marks = [list(map(ast.dump, unit.decorators)) for unit in (old, new)]
    if before.items() < after.items() and marks[0] == marks[1]:
        assert isinstance(old.node, Function)
        assert isinstance(new.node, Function)
        if old.node.body[0].lineno > old.node.lineno and new.node.body[0].lineno > new.node.lineno:
            starts = [start_of(unit.node.body[0], unit.module.source) for unit in (old, new)]  # type: ignore[attr-defined]
            head = new.text[: starts[1] - new.span[0]].rstrip()
            text = f"\n{_margin(old.module.source, starts[0])}{text[starts[0] - old.span[0] :]}"
    return head + _indented(text, _own_margin(old), _own_margin(new))


def parameters(unit: Unit) -> dict[str, str | None]:
    """Each with its default."""
    if not isinstance(unit.node, Function):
        return {}
    given = unit.node.args
    ordered = [*given.posonlyargs, *given.args]
    defaults = [*[None] * (len(ordered) - len(given.defaults)), *given.defaults, *given.kw_defaults]
    pairs = zip([*ordered, *given.kwonlyargs], defaults, strict=True)
    stars = (f"{mark}" for mark, each in (("*", given.vararg), ("**", given.kwarg)) if each)
    return {each.arg: ast.dump(value) if value else None for each, value in pairs} | dict.fromkeys(
        stars
    )


def _own_margin(unit: Unit) -> str:
    return _margin(unit.module.source, unit.span[0])


def _margin(source: Source, offset: int) -> str:
    line = source.lines[source.position(offset)[0] - 1]
    return line[: len(line) - len(line.lstrip())]


def _indented(text: str, old: str, new: str) -> str:
    first, *rest = split_lines(text)
    return (
        "\n".join([first, *(new + line.removeprefix(old) for line in rest)]) if old != new else text
    )
