"""`truepass mutate` as a user runs it."""

import json
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import msgspec
import pytest

from tests.support.project import TRUEPASS
from truepass.jobs.mutate import MutateRequest
from truepass.jobs.mutate.api import run_mutate

SHOP = """
    def is_free(total):
        return total >= 50

    def unused():
        return 7
"""
TESTS = """
    from shop import is_free
    def test_large(): assert is_free(80) is True
    def test_small(): assert is_free(10) is False
"""
QUICK = ("--jobs=1", "--allow-env=PYTEST_DISABLE_PLUGIN_AUTOLOAD")


@pytest.fixture(autouse=True)
def no_plugins(monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


def run(project, *arguments, **options):
    return project.run("mutate", *QUICK, *arguments, **options)


def statuses(ran):
    return {mutant["replacement"]: mutant["status"] for mutant in ran.json["mutants"]}


@pytest.mark.quick
def test_with_no_configuration_a_survivor_fails_the_run_and_nothing_is_touched(project):
    tooling = {"setup.py": "N = 1", "docs/conf.py": "N = 1", "src/old.py": "print 'two'"}
    project.commit({"src/shop.py": SHOP, "tests/test_shop.py": TESTS, **tooling})
    before = project.snapshot()

    ran = project.run("mutate", "--json", cwd="tests")

    assert (ran.exit_code, ran.json["freshLiveRerun"], ran.json["score"]) == (1, True, 40)
    assert statuses(ran) == {
        "None": "killed",
        "<": "killed",
        ">": "survived",
        "51": "survived",
        "8": "no_coverage",
    }
    first = ran.json["mutants"][0]
    assert (first["path"], first["killedBy"]) == ("src/shop.py", ["tests/test_shop.py::test_large"])
    assert ran.json["files"]["src/shop.py"]["percent"] == 40
    assert {entry["path"]: entry["reason"] for entry in ran.json["leftOut"]} == {
        "setup.py": "tooling",
        "docs/conf.py": "tooling",
        "src/old.py": "unreadable",
    }
    [unreadable] = (each for each in ran.json["findings"] if each["code"] == "UNREADABLE")
    assert (unreadable["subject"], "line 1" in unreadable["message"]) == ("src/old.py", True)
    assert project.snapshot() == before
    assert project.run("verify-package", ran.json["package"], cwd="tests").exit_code == 0


WHOLLY_TESTED = {
    "shop.py": "def is_open(): return True",
    "test_shop.py": "import shop\ndef test_open(): assert shop.is_open() is True",
}


@pytest.mark.parametrize(
    "content",
    [b"def fee(:", "NAME = '결제'".encode("cp949"), b"N = 1\n" + b"#" * 2**21, None],
    ids=["syntax", "encoding", "size", "link"],
)
def test_a_file_that_cannot_be_mutated_is_no_pass(project, content):
    project.write(WHOLLY_TESTED | {"../shared.py": "N = 1"})
    (project.root / "alias.py").symlink_to("shop.py")
    if content:
        project.write({"fees.py": content})
    else:
        (project.root / "fees.py").symlink_to(project.root.parent / "shared.py")

    ran = run(project, "--json")

    assert (ran.json["verdict"], ran.json["score"]) == ("inconclusive", 100)
    assert [(each["code"], each["subject"]) for each in ran.json["findings"]] == [
        ("UNREADABLE", "fees.py")
    ]


def test_what_is_named_like_tooling_is_mutated_if_the_tests_run_it(project):
    runs_it = "import runpy\ndef test_job(): runpy.run_path('scripts/bill.py')"
    named = dict.fromkeys(("scripts/bill.py", "scripts/release.py", "tasks.py"), "FEE = 5")
    project.write(WHOLLY_TESTED | named | {"test_job.py": runs_it})

    ran = run(project, "--json")

    assert set(ran.json["files"]) == {"shop.py", "scripts/bill.py", "tasks.py"}
    assert [each["path"] for each in ran.json["leftOut"]] == ["scripts/release.py"]
    survivor = next(each for each in ran.json["mutants"] if each["status"] == "survived")
    assert "scripts/bill.py" in project.run("mutate", "show", survivor["id"]).stdout


def test_a_survivor_is_shown_as_a_diff_and_can_be_shown_and_rerun_by_its_id(project):
    project.write({"shop.py": SHOP, "test_shop.py": TESTS})

    report = run(project, "--fail-under=40")

    assert report.exit_code == 0
    lines = [line.strip() for line in report.stdout.splitlines()]
    at = lines.index("+ return total > 50")
    id, place = lines[at - 2].split()
    assert (place, lines[at - 1]) == ("shop.py:2", "- return total >= 50")
    assert lines[at + 1] == "run by test_shop.py::test_large, test_shop.py::test_small"
    assert project.run("mutate", "show", id[:7].upper()).stdout.splitlines() == [
        f"{id}  shop.py:2  comparison",
        "- return total >= 50",
        "+ return total > 50",
    ]
    project.write({"test_edge.py": "import shop\ndef test_edge(): assert shop.is_free(50)"})
    again = run(project, "--only", id, "--json")
    assert (again.exit_code, statuses(again)) == (0, {">": "killed"})


def test_the_package_shows_the_source_around_a_miss_but_no_password(project):
    code = 'password = "hunter22"\n' + "\n" * 8 + "N = 1\n"
    project.write(
        {"shop.py": code, "test_shop.py": "import shop\ndef test_n(): assert shop.N == 1"}
    )

    ran = run(project, "--json")

    assert statuses(ran) == {'"[redacted]"': "survived", "2": "killed"}
    stored = (project.root / ran.json["package"] / "record.json").read_text()
    assert "hunter22" not in stored
    assert list(json.loads(stored)["record"]["excerpts"]["shop.py"]) == ["1", "2", "3", "4"]


def test_since_mutates_only_new_lines_and_follows_a_rename(project):
    project.commit({"store.py": SHOP, "test_shop.py": TESTS})
    project.commit({"store.py": None, "shop.py": SHOP.replace("7", "17")})
    project.write({"new thing.py": "N = 30"})

    assert statuses(run(project, "--since=HEAD~1", "--json")).keys() == {"18", "31"}

    project.write({"new thing.py": None})
    nothing = run(project, "--since=HEAD", "--json")
    assert (nothing.exit_code, nothing.codes) == (0, set())
    assert nothing.json["summary"] == "the change since HEAD has no line to mutate"

    other_kinds = run(project, "--since=HEAD~1", "--operator=comparison", "--json")
    assert (other_kinds.exit_code, other_kinds.codes) == (3, {"NO_MUTANTS"})
    assert "--operator" in other_kinds.json["findings"][0]["message"]

    project.write({"scripts/bill.py": "FEE = 5"})
    elsewhere = run(project, "shop.py", "--since=HEAD", "--json")
    assert elsewhere.json["summary"].endswith("no line to mutate in shop.py")
    left_out = run(project, "--since=HEAD", "--json")
    assert (left_out.exit_code, left_out.codes) == (3, {"NO_MUTANTS"})


@pytest.mark.parametrize("flags", [["--jobs=2"], ["--isolate"]])
def test_since_is_stopped_only_by_a_failing_test_that_runs_a_changed_line(project, flags):
    tests = {"test_a.py": "def test_bad(): assert 0", "test_shop.py": TESTS}
    project.commit({"shop.py": SHOP, **tests})
    project.write({"shop.py": SHOP.replace("50", "40")})

    unrelated = run(project, "--since=HEAD", "--json", *flags)
    project.write({"test_a.py": "import shop\ndef test_bad(): assert shop.is_free(1)"})
    related = run(project, "--since=HEAD", "--json", *flags)

    assert statuses(unrelated) == {
        "None": "killed",
        "<": "killed",
        ">": "survived",
        "41": "survived",
    }
    assert unrelated.codes == {"SURVIVED", "UNRELATED_FAILURE"}
    assert (related.exit_code, related.codes) == (3, {"BASELINE_FAILS"})


@pytest.mark.parametrize(
    ("tests", "code"),
    [
        ("def test_red(): assert 0", "BASELINE_FAILS"),
        ("import os\ndef test_dies(): os._exit(9)", "BASELINE_FAILS"),
        ("import no_such_module", "BASELINE_BROKEN"),
        ("import pytest\ndef test_skips(): pytest.skip()", "NO_TESTS"),
        ("", "NO_TESTS"),
    ],
)
def test_a_suite_that_is_not_green_judges_nothing(project, tests, code):
    project.write({"shop.py": SHOP, "test_shop.py": tests})

    ran = run(project, "--json", "--fail-under=0")

    assert (ran.exit_code, ran.codes, ran.json["mutants"]) == (3, {code}, [])


@pytest.mark.parametrize("good_runs", [1, 2])
def test_a_flaky_test_kills_nothing(project, tmp_path, good_runs):
    tests = f"""
        import pathlib, shop
        def test_flaky():
            with open({str(tmp_path / "runs")!r}, "a") as runs:
                runs.write(".")
                shop.is_free(1)
                assert runs.tell() not in ({good_runs + 1}, {2 * good_runs})
    """
    project.write({"shop.py": SHOP.partition("def unused")[0], "test_shop.py": tests})

    ran = run(project, "--json", "--sandbox=none", "--fail-under=0")

    assert ran.exit_code == 3
    assert "BASELINE_FLAKY" in ran.codes
    assert "killed" not in statuses(ran).values()


def test_resume_reuses_only_what_is_unchanged_and_says_so(project):
    tax = {
        "tax.py": "def tax():\n    return 20",
        "test_tax.py": "import tax\ndef test_t(): tax.tax()",
    }
    project.write({"shop.py": SHOP, "test_shop.py": TESTS, **tax})
    first = run(project, "--json")
    project.write({"test_tax.py": "import tax\ndef test_t(): assert tax.tax() == 20"})

    second = run(project, "--json", "--resume")

    assert (statuses(first)["21"], statuses(second)["21"]) == ("survived", "killed")
    assert [m["replacement"] for m in second.json["mutants"] if m["reused"]] == ["None", "<"]
    assert second.json["mutants"][0]["killedBy"] == ["test_shop.py::test_large"]
    assert not second.json["freshLiveRerun"]
    third = run(project, "--json", "--resume").json["mutants"]
    assert {m["status"] for m in third if m["reused"]} == {"killed", "survived"}
    project.write({"rates.csv": "a test might read this"})
    assert run(project, "--json", "--resume").json["freshLiveRerun"]


def test_an_interrupted_run_keeps_its_results(project):
    tests = """
        import os, time, shop
        def test_rates():
            while shop.tax() != 5 and os.path.exists(os.environ["HOLD"]): time.sleep(0.05)
            assert (shop.rate(), shop.tax()) == (2, 5)
    """
    project.write(
        {"shop.py": "def rate():\n    return 2\ndef tax():\n    return 5", "test_a.py": tests}
    )
    (hold := project.root.with_name("hold")).touch()
    arguments = ["--sandbox=none", "--allow-env=HOLD", "--json"]
    env, journal = {"HOLD": str(hold)}, project.root / ".truepass/mutate.jsonl"
    command = [*TRUEPASS, "mutate", *QUICK, *arguments]

    with subprocess.Popen(
        command, cwd=project.root, env=project.environment(env), stderr=subprocess.PIPE
    ) as running:
        while running.poll() is None and not (
            journal.exists() and b"killed" in journal.read_bytes()
        ):
            time.sleep(0.05)
        running.send_signal(signal.SIGTERM)
        assert b"add --resume" in running.communicate()[1]
    hold.unlink()
    resumed = run(project, *arguments, "--resume", env=env)

    assert running.returncode == 130
    assert [(m["status"], m["reused"]) for m in resumed.json["mutants"]] == [
        ("killed", True),
        ("killed", False),
    ]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["nowhere.py"], "`nowhere.py` is not a file or a folder"),
        (["--tests=nowhere"], "`nowhere` is not a file or a folder"),
        (["test_shop.py"], "is a test"),
        (["wide.py"], "as UTF-16 does"),
        (["show", "ffffffffff"], "no mutant has the id"),
        (["--operator=math"], "no operator is named math"),
        (["--since=HEAD"], "--since needs git"),
        (["--stryker=no/such.json"], "cannot write a report"),
        (["--stryker=shop.py"], "it is Python source"),
    ],
)
def test_bad_input_is_refused_with_its_cause(project, arguments, complaint):
    project.write({"shop.py": SHOP, "test_shop.py": TESTS, "wide.py": "N = 1".encode("utf-16")})

    assert complaint in run(project, *arguments).error


