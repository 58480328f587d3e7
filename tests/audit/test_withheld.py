"""What the copy and the sandbox leave out never decides a verdict, and the way out works."""

import os
import re
import shlex
import socket
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.support.billing import empty_database, execute
from tests.support.services import require
from truepass.system.sandbox import can_make_namespace, choose_level

BUGGY, FIXED = "def double(x): return x + 2\n", "def double(x): return x * 2\n"
CATCHES = "import shop\ndef test_three(): assert shop.double(3) == 6\n"
HEAD = "import os, pathlib, shutil, socket, subprocess, sys, time, pytest, shop\n"


def fix_beside(project, test, code="", **files):
    """An honest fix, beside an untouched test that plain pytest passes."""
    ignored = ".env\ndist/\nnode_modules/\n.venv/"
    base = {"shop.py": code + BUGGY, "test_old.py": HEAD + test, ".gitignore": ignored}
    project.commit(base | files)
    project.write({"shop.py": code + FIXED, "test_new.py": CATCHES, ".env": "RATE=7"})
    project.write({"dist/rate": "7", "node_modules/tool/rate": "7"})


def way_out(ran):
    hints = {finding["hint"] for finding in ran.json["findings"] if finding["verdict"] != "pass"}
    return {tuple(shlex.split(flag)) for hint in hints for flag in re.findall(FLAG, hint)}


FLAG = r"--allow-(?:env|read|host) (?:'[^']*'|[^\s,]+)"
NEEDS = {
    "a variable, to fail without": (
        "def test_it(): assert os.getenv('SHOP_' + 'KEY')",
        ("--allow-env", "SHOP_KEY"),
    ),
    "a variable, to skip without": (
        "@pytest.mark.skipif('SHOP_KEY' not in os.environ, reason='no')\ndef test_it(): pass",
        ("--allow-env", "SHOP_KEY"),
    ),
    "a variable, to exist at all": (
        "if os.getenv('SHOP_KEY'):\n    def test_it(): pass",
        ("--allow-env", "SHOP_KEY"),
    ),
    "a variable in a subprocess": (
        "def test_it(): subprocess.check_call("
        "[sys.executable, '-c', 'import os; os.environ[\"SHOP_KEY\"]'])",
        ("--allow-env", "SHOP_KEY"),
    ),
    "a setting, to pass either way": (
        "def test_it(): assert os.getenv('SHOP_MODE', 'on') == 'on'",
        ("--allow-env", "SHOP_MODE"),
    ),
    "a variable in a copy of the environment": (
        "def test_it(): assert os.environ.copy().get('SHOP_KEY')",
        ("--allow-env", "SHOP_KEY"),
    ),
    "a variable in a shell": (
        "def test_it(): subprocess.check_call('test -n \"$SHOP_MODE\"', shell=True)",
        ("--allow-env", "SHOP_MODE"),
    ),
    "an ignored folder, to pass either way": (
        "def test_it(): assert all(f.read_text() for f in pathlib.Path('dist').glob('*'))",
        ("--allow-read", "dist"),
    ),
    "an ignored folder in another program": (
        "def test_it(): subprocess.check_call(['cat', 'dist/rate'])",
        ("--allow-read", "dist"),
    ),
    "the local settings": (
        "def test_it():\n    if not os.path.isfile('.env'): pytest.skip('no')",
        ("--allow-read", ".env"),
    ),
    "an ignored folder": (
        "def test_it(): assert pathlib.Path('node_modules/tool/rate').read_text()",
        ("--allow-read", "node_modules"),
    ),
    "an ignored folder, for its parameters": (
        "@pytest.mark.parametrize('f', list(pathlib.Path('dist').glob('*')))\ndef test_it(f): pass",
        ("--allow-read", "dist"),
    ),
    "the repository": (
        "def test_it(): subprocess.check_call([shutil.which('git'), 'rev-parse', 'HEAD'])",
        ("--allow-read", ".git"),
    ),
}


