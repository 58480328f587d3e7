import psycopg
import pymongo
import pytest

from tests.support.services import installed_by_ci, require
from truepass.core.errors import TruepassError
from truepass.jobs.repro.fixtures import mongodb, postgres

pytestmark = pytest.mark.slow


def test_postgres_takes_its_one_time_password_and_no_other(postgres_url):
    with psycopg.connect(postgres_url) as connection:
        assert connection.execute("SHOW listen_addresses").fetchone() == ("127.0.0.1",)
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        psycopg.connect(postgres_url, password="wrong")


def test_mongodb_has_transactions(mongo_url):
    with pymongo.MongoClient(mongo_url) as client, client.start_session() as session:
        orders = client.fixture_test.orders
        session.start_transaction()
        orders.insert_one({}, session=session)
        assert orders.count_documents({}, session=session) == 1
        session.abort_transaction()
        assert orders.count_documents({}) == 0


def survives_a_pause_and_an_abort(lab, setup, client):
    lab.files({"client.py": client})
    lab.write(
        setup + "\nrun.proxy('proxy', to='db')",
        """
        command = [sys.executable, "client.py", run.fixture("proxy").url]
        ask = run.probe("ask", command, marker="CONNECTED", signals="no answer")
        for inject in (ask.with_pause, ask.with_abort):
            ask.control()
            inject("db")
        ask.control()
        """,
        owned=["db", "proxy"],
    )
    outcome, record = lab.run()
    assert outcome.verdict == "pass", outcome
    assert record.fixtures[0].tls
    assert lab.leftovers() == []


def test_postgres_with_tls_comes_back_from_a_pause_and_an_abort(lab):
    require(list(postgres.installed()), "PostgreSQL is not installed")
    client = """
        import os, signal, sys, psycopg
        connection = psycopg.connect(sys.argv[1])
        assert connection.pgconn.ssl_in_use
        input("CONNECTED")
        def give_up(*_):
            print("no answer", flush=True)
            os._exit(1)
        signal.signal(signal.SIGALRM, give_up)
        signal.alarm(3)
        try:
            connection.execute("SELECT 1")
        except psycopg.OperationalError:
            give_up()
    """
    survives_a_pause_and_an_abort(lab, "run.postgres('db', tls=True)", client)


def test_mongodb_with_tls_comes_back_from_a_pause_and_an_abort(lab, monkeypatch):
    for variable, home in installed_by_ci("mongodb").items():
        monkeypatch.setenv(variable, home)
    require(list(mongodb.installed()), "MongoDB is not installed")
    client = """
        import os, sys, pymongo
        assert "tls=true" in sys.argv[1]
        orders = pymongo.MongoClient(sys.argv[1]).test.orders
        orders.insert_one({})
        input("CONNECTED")
        try:
            with pymongo.timeout(3):
                orders.find_one()
        except pymongo.errors.PyMongoError:
            print("no answer", flush=True)
            os._exit(1)
    """
    survives_a_pause_and_an_abort(lab, "run.mongodb('db', tls=True)", client)


def test_a_version_that_is_not_installed_is_refused(lab):
    lab.write("run.postgres('db')", owned=["db"], version="1")

    with pytest.raises(TruepassError, match="PostgreSQL 1 is not installed"):
        lab.setup()
