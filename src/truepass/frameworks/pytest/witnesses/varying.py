"""Makes other programs of a program: nearby ones, and smaller ones."""

import ast
import copy
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from random import Random
from typing import Any, cast

from truepass.frameworks.pytest.parts.normal_form import last_name

_ODD_CHARACTERS = (
    *" aAeEuyzZ019-_.,!?/\n\té" * 2,
    *"'\"\\:;#*+=%&@<>()[]{}|\r\0한`$~^",
    *("\r\n", "\x1b[31m", "\N{BOM}", "\N{NBSP}", "\N{SUPERSCRIPT TWO}"),
)
_LARGEST_NUMBER, _MOST_ITEMS = 10**12, 30
_LONGEST_PIECE, _LONGEST_TEXT = 80, 600
_BETWEEN = " ", " ", "", "\n", ", ", "; "
_AROUND = "''", '""', "()", "[]", "  ", "\n\n"
_Sequence = ast.List | ast.Set
_Steps = ast.Expr | ast.Delete | ast.AugAssign
CONVERSIONS = (
    *((name, f"{name}(VALUE)") for name in ("float", "int", "str", "bool", "tuple", "set", "iter")),
    *((name, "iter(VALUE)") for name in ("list", "tuple", "len", "Iterator", "next")),
    *((name, "VALUE.encode()") for name in ("bytes", "decode")),
    *((name, "float('inf')") for name in ("inf", "isinf", "isfinite", "OverflowError")),
    *((name, "float('nan')") for name in ("nan", "isnan", "isfinite")),
    *((name, "None") for name in ("None", "TypeError", "AttributeError")),
    *(("isinstance", each) for each in ("[VALUE]", "str(VALUE)", "{}", "1.5", "True")),
)
"""A word in an edit, and a value of another type that such an edit may be about."""


