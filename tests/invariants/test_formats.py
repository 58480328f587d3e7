"""What version 1 of each format stored must open in every later release."""

import shutil

from tests.support.services import ROOT


def test_version_1_still_opens(bare):
    shutil.copytree(ROOT / "tests/formats/invariants-v1", bare.root, dirs_exist_ok=True)
    bare.urls = ["sqlite:///states/1/1.sqlite"]

    [vetted] = bare.run("vet").json["candidates"]
    assert vetted["scoreSummary"]["scenarioLinkageScore"] == 15
    assert vetted["caught"]["corruption"] == "orders: its counter-example"
    assert bare.run("promote", "--all").json["invariants"] == [
        {"id": "INV-001", "totalScore": 100, "blockers": []}
    ]
    assert (
        "crash state: a refund was lost" in bare.run("mutate", "--states=states").json["unnoticed"]
    )
    assert bare.run("context").exit_code == 0
