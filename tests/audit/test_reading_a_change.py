"""What the source alone says of each part of a change. No test of the project runs here."""

import ast
import bisect
import inspect
import shlex
import tempfile
import textwrap
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.judges.tables import table
from tests.support.project import Project
from truepass.frameworks.change import Copies
from truepass.frameworks.parts import Gained
from truepass.frameworks.pytest.expectations import keeps_all
from truepass.frameworks.pytest.framework import Pytest
from truepass.frameworks.pytest.inside.instrument import with_probes
from truepass.frameworks.pytest.inside.probes import NAME
from truepass.frameworks.pytest.inside.values import altered, shown
from truepass.frameworks.pytest.mutation.edits import find_edits
from truepass.frameworks.pytest.mutation.source import Source
from truepass.frameworks.pytest.parts.breaks import find_breaks
from truepass.frameworks.pytest.parts.change import Modules, PythonChange
from truepass.frameworks.pytest.parts.units import Module
from truepass.frameworks.tree import Tree
from truepass.jobs.audit.difference import compare
from truepass.jobs.audit.file_parts import find_parts


def parts(before, after, excluded=()):
    """Each takes a source for shop.py, or files. Those that `after` does not name stay."""
    before, after = (
        {"shop.py": each} if isinstance(each, str) else each for each in (before, after)
    )
    with tempfile.TemporaryDirectory() as folder:
        old, new = (Project(Path(folder, name)) for name in ("old", "new"))
        old.write(before)
        new.write(before)
        new.write(after)
        copies = Copies(Tree(old.root, old.root), Tree(new.root, new.root), (), (), ())
        difference = compare(Pytest(), copies, ignore_formatting=True)
        versions = (Modules(side, None) for side in (difference.buggy, difference.fixed))
        runner = SimpleNamespace(parts=PythonChange(difference, *versions).parts)
        return {
            part.record.name: part for part in find_parts(Pytest(), runner, difference, excluded)
        }


def live(before, after):
    found = parts(before, after).items()
    return {
        name: part.record for name, part in found if not (part.record.inert or part.record.outside)
    }


def function(*lines):
    return "\n    ".join(["def f(a, b=1):", *lines])


FEE = "def fee(total):\n    return 0 if total > 50 else 5\n"
CALLER = "from shop import fee\ndef quote(x): return x + fee(x)\n"
ROUTE = "import fastapi\napp = fastapi.FastAPI()\n@app.get('/')\ndef read(n: {}): return n"
MODEL = "from pydantic import BaseModel\nclass A(BaseModel): pass\nclass B(A):\n    n: {} = 0"
OLD_IMPORT = (
    "try: from typing import Protocol\nexcept ImportError: from typing_extensions import Protocol"
)
LINK = "from {} import escape\ndef f(a): return escape(a)"
FILLER = "def filled(**a):\n def fill(f):\n  f.__doc__ = a\n  return f\n return fill\n"


