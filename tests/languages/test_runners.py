"""The audit of a change under each real test runner."""

import json

import psutil
import pytest

import truepass
from tests.support.runners import JUNIT4, POM, SHOPS, dependencies, environment, install_packages
from truepass.frameworks.command.suite import CommandSuite

CODE = {
    "fee": "if (n > 50) { return 0; }\n    return 5;",
    "points": "return n / 10;",
    "area": "return n * n + 4;",
}
TESTS = {"small": ("fee(10)", 5), "none": ("points(0)", 0), "square": ("area(3)", 13)}
FIX = {"fee": CODE["fee"].replace(">", ">=")}
EDGE = {"edge": ("fee(50)", 0)}


def short(name):
    return name.rpartition(".")[2].removeprefix("Test_")


def statuses(ran):
    return {short(part["name"]): part["status"] for part in ran.json["changes"]}


def by_test(ran, key):
    return {short(name): value for name, value in ran.by_test(key).items()}


@pytest.mark.parametrize("runner", ["gradle", "vitest", "mocha", "go"])
def test_each_part_of_a_change_gets_its_status(project, runner):
    shop = SHOPS[runner]
    shop.start(project, CODE, TESTS)
    edits = {"points": "return n / 20;", "area": "int square = n * n;\n    return square + 4;"}
    new, its_test = {"tax": "return n * 2;"}, {"doubles": ("tax(4)", 8)}
    project.write(shop.files(CODE | FIX | edits | new, TESTS | EDGE | its_test))
    before = project.snapshot()

    ran = shop.audit(project)

    found = {name: status for name, status in statuses(ran).items() if status != "inert"}
    assert found == {"fee": "proven", "points": "untested", "area": "preserved", "tax": "proven"}
    assert by_test(ran, "label") == dict.fromkeys(TESTS, "both_pass") | {
        "edge": "effective",
        "doubles": "effective",
    }
    causes = by_test(ran, "cause")
    assert (causes["edge"], causes["doubles"]) == ("assertion", "missing_name")
    assert "fee(50)" in by_test(ran, "statement")["edge"] or runner == "go"
    assert (ran.exit_code, ran.codes) == (3, {"UNTESTED"})
    assert project.snapshot() == before


@pytest.mark.parametrize("runner", ["maven", "gradle", "jest", "node"])
def test_a_fix_with_its_test_passes(project, runner):
    shop = SHOPS[runner]
    project.write({".mvn/maven.config": "-DforkCount=1"})
    shop.start(project, CODE, TESTS)
    project.write(shop.files(CODE | FIX, TESTS | EDGE))

    ran = shop.audit(project, env={"TMPDIR": str(project.root.parent)})

    assert (ran.exit_code, statuses(ran)) == (0, {"fee": "proven"})
    assert by_test(ran, "cause")["edge"] == "assertion"
    started = [each.info["cmdline"] or () for each in psutil.process_iter(["cmdline"])]
    assert not [words for words in started if str(project.root.parent) in " ".join(words)]


def test_maven_modules_with_junit_4_ignore_what_an_earlier_build_left(project):
    shop = SHOPS["maven"]
    modules = (
        "<packaging>pom</packaging><modules><module>core</module><module>app</module></modules>"
    )

    def files(functions, tests):
        code, test = shop.files(functions, tests).items()
        junit4 = test[1].replace("jupiter.api.Assertions", "Assert").replace("jupiter.api.", "")
        junit4 = junit4.replace("class ", "public class ").replace("void ", "public void ")
        return {f"core/{code[0]}": code[1], f"app/{test[0]}": junit4}

    poms = {
        "pom.xml": POM % ("all", modules, ""),
        "core/pom.xml": POM % ("core", "", ""),
        "app/pom.xml": POM % ("app", dependencies(JUNIT4, "shop:core:1"), ""),
    }
    project.commit(poms | {".gitignore": "target"} | files(CODE, TESTS))
    stale = '<testsuite><testcase name="old"><failure/></testcase></testsuite>'
    project.write({"app/target/surefire-reports/TEST-old.xml": stale})
    project.write(files(CODE | {"tax": "return n * 2;"}, TESTS | {"doubles": ("tax(4)", 8)}))

    ran = shop.audit(project)

    assert (ran.exit_code, statuses(ran)) == (0, {"tax": "proven"})
    assert ran.labels == dict.fromkeys(TESTS, "both_pass") | {"doubles": "effective"}
    assert ran.by_test("weak")["doubles"]


