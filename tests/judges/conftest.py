import pytest


@pytest.fixture
def runs(tmp_path, monkeypatch):
    # Imported late: each mutant of the other judges would pay for it.
    from tests.evidence.runs import Runs

    monkeypatch.delenv("TRUEPASS_SIGN_KEY", raising=False)
    return Runs(tmp_path / "my project")
