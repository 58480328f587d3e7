"""`verify-package` and `keygen` as commands. Each finding has its example in tests/judges."""

import shutil

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.services import FORMATS
from truepass.evidence.verify import verify_package


def test_a_sound_package_passes_whatever_its_run_said_and_is_never_called_live(runs, project):
    folder = runs.sealed()

    ran, as_text = (project.run("verify-package", folder, *flag) for flag in (["--json"], []))

    expected = {
        "verdict": "pass",
        "recordedVerdict": "inconclusive",
        "mode": "evidence-package",
        "freshLiveRerun": False,
        "sameRun": True,
        "secretHits": 0,
        "runId": folder.name,
    }
    assert (ran.exit_code, {name: ran.json[name] for name in expected}) == (0, expected)
    assert "nothing was run again" in as_text.stdout
    assert "not signed" in as_text.stdout


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 6), st.integers(0, 10**4), st.integers(1, 255))
def test_any_changed_byte_fails_a_signed_package(tmp_path, file, place, flip):
    folder = shutil.copytree(
        FORMATS / "audit-v1/packages/signed", tmp_path / "p", dirs_exist_ok=True
    )
    files = sorted(folder.iterdir())
    content = bytearray(files[file % len(files)].read_bytes())
    content[place % len(content)] ^= flip
    files[file % len(files)].write_bytes(content)

    assert verify_package(folder).verdict == "fail"


def test_what_is_no_package_is_refused(project):
    assert "not a package" in project.run("verify-package", ".").error


def test_keygen_keeps_the_key_private_and_overwrites_none(project):
    assert project.run("keygen", "ci").exit_code == 0
    assert (project.root / "ci.key").stat().st_mode & 0o077 == 0
    assert "never overwritten" in project.run("keygen", "ci").error