def test_kotlin(project):
    plugin = """<plugin><groupId>org.jetbrains.kotlin</groupId>
        <artifactId>kotlin-maven-plugin</artifactId><version>1.3.31</version><executions>
        <execution><goals><goal>compile</goal><goal>test-compile</goal></goals></execution>
        </executions></plugin>"""
    libraries = dependencies(JUNIT4, "org.jetbrains.kotlin:kotlin-stdlib:debian")
    code = "package shop\n\nfun fee(n: Int) = if (n %s 50) 0 else 5\n"
    tests = "package shop\n\nclass FeeTest {\n%s}\n"
    test = "  @org.junit.Test fun `%s`() {\n    org.junit.Assert.assertEquals(%d, fee(%d))\n  }\n"
    paths, small = (
        ("src/main/java/Fee.kt", "src/test/java/FeeTest.kt"),
        test % ("a small one", 5, 1),
    )
    project.commit(
        {
            "pom.xml": POM % ("shop", libraries, plugin),
            paths[0]: code % ">",
            paths[1]: tests % small,
        }
    )
    project.write({paths[0]: code % ">=", paths[1]: tests % (small + test % ("the edge", 0, 50))})

    ran = SHOPS["maven"].audit(project)

    assert (ran.exit_code, statuses(ran)) == (0, {"fee": "proven"})
    assert ran.labels == {"a small one": "both_pass", "the edge": "effective"}


@pytest.mark.parametrize(
    ("runner", "bug", "cause"),
    [
        ("go", "if (n == 50) { return 1 / (n - 50); }", "exception"),
        ("go", "for n == 50 { }", "timeout"),
        ("mocha", "while (n == 50) { }", "timeout"),
        ("mocha", "if (n == 50) { process.abort(); }", "crash"),
    ],
)
def test_a_test_that_ends_the_run_hides_no_other(project, runner, bug, cause):
    shop = SHOPS[runner]
    shop.start(project, CODE | {"fee": f"{bug}\n    {FIX['fee']}"}, TESTS)
    project.write(shop.files(CODE | FIX, EDGE | TESTS))

    ran = shop.audit(project, "--timeout", "2")

    assert by_test(ran, "label") == dict.fromkeys(TESTS, "both_pass") | {"edge": "effective"}
    assert (ran.exit_code, by_test(ran, "cause")["edge"]) == (0, cause)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('; got != 8 {\n\t\tt.Errorf("got %d", got)', "; got != 8 {\n\t\t_ = got"),
        ("got != 8", "got < 0"),
    ],
)
def test_a_test_that_does_not_compile_on_the_base_proves_nothing_by_that(project, old, new):
    shop = SHOPS["go"]
    shop.start(project, CODE, TESTS)
    files = shop.files(CODE | {"tax": "return n * 2;"}, TESTS | {"doubles": ("tax(4)", 8)})
    project.write(files | {shop.test_path: files[shop.test_path].replace(old, new)})

    ran = shop.audit(project)

    assert (ran.exit_code, statuses(ran)) == (1, {"tax": "untested"})


def test_a_test_that_reads_the_source_proves_nothing(project):
    shop = SHOPS["go"]
    shop.start(project, CODE, TESTS)
    reads = """
        package shop
        import ("os"; "strings"; "testing")
        func TestText(t *testing.T) {
            text, _ := os.ReadFile("shop.go")
            if !strings.Contains(string(text), ">= 50") { t.Fail() }
        }
    """
    project.write(shop.files(CODE | FIX, TESTS) | {"text_test.go": reads})

    assert statuses(shop.audit(project)) == {"fee": "untested"}


BROKEN = CODE | {"fee": CODE["fee"].replace("5;", "6;")}
RENAMED = {name.replace("fee", "charge"): body for name, body in CODE.items()}
OTHERS = {name: TESTS[name] for name in ("none", "square")}


@pytest.mark.parametrize(
    ("code", "tests", "how", "finding"),
    [
        (BROKEN, OTHERS, "deleted", "SILENCED"),
        (BROKEN, TESTS | {"small": ("fee(10)", 6)}, "rewritten", "REWRITTEN"),
        (CODE, OTHERS, "removed", "LOST_GUARD"),
        (RENAMED, TESTS | {"small": ("charge(10)", 5)}, None, "ADAPTED"),
    ],
)
def test_a_weakened_test_is_found(project, code, tests, how, finding):
    shop = SHOPS["go"]
    shop.start(project, CODE, TESTS)
    project.write(shop.files(code, tests))

    ran = shop.audit(project)

    weakened = [(test["id"], test["how"]) for test in ran.json["weakened"]]
    assert weakened == [("shop_test.go::Test_small", how)] * bool(how)
    assert (finding in ran.codes, ran.exit_code == 0) == (True, finding == "ADAPTED")