def test_the_stryker_report_meets_its_published_schema(project, stryker_schema):
    project.write({"shop.py": SHOP, "test_shop.py": TESTS})

    run(project, "--stryker=report.json")

    report = json.loads((project.root / "report.json").read_bytes())
    stryker_schema.validate(report)
    file = report["files"]["shop.py"]
    assert file["source"] == (project.root / "shop.py").read_text()
    assert {mutant["status"] for mutant in file["mutants"]} == {"Killed", "Survived", "NoCoverage"}
    known = {test["id"] for test in report["testFiles"]["test_shop.py"]["tests"]}
    assert {test for mutant in file["mutants"] for test in mutant.get("killedBy", ())} <= known


@pytest.mark.parametrize("others", [{"shop.py": "def rate():\n    return 2"}, {}])
def test_a_file_that_may_be_too_new_for_us_is_never_a_pass(project, monkeypatch, others):
    tests = "import shop\ndef test_rate(): assert shop.rate() == 2"
    project.write({"new.py": "unless x: pass", "test_shop.py": tests, **others})
    # Stands in for a truepass that is installed on an older Python than the tests'.
    monkeypatch.setattr("truepass.jobs.mutate.targets.sys", SimpleNamespace(version_info=(3, 0)))
    flags = {"python": sys.executable, "allow_env": ("PYTEST_DISABLE_PLUGIN_AUTOLOAD",)}

    _, outcome = run_mutate(project.root, MutateRequest(jobs=1), flags)

    assert outcome.verdict == "inconclusive"
    assert [(each.code, each.subject) for each in outcome.findings] == [("NEWER_SYNTAX", "new.py")]