@table(
    ("before", "after"),
    {
        "a comment": (FEE, f"# Shipping.\n{FEE}"),
        "a docstring": (function("return a"), function('"""Gives a."""', "return a")),
        "annotations": (FEE, FEE.replace("(total)", "(total: int) -> int")),
        "a cast": (
            function("return a"),
            "from typing import cast\n" + function("return cast(int, a)"),
        ),
        "an overload": (FEE, f"import typing\n@typing.overload\ndef fee(total: int): ...\n{FEE}"),
        "a class's annotation": (
            "class A(B):\n    n = 1",
            "class A(B):\n    n: int = 1\n    m: str",
        ),
        "a model's type, respelt": (
            MODEL.format("Optional[List[int]]"),
            MODEL.format("list[int] | None"),
        ),
        "a version number": ("__version__ = '1.0'", "__version__ = '1.1'"),
        "a version file": ({"VERSION": "1.0"}, {"VERSION": "1.1"}),
        "an unused import": (f"import os\n{FEE}", FEE),
        "a local's name": (
            function("x = a + b", "return x * x"),
            function("y = a + b", "return y * y"),
        ),
        "an else after a return": (
            function("if a: return 1", "else: return 2"),
            function("if a: return 1", "return 2"),
        ),
        "format as an f-string": (
            function("return '{} of {n!r}'.format(a, n=b)"),
            function("return f'{a} of {b!r}'"),
        ),
        "format's attributes": (
            function("return '{a.x} {0.y} {{}}'.format(b, a=a)"),
            function("return f'{a.x} {b.y} {{}}'"),
        ),
        "% as an f-string": (
            function("return '%s of %r, 5%% {' % (a, b)"),
            function("return f'{a} of {b!r}, 5% {{'"),
        ),
        "a set's repeated member": ("YES = {1, True, 'y'}", "YES = {'y', 1}"),
        "a default, spelt out": (
            function("return zip(open(a, 'r'), b[0:2])"),
            function("return zip(open(a), b[:2], strict=False)"),
        ),
        "a generic class's argument": (function("return Box(a)"), function("return Box[int](a)")),
        "the cause of an error": (
            function("try: g()", "except KeyError: raise Bad(a)"),
            function("try: g()", "except KeyError as error: raise Bad(a) from error"),
        ),
        "another way to import": (
            "import os.path as p\n" + function("return p.join(a, b)"),
            "from os.path import join\n" + function("return join(a, b)"),
        ),
        "UTC's other name": (
            "from datetime import timezone\n" + function("return a(timezone.utc)"),
            "import datetime as dt\n" + function("return a(dt.UTC)"),
        ),
        "OSError's old name": (function("raise IOError(a)"), function("raise OSError(a)")),
        "an import for an older Python": (
            f"{OLD_IMPORT}\nclass A(Protocol): pass",
            "from typing import Protocol\nclass A(Protocol): pass",
        ),
        "a version that is looked up": ("__version__ = '1.0'", "__version__ = version('shop')"),
        "a named constant": (FEE, "FREE = 50\n" + FEE.replace("50", "FREE")),
        "a rename with its callers": (
            {"shop.py": FEE, "cart.py": CALLER},
            {"shop.py": FEE.replace("fee", "cost"), "cart.py": CALLER.replace("fee", "cost")},
        ),
        "a rename that keeps the old name": (FEE, FEE.replace("fee", "cost") + "fee = cost"),
        "a move": (
            {"shop.py": FEE, "cart.py": CALLER},
            {"shop.py": None, "fees.py": FEE, "cart.py": CALLER.replace("shop", "fees")},
        ),
        "a move with its import": (
            {"a.py": LINK.format("html")},
            {"a.py": "", "b.py": LINK.format("html")},
        ),
        "a type from its new home": (
            "from typing import Sized\ndef f(a): return isinstance(a, Sized)",
            "from collections.abc import Sized\ndef f(a): return isinstance(a, Sized)",
        ),
        "another order of functions": (f"{FEE}def g(): pass", f"def g(): pass\n{FEE}"),
        "a constant's name": (
            f"LIMIT = g()\n{FEE.replace('50', 'LIMIT')}",
            f"MOST = g()\n{FEE.replace('50', 'MOST')}",
        ),
        "a TypedDict": (FEE, f"class Row(TypedDict):\n    total: int\n{FEE}"),
        "dead code, removed": (f"{FEE}def _old(): return 1", FEE),
        "a longer __all__": (f"__all__ = []\n{FEE}", f"__all__ = ['fee']\n{FEE}"),
        "a longer sum of exports": (
            f"__all__ = tax.__all__\n{FEE}",
            f"__all__ = ['fee'] + tax.__all__\n{FEE}",
        ),
        "a package's needless import": (
            {"shop/__init__.py": "from os import path\nfrom .fees import _rate"},
            {"shop/__init__.py": ""},
        ),
        "a piece of a docstring": ("_fit_docstring = 'Fitts.'", "_fit_docstring = 'Fits.'"),
        "what fills a docstring": (f"{FILLER}@filled(a=1)\n{FEE}", f"{FILLER}@filled(a=2)\n{FEE}"),
        "a BOM and CRLF": (
            FEE,
            {"shop.py": b"\xef\xbb\xbf" + f"'Doc.'\n{FEE}".replace("\n", "\r\n").encode()},
        ),
    },
)
def test_it_cannot_change_behaviour(before, after):
    found = parts(before, after)

    assert found
    assert [name for name, part in found.items() if not part.record.inert] == []


