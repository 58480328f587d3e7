"""What a judge decided, apart from its words, which are free to change.

The tests beside this file are quick examples, so that `scripts/mutate-judges` can try thousands
of mutants on them. Properties, and real runs, are with each command's own tests.
"""

import re

import pytest

NOTICE, INCONCLUSIVE, FAIL = "pass", "inconclusive", "fail"


def table(columns, rows):
    """`parametrize`, with a name for each row."""
    return pytest.mark.parametrize(columns, rows.values(), ids=list(rows))


def severities(judgement):
    """The verdict of each finding, by its code, having checked that the worst one decided."""
    verdicts = [finding.verdict for finding in judgement.findings]
    assert judgement.verdict == next((v for v in (FAIL, INCONCLUSIVE) if v in verdicts), "pass")
    return codes(judgement)


def codes(judgement):
    """The verdict of each finding, by its code, having checked that everything has words."""
    assert judgement.summary
    assert all(finding.message for finding in judgement.findings)
    return {finding.code: finding.verdict for finding in judgement.findings}


def places(judgement):
    """Where each finding but the notices points."""
    objections = (finding for finding in judgement.findings if finding.verdict != NOTICE)
    return [(finding.subject, finding.path, finding.line) for finding in objections]


def numbers(text):
    return [float(n.replace(",", "")) for n in re.findall(r"(?<![\w-])\d[\d,]*(?:\.\d+)?", text)]
