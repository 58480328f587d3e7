"""Splitting the change of one function into its edits."""

import ast
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from truepass.frameworks.edits import edits_between
from truepass.frameworks.pytest.parts.within_statements import smaller_undos

pytestmark = pytest.mark.quick
LINES = st.lists(
    st.sampled_from(["x = 1", "x = 2", "if x > 1:", "if x >= 1:", "  send(x)", "  stop()", "y"]),
    max_size=8,
)


@given(LINES, LINES)
def test_undoing_every_edit_gives_the_old_version(before, after):
    edits, lines = edits_between(before, after), list(after)

    for old, new, _ in sorted(edits, key=lambda e: (e.new.start, e.new.stop, e.old.start))[::-1]:
        lines[new.start : new.stop] = before[old.start : old.stop]

    assert lines == (before if edits else after)


@pytest.mark.parametrize(
    ("old", "new", "is_a_swap"),
    [
        ("wait(seconds=3)", "wait(seconds=30)", True),
        ("if (total > 5 && open) {", "if (total > 5 || open) {", True),
        ("is_strict = True  # 1", "is_strict = False  # 2", True),
        ("wait(seconds)  # 3", "wait(seconds)  # 30", False),
        ("wait(seconds); // 3", "wait(seconds); // 30", False),
        ("say('wait 3 seconds')", "say('wait 4 seconds')", False),
        ("wait(seconds)", "wait(second_s)", False),
    ],
)
def test_a_swap_changes_only_numbers_truth_values_and_operators(old, new, is_a_swap):
    edits = edits_between([old, "end"], [new, "end", "more"])

    assert [each.is_a_swap for each in edits] == [is_a_swap, False]


@pytest.mark.parametrize(
    "line", ["a, b := {}", "const a: T = {};", "List<T> a = {};", "a += {}", "await db.put({})"]
)
def test_a_much_longer_statement_is_still_apart_from_a_guard_added_above_it(line):
    longer = line.format('parse(strings.TrimSuffix(strings.ToLower(text), "00"))')

    edits = edits_between([line.format("text")], ["if (!text) return;", longer])

    assert [(list(each.old), list(each.new)) for each in edits] == [([], [0]), ([0], [1])]


EXPRESSIONS = st.recursive(
    st.sampled_from(["a", "b.c", "1", "'x'", "f'{a}'"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(["({} or {})", "({} and {})", "max({}, {})", "f({}, k={})", "({} < {})"]),
        inner,
        inner,
    ),
    max_leaves=6,
)


@given(EXPRESSIONS, EXPRESSIONS)
def test_a_smaller_undo_brings_in_nothing_that_neither_version_has(before, after):
    old, new = (ast.parse(f"def g(): return {each}").body[0] for each in (before, after))

    undos = list(smaller_undos(old, new))

    assert not (undos and before == after)
    for now, was, _ in undos:
        assert any(now is each for each in ast.walk(new))
        assert set(re.findall(r"\w+", ast.unparse(was))) <= set(
            re.findall(r"\w+", f"{before} {after}")
        )