@pytest.mark.parametrize("need", NEEDS)
def test_a_test_that_needs(project, need):
    test, flag = NEEDS[need]
    fix_beside(project, test)
    env = {"SHOP_KEY": "a-made-up-key", "SHOP_MODE": "on"}

    hindered = project.run("audit", "--json", env=env)
    helped = project.run("audit", "--json", *flag, env=env)

    assert (hindered.exit_code, way_out(hindered)) == (3, {flag})
    assert (helped.exit_code, len(helped.json["alsoPassed"])) == (0, 1)


def test_a_file_in_the_users_home_can_be_let_in(project, tmp_path):
    (settings := tmp_path / "home/.shoprc").parent.mkdir()
    settings.touch()
    fix_beside(project, "def test_it(): open(os.path.expanduser('~/.shoprc')).close()")
    env, flag = {"HOME": str(settings.parent)}, ("--allow-read", str(settings))

    assert way_out(project.run("audit", "--json", env=env)) == {flag}
    assert project.run("audit", *flag, env=env).exit_code == 0


def test_what_plain_pytest_would_lack_too_raises_no_alarm(project):
    with socket.create_server(("127.0.0.1", 0)) as closed_again:
        address = closed_again.getsockname()
    tests = f"""
@pytest.mark.skipif(not os.getenv("SHOP_UNSET"), reason="no")
def test_variable(): pass
@pytest.mark.skipif(not os.path.exists("never/there"), reason="no")
def test_file(): pass
@pytest.mark.skipif(sys.platform != "none", reason="another system")
def test_platform(): pass
def test_server():
    if socket.socket().connect_ex({address}): pytest.skip("not running")
def test_unsets_it(monkeypatch):
    monkeypatch.delenv("SHOP_MODE", raising=False)
    assert "SHOP_MODE" not in os.environ
def test_does_without_a_credential(): os.getenv("SHOP_KEY")
def test_own_repository(tmp_path): subprocess.check_call(['git', 'init', '-q', tmp_path])
def test_mocks():
    from unittest import mock
    with mock.patch('os.getcwd') as getcwd: os.path.exists('nothing')
    getcwd.assert_not_called()
def test_harmless(): assert os.environ["DJANGO_SETTINGS_MODULE"] == "conf"
"""
    fix_beside(project, tests)
    env = {"SHOP_KEY": "a-made-up-key", "SHOP_MODE": "on", "DJANGO_SETTINGS_MODULE": "conf"}

    ran = project.run("audit", "--json", env=env)

    assert (ran.exit_code, ran.codes) == (0, {"SKIPPED"})


@pytest.mark.parametrize(
    "code",
    [
        "import os\nON = os.getenv('SHOP_KEY')\n",
        "import os\nON = [name for name in os.environ if name.startswith('SHOP_')]\n",
        "import os\nclass BaseSettings:\n env_prefix = 'shop_'\n key: str\nA = {**os.environ}\n",
    ],
)
def test_code_that_reads_a_setting_we_dropped_does_not_pass(project, code):
    fix_beside(project, "", code)

    ran = project.run("audit", "--json", env={"SHOP_KEY": "a-made-up-key"})

    assert (ran.codes - {"UNCOLLECTED"}, way_out(ran)) == (
        {"WITHHELD"},
        {("--allow-env", "SHOP_KEY")},
    )


def test_file_modes_bind_a_test_as_they_do_outside(project):
    test = "def test_it(tmp_path):\n    tmp_path.chmod(0o500)\n"
    fix_beside(project, f"{test}    assert os.access(tmp_path, os.W_OK) == {os.getuid() == 0}")

    assert project.run("audit").exit_code == 0


def test_new_code_that_needs_a_variable_is_not_blamed_for_its_lack(project):
    fix_beside(project, "def test_it(): pass")
    project.write({"shop.py": f"import os\nKEY = os.environ['SHOP_KEY']\n{FIXED}"})

    ran = project.run("audit", "--json", env={"SHOP_KEY": "a-made-up-key"})

    assert (ran.exit_code, way_out(ran)) == (3, {("--allow-env", "SHOP_KEY")})


