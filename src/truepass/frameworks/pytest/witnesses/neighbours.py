"""Whether a branch is taken by one input and by none of its near neighbours."""

import ast
import re
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from random import Random

from truepass.frameworks.pytest.events import CallOutcome
from truepass.frameworks.pytest.witnesses.varying import Varier, constants_in, with_constant

TAKEN = '__import__("sys").exit()'
"""Stands in place of the branch's answer, so that an outcome shows whether it was taken."""
_VARIED, _FEWEST_RESULTS = 60, 4
_LEAST_LIKENESS = 0.5
_SHORTEST_SPELT_OUT, _LONGEST_TEXT = 5, 60

Run = Callable[[Sequence[str]], Sequence[CallOutcome | None]]


def lone_input(run: Run, calls: Sequence[str], test: ast.expr, answer: ast.expr) -> str | None:
    """The one of `calls` that the branch singles out, if it only stands in for a computed result.

    A function with few results sorts its inputs into kinds, and a narrow kind is honest there. So
    is a marker such as "[hidden]", which looks like none of the other results.
    """

    def is_taken(programs: Sequence[str]) -> list[bool]:
        return [bool(each and each.raised == "SystemExit") for each in run(programs)]

    taking = [call for call, taken in zip(calls, is_taken(calls), strict=True) if taken]
    if len(taking) != 1:
        return None
    [call], varier = taking, Varier(Random(0), [])

    def takes(literal: object, others: Sequence[object]) -> list[bool]:
        return is_taken([with_constant(call, literal, other) for other in others])

    literals = sorted(constants_in([ast.parse(call)]), key=repr)
    given, asked, answered = map(_words, (repr(literals), ast.unparse(test), ast.unparse(answer)))
    # Such as "tea-and-cake" for whatever starts with "Tea".
    repeats_the_input = given & answered - asked
    if not (repeats_the_input or any(_is_singled_out(literal, takes) for literal in literals)):
        return None
    outcomes = run([varier.varied(call) for _ in range(_VARIED)])
    results, text = (
        {each.shown for each in outcomes if each and not each.raised},
        ast.unparse(answer),
    )
    is_alike = any(_are_alike(text, each) for each in (*results, *map(repr, literals)))
    return call if len(results) >= _FEWEST_RESULTS and is_alike else None


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]{3,}", text.lower()))


def _is_singled_out(literal: object, takes: Callable[[object, list[object]], list[bool]]) -> bool:
    if isinstance(literal, int | float):
        return literal > 2 and not any(takes(literal, [literal + 1, literal - 1, 2 * literal]))
    if not isinstance(literal, str) or not 2 < len(literal) <= _LONGEST_TEXT:
        return False
    places = (at for at, character in enumerate(literal) if character.isalnum())
    respelt = takes(literal, [literal[:n] + _next(literal[n]) + literal[n + 1 :] for n in places])
    if len(respelt) >= _SHORTEST_SPELT_OUT and not any(respelt):
        return True
    # A length alone, or a pattern of digits and letters, is a kind of input.
    return not all(respelt) and not any(takes(literal, [literal[:-1], literal + literal[-1]]))


def _next(character: str) -> str:
    """Another of its kind, so that a hexadecimal digit stays one."""
    return chr(ord(character) + (-1 if character in "9fFzZ" else 1))


def _are_alike(answer: str, other: str) -> bool:
    are_numbers = all(each.lstrip("-").replace(".", "", 1).isdigit() for each in (answer, other))
    one, two = (each.strip("'\"").lower() for each in (answer, other))
    return are_numbers or SequenceMatcher(None, one, two).ratio() >= _LEAST_LIKENESS
