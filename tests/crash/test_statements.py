"""Statement shapes, and the points that are chosen from them."""

import sqlite3
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from truepass.databases.commits.formatting import StatementFormatter
from truepass.databases.commits.monitor import Commit
from truepass.databases.commits.statements import (
    Statement,
    as_literal,
    effect_of,
    shape_of,
    split,
)
from truepass.databases.masking import RowMasker
from truepass.databases.postgres.catalogue import Catalogue, Routines
from truepass.databases.postgres.session import ClientSession
from truepass.jobs.crash.points import History, PointMatcher, choose

PIECES = st.sampled_from(
    [*"'\"`$;()[],?\n\\ ", "--", "/*", "*/", "$1", "$a$", "e'", "in ", "0", "x"]
)
NOISE = st.lists(PIECES, max_size=30).map("".join) | st.text()
WORDS = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"))


def shape(text, *parameters):
    return shape_of(Statement(text, parameters))


def history(*commits):
    return History([Commit("db", [Statement(text)]) for text in commits], {})


def killed_at(run, points):
    """The commits at which a run would be stopped, found as a trial finds them."""
    return {
        next(at for at, commit in enumerate(run.commits) if matcher(commit))
        for matcher in map(PointMatcher, points)
    }


@given(NOISE)
def test_any_text_has_a_shape_with_a_class_for_each_value(text):
    found = shape(text, "1")

    assert len(found.classes) == found.template.count("?")
    assert len(StatementFormatter(RowMasker(keeps_all=True))(Statement(text, ("1",)))) <= 240
    assert all(piece in text for piece in split(text))
    assert effect_of(text)


@given(WORDS.map(lambda text: f"x{text}"), st.integers(min_value=1))
def test_values_are_no_part_of_a_shape(text, number):
    written = shape(f"UPDATE t SET a = {as_literal(text)} WHERE b = {number} -- why")

    assert written == shape('update "t"\nset a=$1 where b=$2;', "'y'", "7")


@given(st.lists(WORDS, min_size=2, max_size=4))
def test_a_script_is_split_where_sqlite_says_that_a_statement_ends(texts):
    statements = [f"SELECT /* ; */ {as_literal(text)}" for text in texts]

    assert all(sqlite3.complete_statement(f"{each};") for each in statements)
    assert split(";".join(statements)) == statements


@given(st.integers(1, 40), st.integers(1, 40))
def test_the_length_of_a_list_is_no_part_of_a_shape(rows, items):
    values, listed = ", ".join(["(1, 'a')"] * rows), ", ".join("7" * items)

    assert shape(f"INSERT INTO t VALUES {values}") == shape("INSERT INTO t VALUES (2, 'b')")
    assert shape(f"DELETE FROM t WHERE a IN ({listed})") == shape("DELETE FROM t WHERE a IN (1)")


def test_a_value_is_null_zero_or_other():
    assert (
        shape("VALUES (NULL, 0, 0.00, '', false, '0', 10, 'null', $1)", "NULL").classes
        == "N00000xxN"
    )
    assert shape("VALUES (1, 1, 1), (1, 0, 1), (1, 1, NULL)").classes == "x0N"


@pytest.mark.parametrize(
    ("text", "effect"),
    [
        ("select count(*) from t where a = 'insert' for no key update", "none"),
        ("SELECT a INTO b FROM t", "write"),
        ("SELECT public.bill(1)", "write"),
        ("/* hello */ WITH x AS (DELETE FROM t RETURNING a) SELECT 1", "write"),
        ("COPY t TO STDOUT", "none"),
        ("EXPLAIN DELETE FROM t", "none"),
        ("EXPLAIN (ANALYZE) DELETE FROM t", "write"),
        ("ROLLBACK TO SAVEPOINT a", "rewind"),
        ("START TRANSACTION", "begin"),
        ("EXECUTE prepared(1)", "write"),
    ],
)
def test_what_a_statement_does(text, effect):
    assert effect_of(text, frozenset({"count"})) == effect