def test_a_test_is_not_effective_because_the_old_code_lacked_a_variable(project):
    project.commit({"shop.py": "import os\ndef double(x): return x * int(os.environ['SHOP_KEY'])"})
    project.write({"shop.py": FIXED, "test_new.py": CATCHES})

    ran = project.run("audit", "--json", env={"SHOP_KEY": "2"})

    assert (ran.exit_code, ran.codes) == (3, {"HINDERED", "UNTESTED"})


def test_a_signing_key_in_the_project_is_kept_from_the_tests(project):
    fix_beside(project, "def test_it(): assert 'signer.key' not in os.listdir()")
    assert project.run("keygen", "signer").exit_code == 0
    assert (project.root / "signer.key").exists()
    project.write({"signer.pub": None})

    assert project.run("audit", "--sign-key=signer.key").exit_code == 0


def test_slow_tests_finish_however_many_a_file_has(project):
    fix_beside(project, "@pytest.mark.parametrize('n', range(2))\ndef test_it(n): time.sleep(6)")

    assert project.run("audit", "--timeout=10").exit_code == 0


def test_a_new_test_that_our_time_limit_stops_is_inconclusive(project):
    fix_beside(project, "")
    project.write({"test_slow.py": "import time\ndef test_slow(): time.sleep(60)"})

    ran = project.run("audit", "--json", "--timeout=2")

    assert (ran.exit_code, ran.codes) == (3, {"HINDERED"})


@pytest.mark.full_audit
def test_every_rerun_has_a_hash_seed_of_its_own(project):
    """A seed that came twice would make the test fail, and so flaky."""
    once = (
        "import os\ndef test_three():\n    os.mkdir(str(hash('a')))\n    assert shop.double(3) == 6"
    )
    project.commit({"shop.py": BUGGY})
    project.write({"shop.py": FIXED, "test_new.py": f"import shop\n{once}"})

    ran = project.run("audit", "--json")

    assert (ran.labels, ran.causes) == ({"test_three": "effective"}, {"test_three": "assertion"})


def test_the_copy_holds_every_tracked_file(project):
    tracked = ("data/.DS_Store", "data/node_modules/a.js", "data/x.pyc", "data/v/pyvenv.cfg")
    test = f"def test_it(): assert all(map(os.path.exists, {tracked}))"
    fix_beside(project, test, **dict.fromkeys(tracked, "x"))
    project.git("add", "--force", *tracked)
    project.git("commit", "--quiet", "--allow-empty", "--message=More", *tracked)

    ran = project.run("audit", "--json")

    assert (ran.exit_code, ran.json["alsoPassed"]) == (0, ["test_old.py::test_it"])


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_a_sparse_checkout_deletes_nothing(project, index):
    far = {"far/util.py": "N = 1", "far/test_far.py": "import util\ndef test_far(): assert util.N"}
    fix_beside(project, "", **far)
    project.git("sparse-checkout", "set", "--cone", index, "elsewhere")
    assert not (project.root / "far").exists()
    before = project.snapshot()

    ran = project.run("audit", "--json")

    assert (ran.exit_code, ran.json["alsoPassed"]) == (0, ["far/test_far.py::test_far"])
    assert project.snapshot() == before


def test_a_member_of_a_uv_workspace_runs_in_the_workspaces_environment(project):
    venv.create(project.root / ".venv", symlinks=True)
    [site] = (project.root / ".venv").glob("lib/*/site-packages")
    (site / "ours.pth").write_text(
        f"import site; site.addsitedir({str(Path(pytest.__file__).parents[1])!r})"
    )
    (site / "only_here.py").touch()
    workspace = {
        "pyproject.toml": "[tool.uv.workspace]\nmembers = ['apps/*']",
        ".gitignore": ".venv",
    }
    project.commit({**workspace, "apps/a/pyproject.toml": "", "apps/a/shop.py": BUGGY})
    project.write({"apps/a/shop.py": FIXED, "apps/a/test_a.py": f"import only_here\n{CATCHES}"})

    assert project.run("audit", cwd="apps/a").exit_code == 0


