"""Telling faults for some statements. Each keeps the types, so that most of them compile."""

import re
from collections.abc import Collection, Iterator
from itertools import chain, islice, zip_longest

from tree_sitter import Node

from truepass.frameworks.parts import Break
from truepass.frameworks.syntax.grammars import (
    BLOCKS,
    CONDITIONALS,
    FUNCTIONS,
    JAVASCRIPT,
    NUMBERS,
    STRINGS,
    TYPESCRIPT,
    ancestors,
    children,
    line_of,
    text,
    walk,
)
from truepass.frameworks.syntax.source import MEMBERS, Source, Unit, is_body
from truepass.records.audit import Fault

_Found = tuple[Node, str, str]
"""A node, what takes its place with `{}` for its own text, and that in words."""

_SWAPS = {"+": "-", "-": "+", "*": "+", "/": "*", "%": "/", "&&": "||", "||": "&&"}
_SWAPS |= {"<": ">=", ">=": "<", ">": "<=", "<=": ">", "==": "!=", "!=": "==", "===": "!=="}
_SWAPS |= {"!==": "===", "+=": "-=", "-=": "+="}
_REMOVABLE = {"expression_statement", "assignment_statement", "inc_statement", "assignment"}
_REMOVABLE |= {"call_expression", "throw_statement"}
_LOGS = re.compile(r"(?i)(\w+\.)*_?(s?log|logger|console|debug)\b")
RAISES = re.compile(r"throw\b|panic\(|.*\b(errors\.New|Errorf)\(")
_BY_TYPE = (
    (r"(?i)u?(int(eger|\d*)|long|double|float\d*|short)", "({}) + 1"),
    (r"(?i)bool(ean)?", "!({})"),
    (r"[sS]tring", '({}) + "x"'),
    (r"(java\.math\.)?Big(Decimal|Integer)", "({}).negate()"),
    (r"Optional<.*", "java.util.Optional.empty()"),
    (r"(Mutable)?List<.*", "({}).subList(0, 0)"),
)
_WRONG_VALUE = """
function truepassWrong(v: any): any {
  if (typeof v === "number") return Number.isFinite(v) ? v + 1 : 0;
  if (typeof v === "boolean") return !v;
  if (typeof v === "string") return v + "x";
  if (Array.isArray(v)) return v.length ? v.map(truepassWrong) : [0];
  if (v && typeof v.then === "function") return v.then(truepassWrong);
  if (!v || typeof v !== "object" || !Object.keys(v).length) return v ? undefined : 0;
  const wrong = Object.create(Object.getPrototypeOf(v));
  for (const k of Object.keys(v)) wrong[k] = Object(v[k]) === v[k] ? v[k] : truepassWrong(v[k]);
  return Object.keys(v).some((k) => wrong[k] !== v[k]) ? wrong : undefined;
}
"""
_WRONG_KOTLIN_VALUE = """
@Suppress("UNCHECKED_CAST", "IMPLICIT_CAST_TO_ANY")
private fun <T> truepassWrong(v: T): T = when (v) {
  is Int -> v + 1
  is Long -> v + 1
  is Double -> v + 1
  is Boolean -> !v
  is String -> v + "x"
  is java.math.BigDecimal -> v.negate()
  else -> null
} as T
"""


def find_breaks(source: Source, lines: Collection[int], most: int) -> list[Break]:
    """Coarse faults first, and those of each kind from all over the lines."""
    chosen = [
        (unit, statement)
        for unit in source.units
        for statement in (unit.statements if unit.function else [unit.node])
        if line_of(statement) in lines and not (unit.members or _LOGS.match(text(statement)))
    ]
    kinds = [
        [(statement, found) for unit, statement in chosen for found in kind(unit, statement)]
        for kind in (_results, _fields, _conditions, _operators, _removals, _constants)
    ]
    in_turns = filter(None, chain.from_iterable(zip_longest(*kinds)))
    return [_break(source, s, found, (s, found) in kinds[0]) for s, found in islice(in_turns, most)]


def _break(source: Source, statement: Node, found: _Found, is_of_result: bool) -> Break:
    node, template, change = found
    code = template.encode().replace(b"{}", node.text or b"")
    data = source.spliced([(node.start_byte, node.end_byte, code)])
    if "truepassWrong" in template:
        helper = _WRONG_KOTLIN_VALUE if source.language == ".kt" else _WRONG_VALUE
        data += (helper if source.language in TYPESCRIPT else helper.replace(": any", "")).encode()
    shown = text(statement).partition("\n")[0].strip(" {")[:80]
    fault = Fault(source.path, line_of(statement), shown, change, is_of_result=is_of_result)
    return Break(fault, {source.path: data})