@dataclass(frozen=True)
class Varier:
    dice: Random
    constants: list[Any]
    """The literals of both versions, those that changed more often."""

    options: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By callee: keywords to add to its calls."""
    conversions: Sequence[str] = ()
    """With none, each literal keeps its type."""

    def varied(self, program: str, other: str = "") -> str:
        """It may take literals, keywords and statements from the `other` program."""
        dice, tree = self.dice, _parse(program)
        theirs = _parse(other if dice.random() < 0.3 else "")
        moves = (self._add_an_option, 0.25), (self._add_a_step, 0.1), (self._convert, 0.1)
        has_moved = [move(tree, theirs) for move, share in moves if dice.random() < share]
        if nodes := list(filter(_is_variable, ast.walk(tree))):
            lent = list(filter(_is_variable, ast.walk(theirs))) or nodes
            times = dice.choice((0, 1) if any(has_moved) else (1, 1, 2, 3, 5))
            for node in dice.choices(nodes, list(map(_room, nodes)), k=times):
                self._vary(node, lent)
        text = ast.unparse(tree)
        needs_zones = "ZoneInfo(" in text and "import ZoneInfo" not in text
        return "from zoneinfo import ZoneInfo\n" * needs_zones + text

    def _add_an_option(self, tree: ast.Module, theirs: ast.Module) -> bool:
        """Tests try each option alone, and a change is often about two together."""
        ours, others = ([e for e in ast.walk(t) if isinstance(e, ast.Call)] for t in (tree, theirs))
        if not ours:
            return False
        call = self.dice.choice([each for each in ours if last_name(each) in self.options] or ours)
        lent = [k for each in others if last_name(each) == last_name(call) for k in each.keywords]
        if not lent and (known := self.options.get(last_name(call))):
            lent = cast(ast.Call, _expression(f"f({self.dice.choice(known)})")).keywords
        if lent:
            new = self.dice.choice(lent)
            call.keywords[:] = [*(each for each in call.keywords if each.arg != new.arg), new]
        return bool(lent)

    def _add_a_step(self, tree: ast.Module, theirs: ast.Module) -> bool:
        """For code with state."""
        steps = [e for e in (*tree.body, *theirs.body) if isinstance(e, _Steps)]
        assigned = [at for at, each in enumerate(tree.body) if isinstance(each, ast.Assign)]
        if is_possible := assigned and len(tree.body) < _MOST_ITEMS:
            at = self.dice.randint(assigned[0] + 1, len(tree.body) - 1)
            tree.body.insert(at, copy.deepcopy(self.dice.choice(steps)))
        return bool(is_possible)

    def _convert(self, tree: ast.Module, _: ast.Module) -> bool:
        literals = [each for each in ast.walk(tree) if _is_variable(each)]
        if literals and self.conversions:
            node = self.dice.choice(literals)
            new = _expression(
                self.dice.choice(self.conversions).replace("VALUE", f"({ast.unparse(node)})")
            )
            node.__class__, node.__dict__ = type(new), vars(new)
        return bool(literals and self.conversions)

    @cached_property
    def _texts(self) -> list[str]:
        return [e for e in self.constants if isinstance(e, str) and len(e) < _LONGEST_PIECE]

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
            texts = [e for e in pool if isinstance(e, str)] if pool is others else self._texts
            return self._near_text(value, dice.choice(texts or [value]))[:_LONGEST_TEXT]
        numbers = [each for each in pool if type(each) in (int, float) and math.isfinite(each)]
        known = dice.choice(numbers or [0])
        step = dice.choice((1, -1) if isinstance(value, int) else (1, -1, 0.5, -0.5, 0.01, -0.01))
        near = (value + step, known, known, known + step, -value, 2 * value, value // 2, 0, step)
        power = 10 ** dice.randint(1, 4)
        far = dice.randint(-3, 20), dice.randint(0, 10 * power), value * power, value * power - step
        chosen = dice.choice((*near, *far))
        is_in_range = abs(chosen) < max(
            _LARGEST_NUMBER, min(abs(value) * power, _LARGEST_NUMBER**9) + 1
        )
        return type(value)(round(chosen, 6)) if is_in_range and abs(value) < 10**200 else value

    def _near_text(self, text: str, known: str) -> str:
        dice = self.dice
        at = dice.choice((0, len(text), dice.randint(0, len(text))))
        around, between = dice.choice(_AROUND), dice.choice(_BETWEEN)
        piece = dice.choice((known, dice.choice(known or text or " "), dice.choice(text or "a")))
        piece = dice.choice(_ODD_CHARACTERS) if dice.random() < 0.4 else piece
        if dice.random() < 0.2:
            second = dice.choice(self._texts or [known])
            piece = dice.choice((known.join(around), between.join((known, second))))
        if re.fullmatch(r"-?[\d.]+", text) and dice.random() < 0.3:
            # A half, at some place, shows how a number is rounded.
            return f"{dice.randint(0, 99)}.{str(dice.random())[2 : dice.randint(2, 4)]}5"
        if (numbers := list(re.finditer(r"\d{1,30}", text))) and dice.random() < 0.25:
            number = dice.choice(numbers)
            other = str(abs(self._near(int(number[0]), []))).zfill(
                len(number[0]) * (number[0] < "1")
            )
            return text[: number.start()] + other + text[number.end() :]
        if (words := list(re.finditer(r"\w+|\s+|[^\w\s]", text))) and dice.random() < 0.4:
            familiar = [each for each in words if each[0].lower() in self._words]
            word = dice.choice(dice.choice((familiar or words, words)))
            beside = f"{known} {word[0]}", f"{word[0]} {known}"
            others = (word[0].swapcase(), known, known.swapcase(), *beside, "", word[0] * 2, piece)
            return text[: word.start()] + dice.choice(others) + text[word.end() :]
        if dice.random() < 0.05:
            # Up to a limit on length or on nesting.
            limits = [each for each in self.constants if type(each) is int and 0 < each < 300]
            times, end = dice.choice(limits or [2]) + 1, dice.randint(at, len(text))
            head, middle, tail = text[:at], text[at:end], text[end:]
            return dice.choice((head + middle * times + tail, head * times + middle + tail * times))
        head, tail, rest = text[:at], text[at:], known[dice.randint(0, len(known)) :]
        edits = (head + piece + tail, head + piece + tail[1:], head[:-1] + tail)
        joined = (piece + between + text, text + between + piece, head + rest, text.join(around))
        return dice.choice(
            (*edits * 3, *joined, piece, known, head, tail, text * 2, text.swapcase())
        )

    @cached_property
    def _words(self) -> set[str]:
        return {each.lower() for each in self._texts if each.strip()}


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
    found.update(_with_a_variable_inlined(tree))
    for node in nodes:
        before = dict(vars(node))
        for fields in _reductions(node):
            vars(node).update(fields)
            found.add(ast.unparse(tree))
            vars(node).update(before)
    return sorted((each for each in found if size(each) < size(program)), key=size)


def _with_a_variable_inlined(tree: ast.Module) -> Iterator[str]:
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    for step in tree.body:
        match step:
            case ast.Assign([ast.Name(name) as target], value):
                uses = [each for each in names if each.id == name and each is not target]
                if len(uses) == 1 and isinstance(uses[0].ctx, ast.Load):
                    uses[0].id = f"({ast.unparse(value)})"
                    text = ast.unparse(ast.Module([e for e in tree.body if e is not step], []))
                    uses[0].id = name
                    with suppress(SyntaxError):
                        yield ast.unparse(ast.parse(text))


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
        # The year 1 would look like the cause.
        case ast.Constant(int() | float() as number) if number not in range(1970, 2100):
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


def _parse(program: str) -> ast.Module:
    tree = ast.parse(program)
    return _WithSigns().visit(tree) if re.search(r"-[\d.]|f['\"]", program) else tree


def _expression(text: str) -> ast.expr:
    return cast(ast.Expr, _parse(text).body[0]).value
