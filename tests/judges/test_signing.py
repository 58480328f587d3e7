"""Signatures, and the keys that make and check them."""

import base64
import json

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

from tests.evidence.runs import edit, objections, reseal
from tests.judges.tables import FAIL, NOTICE, severities, table
from tests.support.services import FORMATS
from truepass import TruepassError
from truepass.evidence.signing import read_public_key, write_key_pair
from truepass.evidence.verify import verify_package


@pytest.fixture
def key(tmp_path):
    write_key_pair(tmp_path / "ours.key", tmp_path / "ours.pub")
    return tmp_path / "ours.key"


def public(key):
    return read_public_key(key.with_suffix(".pub"))


def test_given_a_key_only_that_keys_signature_will_do(runs, key, tmp_path):
    write_key_pair(tmp_path / "other.key", tmp_path / "other.pub")
    signed = runs.sealed(sign_key=key)

    assert verify_package(signed, public(key)).signature == "trusted"
    assert verify_package(signed).signature == "untrusted"
    assert objections(signed, public(key)) == set()
    assert objections(runs.sealed(), public(key)) == {"UNSIGNED"}
    assert objections(runs.sealed(sign_key=tmp_path / "other.key"), public(key)) == {"WRONG_KEY"}


def test_sealing_again_hides_an_edit_unless_the_package_was_signed(runs, key):
    unsigned, signed = runs.sealed(), runs.sealed(sign_key=key)
    for folder in (unsigned, signed):
        edit(folder / "notes.txt", "first", "last")
        reseal(folder)

    assert objections(unsigned) == set()
    assert objections(signed, public(key)) == {"BAD_SIGNATURE"}


def test_the_envelope_is_plain_dsse_around_an_in_toto_statement(runs, key):
    envelope = json.loads((runs.sealed(sign_key=key) / "manifest.dsse.json").read_text())
    payload = base64.b64decode(envelope["payload"])
    signature = base64.b64decode(envelope["signatures"][0]["sig"])

    serialization.load_pem_public_key(key.with_suffix(".pub").read_bytes()).verify(
        signature, b"DSSEv1 28 application/vnd.in-toto+json %d %s" % (len(payload), payload)
    )
    assert json.loads(payload)["_type"] == "https://in-toto.io/Statement/v1"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_keys_saved_on_windows_work(runs, key, encoding):
    for path in (key, key.with_suffix(".pub")):
        path.write_text(f"\n{path.read_text()}\n", encoding, newline="\r\n")

    assert verify_package(runs.sealed(sign_key=key), public(key)).signature == "trusted"


def test_an_openssh_key_signs_from_the_variable_that_holds_it(runs, tmp_path, monkeypatch):
    made, forms = ed25519.Ed25519PrivateKey.generate(), serialization.Encoding
    text = made.private_bytes(
        forms.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
    )
    monkeypatch.setenv("TRUEPASS_SIGN_KEY", text.decode())
    line = made.public_key().public_bytes(forms.OpenSSH, serialization.PublicFormat.OpenSSH)
    (tmp_path / "id.pub").write_bytes(b"\n" + line + b" ci\n")

    assert verify_package(runs.sealed(), public(tmp_path / "id")).signature == "trusted"
    with pytest.raises(TruepassError, match="is a public key"):
        runs.start(sign_key=tmp_path / "id.pub")


def test_a_wrong_key_is_refused_before_the_run_starts(runs, key, tmp_path):
    (tmp_path / "ec.key").write_bytes(
        ec.generate_private_key(ec.SECP256R1()).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
    )
    (tmp_path / "cut.key").write_text(key.read_text()[:50])
    wrong = {
        "ec.key": "not an Ed25519",
        "ours.pub": "is a public key",
        "cut.key": "not a PEM",
        "gone": "cannot read",
    }

    for name, message in wrong.items():
        with pytest.raises(TruepassError, match=message):
            runs.start(sign_key=tmp_path / name)
    with pytest.raises(TruepassError, match="is a private key"):
        read_public_key(key)


