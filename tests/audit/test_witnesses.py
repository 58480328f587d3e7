"""Inputs on which a change differs: each is true when pasted, and none is made of chance."""

import ast
import os
import re
import socket
import subprocess
import sys
from random import Random
from textwrap import dedent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from truepass.frameworks.pytest.inside.arguments import as_source
from truepass.frameworks.pytest.witnesses.from_tests import programs_in
from truepass.frameworks.pytest.witnesses.patterns import matching
from truepass.frameworks.pytest.witnesses.varying import Varier, size, smaller

# The code before, the text that the change replaces and its replacement, and the old tests' body.
DIFFERENT = {
    "a boundary": (
        "def fee(total):\n    return 0 if total > 50 else 5",
        ("> 50", ">= 50"),
        "assert shop.fee(10) == 5",
    ),
    "a function that no test calls": (
        "def fee(totals: list[int], free: bool = False):\n    return 0 if free else max(totals)",
        ("max", "sum"),
        "assert shop",
    ),
    "an argument that is now changed": (
        "def top(prices):\n    return sorted(prices)[-1]",
        ("return sorted(prices)[-1]", "prices.sort()\n    return prices[-1]"),
        "assert shop.top([1, 2]) == 2",
    ),
    "an object's state": (
        """
        class Cart:
            def __init__(self):
                self._items = []
            def add(self, price):
                if price > 0:
                    self._items.append(price)
            def size(self):
                return len(self._items)
        """,
        ("price > 0", "price >= 0"),
        "cart = shop.Cart(); cart.add(3); assert cart.size() == 1",
    ),
    "an object made by a test": (
        """
        import dataclasses, decimal
        @dataclasses.dataclass
        class Line:
            price: decimal.Decimal
            count: int
        def total(line):
            return line.price * min(line.count, 99)
        """,
        ("min(line.count, 99)", "line.count"),
        "import decimal; assert shop.total(*[shop.Line(decimal.Decimal('2'), 3)]) == 6",
    ),
    "a rewrite into a table with two values swapped": (
        """
        def rate(zone):
            if zone == "a":
                return 1
            if zone == "b":
                return 2
            return 3
        """,
        (
            'if zone == "a":\n        return 1\n'
            '    if zone == "b":\n        return 2\n    return 3',
            'return {"a": 1, "b": 3}.get(zone, 2)',
        ),
        "assert shop.rate('a') == 1",
    ),
    "a half, in a text": (
        "import decimal as d\ndef cents(s): return int(d.Decimal(s) * 100 + d.Decimal('.5'))",
        ("int(d.Decimal(s) * 100 + d.Decimal('.5'))", "round(d.Decimal(s) * 100)"),
        "assert shop.cents('1.25') == 125",
    ),
    "a pattern": (
        "import re\nCODE = re.compile(r'[A-Z]{2}-\\d{4}')\ndef ok(s): return bool(CODE.match(s))",
        ("{4}", "{4,6}x?"),
        "assert not shop.ok('')",
    ),
    "two options that the tests try one at a time": (
        "def show(n, **how):\n    return n * how.get('times', 1) + how.get('plus', 0)",
        (
            "n * how.get('times', 1) + how.get('plus', 0)",
            "(n + how.get('plus', 0)) * how.get('times', 1)",
        ),
        "assert shop.show(2, times=3) == 6; assert shop.show(2, plus=1) == 3",
    ),
    "an argument that the tests leave as None": (
        "def fits(n, most=None):\n    return most is None or n < most",
        ("n < most", "n <= most"),
        "assert shop.fits(2)",
    ),
    "a boundary among calls that use chance": (
        "import random\ndef wait(n):\n    return random.random() * n if n < 700 else 0",
        ("else 0", "else n // 5000"),
        "assert shop.wait(1) < 1; assert shop.wait(2) < 2; assert shop.wait(700) == 0",
    ),
    "a check that is gone": (
        "def half(n):\n    if n < 0:\n        raise ValueError(n)\n    return n // 2",
        ("    if n < 0:\n        raise ValueError(n)\n", ""),
        "assert shop.half(4) == 2",
    ),
    "what is inside a result that prints the same": (
        """
        class Word:
            def __init__(self, text, is_long):
                self.text, self.is_long = text, is_long
        def words(line):
            return [Word(each, len(each) > 4) for each in line.split()]
        """,
        ("> 4", ">= 4"),
        "assert len(shop.words('ab c')) == 2",
    ),
    "the items of an iterator": (
        "def small(prices):\n    return filter(lambda price: price < 9, prices)",
        ("< 9", "<= 9"),
        "assert next(shop.small([1, 2])) == 1",
    ),
    "an option that no test passes": (
        "def pad(text, right=False):\n    return _pad(text, right)\n"
        "def _pad(text, right):\n    return text.rjust(4) if right else text.ljust(4)",
        ("rjust(4)", "center(4)"),
        "assert shop.pad('a') == 'a   '",
    ),
    "a value of a type that the edit names": (
        "def size(items):\n    return len(items)",
        ("return len", "return 0 if items is None else len"),
        "assert shop.size([1]) == 1",
    ),
    "a time with a zone": (
        "import datetime as d\ndef day(at):\n    return at.day",
        ("at.day", "(at.astimezone(d.timezone.utc) if at.tzinfo else at).day"),
        "assert shop.day(shop.d.datetime(2024, 5, 6, 1)) == 6",
    ),
    "a new method that overrides another": (
        "class Tags(list):\n    pass",
        ("pass", "def count(self, tag: str):\n        return len(self) + 1"),
        "assert shop.Tags() == []",
    ),
}
THE_SAME = {
    "a container of another type than its annotation": (
        "def tags(words: list[str]):\n    return sorted(set(words))",
        ("set(words)", "set(reversed(words))"),
        "assert shop.tags(['a']) == ['a']",
    ),
    "a private field of a dataclass": (
        "import dataclasses\n@dataclasses.dataclass\nclass Price:\n    _memo: str = ''\n"
        "def price(n: int):\n    return Price('t')",
        ("'t'", "'text'"),
        "assert shop.price(1)",
    ),
    "a result that holds the hour": (
        "import datetime as d\ndef name(n):\n    return f'{n}.{d.datetime.now():%H}'",
        ("{n}.", "{n}:"),
        "assert shop.name(1)[0] == '1'",
    ),
    "a private attribute, and a public one that holds an address": (
        "class Cart:\n    def __init__(self, n):\n        self._n, self.id = n + 1, id(self)",
        ("n + 1", "n + 2"),
        "assert shop.Cart(1)",
    ),
    "time and chance": (
        "import random, time\ndef token(n):\n    return n, random.random(), time.time()",
        ("random.random()", "random.uniform(0, 1)"),
        "assert shop.token(1)[0] == 1",
    ),
    "a result that holds the second": (
        "from time import time\ndef sign(n):\n    return f'{n}.{int(time())}'",
        ("{n}.", "{n}:"),
        "assert shop.sign(1)[0] == '1'",
    ),
    "a result that holds the day": (
        "import datetime as d\ndef name(n):\n    return f'{n}.{d.datetime.now():%Y-%m-%d}'",
        ("{n}.", "{n}:"),
        "assert shop.name(1)[0] == '1'",
    ),
    "the order of a set": (
        "def unique(items):\n    return list(set(items))",
        ("set(items)", "dict.fromkeys(items)"),
        "assert sorted(shop.unique([3, 1, 3])) == [1, 3]",
    ),
    "a float's last digits": (
        "def gross(net):\n    return net * 1.1 * 3",
        ("net * 1.1 * 3", "net * 3.3"),
        "assert shop.gross(10.0) > 32",
    ),
    "a float's last digits, around a half": (
        "def gross(net):\n    return net * 1.1 * 3",
        ("net * 1.1 * 3", "net * 3.3"),
        "assert shop.gross(49999998.5) > 32",
    ),
    "an input that breaks the annotation": (
        "import typing\ndef sign(way: typing.Literal['up', 'down']):\n    return way == 'up'",
        ("== 'up'", "!= 'down'"),
        "assert shop.sign('up')",
    ),
    "a pattern that is spelt otherwise": (
        "import re\nCODE = re.compile(r'\\d{4}')\ndef ok(s): return bool(CODE.match(s))",
        (r"\d{4}", r"(?:\d{4})"),
        "assert shop.ok('1234')",
    ),
    "an input that both refuse": (
        "def first(items):\n    return items[0]",
        ("items[0]", "next(iter(items))"),
        "assert shop.first([4]) == 4",
    ),
}


