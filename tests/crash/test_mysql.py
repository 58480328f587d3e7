"""The MySQL proxy, with real clients in front of it, and MySQL or MariaDB behind."""

import shutil
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pymysql
import pytest

from tests.support.billing import MULTI_STATEMENTS, empty_database, execute
from tests.support.services import TOOLS, require
from truepass.core.errors import TruepassError
from truepass.databases.address import parse_address
from truepass.databases.commits.formatting import StatementFormatter
from truepass.databases.commits.monitor import CommitMonitor
from truepass.databases.copies import scratch_copy
from truepass.databases.masking import RowMasker
from truepass.databases.mysql import connection
from truepass.databases.mysql.proxy import MysqlProxy

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("mysql")]

SCHEMA = """
    CREATE TABLE t (n int); CREATE TABLE plain (n int) ENGINE=MyISAM;
    CREATE FUNCTION f() RETURNS int BEGIN INSERT INTO t VALUES (1); RETURN 1; END;
    CREATE PROCEDURE whole() INSERT INTO t VALUES (1);
    CREATE PROCEDURE upsert() BEGIN INSERT INTO t SELECT 1 ON DUPLICATE KEY UPDATE n = 1; END;
    CREATE PROCEDURE built(db text) BEGIN
        SET @s = CONCAT('INSERT INTO ', db, '.t VALUES (1)'); PREPARE s FROM @s; EXECUTE s; END;
    CREATE PROCEDURE indirect(db text) CALL built(db);
    CREATE PROCEDURE in_parts() BEGIN INSERT INTO t VALUES (1); INSERT INTO t VALUES (2); END"""
INSERT = "INSERT INTO t VALUES (1)"


class Proxied:
    def __init__(self, source, copy):
        self.source, self.copy, self.name = source, copy, source.parts["name"]
        self._proxy = MysqlProxy("mysql", source, copy)

    @contextmanager
    def client(self, monitor, **settings):
        listener, (user, password) = socket.create_server(("127.0.0.1", 0)), self.source.login
        settings = {"user": user, "password": password, "database": self.name} | settings
        with self._proxy.serving(listener, self.copy, monitor, False):
            try:
                yield pymysql.connect(
                    port=listener.getsockname()[1],
                    client_flag=MULTI_STATEMENTS,
                    autocommit=True,
                    ssl_disabled=True,
                    local_infile=True,
                    **settings,
                )
            finally:
                monitor.job_ended.set()

    def rows(self, address):
        with connection.open_connection(address) as db:
            both = "SELECT (SELECT count(*) FROM t) + (SELECT count(*) FROM plain)"
            return connection.execute(db, both)[0][0]


@pytest.fixture(scope="module", params=["mysql", "mariadb"])
def proxied(request, mysql_urls):
    with empty_database(mysql_urls(request.param)) as url:
        execute(url, SCHEMA)
        with scratch_copy(parse_address(url)) as copy:
            yield Proxied(parse_address(url), copy)


def send(db, statements):
    return [connection.execute(db, statement) for statement in statements][-1]


WAYS = {
    "autocommit": [INSERT],
    "a transaction": ["BEGIN", INSERT, "COMMIT"],
    "autocommit off": ["SET autocommit = 0", INSERT, "COMMIT"],
    "autocommit turned on": ["SET autocommit = 0", INSERT, "SET @@session.autocommit=1"],
    "DDL": ["BEGIN", INSERT, "DROP TABLE IF EXISTS absent"],
    "a second BEGIN": ["BEGIN", INSERT, "START TRANSACTION"],
    "unlocking": ["SET autocommit = 0", "LOCK TABLES t WRITE", INSERT, "UNLOCK TABLES"],
    "after a rollback": ["BEGIN", INSERT, "ROLLBACK", "SELECT 1", INSERT],
    "after a temporary table": ["BEGIN", INSERT, "CREATE TEMPORARY TABLE x (n int)", "COMMIT"],
    "MyISAM in a transaction": ["BEGIN", "INSERT INTO plain VALUES (1)"],
    "a script": [f"SELECT ';\\''; {INSERT}; # and;\n {INSERT}"],
    "a comment that runs": [f"/*!40101 {INSERT} */"],
    "a function": ["SELECT f()"],
    "a procedure": ["CALL whole()"],
    "PREPARE": [f"SET @s = '{INSERT}'", "PREPARE s FROM @s", "EXECUTE s"],
    "a local file": ["LOAD DATA LOCAL INFILE '{file}' INTO TABLE t"],
}


@pytest.mark.parametrize("how", WAYS)
def test_a_client_is_held_on_either_side_of_each_commit(proxied, how, tmp_path):
    (file := tmp_path / "rows").write_text("1\n")
    statements = [each.replace("{file}", str(file)) for each in WAYS[how]]
    for side, more in (("before", 0), ("after", 1)):
        monitor, before = CommitMonitor(lambda commit, side=side: side), proxied.rows(proxied.copy)
        with ThreadPoolExecutor() as threads, proxied.client(monitor) as db:
            threads.submit(send, db, statements)
            assert monitor.halted.wait(60)
        assert proxied.rows(proxied.copy) == before + more