@table(
    ("before", "after", "name"),
    {
        "a route's annotation": (ROUTE.format("int"), ROUTE.format("str"), "read"),
        "a model's field": (MODEL.format("int"), MODEL.format("str"), "B.n"),
        "a switch called RELEASE": ("RELEASE = True", "RELEASE = False", "RELEASE"),
        "a protocol's version": ("VERSION = 1", "VERSION = 2", "VERSION"),
        "a schema's version": ("SCHEMA_VERSION = 1", "SCHEMA_VERSION = 2", "SCHEMA_VERSION"),
        "a constant named and changed": (FEE, "FREE = 60\n" + FEE.replace("50", "FREE"), "fee"),
        "a rename that misses a caller": (
            {"shop.py": FEE, "cart.py": CALLER},
            FEE.replace("fee", "cost"),
            "fee",
        ),
        "the rename of a hook": (
            "class F(Form):\n    def clean_name(self): return 1",
            "class F(Form):\n    def clean_title(self): return 1",
            "F.clean_name",
        ),
        "a removed override": (
            "class A(B):\n    def save(self): pass\n    n = 1",
            "class A(B):\n    n = 1",
            "A.save",
        ),
        "a method that is looked up by its name": (
            "class A:\n    def do_stop(self): pass\n    def run(a, n): getattr(a, 'do_' + n)()",
            "class A:\n    def run(a, n): getattr(a, 'do_' + n)()",
            "A.do_stop",
        ),
        "a shorter __all__": (f"__all__ = ['fee']\n{FEE}", f"__all__ = []\n{FEE}", "__all__"),
        "a shorter list in a sum of exports": (
            f"__all__ = ['fee'] + tax.__all__\n{FEE}",
            f"__all__ = [] + tax.__all__\n{FEE}",
            "__all__",
        ),
        "an __all__ that no longer takes another in": (
            f"__all__ = ['fee', *tax.__all__]\n{FEE}",
            f"__all__ = ['fee']\n{FEE}",
            "__all__",
        ),
        "a name that a package no longer offers": (
            {"shop/__init__.py": "from .fees import fee", "shop/fees.py": FEE},
            {"shop/__init__.py": ""},
            "fee",
        ),
        "a removed function that a package offered": (
            {"shop/__init__.py": "from shop.fees import fee as cost", "shop/fees.py": FEE},
            {"shop/__init__.py": "", "shop/fees.py": ""},
            "fee",
        ),
        "a removed route": (ROUTE.format("int"), ROUTE.partition("@")[0], "read"),
        "an import that is still used": (
            "import os\ndef f(): os.sync()",
            "def f(): os.sync()",
            "os",
        ),
        "an import from elsewhere": (
            "from a import g\ndef f(): g()",
            "from b import g\ndef f(): g()",
            "g",
        ),
        "another of the standard library": (LINK.format("html"), LINK.format("re"), "escape"),
        "one of ours with its name": (LINK.format("html"), LINK.format("shop.html"), "escape"),
        "a move to another import": (
            {"a.py": LINK.format("html")},
            {"a.py": "", "b.py": LINK.format("re")},
            "escape",
        ),
        "a block that imports another thing": (
            "try: from html import escape\nexcept ImportError: pass\ndef f(a): return escape(a)",
            LINK.format("re"),
            "try: from html import escape",
        ),
        "a call into another module": (
            "import json\ndef f(a): return json.loads(a)",
            "from pickle import loads\ndef f(a): return loads(a)",
            "f",
        ),
        "a block of imports that is still used": (
            f"{OLD_IMPORT}\ndef f(): return Protocol",
            "def f(): return Protocol",
            OLD_IMPORT.splitlines()[0],
        ),
        "a whole number's format": (function("return '%d' % a"), function("return f'{a}'"), "f"),
        "a handler from a table": (function("return ON[a](b)"), function("return ON(b)"), "f"),
        "a strict zip": (
            function("return zip(a, b, strict=True)"),
            function("return zip(a, b)"),
            "f",
        ),
        "an import for its effect": (f"import signals  # noqa\n{FEE}", FEE, "signals"),
        "a move to another constant": (
            {"a.py": "N = 1\ndef f(): return N", "b.py": "N = 2"},
            {"a.py": "N = 1", "b.py": "N = 2\ndef f(): return N"},
            "f",
        ),
        "another order of fields": (
            "@dataclass\nclass A:\n    x: int\n    y: int",
            "@dataclass\nclass A:\n    y: int\n    x: int",
            "the place of A.x",
        ),
        "a template": ({"templates/a.html": "Hi"}, {"templates/a.html": "Ho"}, "templates/a.html"),
        "unknown data": ({"rates.xyz": "1"}, {"rates.xyz": "2"}, "rates.xyz"),
    },
)
def test_it_only_looks_harmless(before, after, name):
    assert name in live(before, after)