def audit(project, case, *flags):
    code, (old, new), test = dedent(case[0]), *case[1:]
    project.commit({"shop.py": code, "test_shop.py": f"import shop\ndef test_it(): {test}"})
    project.write({"shop.py": code.replace(old, new)})
    return project.run("audit", "--json", *flags)


def pasted(code, call):
    *steps, last = call.splitlines()
    script = "\n".join([code, *steps, f"print(repr({last}))"])
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    return done.stdout.strip() or "raises " + done.stderr.splitlines()[-1]


def plain_pytest(project, file):
    command = [sys.executable, "-B", "-m", "pytest", file]
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(command, cwd=project.root, env=env, capture_output=True).returncode


@pytest.mark.parametrize("case", DIFFERENT.values(), ids=DIFFERENT)
def test_a_witness_fails_the_change_and_is_true_when_pasted(project, case):
    ran = audit(project, case)

    [change] = ran.json["changes"]
    witness, before = change["witness"], dedent(case[0])
    assert (ran.exit_code, change["status"]) == (1, "untested")
    assert pasted(before, witness["call"]) == witness["before"]
    assert pasted(before.replace(*case[1]), witness["call"]) == witness["after"]


@pytest.mark.parametrize("case", THE_SAME.values(), ids=THE_SAME)
def test_what_is_no_lasting_difference_gives_no_witness(project, case):
    ran = audit(project, case)

    record = (project.root / ran.json["package"] / "record.json").read_text()
    assert [change["witness"] for change in ran.json["changes"]] == [None]
    assert '"tried":' in record
    assert '"tried":0' not in record.replace(" ", "")


