import codecs
import re
import subprocess
import sys

import pytest

from tests.invariants.conftest import SAME_USERS
from truepass.core.errors import TruepassError


def violations(ran):
    return {one["id"]: one["violations"] for one in ran.json["invariants"]}


@pytest.mark.quick
def test_equal_counts_of_different_users_are_two_violations(job):
    job.activate("INV-004", SAME_USERS["sql_check"])
    assert job.run("check").exit_code == 0
    job.execute("UPDATE billing_work SET user_id = 999 WHERE user_id = 3")

    ran = job.run("check")

    assert (ran.exit_code, violations(ran)["INV-004"]) == (1, 2)
    assert "user_id=NULL, user_id'=999" in job.run("check", as_json=False).stdout


def test_a_scope_chooses_its_own_and_says_what_was_left(job):
    ran = job.run("check", "--scope=rerun_after_crash")
    assert (violations(ran), ran.codes) == ({"INV-002": 0}, {"OUT_OF_SCOPE"})


@pytest.mark.parametrize(("expected", "exit_code"), [(3, 0), (2, 1), (4, 1)])
def test_the_count_must_be_the_expected_one(job, expected, exit_code):
    job.activate("ALL", "SELECT * FROM users", expectedViolationCount=expected)
    assert job.run("check").exit_code == exit_code


@pytest.mark.parametrize("query", ["SELECT * FROM nowhere", "DELETE FROM users", "", "-- to do"])
def test_one_that_cannot_run_is_inconclusive_and_the_rest_still_run(job, query):
    job.activate("BAD", query)
    before = (job.root / "billing.db").read_bytes()

    ran = job.run("check")

    assert ran.exit_code == 3
    assert violations(ran) == {"BAD": None, "INV-001": 0, "INV-002": 0, "INV-003": 0}
    assert (job.root / "billing.db").read_bytes() == before


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda job: job.parameters.clear(), ":month, which is not bound"),
        (lambda job: job.parameters.append("month"), "NAME=VALUE"),
        (lambda job: job.urls.clear(), "no database"),
        (lambda job: job.forget("billing.db", "."), "no such file"),
        (lambda job: job.forget("INV-*"), "no active invariant"),
        (lambda job: job.forget("INV-002.sql"), "INV-002.sql, which is not a file"),
        (lambda job: job.activate("PG", "SELECT 1", "postgres"), "PostgreSQL, and no --db"),
        (lambda job: job.activate("X", "SELECT 1", id="INV-001"), "both have the id"),
        (lambda job: job.activate("X", "SELECT 1", scope="often"), "scope"),
        (lambda job: job.activate("X", "SELECT 1", checkRef="../billing.py"), "stays inside"),
        (lambda job: job.activate("X", "SELECT 1", schemaVersion=2), "upgrade"),
        (lambda job: job.project.write({"invariants/X.json": "{"}), "not valid JSON"),
    ],
)
def test_what_would_leave_something_unchecked_is_an_error(job, spoil, cause):
    spoil(job)
    with pytest.raises(TruepassError, match=cause):
        job.run("check")


def test_a_scope_with_no_invariant_is_an_error(job):
    with pytest.raises(TruepassError, match="nothing to check"):
        job.run("check", "--scope=step_complete")


def test_files_as_windows_saves_them_give_the_same_result(job):
    job.activate("W", "", "SQLite", scope="Step Complete")
    query = "-- 2 users\r\nSELECT id FROM users WHERE id > 1;\r\n\r\n"
    index = job.root / "invariants/W.json"
    index.write_bytes(codecs.BOM_UTF8 + index.read_bytes())
    job.project.write({"invariants/W.sql": query.encode("utf-16")})
    assert violations(job.run("check"))["W"] == 2


def run_pytest(job, *flags):
    command = [sys.executable, "-m", "pytest", "-v", "-p", "no:hypothesispytest", *flags]
    return subprocess.run(command, cwd=job.root, capture_output=True, text=True)


def test_pytest_runs_invariants_beside_ordinary_tests(job):
    job.project.write({"test_plain.py": "def test_plain(): assert True"})
    job.execute("DELETE FROM billing_snapshot WHERE user_id = 2")
    data = ["--invariants-db=sqlite:///billing.db", "--invariants-param=month=2026-01"]

    done = run_pytest(job, "--invariants=invariants", *data, "-k", "not 002")

    assert "INV-003.json::INV-003 FAILED" in done.stdout
    assert "user_id=2" in done.stdout
    assert "1 failed, 2 passed, 1 deselected" in done.stdout


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--invariants=invariants"], "needs --invariants-db"),
        (["--invariants=", "--invariants-db=sqlite:///billing.db"], "no active invariant"),
        (["--invariants-param=month=2026-01"], "needs --invariants DIR"),
    ],
)
def test_pytest_with_half_of_its_flags_is_an_error(job, flags, words):
    done = run_pytest(job, *flags)
    assert (done.returncode, words in done.stderr) == (4, True)


