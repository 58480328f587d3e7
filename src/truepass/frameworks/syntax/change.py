"""Pairs the units of two versions, and makes a part of each pair that differs."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

from msgspec.structs import replace as changed
from tree_sitter import Node

from truepass.frameworks.change import Difference, Side
from truepass.frameworks.parts import ChangedPart, diff_lines
from truepass.frameworks.syntax import hunks, rewrites, undo
from truepass.frameworks.syntax.forms import renamed
from truepass.frameworks.syntax.grammars import AUDITED, FUNCTIONS, line_of, suffix, text
from truepass.frameworks.syntax.source import Source, Unit, is_body
from truepass.records.audit import Part, PartKind, Remark

_VERSION = re.compile(r"""(?i)\w*_?version\b[^=]*=\s*["'`]v?\d+\.\d[\w.+-]*["'`];?""")
_PRAGMA = re.compile(r"(istanbul|[cv]8) ignore|Stryker disable|@\w*Generated\b")
_EXPORTS = re.compile(
    r"""(module\.exports\s*=|export(\s+type)?)\s*(\*|\{[\w$\s,]*\})\s*(from\s*["'].*["'])?;?"""
)
_CALLED_BY_THE_RUNTIME = ("init", "main")


def read(side: Side, file: str) -> Source:
    return Source(file, side.read(file))


class SourceChange:
    def __init__(self, difference: Difference, files: Sequence[str]) -> None:
        self._difference = difference
        self._before = {file: read(difference.buggy, file) for file in files}
        self._after = {file: read(difference.fixed, file) for file in files}
        self._removed = [unit for each in self._before.values() for unit in each.units]
        self._added = [unit for each in self._after.values() for unit in each.units]
        self._pairs: list[tuple[Unit, Unit]] = []
        self._renames: dict[str, str] = {}
        self._pair(lambda unit: (unit.source.path, unit.scope, unit.binds, unit.form()))
        self._pair(lambda unit: (unit.source.path, unit.name, _first_line(unit)))
        self._pair(lambda unit: (unit.source.path, unit.name))
        self._pair(
            lambda unit: not unit.binds and (unit.source.path, re.split("[({]", unit.name)[0])
        )
        self._pair(lambda unit: unit.binds and (unit.name, _is_movable(unit) or id(unit)))
        self._find_renames()
        self._pair(lambda unit: (*(self._renames.get(e, e) for e in unit.name.split(".")),))

    def _pair(self, key: Callable[[Unit], Hashable]) -> list[tuple[Unit, Unit]]:
        """Pairs the units that have no partner yet and the same key, unless that is empty."""
        waiting = defaultdict(list)
        for old in self._removed:
            waiting[key(old)].append(old)
        found = [
            (waiting[k].pop(0), new) for new in self._added if (k := key(new)) and waiting.get(k)
        ]
        paired = {unit for pair in found for unit in pair}
        self._removed = [unit for unit in self._removed if unit not in paired]
        self._added = [unit for unit in self._added if unit not in paired]
        self._pairs += found
        return found

    def _find_renames(self) -> None:
        """Only of names that the new code has nowhere, and that no framework looks up."""

        def nameless(unit: Unit) -> Hashable:
            is_free = len(unit.binds) == 1 and not unit.is_annotated and _is_movable(unit)
            is_gone = unit.source is self._after[unit.source.path] or self._is_gone(unit)
            return is_free and is_gone and unit.form(renamed({unit.binds[0]: ""}))

        self._renames = {old.binds[0]: new.binds[0] for old, new in self._pair(nameless)}

    def _is_gone(self, unit: Unit) -> bool:
        """A public method that the old code never named may be called by a library."""
        is_private = re.search(r"\bprivate\b|^#", _first_line(unit)) or unit.members
        is_named = sum(not each.isdisjoint(unit.binds) for each in self._old_words) > 1
        is_plain = (not unit.scope or is_private or is_named) and not unit.is_annotated
        return bool(unit.binds and is_plain) and self._new_words.isdisjoint(unit.binds)

    @cached_property
    def _old_words(self) -> list[set[str]]:
        return [unit.words for source in self._before.values() for unit in source.units]

    @cached_property
    def _new_words(self) -> set[str]:
        side = self._difference.fixed
        texts = (side.read(file) for file, role in side.roles.items() if role.is_code)
        found = (word for each in texts if b"\0" not in each for word in re.findall(rb"\w+", each))
        return {*_CALLED_BY_THE_RUNTIME, *map(bytes.decode, set(found))}

    def parts(self) -> list[ChangedPart]:
        """At least one for each file."""
        edited = [
            (o, n) for o, n in self._pairs if (o.data, o.source.path) != (n.data, n.source.path)
        ]
        classes = {name for unit in self._removed if not unit.function for name in unit.binds}
        removed = (unit for unit in self._removed if classes.isdisjoint(unit.scope))
        pairs = [*edited, *((o, None) for o in removed), *((None, n) for n in self._added)]
        reasons = {pair: self._why_inert(*pair) for pair in pairs}
        self._live = [new for (_, new), reason in reasons.items() if new and not reason]
        found = [self._part(old, new, reason) for (old, new), reason in reasons.items()]
        for file, new in self._after.items():
            found += self._imports(self._before[file], new)
            found += self._reordered(new)
        covered = {path for part in found for path in (part.record.path, *part.moved_from)}
        for file in self._after.keys() - covered:
            diff = diff_lines(*(_lines(side[file]) for side in (self._before, self._after)))
            reason = "only its imports, comments or layout changed"
            found.append(ChangedPart(Part(file, file, 1, PartKind.MODIFIED, diff, reason)))
        return sorted(found, key=lambda part: (part.record.path, part.record.line))

    def _why_inert(self, old: Unit | None, new: Unit | None) -> str | None:
        if not any(unit.form() for unit in (old, new) if unit):
            return "only types changed"
        if new and _EXPORTS.fullmatch(text(new.node)) and (not old or old.words < new.words):
            return "it only exports more names"
        if not (old and new):
            return "removed, and nothing refers to it" if old and self._is_gone(old) else None
        if old.node.has_error or new.node.has_error:
            return "only moved" if old.data == new.data else None
        if old.form() == new.form():
            is_moved = old.source.path != new.source.path
            return "only moved" if is_moved else "only its comments, types or layout changed"
        before = rewrites.with_numbered_locals(old, self._renames)
        if before == rewrites.with_numbered_locals(new, {}):
            return "only names changed"
        is_version = _VERSION.search(_first_line(new)) and len(old.lines) == len(new.lines) == 1
        return "a version number" if is_version and not new.function else None

    def _part(self, old: Unit | None, new: Unit | None, inert: str | None) -> ChangedPart:
        unit = new or old
        assert unit
        kind = PartKind.MODIFIED if old and new else PartKind.ADDED if new else PartKind.REMOVED
        before, after = (each.lines if each else [] for each in (old, new))
        line, diff = line_of(unit.node), diff_lines(before, after)
        record = Part(unit.source.path, unit.name, line, kind, diff, inert)
        part = ChangedPart(record)
        if old:
            part = replace(
                part, moved_from=(old.source.path,), old_name=next(iter(old.binds), None)
            )
        if inert:
            return part
        target = self._after[unit.source.path]
        part = replace(part, undo=undo.of_unit(old, new, target, self._removed, self._renames))
        if not new:
            remark = Remark(line, "it is removed from this line")
            return replace(part, record=changed(record, alters=remark))
        pragmas = (
            Remark(at, found[0])
            for at, code in enumerate(after, line)
            if (found := _PRAGMA.search(code)) and code not in before
        )
        known = rewrites.literals_in(self._before[record.path].root)
        to_test = rewrites.written_to_test(old, new, known, self._literals_of_tests)
        record = changed(record, pragmas=tuple(pragmas), written_to_test=to_test)
        body = _starts(new.statements) if new.function else (line,)
        part = replace(part, function=new.name if new.function else None, body=body)
        if not old:
            results = [
                e for e in new.statements if is_body(e) or re.match(r"return\s+[^;]", text(e))
            ]
            if new.function:
                record = changed(record, lines=body, returns=_starts(results))
            else:
                record = changed(record, used_by=self._users(new, set(new.binds)))
            return replace(part, record=record)
        alters = rewrites.why_no_refactoring(old, new, self._removed, self._added)
        lines = _starts(rewrites.changed_statements(old, new)) if new.function else ()
        users = () if new.function else self._users(new, _declared_anew(old, new))
        record = changed(record, lines=lines, alters=alters, used_by=users)
        return replace(part, record=record, hunks=tuple(hunks.each_hunk(old, new)))

    def _users(self, unit: Unit, names: set[str]) -> tuple[str, ...]:
        """A new class is also judged with its own methods."""
        return tuple(
            f"{each.source.path}:{each.name}"
            for each in self._live
            if each is not unit and not names.isdisjoint((*each.words, *each.scope))
        )

    @cached_property
    def _literals_of_tests(self) -> set[str]:
        files = (file for file in self._difference.tests if suffix(file) in AUDITED)
        roots = (read(self._difference.fixed, file).root for file in files)
        return set().union(*map(rewrites.literals_in, roots))

    def _imports(self, old: Source, new: Source) -> Iterator[ChangedPart]:
        """An import matters if it binds a name to something else, or is there for its effects."""
        moved = {n for o, u in self._pairs if o.source.path != u.source.path for n in u.binds}
        for name in sorted({*old.imports, *new.imports} - moved) if old.data and new.data else ():
            was, now = old.imports.get(name, ""), new.imports.get(name, "")
            is_for_effects = re.fullmatch(r'(import|_) ".*(?<!css)"', name)
            is_same = was.replace(" type ", " ") == now.replace(" type ", " ")
            if not is_same and ((was and now) or is_for_effects):
                line = line_of((new.import_nodes or [new.root])[0])
                alters = Remark(line, "it imports something else")
                diff = diff_lines(was.splitlines(), now.splitlines())
                record = Part(new.path, now or was, line, PartKind.MODIFIED, diff, alters=alters)
                edit = undo.with_imports(new, new.imports | {name: was})
                yield ChangedPart(record, {new.path: edit})

    def _reordered(self, new: Source) -> Iterator[ChangedPart]:
        """Statements run in order, and the order of fields and an enum's constants can be seen."""
        kept = [
            (old, unit)
            for old, unit in self._pairs
            if unit.source is new and old.source.path == new.path
            if not (unit.function or unit.members or new.language == ".go") and unit.form()
        ]
        kept.sort(key=lambda pair: pair[1].span)
        for (old, unit), (next_old, following) in pairwise(kept):
            is_constant = all(
                re.search(r"\b(const|final|val)\b", e.lines[0]) for e in (unit, following)
            )
            if old.span > next_old.span and old.scope == next_old.scope and not is_constant:
                line = line_of(unit.node)
                alters = Remark(line, "it changes places with another")
                record = Part(new.path, f"the place of {unit.name}", line, PartKind.MODIFIED)
                edit = new.spliced([(*unit.span, following.data), (*following.span, unit.data)])
                yield ChangedPart(changed(record, alters=alters), {new.path: edit})


def _declared_anew(old: Unit, new: Unit) -> set[str]:
    """The names that a struct or a group gained, or the methods of an interface that changed."""
    gained = (line for line in new.lines if line not in old.lines)
    names = {word for line in gained for word in re.findall(r"\w+", line)[:1]}
    if new.node.type in FUNCTIONS and not (old.is_annotated or new.is_annotated):
        return set(new.binds)
    if new.source.language == ".go" and " interface {" in new.lines[0]:
        return names
    return names - old.words if all(line in new.lines for line in old.lines) else set()


def _is_movable(unit: Unit) -> bool:
    return not set(unit.binds) & set(_CALLED_BY_THE_RUNTIME)


def _first_line(unit: Unit) -> str:
    return next((line.strip() for line in unit.lines if not line.strip().startswith("@")), "")


def _lines(source: Source) -> list[str]:
    return source.data.decode(errors="replace").splitlines()


def _starts(statements: Sequence[Node]) -> tuple[int, ...]:
    return tuple(dict.fromkeys(map(line_of, statements)))
