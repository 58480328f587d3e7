"""Splits the change of one function into its edits, line by line and in any language."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise, product
from typing import NamedTuple

MOST_EDITS = 20
_MOST_PAIRS, _LEAST_LIKENESS = 400, 0.7
# A comment comes with the space before it. In Python `//` divides, and so follows no `;` or brace.
_TOKEN = re.compile(
    r"""\s+\#.* | (?<=[;{},])\s+//.* | "[^"]*" | '[^']*'
      | [\w.]+ | [<>=!]==? | // | && | \|\| | \S""",
    re.VERBOSE,
)
_NUMBER_OR_OPERATOR = re.compile(r"\d[\w.]*|[Tt]rue|[Ff]alse|and|or|[<>=!]==?|//|&&|\|\||[-+*/%<>]")
_START = re.compile(r"return\b|if\b|[\w.,:<>\[\] ]+ [-+:]?=(?!=)|(await )?[\w.]+\(")
_CONTINUES = re.compile(r"\s*([])}.&|]|(else|elif|except|finally|and|or)\b)")

_Block = tuple[range, range]


class LineEdit(NamedTuple):
    old: range
    new: range
    """The lines that took their place."""
    is_a_swap: bool
    """It only puts one number, truth value or operator for another, so a test must notice it."""


def changed_blocks(before: list[str], after: list[str]) -> list[_Block]:
    opcodes = SequenceMatcher(None, before, after).get_opcodes()
    return [(range(i, j), range(k, m)) for tag, i, j, k, m in opcodes if tag != "equal"]


def edits_between(before: list[str], after: list[str]) -> list[LineEdit]:
    """The swaps first. None if there is only one, since that is the whole change."""
    found = [
        LineEdit(old, new, len(old) == len(new) == 1 and _is_a_swap(before[old[0]], after[new[0]]))
        for block in changed_blocks(before, after)
        for old, new in _split(before, after, block)
    ]
    return sorted(found, key=lambda each: not each.is_a_swap) if len(found) > 1 else []


def _split(before: list[str], after: list[str], block: _Block) -> Iterator[_Block]:
    """Into pairs of lines that are alike, and the statements that only one version has."""
    old, new = block
    if not (old and new):
        yield from ((old, each) for each in _statements(after, new))
        yield from ((each, new) for each in _statements(before, old))
        return
    pairs = product(old, new) if len(old) * len(new) <= _MOST_PAIRS else ()
    alike = (
        (_likeness(before[i].strip(), after[k].strip()), i, k)
        for i, k in pairs
        if _margin(before[i]) == _margin(after[k])
    )
    likeness, i, k = max(alike, default=(0, 0, 0))
    if likeness < _LEAST_LIKENESS:
        yield block
        return
    yield from _split(before, after, (range(old.start, i), range(new.start, k)))
    yield range(i, i + 1), range(k, k + 1)
    yield from _split(before, after, (range(i + 1, old.stop), range(k + 1, new.stop)))


def _likeness(old: str, new: str) -> float:
    """Two lines that both return, set one variable or call one function are one statement."""
    starts = list(map(_START.match, (old, new)))
    is_one_statement = starts[0] and starts[1] and starts[0][0] == starts[1][0]
    return SequenceMatcher(None, old, new).ratio() + _LEAST_LIKENESS * bool(is_one_statement)


def _statements(lines: list[str], among: range) -> Iterator[range]:
    code = [at for at in among if is_code(lines[at])]
    margin = min((_margin(lines[at]) for at in code), default=0)
    starts = [
        at for at in code[1:] if _margin(lines[at]) == margin and not _CONTINUES.match(lines[at])
    ]
    return (range(*each) for each in pairwise([*code[:1], *starts, among.stop]))


def _is_a_swap(old: str, new: str) -> bool:
    """Whether they differ in nothing but numbers, truth values and operators."""
    before, after = ([t for t in _TOKEN.findall(each) if not t[0].isspace()] for each in (old, new))
    pairs = (pair for pair in zip(before, after, strict=False) if pair[0] != pair[1])
    differing = [token for pair in pairs for token in pair]
    is_only_such = all(map(_NUMBER_OR_OPERATOR.fullmatch, differing))
    return len(before) == len(after) and bool(differing) and is_only_such


def _margin(line: str) -> int:
    return len(line) - len(line.lstrip())


def is_code(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith(("#", "//"))
