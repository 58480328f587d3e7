"""The PostgreSQL proxy, with real clients in front of it and a real server behind."""

import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

from tests.support.billing import execute
from tests.support.databases import temporary_site
from tests.support.services import require
from truepass.core.errors import TruepassError
from truepass.databases.address import parse_address
from truepass.databases.commits.formatting import StatementFormatter
from truepass.databases.commits.monitor import CommitMonitor
from truepass.databases.copies import scratch_copy
from truepass.databases.masking import RowMasker
from truepass.databases.postgres.proxy import PostgresProxy
from truepass.jobs.crash.addresses import forms_of
from truepass.jobs.repro.fixtures.postgres import start_postgres

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("databases")]

SCHEMA = """
    CREATE TABLE t (n int);
    CREATE FUNCTION f() RETURNS void LANGUAGE sql AS 'INSERT INTO t VALUES (1)';
    CREATE VIEW "Writes" AS SELECT f()::text; CREATE VIEW above AS SELECT * FROM "Writes";
    CREATE VIEW reads AS SELECT random() FROM t;
    CREATE PROCEDURE whole() LANGUAGE sql AS 'INSERT INTO t VALUES (1)';
    CREATE PROCEDURE in_parts() LANGUAGE plpgsql AS 'BEGIN PERFORM f(); COMMIT; PERFORM f(); END'"""
INSERT = "INSERT INTO t VALUES (1)"
JDBC = Path("/usr/share/java/postgresql.jar")


@contextmanager
def proxied(url, monitor):
    address, listener = parse_address(url), socket.create_server(("127.0.0.1", 0))
    proxy = PostgresProxy("postgres", address, address)
    with proxy.serving(listener, address, monitor, False):
        try:
            yield forms_of(url, address.kind, proxy, listener.getsockname()[1])[""]
        finally:
            monitor.job_ended.set()


def rows(url, table="t"):
    with psycopg.connect(url) as db:
        return db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def each(*statements):
    return lambda db: [db.execute(statement) for statement in statements]


def copy_in(db):
    with db.cursor().copy("COPY t FROM STDIN") as copy:
        copy.write_row([1])


def pipelined(db):
    with db.pipeline() as pipeline:
        for _ in range(2):
            db.execute("INSERT INTO t VALUES (%s)", [1])
            pipeline.sync()


# What the client does, and how many rows the table holds after each commit.
COMMITS = {
    "autocommit": (each(INSERT, "SELECT n FROM t FOR UPDATE", INSERT), [1, 2]),
    "a transaction": (each("BEGIN", INSERT, INSERT, "COMMIT", "BEGIN", "SELECT now()", "END"), [2]),
    "a rollback": (each("BEGIN", INSERT, "ROLLBACK", INSERT), [1]),
    "a function": (each("SELECT f()", "SELECT lower('A'), count(*) FROM t"), [1]),
    "a view": (each('SELECT * FROM public."Writes"', "SELECT * FROM reads", "TABLE above"), [1, 2]),
    "with": (each(f"WITH x AS ({INSERT} RETURNING n) SELECT * FROM x"), [1]),
    "a chain": (each("BEGIN", INSERT, "COMMIT AND CHAIN", INSERT, "COMMIT"), [1, 2]),
    "one query": (
        each(f"{INSERT}; {INSERT}", f"BEGIN; {INSERT}; COMMIT", "CALL whole()"),
        [2, 3, 4],
    ),
    "copy": (copy_in, [1]),
    "a pipeline": (pipelined, [1, 2]),
    "a large batch": (
        lambda db: db.cursor().executemany("INSERT INTO t VALUES (%s)", [[n] for n in range(3000)]),
        [3000],
    ),
}


@pytest.mark.parametrize("how", COMMITS)
def test_a_client_is_held_on_either_side_of_each_commit(postgres, how):
    act, counts = COMMITS[how]
    execute(postgres, SCHEMA)

    def client(url):
        with psycopg.connect(url, autocommit=True) as db:
            act(db)

    commits = []
    with proxied(postgres, CommitMonitor(commits.append)) as url:
        client(url)
    assert [commit.hides_commits for commit in commits] == [False] * len(counts)
    for index in range(len(counts)):
        for side, expected in (("before", [0, *counts][index]), ("after", counts[index])):
            execute(postgres, "DELETE FROM t")
            answers = iter([None] * index + [side])
            monitor = CommitMonitor(lambda commit, answers=answers: next(answers))
            with ThreadPoolExecutor() as pool, proxied(postgres, monitor) as url:
                running = pool.submit(client, url)
                assert monitor.halted.wait(60)
                assert (rows(postgres), running.done()) == (expected, False)


