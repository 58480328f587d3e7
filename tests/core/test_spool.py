from collections.abc import Sequence

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from truepass.core.data import Data
from truepass.core.spool import Spool, json_pieces


class Row(Data, frozen=True):
    text: str


class Table(Data, frozen=True):
    before: str
    rows: Sequence[Row]
    inner: "Table | None" = None


def indented(value):
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"


@given(st.lists(st.text(), min_size=1), st.lists(st.tuples(st.integers(0), st.text())))
def test_a_spool_holds_what_a_list_would(rows, changes):
    spool = Spool(rows)
    for index, row in changes:
        assert spool[index % len(rows)] == rows[index % len(rows)]
        spool[index % len(rows)] = rows[index % len(rows)] = row

    assert (list(spool), len(spool), spool[1:]) == (rows, len(rows), rows[1:])


def test_two_readers_of_a_spool_on_disk_do_not_disturb_each_other():
    spool = Spool(f"\udcff{number:100}" for number in range(2000))

    assert all(one == other for one, other in zip(spool, spool, strict=True))
    assert spool[-1].endswith(" 1999")


@pytest.mark.parametrize("encode", [indented, msgspec.json.encode])
@pytest.mark.parametrize("length", [0, 1, 256, 257, 600])
def test_the_pieces_make_the_same_json_as_a_list(encode, length):
    rows = [Row(f"[{number}]\n ") for number in range(length)]

    def table(kind):
        return Table("[]", kind(rows), Table("a\n", kind(rows[:2])))

    assert b"".join(json_pieces(table(Spool), encode)) == encode(table(list))


def test_it_compares_as_a_list_does():
    assert Spool("ab") == Spool("ab") == ["a", "b"]
    assert Spool("ab") != Spool("ac")
    assert Spool("ab") != Spool("abc")
