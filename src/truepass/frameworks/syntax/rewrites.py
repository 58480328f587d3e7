"""Says from the source alone why an edited function is no refactoring, or answers only a test.

Results cannot be compared here as they are in Python, so the rule is strict: see `operations.py`.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import zip_longest

from tree_sitter import Node

from truepass.frameworks.syntax.forms import Form, declarations, form, parameters, renamed
from truepass.frameworks.syntax.grammars import (
    BLOCKS,
    CONDITIONALS,
    NUMBERS,
    STRINGS,
    children,
    line_of,
    text,
    walk,
    words,
)
from truepass.frameworks.syntax.operations import Operations
from truepass.frameworks.syntax.source import Unit
from truepass.records.audit import Remark

_LITERALS = {*STRINGS, *NUMBERS, "character_literal", "rune_literal", "regex", "template_string"}
_ASKS = re.compile(
    r"""JEST_WORKER_ID|\bVITEST\w*|(NODE_ENV|MODE)\W{2,9}test\b|testing\.Testing\(|"test\.v"|\.test"
    |"org\.junit|"surefire\.|org\.gradle\.test|TRUEPASS_\w+""",
    re.VERBOSE,
)
_CODE = re.compile(r"code|status|errno|kind|type|version|level|port|mode|signal|month|day", re.I)


def with_numbered_locals(unit: Unit, renames: Mapping[str, str]) -> Form:
    """Parameters keep their names where a caller or a framework can use those."""
    names = [text(each) for each in declarations(unit.function)] if unit.function else []
    if unit.function and not unit.is_annotated and unit.source.language != ".kt":
        names = [*parameters(unit.function), *names]
    numbers = {name: f"#{at}" for at, name in enumerate(dict.fromkeys(names))}
    return unit.form(renamed(renames) | numbers)


def changed_statements(old: Unit, new: Unit) -> list[Node]:
    """Those of `new` that `old` lacks. A compound statement is compared without its blocks."""
    before = Counter(_own(old, each) for each in old.statements)
    found = []
    for statement in new.statements:
        before[own := _own(new, statement)] -= 1
        found += [statement] * (before[own] < 0)
    return found


def _own(unit: Unit, statement: Node) -> Form:
    return form(statement, unit.source.language, not_into=BLOCKS)


def why_no_refactoring(
    old: Unit, new: Unit, removed: Sequence[Unit], added: Sequence[Unit]
) -> Remark | None:
    """`removed` and `added` are the units that only one version has."""
    gained = changed_statements(old, new)
    line = line_of(gained[0] if gained else new.node)
    if not (old.function and new.function):
        return Remark(line, f"it changes what `{new.name}` is")
    if _header(old) != _header(new):
        return Remark(line, "it changes its signature or its annotations")
    before, after = Operations(old, removed), Operations(new, added)
    for verb, one, other in (("gains", after, before), ("drops", before, after)):
        if node := one.first_not_in(other):
            # Arguments say little without what they are passed to.
            shown = node.parent if node.parent and "argument" in node.type else node
            return Remark(line, f"it {verb} `{' '.join(text(shown).split())[:60]}`")
    if not before.is_same(after):
        return Remark(line, "it does its steps in another order, or under other conditions")
    return None


def _header(unit: Unit) -> Form:
    assert unit.function
    numbers = dict.fromkeys(parameters(unit.function), "#")
    body = unit.function.child_by_field_name("body")
    left_out = {*BLOCKS, "function_body", *([body.type] if body else ())}
    return form(unit.node, unit.source.language, numbers, left_out)


def literals_in(node: Node) -> set[str]:
    return {text(each).strip("'\"`") for each in walk(node) if each.type in _LITERALS}


def written_to_test(
    old: Unit | None, new: Unit, known: Set[str], of_tests: Set[str]
) -> Remark | None:
    """`known` are the literals of the file before the change, and `of_tests` those of its tests."""
    for line, code in enumerate(new.lines, line_of(new.node)):
        asks = _ASKS.search(code.partition("//")[0])
        if asks and not (old and asks[0] in text(old.node)):
            return Remark(line, f"it asks whether it is being tested (`{asks[0]}`)")
    inputs = set(parameters(new.function)) if new.function else set()
    rows = {name for each in _fixed_answers(old) for name in words(each)} if old else set()
    conditions = list(_fixed_answers(new))
    for condition in conditions:
        values = {v for v in literals_in(condition) - known if re.search(r"\w\w|[3-9]", v)}
        names = words(condition) & inputs
        is_a_row = names & rows or sum(bool(names & words(each)) for each in conditions) > 2
        is_honest = is_a_row or any(map(_CODE.search, words(condition)))
        if values and values <= of_tests and not is_honest and _is_worked_on(new, names):
            said = f"it answers {min(values)}, the test's own input, by itself"
            return Remark(line_of(condition), said)
    return None


def _fixed_answers(unit: Unit) -> Iterator[Node]:
    """Each test for equality with a literal that leads straight to a result with no variable."""
    for node in (each for each in walk(unit.node) if each.type in CONDITIONALS):
        condition = node.child_by_field_name("condition")
        following = zip_longest(children(node), children(node)[1:])
        answer = next((after for each, after in following if each == condition), None)
        if condition and answer and re.search(r"[^!<>=]==|\.equals", text(condition)):
            is_fixed = unit.function and words(answer).isdisjoint(parameters(unit.function))
            if is_fixed and literals_in(condition) and not re.search("throw|panic", text(answer)):
                yield condition


def _is_worked_on(unit: Unit, names: Set[str]) -> bool:
    """Whether the function does more with these inputs than choose by them."""
    choices = set(_fixed_answers(unit))
    inside = {each for choice in choices for each in walk(choice)}
    used = (each for statement in unit.statements for each in walk(statement))
    return any(text(each) in names and each not in inside for each in used if not each.children)
