"""`invariants check` beside its own queries on a bare driver, and its memory as the data grows.

Run on an idle machine, from the repository's root, naming any of sqlite, postgres, mongo, cross:
python -m benchmarks.invariants sqlite postgres
"""

import json
import os
import sqlite3
import sys
import tempfile
import time
from collections import deque
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL

import psutil
import psycopg
import pymongo

from tests.support.billing import EXAMPLE, execute
from tests.support.databases import temporary_site
from tests.support.services import installed_by_ci
from truepass.jobs.repro.fixtures.mongodb import start_mongodb
from truepass.jobs.repro.fixtures.postgres import start_postgres

SIZES = (1_000_000, 10_000_000)
MONTH = "2026-01"
# One row in a hundred has an expired lease, so there are violations to count and to sample.
TABLES = """
    CREATE {kind} TABLE billing_targets AS
        SELECT {month} AS billing_month, n AS user_id FROM {numbers};
    CREATE {kind} TABLE billing_work AS SELECT *,
        CASE WHEN user_id % 100 = 0 THEN 'PROCESSING' ELSE 'CALCULATED' END AS status,
        CASE WHEN user_id % 100 = 0 THEN {long_ago} END AS lease_until
    FROM billing_targets;
    CREATE INDEX work_by_user ON billing_work (billing_month, user_id);
    ANALYZE"""
ONE_SNAPSHOT_EACH = {
    "collection": "billing_snapshot",
    "pipeline": [{"$group": {"_id": "$user_id", "n": {"$sum": 1}}}, {"$match": {"n": {"$gt": 1}}}],
}


def fill(url, rows):
    if url.startswith("mongodb"):
        with pymongo.MongoClient(url) as client:
            client.get_default_database().aggregate(
                [
                    {"$documents": [{"first": n} for n in range(1, rows, 10_000)]},
                    {"$project": {"user_id": {"$range": ["$first", {"$add": ["$first", 10_000]}]}}},
                    {"$unwind": "$user_id"},
                    {"$set": {"billing_month": MONTH}},
                    {"$out": "billing_snapshot"},
                ]
            )
        return
    counting = f"SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < {rows}"
    words = {
        "kind": "",
        "month": f"'{MONTH}'",
        "long_ago": "'2020-01-01 00:00:00'",
        "numbers": f"(WITH RECURSIVE up(n) AS ({counting}) SELECT n FROM up)",
    }
    if url.startswith("postgresql"):
        words = {
            "kind": "UNLOGGED",
            "month": f"text '{MONTH}'",
            "long_ago": "timestamptz '2020-01-01'",
            "numbers": f"generate_series(1, {rows}) n",
        }
    execute(url, "DROP TABLE IF EXISTS billing_targets; DROP TABLE IF EXISTS billing_work")
    execute(url, TABLES.format_map(words))
    # Else whichever side reads the new rows first pays for marking them visible, or for writeback.
    if url.startswith("postgresql"):
        execute(url, "VACUUM")
        execute(url, "CHECKPOINT")
    os.sync()


def queries_for(engine):
    if engine == "mongo":
        return [json.dumps(ONE_SNAPSHOT_EACH)]
    if engine == "cross":
        return [(EXAMPLE / "postgres/invariants/INV-003.check.json").read_text()]
    return [(EXAMPLE / f"invariants/INV-00{n}.sql").read_text() for n in (1, 2, 4)]


def run_bare(query, urls):
    """For a cross check, this only fetches the inputs: no one database can compare them."""
    match json.loads(query) if query.startswith("{") else {"sql": query}:
        case {"inputs": inputs}:
            for part in inputs.values():
                run_bare(json.dumps(part), urls)
        case {"collection": name, "pipeline": stages}:
            stages = json.loads(json.dumps(stages).replace(":month", MONTH))
            with pymongo.MongoClient(urls[-1]) as client:
                deque(client.get_default_database()[name].aggregate(stages, allowDiskUse=True), 0)
        case {"sql": sql} if urls[0].startswith("sqlite"):
            with closing(sqlite3.connect(urls[0].removeprefix("sqlite:///"))) as connection:
                deque(connection.execute(sql, {"month": MONTH}), 0)
        case {"sql": sql}:
            with psycopg.connect(urls[0]) as connection:
                deque(connection.execute(sql.replace(":month", f"'{MONTH}'")), 0)


def time_bare(queries, urls):
    started = time.perf_counter()
    for query in queries:
        run_bare(query, urls)
    return time.perf_counter() - started


def time_check(command, folder):
    """Seconds and peak megabytes. Watching one process takes no time from the database."""
    started, peak = time.perf_counter(), 0
    with psutil.Popen(command, cwd=folder, stdout=DEVNULL, stderr=DEVNULL) as check:
        while check.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, check.memory_info().rss)
            time.sleep(0.02)
    assert check.returncode == 0
    return time.perf_counter() - started, peak / 2**20


def measure(engine, urls, rows):
    queries = queries_for(engine)
    with tempfile.TemporaryDirectory() as folder:
        for n, query in enumerate(queries):
            fields = {"id": f"{n}", "scope": "always", "checkType": engine, "checkRef": f"{n}.txt"}
            # So that its exit code, which is checked, says that it counted right.
            fields["expectedViolationCount"] = rows // 100 if "lease_until" in query else 0
            Path(folder, f"{n}.json").write_text(json.dumps(fields))
            Path(folder, f"{n}.txt").write_text(query)
        command = [sys.executable, "-m", "truepass", "invariants", "check", "--dir=.", "--json"]
        command += [f"--param=month={MONTH}", "--timeout=900", *(f"--db={url}" for url in urls)]
        if rows == SIZES[0]:
            # Python compiles a package on its first run, and never again.
            time_check(command, folder)
        # Each side goes first once, so neither is always the one that warms the cache.
        for first in ("check", "queries"):
            own = time_bare(queries, urls) if first == "queries" else None
            whole, peak = time_check(command, folder)
            own = own or time_bare(queries, urls)
            print(
                f"{engine:9}{rows:>11,} rows  {first:>7} first  queries {own:5.1f} s"
                f"  check {whole:5.1f} s  ratio {whole / own:.2f}  peak {peak:.0f} MB",
                flush=True,
            )


@contextmanager
def databases_for(engine):
    os.environ.update(installed_by_ci("mongodb"))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "site").mkdir()
        site = stack.enter_context(temporary_site(folder / "site"))
        urls = [f"sqlite:///{folder}/billing.db"] if engine == "sqlite" else []
        if engine in ("postgres", "cross"):
            urls.append(start_postgres(site, "postgres").fixture.url)
        if engine in ("mongo", "cross"):
            urls.append(start_mongodb(site, "mongodb").fixture.url)
        yield urls


if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for engine in sys.argv[1:] or ["sqlite", "postgres", "mongo", "cross"]:
        with databases_for(engine) as urls:
            for rows in SIZES:
                for url in urls:
                    fill(url, rows)
                measure(engine, urls, rows)