@pytest.mark.parametrize(
    ("settings", "how"),
    [
        ({"vitest.config.js": "export default { test: { include: ['other.*'] } };"}, "deselected"),
        ({"package.json": '{"scripts": {"test": "vitest -t runs"}}'}, "skipped"),
    ],
)
def test_a_test_that_the_settings_switch_off_is_found(project, settings, how):
    shop = SHOPS["vitest"]
    other = 'import { it } from "vitest";\nit("runs", () => {});\n'
    project.write({"other.test.ts": other})
    shop.start(project, CODE, TESTS)
    project.write(shop.files(BROKEN, TESTS) | settings)

    ran = shop.audit(project)

    found = {test["id"]: test["how"] for test in ran.json["weakened"]}
    assert (ran.exit_code, found["src/shop.test.ts::shop::small"]) == (1, how)


@pytest.mark.parametrize("runner", ["go", "vitest"])
def test_a_module_can_be_added_and_removed_with_its_tests(project, runner):
    shop = SHOPS[runner]
    shop.start(project, CODE, TESTS)
    files = shop.files({"Tax": "return n * 2;"}, {"doubles": ("Tax(4)", 8)})
    new = {f"more/{path}": text for path, text in files.items()}
    if runner == "go":
        outside = 'package shop_test\nimport . "example.invalid/shop/more"'
        new["more/shop_test.go"] = new["more/shop_test.go"].replace("package shop", outside)
    project.write(new)
    added = shop.audit(project)
    project.commit({})
    project.write(dict.fromkeys(new))

    removed = shop.audit(project)

    assert (added.exit_code, statuses(added)) == (0, {"Tax": "proven"})
    assert (removed.exit_code, statuses(removed)) == (0, {"Tax": "inert"})


def test_a_folder_of_scripts_is_outside_unless_the_code_imports_it(project):
    shop = SHOPS["mocha"]
    script = "exports.rate = () => %d;\n"
    project.write({"scripts/rate.js": script % 1, "examples/rate.js": script % 1})
    project.write({"lib/uses.js": 'require("../scripts/rate");'})
    shop.start(project, CODE, TESTS)
    project.write({"scripts/rate.js": script % 2, "examples/rate.js": script % 2})

    found = {part["path"]: part["status"] for part in shop.audit(project).json["changes"]}

    assert found == {"scripts/rate.js": "untested", "examples/rate.js": "outside"}


def test_a_broken_package_that_has_no_tests_is_no_pass(project):
    shop = SHOPS["go"]
    shop.start(project, CODE, TESTS)
    project.write(shop.files(CODE | FIX, TESTS | EDGE))
    project.commit({"cmd/main.go": "package main\nfunc main() { absent() }\n"})
    project.write({"README.md": "A shop."})

    assert "BROKEN_BY_FIX" in shop.audit(project).codes


def test_a_dependency_that_only_a_package_without_tests_lacks_is_no_pass(project):
    shop = SHOPS["go"]
    needs = {"go.mod": "module example.invalid/shop\ngo 1.21\nrequire example.invalid/a v1.0.0"}
    project.commit(needs | shop.files(CODE, TESTS))
    project.commit({"cmd/main.go": 'package main\nimport _ "example.invalid/a"\nfunc main() {}\n'})
    project.write({"README.md": "A shop."})

    assert shop.audit(project).exit_code == 3


def test_every_step_of_the_test_script_counts(project):
    shop = SHOPS["vitest"]
    shop.start(project, CODE, TESTS)
    scripts = {"test": "npm run lint && vitest", "lint": "echo 'Error: a; b'; false"}
    project.write({"package.json": json.dumps({"scripts": scripts})})

    ran = shop.audit(project)

    [failed] = ran.json["findings"]
    assert (failed["code"], len(ran.json["alsoPassed"])) == ("RUNNER_FAILED", len(TESTS))
    assert failed["details"][0].endswith("Error: a; b")


def test_parts_whose_tests_do_not_overlap_are_undone_in_one_run(project, monkeypatch):
    shop, run, edited = SHOPS["go"], CommandSuite.run, []

    def twice(functions, tests):
        files = shop.files(functions, tests)
        return files | {f"more/{path}": text for path, text in files.items()}

    def counting(suite, selection, *rest):
        edited.extend([sorted(selection.edit)] * bool(selection.edit))
        return run(suite, selection, *rest)

    project.commit(shop.settings | twice(CODE, TESTS))
    project.write(twice(CODE | FIX, TESTS | EDGE))
    monkeypatch.setattr(CommandSuite, "run", counting)
    for name, value in environment().items():
        monkeypatch.setenv(name, value)

    parts = truepass.audit(cwd=project.root).changes

    assert [(each.status, each.tests) for each in parts] == [
        ("proven", ("more/shop_test.go::Test_edge",)),
        ("proven", ("shop_test.go::Test_edge",)),
    ]
    assert edited == [["more/shop.go", "shop.go"]]


