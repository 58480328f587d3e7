"""Rewrites a syntax tree so that code which can only behave alike also looks alike."""

import ast
import copy
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from truepass.frameworks.pytest.parts.f_strings import from_format, from_percent, joined

Function = ast.FunctionDef | ast.AsyncFunctionDef
BLOCKS = ("body", "orelse", "finalbody")

# Decorators that neither register a function nor read its annotations.
PLAIN_DECORATORS = {
    *("property", "setter", "getter", "deleter", "cached_property", "staticmethod", "classmethod"),
    *("abstractmethod", "contextmanager", "asynccontextmanager", "wraps", "cache", "lru_cache"),
    *("dataclass", "total_ordering", "runtime_checkable", "deprecated"),
}
_TYPING_DECORATORS = {"override", "final", "no_type_check"}
_TYPE_MAKERS = {"TypeVar", "ParamSpec", "TypeVarTuple", "NewType"}
_LOG_METHODS = {"debug", "info", "warning", "warn", "error", "exception", "critical", "log"}
_LOGGER = re.compile(r"(^|_)(log|logger|logging)$|^get_?logger$", re.I)
_TYPE_FORMS = {"Union", "Optional", "Callable", "Literal", "List", "Dict", "Tuple", "Type"}
_TYPED_DECORATORS = {"register", "validate_call", "validate_arguments", "computed_field"}
_SIMPLE_NEGATIONS: dict[type, type[ast.cmpop]] = {ast.In: ast.NotIn, ast.Is: ast.IsNot}
# The arguments of well-known calls that only spell out a default. Linters add and drop them.
_DEFAULTS: dict[str, tuple[str, tuple[str, ...]]] = {
    "open": ("open", ("'r'", "mode='r'")),
    "run": ("subprocess.run", ("check=False",)),
    "zip": ("zip", ("strict=False",)),
}
_CLASS = re.compile(r"_?[A-Z]+[a-z]\w*")
_ENDINGS = (ast.Return, ast.Raise, ast.Continue, ast.Break)


class AnnotationReaders(NamedTuple):
    """What acts on annotations at run time in a project."""

    models: frozenset[str] = frozenset()
    """The classes whose fields are validated by their types, as pydantic's are."""
    decorators: bool = False
    """It uses a library such as FastAPI, whose decorators read a function's signature."""


@dataclass(frozen=True)
class Context:
    """What the rest of the project adds to the meaning of one version's code."""

    readers: AnnotationReaders
    docstring_decorators: frozenset[str]
    names: Mapping[str, str] = field(default_factory=dict)
    """The old name of each thing that the change renamed."""
    constants: Mapping[str, ast.expr] = field(default_factory=dict)
    """The literals that have a name in this version alone."""
    kept_templates: frozenset[str] = frozenset()
    """Those that must not be read as f-strings, which would hide the change."""


def normal_form(node: ast.stmt, context: Context, owner: ast.ClassDef | None) -> list[ast.stmt]:
    """A new tree, with the old line numbers. `owner` is the class that `node` stands in."""
    return _Normaliser(context, owner).block([copy.deepcopy(node)])


def fingerprint(form: Sequence[ast.AST]) -> str:
    """Equal for two forms that differ only in the names of local variables."""
    form = copy.deepcopy(form)
    for node in form:
        numbers: dict[str, str] = {}
        own = local_names(node)
        for inner, attribute in identifiers(node):
            if (name := getattr(inner, attribute)) in own and _is_variable(inner):
                setattr(inner, attribute, numbers.setdefault(name, f"#{len(numbers)}"))
    return "\n".join(map(ast.dump, form))


def local_names(node: ast.AST) -> set[str]:
    """The variables of a function that nothing outside it can name."""
    if not isinstance(node, Function):
        return set()
    found, shared = set(), {each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)}
    for inner in (each for statement in node.body for each in ast.walk(statement)):
        match inner:
            case ast.Name("locals" | "vars" | "eval") | ast.ClassDef():
                return set()
            case ast.Name(name, ast.Store()) | ast.ExceptHandler(name=str(name)) | ast.arg(name):
                found.add(name)
            case ast.FunctionDef(name):
                found.add(name)
            case ast.Global(names):
                shared.update(names)
    return found - shared