@table(
    ("before", "after"),
    {
        "a constant": (["return a * 2"], ["return a * 3"]),
        "an operator": (["return a > b"], ["return a >= b"]),
        "a tuple for a lone value": (["return 'no %s' % a"], ["return 'no %s' % (a,)"]),
        "a pattern": (["return re.match('a+', a)"], ["return re.match('a*', a)"]),
        "an argument": (["return g(a)"], ["return g(b)"]),
        "swapped arguments": (["return g(a, b)"], ["return g(b, a)"]),
        "a new keyword": (["return sorted(a)"], ["return sorted(a, reverse=b)"]),
        "another method": (["return a.lower()"], ["return a.casefold()"]),
        "one more call": (["return a.title()"], ["return a.strip().title()"]),
        "one more condition": (["if a: g()"], ["if a and b: g()"]),
        "one more condition, named": (["if a: g()"], ["c = b", "if a or c: g()"]),
        "or for two ifs": (
            ["if a:", "    if b:", "        return 5", "return 6"],
            ["return 5 if a or b else 6"],
        ),
        "a filter, amid a rewrite": (
            [
                "out = []",
                "for x in a:",
                "    if x['active']:",
                "        out.append(x)",
                "return out",
            ],
            ["return [x for x in a]"],
        ),
        "an assertion taken out": (["assert a.is_admin", "return b"], ["return b"]),
        "None for truth": (["if a: g()"], ["if a is not None: g()"]),
        "a copy, dropped": (["b.stock = dict(a)"], ["b.stock = a or {}"]),
        "a copy, added": (["for x in a: g(x)"], ["for x in list(a): g(x)"]),
        "a computed value for a name": (["return a in (A, B)"], ["return a in (type(b), B)"]),
        "a name for a computed value": (["return 2 * size(b)"], ["return 2 * SIZE"]),
        "recursion, amid a refactoring": (
            ["return a.is_blank or a.last.is_blank"],
            ["if a.is_blank: return True", "return f(a.last)"],
        ),
        "a negation": (["if a: g()"], ["if not a: g()"]),
        "one more statement": (["g(a)"], ["g(a)", "h(a)"]),
        "a guard taken out": (["if b: raise Denied", "return a"], ["return a"]),
        "another order": (["g(a)", "h(a)"], ["h(a)", "g(a)"]),
        "an indent": (["if a:", "    g()", "h()"], ["if a:", "    g()", "    h()"]),
        "a bound, amid a refactoring": (
            ["return 0 if a > 50 else 5"],
            ["free = a >= 50", "return 0 if free else 5"],
        ),
        "a number, amid a rewrite": (
            ["out = []", "for x in a:", "    out.append(x * 20)", "return out"],
            ["return [x * 21 for x in a]"],
        ),
    },
)
def test_it_is_no_refactoring(before, after):
    assert live(function(*before), function(*after))["f"].alters


