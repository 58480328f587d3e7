"""A JDBC read times out when PostgreSQL is paused after the first row

The same read passes directly, and 20 times out of 20 through the proxy, so the proxy is not
the cause. Only socketTimeout ends the wait: a query timeout needs the server's help.
"""

import os

from truepass.repro import Fixture, Run

DEBIAN_JAR = "/usr/share/java/postgresql.jar"
DEBIAN_SHA256 = "e68b153660caa7f47505d323829e995bd84fec7a30d2160f3ca272f774569a22"
QUERY = "SELECT generate_series(1, 1000)"
READ_TIMEOUT = 3


def setup(run: Run) -> None:
    run.proxy("proxy", to=run.postgres("db", tls=True))


def reader(run: Run, db: Fixture) -> list[str]:
    driver = run.driver(
        os.environ.get("POSTGRES_JDBC_JAR") or DEBIAN_JAR,
        os.environ.get("POSTGRES_JDBC_SHA256") or DEBIAN_SHA256,
    )
    properties = {
        "user": db.user,
        "password": db.password,
        "sslmode": "verify-full",
        "sslrootcert": db.certificate,
        "socketTimeout": READ_TIMEOUT,
    }
    url = f"jdbc:postgresql://{db.host}:{db.port}/postgres"
    return run.jdbc(driver, url, QUERY, properties, fetch_size=100)


def reproduce(run: Run) -> None:
    signals = ["SocketTimeoutException", "SQLSTATE 08006"]
    direct, proxied = (
        run.probe(name, reader(run, run.fixture(fixture)), marker="FIRST_ROW", signals=signals)
        for name, fixture in (("direct", "db"), ("proxied", "proxy"))
    )

    direct.control()
    whole_reads = sum(proxied.control().stdout.endswith("ROWS 1000\n") for _ in range(20))
    paused = proxied.with_pause("db")
    resumed = proxied.control()

    run.check("whole reads through the proxy", whole_reads, equals=20)
    run.check("the paused read fails", paused.exit_code, equals=1)
    run.check("it waits out its timeout, in ms", paused.elapsed_ms, at_least=READ_TIMEOUT * 1000)
    run.check("the resumed server gives every row", "ROWS 1000" in resumed.stdout, equals=True)
