"""Finds comparisons of times that are stored in different formats, and so sort wrongly.

As text, `2026-01-05T09:00` sorts after `2026-01-05 17:00`. In SQLite, text sorts after any number.
"""

import re

from sqlglot import exp, parse_one

from truepass.jobs.invariants.probing import CannotFireError, Prober
from truepass.jobs.invariants.traits import TIME_NAME, reads_clock

_ROWS_PEEKED_AT = 1000
_ORDERINGS = (exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between)
_READS_A_TIME = {"datetime", "julianday", "unixepoch", "time"}
_IS_DATE = "v GLOB '[0-9][0-9][0-9][0-9][-/.][0-9][0-9][-/.]*'"
_UNREADABLE = "unreadable"
_FORM = f"""CASE WHEN {_IS_DATE} THEN 'text' || substr(v, 5, 1) || trim(substr(v, 11, 1))
    || CASE WHEN substr(v, -6) GLOB '[+-]??:??' THEN substr(v, -6) ELSE '' END
    WHEN v GLOB '*[-/., ][12][0-9][0-9][0-9]*' AND v GLOB '*[-/., ]*[-/., ]*'
        AND v <> CAST(v AS numeric) THEN '{_UNREADABLE}'
    WHEN v + 0 > 1e11 THEN 'milliseconds' ELSE 'number' END"""
_HAS_A_CLOCK = "'^[0-9]{4}[-/.][0-9]{2}[-/.][0-9]{2}[T ][0-9]'"
_SEPARATORS, _OFFSET = "substr(v, 5, 1), substr(v, 11, 1)", "'[+-][0-9:]{2,5}$'"
_SERVER_FORMS = {
    "postgres": (f"concat({_SEPARATORS}, substring(v, {_OFFSET}))", f"v ~ {_HAS_A_CLOCK}"),
    "mysql": (
        f"concat_ws('', {_SEPARATORS}, regexp_substr(v, {_OFFSET}))",
        f"v REGEXP {_HAS_A_CLOCK}",
    ),
}
_UNIX_TIME = f"""CASE WHEN {_IS_DATE} THEN round(86400 * (julianday(
        substr(v, 1, 4) || '-' || substr(v, 6, 2) || '-' || substr(v, 9)) - 2440587.5), 3)
    WHEN v + 0 > 1e11 THEN v / 1000.0 WHEN v + 0 > 1e8 THEN v + 0 END"""


def refuse_mixed_time_formats(prober: Prober, query: exp.Query, rows: int | None) -> None:
    """Raises if the query would count otherwise with its times compared as times.

    `rows` is what it counted, if that is known.
    """
    tree, mixed = query.copy(), []
    for test in tree.find_all(*_ORDERINGS, exp.EQ):
        _refuse_unread(prober, test)
        if test.find(exp.Column) and _is_of_times(prober, test):
            forms = set().union(*(_forms(prober, side) for side in test.iter_expressions()))
            if _UNREADABLE in forms and isinstance(test, _ORDERINGS):
                raise CannotFireError(
                    f"`{prober.text(test)}` compares dates that do not start with the year, and "
                    "so do not sort: store them as in 2026-01-05"
                )
            mixed += [test] * (len(forms) > 1)
    if not mixed:
        return
    written = prober.text(mixed[0])
    for test in reversed(mixed):
        by_time = test.copy()
        for side in list(by_time.iter_expressions()):
            side.replace(_as_unix_time(side))
        test.replace(exp.Coalesce(this=by_time, expressions=[test.copy()]))
    if (count := prober.count(tree)) != (prober.count(query) if rows is None else rows):
        raise CannotFireError(
            f"`{written}` compares times that are written in different forms, and by time the"
            f" count is {count:,}: put each side in datetime(), with 'unixepoch' for a number"
        )


