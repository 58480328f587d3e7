"""Makes other programs of a program: nearby ones, and smaller ones. A literal keeps its type."""

import ast
import copy
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from random import Random
from typing import Any

from truepass.frameworks.pytest.parts.normal_form import last_name

_ODD_CHARACTERS = " aAeEuyzZ019-_.,!?/\n\té" * 2 + "'\"\\:;#*+=%&@<>()[]{}|\r\0한"
_LARGEST_NUMBER, _MOST_ITEMS = 10**12, 30
_LONGEST_PIECE, _LONGEST_TEXT = 80, 600
_Sequence = ast.List | ast.Set


@dataclass(frozen=True)
class Varier:
    dice: Random
    constants: list[Any]
    """The literals of both versions, those that changed more often."""

    def varied(self, program: str, other: str = "") -> str:
        """It may take literals from the `other` program, and keywords of the same callee."""
        tree = _parse(program)
        theirs = list(ast.walk(_parse(other))) if self.dice.random() < 0.3 else []
        lent = list(filter(_is_variable, theirs))
        if options := _keywords_to_take(list(ast.walk(tree)), theirs):
            call, keyword = self.dice.choice(options)
            call.keywords.append(keyword)
            if self.dice.random() < 0.5:
                return ast.unparse(tree)
        for _ in range(self.dice.choice((1, 1, 2, 3, 5))):
            nodes = [each for each in ast.walk(tree) if _is_variable(each)]
            if nodes:
                [node] = self.dice.choices(nodes, list(map(_room, nodes)))
                self._vary(node, lent or nodes)
        return ast.unparse(tree)

    def _vary(self, node: ast.AST, nodes: list[ast.AST]) -> None:
        dice = self.dice
        if isinstance(node, ast.Constant):
            others = [each.value for each in nodes if isinstance(each, ast.Constant)]
            node.value = self._near(node.value, others)
        elif isinstance(node, ast.Dict) and node.keys:
            del node.keys[at := dice.randrange(len(node.keys))], node.values[at]
        elif isinstance(node, _Sequence) and (items := node.elts):
            at, move = dice.randrange(len(items)), dice.random()
            if move < 0.5 and len(items) < _MOST_ITEMS:
                items.insert(dice.randint(0, len(items)), twin := copy.deepcopy(items[at]))
                if move < 0.35 and (inner := list(filter(_is_variable, ast.walk(twin)))):
                    self._vary(dice.choice(inner), nodes)
            elif move < 0.65:
                dice.shuffle(items)
            elif isinstance(node, ast.List):
                del items[at : at + 1 if move < 0.85 else None]

    def _near(self, value: Any, others: list[Any]) -> Any:
        dice = self.dice
        if isinstance(value, bool):
            return not value
        if isinstance(value, bytes):
            return self._near(value.decode("latin-1"), []).encode("latin-1", "replace")
        pool = dice.choice((self.constants, self.constants, others))
        if isinstance(value, str):
            texts = [each for each in pool if isinstance(each, str) and len(each) < _LONGEST_PIECE]
            return self._near_text(value, dice.choice(texts or [value]))[:_LONGEST_TEXT]
        numbers = [each for each in pool if type(each) in (int, float) and math.isfinite(each)]
        known = dice.choice(numbers or [0])
        step = dice.choice((1, -1) if isinstance(value, int) else (1, -1, 0.5, -0.5, 0.01, -0.01))
        near = (value + step, known, known, known + step, -value, 2 * value, value // 2, 0, step)
        chosen = dice.choice(
            (*near, dice.randint(-3, 20), dice.randint(0, 10 ** dice.randint(2, 4)))
        )
        return type(value)(round(chosen, 6)) if abs(chosen) < _LARGEST_NUMBER else value

    def _near_text(self, text: str, known: str) -> str:
        dice = self.dice
        at = dice.choice((0, len(text), dice.randint(0, len(text))))
        piece = dice.choice((known, dice.choice(known or text or " "), dice.choice(text or "a")))
        piece = dice.choice(_ODD_CHARACTERS) if dice.random() < 0.4 else piece
        if re.fullmatch(r"-?[\d.]+", text) and dice.random() < 0.3:
            # A half, at some place, shows how a number is rounded.
            return f"{dice.randint(0, 99)}.{str(dice.random())[2 : dice.randint(2, 4)]}5"
        head, tail = text[:at], text[at:]
        edits = (head + piece + tail, head + piece + tail[1:], head[:-1] + tail)
        if (words := list(re.finditer(r"\w+", text))) and dice.random() < 0.4:
            word = dice.choice([e for e in words if e[0].lower() == known.lower()] or words)
            beside = f"{known} {word[0]}", f"{word[0]} {known}"
            others = (word[0].swapcase(), known, known.swapcase(), *beside, "")
            return text[: word.start()] + dice.choice(others) + text[word.end() :]
        return dice.choice((*edits * 3, piece, known, head, tail, text * 2, text.swapcase()))


def _keywords_to_take(
    ours: list[ast.AST], theirs: list[ast.AST]
) -> list[tuple[ast.Call, ast.keyword]]:
    """Tests try each option alone, and a change is often about two together."""
    calls = ([each for each in nodes if isinstance(each, ast.Call)] for nodes in (ours, theirs))
    return [
        (call, keyword)
        for call, other in product(*calls)
        if last_name(call) == last_name(other)
        for keyword in other.keywords
        if keyword.arg not in (None, *(each.arg for each in call.keywords))
    ]


def constants_in(trees: Iterable[ast.AST]) -> set[Any]:
    nodes = (node for tree in trees for node in ast.walk(tree))
    return {node.value for node in nodes if isinstance(node, ast.Constant) and _is_variable(node)}


def with_constant(program: str, old: object, new: object) -> str:
    for node in ast.walk(tree := _parse(program)):
        if isinstance(node, ast.Constant) and node.value == old:
            vars(node)["value"] = new
    return ast.unparse(tree)


def smaller(program: str) -> list[str]:
    """Each has one thing less, or one literal plainer. The smallest come first."""
    nodes = list(ast.walk(tree := _parse(program)))
    # A test names the module that the program runs in.
    modules = re.findall(r"^(?:from \S+ )?import (\S+)$", program, re.M)
    found = {re.sub(rf"\b{re.escape(each)}\.", "", program) for each in modules}
    for node in nodes:
        before = dict(vars(node))
        for fields in _reductions(node):
            vars(node).update(fields)
            found.add(ast.unparse(tree))
            vars(node).update(before)
    return sorted((each for each in found if size(each) < size(program)), key=size)


def size(program: str) -> tuple[int, str]:
    return len(program), program


def _reductions(node: ast.AST) -> Iterator[dict[str, Any]]:
    match node:
        case ast.Module([*steps, last]):
            yield from ({"body": [*rest, last]} for rest in _shorter(steps))
        case ast.List(items) | ast.Set([_, _, *_] as items):
            yield from (
                {"elts": rest} for rest in _shorter(items) if rest or type(node) is ast.List
            )
        case ast.Dict(keys, values):
            for rest in zip(_shorter(keys), _shorter(values), strict=True):
                yield dict(zip(("keys", "values"), rest, strict=True))
        case ast.Call(keywords=keywords):
            yield from ({"keywords": rest} for rest in _shorter(keywords))
        case ast.Constant(str() | bytes() as text):
            yield from ({"value": rest} for rest in _shorter(text))
            if isinstance(text, str):
                yield {"value": re.sub(r"\s", " ", text)}
        case ast.Constant(int() | float() as number) if _is_variable(node):
            plainer = (0, 1, number // 10, number // 2, number // 1, abs(number), number - 1)
            yield from ({"value": type(number)(each)} for each in plainer)


def _shorter(items: Any) -> Iterator[Any]:
    """Without all, without each half or quarter, and without each one."""
    for length in {len(items), len(items) // 2, len(items) // 4, 1} - {0}:
        for at in range(0, len(items), length):
            yield items[:at] + items[at + length :]


def _room(node: ast.AST) -> float:
    """A long text can be varied in more ways than a number."""
    value = getattr(node, "value", None)
    return max(len(value) ** 0.5, 1) if isinstance(value, str | bytes) else 1


def _is_variable(node: ast.AST) -> bool:
    if isinstance(node, ast.Constant):
        value = node.value
        return isinstance(value, str | bytes | int) or (
            type(value) is float and math.isfinite(value)
        )
    return isinstance(node, _Sequence | ast.Dict)


class _WithSigns(ast.NodeTransformer):
    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        match node:
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
                return ast.Constant(-number)
        return self.generic_visit(node)

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        """Its pieces cannot be written back alone."""
        return ast.Name(ast.unparse(node))


def _parse(program: str) -> ast.AST:
    tree: ast.AST = _WithSigns().visit(ast.parse(program))
    return tree