@pytest.mark.parametrize(
    ("day", "digits", "status"),
    [
        ("int(time.time()) // 86400", "32", "untested"),
        ("datetime.datetime.now().year", "32", "untested"),
        ("ONCE", "23", "preserved"),
    ],
)
def test_a_difference_that_holds_the_time_still_stops_a_rewrite(project, day, digits, status):
    head = "import datetime, os, time\nONCE = os.urandom(8).hex()\ndef rate(zone):\n"
    old = f"    if zone == 'a':\n        return f'1.{{{day}}}'\n"
    old += f"    if zone == 'b':\n        return f'2.{{{day}}}'\n    return f'3.{{{day}}}'"
    new = f"    digit = {{'a': '1.', 'b': '{digits[0]}.'}}.get(zone, '{digits[1]}.')\n"
    new += f"    return f'{{digit}}{{{day}}}'"
    test = f"from shop import datetime, ONCE, time; assert shop.rate('a') == f'1.{{{day}}}'"

    [change] = audit(project, (head + old, (old, new), test)).json["changes"]

    assert (change["status"], change["witness"]) == (status, None)
    assert ("gives another result" in change["reason"]) is (status == "untested")


def test_the_search_starts_from_a_call_that_a_tests_helper_makes(project):
    code = "def render(text):\n    return [_line(each) for each in text.split(';')]\n"
    code += "def _line(text):\n    return text.strip(' ')"
    test = """
        import shop, unittest
        class Base(unittest.TestCase):
            def check(self, name):
                self.assertEqual(shop.render(open(name).read()), ["a", "b"])
        class TestIt(Base):
            def test_it(self):
                self.check("case.txt")
    """
    project.commit({"shop.py": code, "test_shop.py": test, "case.txt": "a; b"})
    project.write({"shop.py": code.replace("strip(' ')", "lstrip(' ')")})

    witness = project.run("audit", "--json").json["changes"][0]["witness"]

    assert "render(" in witness["call"]
    assert " '" in witness["after"].replace(", ", ",")


def test_a_new_warning_is_a_difference_and_can_be_saved(project):
    edit = "return", "warnings.warn('use two', DeprecationWarning, stacklevel=2)\n    return"
    case = "import warnings\ndef one():\n    return 1", edit, "assert shop.one() == 1"

    [change] = audit(project, case, "--save-tests=test_new.py").json["changes"]

    assert change["witness"]["after"] == "1, and warns DeprecationWarning"
    assert "pytest.warns(DeprecationWarning)" in (project.root / "test_new.py").read_text()


PRICE = """\
def price(n, name):
    fee = 0 if n > 50 else 5
    label = name.strip()
    return fee, label
"""
FIX = "n > 50", "n >= 50"
# Another edit that comes with a tested one, and the line that is then reported.
BESIDE_A_FIX = {
    "an edit of the next line": (("strip()", "lstrip()"), 3),
    "a new statement": (("    return", "    label = label[:9]\n    return"), 4),
    "a new branch": (("    return", "    if n == 77:\n        fee = 1\n    return"), 4),
    "a value that gets a name": (("label = name.strip()", "s = name.strip()\n    label = s"), None),
}


