"""What goes under a seal, and what stops one."""

import gzip

import pytest

from tests.evidence.runs import objections
from tests.judges.tables import table
from truepass import TruepassError


def names_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_what_a_killed_attempt_left_is_cleared_away(runs):
    writer = runs.start()
    writer.attach_text("logs/job.partial", "half a log is evidence too")
    for name in ("logs/.job.txt.partial", "manifest.dsse.json"):
        (writer.folder / name).write_text("{")

    folder = runs.finish(writer)

    assert names_in(folder) == {
        "record.json",
        "provenance.json",
        "manifest.json",
        "logs/job.partial",
    }
    assert objections(folder) == set()


@pytest.mark.parametrize(
    ("name", "comment"), [("notes.md", "<!--"), ("page.html", "<!--"), ("a/b/deep.txt", "#")]
)
def test_text_names_its_run_in_a_comment_of_its_own_kind(runs, name, comment):
    writer = runs.start()
    writer.attach_text(name, "words")

    assert objections(runs.finish(writer)) == set()
    assert (writer.folder / name).read_text().startswith(comment)


def test_evidence_that_breaks_off_leaves_no_file(runs):
    def log():
        yield "ready\n"
        raise ConnectionError

    writer = runs.start()
    with pytest.raises(TruepassError):
        writer.attach_gzip("server.log.gz", log())

    assert names_in(writer.folder) == {"unfinished.json"}


def test_a_password_that_is_a_key_of_the_record_leaves_the_package_sound(runs):
    writer = runs.start()
    writer.redactor.register_variable("DB_PASSWORD", "refactor")

    assert objections(runs.finish(writer)) == set()


@table(
    "intrude",
    {
        "a hidden file": lambda folder: (folder / ".notes").write_text("mine"),
        "another run's": lambda folder: (folder / "old.txt").write_text("# runId: other\n"),
        "a link to our own": lambda folder: (folder / "link.txt").symlink_to("notes.txt"),
        "what only looks packed": lambda folder: (folder / "log.gz").write_text("plain"),
    },
)
def test_a_run_is_not_sealed_and_loses_nothing_if_its_folder_holds(runs, intrude):
    writer = runs.start()
    writer.attach_text("notes.txt", "ours")
    intrude(writer.folder)
    before = names_in(writer.folder)

    with pytest.raises(TruepassError, match="did not write"):
        runs.finish(writer)

    assert names_in(writer.folder) == before | {"record.json", "provenance.json"}


def test_a_file_that_still_holds_a_secret_is_deleted_and_nothing_is_sealed(runs):
    writer = runs.start()
    writer.attach_text("early.txt", "it said plum-wren-4471")
    writer.attach_text("clean.txt", "it said nothing")
    writer.redactor.register_variable("DB_PASSWORD", "plum-wren-4471")

    with pytest.raises(TruepassError, match=r"early\.txt"):
        runs.finish(writer)

    assert {"early.txt", "clean.txt", "manifest.json"} & names_in(writer.folder) == {"clean.txt"}


def test_a_file_that_cannot_be_scanned_to_its_end_stops_the_seal(runs):
    writer = runs.start()
    writer.keep_open()
    log = f"# runId: {writer.run_id}\n" + "ready\n" * 10_000
    (writer.folder / "log.gz").write_bytes(gzip.compress(log.encode())[:-4])

    with pytest.raises(TruepassError, match=r"log\.gz could not be scanned"):
        runs.finish(writer)
