import hashlib

import pytest

import compartment
from compartment import Conflict, Forbidden, InvalidInput, NotFound, WrongPassphrase
from compartment.text.secrets import mask_secrets


@pytest.fixture
def grant(vault, passphrase):
    return lambda name="bot", **options: vault.tokens.grant(name, passphrase=passphrase, **options)


def test_the_default_is_reading_one_namespace(grant):
    assert grant().token.scopes == ("read:main",)


def test_granting_needs_the_passphrase_again(vault):
    with pytest.raises(WrongPassphrase):
        vault.tokens.grant("bot", passphrase="a guess")
    assert vault.tokens.list() == []


def test_the_vault_keeps_only_a_hash_of_the_secret(vault, grant):
    granted = grant()
    with vault._session.read() as snapshot:
        row = tuple(snapshot.db.execute("SELECT * FROM tokens").fetchone())
    assert hashlib.sha256(granted.secret.encode()).digest() in row
    assert granted.secret not in repr([row, granted, vault.tokens.list()])


def test_a_secret_is_masked_in_captured_text(grant):
    secret = grant().secret
    assert secret not in mask_secrets(f"I was given {secret} today")


def test_all_namespaces_need_the_flag(grant):
    with pytest.raises(InvalidInput, match="--all-namespaces"):
        grant(scopes=["write:*"])
    with pytest.raises(InvalidInput, match="single ones"):
        grant(scopes=["write:notes"], all_namespaces=True)
    assert grant(all_namespaces=True).token.scopes == ("read:*",)


@pytest.mark.parametrize("scopes", [[], [""], ["main"], ["read:"], ["owner:main"], ["read:a*"], ["read:a\0"]])
def test_a_malformed_scope_is_refused(grant, scopes):
    with pytest.raises(InvalidInput):
        grant(scopes=scopes)


def test_a_name_stands_for_one_token(vault, grant):
    grant()
    with pytest.raises(Conflict):
        grant()
    vault.tokens.revoke("bot")
    with pytest.raises(NotFound):
        vault.tokens.revoke("bot")
    assert [token.name for token in vault.tokens.list()] == []


def test_no_export_carries_a_token_and_no_merge_revives_one(vault, grant, passphrase, tmp_path):
    vault.store("Staging uses port 7100.")
    grant("reviewer")
    vault.transfer.export(tmp_path / "all.jsonl", passphrase)
    exported = (tmp_path / "all.jsonl").read_text("utf-8")
    assert "7100" in exported
    assert "reviewer" not in exported
    vault.backup(tmp_path / "older.vault")
    vault.tokens.revoke("reviewer")
    vault.merge(tmp_path / "older.vault", passphrase, own_passphrase=passphrase)
    assert vault.tokens.list() == []


def test_a_bearer_is_confined_through_the_keeper_until_its_token_ends(unlocked, vault, grant, clock):
    vault.store("The payroll runs on Fridays.")
    bot = compartment.connect(agent="the user", token=grant(scopes=["write:notes"]).secret)
    stored = bot.store("The build takes nine minutes.").memory
    assert (stored.agent, stored.namespace) == ("bot", "notes")
    assert bot.list() == [stored]
    assert compartment.connect().tokens.current() is None

    reader = compartment.connect(token=grant("reader", all_namespaces=True).secret)
    assert len(reader.list()) == 2
    with pytest.raises(Forbidden):
        reader.forget(stored.id)

    vault.tokens.revoke("bot")
    grant(scopes=["write:notes"])
    with pytest.raises(Forbidden, match="revoked"):
        bot.list()

    clock.advance(hours=-2)
    with pytest.raises(Forbidden, match="expired"):
        compartment.connect(token=grant("brief", expires="1h").secret)
    with pytest.raises(Forbidden, match="unknown"):
        compartment.connect(token="")


def test_the_commands_grant_list_and_revoke(path, cli):
    granted = cli("token", "grant", "bot", "--scopes", "read:main, write:notes", "--expires", "2w", "--json")
    assert granted["token"]["scopes"] == ["read:main", "write:notes"]
    listing = cli("token", "list")
    assert "bot  read:main,write:notes" in listing
    assert granted["secret"] not in listing
    assert "Revoked: bot" in cli("token", "revoke", "bot")
    assert cli("token", "list", "--json") == {"tokens": []}


def test_an_agent_with_a_shell_cannot_grant_itself_a_token(unlocked, process, passphrase):
    refused = process("token", "grant", "bot")
    assert (refused.returncode, refused.stdout) == (Forbidden.exit_status, "")
    secret = process("token", "grant", "bot", COMPARTMENT_PASSPHRASE=passphrase).stdout.strip()
    assert compartment.connect(token=secret).tokens.current().name == "bot"
