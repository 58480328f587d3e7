"""Versions of a file that show whether the tests meet each edit of one function."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, takewhile

from tree_sitter import Node

from truepass.frameworks.edits import MOST_EDITS, edits_between
from truepass.frameworks.parts import Break
from truepass.frameworks.syntax.breaks import RAISES
from truepass.frameworks.syntax.grammars import ancestors, child, line_of, text, walk
from truepass.frameworks.syntax.source import Source, Unit
from truepass.frameworks.syntax.undo import with_what_it_uses
from truepass.records.audit import Fault

_GUARD = re.compile(
    rb"^\s*@(?!Override|Suppress)|\b(throw\b|panic\(|require\(|return .*[eE]rr)", re.M
)
# A text, a call, a number, or a way out.
_PIECE = re.compile(
    rb""""[^"]*"|'[^']*'|`[^`]*`|\b(?!(?:if|for|while|switch|catch)\()\w+\(|\b\d[\w.]*"""
    rb"|\b(?:return|break|continue|throw)\b"
)
_MESSAGE = re.compile(rb"(?i)\b_?(s?log|logger|console)\.|\bf?print(ln|f)?\(")
_COMMENT = re.compile(rb"\s*(//|/\*|\*(\s|/|$))")
_PASSES_AN_ERROR_ON = re.compile(rb"\s*if err != nil \{\s*return .*\s*\}\s*")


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
    if all(RAISES.match(each.decode("latin-1").strip()) for each in (was, now)):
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
    in_files = _pieces_of_file(old.source.data), _pieces_of_file(new.source.data)
    return any(in_files[0][piece] != in_files[1][piece] for piece in before.keys() ^ after.keys())


def _pieces(code: bytes) -> Counter[bytes]:
    lines = (e for e in code.splitlines() if not (_COMMENT.match(e) or _MESSAGE.search(e)))
    return Counter(_PIECE.findall(b"\n".join(lines)))


_pieces_of_file = lru_cache(maxsize=2)(_pieces)


def _each_new_operand(old: Unit, new: Unit) -> Iterator[Break]:
    """Where a condition that was there gains several operands, each left out alone."""
    conditions: dict[Node, list[tuple[Node, Node, Node]]] = defaultdict(list)
    for node in walk(new.node):
        if len(node.children) == 3 and node.children[1].type in ("&&", "||"):
            sides = node.children[::2], node.children[::-2]
            operands = ((node, own, other) for own, other in sides if not child(own, "&&", "||"))
            conditions[_whole_condition(node)].extend(operands)
    was = text(old.node)
    for root, found in conditions.items():
        gained = [each for each in found if text(each[1]) not in was]
        for node, own, other in gained if 1 < len(gained) < len(found) else ():
            splice = node.start_byte, node.end_byte, other.text or b""
            edited = with_what_it_uses(new.source, [splice], old.source.imports)
            shown, change = (" ".join(text(each).split())[:80] for each in (root, own))
            fault = Fault(new.source.path, line_of(node), shown, f"`{change}` is left out", True)
            yield Break(fault, {new.source.path: edited})


def _whole_condition(node: Node) -> Node:
    return [node, *takewhile(lambda each: child(each, "&&", "||"), ancestors(node))][-1]
