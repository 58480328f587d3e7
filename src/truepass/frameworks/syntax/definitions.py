"""Reads the tests of one file: their names, what each uses, and what it checks."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from functools import cache, cached_property
from typing import NamedTuple

from tree_sitter import Node

from truepass.frameworks.interface import Definitions
from truepass.frameworks.syntax.forms import Form, form
from truepass.frameworks.syntax.grammars import (
    BLOCKS,
    JAVASCRIPT,
    STRINGS,
    ancestors,
    children,
    line_of,
    text,
    walk,
    words,
)
from truepass.frameworks.syntax.source import MEMBERS, Source, Splice, blanked
from truepass.records.ids import function_of, name_of

_JVM_TEST = re.compile(r"@[\w.]*(Test\w*|Theory|Property)\b|\bpublic void test\w*\(\)")
_GO_TEST = re.compile(r"(Test|Example|Fuzz)(?!Main$)([^a-z]\w*)?")
_SCRIPT_CALL = re.compile(r"[xf]?(?:(it|test|specify)|describe|context|suite)\b(?!\.(extend|use))")
_HOOK = re.compile(
    r"@(Before|After|Rule|Mock)|^\s*((before|after)\w*|(vi|jest)\.\w+)\(|setUp\b|TestMain"
)
_CHECK = re.compile(
    r"(?i)assert|expect|verify|should|require|\bcheck|\bfail|\bthrow\b|\bpanic\(|equal|match"
    r"|\w\.(error|fatal)f?\(.|(?<!func)[(,] ?t[,)]|output:|\bt\.(is|ok|true|same)\b"
)
_SKIPS = re.compile(r"@(Disabled|Ignore|Enabled)|\.(skip|todo|Skip)|\bx(it|describe)\(|\bassum[ei]")
_ALWAYS_SKIPS = re.compile(rb"(?m)^\s*(@(Disabled|Ignore)|(it|test|describe)\.(skip|todo))\b")
_WAY_OUT = re.compile(
    r"(?i)'(return|continue|break|skip\w*|assum\w+|disabled\w*|ignore|only|todo)'"
)
_LISTS = {*BLOCKS, "array", "literal_value", "element_value_array_initializer", "modifiers"}
_LISTS |= {"collection_literal", "field_declaration_list", "array_initializer", "lambda_literal"}
_ARGUMENTS = {"arguments", "argument_list", "value_arguments"}
_PLACEHOLDER = re.compile(r"%[a-z#]|\$\{[^}]*\}|\$[\w.]+")


class Test(NamedTuple):
    names: tuple[str, ...]
    """Its classes or groups, and then its own."""
    node: Node
    pattern: str = ""
    """What its names match when it runs, joined by spaces, if they are filled in then."""

    @property
    def name(self) -> str:
        return plain_name(self.names)


def plain_name(names: Sequence[str]) -> str:
    """A test's id without its file. Brackets and `::` have a meaning there."""
    cleaned = (" ".join(name.split()).replace("::", ":") for name in names)
    return "::".join(cleaned).replace("[", "(").replace("]", ")")


