"""What the Markdown of an audit leads with: the parts, or else the effective tests."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby

from truepass.core.markdown import code, plain, with_code
from truepass.core.verdict import Finding
from truepass.records.audit import Assessed, AuditRecord, PartStatus, Trial, assess_parts, is_weak
from truepass.records.audit.findings import place_of
from truepass.records.audit.statuses import MEANINGS, effective_tests
from truepass.reports.commands.audit.terminal import SHOWN_AS_PARTS
from truepass.reports.findings import place

_MOST_ROWS, _MOST_ROWS_WITHOUT_TESTS = 30, 5
# Five lists of this size leave half of a comment to the findings.
_LONGEST_LIST, _LONGEST_TEXT = 6_000, 400


def leading_paragraphs(record: AuditRecord, findings: Sequence[Finding]) -> Iterator[str]:
    for status, parts in groupby(assess_parts(record), lambda each: each.status):
        needs_no_test = status in (PartStatus.OUTSIDE, PartStatus.INERT)
        most = _MOST_ROWS_WITHOUT_TESTS if needs_no_test else _MOST_ROWS
        yield from _list(status.capitalize(), MEANINGS[status], list(map(_part, parts)), most)
        if status is PartStatus.UNTESTED:
            hints = dict.fromkeys(each.hint for each in findings if each.code in SHOWN_AS_PARTS)
            yield from (f"> {plain(hint)}" for hint in hints if hint)
    effective = sorted(effective_tests(record).values(), key=is_weak)
    if effective and record.parts is None and not record.refactor:
        meaning = record.worded("fails on the buggy version and passes on the fixed one")
        yield from _list("Effective", meaning, list(map(_test, effective)), _MOST_ROWS)


def _list(title: str, meaning: str, rows: list[str], most: int) -> Iterator[str]:
    yield f"### {title} ({len(rows):,}): {meaning}"
    shown = sum(length <= _LONGEST_LIST for length in accumulate(map(len, rows[:most])))
    rest = [f"And {len(rows) - shown:,} more."] if len(rows) > shown else []
    yield "\n".join(f"- {row}" for row in (*rows[:shown], *rest))


def _part(each: Assessed) -> str:
    test = each.tests[0] if each.tests else ""
    reason = with_code(each.reason.removeprefix(test)[:_LONGEST_TEXT])
    if test:
        name = code(test[:_LONGEST_TEXT])
        reason = f"{name} {reason}" if each.reason.startswith(test) else f"{reason}: {name}"
    return f"{_named(each.part.name, each.part.path, each.line)} · {reason}"


def _test(trial: Trial) -> str:
    return _named(trial.id, *place_of(trial)) + " · on weak evidence" * is_weak(trial)


def _named(name: str, path: str, line: int | None) -> str:
    texts = [name] * (name != path) + [place(path, line)]
    return " · ".join(code(text[:_LONGEST_TEXT]) for text in texts)