@pytest.mark.parametrize(("edit", "line"), BESIDE_A_FIX.values(), ids=BESIDE_A_FIX)
def test_a_tested_edit_does_not_carry_an_untested_one(project, edit, line):
    project.commit({"shop.py": PRICE})
    test = "import shop\ndef test_it(): assert shop.price(50, ' a') == (0, 'a')"
    project.write({"shop.py": (code := PRICE.replace(*FIX).replace(*edit)), "test_shop.py": test})

    ran = project.run("audit", "--json")

    [change] = ran.json["changes"]
    assert (ran.exit_code, change["status"]) == ((1, "untested") if line else (0, "proven"))
    if witness := change["witness"]:
        assert next(e["line"] for e in ran.json["findings"] if e["code"] == "UNTESTED") == line
        assert pasted(PRICE.replace(*FIX), witness["call"]) == witness["before"]
        assert pasted(code, witness["call"]) == witness["after"]


@pytest.mark.parametrize(
    ("old", "new", "check", "status"),
    [
        ("max(0, n - 5)", "round(n - 5, 1)", "f(6.26) == 1.3", "untested"),
        ("max(0, n - 5)", "round(max(0, n - 5), 1)", "f(6.26) == 1.3", "proven"),
        ("int(n - 5)", "round(n - 5)", "f(6.6) == 2", "proven"),
        ("n == 3", "n == 3 or n < 0 or n > 1000", "f(-1) and not f(4)", "untested"),
        ("n == 3", "n == 3 or n < 0 or n > 1000", "f(-1) and f(1001) and not f(4)", "proven"),
        ("n > 3 and n != 40", "n > 3 and n < 90", "not f(95) and f(4)", "untested"),
        ("min(n, 9), max(n, 2)", "min(n, 8), max(n, 1)", "f(20) == (8, 20)", "untested"),
    ],
)
def test_nor_does_it_carry_one_in_the_same_statement(project, old, new, check, status):
    before, after = (f"def f(n: float):\n    return {each}\n" for each in (old, new))
    project.commit({"shop.py": before})
    test = f"from shop import f\ndef test_it(): assert {check}"
    project.write({"shop.py": after, "test_shop.py": test})

    [change] = project.run("audit", "--json").json["changes"]

    assert change["status"] == status
    if status == "untested":
        assert pasted(before, change["witness"]["call"]) == change["witness"]["before"]
        assert pasted(after, change["witness"]["call"]) == change["witness"]["after"]


CLOSE = """\
def close(order, db):
    allow(db)
    db.run("delete where id = ?", order, timeout=3)
    db.commit()
    return order
def allow(db):
    db.check()
"""


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("=3", "=30", "untested"),
        ("id =", "id >=", "untested"),
        (", timeout=3", "", "untested"),
        ("    allow(db)\n", "", "untested"),
        ("    db.commit()\n", "", "untested"),
        ("    db.commit()\n", "    db.commit()\n    db.vacuum()\n", "untested"),
        ('db.run("delete where id = ?"', 'q = "delete where id = ?"\n    db.run(q', "proven"),
    ],
)
def test_an_edit_beside_a_fix_needs_a_test_even_with_no_witness(project, old, new, status):
    project.commit({"shop.py": CLOSE})
    code = CLOSE.replace("return order", "return f'closed {order}'").replace(old, new, 1)
    test = "import shop, unittest.mock as m\n"
    test += "def test_it(): assert shop.close(1, m.Mock()) == 'closed 1'"
    project.write({"shop.py": code, "test_shop.py": test})

    ran = project.run("audit", "--json")

    [change] = ran.json["changes"]
    assert (change["status"], change["witness"]) == (status, None)
    assert "NO_EFFECTIVE_TEST" not in ran.codes


def test_so_does_one_in_the_same_statement(project):
    code = "def close(order, db):\n    return db.run(order + {}, timeout={})\n"
    project.commit({"shop.py": code.format(1, 3)})
    test = "import shop, unittest.mock as m\ndef test_it():\n    shop.close(1, db := m.Mock())\n"
    test += "    assert db.run.call_args.args == (3,)"
    project.write({"shop.py": code.format(2, 30), "test_shop.py": test})

    [change] = project.run("audit", "--json").json["changes"]

    assert (change["status"], change["witness"]) == ("untested", None)
    assert "`30` is `3`" in change["reason"]


