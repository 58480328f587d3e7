"""The parts of a change, in each report file."""

import re

from hypothesis import example, given
from junitparser import JUnitXml
from markdown_it import MarkdownIt
from msgspec import structs

from tests.reports.made_up import HOSTILE, change_of, part, report_of, trial
from tests.reports.test_formats import results_in, texts
from truepass.records.audit import Remark
from truepass.reports import annotations, html, junit, markdown

STATUSES = ["untested", "outside", "proven", "preserved", "inert"]
EACH = [part(f"is_{status}", status, line=n) for n, status in enumerate(reversed(STATUSES), 1)]


def junit_results(report):
    [suite] = JUnitXml.fromstring(junit.render(report).encode())
    return [(case.name, *(type(each).__name__ for each in case.result)) for case in suite]


def test_markdown_leads_with_the_parts_and_lists_none_twice():
    assert markdown.render(change_of(*EACH)).split("\n\n")[3:] == [
        "### Untested (1): the tests do not prove it",
        "- `is_untested` · `shop.py:5` · no passing test runs it",
        "> add a test that runs it, checks the result, and fails without it",
        "### Outside (1): no test here could judge it",
        "- `is_outside` · `shop.py:4` · it is so",
        "### Proven (1): a test needs it, and checks what it does",
        "- `is_proven` · `shop.py:3` · `t.py::test_new` fails without it",
        "### Preserved (1): it behaves as before",
        "- `is_preserved` · `shop.py:2` · `t.py::test_old` passes on both versions, "
        "and fails when it is broken",
        "### Inert (1): it cannot change behaviour",
        "- `is_inert` · `shop.py:1` · it is so",
        "### Tests",
        "| effective | both\\_pass |\n|---|---|\n| 1 | 1 |\n",
    ]


def test_markdown_names_the_test_of_a_part_that_is_judged_with_another():
    constant = structs.replace(part("LIMIT", "untested"), used_by=("shop.py:fee",))

    text = markdown.render(change_of(constant, part("fee", "proven", line=3)))

    assert "`LIMIT` · `shop.py:1` · judged with fee, which uses it: `t.py::test_new`" in text


def test_markdown_names_the_effective_tests_of_two_files():
    text = markdown.render(report_of(trial("test_a", "effective"), trial("test_b", "both_pass")))

    assert "passes on the fixed one\n\n- `t.py::test_a` · `t.py:3`\n\n" in text


def test_a_thousand_parts_leave_room_for_the_findings_in_a_comment():
    long = "_" * 5_000
    parts = (part(f"{long}{n}", STATUSES[n % 5], long, text=long) for n in range(1_000))

    text = markdown.render(change_of(*parts, trials=[trial("test_broken", "misguided")]))

    assert len(text) < markdown.MOST_CHARACTERS
    assert "`t.py::test_broken`" in text
    assert text.count("\n- `") + sum(map(int, re.findall(r"- And (\d+) more", text))) == 1_000


def test_junit_has_a_case_for_each_part_before_the_tests():
    assert junit_results(change_of(*EACH)) == [
        ("verdict", "Error"),
        ("shop.py:is_untested", "Error"),
        ("shop.py:is_outside", "Skipped"),
        ("shop.py:is_proven",),
        ("shop.py:is_preserved",),
        ("shop.py:is_inert",),
        ("t.py::test_new",),
        ("t.py::test_old",),
    ]


def test_junit_tells_parts_of_one_name_apart():
    parts = (
        part("f", "proven", "a.py"),
        part("f", "proven", "b.py", 9),
        part("f", "untested", "b.py"),
    )

    assert junit_results(change_of(*parts))[1:4] == [
        ("b.py:f", "Error"),
        ("a.py:f",),
        ("b.py:f (2)",),
    ]


def test_junit_skips_an_untested_part_that_only_warns():
    report = change_of(part("fee", "untested"), warn=("UNTESTED",))

    assert junit_results(report)[:2] == [("verdict",), ("shop.py:fee", "Skipped")]


def test_an_alert_is_on_the_line_that_the_reason_is_about_and_comes_before_advice():
    advised = structs.replace(part("fee", "proven"), not_run=(2,))
    special = structs.replace(part("tax", "proven", line=10), written_to_test=Remark(12, "why"))
    report = change_of(advised, special, part("label", "untested", "post.py", 7))
    wanted = [("warning", "shop.py", 12), ("warning", "post.py", 7), ("note", "shop.py", 2)]

    places = [(r["level"], r["locations"][0]["physicalLocation"]) for r in results_in(report)]
    commands = re.findall(r"file=(.*),line=(\d+)", annotations.render(report))

    assert [
        (a, b["artifactLocation"]["uri"], b["region"]["startLine"]) for a, b in places
    ] == wanted
    assert [(path, int(line)) for path, line in commands] == [each[1:] for each in wanted]


@given(texts)
@example(HOSTILE)
def test_the_words_of_a_part_stay_text(text):
    report = change_of(*(part(text, status, f"{text}.py", text=f"{text}.") for status in STATUSES))

    tokens = MarkdownIt("commonmark").enable("table").parse(markdown.render(report))
    inline = {child.type for token in tokens for child in token.children or ()}
    page = html.render(report)

    assert inline <= {"text", "code_inline", "strong_open", "strong_close"}
    assert [token.type for token in tokens].count("list_item_open") == len(STATUSES)
    assert (page.count("<script"), page.count("<img"), page.count("\x1b")) == (1, 0, 0)
    assert len(junit_results(report)) == len(STATUSES) + 3