HARMLESS = "FUNCTION g() RETURNS void STABLE LANGUAGE sql AS 'SELECT'"
DEFINITIONS = {
    "a view": ("CREATE VIEW made AS SELECT f()::text", "TABLE made"),
    "a temporary view": ("CREATE TEMP VIEW made AS TABLE above", "TABLE made"),
    "a dated view": ("CREATE VIEW v_20240101 AS TABLE above", "TABLE v_20240101"),
    "a view that a function makes": ("SELECT make()", "TABLE made"),
    "a renamed view": ("ALTER VIEW above RENAME TO made", "TABLE made"),
    "a replaced view": ("CREATE OR REPLACE VIEW idle AS SELECT f()::text AS x", "TABLE idle"),
    "a replaced function": (
        f"CREATE OR REPLACE FUNCTION g() RETURNS void LANGUAGE sql AS '{INSERT}'",
        "SELECT g()",
    ),
}


@pytest.mark.parametrize("what", DEFINITIONS)
def test_a_write_through_what_the_job_itself_defines_is_a_commit(postgres, what):
    maker = "FUNCTION make() RETURNS void LANGUAGE sql AS 'CREATE VIEW made AS TABLE above'"
    idle = "VIEW idle AS SELECT ''::text AS x"
    execute(postgres, f"{SCHEMA}; CREATE {HARMLESS}; CREATE {maker}; CREATE {idle}")
    commits = []
    with (
        proxied(postgres, CommitMonitor(commits.append)) as url,
        psycopg.connect(url, autocommit=True, prepare_threshold=0) as db,
    ):
        each("SELECT g()", "TABLE idle", *DEFINITIONS[what], "TABLE reads")(db)

    assert rows(postgres) == 1
    assert tuple(commit.statements[0].text for commit in commits) == DEFINITIONS[what]


DEFINE = (
    "CREATE FUNCTION w() RETURNS void LANGUAGE sql AS $w$DELETE FROM log$w$; "
    "CREATE VIEW made AS SELECT w()::text"
)
TRIGGER = f"""CREATE FUNCTION d() RETURNS trigger LANGUAGE plpgsql
    AS $$BEGIN {DEFINE}; RETURN NULL; END$$;
    CREATE TRIGGER d AFTER UPDATE ON log EXECUTE FUNCTION d()"""


@pytest.mark.parametrize(
    ("schema", "defining"),
    [("", DEFINE), (TRIGGER, "UPDATE log SET n = 2")],
    ids=["in a database with no function", "by a trigger"],
)
def test_a_view_that_is_defined_after_writes_of_rows_is_seen(postgres, schema, defining):
    execute(postgres, f"CREATE TABLE log (n int); {schema}")
    commits = []
    with (
        proxied(postgres, CommitMonitor(commits.append)) as url,
        psycopg.connect(url, autocommit=True) as db,
    ):
        each("INSERT INTO log VALUES (1)", "TABLE log", defining, "TABLE made")(db)

    assert [commit.statements[0].text for commit in commits][2:] == ["TABLE made"]


def two_commits_in_one_sync(db):
    with db.pipeline():
        each("BEGIN", INSERT, "COMMIT", "BEGIN", INSERT, "COMMIT")(db)


@pytest.mark.parametrize(
    "act",
    [each("CALL in_parts()"), each(f"BEGIN; {INSERT}; COMMIT; {INSERT}"), two_commits_in_one_sync],
)
def test_commits_that_cannot_be_told_apart_are_marked(postgres, act):
    execute(postgres, SCHEMA)
    commits = []

    with (
        proxied(postgres, CommitMonitor(commits.append)) as url,
        psycopg.connect(url, autocommit=True) as db,
    ):
        act(db)

    assert [commit.hides_commits for commit in commits] == [True]


def test_the_catalogue_is_asked_about_the_copy(postgres):
    source, listener = parse_address(postgres), socket.create_server(("127.0.0.1", 0))
    name, asked = source.parts["name"], "SELECT FROM information_schema.tables WHERE table_catalog"
    with scratch_copy(source) as copy:
        proxy = PostgresProxy("postgres", source, copy)
        url = forms_of(postgres, source.kind, proxy, listener.getsockname()[1])[""]
        with proxy.serving(listener, copy, CommitMonitor(), False), psycopg.connect(url) as db:
            assert db.execute(f"{asked} = '{name}'").rowcount > 0
            assert db.execute(f"{asked} = %s", [name]).rowcount > 0