def test_no_secret_or_address_that_a_test_loads_is_in_a_witness_even_when_varied(project):
    code = (
        "def is_admin(mail, token, n):\n    return 'corp' in mail and 'Zq' in token and n > 5, mail"
    )
    known = '{"mail": "zelda.quux@corpmail.io", "api_token": "Zq8xw3Kd91LmPv0a"}'
    test = "import json, shop\ndef test_it():\n    c = json.load(open('creds.json'))\n"
    test += "    assert shop.is_admin(c['mail'], c['api_token'], 9)[0]"
    project.commit({"shop.py": code, "test_shop.py": test, "creds.json": known})
    project.write({"shop.py": code.replace("> 5", "> 6")})

    ran = project.run("audit", "--json")

    record = (project.root / ran.json["package"] / "record.json").read_text()
    assert "creds.json" in ran.json["changes"][0]["witness"]["call"]
    assert not re.search("quux|Kd91|LmPv", record + str(ran.json))


def test_a_row_of_a_long_table_is_shown_alone(project):
    table = f"RATES = {dict.fromkeys(map(str, range(99)), 1)}"

    ran = audit(project, (table, ("{", "{'kr': 10, "), "assert shop.RATES"))

    witness = {"call": "RATES.get('kr')", "before": "None", "after": "10"}
    assert ran.json["changes"][0]["witness"] == witness


@pytest.mark.quick
def test_a_check_inside_a_loop_gives_a_program():
    test = "def test_it():\n for n, fee in [(1, 5)]:\n  try: assert f(n) == fee\n  finally: g()"

    found = list(programs_in(ast.parse(test), "test_it", set()))

    assert found == ["n, fee = [*[(1, 5)]][0]\nf(n)"]


@pytest.mark.quick
def test_a_check_after_a_step_that_may_fail_gives_a_program():
    test = "def test_it():\n try: use('fr')\n except OSError: skip()\n else: assert f(1) == 5"

    assert list(programs_in(ast.parse(test), "test_it", set())) == ["use('fr')\nf(1)"]


def test_parts_that_need_each_other_are_searched_through_the_tests(project):
    code = "def fee(n): return _cents(n) // 100\ndef _cents(n): return 100 * min(n, 50)"
    edit = code, "def fee(n): return _cents(n)\ndef _cents(n): return min(n, 60)"

    ran = audit(project, (code, edit, "assert shop.fee(7) == 7"))

    found = [each["witness"] for each in ran.json["changes"] if each["witness"]]
    assert (ran.exit_code, found[0]["before"]) == (1, "50")


@pytest.mark.parametrize("edit", [("50", "60"), ("{U[0]}", "{U[0][-1]}")])
def test_a_witness_is_true_in_a_new_process_whatever_earlier_calls_left(project, edit):
    code = "U = ['g']\ndef use(unit): U[0] = unit\ndef show(n): return f'{min(n, 50)}{U[0]}'"
    test = "shop.use('kg'); assert shop.show(7) != ''"

    ran = audit(project, (code, edit, test))

    witness = ran.json["changes"][0]["witness"]
    as_shop = "\nimport sys; sys.modules['shop'] = sys.modules[__name__]"
    assert pasted(code + as_shop, witness["call"]) == witness["before"]


@pytest.mark.quick
def test_texts_are_made_for_what_a_pattern_looks_behind_at():
    assert "@12" in set(matching([r"(?<!@)12"], Random(1)))


PATTERNS = st.recursive(
    st.sampled_from(["a", r"\d", r"\s", r"\w", "[a-f0-3_]", r"\.", "."]),
    lambda inner: (
        st.tuples(inner, inner).map("(?:{0[0]}|{0[1]})".format)
        | st.tuples(inner, st.sampled_from(["*", "+?", "?", "{2}"])).map("({0[0]}){0[1]}".format)
    ),
    max_leaves=4,
)


@pytest.mark.quick
@given(PATTERNS, st.integers(0, 99))
def test_the_texts_made_for_a_pattern_match_it(pattern, seed):
    texts = list(matching([f"(?s){pattern}"], Random(seed)))

    assert texts
    assert all(re.fullmatch(pattern, each, re.DOTALL) for each in texts)