@pytest.mark.parametrize(
    ("statements", "hidden"),
    [
        (["CALL in_parts()"], [True]),
        (["CALL whole()", "CALL upsert()"], [False, False]),
        ([f"CREATE PROCEDURE short() {INSERT}; CALL short(); DROP PROCEDURE short"], [False] * 3),
        (["BEGIN", "CALL in_parts()", "COMMIT"], [False]),
        ([f"{INSERT}; {INSERT}"], [False, False]),
        (["SELECT * FROM t FOR UPDATE", "SHOW TABLES", "BEGIN", "SELECT 1 INTO @n", "COMMIT"], []),
    ],
)
def test_commits_that_cannot_be_told_apart_are_marked(proxied, statements, hidden):
    commits = []
    with proxied.client(CommitMonitor(commits.append)) as db:
        send(db, statements)
    assert [commit.hides_commits for commit in commits] == hidden


def test_reading_a_view_that_calls_a_writing_function_is_a_commit(proxied):
    views = {"writes": "f() AS n", "above": "n FROM writes"}
    commits = []
    with proxied.client(CommitMonitor(commits.append)) as db:
        send(db, [f"CREATE VIEW {name} AS SELECT {body}" for name, body in views.items()])
        send(db, [f"SELECT * FROM `{name}`" for name in (*views, "t")])
        send(db, [f"DROP VIEW {', '.join(views)}"])

    read = [commit.statements[0].text for commit in commits[2:-1]]
    assert read == ["SELECT * FROM `writes`", "SELECT * FROM `above`"]


def test_the_databases_own_name_leads_to_the_copy(proxied):
    name, before = proxied.name, proxied.rows(proxied.copy)
    with proxied.client(CommitMonitor(), database=None) as db:
        db.select_db(name)
        send(
            db,
            [
                f"CREATE DATABASE IF NOT EXISTS {name}",
                f"USE `{name}`",
                f"INSERT INTO `{name}` /* */ . t VALUES (1)",
                f"INSERT INTO t SELECT {name}.n FROM {name}.t AS {name} LIMIT 1",
                f"PREPARE s FROM 'INSERT INTO {name}.t VALUES (1)'; EXECUTE s",
                "CREATE TABLE made AS SELECT 'call; grant me this' AS wish;;",
                f"CREATE PROCEDURE one() BEGIN END; USE {name}; CREATE PROCEDURE two() BEGIN"
                f" PREPARE s FROM 'INSERT INTO {name}.t VALUES (1)'; EXECUTE s; END",
                "CALL two()",
            ],
        )
        listed = f"FROM information_schema.tables WHERE table_schema = '{name}'"
        assert send(db, [f"SELECT DATABASE() {listed} AND table_name = 'made'"]) == [(name,)]
    assert (proxied.rows(proxied.source), proxied.rows(proxied.copy)) == (0, before + 4)


def test_a_procedure_may_build_a_statement_on_a_server_without_the_source(proxied, mysql_urls):
    urls = map(mysql_urls, ("mysql", "mariadb"))
    other = next(url for url in urls if proxied.source.parts["hosts"] not in url)
    with empty_database(other) as url:
        execute(url, SCHEMA)
        apart = Proxied(proxied.source, copy := parse_address(url))
        with apart.client(CommitMonitor()) as db:
            send(db, [f"CALL built('{copy.parts['name']}')"])
        assert apart.rows(copy) == 1


def test_a_named_lock_is_the_copys_own(proxied):
    with connection.open_connection(proxied.source) as real, proxied.client(CommitMonitor()) as db:
        lock = ["SELECT GET_LOCK(CONCAT('migr', 'ate'), 0), IS_FREE_LOCK('migrate')"]
        assert send(real, lock) == send(db, lock) == [(1, 0)]


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("USE test", "the database `test`"),
        ("CREATE TABLE test.x (n int)", "the database `test`"),
        ("SELECT 1 AS test; CREATE TABLE `test`.x SELECT 1 AS test", "the database `test`"),
        ("SET @s = 'CREATE TABLE test.x (n int)'; PREPARE s FROM @s", "the database `test`"),
        ("DELETE FROM mysql.time_zone", "the database `mysql`"),
        ("CREATE DATABASE another", "the database `another`"),
        ("CREATE USER someone", "reaches beyond the copy"),
        ("/*!50000 SET GLOBAL max_connections = 500 */", "reaches beyond the copy"),
        ("SELECT 1 INTO OUTFILE 'out'", "reaches beyond the copy"),
        ("CALL built('{name}')", "needs --scratch-db"),
        ("PREPARE s FROM 'CALL indirect(\"{name}\")'; EXECUTE s", "needs --scratch-db"),
        ("CREATE PROCEDURE a() BEGIN DROP DATABASE {name}; END; CALL a()", "needs --scratch-db"),
        ("CREATE PROCEDURE b() BEGIN PREPARE s FROM 'DELETE FROM test.x'; END", "`test`"),
        ("BEGIN NOT ATOMIC EXECUTE IMMEDIATE 'DELETE FROM ' '{name}.t'; END", "needs --scratch-db"),
        ("KILL 999999", "not its own"),
    ],
)
def test_what_the_proxy_refuses_is_said_in_words(proxied, statement, words):
    monitor = CommitMonitor()
    with proxied.client(monitor) as db, pytest.raises(pymysql.Error, match=words):
        send(db, [statement.replace("{name}", proxied.name)])
    assert words in "".join(monitor.refusals)
    assert proxied.rows(proxied.source) == 0