def test_parameters_are_read_in_text_and_in_binary(postgres):
    execute(postgres, "CREATE TABLE t (a int, b text, c bool, d float8, e int)")
    commits = []

    with proxied(postgres, CommitMonitor(commits.append)) as url, psycopg.connect(url) as db:
        db.execute("INSERT INTO t VALUES (%b, %t, %b, %b, %s)", [-7, "it's", False, 0.5, None])

    assert (
        StatementFormatter(RowMasker(keeps_all=True))(commits[0].statements[0])
        == "INSERT INTO t VALUES (-7, 'it''s', false, 0.5, NULL)"
    )


@pytest.mark.parametrize(
    ("options", "statement", "complaint"),
    [
        ({"sslmode": "require"}, "SELECT 1", "insists on TLS"),
        ({"dbname": "postgres"}, "SELECT 1", "the database `postgres`, not in --db"),
        ({}, "CREATE DATABASE other", "needs --scratch-db"),
    ],
)
def test_what_the_proxy_refuses_is_said_in_words(postgres, options, statement, complaint):
    monitor = CommitMonitor()

    with proxied(postgres, monitor) as url, pytest.raises(psycopg.Error):
        psycopg.connect(url, autocommit=True, **options).execute(statement)

    assert complaint in next(iter(monitor.refusals))


def test_a_scratch_server_with_tls_keeps_the_copies_off_the_source(
    project, crash, postgres, tmp_path
):
    execute(postgres, SCHEMA)
    port = parse_address(postgres).parts["hosts"].partition(":")[2]
    insert = f"""INSERT INTO t SELECT 1 FROM pg_stat_ssl
                 WHERE pid = pg_backend_pid() AND ssl AND inet_server_port() <> {port}"""
    with temporary_site(tmp_path) as site:
        scratch = start_postgres(site, "scratch", tls=True).fixture.url

        crashed = crash(postgres, command=("psql", postgres, "-c", insert), scratch_urls=(scratch,))

    assert crashed.outcomes == ["converged", "rows_doubled"]
    assert rows(postgres) == 0


def test_the_source_server_by_another_name_is_no_scratch_server(crash, postgres):
    twin = postgres.replace("127.0.0.1", "localhost")

    crashed = crash(postgres, command=("psql", "-c", "DROP ROLE nobody"), scratch_urls=(twin,))

    assert "reaches beyond the scratch copy" in crashed.told("job_failed")


def test_a_call_with_commits_inside_is_not_a_pass(crash, postgres, kill_after):
    kill_after("call")
    execute(postgres, SCHEMA)

    crashed = crash(postgres, command=("psql", "-c", "TRUNCATE t", "-c", "CALL in_parts()"))

    assert crashed.verdict == "inconclusive"
    assert "CALL in_parts()" in crashed.told("hidden_commits")


def test_neither_a_statement_in_flight_nor_a_detached_child_outlives_the_kill(
    project, crash, postgres
):
    execute(postgres, SCHEMA)
    slow = "INSERT INTO t SELECT 2 FROM pg_sleep(1) WHERE NOT EXISTS (SELECT FROM t WHERE n = 2)"
    started = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    script = f"""
        setsid --wait psql -c "{slow}" & child=$!
        while kill -0 $child && ! psql -Atc "{started}" | grep 1; do :; done
        psql -c "CREATE TABLE IF NOT EXISTS done ()"
        wait"""
    project.write({"job.sh": script})

    crash(postgres, command=("sh", "job.sh")).assert_converges()


def test_serial_ids_are_seen_through_even_with_no_foreign_key(project, crash, postgres):
    execute(
        postgres,
        """CREATE TABLE invoices (id serial PRIMARY KEY, who text UNIQUE,
                                  token uuid DEFAULT gen_random_uuid(),
                                  at timestamptz DEFAULT now());
           CREATE TABLE lines (parent int UNIQUE, cents numeric)""",
    )
    script = """
        INSERT INTO invoices (who) VALUES ('a') ON CONFLICT DO NOTHING;
        INSERT INTO invoices (who) VALUES ('b') ON CONFLICT DO NOTHING;
        INSERT INTO lines SELECT id, ascii(who) FROM invoices ON CONFLICT DO NOTHING;"""
    project.write({"job.sql": script})

    crashed = crash(postgres, command=("psql", "{db}", "-f", "job.sql"))

    crashed.assert_converges()
    assert rows(postgres, "pg_database WHERE datname LIKE 'truepass_scratch%'") == 0
    masked = {mask.place for mask in crashed.record.masks}
    assert masked == {"invoices.id", "invoices.token", "invoices.at", "lines.parent"}


