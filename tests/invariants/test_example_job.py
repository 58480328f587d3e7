import pytest

from tests.support.billing import EXAMPLE, billing, empty_database, execute
from truepass.databases.address import parse_addresses
from truepass.databases.group import reading
from truepass.jobs.invariants.active import load_invariants
from truepass.jobs.invariants.checking import check_all

pytestmark = pytest.mark.xdist_group("databases")

WORKER_DIED = """UPDATE billing_work SET status = 'PROCESSING', lease_until = '2020-01-01 00:00:00'
                 WHERE user_id = 2"""


def violated(folder, *urls):
    with reading(parse_addresses(filter(None, urls))) as databases:
        checked = check_all(load_invariants(EXAMPLE / folder), databases, {"month": "2026-01"})
    return {one.id: one.violations for one in checked if one.violations != 0}


def a_rerun_takes_back_an_expired_claim(folder, database, mongo=""):
    billing("init", database=database, mongo=mongo)
    billing("run", "--workers", "3", database=database, mongo=mongo)
    execute(database, WORKER_DIED)
    before = violated(folder, database, mongo)
    billing("run", database=database, mongo=mongo)
    return before, violated(folder, database, mongo)


def test_on_sqlite(tmp_path):
    database = f"sqlite:///{tmp_path}/billing.db"
    assert a_rerun_takes_back_an_expired_claim("invariants", database) == ({"INV-002": 1}, {})


def test_on_postgres_with_mongodb(postgres_url, mongo_url):
    with empty_database(postgres_url) as database, empty_database(mongo_url) as mongo:
        seen = a_rerun_takes_back_an_expired_claim("postgres/invariants", database, mongo)
    assert seen == ({"INV-002": 1}, {})