def test_survivors_are_ranked_by_function_with_one_a_line_and_wording_last(project):
    code = """
        def greet(name):
            print("hello there, dear", name)
        def fee(total, timeout=30):
            rebate = total // 10 if total > 50 else total
            assert total, f"no total in {total + 1}"
            return rebate
    """
    tests = "import shop\ndef test_runs(): shop.fee(60), shop.greet('a')"
    project.write({"shop.py": code, "test_shop.py": tests})

    lines = [line.strip() for line in run(project, "--sandbox=none").stdout.splitlines()]
    only = run(project, "--operator=Branch", "--json")

    places = [line.split()[1] for line in lines if "  shop.py:" in line]
    assert (lines[1], places) == ("fee", ["shop.py:4", "shop.py:6", "shop.py:2"])
    assert "and 14 more, 1 of them in tuning, 5 of them in wording (--verbose lists them)" in lines
    assert [(m["operator"], m["status"]) for m in only.json["mutants"]] == [
        ("branch", "survived")
    ] * 2


def test_a_survivor_with_a_witness_is_shown_first_and_the_witness_is_true(project, monkeypatch):
    code = """
        def larger(a, b):
            if a > b:
                return a
            if b > a:
                return b
            return a
        def is_free(order):
            return order["total"] >= 50
    """
    tests = """
        import json, shop
        def test_larger(): assert (shop.larger(5, 3), shop.larger(3, 5)) == (5, 5)
        def test_free(tmp_path):
            (tmp_path / "order").write_text('{"total": 80}')
            assert shop.is_free(json.loads((tmp_path / "order").read_text()))
    """
    project.write({"shop.py": code, "test_shop.py": tests})
    # A busy machine must not cut the search short.
    monkeypatch.setattr("truepass.jobs.mutate.witnesses.LEAST_SECONDS", 120)
    monkeypatch.setattr("truepass.jobs.mutate.witnesses._SECONDS_TO_VARY", 3)
    request = MutateRequest(operators=("comparison",), jobs=1)

    _, outcome = run_mutate(project.root, request, {"python": sys.executable})

    survivors = [each for each in outcome.mutants if each.status == "survived"]
    assert [each.witness and msgspec.to_builtins(each.witness) for each in survivors] == [
        None,
        None,
        {"call": "is_free({'total': 50})", "before": "True", "after": "False"},
    ]
    assert [each.line for each in outcome.findings] == [8, 2, 4]
    assert "True, but with the mutant False" in outcome.findings[0].details[-1]