def refuse_mixed_text(prober: Prober, query: exp.Query) -> None:
    """For a server, where only a comparison of text with text can go wrong."""
    form, has_a_clock = _SERVER_FORMS[prober.reader.address.kind]
    for test in query.find_all(*_ORDERINGS):
        sides = list(test.iter_expressions())
        types = {
            column.type
            for side in sides
            for table, alone in prober.origins(side)
            for column in table.columns
            if isinstance(alone, exp.Column) and column.name.lower() == alone.name.lower()
        }
        if types and all(name.startswith(("text", "char", "varchar")) for name in types):
            probes = (
                f"SELECT DISTINCT {form} FROM ({values}) given WHERE {has_a_clock}"
                for side in sides
                for values in _values_of(prober, side)
            )
            if len({each for probe in probes for each in prober.values(probe) or ()}) > 1:
                raise CannotFireError(
                    f"`{prober.text(test)}` compares, as text, times that are written in different "
                    "forms: cast each side to timestamptz, or in MySQL to DATETIME"
                )


def _refuse_unread(prober: Prober, test: exp.Expr) -> None:
    """SQLite's functions give NULL for a time in a form that they do not know."""
    lenient = (exp.Coalesce, exp.Case, exp.If, exp.Select)
    for call in test.walk(prune=lambda node: isinstance(node, lenient)):
        is_named = isinstance(call, exp.Anonymous) and call.name.lower() in _READS_A_TIME
        if is_named or isinstance(call, exp.Date | exp.TimeToStr):
            for table, alone in prober.origins(call):
                given = " AND ".join(f"{prober.text(c)} <> ''" for c in alone.find_all(exp.Column))
                unread = f"{given} AND {prober.text(alone)} IS NULL"
                if prober.values(f"SELECT 1 FROM {table.sql_name} WHERE {unread} LIMIT 1"):
                    raise CannotFireError(
                        f"`{prober.text(call)}` is NULL for times that are written in different "
                        f"forms in {table.name}: give each form its own call, inside coalesce()"
                    )


def _is_of_times(prober: Prober, test: exp.Expr) -> bool:
    names = (column.name for column in test.find_all(exp.Column))
    if isinstance(test, _ORDERINGS) and (reads_clock(test) or any(map(TIME_NAME.search, names))):
        return True
    if any(isinstance(side, exp.All | exp.Any | exp.Tuple) for side in test.iter_expressions()):
        return False
    return any(
        prober.values(f"SELECT 1 FROM ({values} LIMIT {_ROWS_PEEKED_AT}) WHERE {_IS_DATE} LIMIT 1")
        for side in test.iter_expressions()
        for values in _values_of(prober, side)
    )


def _forms(prober: Prober, side: exp.Expr) -> set[object]:
    """The formats of a side's values. A side that cannot be read counts as a format of its own."""
    forms: set[object] = set()
    for values in _values_of(prober, side):
        rows = f"FROM ({values}) WHERE v IS NOT NULL"
        if (first := prober.values(f"SELECT v {rows} LIMIT 1")) is None:
            return {id(side)}
        for value in first:
            forms.update(prober.values(f"SELECT {_FORM} {rows} LIMIT 1") or ())
            others = f"SELECT DISTINCT {_FORM} {rows} AND NOT {_is_like(value)}"
            forms.update(prober.values(others) or ())
    return forms if _values_of(prober, side) else {id(side)}


def _is_like(value: object) -> str:
    """A quick test that passes only values of this one's form, and most of those."""
    if isinstance(value, int | float):
        return "v BETWEEN 0 AND 1e11" if value <= 1e11 else "v BETWEEN 2e11 AND 1e19"
    if found := re.fullmatch(r"(\d{4}-\d\d-\d\d(?:[T ][\d:.]+Z?)?)([-+]\d\d:\d\d)?", str(value)):
        return f"v LIKE '{re.sub('[0-9]', '_', found[1])}{found[2] or ''}'"
    return "0"


def _values_of(prober: Prober, side: exp.Expr) -> list[str]:
    if not side.find(exp.Column):
        return [f"SELECT {prober.text(side)} AS v"]
    origins = prober.origins(side)
    return [f"SELECT {prober.text(alone)} AS v FROM {table.sql_name}" for table, alone in origins]


def _as_unix_time(side: exp.Expr) -> exp.Expr:
    template = parse_one(_UNIX_TIME, dialect="sqlite")
    for column in list(template.find_all(exp.Column)):
        column.replace(exp.paren(side))
    return template
