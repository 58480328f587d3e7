"""Texts that a regular expression matches, or nearly."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib import import_module
from random import Random
from typing import Any

_LOOKS_LIKE_ONE = re.compile(r"\\[^ntr]|\[.+\]|\(\?|[.)][*+?]|\w\|\w")
_SAMPLES, _MOST_PATTERNS = 6, 20
_OF_A_KIND = {"DIGIT": "0179", "SPACE": " \t\n", "WORD": "aZ_1é"}
_ANY = "a1 -.é\n"


def matching(constants: Iterable[object], dice: Random) -> Iterator[str]:
    """A few for each constant that looks like a pattern."""
    patterns = [e for e in constants if isinstance(e, str) and _LOOKS_LIKE_ONE.search(e)]
    for pattern in patterns[:_MOST_PATTERNS]:
        with warnings.catch_warnings(action="ignore"), suppress(re.error, OverflowError):
            # The standard library has no public parser.
            tree = import_module("re._parser").parse(pattern)
            yield from (_text(tree, dice) for _ in range(_SAMPLES))


def _text(items: Any, dice: Random) -> str:
    return "".join(_piece(kind.name, value, dice) for kind, value in items)


def _piece(kind: str, value: Any, dice: Random) -> str:
    match kind:
        case "LITERAL":
            return chr(value)
        case "RANGE":
            return chr(dice.choice((*value, dice.randint(*value))))
        case "CATEGORY":
            return dice.choice(_OF_A_KIND.get(value.name.removeprefix("CATEGORY_"), _ANY))
        case "IN" if value[0][0].name != "NEGATE":
            return _text([dice.choice(value)], dice)
        case "IN" | "ANY" | "NOT_LITERAL":
            return dice.choice(_ANY)
        case "BRANCH":
            return _text(dice.choice(value[1]), dice)
        case "SUBPATTERN":
            return _text(value[-1], dice)
        case "ASSERT" | "ASSERT_NOT" if dice.random() < 0.7:
            # What stands beside a match, or must not, is where two such patterns differ.
            return _text(value[-1], dice)
        case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
            times = min(dice.randint(value[0], value[0] + 2), value[1], 40)
            return "".join(_text(value[2], dice) for _ in range(times))[:200]
    return ""