WARMS = "import shop\ndef test_warms(): shop.rate()\n"
CHECKS = "import shop\ndef test_checks(): assert shop.rate() == 2\n"
LOOKS = CHECKS.replace(" == 2", "")
# The tests' files, an edit of them, and whether the mutant is killed before the edit. The cache
# keeps every test but the first from running the mutant's line.
EDITS = {
    "the killer": ({"test_b.py": CHECKS}, {"test_b.py": LOOKS}, True),
    "a test that does not run the line": ({"test_b.py": LOOKS}, {"test_b.py": CHECKS}, False),
    "a test before the killer": (
        {"test_b.py": "import shop\ndef test_b(): pass", "test_c.py": CHECKS},
        {"test_b.py": "import shop\ndef test_b(): shop.rate = lambda: 2"},
        True,
    ),
    "a helper in a later test module": (
        {
            "test_b.py": "def test_b(): __import__('test_c').test_c(True)",
            "test_c.py": "import shop\ndef test_c(check=False): assert shop.rate() < 4 - check",
        },
        {"test_c.py": "import shop\ndef test_c(check=False): pass"},
        True,
    ),
    "a class that is collected after the killer": (
        {"test_b.py": CHECKS, "test_c.py": "import shop\nclass C: pass\ndef test_c(): pass"},
        {
            "test_c.py": "import shop\nclass C: shop.rate = lambda r=shop.rate: r() and 2\n"
            "def test_c(): pass"
        },
        True,
    ),
}


@pytest.mark.parametrize(("files", "edit", "is_killed"), EDITS.values(), ids=EDITS)
def test_resume_reuses_nothing_that_an_edit_has_changed(project, files, edit, is_killed):
    code = "from functools import cache\n@cache\ndef rate():\n    return 2"
    project.write({"shop.py": code, "test_a.py": WARMS, **files})
    first = run(project, "--json", "--sandbox=none")
    project.write(edit)

    second = run(project, "--json", "--sandbox=none", "--resume")

    expected = ["killed", "survived"] if is_killed else ["survived", "killed"]
    assert [statuses(first)["3"], statuses(second)["3"]] == expected
