"""The new version of a file with one unit, or one hunk, as it was before the change."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, takewhile

from tree_sitter import Node

from truepass.frameworks.edits import MOST_EDITS, edits_between
from truepass.frameworks.parts import Break, Edit
from truepass.frameworks.syntax.forms import parameters
from truepass.frameworks.syntax.grammars import BLOCKS, ancestors, child, line_of, text, walk, words
from truepass.frameworks.syntax.source import Source, Splice, Unit, blanked
from truepass.records.audit import Fault

_GUARD = re.compile(
    rb"^\s*@(?!Override|Suppress)|\b(throw\b|panic\(|require\(|return .*[eE]rr)", re.M
)
# A text, a call, a number, or a way out.
_PIECE = re.compile(
    rb""""[^"]*"|'[^']*'|`[^`]*`|\b(?!if|for|while|switch|catch)\w+\(|\b\d[\w.]*"""
    rb"|\b(?:return|break|continue|throw)\b"
)
_MESSAGE = re.compile(rb"(?i)\blog|console\.|print")
_ERROR = re.compile(rb"(?i)throw|err|exception|panic")
_PASSES_AN_ERROR_ON = re.compile(rb"\s*if err != nil \{\s*return .*\s*\}\s*")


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
    yield from islice(_each_new_operand(old, new), MOST_EDITS)


def _alters(was: bytes, now: bytes, old: Unit, new: Unit) -> bool:
    """Whether it gains or loses a piece that has not just moved in the file, outside a message.

    There is no witness here to tell such an edit from a refactoring, so a test must notice it.
    """
    if was.strip() and now.strip() and _ERROR.search(was) and _ERROR.search(now):
        return False
    if _PASSES_AN_ERROR_ON.fullmatch(was + now):
        return False
    # A line that is only indented anew can look like a removal and an addition.
    lines = [Counter(map(bytes.strip, each.data.splitlines())) for each in (old, new)]
    before, after = (
        _pieces(
            b"\n".join(e for e in map(bytes.strip, each.splitlines()) if lines[0][e] != lines[1][e])
        )
        for each in (was, now)
    )
    in_files = _pieces(old.source.data), _pieces(new.source.data)
    return any(in_files[0][piece] != in_files[1][piece] for piece in before.keys() ^ after.keys())


def _pieces(code: bytes) -> Counter[bytes]:
    lines = (
        each for each in code.splitlines() if not each.lstrip().startswith((b"//", b"*", b"/*"))
    )
    return Counter(_PIECE.findall(b"\n".join(e for e in lines if not _MESSAGE.search(e))))


def _each_new_operand(old: Unit, new: Unit) -> Iterator[Break]:
    """Where a condition that was there gains several operands, each left out alone."""
    operands = [
        (node, own, other)
        for node in walk(new.node)
        if len(node.children) == 3 and node.children[1].type in ("&&", "||")
        for own, other in (node.children[::2], node.children[::-2])
        if not child(own, "&&", "||")
    ]
    was, roots = text(old.node), [_whole_condition(node) for node, _, _ in operands]
    are_new = [
        (root, text(own) not in was) for root, (_, own, _) in zip(roots, operands, strict=True)
    ]
    for root, (node, own, other) in zip(roots, operands, strict=True):
        if text(own) not in was and are_new.count((root, True)) > 1 and (root, False) in are_new:
            splice = node.start_byte, node.end_byte, other.text or b""
            edited = with_what_it_uses(new.source, [splice], old.source.imports)
            shown, change = (" ".join(text(each).split())[:80] for each in (root, own))
            fault = Fault(new.source.path, line_of(node), shown, f"`{change}` is left out", True)
            yield Break(fault, {new.source.path: edited})


def _whole_condition(node: Node) -> Node:
    return [node, *takewhile(lambda each: child(each, "&&", "||"), ancestors(node))][-1]