def identifiers(node: ast.AST) -> Iterator[tuple[ast.AST, str]]:
    """Each node that holds a name, with the attribute that holds it."""
    for inner in ast.walk(node):
        for attribute in ("id", "attr", "name", "arg"):
            if isinstance(getattr(inner, attribute, None), str):
                yield inner, attribute


def names_in(*nodes: ast.AST) -> set[str]:
    return {getattr(inner, at) for node in nodes for inner, at in identifiers(node)}


def last_name(node: ast.AST | None) -> str:
    """`c` for each of `c`, `a.b.c`, `c(1)` and `c[int]`."""
    match node:
        case ast.Name(name) | ast.Attribute(_, name):
            return name
        case ast.Call(inner) | ast.Subscript(inner):
            return last_name(inner)
    return ""


def is_logging(node: ast.AST) -> bool:
    match node:
        case ast.Expr(ast.Call(ast.Attribute(owner, method))) if method in _LOG_METHODS:
            return bool(_LOGGER.search(last_name(owner)))
        case ast.Assign(value=ast.Call() as call):
            return last_name(call) == "getLogger"
    return False


def is_for_type_checkers(node: ast.AST) -> bool:
    match node:
        case ast.FunctionDef(decorator_list=marks) | ast.AsyncFunctionDef(decorator_list=marks):
            return "overload" in map(last_name, marks)
        case ast.Assign([ast.Name()], ast.Call() as call):
            return last_name(call) in _TYPE_MAKERS
        case ast.ImportFrom("__future__"):
            return True
    return False


def is_type_alias(node: ast.AST) -> bool:
    match node:
        case ast.Assign([ast.Name()], ast.Subscript() as form):
            return last_name(form) in _TYPE_FORMS
        case ast.AnnAssign(annotation=kind):
            return last_name(kind) == "TypeAlias"
    return type(node).__name__ == "TypeAlias"


def _is_variable(node: ast.AST) -> bool:
    return not isinstance(node, ast.Attribute | ast.keyword | ast.alias)


