"""Each format, read back by a parser that is not ours."""

import io
import json
import re
from contextlib import redirect_stdout
from dataclasses import replace
from functools import cache

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from jsonschema import validators
from junitparser import JUnitXml
from markdown_it import MarkdownIt
from msgspec import structs

from tests.reports.made_up import HOSTILE, hostile, report_of, trial
from tests.support.services import PACKAGES, TOOLS, require
from truepass.cli.output import show
from truepass.core.verdict import Judgement, Verdict
from truepass.reports import annotations, html, junit, markdown, sarif, summary
from truepass.reports.console import Page

LABELS = ["effective", "misguided", "both_pass", "skipped", "unrunnable"]
texts = st.text(st.characters(codec="utf-8") | st.sampled_from(HOSTILE), max_size=30)


@cache
def sarif_validator():
    path = TOOLS / "sarif/sarif-2.1.0-rtm.5.json"
    require(path.exists(), "SARIF's schema is not installed")
    schema = json.loads(path.read_bytes())
    return validators.validator_for(schema)(schema)


def results_in(report):
    document = json.loads(sarif.render(report))
    sarif_validator().validate(document)
    return document["runs"][0]["results"]


@given(st.lists(st.sampled_from(LABELS), max_size=4))
def test_junit_is_all_green_exactly_when_the_run_passed(labels):
    report = report_of(*(trial(f"test_{n}", label) for n, label in enumerate(labels)))

    [suite] = JUnitXml.fromstring(junit.render(report).encode())

    is_green = all(case.is_passed or case.is_skipped for case in suite)
    assert is_green == (report.run.judgement.verdict == "pass")
    assert is_green == (suite.failures + suite.errors == 0)
    assert suite.tests == len(labels) + 1


@given(st.lists(st.sampled_from(LABELS), max_size=4))
def test_sarif_and_annotations_are_as_grave_as_the_verdict(labels):
    report = report_of(*(trial(f"test_{n}", label) for n, label in enumerate(labels)))
    wanted = {"fail": "error", "inconclusive": "warning"}.get(report.run.judgement.verdict)

    levels = [result["level"] for result in results_in(report) if result["level"] != "note"]
    commands = re.findall("^::(error|warning) ", annotations.render(report), re.MULTILINE)

    assert levels == commands
    assert next(iter(levels), None) == wanted


def test_a_verdict_with_no_finding_still_raises_an_alert():
    report = report_of(trial("test", "effective"))
    judgement = Judgement(Verdict.INCONCLUSIVE, "there is no candidate")
    report = replace(report, run=structs.replace(report.run, judgement=judgement))

    assert [result["level"] for result in results_in(report)] == ["warning"]
    assert annotations.render(report).endswith("Inconclusive::there is no candidate\n")


def test_sarif_keeps_the_worst_results_within_githubs_limit(monkeypatch):
    monkeypatch.setattr(sarif, "MOST_RESULTS", 2)
    labels = ["unrunnable", "misguided", "unrunnable", "misguided"]
    report = report_of(*(trial(f"test_{n}", label) for n, label in enumerate(labels)))

    assert [result["ruleId"] for result in results_in(report)] == ["audit/MISGUIDED"] * 2
    assert "only the worst 2 of 4 results" in sarif.render(report)


def test_sarif_has_nothing_that_github_refuses_or_warns_of():
    [run] = json.loads(sarif.render(report_of(trial("test", "unrunnable"))))["runs"]

    assert run["properties"]["verdict"] == "inconclusive"
    assert [each["executionSuccessful"] for each in run["invocations"]] == [True]
    assert [list(each["partialFingerprints"]) for each in run["results"]] == [["truepass/v1"]]


def test_every_kind_of_failure_is_among_the_first_annotations_and_on_the_first_screen():
    labels = ["unrunnable", *["misguided"] * 40, "both_fail"]
    report = report_of(*(trial(f"test_{n}", label) for n, label in enumerate(labels)))

    titles = re.findall(
        "^::(\\w+) title=truepass audit%3A (\\w+)", annotations.render(report), re.M
    )
    shown, _, folded = summary.render(report).partition("<details>")

    assert titles[:3] == [("error", "Misguided"), ("error", "Failing"), ("error", "Misguided")]
    assert titles[-1] == ("warning", "Unrunnable")
    assert "test_41" in shown
    assert len(shown.splitlines()) < 32
    assert "Unrunnable" in folded


def test_junit_gives_no_two_cases_one_name():
    [suite] = JUnitXml.fromstring(junit.render(report_of(*[trial("a", "effective")] * 2)).encode())

    assert [case.name for case in suite] == ["verdict", "t.py::a", "t.py::a (2)"]


