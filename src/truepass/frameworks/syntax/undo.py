"""The new version of a file with one unit, or one hunk, as it was before the change."""

import re
from collections.abc import Iterator, Mapping, Sequence

from truepass.frameworks.edits import MOST_EDITS, edits_between
from truepass.frameworks.parts import Break, Edit
from truepass.frameworks.syntax.forms import parameters
from truepass.frameworks.syntax.grammars import BLOCKS, child, line_of, words
from truepass.frameworks.syntax.source import Source, Splice, Unit, blanked
from truepass.records.audit import Fault

_GUARD = re.compile(
    rb"^\s*@(?!Override|Suppress)|\b(throw\b|panic\(|require\(|return .*[eE]rr)", re.M
)
_CALL = re.compile(rb"\s*(?:await |defer )?([\w.]+\()")
_TEXT = re.compile(rb""""[^"]*"|'[^']*'|`[^`]*`""")
_MESSAGE = re.compile(rb"(?i)\blog|console\.|print|throw|err|exception|panic")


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


def each_hunk(old: Unit, new: Unit) -> Iterator[Break]:
    """Each edit of a function that has several, and each guard that went with them."""
    before, after = old.data.splitlines(keepends=True), new.data.splitlines(keepends=True)
    edits = edits_between(*([e.decode("latin-1") for e in lines] for lines in (before, after)))
    has_fewer_guards = len(_GUARD.findall(old.data)) > len(_GUARD.findall(new.data))
    for was, now, is_a_swap in edits[:MOST_EDITS]:
        i, j, k, m = was.start, was.stop, now.start, now.stop
        splice = (*new.span, b"".join([*after[:k], *before[i:j], *after[m:]]))
        edited = with_what_it_uses(new.source, [splice], old.source.imports)
        source = Source(new.source.path, edited)
        if not source.root.has_error and all(each.form() != new.form() for each in source.units):
            shown = (
                b"".join([*after[k:m], *before[i:j]])
                .decode(errors="replace")
                .strip()
                .partition("\n")[0]
                .strip()[:80]
            )
            is_guard = has_fewer_guards and bool(_GUARD.search(b"".join(before[i:j])))
            alters = is_a_swap or _alters(b"".join(before[i:j]), b"".join(after[k:m]), old, new)
            change = "the removal is undone" if k == m else "that edit alone is undone"
            fault = Fault(source.path, line_of(new.node) + k, shown, change, is_guard or alters)
            yield Break(fault, {source.path: edited})


def _alters(was: bytes, now: bytes, old: Unit, new: Unit) -> bool:
    """Whether it swaps a text, or adds or takes out a call, that has not just moved in the file."""
    was, now = was.strip(), now.strip()
    if was and now:
        is_a_swap = _TEXT.sub(b"", was).split() == _TEXT.sub(b"", now).split()
        pieces = set(_TEXT.findall(was)) ^ set(_TEXT.findall(now)) if is_a_swap else set()
    else:
        pieces = {found[1]} if (found := _CALL.match(was or now)) else set()
    has_moved = all(old.source.data.count(each) == new.source.data.count(each) for each in pieces)
    return not (has_moved or _MESSAGE.search(was + now))