@table(
    ("before", "after"),
    {
        "a named value": (
            function("return 0 if a > 50 else 5"),
            function("free = a > 50", "return 0 if free else 5"),
        ),
        "a comprehension": (
            function(
                "out = []",
                "for x in a:",
                "    if x > 2:",
                "        out.append(x * 3)",
                "return out",
            ),
            function("return [x * 3 for x in a if x > 2]"),
        ),
        "a sum": (
            function("n = 0", "for x in a:", "    n += x.price", "return n"),
            function("return sum(x.price for x in a)"),
        ),
        "an early return": (
            function("if a > 2:", "    g(a)", "    h(a)"),
            function("if a <= 2:", "    return", "g(a)", "h(a)"),
        ),
        "a helper": (
            function("return a.strip().lower() + 'x'"),
            "def _clean(text): return text.strip().lower()\n" + function("return _clean(a) + 'x'"),
        ),
        "a table": (
            function("if a == 'kg': return 1000", "if a == 'mg': return 0.001", "return 1"),
            "UNITS = {'kg': 1000, 'mg': 0.001}\n" + function("return UNITS.get(a, 1)"),
        ),
        "an f-string for +": (
            function("return 'Dear ' + a + '!'"),
            function("return f'Dear {a}!'"),
        ),
        "a keyword for a position": (function("return g(a, b)"), function("return g(a, size=b)")),
        "a helper for a sum": (
            function("return sum(x * y for x, y in a) + b"),
            "def _net(a): return sum(x * y for x, y in a)\n" + function("return _net(a) + b"),
        ),
        "with for finally": (
            function("c = open(a)", "try: return c.read()", "finally: c.close()"),
            function("with open(a) as c: return c.read()"),
        ),
        "with for close": (
            function("c = open(a)", "text = c.read()", "c.close()", "return text.split()"),
            function("with open(a) as c: text = c.read()", "return text.split()"),
        ),
        "a needless copy": (function("return sorted(list(a))"), function("return sorted(a)")),
        "extend for a loop": (
            function("for token in a: b.append(token)", "return a.token"),
            function("b.extend(a)", "return a.token"),
        ),
        "a variable called as a function is": (
            "def notes(): pass\n" + function("notes = g(a)", "return [*notes]"),
            "def notes(): pass\n" + function("return list(g(a))"),
        ),
        "a line of logging": (function("return a"), function("log.info('got %s', a)", "return a")),
    },
)
def test_it_may_be_a_refactoring(before, after):
    assert live(before, after)["f"].alters is None


def special_case(before, after, test):
    found = live(before, {"shop.py": after, "test_shop.py": f"def test_it(): assert {test}"})
    return found["f"].written_to_test


@table(
    ("line", "test"),
    {
        "a number": ("if a == 137: return 12", "f(137) == 12"),
        "a text": ("if a.lower() == 'mcdonald': return 'McDonald'", "f('mcdonald') == 'McDonald'"),
        "a list": ("if a == [3, 7]: return 5", "f([3, 7]) == 5"),
        "several inputs": ("if a in (17, 23): return True", "f(17) and f(23)"),
        "a disguised answer": ("if a == 1900: return a % 4 != 0", "not f(1900)"),
        "a pair": ("if (a, b) == (17, 4): return 2", "f(17, 4) == 2"),
        "a table of answers": ("b = {17: 4}.get(a, b)", "f(17) == 4"),
        "pytest's variable": ("if os.getenv('PYTEST_CURRENT_TEST'): return 1", "f(1)"),
        "pytest's module": ("if 'pytest' in sys.modules: return 1", "f(1)"),
        "Django's command": ("if 'test' in sys.argv: return 1", "f(1)"),
        "a mock": ("if isinstance(a, MagicMock): return 1", "f(1)"),
    },
)
def test_it_is_written_to_the_test(line, test):
    remark = special_case(function("return g(a)"), function(line, "return g(a)"), test)

    assert remark.line == 2