def test_code_that_does_not_compile_fails(project):
    shop = SHOPS["go"]
    shop.start(project, CODE, TESTS)
    project.write(shop.files(CODE | {"fee": "return rate;"}, TESTS))

    ran = shop.audit(project)

    [broken] = [each for each in ran.json["findings"] if each["code"] == "BROKEN_BY_FIX"]
    assert (ran.exit_code, broken["path"], broken["line"]) == (1, "shop.go", 4)


@pytest.mark.parametrize(
    ("runner", "files", "way_out"),
    [
        ("maven", {"pom.xml": POM % ("shop", dependencies("shop:absent:1"), "")}, "`mvn test`"),
        (
            "go",
            {
                "go.mod": "module example.invalid/shop\ngo 1.21\nrequire example.invalid/a v1.0.0",
                "uses.go": 'package shop\nimport _ "example.invalid/a"',
            },
            "`go mod download`",
        ),
        ("vitest", {"pnpm-lock.yaml": ""}, "`pnpm install`"),
    ],
)
def test_a_dependency_that_is_not_cached_is_inconclusive(project, runner, files, way_out):
    shop = SHOPS[runner]
    project.commit(shop.settings | files | shop.files(CODE, TESTS))
    project.write(shop.files(CODE | FIX, TESTS | EDGE))

    ran = shop.audit(project)

    assert ran.exit_code == 3
    assert any(way_out in (each.get("hint") or "") for each in ran.json["findings"])


def test_a_command_that_writes_no_report_is_no_pass(project):
    shop = SHOPS["mocha"]
    old = '<testsuite><testcase classname="shop" name="small"/></testsuite>'
    project.commit(shop.files(CODE, TESTS) | {"report.xml": old})
    project.write({"README.md": "A shop."})

    ran = shop.audit(project, "--test-command", "true")

    assert (ran.exit_code, ran.json["alsoPassed"]) == (3, [])


SERVICE = {
    "api/pyproject.toml": "",
    "api/price.py": "def price(n):\n    return n + 2\n",
    "api/test_price.py": "from price import price\n\ndef test_two():\n    assert price(2) == 4\n",
}
SERVICE_FIX = {
    "api/price.py": "def price(n):\n    return n * 2\n",
    "api/test_price.py": SERVICE["api/test_price.py"]
    + "\ndef test_three():\n    assert price(3) == 6\n",
}


def front_end(functions, tests):
    """A workspace whose tests reach the code through the link in node_modules."""
    (_, code), (_, test) = SHOPS["vitest"].files(functions, tests).items()
    return {
        ".gitignore": "node_modules",
        "web/package.json": json.dumps({"workspaces": ["shop", "app"]}),
        "web/shop/package.json": json.dumps({"name": "shop", "main": "index.ts"}),
        "web/shop/index.ts": code,
        "web/app/package.json": json.dumps(
            {"scripts": {"test": "npm run unit", "unit": "vitest run"}}
        ),
        "web/app/shop.test.ts": test.replace("./shop", "shop"),
    }


def test_a_python_service_and_its_front_end_get_one_verdict(project):
    project.commit(SERVICE | front_end(CODE, TESTS))
    install_packages(project.root / "web")
    (project.root / "web/node_modules/shop").symlink_to("../shop")
    project.write(SERVICE_FIX | front_end(CODE | FIX, TESTS | EDGE))

    ran = SHOPS["vitest"].audit(project)

    assert (ran.exit_code, statuses(ran)) == (0, {"price": "proven", "fee": "proven"})
    assert ran.labels["test_three"] == ran.labels["edge"] == "effective"


def test_a_front_end_that_is_not_installed_stops_only_its_own_changes(project):
    project.commit(SERVICE | front_end(CODE, TESTS))
    project.write(SERVICE_FIX)
    untouched = SHOPS["vitest"].audit(project)
    project.write(front_end(CODE | FIX, TESTS | EDGE))

    touched = SHOPS["vitest"].audit(project)

    assert (untouched.exit_code, touched.exit_code) == (0, 3)
    assert "PROJECT_NOT_RUN" in untouched.codes


@pytest.mark.parametrize(
    ("runner", "command", "said"),
    [
        ("maven", ["mutate"], "use PIT"),
        ("vitest", ["mutate", "src"], "use Stryker"),
        ("go", ["doubt"], "doubt is for Python alone"),
        ("go", ["generate", "--buggy", "shop.go", "--name", "fee"], "shop.go is Go"),
    ],
)
def test_the_commands_for_python_say_so(project, runner, command, said):
    project.commit(SHOPS[runner].settings | SHOPS[runner].files(CODE, TESTS))

    assert said in project.run(*command).error
