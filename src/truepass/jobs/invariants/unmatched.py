"""With a mistyped month every invariant holds. This finds a parameter whose value no row has."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any

from sqlglot import exp

from truepass.databases import pipelines
from truepass.databases.group import Databases
from truepass.databases.interface import Reader
from truepass.databases.queries import Parameters, Pipeline, Query, QueryError, Sql, sources
from truepass.databases.sql import as_text, parse
from truepass.jobs.invariants.traits import conditions_of, is_pin

Probe = tuple[str, Sql | Pipeline]
"""A parameter, and a query that returns a row if one table has its value."""


def unmatched_parameters(
    queries: Sequence[Query], databases: Databases[Reader], parameters: Parameters, seconds: float
) -> set[str]:
    """One row for any of the queries will do: a month may well have no refunds."""
    asked, found, missed = list[Probe](), set[str](), set[str]()
    for name, probe in (probe for query in queries for probe in _probes(query)):
        if name in found or (name, probe) in asked:
            continue
        asked.append((name, probe))
        # A table that lacks the column has no say.
        with suppress(QueryError):
            (found if databases.run(probe, parameters, seconds).count else missed).add(name)
    return missed - found


def _probes(query: Query) -> Iterator[Probe]:
    if not _forbids_the_value(query):
        for part in sources(query):
            yield from _of_sql(part) if isinstance(part, Sql) else _of_pipeline(part)


def _forbids_the_value(query: Query) -> bool:
    """As `SELECT * FROM errors WHERE month = :month` does, for which no row is the very rule."""
    if isinstance(query, Pipeline):
        tests = [stage for stage in query.stages if "$project" not in stage]
        return all("$match" in stage and all(map(_pinned, _tests(stage))) for stage in tests)
    if not isinstance(query, Sql):
        return False
    tree = parse(query).tree
    is_plain = len(list(tree.find_all(exp.Select))) == 1 and not tree.find(exp.Join, exp.Having)
    where = tree.args.get("where")
    return is_plain and where is not None and all(map(is_pin, conditions_of(where)))


def _of_sql(sql: Sql) -> Iterator[Probe]:
    statement = parse(sql)
    names = {name.rpartition(".")[2] for name in statement.tables}
    tables = [table for table in statement.tree.find_all(exp.Table) if table.name in names]
    for pin in filter(is_pin, statement.tree.find_all(exp.EQ)):
        if not pin.find(exp.Column) or pin.find(exp.Select):
            continue
        test, aliases = pin.copy(), {column.table for column in pin.find_all(exp.Column)}
        for column in test.find_all(exp.Column):
            column.set("table", None)
        for table in [table for table in tables if table.alias_or_name in aliases] or tables:
            source = ".".join(as_text(part, sql.kind) for part in table.parts)
            text = f"SELECT 1 FROM {source} WHERE {as_text(test, sql.kind)} LIMIT 1"
            for parameter in test.find_all(exp.Placeholder):
                yield parameter.name, Sql(text, sql.kind)


def _of_pipeline(pipeline: Pipeline) -> Iterator[Probe]:
    # A later `$match` may test a field that an earlier stage made.
    for stage in takewhile(lambda stage: "$match" in stage, pipeline.stages):
        for test in _tests(stage):
            if name := _pinned(test):
                yield name, Pipeline(pipeline.collection, [{"$match": test}, {"$limit": 1}])


def _tests(stage: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Each condition of a `$match` on its own."""
    for key, condition in stage["$match"].items():
        if key == "$and":
            yield from (test for branch in condition for test in _tests({"$match": branch}))
        else:
            yield {key: condition}


def _pinned(test: dict[str, Any]) -> str | None:
    """The parameter that it holds a field equal to."""
    [condition] = test.values()
    if isinstance(condition, dict):
        condition = condition.get("$eq", condition)
    sides = condition if "$expr" in test and isinstance(condition, list) else [condition]
    for side in sides:
        # As `{"$date": ":day"}` does, an object may convert the parameter.
        for key, value in side.items() if isinstance(side, dict) else [("", side)]:
            if (not key or key in pipelines.CONVERTS_TEXT) and (name := pipelines.parameter(value)):
                return name
    return None
