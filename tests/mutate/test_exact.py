"""The fast path against `--isolate`, and `--isolate` against plain pytest."""

import os
import random
import subprocess
import sys

import pytest

from tests.mutate.traps import TRAPS
from tests.support.services import require


def statuses(record):
    assert not record.faults
    return {mutant.id: mutant.status for mutant in record.mutants}


def set_trap(project, trap):
    project.write({"shop.py": trap.code, "test_shop.py": trap.tests, **(trap.others or {})})


def assert_as_expected(record, trap):
    by_replacement = {mutant.replacement: mutant for mutant in record.mutants}
    assert {text: by_replacement[text].status for text in trap.statuses} == trap.statuses
    assert by_replacement[next(iter(trap.statuses))].route == trap.route


@pytest.mark.parametrize("trap", TRAPS.values(), ids=TRAPS)
def test_the_fast_path_agrees_with_isolate(project, mutate, trap):
    set_trap(project, trap)

    fast = mutate()

    assert statuses(fast) == statuses(mutate(isolate=True))
    assert_as_expected(fast, trap)


@pytest.mark.parametrize("name", ["a closure made before the swap", "a default argument"])
def test_the_fast_path_works_on_the_oldest_python(project, mutate, oldest_python, name):
    set_trap(project, TRAPS[name])

    assert_as_expected(mutate(settings={"python": oldest_python}), TRAPS[name])


@pytest.fixture(scope="module")
def oldest_python(tmp_path_factory):
    python = require(os.environ.get("OLDEST_PYTHON"), "OLDEST_PYTHON names no Python 3.9")
    folder, uv = tmp_path_factory.mktemp("oldest"), os.path.dirname(sys.executable) + "/uv"
    subprocess.run([uv, "venv", "-q", "--no-project", "-p", python, folder], check=True)
    subprocess.run([uv, "pip", "install", "-q", "-p", folder, "pytest==7.0.1"], check=True)
    return str(folder / "bin/python")


def test_each_status_is_what_plain_pytest_says_of_the_reported_edit(project):
    lines = ["def label(n):", "    return 'é€' if n < 2 else 'many'", ""]
    saved = "\r\n".join(lines).encode("utf-8-sig")
    tests = "from shop import label\ndef test_one(): assert label(1) == 'é€'"
    project.write({"shop.py": saved, "test_shop.py": tests})

    mutants = project.run("mutate", "--json", "--jobs=1").json["mutants"]

    assert {mutant["status"] for mutant in mutants} == {"killed", "survived"}
    for mutant in mutants:
        start, end = (mutant["location"][side]["column"] - 1 for side in ("start", "end"))
        edited = lines[1][:start] + mutant["replacement"] + lines[1][end:]
        project.write({"shop.py": f"{lines[0]}\n{edited}\n"})
        env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        command = [sys.executable, "-B", "-m", "pytest"]
        plain = subprocess.run(command, cwd=project.root, env=env, capture_output=True)
        assert mutant["status"] == {0: "survived", 1: "killed"}[plain.returncode], edited


def test_a_later_killer_does_not_hide_an_earlier_hang(project, mutate):
    project.write(
        {
            "shop.py": """
                def step(n):
                    return n - 1 if n < 100 else n - 2  # mutated
                def drain(n):
                    while n > 0:
                        n = step(n)
            """,
            "test_shop.py": """
                import pytest, shop
                def test_drain(): shop.drain(3)
                @pytest.mark.parametrize("n", range(30))
                def test_weak(n): shop.step(n)
                def test_step(): assert (shop.step(5), shop.step(100)) == (4, 98)
            """,
        }
    )

    record = mutate()

    assert [(m.replacement, m.status) for m in record.mutants if m.status != "killed"] == [
        ("+", "timeout")
    ]