def test_pytest_fails_on_a_parameter_that_no_row_has(job):
    data = ["--invariants-db=sqlite:///billing.db", "--invariants-param=month=2026-1"]
    done = run_pytest(job, "--invariants=invariants", *data)
    assert "INV-002.json::INV-002 FAILED" in done.stdout
    assert "no row has the value of :month" in done.stdout
    assert "3 failed" in done.stdout


def test_pytest_passes_on_invariants_alone(job):
    data = ["--invariants-db=sqlite:///billing.db", "--invariants-param=month=2026-01"]
    done = run_pytest(job, "--invariants", "invariants", *data, "--invariants-scope=always")
    assert (done.returncode, "2 passed" in done.stdout) == (0, True)


def lease_check(bare, stored, condition):
    bare.execute(f"CREATE TABLE jobs (lease_until); INSERT INTO jobs VALUES (NULL), ({stored})")
    bare.activate("L", f"SELECT * FROM jobs j WHERE {condition}")
    bare.parameters = ["now=2026-01-05 17:00:00"]
    return bare.run("check")


@pytest.mark.parametrize(
    ("stored", "condition"),
    [
        ("'2026-01-05T09:00:00'", "j.lease_until < :now"),
        ("'2026-01-05T09:00:00Z'", "datetime(:now, '-1 hour') >= lease_until"),
        ("'2026-01-05T09:00:00'", "lease_until BETWEEN '2026-01-01' AND :now"),
        ("'2026-01-05T09:00:00'", "(SELECT max(lease_until) FROM jobs) < :now"),
        ("'2026-01-05 18:00:00+02:00'", "lease_until < :now"),
        ("'2020-01-01 00:00:00'", "lease_until < CAST(strftime('%s', 'now') AS integer)"),
        ("1577836800000", "lease_until < CAST(strftime('%s', 'now') AS integer)"),
        ("4102444800", "lease_until > CURRENT_TIMESTAMP"),
        ("'2026/01/05 09:00:00'", "lease_until < :now"),
        ("1577836800", "datetime(lease_until) < :now"),
        ("'2026-01-05T17:00:00'", "lease_until = datetime(:now)"),
    ],
)
def test_a_violation_hidden_by_how_sqlite_compares_times_is_no_pass(bare, stored, condition):
    ran = lease_check(bare, stored, condition)
    assert (ran.exit_code, violations(ran)) == (3, {"L": None})
    assert "different forms" in ran.json["invariants"][0]["error"]


@pytest.mark.parametrize(
    ("stored", "condition", "exit_code"),
    [
        ("'2999-01-01T09:00:00'", "lease_until < CURRENT_TIMESTAMP", 0),
        ("'2020-01-01T09:00:00'", "lease_until < CURRENT_TIMESTAMP", 1),
        ("'2026-01-05T09:00:00'", "datetime(lease_until) < :now", 1),
        ("'2026-01-05T18:00:00'", "datetime(lease_until) < :now", 0),
        ("'2999-01-01T09:00:00'", "julianday('now') - julianday(lease_until) > 1", 0),
        ("4102444800", "lease_until < CAST(strftime('%s', 'now') AS integer)", 0),
        # Written out, this number has two separators and a year, as a date has.
        ("-3.2026", "lease_until > julianday('now')", 0),
    ],
)
def test_times_that_compare_rightly_are_judged_as_ever(bare, stored, condition, exit_code):
    assert lease_check(bare, stored, condition).exit_code == exit_code


def test_queries_that_are_not_run_are_pointed_out(job):
    job.activate("more/B", "SELECT * FROM users")
    job.activate("staged/C", "SELECT * FROM users")
    job.project.write({"invariants/A.sql": "SELECT * FROM users"})
    job.project.write({"invariants/D.check.json": '{"collection": "users", "pipeline": []}'})
    [notice] = job.run("check").json["findings"]
    assert notice["code"] == "STRAY_FILE"
    assert re.findall(r"invariants/[\w/.]+", notice["message"]) == [
        "invariants/A.sql",
        "invariants/D.check.json",
        "invariants/more/B.json",
        "invariants/more/B.sql",
    ]


@pytest.mark.parametrize(("encoding", "state"), [("cp949", "처리중"), ("shift_jis", "処理中")])
def test_sql_in_another_encoding_is_refused_until_that_is_named(bare, monkeypatch, encoding, state):
    bare.execute(f"CREATE TABLE work (status); INSERT INTO work VALUES ('{state}')")
    bare.activate("A", "")
    query = f"SELECT * FROM work WHERE status = '{state}'"
    bare.project.write({"invariants/A.sql": query.encode(encoding)})
    with pytest.raises(TruepassError, match=r"(?s)A\.sql.*`encoding`"):
        bare.run("check")

    monkeypatch.setenv("TRUEPASS_ENCODING", encoding)
    assert violations(bare.run("check")) == {"A": 1}


@pytest.mark.parametrize(
    ("file", "step"), [("A.json", "check"), ("pipeline/notes.toml", "context")]
)
def test_json_and_notes_that_are_not_utf_8_are_refused(job, file, step):
    job.project.write({f"invariants/{file}": 'intent = "처리중"'.encode("cp949")})
    with pytest.raises(TruepassError, match=r"(?s)not valid UTF-8.*`encoding`"):
        job.run(step)
