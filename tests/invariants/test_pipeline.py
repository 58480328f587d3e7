"""From the Context Pack to an active INV-004, on the example. Only the model is a stand-in."""

import json

import pytest

from tests.support.billing import EXAMPLE, billing, copy_example, empty_database
from tests.support.model_server import ModelServer
from truepass.databases.address import parse_address

pytestmark = pytest.mark.xdist_group("databases")

PROPOSED = json.loads((EXAMPLE / "invariants/pipeline/candidates.json").read_text())


def whole_pipeline(job, folder, proposed):
    """Returns what `vet` said of each candidate, having checked every other step."""

    def step(*arguments, exit_code=0):
        ran = job.run(*arguments, f"--dir={folder}")
        assert ran.exit_code == exit_code, ran.json["findings"]
        packages.append(ran.json["package"])
        return ran.json

    packages = []
    for pattern in ("INV-004.*", "reviews", "pipeline/*.json"):
        job.forget(pattern, folder)
    step("context", "--notes-file=invariants/pipeline/notes.toml")
    with ModelServer(json.dumps({"candidates": proposed})) as server:
        step("propose", f"--server={server.url}")
    vetted = step("vet", exit_code=1)["candidates"]
    step("review", "C-4", "--approve", "--by=A reviewer", "--reason=Sets, not counts")
    step("promote", "INV-004")
    step("promote", "--all")
    assert len(step("check")["invariants"]) == 4
    assert all(one["toldBy"] for one in step("mutate")["weakenings"])
    job.execute("UPDATE billing_work SET user_id = 999 WHERE user_id = 3")
    found = {one["id"]: one["violations"] for one in step("check", exit_code=1)["invariants"]}
    assert found == {"INV-001": 0, "INV-002": 0, "INV-003": 1, "INV-004": 2}
    assert [job.verifies(package) for package in packages] == [True] * 9
    return {one["id"]: [finding["code"] for finding in one["findings"]] for one in vetted}


EXPECTED = {
    "C-1": ["DUPLICATE_OF_ACTIVE"],
    "C-2": ["SQL_SHAPE_INVALID", "CATEGORY_SQL_MISMATCH", "SCENARIO_NOT_LINKED"],
    "C-3": ["NEVER_FIRES"],
    "C-4": [],
}


def test_on_sqlite(job):
    assert whole_pipeline(job, "invariants", PROPOSED) == EXPECTED


@pytest.fixture
def on_servers(job, postgres_url, mongo_url):
    with empty_database(postgres_url) as database, empty_database(mongo_url) as mongo:
        billing("init", "--users=3", database=database, mongo=mongo)
        billing("run", database=database, mongo=mongo)
        job.urls = [database, mongo]
        yield job


def test_on_postgres_with_mongodb(on_servers):
    groups = [{"$group": {"_id": "$user_id", "n": {"$sum": 1}}}, {"$match": {"n": {"$gt": 1}}}]
    one_snapshot = {
        "id": "C-5",
        "category": "uniqueness",
        "description": "A user has at most one snapshot",
        "sql_check": {"collection": "billing_snapshot", "pipeline": groups},
        "scenarios": ["S-003"],
    }
    amounts = {
        "id": "C-6",
        "category": "cross_db",
        "description": "Each snapshot has the amount of its work",
        "sql_check": {
            "inputs": {
                "w": {"sql": "SELECT user_id, amount_cents FROM billing_work"},
                "s": {
                    "collection": "billing_snapshot",
                    "pipeline": [{"$project": {"user_id": 1, "amount_cents": 1}}],
                },
            },
            "sql": "SELECT * FROM s JOIN w USING (user_id) WHERE s.amount_cents <> w.amount_cents",
        },
    }
    proposed = [*PROPOSED, PROPOSED[3] | one_snapshot, PROPOSED[3] | amounts]

    vetted = whole_pipeline(on_servers, "postgres/invariants", proposed)

    assert vetted == EXPECTED | {"C-5": [], "C-6": []}
    password = parse_address(on_servers.urls[0]).parts["password"].encode()
    assert not any(password in p.read_bytes() for p in on_servers.root.rglob("*") if p.is_file())


def test_the_committed_example_passes_its_own_gate_as_a_user_runs_it(job):
    copy_example(job.root)
    data = ["--db", "sqlite:///billing.db", "--param", "month=2026-01"]
    ran = job.project.run("invariants", "promote", "--all", *data)
    assert (ran.exit_code, "1 invariant still passes the gate" in ran.stdout) == (0, True)