@pytest.mark.parametrize(
    ("login", "words"), [({"password": "x"}, "another password"), ({"database": "test"}, "`test`")]
)
def test_a_wrong_login_is_refused(proxied, login, words):
    with pytest.raises(pymysql.Error, match=words), proxied.client(CommitMonitor(), **login):
        pass


def test_values_are_masked_whichever_way_they_are_quoted(proxied):
    commits = []
    with proxied.client(CommitMonitor(commits.append)) as db:
        send(db, ["""DELETE FROM t WHERE n IN (LENGTH('O\\'Hara'), LENGTH("Kim")) # Lee"""])
    [statement] = commits[0].statements
    assert StatementFormatter()(statement).endswith("(LENGTH([masked]), LENGTH([masked]))")
    assert "'O''Hara'" in StatementFormatter(RowMasker(keeps_all=True))(statement)


NODE_JOB = """
const mysql = require("mysql2/promise");
(async () => {
  const db = await mysql.createConnection(process.env.DATABASE_URL);
  for (const { id } of (await db.execute("SELECT id FROM orders WHERE NOT paid"))[0]) {
    await db.beginTransaction();
    await db.execute("INSERT INTO payments (order_id, made_at) VALUES (?, ?)", [id, new Date()]);
    await db.execute("INSERT INTO sent VALUES (?, ?)", [id, "MAIL"]);
    await db.execute("UPDATE orders SET paid = 1 WHERE id = ?", [id]);
    await db.commit();
  }
  await db.end();
})();
"""


def test_a_node_job_that_writes_to_a_table_without_transactions(project, crash, mysql):
    require(shutil.which("node") and (TOOLS / "mysql2").exists(), "Node's mysql2 is not installed")
    execute(
        mysql,
        """CREATE TABLE orders (id int PRIMARY KEY, paid bool); INSERT INTO orders VALUES (7, 0);
           CREATE TABLE payments (id serial, order_id int, made_at datetime(3));
           CREATE TABLE sent (order_id int, kind text) ENGINE=MyISAM""",
    )
    project.write({"job.js": NODE_JOB})
    (project.root / "node_modules").symlink_to(TOOLS / "mysql2/node_modules")

    crashed = crash(mysql, command=("node", "job.js"))

    assert crashed.outcomes == ["converged", "rows_doubled", "rows_doubled", "converged"]
    assert "INSERT INTO sent VALUES (7" in crashed.told("rows_doubled")
    assert "'MAIL')" in crashed.told("rows_doubled")
    assert "payments.id: a generated id" in crashed.told("masks")


def test_a_database_with_a_view_that_writes_is_copied(crash, mysql):
    execute(mysql, "CREATE TABLE log (n int)")
    writes = "BEGIN INSERT INTO log VALUES (1); RETURN 1; END"
    execute(mysql, f"CREATE FUNCTION note() RETURNS int DETERMINISTIC {writes}")
    execute(mysql, "CREATE VIEW noting AS SELECT note() AS n")
    job = (
        "import os, pymysql, urllib.parse as u; a = u.urlsplit(os.environ['DATABASE_URL']);"
        "pymysql.connect(host=a.hostname, port=a.port, user=a.username, password=a.password or '',"
        "database=a.path[1:], autocommit=True).query('SELECT * FROM noting')"
    )

    crashed = crash(mysql, command=(sys.executable, "-c", job))

    assert crashed.outcomes == ["converged", "rows_doubled"]


def test_a_view_of_another_database_needs_a_scratch_server(crash, mysql, mysql_url):
    with empty_database(mysql_url) as other:
        execute(other, "CREATE TABLE t (n int)")
        execute(mysql, f"CREATE VIEW v AS SELECT * FROM {parse_address(other).parts['name']}.t")
        with pytest.raises(TruepassError, match="could change real data"):
            crash(mysql, command=(sys.executable, "-c", ""))