class SourceDefinitions:
    def __init__(self, source: Source) -> None:
        self.source = source
        self._reached_by, self._support_in = cache(self._reached), cache(self._support)

    @cached_property
    def tests(self) -> list[Test]:
        if self.source.language in JAVASCRIPT:
            return list(_script_tests(self.source.root, (), ()))
        is_go = self.source.language == ".go"
        return [
            Test((*unit.scope, unit.binds[0]), unit.node)
            for unit in self.source.units
            if unit.binds and unit.node.type in ("method_declaration", "function_declaration")
            if not (is_go and unit.scope)
            if (_GO_TEST.fullmatch(unit.binds[0]) if is_go else _JVM_TEST.search(text(unit.node)))
        ]

    @property
    def names(self) -> list[str]:
        """Without those that are marked as skipped."""
        heads = (
            ((text(e).partition("{")[0] for e in ancestors(t.node) if e.parent), t)
            for t in self.tests
        )
        return [
            t.name for around, t in heads if not any(map(_SKIPS.search, (text(t.node), *around)))
        ]

    @property
    def has_skipped(self) -> bool:
        return bool(_ALWAYS_SKIPS.search(self.source.data))

    def name_for(self, names: Sequence[str]) -> str | None:
        """The name in the id of a test that ran under these names. None if it is not from here."""
        whole = " ".join(" ".join(names).split())
        if found := self._by_words.get(whole):
            return found
        filled = (e for e in self.tests if e.pattern and re.fullmatch(e.pattern, whole, re.DOTALL))
        test = max(filled, key=lambda each: len(each.pattern), default=None)
        return test and f"{test.name}[{whole if test.names[-1] == names[-1] else names[-1]}]"

    @cached_property
    def _by_words(self) -> dict[str, str]:
        return {" ".join(" ".join(each.names).split()): each.name for each in self.tests}

    def switched_off(self, test: Test) -> Splice:
        """Leaves the file compiling, and its other lines where they are."""
        if self.source.language == ".go" and (name := test.node.child_by_field_name("name")):
            return name.start_byte, name.start_byte, b"off"
        return blanked(self.source, test.node, b"0" * (self.source.language in JAVASCRIPT))

    def line(self, test: str) -> int | None:
        return next(map(line_of, self._nodes.get(name_of(function_of(test)), ())), None)

    def fingerprint(self, test: str) -> list[str]:
        return [repr(each) for each in self._forms(test)]

    def statements(self, test: str) -> list[str]:
        lines = (
            each for node in self._reached_by(function_of(test)) for each in text(node).split("\n")
        )
        stripped = (" ".join(line.split()) for line in lines)
        return [
            line
            for line in stripped
            if re.search(r"\w", line) and not line.startswith(("//", "/*", "*"))
        ]

    def has_checks(self, test: str) -> bool:
        """What a test is called says nothing about that."""
        lines = self.statements(test)
        title = re.escape(name_of(function_of(test)).rpartition("::")[2])
        is_example = name_of(test).startswith("Example")
        return (
            is_example
            or not lines
            or bool(_CHECK.search(re.sub(title, "", "\n".join(lines), count=1)))
        )

    def keeps_all_of(self, test: str, old: Definitions, old_test: str, gone: Set[str]) -> bool:
        if not isinstance(old, SourceDefinitions):
            return False
        titles = {name_of(function_of(old_test)).rpartition("::")[2]}
        before, after = old._forms(old_test), self._forms(test)
        pairs = ([_covers(new, each, gone | titles) for new in after] for each in before)
        return bool(before and after) and all(map(any, pairs))

    def _forms(self, test: str) -> list[Form]:
        return [form(each, self.source.language) for each in self._reached_by(function_of(test))]

    @cached_property
    def _nodes(self) -> dict[str, list[Node]]:
        found = defaultdict(list)
        for test in self.tests:
            found[test.name].append(test.node)
        return found

    def _reached(self, test: str) -> list[Node]:
        """Its definition, the hooks and loops around it, and the declarations that those use."""
        reached = list(self._nodes.get(name_of(test), ()))
        around = [each for node in reached for each in ancestors(node)]
        scopes = (each for each in around if each.type in (*BLOCKS, *MEMBERS) or not each.parent)
        others = [each for scope in scopes for each in self._support_in(scope)]
        reached += [node for node, _ in others if _HOOK.search(text(node).partition("{")[0])]
        reached += filter(None, map(_source_of_cases, around))
        for each in reached:
            used = set(re.findall(r"\w+", text(each)))
            reached += [node for node, names in others if used & names and node not in reached]
        return reached

    def _support(self, scope: Node) -> list[tuple[Node, set[str]]]:
        """What stands there and holds no test, with the names that it declares."""
        holders = {each for test in self.tests for each in (test.node, *ancestors(test.node))}
        holders.update(self.source.import_nodes)
        return [(each, _declares(each)) for each in children(scope) if each not in holders]


def _source_of_cases(node: Node) -> Node | None:
    """What a loop around a test goes through."""
    callee = node.child_by_field_name("function")
    if callee and re.search(r"\.(forEach|map)$|^describe\.each", text(callee)):
        return callee
    return node.child_by_field_name("right") if node.type == "for_in_statement" else None


def _declares(node: Node) -> set[str]:
    inside = walk(node, {*BLOCKS, *MEMBERS, "literal_value", "formal_parameters", "parameter_list"})
    named = (each for each in inside if re.search("declarat|_spec|definition", each.type))
    names = (each.child_by_field_name("name") or each.children[0] for each in named)
    return {word for each in names if each.type != "modifiers" for word in words(each)}


def _script_tests(root: Node, names: tuple[str, ...], patterns: tuple[str, ...]) -> Iterator[Test]:
    for node in (each for each in walk(root, {"call_expression"}) if each is not root):
        if node.type != "call_expression":
            continue
        callee, given = text(node.children[0]), node.child_by_field_name("arguments")
        called, arguments = _SCRIPT_CALL.match(callee), children(given) if given else []
        if not (called and given and given.type == "arguments" and arguments):
            # A long chain of calls holds no test, and would recurse too deep.
            if re.search(r"\b[xf]?(it|test|specify)[.(]", text(node)):
                yield from _script_tests(node, names, patterns)
            continue
        is_text = arguments[0].type in (*STRINGS, "template_string")
        title = re.sub(r"\\(.)", r"\1", text(arguments[0])[1:-1]) if is_text else text(arguments[0])
        pieces = _PLACEHOLDER.split(" ".join(title.split())) if is_text else ["", ""]
        inner = (*names, title), (*patterns, ".*".join(map(re.escape, pieces)))
        if called[1]:
            yield Test(inner[0], node, " ?".join(inner[1]) if ".*" in "".join(inner[1]) else "")
        else:
            yield from _script_tests(given, *inner)


def _covers(new: Form | str, old: Form | str, gone: Set[str]) -> bool:
    """Whether `new` is `old` with more statements or rows, and other names for those `gone`.

    An empty name in `gone` lets a call have more arguments, unless it is an assertion.
    """
    if new == old or (isinstance(old, str) and isinstance(new, str)):
        return new == old or (old in gone and old != "")
    if isinstance(old, str) or isinstance(new, str) or new[0] != old[0]:
        return False
    is_list = old[0] in _LISTS or (old[0] in _ARGUMENTS and "" in gone)
    if not is_list:
        is_check = any(e[0] in _ARGUMENTS for e in old[1:]) and _CHECK.search(repr(old[-2])[-40:])
        if is_check and len(new[-1]) != len(old[-1]):
            return False
        return len(new) == len(old) and all(map(_covers, new, old, [gone] * len(old)))
    waiting = list(old[1:])
    for each in new[1:]:
        if waiting and _covers(each, waiting[0], gone):
            waiting.pop(0)
        elif _WAY_OUT.search(repr(each)):
            return False
    return not waiting
