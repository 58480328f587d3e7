"""What the search for one part starts from: its first programs, and pieces to vary them with."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import filterfalse, islice
from pathlib import Path
from random import Random

from truepass.core.personal_data import PersonalData
from truepass.frameworks.parts import ChangedPart, Clues
from truepass.frameworks.pytest.inside.arguments import INNER
from truepass.frameworks.pytest.inside.instrument import functions_in, names_bound_in
from truepass.frameworks.pytest.parts.normal_form import last_name, names_in
from truepass.frameworks.pytest.suite import PytestSuite
from truepass.frameworks.pytest.syntax import parse
from truepass.frameworks.pytest.witnesses.calls import DirectCalls, defaults_of, with_imports
from truepass.frameworks.pytest.witnesses.from_tests import programs_in
from truepass.frameworks.pytest.witnesses.patterns import matching
from truepass.frameworks.pytest.witnesses.varying import CONVERSIONS, Varier, constants_in
from truepass.records.ids import file_of

_MOST_USERS, _MOST_FILES, _MOST_KEYS = 3, 5, 50
_MOST_TESTS, _MOST_OF_A_KIND, _LONGEST_PROGRAM = 30, 100, 2000
_LONGEST_VALUE = 120
_ZONES = "UTC", "Pacific/Auckland", "America/Los_Angeles"
_QUOTED = re.compile(r"""(`+)(.{1,40}?)\1|(?<!\w)(["'])(.{1,40}?)\3""")
_EDGES_OF_TEXT_METHODS = (
    (r"strip\(|isspace|split\(\)|splitlines|\\s", ("\N{NBSP}", "\f", "\N{LINE SEPARATOR}")),
    (r"is(digit|decimal|numeric)|\\d", ("\N{SUPERSCRIPT TWO}", "\N{FULLWIDTH DIGIT ONE}")),
    (r"lower\(|upper\(|casefold|isalpha|isascii|\\w", ("ß", "İ")),
    (r"(?i)ansi", ("\x1b[31m",)),
)


@dataclass
class Material:
    part: ChangedPart
    old: PytestSuite
    new: PytestSuite
    clues: Clues
    undone: ast.Module
    tree: ast.Module

    def __post_init__(self) -> None:
        self.dice = Random(self.clues.seed)
        self.was, self.now = (
            DirectCalls.of(each, self.part.function, self.part.record.line)
            for each in (self.undone, self.tree)
        )
        self._with_conftests = cache(self._read_with_conftests)
        self._tests = list(dict.fromkeys(test.partition("[")[0] for test in self.clues.tests))

    def seeds(self) -> list[str]:
        calls = (e for e in self.clues.entries if self.clues.is_untested or e[0] != INNER)
        entries = (with_imports(each.lstrip(INNER), self.tree) for each in calls)
        recorded = (filterfalse(self._is_confidential, each) for each in (self._direct(), entries))
        kinds = (filter(_is_a_program, each) for each in (*recorded, self._cut()))
        return list({each: None for kind in kinds for each in islice(kind, _MOST_OF_A_KIND)})

    def varier(self) -> Varier:
        edited = "\n".join(line[1:] for line in self.part.record.diff if line[0] in "+-")
        words = set(re.findall(r"\w+", edited))
        # Only where it stops the change already, since callers may never pass such a value.
        forms = [form for name, form in CONVERSIONS if name in words and self.clues.is_untested]
        return Varier(self.dice, self._constants(edited), self._options(words), forms)

    @cached_property
    def is_private(self) -> bool:
        """By its name, or by its module's where no package hands it on."""
        path, top = Path(self.part.record.path), (self.part.function or "").partition(".")[0]
        if not self.now or self.now.is_private:
            return bool(self.now)
        inits = (parse(self.new.tree.project / each / "__init__.py") for each in path.parents)
        is_hidden = any(re.match("_[^_]", each) for each in path.parts)
        return is_hidden and names_in(*filter(None, inits)).isdisjoint((top, "*"))

    def _is_confidential(self, program: str) -> bool:
        """Varied by a letter, such a value would no longer be known for what it is."""
        data = program.encode(errors="replace")
        personal = (
            data[start:end].decode(errors="replace") for start, end in PersonalData().find(data)
        )
        return self.clues.holds_a_secret(program) or any(
            each not in self._code for each in personal
        )

    @cached_property
    def _code(self) -> str:
        files = islice(dict.fromkeys(map(file_of, self._tests)), _MOST_FILES)
        return repr(constants_in([self.tree, *map(self._with_conftests, files)]))

    def _direct(self) -> Iterator[str]:
        calls, _, is_untested, *_ = self.clues
        # Such a function may rely on its callers, so only they can show it to have changed.
        if self.now and (is_untested or not (self.is_private or self.clues.needs_others)):
            yield from self.now.as_declared(may_guess=is_untested and not calls)
            yield from self.now.as_recorded(calls, may_guess=is_untested)
        if is_untested and not self.now and (name := self.part.record.name).isidentifier():
            yield from self._uses_of(name)

    def _cut(self) -> Iterator[str]:
        taken = set(names_bound_in(self.tree))
        for test in self._tests[:_MOST_TESTS]:
            name = ".".join(test.split("::")[1:])
            found = programs_in(self._with_conftests(file_of(test)), name, taken)
            # No caller replaces a private attribute, as a test may.
            yield from (each for each in found if not re.search(r"(?m)^\S+\._\w+ = ", each))

    def _uses_of(self, constant: str) -> Iterator[str]:
        """As it is, through the functions that name it, as a table, and as a pattern."""
        yield constant
        users = (each for each in functions_in(self.tree) if constant in names_in(each[1]))
        for name, function in islice(users, _MOST_USERS):
            yield from DirectCalls(self.tree, name, function).as_declared(may_guess=True)
        changed = constants_in([self.undone]) ^ constants_in([self.tree])
        keys = sorted(changed, key=repr)[:_MOST_KEYS]
        yield from (f"{constant}.get({each!r})" for each in keys)
        yield from (f"bool({constant}.fullmatch({each!r}))" for each in matching(keys, self.dice))

    def _read_with_conftests(self, file: str) -> ast.Module:
        files = [*(folder / "conftest.py" for folder in reversed(Path(file).parents)), Path(file)]
        trees = (parse(self.new.tree.project / each) for each in files)
        return ast.Module([each for tree in trees if tree for each in tree.body], [])

    def _constants(self, edited: str) -> list[object]:
        """Those of the function and of the constants that it names, on both sides.

        A comment on a fix often quotes the input that went wrong.
        """
        sides = []
        for tree, direct in ((self.undone, self.was), (self.tree, self.now)):
            used = names_in(direct.function) if direct else {self.part.record.name}
            assigned = (s for s in tree.body if isinstance(s, ast.Assign | ast.AnnAssign))
            nodes: list[ast.stmt] = [each for each in assigned if names_in(each) & used]
            body = direct.function.body if direct else []
            sides.append(
                constants_in(nodes + body[bool(direct and ast.get_docstring(direct.function)) :])
            )
        changed, others, own = (
            sorted(each, key=repr)
            for each in (sides[0] ^ sides[1], self._in_other_parts(), sides[0] | sides[1])
        )
        quoted = [found[2] or found[4] for found in _QUOTED.finditer(edited)]
        quoted += [
            e for word, texts in _EDGES_OF_TEXT_METHODS if re.search(word, edited) for e in texts
        ]
        near = [*changed, *quoted, *matching(changed, self.dice)]
        far = [*own, *others[:_MOST_KEYS], *matching([*others, *own], self.dice)]
        return [*far, *near * max(len(far) // max(len(near), 1), 1)]

    def _in_other_parts(self) -> set[object]:
        """The constants that the change adds to its files or takes from them, and those quoted."""
        files = self.new.workspace.setup.watched[:_MOST_FILES] if self.old is not self.new else ()
        before, after = (
            constants_in(filter(None, (parse(suite.tree.project / file) for file in files)))
            for suite in (self.old, self.new)
        )
        texts = sorted(each for each in after - before if isinstance(each, str))
        quoted = {found[2] or found[4] for each in texts for found in _QUOTED.finditer(each)}
        return {each for each in before ^ after if len(str(each)) < _LONGEST_VALUE} | quoted

    def _options(self, words: set[str]) -> dict[str, list[str]]:
        """By callee: the keywords that tests pass, and those that the module declares."""
        found: dict[str, dict[str, None]] = defaultdict(dict)
        files = islice(dict.fromkeys(map(file_of, self._tests)), _MOST_FILES)
        for node in (each for file in files for each in ast.walk(self._with_conftests(file))):
            for keyword in node.keywords if isinstance(node, ast.Call) else ():
                if keyword.arg and not names_in(keyword.value):
                    found[last_name(node)][ast.unparse(keyword)] = None
        for name, function in functions_in(self.tree):
            callee = name.removesuffix(".__init__").rpartition(".")[2]
            for parameter, value in defaults_of(function).items():
                if isinstance(value, ast.Constant) and value.value is not None:
                    other = not value.value if isinstance(value.value, bool) else value.value
                    found[callee][f"{parameter.arg}={other!r}"] = None
        if not words.isdisjoint(("tzinfo", "tz", "timezone", "astimezone", "utc")):
            found["datetime"] |= dict.fromkeys(f"tzinfo=ZoneInfo({each!r})" for each in _ZONES)
        return {
            callee: [*options, *[e for e in options if e.partition("=")[0] in words] * 5]
            for callee, options in found.items()
        }


def _is_a_program(text: str) -> bool:
    try:
        return len(text) <= _LONGEST_PROGRAM and isinstance(ast.parse(text).body[-1], ast.Expr)
    except (SyntaxError, ValueError):
        return False
