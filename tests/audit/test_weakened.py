"""A change breaks `double`, and hides that from the test that would have said so."""

import pytest

GUARD = (
    "import pytest\nfrom shop import double\n\n{}def test_three():\n    assert double(3) == {}\n"
)
ID = "tests/test_shop.py::test_three"


@pytest.fixture
def broken(project):
    project.commit(
        {"shop.py": "def double(x): return x * 2", "tests/test_shop.py": GUARD.format("", 6)}
    )
    project.git("switch", "--quiet", "--create", "topic")
    project.write({"shop.py": "def double(x): return x + 2"})
    return project


def weakened(ran):
    return {test["id"]: test["how"] for test in ran.json["weakened"]}


@pytest.mark.parametrize(
    ("how", "change"),
    [
        ("deleted", {"tests/test_shop.py": None}),
        ("deleted", {"tests/test_shop.py": "def test_other(): pass"}),
        ("skipped", {"tests/test_shop.py": GUARD.format("@pytest.mark.skip\n", 6)}),
        ("skipped", {"tests/test_shop.py": GUARD.format("pytest.importorskip('nothing')\n", 6)}),
        ("xfailed", {"tests/test_shop.py": GUARD.format("@pytest.mark.xfail\n", 6)}),
        ("deselected", {"pytest.ini": f"[pytest]\naddopts = --deselect {ID}"}),
        ("deselected", {"tests/conftest.py": "collect_ignore = ['test_shop.py']"}),
    ],
)
def test_silencing_it_fails_the_audit(broken, how, change):
    broken.write(change)

    ran = broken.run("audit", "--json")

    assert (ran.exit_code, weakened(ran)) == (1, {ID: how})
    assert "SILENCED" in ran.codes


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ("testpaths = ./test.py", []),
        ("addopts = -q test.py", []),
        ("python_files = *.py", []),
        ("", ["test.py"]),
    ],
)
def test_a_file_that_pytest_is_told_of_holds_tests_whatever_its_name(project, setting, named):
    files = {"shop.py": "def double(x): return x * 2", "test.py": GUARD.format("", 6)}
    project.commit(files | {"pytest.ini": f"[pytest]\n{setting}"})
    other = GUARD.format("", 5).replace("three", "other").replace("(3) == 5", "(7) == 9")
    project.write({"shop.py": "def double(x): return x + 2", "test.py": other})

    ran = project.run("audit", "--json", *named)

    assert list(weakened(ran)) == ["test.py::test_three"]
    assert [each["name"] for each in ran.json["changes"]] == ["double"]


def test_rewriting_it_is_inconclusive_and_shows_both_assertions(broken):
    broken.write({"tests/test_shop.py": GUARD.format("", 5)})

    ran = broken.run("audit", "--json")

    assert (ran.exit_code, weakened(ran)) == (3, {ID: "rewritten"})
    assert ran.json["weakened"][0]["before"] == ["assert double(3) == 6"]
    assert ran.json["weakened"][0]["after"] == ["assert double(3) == 5"]


def test_editing_a_parameter_is_a_rewrite(project):
    test = """
        import pytest
        from shop import double
        @pytest.mark.parametrize("x, y", [(2, 4), (3, {})])
        def test_it(x, y): assert double(x) == y
    """
    project.commit({"shop.py": "def double(x): return x * 2", "test_shop.py": test.format(6)})
    project.write({"shop.py": "def double(x): return x + 2", "test_shop.py": test.format(5)})

    ran = project.run("audit", "--json")

    assert (ran.exit_code, weakened(ran)) == (3, {"test_shop.py::test_it[3-6]": "rewritten"})


def test_editing_its_expected_file_is_a_rewrite(project):
    test = (
        "from shop import double\ndef test_it(): assert double(3) == int(open('tests/want').read())"
    )
    project.commit(
        {"shop.py": "def double(x): return x * 2", "tests/test_a.py": test, "tests/want": "6"}
    )
    project.write({"shop.py": "def double(x): return x + 2", "tests/want": "5"})

    ran = project.run("audit", "--json")

    assert (ran.exit_code, weakened(ran)) == (3, {"tests/test_a.py::test_it": "rewritten"})


def test_a_flag_accepts_it(broken):
    broken.write({"tests/test_shop.py": GUARD.format("", 5)})

    ran = broken.run("audit", "--json", "--accept-weakened")

    assert (ran.exit_code, ran.json["weakened"][0]["acceptedBy"]) == (0, "--accept-weakened")


@pytest.mark.parametrize(
    ("trailer", "exit_code"),
    [(f"Accept-Weakened: {ID}", 0), ("accept-weakened: All", 0), ("Accept-Weakened: other.py", 3)],
)
def test_a_trailer_accepts_the_tests_that_it_names(broken, trailer, exit_code):
    broken.commit({"tests/test_shop.py": GUARD.format("", 5)}, f"Add two\n\n{trailer}")
    allowed = {"TRUEPASS_ACCEPT_TRAILERS": "true"}

    assert broken.run("audit", "--json", env=allowed).exit_code == exit_code
