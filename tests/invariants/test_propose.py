"""The Context Pack, and what a model makes of it."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.invariants.conftest import SAME_USERS
from tests.support.model_server import ModelServer, fails, live_server, says
from truepass.core.errors import TruepassError
from truepass.jobs.invariants.proposing import parse_answer

PACK, CANDIDATES = "invariants/pipeline/context-pack.json", "invariants/pipeline/candidates.json"
GOOD = json.dumps(SAME_USERS)


@pytest.fixture
def real_model():
    return live_server()


def test_the_pack_is_the_same_whatever_the_rows_the_path_and_the_line_ends(job):
    committed = (job.root / PACK).read_bytes()
    job.execute("INSERT INTO users VALUES (77, 'a-private-plan', 'ACTIVE')")
    shutil.move(job.root / "billing.db", job.root / "moved.db")
    job.urls = ["sqlite:///moved.db"]
    source = job.root / "billing.py"
    source.write_bytes(source.read_bytes().replace(b"\n", b"\r\n"))
    job.forget("pipeline/context-pack.json")

    assert job.run("context").exit_code == 0

    assert (job.root / PACK).read_bytes() == committed
    for held in (b"CREATE TABLE billing_work", b"def claim(", b"S-003", b"PENDING -> PROCESSING"):
        assert held in committed


def test_a_secret_in_the_source_stays_out_of_the_pack(job):
    job.project.write({"billing.py": "URL = 'postgresql://app:" + "s3cr3t-Xy9@db/app'"})
    job.run("context")
    assert "s3cr3t" not in (job.root / PACK).read_text()


@pytest.mark.parametrize(
    ("notes", "cause"),
    [
        ('sources = ["nowhere.py"]', "no file in this folder"),
        ('sources = ["../*"]', "no file in this folder"),
        ('intnet = "x"', "intnet"),
        ('[[scenarios]]\nid = "S-1"\ndescription = "x"\ntables = ["werk"]', "werk"),
        ('[[scenarios]]\nid = "S-1"\ndescription = "x"\ntables = []\n' * 2, "two scenarios"),
    ],
)
def test_wrong_notes_are_refused(job, notes, cause):
    job.project.write({"invariants/pipeline/notes.toml": notes})
    with pytest.raises(TruepassError, match=cause):
        job.run("context")


def propose(job, reply):
    with ModelServer(reply) as server:
        return job.run("propose", f"--server={server.url}", "--overwrite"), server


def test_one_malformed_candidate_does_not_lose_the_rest(job):
    answer = f'```json\n[{GOOD}, {{"id": "C-2", "sql_check": "a "quote""}}, {GOOD}]\n```'

    ran, server = propose(job, answer)

    assert (ran.exit_code, ran.codes) == (0, {"MALFORMED"})
    assert [one["id"] for one in job.read(CANDIDATES)] == ["C-1", "C-2"]
    assert (job.root / CANDIDATES).with_suffix(".raw.txt").read_text() == answer + "\n"
    assert "sql_check" in json.dumps(server.requests[0]["response_format"])
    for told in ("CREATE TABLE billing_work", "S-002", ":month", "two billing_work rows"):
        assert told in server.prompt()


def test_a_cut_off_answer_is_inconclusive_and_keeps_the_whole_candidates(job):
    ran, _ = propose(job, says(f'{{"candidates": [{GOOD}, {GOOD[:-30]}', "length"))
    assert (ran.exit_code, job.read(CANDIDATES)) == (3, [SAME_USERS])


@pytest.mark.parametrize("reply", ["I cannot help", "[]", says(None), fails(404)])
def test_no_candidate_is_inconclusive_and_overwrites_nothing(job, reply):
    before = job.project.snapshot()
    ran, _ = propose(job, reply)
    assert (ran.exit_code, job.project.snapshot()) == (3, before)
    assert (job.root / ran.json["package"] / "model.json").exists()


def test_candidates_are_not_overwritten_unasked(job):
    with pytest.raises(TruepassError, match="--overwrite"):
        job.run("propose")


@given(
    st.lists(st.sampled_from([GOOD, '{"sql_check": oops}', "7"]), max_size=6), st.integers(0, 40)
)
def test_every_whole_candidate_is_kept_with_an_id_of_its_own(items, cut):
    text = f"[{', '.join([*items, GOOD[:cut]])}"
    entries, _ = parse_answer(text)
    assert len({entry["id"] for entry in entries}) == items.count(GOOD)


def test_a_real_model_proposes_candidates_that_can_be_vetted(real_model, job):
    ran = job.run("propose", f"--server={real_model}", "--overwrite", "--count=2")
    assert ran.exit_code == 0
    assert len(job.run("vet").json["candidates"]) == len(job.read(CANDIDATES))