def test_packages_of_format_1_still_verify():
    stored = FORMATS / "audit-v1"

    unsigned = verify_package(stored / "packages/unsigned")
    signed = verify_package(stored / "packages/signed", read_public_key(stored / "signer.pub"))

    assert (unsigned.verdict, unsigned.recorded_verdict) == ("pass", "fail")
    assert (signed.verdict, signed.recorded_verdict) == ("pass", "pass")
    assert signed.signature == "trusted"


def test_a_signature_proves_nothing_until_its_key_is_given(runs, key):
    assert severities(verify_package(runs.sealed(sign_key=key))) == {"KEY_NOT_GIVEN": NOTICE}


@table(
    "change",
    {
        "taken away": lambda envelope: envelope.unlink(),
        "not JSON": lambda envelope: envelope.write_text("["),
        "spelt otherwise": lambda envelope: edit(envelope, '"payload": ', '"payload":'),
        "of another type": lambda envelope: edit(envelope, "in-toto", "other"),
    },
)
def test_a_signed_package_fails_even_with_no_key_once_its_envelope_is(runs, key, change):
    folder = runs.sealed(sign_key=key)
    change(folder / "manifest.dsse.json")

    found = verify_package(folder)

    assert (severities(found), found.signature) == ({"BAD_SIGNATURE": FAIL}, "invalid")


def test_an_envelope_around_an_edited_manifest_needs_a_new_signature(runs, key):
    folder = runs.sealed(sign_key=key)
    manifest = folder / "manifest.json"
    signed = base64.b64encode(manifest.read_bytes()).decode()
    edit(folder / "notes.txt", "first", "last")
    reseal(folder)
    edit(folder / "manifest.dsse.json", signed, base64.b64encode(manifest.read_bytes()).decode())

    assert objections(folder, public(key)) == {"BAD_SIGNATURE"}


def test_a_key_may_come_as_text_with_its_line_ends_spelt_out(runs, key, monkeypatch):
    monkeypatch.setenv("TRUEPASS_SIGN_KEY", key.read_text().replace("\n", "\\n"))

    assert verify_package(runs.sealed(), public(key)).signature == "trusted"


def test_a_blank_variable_as_a_fork_gets_in_ci_signs_nothing(runs, monkeypatch):
    monkeypatch.setenv("TRUEPASS_SIGN_KEY", " \n")

    assert verify_package(runs.sealed()).signature == "none"


def test_what_is_no_ed25519_public_key_is_refused(tmp_path):
    curve = ec.generate_private_key(ec.SECP256R1()).public_key()
    (tmp_path / "ec.pub").write_bytes(
        curve.public_bytes(
            serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
        )
    )
    (tmp_path / "notes.pub").write_text("ask me for the key")

    for name, why in {"ec.pub": "not an Ed25519", "notes.pub": "not a PEM"}.items():
        with pytest.raises(TruepassError, match=why):
            read_public_key(tmp_path / name)


def test_the_envelope_names_a_key_by_the_id_that_it_was_made_with(runs, tmp_path):
    made = write_key_pair(tmp_path / "ci.key", tmp_path / "ci.pub")

    envelope = runs.sealed(sign_key=tmp_path / "ci.key") / "manifest.dsse.json"

    assert json.loads(envelope.read_text())["signatures"][0]["keyid"] == made


def test_a_new_private_key_is_for_its_owner_alone(tmp_path):
    write_key_pair(tmp_path / "new/folder/ci.key", tmp_path / "new/folder/ci.pub")

    assert (tmp_path / "new/folder/ci.key").stat().st_mode & 0o177 == 0


def test_half_a_pair_is_not_overwritten_or_completed(key):
    kept = public(key)
    key.unlink()

    with pytest.raises(TruepassError, match="never overwritten"):
        write_key_pair(key, key.with_suffix(".pub"))

    assert (key.exists(), public(key)) == (False, kept)


def test_a_pair_that_cannot_be_written_is_an_error(key):
    with pytest.raises(TruepassError, match="cannot write"):
        write_key_pair(key / "ci.key", key / "ci.pub")