@given(st.lists(texts | st.sampled_from([" ", ":", "#", "[", "vso", "::error::", "##["])))
def test_the_terminal_prints_nothing_that_a_terminal_or_a_ci_server_obeys(parts):
    with redirect_stdout(io.StringIO()) as printed:
        Page().line(*parts)

    assert not re.search(r"^\s*::|##(vso)?\[|[\x1b\r]|\n.", printed.getvalue())


def test_junit_tells_failing_from_inconclusive_and_skipped():
    report = report_of(*(trial(label, label) for label in LABELS))

    [suite] = JUnitXml.fromstring(junit.render(report).encode())

    assert {case.name: [type(each).__name__ for each in case.result] for case in suite} == {
        "verdict": ["Failure"],
        "t.py::effective": [],
        "t.py::misguided": ["Failure"],
        "t.py::both_pass": [],
        "t.py::skipped": ["Skipped"],
        "t.py::unrunnable": ["Error"],
    }


@given(texts)
@example(HOSTILE)
def test_a_tests_words_stay_text(text):
    report = report_of(trial(text, "misguided", text))

    [suite] = JUnitXml.fromstring(junit.render(report).encode())
    assert [case.classname for case in suite] == ["truepass.audit"] * 2

    commands = annotations.render(report).replace("\r", "\n").split("\n")[:-1]
    assert [line.partition(" ")[0] for line in commands] == ["::error"] * 2

    tokens = MarkdownIt("commonmark").enable("table").parse(markdown.render(report))
    inline = {child.type for token in tokens for child in token.children or ()}
    assert inline <= {"text", "code_inline", "strong_open", "strong_close"}
    assert [token.type for token in tokens].count("heading_open") == 3

    tokens = MarkdownIt("commonmark").enable("table").parse(summary.render(report))
    inline = {child.type for token in tokens for child in token.children or ()}
    assert inline <= {"text", "code_inline", "strong_open", "strong_close"}
    assert [token.type for token in tokens].count("html_block") == 2


@pytest.mark.parametrize("package", PACKAGES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_every_word_in_every_kind_of_record_stays_text(package, capsys, monkeypatch):
    report = hostile(package)

    page = html.render(report)
    assert (page.count("<script"), page.count("<img"), page.count("\x1b")) == (1, 0, 0)
    assert len(JUnitXml.fromstring(junit.render(report).encode())) == 1
    assert all("\x1b" not in result["message"]["text"] for result in results_in(report))
    assert all(" title=truepass " in line for line in annotations.render(report).splitlines())

    tokens = MarkdownIt("commonmark").enable("table").parse(markdown.render(report))
    kinds = {each.type for token in tokens for each in (token, *(token.children or ()))}
    assert not kinds & {"html_block", "html_inline", "link_open", "image"}

    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    monkeypatch.setenv("TERM", "dumb")
    show(report.run.record, report.run.as_stored_outcome("package"), verbose=True)
    assert not re.search(r"^\s*::|[\x1b\r\x00]", capsys.readouterr().out, re.MULTILINE)


def test_sarif_has_no_links_of_a_tests_making():
    result, _ = results_in(report_of(trial("test", "misguided", "[see](http://x) {0}")))

    assert r"\[see\](http://x) {{0}}" in result["message"]["text"]


def test_a_fingerprint_outlives_edits_and_tells_tests_apart():
    def fingerprints(**edits):
        report = report_of(*(trial(name, "misguided", **edits) for name in ("a", "b")))
        return [result["partialFingerprints"] for result in results_in(report)[:2]]

    first, second = fingerprints()

    assert first != second
    assert fingerprints(text="assert 7 == 8", line=40) == [first, second]


def test_paths_for_a_forge_start_at_the_top_of_the_repository():
    report = report_of(trial("test", "misguided"), prefix="my service")

    [location] = results_in(report)[0]["locations"]

    assert location["physicalLocation"]["artifactLocation"]["uri"] == "my%20service/t.py"
    assert '"id": "my service/truepass/audit/2026' in sarif.render(report)
    assert "file=my service/t.py,line=3::" in annotations.render(report)


@pytest.mark.parametrize("form", [junit, sarif, markdown, annotations])
def test_a_stored_run_says_so(form):
    live, stored = (report_of(trial("test", "misguided"), is_live=flag) for flag in (True, False))

    assert "stored" in form.render(stored).lower()
    assert "stored" not in form.render(live).lower()


def test_markdown_fits_in_a_comment():
    long = "x" * 50_000
    report = report_of(*(trial(f"{long}{n}", "misguided", long) for n in range(20)))

    text = markdown.render(report)

    assert len(text) < 65_536
    assert text.count("```") % 2 == 0