class _Normaliser(ast.NodeTransformer):
    def __init__(self, context: Context, owner: ast.ClassDef | None) -> None:
        self._context, self._owner = context, owner
        self._uses: list[str] = []
        """Each use of a variable in the function around."""

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        done: list[ast.stmt] = []
        for statement in statements:
            if not is_for_type_checkers(statement):
                result = self.visit(statement)
                done += result if isinstance(result, list) else [result]
        match done[-2:]:
            case [ast.Assign([ast.Name(name)], value) as first, ast.Return(ast.Name(returned))]:
                if name == returned and self._uses.count(name) == 2:
                    done[-2:] = [ast.copy_location(ast.Return(value), first)]
        return done

    def generic_visit(self, node: ast.AST) -> Any:
        blocks = {at: found for at in BLOCKS if isinstance(found := getattr(node, at, 0), list)}
        vars(node).update({at: [] for at in blocks})
        super().generic_visit(node)
        vars(node).update({at: self.block(block) for at, block in blocks.items()})
        for at in ("id", "attr", "name"):
            if (name := getattr(node, at, "")) in self._context.names:
                setattr(node, at, self._context.names[name])
        return node

    def visit_FunctionDef(self, node: Function) -> Any:
        marks = node.decorator_list = self._acting(node.decorator_list)
        unknown = set(map(last_name, marks)) - PLAIN_DECORATORS
        is_injected = "Depends" in names_in(node.args)
        keeps = bool((unknown and self._context.readers.decorators) or unknown & _TYPED_DECORATORS)
        for argument in (each for each in ast.walk(node.args) if isinstance(each, ast.arg)):
            argument.annotation = _type(argument.annotation) if keeps or is_injected else None
        node.returns = _type(node.returns) if keeps else None
        vars(node)["type_params"] = []
        outer = self._owner, self._uses
        shared = (
            each.names for each in ast.walk(node) if isinstance(each, ast.Global | ast.Nonlocal)
        )
        self._uses = [each.id for each in ast.walk(node) if isinstance(each, ast.Name)]
        self._owner, self._uses = None, [*self._uses, *(name for each in shared for name in each)]
        self.generic_visit(node)
        self._owner, self._uses = outer
        if node.body and isinstance(node.body[-1], ast.Return) and not node.body[-1].value:
            node.body.pop()
        return node

    visit_AsyncFunctionDef = visit_FunctionDef  # noqa: N815

    def _acting(self, decorators: list[ast.expr]) -> list[ast.expr]:
        idle = _TYPING_DECORATORS | self._context.docstring_decorators
        return [each for each in decorators if last_name(each) not in idle]

    def visit_ClassDef(self, node: ast.ClassDef) -> Any:
        bases = (base.value if isinstance(base, ast.Subscript) else base for base in node.bases)
        node.bases = [base for base in bases if last_name(base) not in ("object", "Generic")]
        node.decorator_list = self._acting(node.decorator_list)
        vars(node)["type_params"] = []
        outer, self._owner = self._owner, node
        self.generic_visit(node)
        self._owner = outer
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        owner = self._owner
        bases = set(map(last_name, owner.bases)) if owner else set()
        if bases & self._context.readers.models or last_name(node.annotation) == "Mapped":
            node.annotation = _type(node.annotation) or node.annotation
        elif owner and (owner.decorator_list or "NamedTuple" in bases):
            # It declares a field, whatever its type is.
            marks = names_in(node.annotation) & {"ClassVar", "InitVar", "KW_ONLY"}
            node.annotation = ast.Constant(" ".join(sorted(marks)))
        elif node.value:
            return self.visit(ast.copy_location(ast.Assign([node.target], node.value), node))
        else:
            return []
        return self.generic_visit(node)

    def visit_Expr(self, node: ast.Expr) -> Any:
        match self.generic_visit(node).value:
            case ast.Constant():
                return []
            case ast.Call(ast.Name("setattr"), [owner, ast.Constant(str(name)), value]):
                target = ast.Attribute(owner, name, ast.Store())
                return ast.copy_location(ast.Assign([target], value), node)
        return node

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        match self.generic_visit(node):
            case ast.IfExp(ast.Compare() as test, ast.Constant(True), ast.Constant(False)):
                return test
        return node

    def visit_Assign(self, node: ast.Assign) -> Any:
        if last_name(node.targets[0]) == "__slots__" and isinstance(
            node.value, ast.Tuple | ast.List
        ):
            node.value = ast.Set(node.value.elts)
        match self.generic_visit(node):
            case ast.Assign([ast.Name(name)], ast.Name(same)) if name == same and self._uses:
                # What is left of a cast.
                return []
        return node

    def visit_Set(self, node: ast.Set) -> Any:
        members = self.generic_visit(node).elts
        if all(isinstance(each, ast.Constant) for each in members):
            firsts = {each.value: each for each in reversed(members)}
            node.elts = sorted(firsts.values(), key=ast.dump)
        return node

    def visit_Pass(self, node: ast.Pass) -> Any:
        return []

    def visit_Return(self, node: ast.Return) -> Any:
        if isinstance(node.value, ast.Constant) and node.value.value is None:
            node.value = None
        return self.generic_visit(node)

    def visit_If(self, node: ast.If) -> Any:
        if last_name(node.test) == "TYPE_CHECKING":
            return self.block(node.orelse)
        self.generic_visit(node)
        match node.body, node.orelse:
            case [ast.If(test, body, [])], []:
                both = ast.copy_location(ast.BoolOp(ast.And(), [node.test, test]), node.test)
                node.test, node.body = _flat(both), body
            case [*_, last], [_, *_] if isinstance(last, _ENDINGS):
                rest, node.orelse = node.orelse, []
                return [node, *rest]
        return node

    def visit_With(self, node: ast.With) -> Any:
        self.generic_visit(node)
        if len(node.body) == 1 and isinstance(inner := node.body[0], ast.With):
            node.items, node.body = node.items + inner.items, inner.body
        return node

    def visit_BoolOp(self, node: ast.BoolOp) -> Any:
        return _flat(self.generic_visit(node))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        match self.generic_visit(node):
            case ast.UnaryOp(ast.Not(), ast.Compare(_, [op]) as inner):
                if type(op) in _SIMPLE_NEGATIONS:
                    inner.ops = [_SIMPLE_NEGATIONS[type(op)]()]
                    return inner
        return node

    def visit_Name(self, node: ast.Name) -> Any:
        value = self._context.constants.get(node.id)
        is_read = value and isinstance(node.ctx, ast.Load)
        return copy.deepcopy(value) if is_read else self.generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> Any:
        node.kind = None
        return node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> Any:
        return joined(self.generic_visit(node).values)

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        match self.generic_visit(node):
            case ast.BinOp(ast.Constant(str(template)), ast.Mod(), given):
                if template not in self._context.kept_templates:
                    return from_percent(template, given) or node
        return node

    def visit_Slice(self, node: ast.Slice) -> Any:
        match self.generic_visit(node):
            case ast.Slice(ast.Constant(0), _, None):
                node.lower = None
        return node

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> Any:
        """`raise ... from` the error in hand changes only the wording of a traceback."""
        for inner in ast.walk(node):
            if isinstance(inner, ast.Raise) and getattr(inner.cause, "id", "") == node.name:
                inner.cause = None
        if node.name not in names_in(*node.body):
            node.name = None
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> Any:
        match self.generic_visit(node):
            case ast.Call(function, [_, value], []) if last_name(function) == "cast":
                if not isinstance(function, ast.Attribute) or last_name(function.value)[:1] == "t":
                    return value
            case ast.Call(ast.Name("getattr"), [owner, ast.Constant(str(name))]):
                return ast.Attribute(owner, name, ast.Load())
            case ast.Call(ast.Name("super"), [ast.Name(), ast.Name("self" | "cls")]):
                node.args = []
            case ast.Call(ast.Name("list" | "tuple" as kind), [], []):
                return (ast.List if kind == "list" else ast.Tuple)([], ast.Load())
            case ast.Call(ast.Name("dict"), [], named) if all(each.arg for each in named):
                return ast.Dict([ast.Constant(k.arg) for k in named], [k.value for k in named])
            case ast.Call(ast.Attribute(ast.Constant(str(template)), "format")):
                return from_format(template, node.args, node.keywords) or node
            case ast.Call(ast.Subscript(ast.Name(name) as generic)) if _CLASS.fullmatch(name):
                node.func = generic
        if last_name(node) in _DEFAULTS:
            callee, defaults = _DEFAULTS[last_name(node)]
            defaults = defaults if ast.unparse(node.func) == callee else ()
            node.keywords = [each for each in node.keywords if ast.unparse(each) not in defaults]
            if len(node.args) == 2 and ast.unparse(node.args[1]) in defaults:
                node.args.pop()
        return node