# How to store a value there, and how to read it back.
PLACES = {
    "a module": ("shop.KEPT[{key}] = {value}", "shop.KEPT.get({key})"),
    "a library": ("mimetypes.suffix_map[{key}] = {value}", "mimetypes.suffix_map.get({key})"),
    "a variable": ("os.environ[{key}] = str({value})", "eval(os.getenv({key}, 'None'))"),
    "a file": (
        "pathlib.Path({key}).write_text(str({value}))",
        "(eval(pathlib.Path({key}).read_text()) if os.path.exists({key}) else None)",
    ),
    "a shared fixture": ("shared[{key}] = {value}", "shared.get({key})"),
    "pytest's config": ("setattr(pytestconfig, {key}, {value})", "vars(pytestconfig).get({key})"),
}
# Each is the tests of one mutant, which has `rate()` give 3 for 2, and whether they notice.
STORIES = {
    "a later test meets what the mutant left": (["{store_rate}", "assert {read} == 2"], True),
    "an earlier test hides the fault": (
        ["{rate}", "{store_one}", "assert {rate} == 2 or {read}"],
        False,
    ),
    "an earlier test shows the fault": (
        ["{rate}", "{store_one}", "assert {rate} == 2 or not {read}"],
        True,
    ),
    "the mutant hides its own fault": (["{store_rate}", "assert {read} == {rate}"], False),
    "a test needs an earlier one": (["{rate}", "{store_one}", "assert {rate} and {read}"], False),
    "a test undoes what the mutant left": (
        ["{store_rate}", "{store_one}", "assert {rate} and {read} < 3"],
        False,
    ),
    "a late test notices by itself": (["{rate}", "assert {rate} == 2"], True),
    "no test notices": (["{rate}", "{rate}"], False),
}


@pytest.mark.parametrize(("seed", "place"), list(enumerate(PLACES)))
def test_state_that_crosses_tests_changes_no_status(project, mutate, seed, place):
    """The stories are shuffled into one another."""
    (store, read), dice = PLACES[place], random.Random(seed)
    code, stories = "KEPT = {}\n", []
    for n, (steps, _) in enumerate(STORIES.values()):
        code += f"def rate_{n}():\n    return 2  # mutated\n"
        rate, key = f"shop.rate_{n}()", repr(f"key_{n}")
        words = {"store_rate": store.format(key=key, value=rate), "read": read.format(key=key)}
        words |= {"store_one": store.format(key=key, value=1), "rate": rate}
        stories.append([step.format(**words) for step in steps])
    tests = "import mimetypes, os, pathlib, time, pytest, shop\n"
    tests += "@pytest.fixture(scope='session')\ndef shared(): return {}\n"
    while stories := [steps for steps in stories if steps]:
        step = dice.choice(stories).pop(0)
        fixtures = ", ".join(name for name in ("shared", "pytestconfig") if name in step)
        tests += f"def test_{len(tests)}({fixtures}): {step}\n"
    project.write({"shop.py": code, "test_shop.py": tests})

    is_caught = [mutant.status.is_caught for mutant in mutate().mutants]

    assert is_caught == [notices for _, notices in STORIES.values()]


def test_each_mutant_runs_alone_and_with_every_later_test(project, mutate):
    """Two would hide each other's state, and a test that does not run the third answers its."""
    code = "".join(f"def {name}():\n    return 2\n" for name in ("net", "gross", "rate"))
    tests = """
        import time, shop
        KEPT = {}
        def test_net(): KEPT["net"] = shop.net()
        def test_gross(): KEPT["gross"] = shop.gross()
        def test_equal(): assert KEPT["net"] == KEPT["gross"]
        def test_rate(): KEPT["rate"] = shop.rate()
        def test_allows(): KEPT["allowed"] = KEPT["rate"]; time.sleep(0.2)
        def test_allowed(): assert shop.rate() in (2, KEPT.get("allowed"))
    """
    project.write({"shop.py": code, "test_shop.py": tests})

    assert list(statuses(mutate()).values()) == ["killed", "killed", "survived"]


