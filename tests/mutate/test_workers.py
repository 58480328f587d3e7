"""Workers whose tests meet outside the sandbox. A folder stands in for the server they share."""

import pytest

SHOP = "def fee(n):\n    result = n * 2\n    unused = 1 + 2 + 3 + 4\n    return result\n"
HEAD = "import os, pathlib, shop\nshared = pathlib.Path({shared!r})\n"
CLASHES = {
    "both baselines fail alike": """
def test_fee():
    with (shared / "runs").open("a") as runs:
        print(file=runs, flush=True)
        assert runs.tell() > 2
    assert shop.fee(3) == 6
""",
    "the clash begins after the baselines": """
def test_fee():
    assert not (os.getenv("PYTEST_XDIST_WORKER") and (shared / "spoilt").exists())
    if shop.fee(3) != 6:
        (shared / "spoilt").touch()
    assert shop.fee(3) == 6
""",
}


@pytest.mark.slow
@pytest.mark.parametrize("clash", CLASHES)
def test_a_clash_at_any_moment_gives_the_statuses_of_one_worker(project, mutate, tmp_path, clash):
    (shared := tmp_path / "shared").mkdir()
    project.commit(
        {"shop.py": SHOP, "test_shop.py": HEAD.format(shared=str(shared)) + CLASHES[clash]}
    )

    two, one = (mutate(settings={"sandbox": "none"}, jobs=jobs) for jobs in (2, 1))

    assert {each.status.value for each in one.mutants} == {"killed", "survived"}
    assert [each.status for each in two.mutants] == [each.status for each in one.mutants]
    assert (two.took_turns, two.why_isolated, two.faults) == (True, None, ())
