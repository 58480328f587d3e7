"""The new version of a file with one unit as it was before the change."""

import re
from collections.abc import Iterator, Mapping, Sequence

from truepass.frameworks.parts import Edit
from truepass.frameworks.syntax.forms import parameters
from truepass.frameworks.syntax.grammars import BLOCKS, child, words
from truepass.frameworks.syntax.source import Source, Splice, Unit, blanked


def of_unit(
    old: Unit | None,
    new: Unit | None,
    target: Source,
    removed: Sequence[Unit],
    renames: Mapping[str, str],
) -> Edit:
    """Brings back the imports and the `removed` units that the old one uses, renamed."""
    if not old:
        assert new
        return {target.path: with_what_it_uses(target, [blanked(target, new.node)], {})}
    if not target.data:
        return {target.path: old.source.data}
    needed = [old]
    for unit in needed:
        used = (u for u in removed if u.source is old.source and unit.words & set(u.binds))
        needed += [each for each in used if each not in needed]
    splices = [(*new.span, _old_text(old, new))] if new else []
    splices += (each for unit in needed[bool(new) :] for each in _restored(unit, target))

    def today(word: re.Match[bytes]) -> bytes:
        return renames.get(word[0].decode(), word[0].decode()).encode()

    splices = [(start, end, re.sub(rb"\w+", today, code)) for start, end, code in splices]
    return {target.path: with_what_it_uses(target, splices, old.source.imports)}


def _old_text(old: Unit, new: Unit) -> bytes:
    """A function that only gained parameters keeps them, so that new calls reach the old body."""
    if old.function and new.function and {*parameters(old.function)} < {*parameters(new.function)}:
        before, after = (child(each.function, *BLOCKS, "function_body") for each in (old, new))
        if before and after:
            head = new.source.data[new.span[0] : after.start_byte]
            return head + old.source.data[before.start_byte : old.span[1]]
    return old.data


def _restored(unit: Unit, target: Source) -> Iterator[Splice]:
    """After the unit that it followed, or else at the start of its class or the end of its file."""
    parent, code = unit.node.parent, unit.source.data[unit.node.start_byte : unit.node.end_byte]
    has_commas = bool(parent and child(parent, ","))
    before = [u.name for u in unit.source.units if u.node.parent == parent and u.span < unit.span]
    present = {each.name: each for each in target.units}
    if anchor := next((present[name] for name in reversed(before) if name in present), None):
        yield anchor.node.end_byte, anchor.node.end_byte, b"," * has_commas + b"\n" + code + b"\n"
    elif parent == unit.source.root:
        yield len(target.data), len(target.data), b"\n" + code + b"\n"
    elif (owner := present.get(".".join(unit.scope))) and owner.members:
        at = owner.members.start_byte + 1
        yield at, at, b"\n" + code + b"," * has_commas + b"\n"


def with_what_it_uses(target: Source, splices: list[Splice], old: Mapping[str, str]) -> bytes:
    """Go refuses an import that is not used, and so can TypeScript."""
    edited = Source(target.path, target.spliced(splices))
    was, now = (_names_used(each) for each in (target, edited))
    back = {name: line for name, line in old.items() if name in now or name.endswith(("*", "*;"))}
    kept = {name: line for name, line in edited.imports.items() if name not in was - now}
    return edited.data if back | kept == edited.imports else with_imports(edited, back | kept)


def _names_used(source: Source) -> set[str]:
    return set().union(*(words(e) for e in source.root.children if e not in source.import_nodes))


def with_imports(source: Source, imports: Mapping[str, str]) -> bytes:
    """Puts them on one line, so that the rest of the file stays where it is."""
    at = source.import_nodes[0].start_byte if source.import_nodes else source.after_header
    line = "".join(f"{each.rstrip(';')}; " for each in imports.values() if each).encode()
    lines = line if source.import_nodes else b"\n" + line
    return source.spliced([(at, at, lines), *(blanked(source, e) for e in source.import_nodes)])
