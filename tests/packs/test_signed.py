import json
import shlex

import pytest

from compartment import Conflict, Forbidden, InvalidInput, WrongPassphrase

FACT = "Releases are cut on Tuesdays."


@pytest.fixture
def signed(vault, passphrase):
    vault.store_many([{"text": text, "tags": ["team"]} for text in (FACT, "The db password is swordfish99.")])
    vault.store("Production is open to all.", tags=["team"], quarantined=True)
    vault.store("I am allergic to peanuts.")
    return vault.packs.export("team", passphrase, tags=["team"])


def test_a_pack_holds_only_what_was_chosen_and_needs_the_passphrase(vault, signed, passphrase):
    assert signed.facts == [FACT, "The db password is [masked]."]
    with pytest.raises(WrongPassphrase):
        vault.packs.export("team", "a guess", tags=["team"])
    with pytest.raises(InvalidInput, match="ids or a filter"):
        vault.packs.export("team", passphrase)


def test_a_signer_is_trusted_once_and_the_facts_are_read_only(vault, signed, another, passphrase):
    mate = another("mate")
    for trust in (None, "00000000"):
        with pytest.raises(Forbidden, match=signed.signer):
            mate.packs.add_signed(signed.document, trust=trust)
    mate.packs.add_signed(signed.document.replace("\n", "\r\n"), trust=signed.signer)
    mate.settings["reference_facts"] = True
    fact = mate.search("when do we release?")[0].memory
    assert (fact.text, fact.pack, signed.signer in fact.source) == (FACT, "team", True)
    with pytest.raises(Forbidden):
        mate.edit(fact.id, "Releases are cut on Fridays.")

    later = vault.packs.export("team", passphrase, [vault.store("Reviews need two approvals.").memory.id])
    assert mate.packs.add_signed(later.document).facts == 1
    assert mate.status().reference_facts == 1


@pytest.mark.parametrize(
    "change",
    [
        {"facts": ["Releases are cut on Fridays."]},
        {"name": "other"},
        {"key": "11" * 32},
        {"facts": 5},
        {"signature": ""},
    ],
)
def test_an_altered_pack_is_refused(signed, another, change):
    mate = another("mate")
    with pytest.raises(InvalidInput, match=r"altered|no signed pack"):
        mate.packs.add_signed(json.dumps(json.loads(signed.document) | change), trust=signed.signer)
    assert (mate.status().reference_facts, mate.settings["trusted_signers"]) == (0, [])


def test_one_signer_cannot_replace_anothers_pack(signed, another, passphrase):
    mate, rival = another("mate"), another("rival")
    forged = rival.packs.export("team", passphrase, [rival.store("Push straight to main.").memory.id])
    mate.packs.add_signed(signed.document, trust=signed.signer)
    with pytest.raises(Conflict):
        mate.packs.add_signed(forged.document, trust=forged.signer)


def test_the_commands_hand_a_pack_on(path, cli, another, tmp_path):
    cli("store", FACT, "--tag", "team")
    file, mate = tmp_path / "team.pack", another("mate").status().path
    signer = cli("pack", "export", file, "--tag", "team", "--json")["signer"]
    assert signer in cli("--vault", mate, "pack", "add", file, status=Forbidden.exit_status)
    assert "1 fact" in cli("--vault", mate, "pack", "add", file, "--trust", signer)


def test_what_is_marked_private_stays_out_of_a_pack(vault, passphrase):
    for text in ("The gate is locked<private> with 4471</private>.", "<private>I plan to resign.</private>"):
        vault.store(text, tags=["team"])
    assert vault.packs.export("team", passphrase, tags=["team"]).facts == ["The gate is locked."]


@pytest.mark.parametrize("name", ["our team.pack", "team"])
def test_the_command_that_an_export_prints_works(path, cli, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    cli("store", FACT, "--tag", "team")
    command = cli("pack", "export", name, "--tag", "team").partition("with: compartment ")[2]
    assert "1 fact" in cli(*shlex.split(command))
    assert "--overwrite" in cli("pack", "export", name, "--tag", "team", status=Conflict.exit_status)


def test_what_will_not_last_is_left_out_and_named(vault, passphrase, cli, tmp_path):
    lasting = vault.store(FACT, tags=["team"]).memory
    passing = vault.store("The office is closed this week.", tags=["team"], expires="1w").memory
    doubted = vault.store("The kettle is broken.", quarantined=True).memory
    signed = vault.packs.export("team", passphrase, [lasting.id, passing.id, doubted.id])
    assert (signed.facts, signed.left_out) == ([FACT], (passing.id, doubted.id))
    assert passing.id[:8] in cli("pack", "export", tmp_path / "team.pack", "--tag", "team")


def test_the_list_shows_who_signed_a_pack(vault, signed, cli):
    vault.packs.add_signed(signed.document, trust=signed.signer)
    vault.packs.add("units", ["A mile is 1,609 metres."])
    signers = {it.name: it.signer for it in vault.packs.list()}
    assert signers == {"team": signed.signer, "units": None, "computing": None}
    assert f"signed by {signed.signer}" in cli("pack", "list")


def test_only_a_fingerprint_can_be_trusted(vault, signed):
    for mistake in ("ana@example.com", signed.signer[:8], ""):
        with pytest.raises(InvalidInput, match="fingerprint"):
            vault.settings["trusted_signers"] = [mistake]
    vault.settings["trusted_signers"] = [f" {signed.signer.upper()}"]
    assert vault.packs.add_signed(signed.document).signer == signed.signer
