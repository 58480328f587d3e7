"""The version under test is the code that runs, however the project is laid out or installed."""

import os
import py_compile
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.support.services import require

BUGGY, FIXED = "def double(x): return x + 2\n", "def double(x): return x * 2\n"
PLAIN = "from {module} import double\ndef test_it(): assert double(3) == 6\n"
IN_SUBPROCESSES = """
import subprocess, sys
CHECK = "from {module} import double; assert double(3) == 6"
def test_subprocess(): subprocess.run([sys.executable, "-c", CHECK], check=True, cwd="/")
def test_isolated(): subprocess.run([sys.executable, "-I", "-c", CHECK], check=True, env={{}})
def test_script(): subprocess.run(["check-shop"], check=True)
def test_by_its_full_path(): subprocess.run([{python!r}, "-c", CHECK], check=True, cwd="/")
"""


@pytest.fixture
def installed(project):
    """The site-packages of a .venv in the project, which borrows our pytest."""
    venv.create(project.root / ".venv", symlinks=True)
    [folder] = (project.root / ".venv").glob("lib/*/site-packages")
    ours = site.getsitepackages()[0]
    (folder / "borrowed.pth").write_text(f"import site; site.addsitedir({ours!r})")
    return folder


def audit_change(project, path, tests, *flags, base=None, **options):
    project.commit({path: BUGGY, **(base or {})})
    project.write({path: FIXED, **tests})
    return project.run("audit", "--json", *flags, **options)


@pytest.mark.parametrize(
    ("path", "module", "test", "base"),
    [
        ("shop.py", "shop", "test_shop.py", {}),
        ("src/shop/__init__.py", "shop", "tests/test_shop.py", {}),
        ("src/acme/shop/cart.py", "acme.shop.cart", "tests/test_shop.py", {}),
        (
            "shop/cart.py",
            "..cart",
            "shop/tests/test_cart.py",
            {"shop/__init__.py": "", "shop/tests/__init__.py": ""},
        ),
        (
            "shop/__init__.py",
            "shop",
            "shop/test_shop.py",
            {"pytest.ini": "[pytest]\ntestpaths = shop"},
        ),
        (
            "shop/testing/fake.py",
            "shop.testing.fake",
            "tests/test_shop.py",
            {"shop/__init__.py": ""},
        ),
        (
            "lib/shop.py",
            "shop",
            "tests/test_shop.py",
            {"setup.cfg": "[options]\npackage_dir =\n  =lib"},
        ),
        (
            "app/shop.py",
            "shop",
            "checks/check_shop.py",
            {"tox.ini": "[pytest]\npythonpath = app\npython_files = check_*.py"},
        ),
    ],
    ids=["flat", "src", "namespace", "inside", "beside", "testing", "package-dir", "settings"],
)
def test_a_layout_needs_no_flags(project, path, module, test, base):
    ran = audit_change(project, path, {test: PLAIN.format(module=module)}, base=base)

    assert (ran.exit_code, ran.labels) == (0, {"test_it": "effective"})


@pytest.mark.parametrize("sandbox", ["auto", "none"])
@pytest.mark.parametrize("install", ["copy", "editable", "finder"])
def test_an_installed_copy_never_answers_for_ours(project, installed, install, sandbox):
    package = project.root / "src/shop"
    if install == "copy":
        (installed / "shop").mkdir()
        (installed / "shop/__init__.py").write_text(FIXED)
    elif install == "editable":
        (installed / "shop.pth").write_text(str(package.parent))
    else:
        (installed / "shop.pth").write_text("import eager_finder")
        (installed / "eager_finder.py").write_text(
            "import sys, importlib.machinery as m\nclass F:\n"
            " def find_spec(name, *_):\n"
            "  if name == 'shop':\n"
            f"   return m.PathFinder.find_spec(name, [{str(package.parent)!r}])\n"
            "sys.meta_path.insert(0, F)"
        )
    python = project.root / ".venv/bin/python"
    script = python.with_name("check-shop")
    script.write_text(f"#!{python}\nimport shop; assert shop.double(3) == 6")
    script.chmod(0o755)
    tests = (PLAIN + IN_SUBPROCESSES).format(module="shop", python=str(python))

    ran = audit_change(
        project, "src/shop/__init__.py", {"tests/test_shop.py": tests}, "--sandbox", sandbox
    )

    assert list(ran.labels.values()) == ["effective"] * 5


