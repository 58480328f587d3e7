"""One small shop in each language, with the real tool that builds and tests it."""

import json
import os
import re
from dataclasses import dataclass

from tests.support.services import TOOLS, require

POM = """
    <project>
      <modelVersion>4.0.0</modelVersion>
      <groupId>shop</groupId><artifactId>%s</artifactId><version>1</version>
      <properties>
        <maven.compiler.source>17</maven.compiler.source>
        <maven.compiler.target>17</maven.compiler.target>
        <!-- Debian's Surefire idles for ten seconds after a forked run. -->
        <forkCount>0</forkCount>
        <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
      </properties>
      %s
      <build><plugins>
        %s
        <plugin><artifactId>maven-resources-plugin</artifactId><version>2.6</version></plugin>
        <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.10.1</version></plugin>
        <plugin><artifactId>maven-surefire-plugin</artifactId><version>2.22.3</version></plugin>
      </plugins></build>
    </project>
"""
GRADLE = """
    plugins { id 'java' }
    dependencies {
        testImplementation fileTree('/usr/share/java') {
            include 'junit-jupiter-api.jar', 'junit-jupiter-engine.jar', 'junit-jupiter-params.jar'
            include 'junit-platform-commons.jar', 'junit-platform-engine.jar', 'opentest4j.jar'
            include 'junit-platform-launcher.jar', 'apiguardian-api.jar', 'univocity-parsers.jar'
        }
    }
    test { useJUnitPlatform() }
"""


def dependencies(*coordinates):
    entry = "<groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>"
    entries = (f"<dependency>{entry.format(*each.split(':'))}</dependency>" for each in coordinates)
    return f"<dependencies>{''.join(entries)}</dependencies>"


JUNIT5, JUNIT4 = "org.junit.jupiter:junit-jupiter-engine:debian", "junit:junit:4.13.2"


def environment():
    require((TOOLS / "node/node_modules").exists(), "other languages' runners are not installed")
    search = [str(TOOLS / "go/bin"), *os.get_exec_path(), str(TOOLS / "gradle/bin")]
    return {
        "PATH": os.pathsep.join(search),
        "MAVEN_OPTS": f"-Dmaven.repo.local={TOOLS / 'm2'}",
        "GOCACHE": str(TOOLS / "go-build"),
        "CGO_ENABLED": "0",
    }


def install_packages(folder):
    environment()
    (folder / "node_modules").mkdir(parents=True)
    for entry in (TOOLS / "node/node_modules").iterdir():
        (folder / "node_modules" / entry.name).symlink_to(entry)


@dataclass
class Shop:
    """Its functions take and return whole numbers. Their bodies are written as in Java."""

    settings: dict
    code_path: str
    code: str
    function: str
    test_path: str
    tests: str
    test: str
    flags: tuple = ()

    def files(self, functions, tests):
        """`tests` gives each name a call and its expected result."""
        is_go, is_java = self.code_path.endswith(".go"), self.code_path.endswith(".java")
        declare = r"\1 :=" if is_go else r"int \1 =" if is_java else r"let \1 ="
        bodies = {n: re.sub(r"int (\w+) =", declare, body) for n, body in functions.items()}
        code = "".join(self.function % (name, body) for name, body in bodies.items())
        cases = "".join(self.test % {"name": n, "call": c, "is": v} for n, (c, v) in tests.items())
        used = ", ".join(sorted({call.partition("(")[0] for call, _ in tests.values()}))
        return {
            self.code_path: (self.code % code).replace("NAMES", ", ".join(functions)),
            self.test_path: (self.tests % cases).replace("NAMES", used),
        }

    def start(self, project, functions, tests):
        ignored = {".gitignore": "node_modules\ntarget\nbuild\n.gradle\n"}
        project.commit(self.settings | ignored | self.files(functions, tests))
        if "package.json" in self.settings:
            install_packages(project.root)

    def audit(self, project, *flags, env=None):
        return project.run("audit", "--json", *self.flags, *flags, env=environment() | (env or {}))


def _java(settings):
    return Shop(
        settings,
        "src/main/java/shop/Shop.java",
        "package shop;\n\npublic class Shop {\n%s}\n",
        "  public static int %s(int n) {\n    %s\n  }\n",
        "src/test/java/shop/ShopTest.java",
        "package shop;\n\nimport static org.junit.jupiter.api.Assertions.*;\n"
        "import org.junit.jupiter.api.Test;\n\nclass ShopTest {\n%s}\n",
        "  @Test\n  void %(name)s() {\n    assertEquals(%(is)s, Shop.%(call)s);\n  }\n",
    )


def _typescript(script, header, **more):
    return Shop(
        {"package.json": json.dumps({"scripts": {"test": script}, **more})},
        "src/shop.ts",
        "%s",
        "export function %s(n: number): number {\n  %s\n}\n",
        "src/shop.test.ts",
        header + 'import { NAMES } from "./shop";\n\ndescribe("shop", () => {\n%s});\n',
        '  it("%(name)s", () => {\n    expect(%(call)s).toBe(%(is)s);\n  });\n',
    )


def _commonjs(command, header=""):
    return Shop(
        {"package.json": "{}"},
        "lib/shop.js",
        "%smodule.exports = { NAMES };\n",
        "function %s(n) {\n  %s\n}\n",
        "test/shop.js",
        header + 'const assert = require("assert");\nconst { NAMES } = require("../lib/shop");\n'
        '\ndescribe("shop", () => {\n%s});\n',
        '  it("%(name)s", () => {\n    assert.strictEqual(%(call)s, %(is)s);\n  });\n',
        ("--test-command", command),
    )


SHOPS = {
    "maven": _java({"pom.xml": POM % ("shop", dependencies(JUNIT5), "")}),
    "gradle": _java({"build.gradle": GRADLE, "settings.gradle": "rootProject.name = 'shop'"}),
    "vitest": _typescript("vitest", 'import { describe, expect, it } from "vitest";\n'),
    "jest": _typescript("jest", "", jest={"preset": "ts-jest"}),
    "mocha": _commonjs("mocha --reporter xunit --reporter-option output=report.xml"),
    "node": _commonjs(
        "node --test --test-reporter=junit", 'const { describe, it } = require("node:test");\n'
    ),
    "go": Shop(
        {"go.mod": "module example.invalid/shop\n\ngo 1.21\n"},
        "shop.go",
        "package shop\n\n%s",
        "func %s(n int) int {\n\t%s\n}\n",
        "shop_test.go",
        'package shop\n\nimport "testing"\n\n%s',
        "func Test_%(name)s(t *testing.T) {\n\tif got := %(call)s; got != %(is)s {\n"
        '\t\tt.Errorf("got %%d", got)\n\t}\n}\n',
    ),
}
