"""Programs that call a function: as the tests did, or as its signature and docstring say."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest

from truepass.frameworks.pytest.inside.arguments import BETWEEN, MODULE, NAME, UNKNOWN
from truepass.frameworks.pytest.inside.instrument import functions_in, parameters_of
from truepass.frameworks.pytest.parts.normal_form import Function, last_name, names_in

_CLASS = re.compile(rf"{MODULE}([\w.]+){NAME}(\w+)")
_SAMPLES = {
    "int": ["1", "10"],
    "float": ["1.0", "2.5"],
    "str": ["'a'", "'Ab c1'"],
    "bytes": ["b'a'"],
    "bool": ["True", "False"],
    "Decimal": [f"{MODULE}decimal{NAME}Decimal('1.5')"],
    "date": [f"{MODULE}datetime{NAME}date(2024, 2, 28)"],
    "datetime": [f"{MODULE}datetime{NAME}datetime(2024, 2, 28, 23, 30)"],
    "timedelta": [f"{MODULE}datetime{NAME}timedelta(days=1, seconds=1)"],
}
_CONTAINERS = {
    **dict.fromkeys(("list", "sequence", "iterable", "collection"), "[{0}, {1}]"),
    "set": "{{{0}, {1}}}",
    "tuple": "({0}, {1})",
    **dict.fromkeys(("dict", "mapping"), "{{{0}: {1}}}"),
}
_GUESSES = ["3", "'Ab c1'", "[1, 2, 3]", "['a', 'bc']"]


@dataclass(frozen=True)
class DirectCalls:
    tree: ast.Module
    name: str
    """The function's, qualified."""
    function: Function

    @classmethod
    def of(cls, tree: ast.Module, name: str | None, line: int) -> "DirectCalls | None":
        """`line` tells a property's setter from its getter."""
        found = [node for each, node in functions_in(tree) if each == name]
        around = [node for node in found if line <= (node.end_lineno or 0)]
        return cls(tree, name, (around or found)[0]) if name and found else None

    @property
    def is_private(self) -> bool:
        return any(re.match(r"_(?!_\w+__$)", each) for each in self.name.split("."))

    def as_recorded(self, calls: Iterable[str], *, may_guess: bool = False) -> Iterator[str]:
        """Each also with one of the values that the tests left as None given."""
        parameters = parameters_of(self.function)
        for call in calls:
            if len(values := call.split(BETWEEN)) != len(parameters):
                continue
            yield from self._programs(values)
            for at, parameter in enumerate(parameters):
                is_open = may_guess and values[at] == "None" and not parameter.annotation
                samples = _GUESSES[:2] if is_open else self._samples(parameter.annotation)[:1]
                for each in samples if values[at] in ("None", UNKNOWN) else ():
                    yield from self._programs([*values[:at], each, *values[at + 1 :]])

    def as_declared(self, *, may_guess: bool) -> Iterator[str]:
        """`may_guess` allows values of any type where a parameter has no annotation."""
        for line in (ast.get_docstring(self.function) or "").splitlines():
            text = line[line.find(f"{self.name}(") :] if f"{self.name}(" in line else ""
            for end in (found.end() for found in re.finditer(r"\)", text)):
                with suppress(SyntaxError, ValueError):
                    yield ast.unparse(ast.parse(text[:end], mode="eval"))
                    break
        columns = self._columns(self.function, _GUESSES * may_guess)
        if self._owner and columns and "staticmethod" not in self._decorators:
            columns[0] = (
                [self._owner] if "classmethod" in self._decorators else self._made(self._owner)
            )
            if self.function.name.startswith("__") and "other" in names_in(self.function):
                columns[-1] = [*columns[0], *columns[-1]]
        for row in zip_longest(*columns) if columns else [()]:
            values = [
                each or (column or [UNKNOWN])[0] for each, column in zip(row, columns, strict=True)
            ]
            yield from self._programs(values)

    @property
    def _owner(self) -> str:
        return self.name.rpartition(".")[0]

    @property
    def _decorators(self) -> set[str]:
        return set(map(last_name, self.function.decorator_list))

    def _programs(self, values: Sequence[str]) -> Iterator[str]:
        """The call, and then the same with a variable for each thing that it may change."""
        for lines in self._forms(list(values)):
            text = "\n".join(lines)
            if UNKNOWN not in re.sub(r"'(\\.|[^'\\])*'|\"(\\.|[^\"\\])*\"", "", text):
                yield with_imports(text, self.tree)

    def _forms(self, values: list[str]) -> Iterator[list[str]]:
        yield [self._call(values)]
        has_receiver = bool(self._owner) and "staticmethod" not in self._decorators
        steps: list[str] = []
        for at, parameter in enumerate(parameters_of(self.function)):
            is_receiver = has_receiver and not at and self.function.name != "__init__"
            if is_receiver or (values[at][:1] in "[{" and parameter not in self._starred):
                name = "subject" if is_receiver else "argument" + str(len(steps) or "")
                steps, values[at] = [*steps, f"{name} = {values[at]}"], name
        if steps:
            yield [*steps, self._call(values)]

    @property
    def _starred(self) -> tuple[ast.arg | None, ast.arg | None]:
        return self.function.args.vararg, self.function.args.kwarg

    def _call(self, values: list[str]) -> str:
        function, signature, callee = self.function, self.function.args, self.name
        pairs = list(zip(parameters_of(function), values, strict=True))
        if self._owner and "staticmethod" not in self._decorators and pairs:
            receiver = pairs.pop(0)[1]
            if function.name == "__post_init__":
                return receiver
            callee = self._owner if function.name == "__init__" else f"{receiver}.{function.name}"
            if self._decorators & {"property", "cached_property"}:
                return callee
        optional = [] if signature.vararg else signature.args[::-1][: len(signature.defaults)]
        given = []
        for parameter, value in pairs:
            if parameter in self._starred:
                stars = "*" * (1 + self._starred.index(parameter))
                given += [stars + value] * (value not in ("()", "{}", UNKNOWN))
            elif parameter in (*optional, *signature.kwonlyargs):
                given += [f"{parameter.arg}={value}"] * (value != UNKNOWN)
            else:
                given.append(value)
        call = f"{callee}({', '.join(given)})"
        if any(isinstance(node, ast.Yield | ast.YieldFrom) for node in ast.walk(function)):
            return f"list({call})"
        is_async = isinstance(function, ast.AsyncFunctionDef)
        return f"{MODULE}asyncio{NAME}run({call})" if is_async else call

    def _columns(self, function: Function, guesses: list[str], depth: int = 2) -> list[list[str]]:
        """The values to try for each parameter."""
        signature = function.args
        defaults = defaults_of(function)
        return [
            []
            if each in (signature.vararg, signature.kwarg)
            else [ast.unparse(defaults[each]) for _ in range(each in defaults)]
            + (self._samples(each.annotation, depth) or guesses * (each not in defaults))
            for each in parameters_of(function)
        ]

    def _samples(self, hint: ast.expr | None, depth: int = 2) -> list[str]:
        name = last_name(hint)
        match hint:
            case ast.Constant(None):
                return ["None"]
            case ast.BinOp(left, _, right):
                return self._samples(left, depth) + self._samples(right, depth)
            case ast.Subscript(_, inner):
                parts = inner.elts if isinstance(inner, ast.Tuple) else [inner]
                if name == "Literal":
                    return list(map(ast.unparse, parts))
                samples = [found for part in parts if (found := self._samples(part, depth))]
                if name in ("Optional", "Union"):
                    return [each for found in samples for each in found] + ["None"] * (
                        name == "Optional"
                    )
                form = _CONTAINERS.get(name.lower())
                return [form.format(samples[0][0], samples[-1][-1])] if form and samples else []
        if form := _CONTAINERS.get(name.lower()):
            return [form.format(1, 2), form.format("'a'", "'bc'")]
        return _SAMPLES.get(name) or (self._made(name, depth - 1) if depth else [])

    def _made(self, name: str, depth: int = 1) -> list[str]:
        """An instance of a class in this module."""
        classes = (each for each in self.tree.body if isinstance(each, ast.ClassDef))
        if not (found := next((each for each in classes if each.name == name), None)):
            return []
        if any(last_name(base).endswith("Enum") for base in found.bases):
            members = (each for each in found.body if isinstance(each, ast.Assign))
            return [f"{name}.{last_name(each.targets[0])}" for each in members]
        fields = (each for each in found.body if isinstance(each, ast.AnnAssign))
        columns = {last_name(each.target): self._samples(each.annotation, depth) for each in fields}
        for each in found.body:
            if isinstance(each, Function) and each.name == "__init__":
                names = (parameter.arg for parameter in parameters_of(each))
                columns = dict([*zip(names, self._columns(each, [], depth), strict=True)][1:])
        return [f"{name}({', '.join(f'{key}={at[0]}' for key, at in columns.items() if at)})"]


def defaults_of(function: Function) -> dict[ast.arg, ast.expr]:
    given = function.args
    positional = zip([*given.posonlyargs, *given.args][::-1], given.defaults[::-1], strict=False)
    named = zip(given.kwonlyargs, given.kw_defaults, strict=True)
    return {name: value for name, value in (*positional, *named) if value}


def with_imports(text: str, module: ast.Module) -> str:
    """Writes out the names that `inside/arguments.py` has marked."""
    whole = (each for each in module.body if isinstance(each, ast.Import))
    imported = {alias.name for each in whole for alias in each.names if not alias.asname}
    lines: dict[str, None] = {}

    def named(found: re.Match[str]) -> str:
        if found[1] in imported:
            return f"{found[1]}.{found[2]}"
        if found[1] != "builtins":
            lines[f"from {found[1]} import {found[2]}"] = None
        return found[2]

    body = _CLASS.sub(named, text)
    return "\n".join([*lines, body])
