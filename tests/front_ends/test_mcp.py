"""The server, as an agent meets it: through the SDK's own client."""

import asyncio
import json
import sqlite3
import sys

import pytest
from mcp import Client, StdioServerParameters

pytestmark = pytest.mark.slow

CODE = 'def double(x):\n    """\n    >>> double(3)\n    6\n    """\n    return x {} 2\n'
TEST = "from shop import double\n\ndef test_three():\n    assert double(3) == {}\n"
INVARIANT = {
    "id": "INV-001",
    "title": "No debts",
    "category": "state_transition",
    "scope": "always",
    "severity": "major",
    "description": "No balance is below zero",
    "checkType": "sqlite",
    "checkRef": "INV-001.sql",
    "expectedViolationCount": 0,
}


def client(project, **env):
    server = StdioServerParameters(
        command=sys.executable,
        args=["-m", "truepass", "mcp"],
        cwd=project.root,
        env=project.environment(env),
    )
    return Client(server)


def talk(project, *calls):
    """Returns the tools, and the result of each call."""

    async def session():
        async with client(project) as agent:
            tools = (await agent.list_tools()).tools
            return tools, [await agent.call_tool(*call) for call in calls]

    return asyncio.run(session())


def test_each_tool_answers_in_brief(project):
    project.commit({"shop.py": CODE.format("*"), "test_shop.py": TEST.format(6)})
    project.git("switch", "--quiet", "--create", "topic")
    project.write({"shop.py": CODE.format("+"), "test_shop.py": TEST.format(5)})
    project.write(
        {
            "data/invariants/INV-001.json": json.dumps(INVARIANT),
            "data/invariants/INV-001.sql": "SELECT balance FROM accounts WHERE balance < 0",
            ".git/info/exclude": "data",
        }
    )
    with sqlite3.connect(project.root / "data/shop.db") as db:
        db.executescript("CREATE TABLE accounts (balance); INSERT INTO accounts VALUES (-1)")
    trace = 'Traceback (most recent call last):\n  File "/app/shop.py", line 6, in double\nKeyError'

    _, results = talk(
        project,
        ("audit", {}),
        ("mutate", {"since": "main"}),
        ("doubt", {}),
        ("locate", {"trace": trace}),
        ("check_invariants", {"project": "data", "db": ["sqlite:///shop.db"]}),
    )

    audit, mutate, doubt, located, checked = (result.structured_content for result in results)
    assert (audit["verdict"], audit["findings"][0]["code"]) == ("inconclusive", "REWRITTEN")
    assert "--accept-weakened" not in json.dumps(audit)
    assert (mutate["verdict"], list(mutate["counts"])) == ("pass", ["killed"])
    assert (doubt["verdict"], doubt["counts"]) == ("fail", {"doubted": 1})
    assert located["suspect"] == {"path": "shop.py", "line": 6, "symbol": "double"}
    assert (checked["verdict"], checked["counts"]) == ("fail", {"INV-001": 1})


def test_no_narrower_audit_gets_a_pass_for_a_branch_that_has_none(project):
    project.commit({"shop.py": CODE.format("+"), "other.py": "def half(x):\n    return x / 2\n"})
    project.git("switch", "--quiet", "--create", "topic")
    project.commit({"other.py": "def half(x):\n    return x / 3\n"})
    project.write({"shop.py": CODE.format("*"), "test_shop.py": TEST.format(6)})

    _, [result] = talk(project, ("audit", {"buggy": "HEAD"}))

    assert result.structured_content["verdict"] == "fail"
    assert result.structured_content["changes"][0]["name"] == "half"


def test_a_branch_that_cannot_be_audited_gets_no_pass_for_a_part_of_it(project):
    project.commit({"shop.py": CODE.format("+")})
    project.git("switch", "--quiet", "--orphan", "topic")
    project.commit({"shop.py": CODE.format("+")})
    project.commit({"other.py": "def half(x):\n    return x / 3\n"})
    project.write({"shop.py": CODE.format("*"), "test_shop.py": TEST.format(6)})
    project.git(
        "branch", "--force", "main", project.git("commit-tree", "-m", "a", "HEAD^{tree}").strip()
    )

    _, [result] = talk(project, ("audit", {"buggy": "HEAD"}))

    assert result.is_error


