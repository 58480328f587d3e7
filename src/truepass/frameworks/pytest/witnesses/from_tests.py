"""Programs cut from the tests: the steps that lead up to each value that one looks at."""

import ast
import re
from collections.abc import Iterator, Set
from contextlib import suppress
from itertools import islice

from truepass.frameworks.pytest.expectations import is_check
from truepass.frameworks.pytest.inside.instrument import functions_in
from truepass.frameworks.pytest.parts.normal_form import Function, last_name, names_in

_MOST_CASES, _MOST_OF_A_TEST = 4, 8


def programs_in(tree: ast.Module, test: str, taken: Set[str]) -> Iterator[str]:
    """`tree` has its conftests first. `test` is qualified. No variable gets a `taken` name."""
    functions = dict(functions_in(tree))
    if not (function := functions.get(test)):
        return
    owner = test.rpartition(".")[0]
    set_up = [functions.get(f"{owner}.{name}") for name in ("setUp", "setup_method")]
    before = [*_fixtures(function, functions), *(s for each in set_up if each for s in each.body)]
    for case in _cases(function) or [[]]:
        for steps in islice(_up_to_each_value([*case, *before], function.body), _MOST_OF_A_TEST):
            text = "\n".join(map(ast.unparse, [*_definitions(tree, steps), *steps]))
            with suppress(SyntaxError):
                yield _renamed(re.sub(r"\bself\.(?=\w)" if owner else "^$", "", text), taken)


def _renamed(program: str, taken: Set[str]) -> str:
    nodes = list(ast.walk(tree := ast.parse(program)))
    variables = [node for node in nodes if isinstance(node, ast.Name)]
    clashing = taken & {each.id for each in variables if isinstance(each.ctx, ast.Store)}
    for node in nodes:
        if isinstance(node, ast.Name) and node.id in clashing:
            node.id += "_"
        elif isinstance(node, ast.arg) and node.arg in clashing:
            node.arg += "_"
    return ast.unparse(tree)


def _up_to_each_value(steps: list[ast.stmt], body: list[ast.stmt]) -> Iterator[list[ast.stmt]]:
    for statement in body:
        match statement:
            case ast.Assert(ast.Compare(left, _, others)):
                values = [left, *others]
            case ast.Assert(value):
                values = [value]
            case ast.Expr(ast.Call(check, values)) if last_name(check).startswith("assert"):
                pass
            case ast.With([item], [*_, ast.Expr(value) | ast.Assign(value=value)]) if (
                last_name(item.context_expr).lower().endswith(("raises", "regex", "warns"))
            ):
                values = [value]
            case ast.For(target, items, inside) if any(map(is_check, ast.walk(statement))):
                first = ast.parse(f"{ast.unparse(target)} = [*{ast.unparse(items)}][0]").body
                yield from _up_to_each_value([*steps, *first], inside)
                values = []
            case ast.Try(inside, _, after) if any(map(is_check, ast.walk(statement))):
                yield from _up_to_each_value(steps, [*inside, *after])
                values = []
            case ast.Expr(ast.Constant()):
                values = []
            case _:
                steps, values = [*steps, statement], []
        looked_at = next((each for each in values if names_in(each)), None)
        if looked_at:
            yield [*steps, ast.Expr(looked_at)]


def _cases(function: Function) -> list[list[ast.stmt]]:
    """The first few of its `parametrize`, as assignments."""
    columns: list[list[ast.stmt]] = []
    for mark in function.decorator_list:
        match mark:
            case ast.Call(_, [names, ast.List(rows) | ast.Tuple(rows), *_]) if (
                last_name(mark) == "parametrize" and rows
            ):
                targets = re.findall(r"\w+", ast.unparse(names))
                spread = rows[:: len(rows) // _MOST_CASES + 1]
                columns.append([_assigned(targets, row) for row in spread])
    return [
        [step for column in columns for step in _one_by_one(column[at % len(column)])]
        for at in range(max(map(len, columns), default=0))
    ]


def _assigned(targets: list[str], row: ast.expr) -> ast.stmt:
    if isinstance(row, ast.Call) and last_name(row) == "param":
        row = row.args[0] if len(row.args) == 1 else ast.Tuple(row.args)
    return ast.parse(f"{', '.join(targets) or '_'} = ({ast.unparse(row)})").body[0]


def _one_by_one(step: ast.stmt) -> list[ast.stmt]:
    """So that what is only expected can be left out."""
    match step:
        case ast.Assign([ast.Tuple(names)], ast.Tuple(values) | ast.List(values)):
            pairs = zip(names, values, strict=False)
            return [_assigned([last_name(name)], value) for name, value in pairs]
    return [step]


def _fixtures(function: Function, functions: dict[str, Function]) -> Iterator[ast.stmt]:
    """Those that need no other."""
    for name in (each.arg for each in function.args.args):
        fixture = functions.get(name)
        for statement in (
            fixture.body
            if fixture and not {each.arg for each in fixture.args.args} - {"request"}
            else ()
        ):
            match statement:
                case ast.Return(ast.expr() as value) | ast.Expr(ast.Yield(ast.expr() as value)):
                    yield _assigned([name], value)
                    break
                case _:
                    yield statement


def _definitions(tree: ast.Module, steps: list[ast.stmt]) -> list[ast.stmt]:
    """The imports, constants and helpers of the test's module that the steps use."""
    needed, found = names_in(*steps), list[ast.stmt]()
    assigned = {last_name(each.targets[0]) for each in steps if isinstance(each, ast.Assign)}
    for statement in reversed(tree.body):
        match statement:
            case ast.Import(names) | ast.ImportFrom(_, names):
                for alias in names:
                    if alias.name == "*" or (alias.asname or alias.name).split(".")[0] in needed:
                        module = getattr(statement, "module", None)
                        found += [
                            ast.ImportFrom(module, [alias], 0) if module else ast.Import([alias])
                        ]
            case ast.Assign([ast.Name(name)], value) if name in needed:
                needed |= names_in(value)
                found.append(statement)
            case ast.FunctionDef(name) | ast.ClassDef(name) if name in needed - assigned:
                needed |= names_in(statement)
                found.append(statement)
    return found[::-1]