def test_a_jdbc_job(project, crash, postgres):
    require(shutil.which("javac") and JDBC.exists(), "Java or its PostgreSQL driver is missing")
    execute(postgres, "CREATE TABLE t (n int); CREATE TABLE done ()")
    source = """
        import java.sql.*;
        public class Job {
            public static void main(String[] arguments) throws SQLException {
                Connection db = DriverManager.getConnection(arguments[0]);
                db.setAutoCommit(false);
                if (db.createStatement().executeQuery("SELECT FROM done").next()) return;
                PreparedStatement insert = db.prepareStatement("INSERT INTO t VALUES (?)");
                for (int n = 1; n <= 600; n++) { insert.setInt(1, n); insert.addBatch(); }
                insert.executeBatch();
                db.commit();
                db.createStatement().execute("INSERT INTO done DEFAULT VALUES");
                db.commit();
            }
        }"""
    project.write({"Job.java": source})
    subprocess.run(["javac", "Job.java"], cwd=project.root, check=True)

    command = ("java", "-XX:TieredStopAtLevel=1", "-cp", f"{JDBC}:.", "Job", "{db:jdbc}")
    crashed = crash(postgres, command=command)

    assert crashed.outcomes == ["converged", "rows_doubled", "rows_doubled", "converged"]
    assert "t: 600 rows doubled" in crashed.told("rows_doubled")


def test_yoyo_applies_a_migration_twice(project, crash, postgres, kill_after):
    kill_after("update accounts")
    execute(
        postgres,
        "CREATE TABLE accounts AS SELECT 1 AS id, 5 AS balance",
    )
    project.write({"migrations/0001.cents.sql": "UPDATE accounts SET balance = balance * 100"})
    yoyo, url = Path(sys.executable).with_name("yoyo"), postgres.replace("://", "+psycopg://")
    # Its own tables are made first, as on any database that it has migrated before.
    subprocess.run([yoyo, "break-lock", "--batch", "--database", url], cwd=project.root, check=True)

    crashed = crash(
        url,
        command=(yoyo, "apply", "--batch", "--database", "{db}", "migrations"),
        recover=f"'{yoyo}' break-lock --batch --database {{db}}",
    )

    assert crashed.verdict == "fail"
    told = "\n".join(map(crashed.told, crashed.failures))
    assert "balance=50000 (not 500)" in told
    assert "rerun_failed" not in crashed.failures


def test_a_prepared_transaction_of_one_trial_is_in_no_others_way(project, crash, postgres):
    execute(postgres, "CREATE TABLE t (n int); INSERT INTO t VALUES (1)")
    script = "BEGIN; UPDATE t SET n = 2; PREPARE TRANSACTION 'pay'; COMMIT PREPARED 'pay';"
    project.write({"job.sql": script})
    command = ("psql", "{db}", "-v", "ON_ERROR_STOP=1", "-f", "job.sql")

    crashed = crash(postgres, command=command, timeout=4)

    # The rerun waits for the lock of the transaction that the killed run prepared.
    assert crashed.outcomes == ["converged", "rerun_hung", "rerun_hung", "converged"]
    assert rows(postgres, "pg_database WHERE datname LIKE 'truepass_scratch%'") == 0


def test_the_row_that_a_reruns_error_quotes_is_masked(crash, postgres, kill_after):
    kill_after()
    execute(postgres, "CREATE TABLE t (holder text UNIQUE); CREATE TABLE s AS SELECT 'Madeup' a")

    steps = ("-c", "INSERT INTO t SELECT a FROM s", "-c", "INSERT INTO t VALUES (NULL)")
    crashed = crash(postgres, command=("psql", "{db}", "-v", "ON_ERROR_STOP=1", *steps))

    assert "Key (holder)=[masked]" in crashed.told("rerun_failed")
    assert "Madeup" not in repr(crashed.record)


@pytest.mark.parametrize(
    "link",
    [
        "CREATE EXTENSION dblink",
        """CREATE EXTENSION postgres_fdw; CREATE SERVER s FOREIGN DATA WRAPPER postgres_fdw;
           CREATE FOREIGN TABLE ledger (n int) SERVER s""",
    ],
)
def test_a_database_that_leads_to_another_needs_a_scratch_server(crash, postgres, link):
    execute(postgres, link)

    with pytest.raises(TruepassError, match=r"(?s)could change real data.*--scratch-db"):
        crash(postgres, command=("true",))