def _own(statement: Node) -> Iterator[Node]:
    return walk(statement, {*BLOCKS, *MEMBERS[:-1], "lambda_literal"})


def _results(unit: Unit, statement: Node) -> Iterator[_Found]:
    returns = (each for each in _own(statement) if each.type.startswith("return_"))
    values = [statement] if is_body(statement) else [v for e in returns for v in children(e)[-1:]]
    for value in values:
        owner = next((each for each in ancestors(value) if each.type in FUNCTIONS), None)
        if owner and owner == unit.function:
            value = children(value)[0] if value.type == "expression_list" else value
            template = _wrong_value(owner, unit.source.language)
            is_empty = text(value) in ("nil", "null", template)
            is_error = unit.source.language == ".go" and _returns_an_error(value)
            if template and not (is_empty or is_error):
                yield value, template, "it returns another value"


def _returns_an_error(value: Node) -> bool:
    """Nobody looks at the first result beside one."""
    others = children(value.parent)[1:] if value.parent else []
    return any(re.search(r"[eE]rr", text(each)) for each in others[-1:])


def _wrong_value(function: Node, language: str) -> str | None:
    if language in JAVASCRIPT:
        return "truepassWrong({})"
    declared = function.child_by_field_name("type") or function.child_by_field_name("result")
    if language == ".kt":
        marks = [each for each in function.children if each.type == ":"]
        declared = marks[-1].next_sibling if marks else None
    if declared and declared.type == "parameter_list" and children(declared):
        declared = children(declared)[0].child_by_field_name("type")
    return _of_type(text(declared), language)


def _of_type(kind: str, language: str) -> str | None:
    known = (template for pattern, template in _BY_TYPE if re.fullmatch(pattern, kind))
    if language == ".go":
        zero = f"func() {kind} {{ var _ {kind} = {{}}; return *new({kind}) }}()"
        return next(known, zero if kind else None)
    is_object = language == ".java" and kind[:1].isupper()
    other = "null" if is_object or kind.endswith("?") else None
    return next(known, other or ("truepassWrong({})" if language == ".kt" else None))


def _fields(unit: Unit, statement: Node) -> Iterator[_Found]:
    """Java does not compile without the assignment of a final field, so it gets another value."""
    assigned = re.fullmatch(r"this\.\w+ = .*?(\w+)\W*;", text(statement))
    for node in walk(unit.node) if assigned and unit.source.language == ".java" else ():
        assert assigned
        is_it = text(node.child_by_field_name("name")) == assigned[1]
        if node.type == "formal_parameter" and is_it:
            template = _of_type(text(node.child_by_field_name("type")), ".java")
            value = children(children(statement)[0])[-1]
            yield from [(value, template, "it stores another value")] if template else ()


def _conditions(unit: Unit, statement: Node) -> Iterator[_Found]:
    for node in (each for each in _own(statement) if each.type in CONDITIONALS):
        if condition := node.child_by_field_name("condition"):
            yield condition, "(!({}))", "its condition is negated"


def _operators(unit: Unit, statement: Node) -> Iterator[_Found]:
    for node in _own(statement) if not RAISES.match(text(statement)) else ():
        operator = node.child_by_field_name("operator")
        if not operator or "unary" in node.type or not (other := _SWAPS.get(text(operator))):
            continue
        joins_texts = any(each.type in STRINGS for each in walk(node)) and "+" in text(operator)
        outer = next(e for e in ancestors(node) if e.type != "parenthesized_expression")
        # That would only negate the condition a second time.
        is_condition = outer.type in CONDITIONALS and other[-1] in "<=>"
        if not (joins_texts or is_condition):
            yield operator, other, f"`{text(operator)}` becomes `{other}`"


def _removals(unit: Unit, statement: Node) -> Iterator[_Found]:
    is_needed = is_body(statement) or text(statement).startswith("super(")
    if unit.function and statement.type in _REMOVABLE and not is_needed:
        is_script = unit.source.language in JAVASCRIPT
        yield statement, ";" if is_script else "if (false) { {} }", "it is removed"


def _constants(unit: Unit, statement: Node) -> Iterator[_Found]:
    for node in _own(statement) if not RAISES.match(text(statement)) else ():
        word, other = text(node), None
        if node.type in NUMBERS and node.is_named and word.isdecimal():
            other = str(int(word) + 1)
        elif word in ("true", "false") and not node.children:
            other = "true" if word == "false" else "false"
        elif node.type in STRINGS and re.fullmatch(r"""(["']).*\1""", word):
            other = f"{word[0]}x{word[1:]}"
        if other and "{}" not in other:
            yield node, other, f"`{word[:30]}` becomes `{other[:30]}`"