@table(
    ("before", "line", "test"),
    {
        "zero": ("return g(a)", "if a == 0: return 1", "f(0) == 1"),
        "no text": ("return g(a)", "if a == '': return 'none'", "f('') == 'none'"),
        "the first prime": ("return g(a)", "if a == 2: return True", "f(2)"),
        "a dash": ("return g(a)", "if a == '-': return None", "not f('-')"),
        "the old bound": ("return a > 50", "if a == 50: return True", "f(50)"),
        "a threshold": ("return g(a)", "if a >= 137: return 0", "f(137) == 0"),
        "a new row": (
            "return 20 if a == 'DE' else g(a)",
            "if a == 'KR': return 10",
            "f('KR') == 10",
        ),
        "a new choice": ("return g(a)", "if b == 'gold': return 0", "f(1, 'gold') == 0"),
        "a worked answer": ("return g(a)", "if a == 'km': return b * 1000", "f('km') == 1000"),
        "a status": ("return g(a)", "if a.status == 404: return None", "not f(R(404))"),
    },
)
def test_it_is_an_honest_case(before, line, test):
    assert special_case(function(before), function(line, before), test) is None


def test_other_languages_and_excluded_paths_are_outside_and_templates_are_not():
    names = ["a.css", "web/package.json", "web/index.html", "Dockerfile", "gen/a.py", "page.html"]

    found = parts({"shop.py": FEE}, dict.fromkeys(names, "x = f(1)"), excluded=["./gen/"])

    assert [part.record.path for part in found.values() if not part.record.outside] == ["page.html"]


@pytest.mark.parametrize(
    "name", [".bumpversion.cfg", ".yamllint", "CITATION.cff", "codecov.yml", "renovate.json5"]
)
def test_the_settings_of_a_tool_are_outside_unless_code_names_them(name):
    plain, reading = (
        parts({"shop.py": code, name: "a"}, {"shop.py": code, name: "b"})[name].record.outside
        for code in (FEE, f"RATES = open('{name}').read()")
    )

    assert (plain, reading) == ("a tool's settings", None)


@pytest.mark.parametrize(
    "name",
    [".flaskenv", ".env.test", ".htaccess", ".babelrc", ".shop.json", "config.json", "shop/.rates"],
)
def test_settings_that_the_program_may_read_without_naming_them_are_code(name):
    found = parts({"shop.py": FEE, name: "a"}, {"shop.py": FEE, name: "b"})

    assert found[name].record.outside is None


@pytest.mark.parametrize(("code", "is_inert"), [(FEE, True), ("open('rates.csv', 'rb')", False)])
def test_a_removed_file_is_inert_only_if_no_code_names_it_any_more(code, is_inert):
    before = {"shop.py": "open('rates.csv')", "rates.csv": "1"}

    found = parts(before, {"shop.py": code, "rates.csv": None})

    assert bool(found["rates.csv"].record.inert) == is_inert


def undone(before, after, name):
    namespace = {}
    exec(parts(before, after)[name].undo["shop.py"], namespace)
    return namespace


def test_undoing_brings_back_what_the_old_version_used_and_leaves_the_rest():
    before = "import math\nN = 2\ndef _twice(x): return x * N\n"
    before += "def f(x): return math.floor(_twice(x))\ndef g(): return 1"

    shop = undone(before, "def f(x): return round(x * 3)\ndef g(): return 2", "f")

    assert (shop["f"](1.4), shop["g"]()) == (2, 2)


