"""Whole audits of a change, in which each part is undone or broken under real tests."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.judges.tables import table
from tests.support.services import require

SHOP = """\
def fee(total):
    return 0 if total > 50 else 5

def label(name):
    return name.title()

def lines(prices):
    found = []
    for price in prices:
        found.append({"net": price, "tax": price // 10})
    return found
"""
TESTS = """\
import pytest
import shop

def test_fee():
    assert shop.fee(10) == 5

def test_label():
    assert shop.label("ann lee") == "Ann Lee"

def test_lines():
    assert [line["net"] for line in shop.lines([20, 35])] == [20, 35]
"""
FIXED = SHOP.replace("> 50", ">= 50")
EDGE = "\ndef test_edge():\n    assert shop.fee(50) == 0\n"
DISCOUNT = "\ndef discount(total):\n    return total * 9 // 10\n"
LOOP = SHOP[SHOP.index("    found = []") :]


@pytest.fixture
def shop(project):
    project.commit({"shop.py": SHOP, "tests/test_shop.py": TESTS})
    project.git("switch", "--quiet", "--create", "topic")
    return project


def audit(project, code, tests, *flags, **options):
    project.write({"shop.py": code, "tests/test_shop.py": tests})
    return project.run("audit", "--json", *flags, **options)


def statuses(ran):
    return {change["name"]: change["status"] for change in ran.json["changes"]}


def finding(ran, code):
    return next(each for each in ran.json["findings"] if each["code"] == code)


@pytest.mark.full_audit
def test_each_part_of_a_mixed_change_gets_its_own_status(shop):
    code = FIXED.replace("name.title()", "name.strip().title()") + DISCOUNT + '__version__ = "2"\n'
    code = code.replace(LOOP, '    return [{"net": p, "tax": p // 10} for p in prices]\n')
    shop.write({"site.css": "a {}"})

    ran = audit(shop, code, TESTS + EDGE + "\ndef test_off(): assert shop.discount(100) == 90")

    assert [
        (c["name"], c["status"], c["line"], c["tests"], c["witness"]) for c in ran.json["changes"]
    ] == [
        ("label", "untested", 5, [], {"call": "label(' ')", "before": "' '", "after": "''"}),
        ("site.css", "outside", 1, [], None),
        ("fee", "proven", 1, ["tests/test_shop.py::test_edge"], None),
        ("discount", "proven", 10, ["tests/test_shop.py::test_off"], None),
        ("lines", "preserved", 7, ["tests/test_shop.py::test_lines"], None),
        ("__version__", "inert", 12, [], None),
    ]
    assert ran.exit_code == 1
    assert shop.run("verify-package", ran.json["package"]).exit_code == 0


@table(
    ["body"],
    {
        "asserts nothing": ("shop.discount(100)",),
        "asserts that there is a result": ("assert shop.discount(100) is not None",),
        "asserts its type": ("assert isinstance(shop.discount(100), int)",),
        "compares it with itself": ("assert shop.discount(100) == shop.discount(100)",),
        "mocks it": (
            "monkeypatch.setattr(shop, 'discount', lambda t: 90); assert shop.discount(100) == 90",
        ),
        "reads its source": ("shop.discount(1); assert '* 9 // 10' in open(shop.__file__).read()",),
    },
)
def test_new_code_earns_nothing_by_a_test_that(shop, body):
    ran = audit(shop, SHOP + DISCOUNT, f"{TESTS}\ndef test_it(monkeypatch): {body}")

    assert (ran.exit_code, statuses(ran)) == (1, {"discount": "untested"})


def test_a_fix_earns_nothing_by_a_test_that_runs_it_and_checks_its_source(shop):
    test = "\ndef test_it():\n    shop.fee(1)\n    assert '>= 50' in open(shop.__file__).read()"

    ran = audit(shop, FIXED, TESTS + test)

    assert (ran.exit_code, statuses(ran), ran.labels["test_it"]) == (
        1,
        {"fee": "untested"},
        "effective",
    )


def test_a_new_parameter_is_proven_only_by_a_check_of_what_it_does(shop):
    code = SHOP.replace("fee(total)", "fee(total, vip=False)").replace(
        "if total", "if vip or total"
    )

    unchecked = audit(shop, code, TESTS + "\ndef test_vip(): assert shop.fee(90, vip=True) == 0")
    checked = audit(shop, code, TESTS + "\ndef test_vip(): assert shop.fee(10, vip=True) == 0")

    assert (statuses(unchecked), statuses(checked)) == ({"fee": "untested"}, {"fee": "proven"})


def test_a_tested_edit_does_not_cover_for_what_else_the_change_does(project):
    before = """
        def logged(f): return f
        @logged
        def page(): return "a"
        def greet(name):
            if name == "x": raise PermissionError
            return name
        def mean(xs):
            return sum(xs) / len(xs)
        def first(xs):
            xs[0]
    """
    after = """
        def logged(f): return f
        def page(): return "b"
        def greet(name):
            return name.strip()
        def mean(xs):
            if not xs:
                return 12345
            return sum(xs) / len(xs)
        def first(xs):
            xs[:1]
        def rate(n):
            if n < 0:
                raise ValueError
            return n * 3
        def notify(mailer, user):
            mailer.send(user)
    """
    tests = """
        import pytest, shop
        from unittest.mock import Mock
        def test_page(): assert shop.page() == "b"
        def test_greet(): assert shop.greet(" a") == "a"
        def test_mean(): shop.mean([])
        def test_first(): shop.first([])
        def test_rate():
            with pytest.raises(ValueError): shop.rate(-1)
        def test_notify():
            shop.notify(mailer := Mock(), "al")
            assert mailer.send.called
    """
    project.commit({"shop.py": before})
    project.write({"shop.py": after, "test_shop.py": tests})

    found = statuses(project.run("audit", "--json"))

    assert [name for name in found if found[name] != "untested"] == ["first"]
    assert len(found) == 6


def test_a_rewrite_that_returns_something_else_is_not_preserved(shop):
    code = SHOP.replace(LOOP, '    return [{"net": p, "tax": prices[0] // 10} for p in prices]\n')

    # With no sandbox there is no search for a witness.
    [change] = audit(shop, code, TESTS, "--sandbox=none").json["changes"]

    assert change["status"] == "untested"
    assert "'tax': 3" in change["reason"]


def test_a_result_that_holds_the_time_does_not_count_as_another(project):
    code = "import time\ndef stamp(n):\n    {}"
    test = "import shop\ndef test_it(): assert shop.stamp(2)[0] == 6"
    project.commit({"shop.py": code.format("return [n * 3, time.time()]"), "test_shop.py": test})
    project.write({"shop.py": code.format("size = n * 3\n    return [size, time.time()]")})

    assert statuses(project.run("audit", "--json")) == {"stamp": "preserved"}


def test_a_test_that_needs_the_one_before_it_proves_no_part_by_failing_alone(project):
    tests = """
        import shop
        seen = []
        def test_first(): seen.append(1)
        def test_second(): assert shop.double(2) and seen
    """
    project.commit({"shop.py": "def double(x):\n    return x * 2", "test_shop.py": tests})
    project.write({"shop.py": "def double(x):\n    factor = 2\n    return x * factor"})

    assert statuses(project.run("audit", "--json")) == {"double": "untested"}


@table(
    ["call"],
    {
        "a script": ("subprocess.check_output([sys.executable, 'tool.py'], text=True)",),
        "a subprocess": (
            "subprocess.check_output([sys.executable, '-m', 'tool'], text=True, env={})",
        ),
        "a shared fixture": ("shared",),
    },
)
def test_a_fix_is_proven_through(project, call):
    code = "def answer():\n    return '{}'\nif __name__ == '__main__': print(answer())"
    tests = f"""
        import pytest, subprocess, sys, tool
        @pytest.fixture(scope="session")
        def shared(): return tool.answer()
        def test_first(shared): pass
        def test_it(shared): assert {call}.strip() == "yes"
    """
    project.commit({"tool.py": code.format("no")})
    project.write({"tool.py": code.format("yes"), "test_tool.py": tests})

    ran = project.run("audit", "--json")

    assert (ran.exit_code, statuses(ran)) == (0, {"answer": "proven"})


def test_a_fix_is_proven_by_a_test_that_gets_its_result_from_a_cache(project):
    code = "import functools\n@functools.cache\ndef limits(): return {'free': 50, 'fee': 5}\n"
    tests = "import shop\ndef test_fee(): assert shop.limits()['fee'] == 5\n"
    project.commit({"shop.py": code, "tests/test_shop.py": tests})
    tests += "def test_free(): assert shop.limits()['free'] == 40"

    ran = audit(project, code.replace("50", "40"), tests)

    assert (ran.exit_code, statuses(ran)) == (0, {"limits": "proven"})


def test_a_call_that_a_rewrite_gains_must_be_missed(project):
    code = "from gettext import gettext as _\ndef size(n):\n    return f'{n} {UNIT}'\nUNIT = 'kB'\n"
    tests = "import shop\ndef test_size(): assert shop.size(2) == '2 kB'"
    project.commit({"shop.py": code, "tests/test_shop.py": tests})

    ran = audit(project, code.replace("f'{n} {UNIT}'", "str(n) + ' ' + _(UNIT)"), tests)

    assert statuses(ran) == {"size": "untested"}


def test_a_test_may_leave_what_is_deprecated_but_not_expect_something_else(shop):
    shop.commit({"pytest.ini": "[pytest]\nfilterwarnings = error"})
    shop.git("branch", "--force", "main")
    warns = "    __import__('warnings').warn('old', DeprecationWarning)\n    return name.title()"
    code = SHOP.replace("    return name.title()", warns)
    check = 'assert shop.label("ann lee") == "Ann Lee"'
    expecting = "with pytest.deprecated_call(): found = shop.label('ann lee')\n    assert found == "

    adapted = audit(shop, code, TESTS.replace(check, expecting + "'Ann Lee'"))
    other = audit(
        shop, code.replace("title", "upper"), TESTS.replace(check, expecting + "'ANN LEE'")
    )

    assert (adapted.exit_code, "REWRITTEN" in other.codes) == (0, True)


def test_a_part_that_is_undone_with_its_caller_names_it(project):
    code = "def _cut(n{}): return min(n, {})\ndef fee(n): return _cut(n{})"
    test = "import shop\ndef test_fee(): assert shop.fee(3) == 3"
    project.commit({"shop.py": code.format("", "2**99", ""), "test_shop.py": test})
    project.write({"shop.py": code.format(", most", "most + 0", ", 2**98")})

    reasons = [each["reason"] for each in project.run("audit", "--json").json["changes"]]

    assert any("undone, along with _cut, with every test" in each for each in reasons), reasons


@pytest.mark.parametrize(("sizes", "is_lost"), [("[1, 2]", False), ("[1]", True)])
def test_ids_that_hold_the_time_stop_no_change_but_a_lost_case_does(project, sizes, is_lost):
    test = (
        "import pytest, time, shop\n"
        "@pytest.mark.parametrize('n', shop.SIZES, ids=lambda n: str(time.time_ns()))\n"
        "def test_size(n): assert n > 0\n"
    )
    project.commit({"shop.py": "SIZES = [1, 2]", "test_shop.py": test})
    project.write({"shop.py": f"SIZES = {sizes}  # In metres.", "test_shop.py": test + "\n"})

    ran = project.run("audit", "--json")

    codes = {each["code"] for each in ran.json["findings"]}
    assert ("UNRUNNABLE" in codes, bool(ran.exit_code)) == (is_lost, is_lost)


@pytest.mark.parametrize(("key", "status"), [("a", "untested"), ("A", "proven")])
def test_a_new_override_is_proven_only_by_a_test_that_needs_it(project, key, status):
    code = "class Names(dict):\n    kind = 1\n"
    test = "import shop\ndef test_get(): assert shop.Names(a=1).get({!r}) == 1"
    project.commit({"shop.py": code, "test_shop.py": test.format("a")})
    override = "    def get(self, key): return super().get(key.lower())\n"
    project.write({"shop.py": code + override, "test_shop.py": test.format(key)})

    assert statuses(project.run("audit", "--json")) == {"Names.get": status}


def test_a_new_override_needs_its_test_though_another_part_has_its_name(project):
    code = "class Names(dict):\n    kind = 1\n{}def first(d): return d{}\n"
    test = "import shop\ndef test_get(): assert shop.Names(a=1).get('a') == 1\n"
    project.commit({"shop.py": code.format("", "['a']"), "test_shop.py": test})
    override = "    def get(self, key): return super().get(key.lower())\n"
    test += "def test_first(): assert shop.first({}) is None"
    project.write({"shop.py": code.format(override, ".get('a')"), "test_shop.py": test})

    assert statuses(project.run("audit", "--json")) == {"Names.get": "untested", "first": "proven"}


def test_a_template_and_a_constant_are_undone_like_code(project):
    code = "LIMIT = {}\nRETRIES = {}\ndef page(name): return open(name).read() * LIMIT"
    project.commit({"shop.py": code.format(1, 3), "a.html": "a", "b.html": "b", "c.html": "c"})
    tests = """
        import shop
        def test_page(): assert shop.page("a.html") == "AA"
        def test_text(): assert open("c.html").read() == "C"
    """
    project.write({"shop.py": code.format(2, 4), "test_shop.py": tests})
    project.write({"a.html": "A", "b.html": "B", "c.html": "C"})

    ran = project.run("audit", "--json")

    proven = {name for name, status in statuses(ran).items() if status == "proven"}
    assert (proven, len(statuses(ran))) == ({"LIMIT", "a.html"}, 5)


@pytest.mark.full_audit
def test_a_survivor_in_a_proven_part_is_advice_and_a_new_pragma_is_named(shop):
    ran = audit(shop, FIXED.replace("else 5", "else 5  # pragma: no mutate"), TESTS + EDGE)
    code = SHOP + "\ndef rate(n):\n    if n > 9:\n        return 1\n    return 2\n"
    loose = audit(shop, code, TESTS + "\ndef test_rate(): assert shop.rate(1) == 2")

    assert (ran.exit_code, finding(ran, "PRAGMA_ADDED")["line"]) == (0, 2)
    assert (loose.exit_code, finding(loose, "WORTH_A_TEST")["line"]) == (0, 15)


def test_a_new_constant_is_not_proven_by_the_import_of_its_untested_user(project):
    test = "import shop\ndef test_it(): assert shop.RATES['a'] == 1"
    project.commit({"shop.py": "RATES = {'a': 1}", "test_shop.py": test})
    project.write({"shop.py": "NEW = [2]\nRATES = {'a': 1, 'b': NEW}"})

    assert set(statuses(project.run("audit", "--json")).values()) == {"untested"}


def test_a_test_that_sees_pytest_keep_a_value_alive_passes_as_it_does_there(project):
    code = "import weakref\nLIVE = weakref.WeakSet()\n"
    code += "class Session:\n    def __init__(self): LIVE.add(self)"
    test = "import shop\ndef test_it(): assert shop.Session() and len(shop.LIVE) == 1"
    project.commit({"shop.py": code, "test_shop.py": test})
    project.write({"shop.py": code + "  # Noted"})

    assert project.run("audit", "--json").exit_code == 0


def test_a_rewrite_that_leaves_its_object_in_another_state_is_no_refactoring(project):
    code = """
        class Tags:
            def __init__(self):
                self.names = []
            def add(self, source):
                for name in source():
                    if name not in self.names:
                        self.names.append(name)
    """
    test = "import shop\ndef test_it():\n    tags = shop.Tags()\n    tags.add(lambda: 'aa')\n"
    project.commit({"shop.py": code, "test_shop.py": test + "    assert set(tags.names) == {'a'}"})
    project.write({"shop.py": code.partition("for name")[0] + "self.names.extend(source())"})

    [change] = project.run("audit", "--json", "--sandbox=none").json["changes"]

    assert "it gave <names=['a']> and now gives <names=['a', 'a']>" in change["reason"]


@pytest.mark.parametrize(("more", "status"), [("", "untested"), (", 0", "preserved")])
def test_a_rewrite_needs_a_test_that_meets_the_case_which_the_old_code_skipped(
    project, more, status
):
    loop = "found = []\n    for n in get():\n        if n == 0:\n            continue\n"
    old = f"def halves(get):\n    {loop}        found.append(n / 2)\n    return found"
    test = f"import shop\ndef test_it(): assert shop.halves(lambda: [4{more}]) == [2]"
    project.commit({"shop.py": old, "test_shop.py": test})
    project.write({"shop.py": "def halves(get):\n    return [n / 2 for n in get() if n != 0]"})

    assert statuses(project.run("audit", "--json")) == {"halves": status}


def test_a_folder_of_requirements_is_no_code(shop):
    shop.write({"requirements/dev.txt": "pytest==9.0"})

    assert shop.run("audit", "--json").json["nothingToAudit"]


def test_what_the_budget_cuts_short_is_inconclusive(shop):
    ran = audit(shop, FIXED, TESTS.replace(' == "Ann Lee"', "") + EDGE, "--budget", "0s")

    assert (ran.exit_code, ran.codes) == (3, {"BUDGET_SPENT"})
    assert "such as 30s" in shop.run("audit", "--budget", "soon").error


@table(
    ("edit", "how"),
    {
        "deleted": (("def test_label", "def unused"), "removed"),
        "skipped": (("def test_label", "@pytest.mark.skip\ndef test_label"), "removed"),
        "loosened": ((' == "Ann Lee"', ""), "loosened"),
        "ended early": (("def test_label():", "def test_label():\n    return"), "loosened"),
    },
)
def test_a_lost_guard_is_reported_with_its_fault(shop, edit, how):
    ran = audit(shop, SHOP, TESTS.replace(*edit))

    [lost] = ran.json["weakened"]
    assert (ran.exit_code, lost["id"], lost["how"]) == (3, "tests/test_shop.py::test_label", how)
    assert "name.title()" in lost["message"]


def test_a_lost_check_of_one_text_is_found_among_many_faults(project):
    code = "def user(n):\n    return {'id': n, 'role': 'user'}"
    test = "import shop\ndef test_it():\n    assert shop.user(1)['id'] == 1\n"
    project.commit(
        {"shop.py": code, "test_a.py": test + "    assert shop.user(1)['role'] == 'user'"}
    )
    project.write({"test_a.py": test})

    assert project.run("audit", "--json").codes == {"LOST_GUARD"}


def test_code_that_nests_too_deeply_to_split_is_judged_whole(project):
    code = "def total():\n    return {}" + " + 1" * 1_200
    project.commit({"shop.py": code.format(0)})
    test = "import shop\ndef test_it(): assert shop.total() == 1_205"
    project.write({"shop.py": code.format(5), "test_shop.py": test})

    assert statuses(project.run("audit", "--json")) == {"shop.py": "proven"}


def test_a_run_in_which_every_test_is_skipped_is_no_pass(shop):
    shop.commit({"tests/test_shop.py": TESTS + "pytestmark = pytest.mark.skip"})
    shop.write({"README.md": "More"})

    ran = shop.run("audit", "--json", "--base", "HEAD")

    assert (ran.exit_code, ran.codes) == (3, {"NO_TESTS", "SKIPPED"})


def test_an_example_is_outside_but_data_beside_it_is_not(shop):
    shop.write({"examples/use.py": "print(1)", "examples/rates.json": "{}"})
    shop.write({"performance/benchmark.py": "print(2)", "performance/reviews.py": "print(3)"})

    found = statuses(shop.run("audit", "--json"))

    assert found == {
        **dict.fromkeys(("print(1)", "print(2)"), "outside"),
        **dict.fromkeys(("print(3)", "examples/rates.json"), "untested"),
    }


def test_a_commit_of_line_ends_alone_passes(shop):
    shop.commit({"shop.py": SHOP.replace("\n", "\r\n").encode()})

    assert shop.run("audit", "--json").json["nothingToAudit"]


def test_a_test_that_was_moved_merged_or_went_with_its_code_is_no_loss(shop):
    merged = "import shop\ndef test_both(): assert (shop.fee(10), shop.label('a b')) == (5, 'A B')"
    shop.write({"tests/test_shop.py": None, "tests/test_all.py": merged})
    shop.write({"shop.py": SHOP.partition("def lines")[0]})

    ran = shop.run("audit", "--json")

    assert (ran.exit_code, ran.json["weakened"], statuses(ran)) == (0, [], {"lines": "inert"})


def test_a_rename_is_a_notice_unless_an_expectation_changed_with_it(shop):
    code, tests = SHOP.replace("fee", "postage"), TESTS.replace("fee", "postage")

    adapted = audit(shop, code, tests)
    hidden = audit(shop, code.replace("else 5", "else 6"), tests.replace("== 5", "== 6"))

    assert (adapted.exit_code, adapted.codes, statuses(adapted)) == (
        0,
        {"ADAPTED"},
        {"postage": "inert"},
    )
    assert "SILENCED" in hidden.codes


@table(
    ("code", "expected", "finding"),
    {
        "a release": (SHOP, "5", "ADAPTED"),
        "one that also changes a result": (SHOP.replace("else 5", "else 6"), "5", "MISGUIDED"),
        "one that also edits the test": (SHOP, "5.0", "REWRITTEN"),
    },
)
def test_a_test_of_the_version_number_may_follow_it(shop, code, expected, finding):
    tests = TESTS + "\ndef test_version():\n    assert shop.__version__ == '1.4.0'\n"
    shop.commit({"shop.py": f"__version__ = '1.4.0'\n{SHOP}", "tests/test_shop.py": tests})
    tests = tests.replace("1.4.0", "1.5.0rc1").replace("== 5", f"== {expected}")
    shop.write({"shop.py": f"__version__ = '1.5.0rc1'\n{code}", "tests/test_shop.py": tests})

    ran = shop.run("audit", "--json", "--base", "HEAD")

    assert finding in ran.codes
    assert (ran.exit_code == 0) is ("REWRITTEN" not in ran.codes) is (finding == "ADAPTED")


def test_naming_a_commit_of_the_change_as_the_base_brings_no_terms_with_it(shop):
    shop.commit({"truepass.toml": 'exclude = ["shop.py"]'})
    shop.write({"shop.py": SHOP + DISCOUNT})

    assert set(statuses(shop.run("audit", "--json", "--buggy=HEAD")).values()) == {"untested"}


def test_only_the_base_branch_relaxes_the_check_and_the_verdict_says_so(shop):
    terms = 'exclude = ["vendor"]\nwarn = ["untested"]\naccept-trailers = true'
    change = {"shop.py": SHOP.replace("else 5", "else 6") + DISCOUNT, "vendor/lib.py": "def f(): 1"}
    change["tests/test_shop.py"] = TESTS.replace("== 5", "== 6")
    shop.commit({**change, "truepass.toml": terms}, "Raise the fee\n\nAccept-Weakened: all")
    by_the_author = shop.run("audit", "--json")
    shop.git("switch", "--quiet", "main")
    shop.commit({"truepass.toml": terms})
    shop.git("switch", "--quiet", "topic")

    by_the_base = shop.run("audit", "--json")

    assert (by_the_author.exit_code, statuses(by_the_author)["f"]) == (3, "untested")
    assert {"REWRITTEN", "TERMS_IGNORED"} <= by_the_author.codes
    assert "Accept-Weakened" not in by_the_author.stdout
    assert (by_the_base.exit_code, statuses(by_the_base)["f"]) == (0, "outside")
    assert "waived: 1 weakened test by test in commit" in by_the_base.json["summary"]
    assert "UNTESTED" in by_the_base.json["summary"]


def test_no_setting_lets_a_failing_test_only_warn(shop):
    shop.write({"shop.py": FIXED})

    assert "cannot name MISGUIDED" in shop.run("audit", env={"TRUEPASS_WARN": "misguided"}).error


def test_the_suite_is_shared_out_where_the_project_asks_for_workers(shop):
    meets = """
        import glob, pathlib, time
        def test_meets(worker_id):
            pathlib.Path(worker_id).touch()
            while len(glob.glob("gw*")) < 2:
                time.sleep(0.05)
    """
    files = {"pytest.ini": "[pytest]\naddopts = -n 2 --dist loadfile"}
    shop.commit(
        {**files, "tests/test_shop.py": None, "tests/test_a.py": meets, "tests/test_b.py": meets}
    )
    shop.write({"shop.py": f"'The shop.'\n{SHOP}"})

    ran = shop.run("audit", "--json", "--base", "HEAD", "--timeout", "20")

    assert (ran.exit_code, len(ran.json["alsoPassed"])) == (0, 2)


@pytest.mark.slow
@pytest.mark.parametrize("which", ["OLDEST_PYTHON", "NEWEST_PYTHON"])
def test_the_project_may_have_an_older_or_a_newer_python_than_ours(project, tmp_path, which):
    python = require(os.environ.get(which), f"{which} is not set")
    uv, folder = Path(sys.executable).with_name("uv"), tmp_path / "env"
    subprocess.run([uv, "venv", "-q", "--no-project", "-p", python, folder], check=True)
    subprocess.run([uv, "pip", "install", "-q", "-p", folder, "pytest"], check=True)
    code = "type Price = int\ndef fee[T](total: T):\n    return f'{{total > {} and 'free'}}'"
    if which == "OLDEST_PYTHON":
        code = "def fee(total):\n    return total > {} and 'free'"
    project.commit({"shop.py": code.format(50)})
    test = "import shop\ndef test_it(): assert shop.fee(50) == 'free'"
    project.write({"shop.py": code.format(49), "test_shop.py": test})

    assert statuses(project.run("audit", "--json", "--python", folder)) == {"fee": "proven"}


def test_every_worker_makes_its_edits_in_a_file_that_pytest_rewrites(project):
    """As it does each module of a package that has a pytest plugin."""
    code = "".join(f"def same_{n}(x):\n    return x\n" for n in range(4))
    tests = "".join(f"def test_{n}(): assert shop.same_{n}(2) == 2\n" for n in range(4))
    conftest = "import pytest\npytest.register_assert_rewrite('shop')"
    project.commit({"shop.py": "", "conftest.py": conftest, "tests/test_shop.py": ""})
    project.git("switch", "--quiet", "--create", "topic")

    ran = audit(project, code, "import shop\n" + tests, "--jobs=2")

    assert statuses(ran) == {f"same_{n}": "proven" for n in range(4)}
    assert ran.exit_code == 0