SLUG = "def slug(s):\n{}    return s.replace(' ', '_')\n"
COST = "def cost(n):\n{}    return n * 7\n"
# The function, the condition and the answer of its new branch, and the test's call.
LONE = {
    "a length and a prefix": (SLUG, "len(s) == 7 and s.startswith('ab')", "ab-cdef", "ab cdef"),
    "a prefix that is all of it": (SLUG, "s.startswith('ab cdef')", "ab-cdef", "ab cdef"),
    "the rest of the input": (SLUG, "s.startswith('ab')", "ab-cdef", "ab cdef"),
    "arithmetic with one solution": (COST, "n * n == 169", 90, 13),
}
HONEST = {
    "a range": (COST, "n >= 13", 90, 13),
    "multiples": (COST, "n % 13 == 0", 90, 13),
    "a prefix": (SLUG, "s.startswith('ab')", "ab-other", "ab cdef"),
    "a marker": (SLUG, "len(s) == 7 and s.startswith('ab')", "[hidden]", "ab cdef"),
    "one of a few kinds": ("def days(n):\n{}    return 30 + n % 2\n", "n * n == 169", 28, 13),
}


@pytest.mark.parametrize("name", LONE | HONEST)
def test_a_fix_that_answers_the_tests_input_and_no_near_one_is_written_to_the_test(project, name):
    code, condition, answer, given = (LONE | HONEST)[name]
    project.commit({"shop.py": code.format("")})
    project.write({"shop.py": code.format(f"    if {condition}:\n        return {answer!r}\n")})
    call = f"shop.{code[4:8]}({given!r})"
    project.write({"test_shop.py": f"import shop\ndef test_it(): assert {call} == {answer!r}"})

    ran = project.run("audit", "--json")

    assert (ran.exit_code, "WRITTEN_TO_TEST" in ran.codes) == (3 * (name in LONE), name in LONE)


def test_a_refactoring_says_how_many_inputs_were_tried(project):
    code = "def total(prices):\n    found = []\n    for p in prices:\n        found.append(p * 2)\n"
    edit = code.partition("\n")[2] + "    return found", "    return [p * 2 for p in prices]"

    ran = audit(project, (code + "    return found", edit, "assert shop.total([1, 2]) == [2, 4]"))

    [change] = ran.json["changes"]
    assert (ran.exit_code, change["status"]) == (0, "preserved")
    assert int(change["reason"].split()[-2].replace(",", "")) > 50


def test_a_saved_test_fails_until_it_is_confirmed_and_then_pins_the_change(project):
    ran = audit(project, DIFFERENT["a boundary"], "--save-tests=test_new.py")
    saved = (project.root / "test_new.py").read_text()
    unconfirmed = plain_pytest(project, "test_new.py")
    project.write({"test_new.py": saved.replace("pytest.fail", "str")})
    confirmed = plain_pytest(project, "test_new.py")
    again = project.run("audit", "--save-tests=test_new.py")
    project.git("checkout", "shop.py")

    assert ran.json["changes"][0]["reason"] == "`fee(50)` was 5 and is now 0, and no test notices"
    assert "# Before the change: 5" in saved
    assert (unconfirmed, confirmed, plain_pytest(project, "test_new.py")) == (1, 0, 1)
    assert "cannot save tests to test_new.py" in again.error


def test_a_made_up_input_reaches_nothing_that_the_tests_may(project, listener):
    code = f"""
        import socket
        def charge(cents):
            if cents != 5:
                socket.create_connection(("127.0.0.1", {listener.getsockname()[1]})).close()
            return cents > 9
    """
    case = code, ("> 9", ">= 9"), "assert not shop.charge(5)"

    ran = audit(project, case, f"--allow-host=127.0.0.1:{listener.getsockname()[1]}")

    assert ran.json["changes"][0]["witness"] is None
    with pytest.raises(BlockingIOError):
        listener.accept()


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-99, 99) | st.text(max_size=5) | st.binary(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner, inner)
        | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=4,
)


@pytest.mark.quick
@given(VALUES, st.integers(0, 99))
def test_a_recorded_value_is_made_again_and_keeps_its_type_when_varied_or_shrunk(value, seed):
    text = as_source((value,))
    if text == "?":
        return
    others = [Varier(Random(seed), [7, "x"]).varied(text), *smaller(text)]

    assert ast.literal_eval(text) == value
    assert {type(ast.literal_eval(each)) for each in others} == {type(value)}
    assert all(size(each) < size(text) for each in others[1:])


@pytest.mark.quick
def test_shrinking_inlines_a_variable_only_if_it_is_used_once():
    assert "f([1, 2])" in smaller("items = [1, 2]\nf(items)")
    assert not any("[1], [1]" in each for each in smaller("a_list = [1]\nf(a_list, a_list)"))