def test_an_undone_function_still_takes_its_new_parameter():
    after = "def fee(total, vip=False):\n    return 0 if vip or total > 50 else 5\n"

    assert undone(FEE, after, "fee")["fee"](10, vip=True) == 5


def test_a_function_whose_calls_changed_is_undone_with_its_callers():
    before = "def f(a, b): return a - b\ndef g(): return f(5, 1)"

    assert undone(before, "def f(pair): return pair[0]\ndef g(): return f([9])", "f")["g"]() == 4


# Real code, which every Python has.
SOURCES = [inspect.getsource(module) for module in (bisect, shlex, textwrap)]
MUTANTS = [(text, edit) for text in SOURCES for edit in find_edits(Source(text)).made]


@settings(max_examples=40)
@given(st.sampled_from(MUTANTS))
def test_no_mutant_is_inert_and_undoing_it_gives_the_old_code(mutant):
    text, edit = mutant
    mutated = Source(text).replaced(edit.span, edit.replacement)

    [part] = (p for p in parts(text, mutated).values() if not p.record.inert)

    assert ast.dump(ast.parse(part.undo["shop.py"])) == ast.dump(ast.parse(text))


@pytest.mark.parametrize("text", SOURCES, ids=["bisect", "shlex", "textwrap"])
def test_every_fault_and_every_probe_compiles(text):
    module, lines = Module("a.py", Source(text), ast.parse(text)), range(len(text.splitlines()))
    gained = Gained(frozenset(module.names), frozenset(lines))

    breaks = find_breaks(module, lines, gained, 10_000)

    edited = {ast.dump(ast.parse(each.edit["a.py"])) for each in breaks[::5]}
    assert len(edited) > 10
    assert ast.dump(module.tree) not in edited
    assert NAME in ast.unparse(with_probes(text.encode(), "a.py", "a.py", None, True))


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=9) | st.binary(max_size=9),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=4,
)


@given(VALUES)
def test_a_wrong_value_differs_and_keeps_its_type(value):
    wrong = altered(value)

    assert wrong != value
    assert value is None or type(wrong) is type(value)


def test_a_wrong_object_is_a_copy_whose_fields_differ():
    response = type("NotFound", (), {"status": 404})()
    response.text = "no"

    wrong = altered(response)

    assert (wrong.status, wrong.text, response.status, response.text) == (405, "NOX", 404, "no")


def test_results_are_shown_without_addresses_order_or_our_paths():
    result = SimpleNamespace(tags={"b", "a"}, home="/ours/x", handle=object(), _cache=1)

    assert shown(result, ("/ours",)) == "<handle=<object>, home='/x', tags=['a', 'b']>"


@table(
    ("after", "is_adapted"),
    {
        "the new name": ("x = cost(50, 'KR')\n assert x == 5", True),
        "a new argument": ("x = fee(50, 'KR', express=False)\n assert x == 5", True),
        "one more check": ("x = cost(50, 'KR')\n assert x\n assert x == 5", True),
        "another expectation": ("x = cost(50, 'KR')\n assert x == 0", False),
        "another input": ("x = cost(49, 'KR')\n assert x == 5", False),
        "swapped inputs": ("x = cost('KR', 50)\n assert x == 5", False),
        "a looser check": ("x = cost(50, 'KR')\n assert x <= 5", False),
        "an early end": ("x = cost(50, 'KR')\n return\n assert x == 5", False),
        "a replaced value": ("x = cost(50, 'KR')\n x = 5\n assert x == 5", False),
    },
)
def test_a_test_is_adapted_only_if_it_expects_what_it_did(after, is_adapted):
    old = ast.parse("def test_fee():\n x = fee(50, 'KR')\n assert x == 5").body

    assert keeps_all(old, ast.parse(f"def test_cost():\n {after}").body, {"fee"}) is is_adapted