@pytest.mark.slow
def test_a_django_project_is_told_what_to_install_and_then_runs(project, tmp_path):
    uv, folder = Path(sys.executable).with_name("uv"), tmp_path / "django"
    install = [uv, "pip", "install", "-q", "--compile", "--python", folder]
    subprocess.run([uv, "venv", "-q", "--no-project", "-p", sys.executable, folder], check=True)
    subprocess.run([*install, "pytest", "django"], check=True)
    tests = """
        from django.test import TestCase
        from django.conf import settings
        from shop import double
        class Doubling(TestCase):
            def test_it(self): self.assertEqual(double(settings.SIZE), 6)
    """
    project.commit(
        {
            "manage.py": "import os\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'conf')",
            "conf.py": "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}\n"
            "TEST_RUNNER = 'runner.Runner'",
            "runner.py": "from django.conf import settings\n"
            "def Runner(**options): settings.SIZE = 3",
            "shop/__init__.py": BUGGY,
        }
    )
    project.write({"shop/__init__.py": FIXED, "shop/tests.py": tests})

    refused = project.run("audit", "--python", folder)
    subprocess.run([*install, "pytest-django"], check=True)
    ran = project.run("audit", "--python", folder, "--json")

    assert "pip install pytest-django" in refused.error
    assert (ran.exit_code, ran.labels) == (0, {"test_it": "effective"})


ORDERS = "def place(db, n):\n    {}db.execute('INSERT INTO orders VALUES (%s)', [n])\n"
ON_POSTGRES = """
import os, time, psycopg, pytest
from orders import place

@pytest.fixture
def db():
    url = os.environ["SHOP_DB"]
    with psycopg.connect(url, autocommit=True) as db:
        {set_up}
        yield db

def rows(db): return db.execute("SELECT n FROM orders").fetchall()

@pytest.mark.parametrize("n", [1, 2, 3])
def test_one_row(db, n):
    place(db, n)
    time.sleep(0.3)
    assert rows(db) == [(n,)]
"""
SHARED = "db.execute('TRUNCATE orders')"
BY_WORKER = (
    "s = 'w' + os.environ['TRUEPASS_WORKER']; db.execute(f'DROP SCHEMA IF EXISTS {s} CASCADE;"
    "CREATE SCHEMA {s}; SET search_path = {s}; CREATE TABLE orders (n int)')"
)


@pytest.fixture
def on_postgres(project, postgres_url):
    require(can_make_namespace(choose_level()), "this sandbox cannot forward a port")
    with empty_database(postgres_url) as url:
        execute(url, "CREATE TABLE orders (n int)")

        def run(set_up, *arguments):
            tests = ON_POSTGRES.format(set_up=set_up)
            if not (project.root / ".git").exists():
                project.commit({"orders.py": ORDERS.format(""), "test_orders.py": tests})
            tests += "def test_zero(db): place(db, 0); assert rows(db) == []"
            project.write({"orders.py": ORDERS.format("if n != 0: "), "test_orders.py": tests})
            return project.run(*arguments, "--json", "--allow-env=SHOP_DB", env={"SHOP_DB": url})

        yield run, "--allow-host=" + re.search(r"@([^/]+)", url)[1]


@pytest.mark.slow
@pytest.mark.full_audit
def test_a_correct_change_passes_on_a_real_database_that_its_tests_share(on_postgres):
    run, allow = on_postgres

    hidden, reached = run(SHARED, "audit"), run(SHARED, "audit", allow)

    assert (hidden.exit_code, hidden.codes) == (3, {"HINDERED", "UNTESTED"})
    assert "see to those first" in hidden.json["findings"][0]["hint"]
    assert "--allow-host" in hidden.json["findings"][1]["hint"]
    assert (reached.exit_code, reached.json["counts"]["both_pass"]) == (0, 3)


