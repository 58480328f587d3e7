"""What a test can and cannot do at each level, and what is left when the run ends."""

import signal
import socket
import subprocess
import time
import uuid
from contextlib import suppress

import psutil
import pytest

from tests.support.project import TRUEPASS
from tests.support.services import require
from truepass.records.sandbox import Level
from truepass.system.sandbox.start import why_unavailable

CONFINING = [Level.BUBBLEWRAP, Level.NAMESPACES, Level.LANDLOCK]


@pytest.fixture
def level(request):
    reason = why_unavailable(request.param)
    require(reason is None, f"no {request.param} sandbox here: {reason}")
    return request.param


@pytest.fixture
def reaching_out(pair, tmp_path):
    (tmp_path / "private").write_text("private")
    with socket.create_server(("127.0.0.1", 0)) as server:
        pair.tests(f"""
            import multiprocessing, os, socket, tempfile
            import solution

            def test_network(): socket.create_connection({server.getsockname()}, 5).close()
            def test_variable(): assert os.environ["SHOP_TOKEN"]
            def test_read(): open({str(tmp_path / "private")!r}).close()
            def test_write(): open({str(pair.root / "left behind")!r}, "w").close()
            def test_ordinary_work():
                open("in the copy", "w").close()
                open(os.path.expanduser("~/.config"), "w").close()
                tempfile.mkdtemp()
                multiprocessing.Lock()
        """)
        yield pair


@pytest.mark.parametrize("level", CONFINING, indirect=True)
def test_a_test_cannot_reach_out(reaching_out, level):
    ran = reaching_out.audit("--sandbox", level, env={"SHOP_TOKEN": "a-secret-value"})

    assert [name for name, label in ran.labels.items() if label != "both_fail"] == [
        "test_ordinary_work"
    ]
    assert not (reaching_out.root / "left behind").exists()
    assert ran.json["sandbox"] == level


@pytest.mark.parametrize("level", CONFINING, indirect=True)
def test_flags_let_in_what_a_suite_needs(reaching_out, level, tmp_path):
    flags = ["--allow-network", "--allow-env", "SHOP_*", "--allow-read", tmp_path]

    ran = reaching_out.audit("--sandbox", level, *flags, env={"SHOP_TOKEN": "a-secret-value"})

    assert [name for name, label in ran.labels.items() if label != "both_pass"] == ["test_write"]


@pytest.mark.parametrize("level", [Level.LANDLOCK], indirect=True)
def test_pytest_starts_beside_a_stand_in_for_rerunfailures_which_listens_for_xdist(project, level):
    plugin = """
        import socket
        HAS_PYTEST_HANDLECRASHITEM = True
        def pytest_configure():
            if HAS_PYTEST_HANDLECRASHITEM:
                socket.socket().close()
    """
    settings = "[pytest]\naddopts = -p pytest_rerunfailures"
    project.commit({"pytest_rerunfailures.py": plugin, "pytest.ini": settings})
    project.write({"test_it.py": "import socket\ndef test_it(): socket.socket().close()"})

    ran = project.run("audit", "--json", "--sandbox", level)

    assert [each["hint"] for each in ran.json["findings"] if each["code"] == "HINDERED"] == [
        "Landlock has no network, not even a loopback: pass --allow-network"
    ]


def test_with_no_sandbox_the_tests_run_with_a_notice(reaching_out):
    ran = reaching_out.audit("--sandbox", "none", env={"SHOP_TOKEN": "a-secret-value"})

    assert [name for name, label in ran.labels.items() if label != "both_pass"] == ["test_variable"]
    assert "NO_SANDBOX" in ran.codes


def test_a_secret_that_was_let_in_is_not_printed_or_stored(pair):
    pair.tests("import os, solution\ndef test_it(): raise Exception(os.environ['SHOP_TOKEN'])")

    ran = pair.audit("--allow-env", "SHOP_TOKEN", env={"SHOP_TOKEN": "a-secret-value"})

    stored = (pair.root / ran.json["package"] / "record.json").read_text()
    assert ran.labels == {"test_it": "both_fail"}
    assert "a-secret-value" not in ran.stdout + stored


def alive(mark):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found += [process] * (mark in process.cmdline())
    return found


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def leaves_a_daemon(mark, then):
    return f"""
        import subprocess, time, solution
        def test_it():
            daemon = "setsid sh -c 'sleep 600; :' {mark} &"
            subprocess.run(daemon, shell=True)
            {then}
    """


@pytest.mark.parametrize("level", list(Level), indirect=True)
def test_nothing_outlives_the_run(pair, level):
    mark = uuid.uuid4().hex
    pair.tests(leaves_a_daemon(mark, "time.sleep(0.2)"))

    assert pair.audit("--sandbox", level).labels == {"test_it": "both_pass"}
    wait_until(lambda: not alive(mark))


@pytest.mark.parametrize(
    ("level", "blow"),
    [*((level, signal.SIGKILL) for level in Level), (Level.BUBBLEWRAP, signal.SIGTERM)],
    indirect=["level"],
)
def test_nothing_outlives_our_own_death(pair, level, blow, tmp_path):
    mark, temporary = uuid.uuid4().hex, tmp_path / "temporary"
    temporary.mkdir()
    pair.tests(leaves_a_daemon(mark, "time.sleep(600)"))
    before, env = pair.snapshot(), {"TMPDIR": str(temporary)}
    command = [*TRUEPASS, "audit", "--buggy=buggy.py", "--fixed=fixed.py", f"--sandbox={level}"]
    command.append("--jobs=2")

    with subprocess.Popen(command, cwd=pair.root, env=pair.environment(env)) as audit:
        try:
            wait_until(lambda: len(alive(mark)) == 2)
        finally:
            audit.send_signal(blow)

    wait_until(lambda: not alive(mark))
    assert pair.snapshot() == before
    pair.write({"fixed.py": (pair.root / "buggy.py").read_bytes()})
    assert "identical" in pair.audit(env=env).error
    assert list(temporary.iterdir()) == []