def test_a_test_finds_an_installed_file_where_python_says_that_packages_are(project, installed):
    (installed / "rates.txt").write_text("6")
    test = "import pathlib, shop, site\ndef test_it():\n"
    test += "    rate = pathlib.Path(site.getsitepackages()[0], 'rates.txt').read_text()\n"
    test += "    assert shop.double(3) == int(rate)"

    ran = audit_change(project, "shop.py", {"test_shop.py": test})

    assert ran.labels == {"test_it": "effective"}


def test_a_module_that_the_base_lacks_is_not_borrowed_from_an_install(project, installed):
    (installed / "extra.py").write_text(FIXED)
    project.commit({"README.md": ""})
    project.write({"extra.py": FIXED, "test_extra.py": PLAIN.format(module="extra")})

    ran = project.run("audit", "--json")

    assert (ran.labels, ran.causes) == ({"test_it": "effective"}, {"test_it": "missing_name"})


def test_a_shadow_that_we_cannot_resolve_is_refused_until_source_names_the_folder(
    project, installed
):
    (installed / "shop.py").write_text(FIXED)
    tests = {"tests/test_shop.py": PLAIN.format(module="shop")}

    refused = audit_change(project, "odd/place/shop.py", tests)
    guided = project.run("audit", "--json", "--source", "odd/place")

    assert "site-packages/shop.py" in refused.error
    assert "--source" in refused.error
    assert guided.labels == {"test_it": "effective"}


def test_code_loaded_from_the_users_own_tree_gives_no_verdict(project):
    test = f"import runpy\ndef test_it(): runpy.run_path({str(project.root / 'shop.py')!r})"

    ran = audit_change(project, "shop.py", {"test_shop.py": test}, "--sandbox", "none")

    assert "not the copy" in ran.error


def test_a_test_that_rewrites_the_code_gives_no_verdict(project):
    test = f"open('shop.py', 'w').write({FIXED!r})\n" + PLAIN.format(module="shop")

    assert "changed the code" in audit_change(project, "shop.py", {"test_shop.py": test}).error


@pytest.mark.parametrize("options", ["", "-p library"], ids=["library", "plugin"])
def test_what_an_environment_has_no_bytecode_for_is_compiled_once_for_each_copy(
    project, installed, options
):
    (installed / "library.py").write_text("assert True")
    tests = """
        import os, sys, shop
        def test_it():
            assert shop.double(3) == 6
            assert bool(sys.compiled) != os.path.exists("ran")
            open("ran", "w").close()
    """
    (installed / "watch.pth").write_text(
        "import sys; sys.compiled = []; sys.addaudithook(lambda event, given, seen=sys.compiled: "
        "event == 'compile' and 'library.py' in str(given[1]) and seen.append(1))"
    )
    base = {"pytest.ini": f"[pytest]\naddopts = {options}", "conftest.py": "import library"}

    ran = audit_change(project, "shop.py", {"test_shop.py": tests}, base=base)

    assert (ran.exit_code, ran.labels) == (0, {"test_it": "effective"})
    assert not (installed / "__pycache__").exists()


def test_stale_bytecode_is_never_run(project):
    project.write(
        {"old/shop.py": BUGGY, "new/shop.py": BUGGY, "new/test_a.py": PLAIN.format(module="shop")}
    )
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    py_compile.compile(project.root / "new/shop.py", invalidation_mode=unchecked)
    project.write({"new/shop.py": FIXED})
    for side in ("old", "new"):
        os.utime(project.root / side / "shop.py", (1e9, 1e9))

    ran = project.run("audit", "--buggy", "old", "--fixed", "new", "--json")

    assert ran.labels == {"test_it": "effective"}