def test_a_head_start_gives_the_statuses_of_a_whole_run(project, mutate):
    slow = "".join(f"def test_slow_{n}(): time.sleep(0.3)\n" for n in range(3))
    project.write(
        {
            "shop.py": "RATE = 2\ndef tax(): return 5\ndef fee(): return 7\ndef no(): return 9",
            "test_shop.py": f"import time, shop\ndef test_tax(): assert shop.tax()\n{slow}"
            "def test_fee(): assert (shop.fee(), shop.RATE) == (7, 2)",
        }
    )

    found = statuses(mutate(jobs=2))

    assert list(found.values()) == ["killed", "survived", "killed", "no_coverage"]


def test_a_process_that_one_mutant_leaves_does_not_meet_the_next(project, mutate):
    project.write(
        {
            "shop.py": "def rates():\n    yield 2  # mutated\n    yield 5  # mutated",
            "test_shop.py": """
                import os, socket, time, shop
                def test_rates():
                    listener = socket.socket(socket.AF_UNIX)
                    listener.bind("\\0" + os.getcwd()[-90:])
                    if list(shop.rates()) != [2, 5] and os.fork() == 0:
                        os.setsid()
                        time.sleep(600)
                    time.sleep(0.2)
            """,
        }
    )

    assert list(statuses(mutate()).values()) == ["survived", "survived"]


def test_what_one_mutant_leaves_does_not_kill_the_next(project, mutate):
    prices = "".join(f"def price_{n}():\n    return {n}0\n" for n in range(1, 31))
    tests = """
        import logging, pytest, shop
        @pytest.mark.parametrize("n", range(1, 31))
        def test_price(n):
            assert not logging.getLogger("till").disabled
            price = getattr(shop, f"price_{n}")()
            if n == 3 and price != 30:
                logging.getLogger("till").disabled = True
            assert n % 2 == 0 or price == n * 10
    """
    project.write({"shop.py": prices, "test_shop.py": tests})

    assert list(statuses(mutate()).values()) == ["killed", "survived"] * 15


def test_a_test_that_turns_flaky_after_the_baseline_is_credited_with_no_kill(
    project, mutate, tmp_path
):
    prices = "".join(f"def price_{n}():\n    return {n}0\n" for n in range(1, 13))
    tests = f"""
        import shop
        def test_prices():
            [getattr(shop, f"price_{{n}}")() for n in range(1, 13)]
            with open({str(tmp_path / "runs")!r}, "a") as runs:
                runs.write(".")
                assert runs.tell() % 3
    """
    project.write({"shop.py": prices, "test_shop.py": tests})

    record = mutate(settings={"sandbox": "none"})

    assert [fault.kind for fault in record.faults] == ["flaky"]
    assert not any(mutant.status.is_caught for mutant in record.mutants)


def test_a_project_that_is_a_pytest_plugin_is_isolated_only_where_pytest_runs_it(project, mutate):
    project.write(
        {
            "pytest.ini": "[pytest]\naddopts = -p till",
            "shop.py": """
                RATE = 2
                def currency():
                    return 10
                def farewell():
                    return 20
                def price():
                    return 30
                def unused():
                    return 40
            """,
            "till.py": """
                import shop
                CURRENCY = shop.currency()
                def pytest_sessionfinish():
                    assert shop.farewell() == 20
            """,
            "test_shop.py": """
                import shop, till
                def test_all(): assert (till.CURRENCY, shop.price()) == (10, 30)
            """,
        }
    )

    fast = mutate()

    assert statuses(fast) == statuses(mutate(isolate=True))
    numbers = (mutant for mutant in fast.mutants if mutant.replacement.isdigit())
    assert {mutant.replacement: (mutant.status, mutant.route) for mutant in numbers} == {
        "3": ("survived", "isolate"),
        "11": ("killed", "isolate"),
        "21": ("killed", "swap"),
        "31": ("killed", "swap"),
        "41": ("no_coverage", "coverage"),
    }


def test_a_case_that_passes_is_not_blamed_for_one_that_took_its_place(project, mutate):
    set_trap(project, TRAPS["cases in a set, whose order the mutant changes"])

    [killed] = (mutant for mutant in mutate().mutants if mutant.replacement == "8")

    assert killed.killed_by == ("test_shop.py::test_small[8]",)
