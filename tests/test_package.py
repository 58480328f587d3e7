"""The package as users get it."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import truepass
from tests.support.project import Ran
from tests.support.services import ROOT


@pytest.mark.slow
def test_the_demo_computes_its_labels_from_an_installed_wheel(tmp_path):
    uv = Path(sys.executable).with_name("uv")
    subprocess.run([uv, "build", "-q", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    subprocess.run([uv, "venv", "-q", f"--python={sys.executable}"], cwd=tmp_path, check=True)
    install = [uv, "pip", "install", "-q", "--python=.venv", *tmp_path.glob("*.whl")]
    subprocess.run(install, cwd=tmp_path, check=True)

    done = subprocess.run(
        [tmp_path / ".venv/bin/truepass", "demo", "--json"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )

    ran = Ran(done.returncode, done.stdout, done.stderr)
    assert ran.exit_code == 0, ran
    assert {label: n for label, n in ran.json["counts"].items() if n} == {
        "misguided": 3,
        "both_pass": 4,
        "both_fail": 3,
    }
    assert next(tmp_path.glob(".venv/lib/*/site-packages/truepass/py.typed"), None)


def test_help_imports_nothing_but_click():
    script = """if True:
        import sys
        before = set(sys.modules)
        from truepass.cli import truepass
        truepass.main(["--help"], standalone_mode=False)
        print(*{name.partition(".")[0] for name in set(sys.modules) - before}, file=sys.stderr)
    """

    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )

    assert set(done.stderr.split()) - sys.stdlib_module_names == {"click", "truepass"}


def test_audit_can_be_called_from_python(project):
    project.write(
        {"a.py": "N = 1", "b.py": "N = 2", "test_n.py": "import a\ndef test_n(): assert a.N == 2"}
    )

    result = truepass.audit(
        "test_n.py", buggy="a.py", fixed=project.root / "b.py", cwd=project.root
    )

    assert (result.verdict, result.counts["effective"]) == ("pass", 1)
    assert (result.tests[0].id, result.tests[0].cause) == ("test_n.py::test_n", "assertion")
    with pytest.raises(truepass.TruepassError, match="identical"):
        truepass.audit(buggy="a.py", fixed="a.py", cwd=project.root)


def test_no_pattern_repeats_a_group_possessively():
    """Python before 3.11.5, which Debian 12 ships, gets those wrong. Write an atomic group."""
    possessive = re.compile(r"(?<!\\)\)([*+?]|\{[\d,]+\})\+")

    found = [
        path for path in ROOT.glob("src/**/*.py") if possessive.search(path.read_text("utf-8"))
    ]

    assert found == []


@pytest.mark.parametrize("words", [["audit", "--bugy=a"], ["mutate", "--jobs=0"], ["adit"]])
def test_wrong_usage_is_reported_like_any_other_error(project, words):
    ran = project.run(*words, "--json")

    assert "--help" in ran.error
    assert ran.json["error"] in ran.error
