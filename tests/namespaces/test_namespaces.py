"""A namespace as a whole."""

import shutil

import pytest

from access.cases import fill
from compartment import Forbidden, NotFound, Vault, WrongPassphrase


def rows_by_table(vault, namespace):
    """Go by the file's own schema, so that a table which the erasure does not know of is noticed."""
    with vault._session.read() as snapshot:
        tables = snapshot.db.execute(
            "SELECT t.name FROM sqlite_schema t, pragma_table_info(t.name) c "
            "WHERE t.type = 'table' AND c.name = 'namespace'"
        ).fetchall()
        query = "SELECT * FROM {} WHERE namespace = ?"
        found = {name: snapshot.db.execute(query.format(name), [namespace]).fetchall() for (name,) in tables}
    return {name: [*map(tuple, rows)] for name, rows in found.items() if rows}


def test_erasing_a_namespace_takes_every_kind_of_record_and_holds_through_a_merge(
    vault, passphrase, tmp_path
):
    fill(vault, "kept", "otter", tmp_path)
    fill(vault, "client", "canary", tmp_path)
    before, kept = vault.backup(tmp_path / "before.vault").path, rows_by_table(vault, "kept")
    client, _ = vault.namespaces()
    assert client.counts.keys() >= {"memories", "turns", "relations", "artifacts", "anchors", "handoffs"}
    assert vault.erase_namespace("client", dry_run=True) == client == vault.namespaces()[0]

    assert vault.erase_namespace("client", passphrase=passphrase) == client
    assert [namespace.name for namespace in vault.namespaces()] == ["kept"]
    assert (rows_by_table(vault, "client"), rows_by_table(vault, "kept")) == ({}, kept)
    assert not [hit for hit in vault.search("canary", min_relevance=0) if "canary" in hit.memory.text]
    assert vault.verify().ok
    vault.transfer.export(tmp_path / "all.jsonl", passphrase)
    assert "canary" not in (tmp_path / "all.jsonl").read_text("utf-8")

    with Vault.open(shutil.copy(before, tmp_path / "other.vault"), passphrase) as other:
        other.merge(vault.backup(tmp_path / "after.vault").path, passphrase)
        assert rows_by_table(other, "client") == {}
    vault.merge(before, passphrase)
    assert rows_by_table(vault, "client") == {}


def test_a_rule_that_blocks_goes_only_with_the_passphrase(either, passphrase):
    either.store("It rains.", namespace="ops")
    either.guard.add("Never force-push.", pattern="--force", action="deny", namespace="ops")
    with pytest.raises(Forbidden):
        either.erase_namespace("ops")
    with pytest.raises(WrongPassphrase):
        either.erase_namespace("ops", passphrase="a guess")
    assert either.list(namespace="ops").total == 1
    either.erase_namespace("ops", passphrase=passphrase)
    assert either.guard.list(namespace="ops") == []


@pytest.mark.parametrize("name", ["", " ", "mian", "*"])
def test_a_name_that_holds_nothing_erases_nothing(vault, name):
    vault.store("It rains.")
    with pytest.raises(NotFound):
        vault.erase_namespace(name)
    assert vault.list().total == 1


def test_a_pack_can_be_added_again_after_its_namespace_was_erased(vault):
    for _ in range(2):
        vault.packs.add("house", ["The boiler is in the cellar."], namespace="home")
        assert vault.erase_namespace("home").counts == {"memories": 1}
    assert vault.namespaces() == []


def test_the_command_lists_namespaces_and_erases_one_only_when_told_twice(path, cli):
    cli("store", "It rains.", "-n", "ops")
    cli("guard", "add", "Never force-push.", "--pattern", "push -f", "--action", "deny", "-n", "ops")
    assert cli("namespaces") == "ops  1 memory, 1 anchor\n"
    assert "--yes" in cli("namespaces", "erase", "ops", status=2)
    assert "Would erase 1 memory, 1 anchor" in cli("namespaces", "erase", "ops", "--dry-run")
    assert "Erased 1 memory, 1 anchor" in cli("namespaces", "erase", "ops", "--yes")
    assert cli("namespaces", "--json") == []