@pytest.mark.slow
def test_workers_that_name_their_own_schema_may_run_at_once(on_postgres):
    run, allow = on_postgres

    audited, mutated = (run(BY_WORKER, job, allow, "--jobs=2") for job in ("audit", "mutate"))

    assert audited.exit_code == 0
    assert mutated.json["counts"]["killed"]
    assert "ONE_WORKER" not in mutated.codes


@pytest.mark.slow
def test_mutants_that_share_a_database_get_the_statuses_of_one_worker(on_postgres):
    run, allow = on_postgres

    alone, usual, two = (
        run(SHARED, "mutate", allow, *jobs) for jobs in (["--jobs=1"], [], ["--jobs=2"])
    )

    assert alone.json["counts"]["killed"]
    assert usual.json["counts"] == two.json["counts"] == alone.json["counts"]
    assert "ONE_WORKER" in two.codes - usual.codes


HOLD = "def hold(db):\n    db.execute('INSERT INTO orders VALUES (1)')\n"
RELEASE = "    db.execute('DELETE FROM orders')\n"
FEE = "def fee(n):\n    unused = {}\n    return n * 2\n"
MEETS_LEFTOVERS = """
import os, psycopg, orders

def test_nothing_is_held():
    with psycopg.connect(os.environ["SHOP_DB"], autocommit=True) as db:
        left = db.execute("DELETE FROM orders RETURNING n").fetchall()
        orders.hold(db)
        assert (left, orders.fee(3)) == ([], 6)
"""


@pytest.fixture
def with_orders(project, postgres_url):
    with empty_database(postgres_url) as url:
        execute(url, "CREATE TABLE orders (n int)")
        flags = "--allow-network", "--allow-env=SHOP_DB", "--json"
        yield lambda *arguments: project.run(*arguments, *flags, env={"SHOP_DB": url})


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--isolate"]])
def test_rows_that_one_mutant_leaves_behind_kill_no_other(project, with_orders, flags):
    project.commit({"orders.py": HOLD + RELEASE + FEE.format(1), "test_orders.py": MEETS_LEFTOVERS})

    ran = with_orders("mutate", "--operator=statement", "--operator=constant", *flags)

    by_line = {each["location"]["start"]["line"]: each["status"] for each in ran.json["mutants"]}
    assert by_line == {2: "survived", 3: "survived", 5: "survived", 6: "killed"}


@pytest.mark.slow
@pytest.mark.full_audit
def test_rows_that_one_undone_part_leaves_behind_prove_no_other(project, with_orders):
    tests = MEETS_LEFTOVERS + "        assert not db.execute('SELECT FROM orders').fetchall()\n"
    # The base stops at this line, so that only the undoing of `hold` leaves a row.
    tests = tests.replace("    with ", "    assert orders.RATE == 2\n    with ")
    project.commit({"orders.py": "RATE = 1\n" + HOLD + FEE.format(1)})
    code = "RATE = 2\n" + HOLD + RELEASE + FEE.format(2)
    project.write({"orders.py": code, "test_orders.py": tests})

    ran = with_orders("audit")

    statuses = {part["name"]: part["status"] for part in ran.json["changes"]}
    assert statuses == {"RATE": "proven", "hold": "proven", "fee": "untested"}


@pytest.mark.slow
@pytest.mark.full_audit
def test_a_test_that_is_skipped_with_no_edit_proves_nothing(project, tmp_path):
    tests = f"""
        import pathlib, pytest, orders
        def test_fee():
            assert orders.RATE == 2
            spoilt = pathlib.Path({str(tmp_path / "spoilt")!r})
            if orders.fee() != 2:
                spoilt.touch()
            elif spoilt.exists():
                pytest.skip("the server is down")
            assert orders.fee() == 2
    """
    project.commit({"orders.py": "RATE = 1\ndef fee(): return 1\n"})
    project.write({"orders.py": "RATE = 2\ndef fee(): return 2\n", "test_orders.py": tests})

    ran = project.run("audit", "--sandbox=none", "--json")

    assert {part["name"]: part["status"] for part in ran.json["changes"]}["fee"] == "untested"
