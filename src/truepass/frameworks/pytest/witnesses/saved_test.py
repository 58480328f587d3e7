"""Writes a witness as a pytest test that pins what the new version does."""

import ast
import builtins
import re
from collections.abc import Iterator
from textwrap import indent

from truepass.frameworks.pytest.events import CallOutcome
from truepass.frameworks.pytest.inside.instrument import names_bound_in
from truepass.records.audit import Witness

_HEADER = '''"""Changes of behaviour that no test noticed, from `truepass audit`."""

import pytest
'''
_LOOSE = ast.BoolOp | ast.Compare | ast.IfExp | ast.UnaryOp
_QUESTION = 'pytest.fail("If the new result is right, delete this line. If not, fix the code.")'


def bodies_of_a_test(
    program: str, after: CallOutcome, name: str, module: ast.Module
) -> Iterator[str]:
    """The most readable first. `name` is the module's."""
    *steps, last = (tree := ast.parse(program)).body
    own, defined = set(names_bound_in(tree)), set(names_bound_in(module))
    used = {each.id for each in ast.walk(tree) if isinstance(each, ast.Name)}
    used |= {after.raised or "", *re.findall(r"\w+(?=[(.])", after.shown)}
    imported = sorted(used & defined - own)
    imports = [f"from {name} import {', '.join(imported)}"] * bool(imported)
    head, value = [*imports, *map(ast.unparse, steps)], ast.unparse(last)
    if after.raised:
        is_known = after.raised in defined or hasattr(builtins, after.raised)
        lines = indent("\n".join([*head[len(imports) :], value]), "    ")
        caught = after.raised if is_known else "Exception"
        yield "\n".join([*imports, f"with pytest.raises({caught}):", lines])
        return
    for category in after.warned:
        caught = category if hasattr(builtins, category) else "Warning"
        yield "\n".join([*head, f"with pytest.warns({caught}):", indent(value, "    ")])
    operand = (
        f"({value})" if isinstance(last, ast.Expr) and isinstance(last.value, _LOOSE) else value
    )
    is_singleton = after.shown in ("None", "True", "False")
    yield "\n".join([*head, f"assert {operand} {'is' if is_singleton else '=='} {after.shown}"])
    yield "\n".join([*head, f"assert repr({value}) == {after.shown!r}"])


def as_a_program(body: str) -> str:
    """Its outcome is None if the test passes."""
    imports = "import pytest\n" * ("pytest." in body)
    return f"def truepass_test():\n{indent(imports + body, '    ')}\ntruepass_test()"


def file_of_tests(witnesses: list[tuple[str, Witness]]) -> str:
    """Takes each with its part's name. No test passes until a person has edited it."""
    tests, names = [], set()
    for part, witness in witnesses:
        name = "test_" + re.sub(r"\W+", "_", part).strip("_").lower()
        while name in names:
            name += "_too"
        names.add(name)
        before, after = (" ".join(each.splitlines()) for each in (witness.before, witness.after))
        values = f"# Before the change: {before}\n# After the change:  {after}"
        body = f"{values}\n{_QUESTION}\n{witness.test}"
        tests.append(f"def {name}():\n{indent(body, '    ')}\n")
    return "\n\n".join([_HEADER, *tests])