def _flat(node: ast.BoolOp) -> ast.BoolOp:
    node.values = [
        inner
        for value in node.values
        for inner in (
            value.values
            if isinstance(value, ast.BoolOp) and type(value.op) is type(node.op)
            else [value]
        )
    ]
    return node


def _type(annotation: ast.expr | None) -> ast.expr | None:
    """An annotation that a library acts on, with `Optional[List[x]]` as `list[x] | None`."""
    match annotation:
        case ast.Subscript(form, inner) if last_name(form) in ("Optional", "Union"):
            members = inner.elts if isinstance(inner, ast.Tuple) else [inner, ast.Constant(None)]
            union = members[0]
            for member in members[1:]:
                union = ast.BinOp(union, ast.BitOr(), member)
            return _type(union)
        case ast.Subscript(form, inner) if last_name(form) != "Literal":
            return ast.Subscript(_type(form) or form, _type(inner) or inner, ast.Load())
        case ast.BinOp(left, operator, right):
            return ast.BinOp(_type(left) or left, operator, _type(right) or right)
        case ast.Tuple(members):
            return ast.Tuple([_type(each) or each for each in members], ast.Load())
        case ast.Name(name) | ast.Attribute(_, name) | ast.Constant(str(name)):
            is_builtin = re.fullmatch("List|Dict|Set|FrozenSet|Tuple|Type", name)
            return ast.Name(name.lower() if is_builtin else name, ast.Load())
    return annotation
