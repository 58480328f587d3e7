"""Each way to put values into a text, as the f-string that says the same."""

import ast
import re
import string
from itertools import count

_PERCENT = re.compile("([^%]|%[sr%])*")
_FIELDS = {"%s": "{}", "%r": "{!r}", "%%": "%", "{": "{{", "}": "}}"}


def joined(pieces: list[ast.expr]) -> ast.expr:
    values: list[ast.expr] = []
    for piece in pieces:
        match values[-1:], piece:
            case [ast.Constant(str(first))], ast.Constant(str(second)):
                values[-1] = ast.Constant(first + second)
            case _, ast.Constant(""):
                pass
            case _, ast.FormattedValue(ast.Call(ast.Name("str" | "repr" as name), [one], []), -1):
                values.append(ast.FormattedValue(one, ord(name[0]), piece.format_spec))
            case _:
                values.append(piece)
    is_text = all(isinstance(value, ast.Constant) for value in values)
    return next(iter(values), ast.Constant("")) if is_text else ast.JoinedStr(values)


def given_a_tuple_in_one(old: ast.AST, new: ast.AST) -> frozenset[str]:
    """The templates whose `% x` became `% (x,)`, the usual fix of a bug, or the reverse."""
    before, after = (
        {
            (node.left.value, isinstance(node.right, ast.Tuple))
            for node in ast.walk(tree)
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod)
            if isinstance(node.left, ast.Constant) and isinstance(node.left.value, str)
        }
        for tree in (old, new)
    )
    return frozenset(text for text, is_tuple in before - after if (text, not is_tuple) in after)


def from_percent(template: str, given: ast.expr) -> ast.expr | None:
    """They differ only where a lone value is a tuple, which is a bug."""
    values = given.elts if isinstance(given, ast.Tuple) else [given]
    if not _PERCENT.fullmatch(template) or len(values) != template.replace("%%", "").count("%"):
        return None
    return from_format(re.sub("%.|[{}]", lambda found: _FIELDS[found[0]], template), values, [])


def from_format(template: str, values: list[ast.expr], named: list[ast.keyword]) -> ast.expr | None:
    given = {str(at): value for at, value in enumerate(values)}
    given |= {each.arg or "": each.value for each in named}
    pieces, places = list[ast.expr](), count()
    try:
        for text, name, spec, conversion in string.Formatter().parse(template):
            pieces.append(ast.Constant(text))
            if name is not None:
                first, *attributes = name.split(".")
                value = given[first or str(next(places))]
                for attribute in attributes:
                    value = ast.Attribute(value, attribute, ast.Load())
                shown = ast.Constant(spec) if spec else None
                pieces.append(
                    ast.FormattedValue(value, ord(conversion) if conversion else -1, shown)
                )
    except (KeyError, ValueError):
        return None
    return joined(pieces)
