"""What `truepass.repro` promises for ever. A name may be added here, and never changed."""

import inspect
import re

import pytest

import truepass.repro
from tests.support.services import ROOT

READY = "ready_path=None, ready_text=None, ready_command=None, startup=120.0"
PROMISED = {
    "Fixture": "name host port url user password certificate version home log".split(),  # noqa: SIM905
    "Result": ["stdout", "stderr", "exit_code", "elapsed_ms", "timed_out"],
    "Probe": [
        "warm_up(attempts=5)",
        "control()",
        "with_pause(fixture, *, seconds=None)",
        "with_abort(fixture=None, *, seconds=None)",
        "with_cut(proxy, *, seconds=None)",
        "with_delay(proxy, by, *, seconds=None)",
    ],
    "Run": [
        f"process(name, command, *, env=None, version='', tls=False, {READY})",
        f"container(name, image, command=(), *, port=None, options=(), env=None, tls=False, {READY})",  # noqa: E501
        "postgres(name, *, tls=False)",
        "mongodb(name, *, tls=False)",
        "trino(name)",
        "proxy(name, to)",
        "external(name, url, *, version='', log=None)",
        "setting(name, value, *, read, write)",
        "prepare(command, *, env=None)",
        "fixture(name)",
        "probe(name, command, *, marker=None, signals=(), log_signals=None, exit_code=None, "
        "hangs=False, env=None, timeout=60, settle=1)",
        "driver(location, sha256)",
        "java(source, classpath=())",
        "jdbc(driver, url, query, properties=None, *, fetch_size=0, network_timeout=0)",
        "check(name, observed, *, equals=..., at_least=None, at_most=None)",
        "note(text)",
        "attach(name, text)",
        "secret(value=None)",
    ],
}


def surface(kind):
    for name in {*dir(kind), *inspect.get_annotations(kind)}:
        if name.startswith("_"):
            continue
        if not inspect.isfunction(member := getattr(kind, name, None)):
            yield name
            continue
        _, *arguments = inspect.signature(member).parameters.values()
        bare = inspect.Signature([one.replace(annotation=one.empty) for one in arguments])
        yield name + str(bare).replace("Ellipsis", "...")


def test_nothing_is_public_but_what_is_promised():
    offered = {name: set(surface(getattr(truepass.repro, name))) for name in truepass.repro.__all__}

    assert offered == {name: set(members) for name, members in PROMISED.items()}


def test_a_run_and_a_probe_keep_their_state_private(lab):
    names = "[*vars(run), *vars(run.probe('probe', ['true']))]"
    lab.write(reproduce=f"run.note([name for name in {names} if name[0] != '_'])")

    assert lab.run().record.notes == ("[]",)


@pytest.mark.parametrize("name", PROMISED)
def test_every_promised_name_is_in_the_manual(name):
    manual = (ROOT / "docs/scenarios.md").read_text()
    documented = set(re.findall(r"\w+", " ".join(re.findall(r"(?<!`)`([^`\n]+)`", manual))))

    assert set(re.findall(r"\b[a-z]\w+", " ".join(PROMISED[name]))) <= documented
