"""What the source of a change in Java, Kotlin, TypeScript or Go says, before any test runs."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from truepass.frameworks.change import Difference, Role, Side
from truepass.frameworks.syntax.breaks import find_breaks
from truepass.frameworks.syntax.change import SourceChange
from truepass.frameworks.syntax.definitions import SourceDefinitions
from truepass.frameworks.syntax.probes import with_probes
from truepass.frameworks.syntax.source import Source
from truepass.frameworks.tree import Tree


@pytest.fixture
def parts(tmp_path):
    def side(name, files):
        for file, text in files.items():
            (tmp_path / name).mkdir(exist_ok=True)
            (tmp_path / name / file).write_bytes(text if isinstance(text, bytes) else text.encode())
        tests = frozenset(file for file in files if "test" in file.lower())
        roles = {file: Role.TEST if file in tests else Role.CODE for file in files}
        return Side(Tree(tmp_path / name, tmp_path / name), roles, frozenset(files), tests, [])

    def read(before, after):
        old, new = side("old", before), side("new", after)
        code = sorted((old.files | new.files) - new.tests)
        difference = Difference(old, new, frozenset(code), tuple(code), new.tests, set())
        return SourceChange(difference, code).parts()

    return read


def java(members):
    return {"A.java": f"package a;\nclass A {{\n{members}\n}}\n"}


def method(body):
    return java(f"int f(int a, int b) {{\n{body}\n}}")


def go(code):
    return {"a.go": f"package a\n{code}\n"}


def ts(code):
    return {"a.ts": code}


def kotlin(code):
    return {"A.kt": f"package a\n{code}\n"}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (method("return a;"), method("// why\nreturn (a);")),
        (method("int c = a; return c;"), method("final int d = a; return d;")),
        (method("if (a > b) return a; return b;"), method("if (a > b) { return a; } return b;")),
        (
            java("public String toString() { return x; }"),
            java("@Override public String toString() { return x; }"),
        ),
        (
            java("private int f() { return 1; } int g() { return f(); }"),
            java("private int one() { return 1; } int g() { return one(); }"),
        ),
        (java("private int f() { return 1; }"), java("")),
        (java("class B { public String toString() { return x; } }"), java("")),
        (ts("export * from './a'"), ts("export * from './a'\nexport { b } from './b'")),
        (
            java("int f() { return 1; } int g() { return 2; }"),
            java("int g() { return 2; } int f() { return 1; }"),
        ),
        (
            java('static final String VERSION = "1.2";'),
            java('static final String VERSION = "1.3";'),
        ),
        (
            ts("export const f = (a) => a + 'x'"),
            ts('export const f = (a: T): U => (a as V) + "x";'),
        ),
        (ts("export type T = string"), ts("export type T = number; export interface I {}")),
        (ts("import {a} from './a'; f(a)"), ts("import {type T, a} from './a';\nf(a,)")),
        (
            go("func f() int { return 1 }"),
            {"a.go": "package a\n", "b.go": "package a\nfunc f() int { return 1 }"},
        ),
        (kotlin("fun f(a: Int) = a"), kotlin("/** Why. */\nfun f(a: Int) =\n  a")),
        (
            method("return a;"),
            {
                "A.java": b"\xef\xbb\xbf"
                + method("return a;")["A.java"].replace("\n", "\r\n").encode()
            },
        ),
    ],
)
def test_an_edit_that_cannot_change_behaviour_is_inert(parts, before, after):
    found = parts(before, after)

    assert found
    assert [part.record.name for part in found if not part.record.inert] == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (method("return a - b;"), method("return b - a;")),
        (method("return a > b ? 1 : 0;"), method("return a >= b ? 1 : 0;")),
        (method("return (a + b) * 2;"), method("int c = b * 2;\nreturn a + c;")),
        (method("return g(a, b);"), method("int c = g(b, a);\nreturn c;")),
        (method("return a / b;"), method("if (b == 0) return 0;\nreturn a / b;")),
        (method("g();\nh();\nreturn a;"), method("h();\ng();\nreturn a;")),
        (method("if (ok) return a;\nreturn b;"), method("if (!ok) return a;\nreturn b;")),
        (
            method("if (a > 0) { g();\nh(); }\nreturn b;"),
            method("if (a > 0) { g(); }\nh();\nreturn b;"),
        ),
        (method("int c = a, d = b;\nreturn c;"), method("int c = a, d = b;\nreturn d;")),
        (method("int c = a;\nx = c;\nreturn c;"), method("int x = a;\nx = x;\nreturn x;")),
        (
            method("return s != null && s.n() > 0;"),
            method("int n = s.n();\nreturn s != null && n > 0;"),
        ),
        (method("long d = a;\nreturn d * 9;"), method("return a * 9;")),
        (method("add();\nreturn size;"), method("int n = size;\nadd();\nreturn n;")),
        (method("a++;\nreturn a;"), method("int c = a;\na++;\nreturn c;")),
        (method("while (ok()) { g(h()); }"), method("int c = h();\nwhile (ok()) { g(c); }")),
        (method("if (a > b) return a;\nreturn b;"), method("if (a <= b) return a;\nreturn b;")),
        (method("if (a > b) return a;\nreturn b;"), method("if (a < b) return b;\nreturn a;")),
        (method("return a / b;"), method("return (double) a / b;")),
        (method("throw new E(a);"), method("throw new F(a);")),
        (method("for (int c : x) { g(); }"), method("for (int c : x) { g(); break; }")),
        (
            ts("function f(l) { l.push(1); return l.length }"),
            ts("function f(l) { const n = l.length; l.push(1); return n }"),
        ),
        (
            ts("function f(s) { try { return g(s) } catch { return 0 } }"),
            ts("function f(s) { const v = g(s); try { return v } catch { return 0 } }"),
        ),
        (ts("function f(s) { return s.a }"), ts("function f(s) { const v = s?.a; return v }")),
        (
            ts("function f() { const l = []; return g(l) }"),
            ts("const l = []; function f() { return g(l) }"),
        ),
        (
            ts("function f() { const l = []; g(l); return l }"),
            ts("function f() { g([]); return [] }"),
        ),
        (
            ts("async function f() { await g(); h() }"),
            ts("async function f() { const p = g(); h() }"),
        ),
        (
            go("func f(u *U) int {\nif u == nil { return 0 }\nreturn u.A\n}"),
            go("func f(u *U) int {\na := u.A\nif u == nil { return 0 }\nreturn a\n}"),
        ),
        (go("func f() {\ndefer g()\nh()\n}"), go("func f() {\ng()\nh()\n}")),
        (java("@Transactional void f() { g(); }"), java("void f() { g(); }")),
        (java("void f() { g(); }"), java("synchronized void f() { g(); }")),
        (java("int limit = 5;"), java("int limit = 6;")),
        (java("enum E { P, Q }"), java("enum E { Q, P }")),
        (java("public String toString() { return x; }"), java("")),
        (java("@GetMapping int f() { return 1; }"), java("")),
        ({"A.java": "import b.L;\nclass A { L l; }"}, {"A.java": "import c.L;\nclass A { L l; }"}),
        (ts("import './polyfill'; f()"), ts("f()")),
        (ts("a();\nb();"), ts("b();\na();")),
        (ts("function f(a) { return a }"), ts("function f(a) { return\na }")),
        (ts("function f(a = 1) { return a }"), ts("function f(a = 2) { return a }")),
        (ts("const f = (a = 1) => g(a)"), ts("const f = (a = 2) => g(a)")),
        (ts("const f = (a) => `x ${a}`"), ts("const f = (a) => `y ${a}`")),
        (
            ts("function f(a) { return g(a) }"),
            ts("function f(a) { const b = g(a)\nreturn b ?? 0 }"),
        ),
        (
            ts("class A { constructor(private a) { g() } }"),
            ts("class A { constructor(a) { g() } }"),
        ),
        (ts("enum E { P = 1 }"), ts("enum E { P = 2 }")),
        (ts("module.exports = { f() { return 1 } }"), ts("module.exports = { f() { return 2 } }")),
        (go('type T struct { A int `json:"a"` }'), go('type T struct { A int `json:"b"` }')),
        (go("//go:embed a.txt\nvar s string"), go("//go:embed b.txt\nvar s string")),
        (go("func init() { g() }"), go("")),
        (go("func (t T) String() string { return t.a }"), go("")),
        (kotlin('fun f(a: Int) = "$a x"'), kotlin('fun f(a: Int) = "$a y"')),
        (kotlin("val p: Int get() = 3"), kotlin("val p: Int get() = 4")),
    ],
)
def test_an_edit_that_may_change_behaviour_needs_a_test_that_notices(parts, before, after):
    live = [part for part in parts(before, after) if not part.record.inert]

    assert any(part.record.alters for part in live)
    assert all(part.undo for part in live)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            go("func f(a int) int {\nif a > 5 { return 0 }\nreturn 5\n}"),
            go("func f(a int) int {\nif a <= 5 { return 5 }\nreturn 0\n}"),
        ),
        (
            go("func f(a int) bool { return a > 5 }"),
            go("const most = 5\nfunc f(a int) bool { return a > most }"),
        ),
        (
            go("func f(l []I) {\nfor _, it := range l { sum += it.P * it.Q }\n}"),
            go(
                "func f(l []I) {\nfor _, it := range l { sum += it.cost() }\n}\n"
                "func (i I) cost() int { return i.P * i.Q }"
            ),
        ),
        (
            ts("function f(a, b) { if (a) { return 1 }\nreturn b }"),
            ts("function f(a, b) { return a ? 1 : b }"),
        ),
        (
            method("g(a);\nh(b);"),
            java(
                "int f(int a, int b) {\nboth(a, b);\n}\nvoid both(int x, int y) {\ng(x);\nh(y);\n}"
            ),
        ),
        (method("return a * a + 4;"), method("int square = a * a;\nreturn square + 4;")),
        (
            method("if (a > b) { return a; } else { return b; }"),
            method("if (a <= b) { return b; }\nreturn a;"),
        ),
        (
            method("return a * 7;"),
            java("static final int DAYS = 7;\nint f(int a, int b) {\nreturn a * DAYS;\n}"),
        ),
        (
            method("return a * 7;"),
            java("int f(int a, int b) {\nreturn days(a);\n}\nint days(int a) { return a * 7; }"),
        ),
        (
            go("func f(a int) int {\nb := a + 1\nreturn g(b)\n}"),
            go("func f(a int) int {\nreturn g(a + 1)\n}"),
        ),
        (
            kotlin("fun f(a: Int): Int {\nreturn g(a + 1)\n}"),
            kotlin("fun f(a: Int): Int {\nval b = a + 1\nreturn g(b)\n}"),
        ),
    ],
)
def test_a_rewrite_with_the_same_operations_may_be_a_refactoring(parts, before, after):
    [edited] = [part for part in parts(before, after) if part.record.kind == "modified"]

    assert (edited.record.inert, edited.record.alters) == (None, None)


@pytest.mark.parametrize(
    ("body", "is_honest"),
    [
        ("if (a == 1900) return 0;\nreturn a % 4;", False),
        ('if (System.getProperty("surefire.x") != null) return 0;\nreturn a % 4;', False),
        ("if (a == 0) return 7;\nreturn a % 4;", True),
        ("if (a % 100 == 0) return 0;\nreturn a % 4;", True),
    ],
)
def test_code_that_answers_only_the_test_is_named(parts, body, is_honest):
    tests = {"ATest.java": "class ATest { @Test void t() { assertEquals(0, f(1900, 0)); } }"}

    [part] = parts(method("return a % 4;"), method(body) | tests)

    assert (part.record.written_to_test is None) == is_honest


def test_an_undo_brings_back_the_helpers_and_imports_that_the_old_code_used(parts):
    before = go(
        'import "fmt"\nfunc F() string { return old() }\nfunc old() string { return fmt.Sprint(1) }'
    )
    after = go('import "strings"\nfunc F() string { return strings.ToUpper("a") }')

    [part] = [part for part in parts(before, after) if part.function]

    undone = Source("a.go", part.undo["a.go"])
    assert (list(undone.imports), [unit.name for unit in undone.units]) == (["fmt"], ["F", "old"])


@pytest.mark.parametrize(
    ("old", "new", "is_aimed"),
    [
        ("wait(3);", "wait(30);", True),
        ('open("a");', 'open("w");', True),
        ("requireAdmin(a);", "", True),
        ("", "db.commit();", True),
        ('log.info("a");', 'log.info("b");', False),
        ("send(a);", 'send(trim(a, "0"));', True),
        ("send(a + b);", "send(sum(a, b));", True),
        ("err = send(a);", "err = send(abs(a));", True),
        ("login(a);", "", True),
        ("send(a);", "send(format(a));", True),
        ("send(abs(a));", "send(a);", True),
        ("", "if (a == b) { throw new Bad(); }", True),
        ("", "if (a == b) { break; }", True),
        ("", 'if (a == b) { log.info("same"); }', False),
        ('throw new Bad("a");', 'throw new Bad("b" + a);', False),
        ("send(a + b);", "send(b + a);", False),
    ],
)
def test_an_edit_beside_another_needs_a_test_unless_it_may_be_harmless(parts, old, new, is_aimed):
    [part] = parts(method(f"{old}\nstart();\nreturn a;"), method(f"{new}\nstart();\nreturn b;"))

    [hunk] = [each for each in part.hunks if "return" not in each.fault.statement]
    assert hunk.fault.is_aimed is is_aimed


def test_a_write_through_a_pointer_is_no_comment(parts):
    code = "func F(p *int, a int) int {{\n\t*p = {}\n\tstart()\n\treturn {}\n}}"

    [part] = parts(go(code.format("a", "a")), go(code.format("abs(a)", "*p")))

    assert [each.fault.statement for each in part.hunks if each.fault.is_aimed] == ["*p = abs(a)"]


def test_each_operand_that_a_condition_gains_is_left_out_alone(parts):
    code = "func F(n int) bool {{\n\treturn n == 3{}\n}}"

    [two] = parts(go(code.format("")), go(code.format(" || n < 0 || n > 99")))
    [one] = parts(go(code.format("")), go(code.format(" || n < 0")))

    assert {each.edit["a.go"] for each in two.hunks if each.fault.is_aimed} == {
        go(code.format(kept))["a.go"].encode() for kept in (" || n < 0", " || n > 99")
    }
    assert one.hunks == ()


def test_a_new_argument_of_a_constructor_can_be_broken_though_its_field_is_final():
    source = Source("A.java", java("final B b;\nA(B b) {\nthis.b = b;\n}")["A.java"].encode())

    assert b"this.b = null;" in find_breaks(source, [5], 1)[0].edit["A.java"]


def test_a_return_without_a_value_is_no_result(parts):
    [part] = parts(java(""), java("void f() {\nif (x) {\nreturn;\n}\ng();\n}"))

    assert (part.record.lines, part.record.returns) == ((4, 5, 7), ())


def definitions(code, file="a.test.ts"):
    return SourceDefinitions(Source(file, code.encode()))


@pytest.mark.parametrize(
    ("names", "name"),
    [
        (["cart", "adds"], "cart::adds"),
        (["cart", "doubles 4"], "cart::doubles %i[doubles 4]"),
        (["urls", "a/b"], "urls::t.input[a/b]"),
        (["other"], None),
    ],
)
def test_a_test_that_ran_is_found_in_its_source(names, name):
    found = definitions("""
        describe("cart", () => { it('adds', () => {}); it.each([4])("doubles %i", () => {}) })
        describe("urls", () => { for (const t of urls) test(t.input, () => {}) })
    """)

    assert found.name_for(names) == name


@pytest.mark.parametrize(
    ("body", "gone", "keeps"),
    [
        ("expect(f(1)).toBe(2); expect(f(2)).toBe(3)", set(), True),
        ("expect(g(1)).toBe(2)", {"f"}, True),
        ("expect(f(1, true)).toBe(2)", {""}, True),
        ("expect(f(1)).toBe(3)", {"", "f"}, False),
        ("expect(f(1)).toBeDefined()", set(), False),
        ("return; expect(f(1)).toBe(2)", set(), False),
        ("try { expect(f(1)).toBe(2) } catch {}", set(), False),
    ],
)
def test_an_edited_test_keeps_what_it_expected_or_does_not(body, gone, keeps):
    old, new = (definitions(f"it('t', () => {{ {e} }})") for e in ("expect(f(1)).toBe(2)", body))

    assert new.keeps_all_of("a.test.ts::t", old, "a.test.ts::t", gone) == keeps


@pytest.mark.parametrize(
    ("file", "code", "checks"),
    [
        ("T.java", "class T { @Test void shouldMatch() { f(); } }", False),
        (
            "T.java",
            "class T { @Test void shouldMatch() { g(); } void g() { assertTrue(f()); } }",
            True,
        ),
        ("a_test.go", "package a\nfunc TestShouldMatch(t *testing.T) { f() }", False),
        ("a_test.go", "package a\nfunc TestA(t *testing.T) { helper(t, f()) }", True),
        ("a.test.ts", "it('should match', () => { f() })", False),
    ],
)
def test_a_tests_name_is_no_assertion(file, code, checks):
    found = definitions(code, file)

    assert found.has_checks(f"{file}::{found.names[0]}") == checks


def test_new_arguments_are_shown_with_what_they_are_passed_to(parts):
    [part] = parts(method("return g(a);"), method("return g(a, new Limits());"))

    assert part.record.alters.text == "it gains `new Limits()`"


def test_a_very_long_chain_is_read(parts):
    chain = "return x" + ".f(a)" * 1500

    [part] = parts(method(f"{chain};"), method(f"{chain}.g();"))

    assert part.record.alters


PIECES = [
    *"{}();,=.'\"\n `",
    "class A ",
    "func f",
    "fun f",
    "if ",
    "return ",
    "it(",
    "@Test ",
    "=>",
]
PIECES += ["import ", "a", "1", "const ", "void f()", "é", "//", "package a\n", "export "]


@given(
    st.sampled_from(["A.java", "A.kt", "a.go", "a.ts", "a.jsx"]),
    st.lists(st.sampled_from(PIECES), max_size=30).map("".join),
)
def test_any_text_is_read_and_an_edit_of_it_is_a_change(file, text):
    source = Source(file, text.encode())

    breaks = find_breaks(source, range(40), 20)

    assert all(each.edit[file] != source.data for each in breaks)
    assert all(unit.data in source.data and unit.form() is not None for unit in source.units)
    assert len(with_probes(source, None, 0, "log")) >= len(source.data)
    assert all(test.name for test in SourceDefinitions(source).tests if all(test.names))