def test_a_function_body_is_not_split():
    bodies = [
        "DO $x$ BEGIN a; b; END $x$",
        " CREATE FUNCTION f() BEGIN ATOMIC SELECT CASE a END; b; END",
    ]

    assert split(";".join(bodies)) == bodies


@given(st.lists(st.tuples(st.sampled_from([b"P", b"B", b"E", b"Q", b"S"]), st.binary(max_size=20))))
def test_a_session_reads_a_bad_message_or_refuses_it_as_the_proxy_expects(messages):
    catalogue = Catalogue(None, Routines())
    catalogue.is_stale = False
    session = ClientSession("db", catalogue)
    session.request(b"P", b"\0DELETE FROM t\0\0\0")
    try:
        for kind, body in messages:
            session.request(kind, body)
    except (ValueError, struct.error):
        return
    commit = session.take()
    assert commit is None or commit.statements


def billing(rows):
    for row in range(1, rows + 1):
        yield f"INSERT INTO invoices VALUES ({row}, {row % 50})"
        yield f"UPDATE work SET status = 'DONE' WHERE id = {row}"


def test_ten_times_the_rows_gives_no_more_points():
    small, large = history(*billing(510)), history(*billing(5100 + 10))

    assert len(choose(large, large)) <= len(choose(small, small)) <= 32
    assert len(choose(small, small, exhaustive=True)) == 2 * 1020


@pytest.mark.parametrize(
    "rare",
    [
        ["INSERT INTO invoices VALUES (7, NULL)"],
        ["UPDATE work SET status = 'REFUNDED' WHERE id = 7"],
        ["UPDATE work SET status = 'DONE' WHERE id = 7"],
    ],
    ids=["value", "state", "order"],
)
def test_a_rare_commit_is_a_point(rare):
    usual = list(billing(200))
    run = history(*usual[:30], *rare, *usual[30:])

    assert 30 in killed_at(run, choose(run, run))


@pytest.mark.parametrize("steps", [1, 2], ids=["in one commit", "in two"])
def test_a_kill_between_two_items_of_one_order_is_a_point(steps):
    items = [(order, 1000 + order) for order in range(1, 400)]
    items.insert(77, (77, 5000))
    commits = []
    for order, item in items:
        texts = f"INSERT INTO ship VALUES ({order}, {item})", f"DELETE FROM due WHERE id = {order}"
        both = list(map(Statement, texts))
        commits += [Commit("db", both)] if steps == 1 else [Commit("db", [one]) for one in both]
    run = History(commits, {})

    points = choose(run, run)

    assert 77 * steps - 1 in killed_at(run, points)
    assert len(points) <= 24


def test_many_nullable_parameters_do_not_multiply_the_points():
    rows = [", ".join("NULL" if n >> bit & 1 else "1" for bit in range(10)) for n in range(1024)]
    run = history(*(f"INSERT INTO t VALUES ({row})" for row in rows))

    assert len(choose(run, run)) <= 2 * 12


@given(st.lists(st.sampled_from("abc"), min_size=1), st.lists(st.sampled_from("abc")))
def test_each_point_can_be_reached_in_both_runs_and_each_common_shape_has_one(one, other):
    first, second = (history(*(f"DELETE FROM {name}" for name in run)) for run in (one, other))

    points = choose(first, second)

    assert {one[at] for at in killed_at(first, points)} == set(one) & set(other)
    assert {other[at] for at in killed_at(second, points)} == set(one) & set(other)


@given(st.uuids(), st.uuids(), st.sampled_from(["t{}", "stage_{}", "tmp_{}_new"]))
def test_a_random_name_is_no_part_of_a_shape(one, other, name):
    assert shape(f"DROP TABLE {name.format(one.hex)}") == shape(
        f"DROP TABLE {name.format(other.hex)}"
    )
