"""The numbers, texts, names, bounds and exceptions that code holds, wherever they stand."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from truepass.frameworks.pytest.parts.lines import is_incidental, lines_of, variables_in
from truepass.frameworks.pytest.parts.normal_form import Function, last_name

Atom = tuple[str, str]
"""A kind, such as "number" or "call", and a spelling."""

# These come and go when a loop, a string or a lookup is written in another way.
_IDIOMS = {
    *("append", "extend", "add", "update", "join", "format", "get", "setdefault", "keys", "values"),
    *("items", "len", "list", "tuple", "set", "dict", "bool", "str", "repr", "iter", "next"),
    *("range", "enumerate", "zip", "map", "filter", "sum", "any", "all", "chain", "suppress"),
    *(
        "getattr",
        "hasattr",
        "partial",
        "defaultdict",
        "from_iterable",
        "super",
        "fromkeys",
        "close",
    ),
    *("self", "cls", "staticmethod", "classmethod", "property"),
}
VALUES = ("number", "text", "operator", "exception")
_PLACEHOLDER = re.compile(r"%(?:\(\w+\))?[-#0-9.]*[sdrif]|\{[^{}]*\}|\s+")


def count_atoms(form: Sequence[ast.stmt], helpers: Sequence[ast.stmt]) -> Counter[Atom]:
    # A call of its own name, as of itself or of its parent's method, is a call like any other.
    own = variables_in([*form, *helpers]) - {e.name for e in form if isinstance(e, Function)}
    lines = (line for line in lines_of([*form, *helpers], 0, False) if not is_incidental(line.node))
    atoms = (atom for line in lines for atom in atoms_in(line.node))
    return Counter(
        ("variable", text) if kind == "name" and text in own else (kind, text)
        for kind, text in atoms
    )


def missing_from(these: Counter[Atom], those: Counter[Atom]) -> set[Atom]:
    """A word may be a string in one version, and an attribute or a keyword in the other."""
    words = {
        text for kind, text in these if kind in ("text", "name", "variable", "keyword", "exception")
    }
    return {atom for atom in those if atom not in these and atom[1] not in words}


def any_telling(atoms: Iterable[Atom]) -> bool:
    return any(kind in (*VALUES, "name", "bound") for kind, _ in atoms)


def atoms_in(node: ast.AST) -> Iterator[Atom]:
    for inner in ast.walk(node):
        match inner:
            case ast.Constant(str(text)):
                yield from (("text", word) for word in _PLACEHOLDER.split(text) if word)
            case ast.Constant(value):
                yield "idiom" if value in (0, 1, None, ...) else "number", repr(value)
            case ast.Attribute(_, name) | ast.Name(name):
                yield "idiom" if name in _IDIOMS else "name", name
            case ast.keyword(str(name)):
                yield "keyword", name
            case ast.BinOp(ast.Constant(str()), ast.Mod()):
                pass
            case ast.BinOp(op=operator) | ast.AugAssign(op=operator):
                sign = ast.unparse(ast.BinOp(ast.Name(""), operator, ast.Name(""))).strip()
                yield "idiom" if sign in "+|" else "operator", sign
            case ast.Compare(left, operators, right):
                yield from _bounds([left, *right], operators)
            case ast.Raise(error) if error:
                yield from (("exception", last_name(error)), ("idiom", "Raise"))
            case ast.stmt() | ast.ExceptHandler() | ast.boolop() | ast.Not():
                yield "idiom", type(inner).__name__


def _bounds(operands: list[ast.expr], operators: list[ast.cmpop]) -> Iterator[Atom]:
    """`a > b`, `b < a` and `not a <= b` draw one line, and `a >= b` another."""
    for left, operator, right in zip(operands, operators, operands[1:], strict=False):
        if isinstance(operator, ast.Gt | ast.GtE | ast.Lt | ast.LtE):
            # A variable's name does not count, since a helper has its own.
            sides = [re.sub(r"Name\(id='\w+'", "", ast.dump(each)) for each in (left, right)]
            is_above = isinstance(operator, ast.Gt | ast.LtE) == (sides[0] <= sides[1])
            yield "bound", "><"[is_above] + " ".join(sorted(sides))