@pytest.mark.full_audit
def test_kinds_of_test_and_the_projects_own_options(project):
    options = """
        [tool.pytest.ini_options]
        addopts = [
            "-x", "-n2", "--lf", "-m", "not manual", "--import-mode=importlib",
            "--cov=shop", "--cov-fail-under=100",
        ]
        asyncio_mode = "auto"
        asyncio_default_fixture_loop_scope = "function"
        markers = ["manual"]
        filterwarnings = ["error"]
    """
    tests = """
        import unittest
        from pathlib import Path
        import pytest
        from shop import double

        class Cases(unittest.TestCase):
            def test_method(self): self.assertEqual(double(3), 6)
            def test_subtests(self):
                for x in (3, 2):
                    with self.subTest(x): self.assertEqual(double(x), 2 * x)
        async def test_async(): assert double(3) == 6
        @pytest.mark.parametrize("x", ["a::b[c] d", str(Path(__file__).parent)])
        def test_odd_id(x): assert double(3) == 6
        @pytest.mark.manual
        def test_manual(): assert double(3) == 5
    """

    ran = audit_change(
        project, "shop.py", {"test_shop.py": tests}, base={"pyproject.toml": options}
    )

    assert (ran.exit_code, ran.json["counts"]["effective"], len(ran.json["tests"])) == (0, 5, 5)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: b"\xef\xbb\xbf" + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
    ],
    ids=["bom", "crlf", "coding-line"],
)
def test_files_as_people_save_them(pair, save):
    pair.buggy(save(f"# é\n{BUGGY}"))
    pair.fixed(save(f"{FIXED}NAME = 'é'\n"))
    pair.tests(
        save("from solution import NAME, double\ndef test_it():\n  assert double(3) == 6, 'é'\n")
    )

    ran = pair.audit()

    assert ran.labels == {"test_it": "effective"}
    assert ran.by_test("statement") == {"test_it": "assert double(3) == 6, 'é'"}


@pytest.mark.parametrize("name", ["calendar", "random", "solution", "my-file"])
def test_a_file_is_importable_whatever_its_name(project, name):
    module = name if name.isidentifier() else "solution"
    project.write(
        {f"a/{name}.py": BUGGY, f"b/{name}.py": FIXED, "test_a.py": PLAIN.format(module=module)}
    )

    ran = project.run("audit", "--buggy", f"a/{name}.py", "--fixed", f"b/{name}.py", "--json")

    assert ran.labels == {"test_it": "effective"}


def test_files_and_tests_from_outside_the_current_folder(project):
    project.write({"a/x.py": f"import near\n{BUGGY}", "a/near.py": "", "b/y.py": FIXED})
    project.write({"t/checks.py": PLAIN.format(module="x"), "here/empty": ""})

    ran = project.run(
        "audit",
        "../t/checks.py",
        "--buggy",
        "../a/x.py",
        "--fixed",
        "../b/y.py",
        "--json",
        cwd="here",
    )

    assert ran.labels == {"test_it": "effective"}
    assert ran.causes == {"test_it": "assertion"}


@pytest.mark.slow
def test_the_tests_may_run_on_python_3_9_with_pytest_7(pair, tmp_path):
    old = Path(os.environ.get("OLDEST_PYTHON") or shutil.which("python3.9") or "missing")
    works = old.exists() and subprocess.run([old, "-V"], capture_output=True).returncode == 0
    require(works, "needs python3.9 on PATH, or OLDEST_PYTHON")
    uv, folder = Path(sys.executable).with_name("uv"), tmp_path / "old"
    subprocess.run([uv, "venv", "-q", "--no-project", "--python", old, folder], check=True)
    subprocess.run([uv, "pip", "install", "-q", "--python", folder, "pytest==7.0.1"], check=True)
    pair.fixed(f"{FIXED}NEW = 1")
    pair.tests(
        """
        from solution import NEW, double
        def test_a(): assert NEW
        def test_b(): assert double(3) == 6
    """
    )

    ran = pair.audit("--python", folder)

    assert ran.causes == {"test_a": "missing_name", "test_b": "assertion"}
    assert ran.exit_code == 0