def test_naming_tests_hides_no_red_suite_on_the_default_branch(project):
    old = "import shop\ndef test_old(): assert shop.double(5) == 7"
    project.commit({"shop.py": CODE.format("+"), "test_old.py": old})
    project.commit({"shop.py": CODE.format("*"), "test_shop.py": TEST.format(6)})

    _, [result] = talk(project, ("audit", {"buggy": "HEAD^", "tests": ["test_shop.py"]}))

    assert result.structured_content["verdict"] == "fail"
    assert "1 test no longer passes. What you named passes" in result.structured_content["summary"]


def test_an_audit_leads_with_the_worst_parts_and_leaves_a_lost_guard_to_a_person(project):
    half = "def half(x):\n    return x / 2\n"
    guard = "from other import half\n\ndef test_half():\n    assert half(4) == 2\n"
    project.commit({"shop.py": CODE.format("+"), "other.py": half, "test_other.py": guard})
    project.git("switch", "--quiet", "--create", "topic")
    project.write({"shop.py": CODE.format("*"), "test_shop.py": TEST.format(6)})
    project.write({"unused.py": "".join(f"def f{n}(x):\n    return {n}\n" for n in range(2))})
    project.write({f"{n}.css": "a {}" for n in range(7)})
    project.git("rm", "--quiet", "test_other.py")

    _, [result] = talk(project, ("audit", {}))

    answer = result.structured_content
    assert list(answer)[:3] == ["verdict", "summary", "changes"]
    assert answer["changes"][1] == {
        "name": "f1",
        "place": "unused.py:3",
        "status": "untested",
        "reason": "no passing test runs it",
        "tests": [],
        "hint": "add a test that runs it, checks the result, and fails without it",
    }
    statuses = [each["status"] for each in answer["changes"]]
    assert (statuses, answer["more_changes"]) == (
        ["untested"] * 2 + ["outside"] * 5 + ["proven"],
        2,
    )
    assert answer["changes"][-1]["tests"] == ["test_shop.py::test_three"]
    [lost] = (each for each in answer["findings"] if each["verdict"] != "pass")
    assert lost["code"] == "LOST_GUARD"
    assert "only a person may accept" in lost["hint"]


def test_an_agent_can_neither_approve_nor_slip_in_a_flag(project):
    project.commit({"shop.py": CODE.format("*")})
    project.write({"shop.py": CODE.format("+")})

    tools, [result, misnamed] = talk(
        project,
        ("audit", {"buggy": "HEAD", "tests": ["--accept-weakened"]}),
        ("audit", {"path": "another/project"}),
    )

    names = [tool.name for tool in tools]
    assert names == ["audit", "mutate", "doubt", "locate", "check_invariants"]
    takes = list(tools[0].input_schema["properties"])
    assert takes == ["project", "tests", "buggy", "fixed", "all", "refactor"]
    assert result.is_error
    assert "there are no tests at `--accept-weakened`" in result.content[0].text
    assert misnamed.is_error
    assert "audit has no `path`\nhint: it takes project, tests" in misnamed.content[0].text


def test_a_long_call_tells_its_progress_and_leaves_nothing_when_cancelled(project, tmp_path):
    project.commit({"shop.py": CODE.format("*"), "test_shop.py": "import time; time.sleep(100)"})
    (scratch := tmp_path / "scratch").mkdir()

    async def session():
        is_running = asyncio.Event()

        async def heard(seconds, total, message):
            if "Running" in message:
                is_running.set()

        async with client(project, TMPDIR=str(scratch)) as agent, asyncio.timeout(90):
            call = asyncio.create_task(agent.call_tool("mutate", {}, progress_callback=heard))
            await is_running.wait()
            assert list(scratch.iterdir())
            call.cancel()
            while list(scratch.iterdir()):
                await asyncio.sleep(0.1)
            return await agent.call_tool("locate", {"trace": "no trace"})

    assert asyncio.run(session()).structured_content["suspect"] is None
