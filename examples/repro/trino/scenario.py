"""A read fails with "Error fetching next" when Trino is paused after the first row

A cold server gives the very same error with no fault. So the server is warmed up first, and the
same read must pass directly, and 20 times out of 20 through the proxy.
"""

import os

from truepass.repro import Fixture, Run

CLIENT_SHA256 = "2bae75b766399008c6a9fe238bca1736093de1c9847c57c1d974f2bef84abd79"
# More rows than the JDBC driver reads ahead, or the pause would miss.
QUERY = "SELECT a, b FROM UNNEST(sequence(1, 10000)) x(a), UNNEST(sequence(1, 20)) y(b)"
EVERY_ROW = "ROWS 200000\n"
READ_TIMEOUT = 10  # The driver's own, which cannot be set.
RETRY_BUDGET = 2  # By default it is two minutes, and retries hide a short pause.


def setup(run: Run) -> None:
    run.proxy("proxy", to=run.trino("trino"))


def jdbc_reader(run: Run, trino: Fixture) -> list[str]:
    driver = run.driver(os.environ["TRINO_JDBC_JAR"], os.environ.get("TRINO_JDBC_SHA256", ""))
    properties = {
        "user": trino.user,
        "password": trino.password,
        "SSL": True,
        "SSLTrustStorePath": trino.certificate,
    }
    url = f"jdbc:trino://{trino.host}:{trino.port}"
    return run.jdbc(driver, url, QUERY, properties, network_timeout=RETRY_BUDGET)


def client_reader(run: Run, trino: Fixture) -> list[str]:
    libraries = f"{run.fixture('trino').home}/lib"
    client = run.driver(f"{libraries}/trino-client-434.jar", CLIENT_SHA256)
    program = run.java("PageRows.java", [client, f"{libraries}/*"])
    return [*program, trino.url, trino.certificate, QUERY, str(READ_TIMEOUT), str(RETRY_BUDGET)]


def reproduce(run: Run) -> None:
    if os.environ.get("TRINO_JDBC_JAR"):
        reader, client = jdbc_reader, "Trino's JDBC driver"
    else:
        reader, client = client_reader, "Trino's own Java client, not the JDBC driver"
    run.note(f"The client was {client}.")
    trino = run.fixture("trino")
    direct, proxied = (
        run.probe(
            name,
            reader(run, fixture),
            env={"TRINO_USER": trino.user, "TRINO_PASSWORD": trino.password},
            marker="FIRST_ROW",
            signals=["Error fetching next", "SocketTimeoutException"],
            timeout=180,
        )
        for name, fixture in (("direct", trino), ("proxied", run.fixture("proxy")))
    )

    direct.warm_up()
    direct.control()
    whole_reads = sum(proxied.control().stdout.endswith(EVERY_ROW) for _ in range(20))
    paused = proxied.with_pause(trino)
    resumed = proxied.control()

    run.check("whole reads through the proxy", whole_reads, equals=20)
    run.check("the paused read fails", paused.exit_code, equals=1)
    run.check("it waits out its timeout, in ms", paused.elapsed_ms, at_least=READ_TIMEOUT * 1000)
    run.check("the resumed server gives every row", EVERY_ROW in resumed.stdout, equals=True)
