import hashlib
import shutil

import numpy as np
import pytest

import compartment
from compartment import Forbidden, NotFound, TooLarge, Vault
from compartment.storage.keys import INSECURE


def test_a_content_is_stored_once_encrypted_under_a_keyed_reference(vault, path, tmp_path, passphrase):
    text = "a very secret finding\n" * 100
    first, again, named = (vault.artifacts.put(text, name=name) for name in (None, None, "finding"))
    assert first.ref == again.ref != named.ref
    assert vault.usage().total.storage_bytes == len(text)
    assert all(b"secret finding" not in file.read_bytes() for file in path.parent.glob("*-wal"))
    assert first.ref[4:] not in hashlib.sha256(text.encode()).hexdigest()
    with Vault.create(tmp_path / "other.vault", passphrase, kdf=INSECURE) as other:
        assert other.artifacts.put(text).ref != first.ref
    vault.artifacts.forget(first.ref)
    assert vault.artifacts.load(named.ref) == text


def test_summaries_are_searchable(vault):
    vault.artifacts.put("a", summary="Import graph of the billing package")
    logs = vault.artifacts.put("b", summary="Output")
    vault.artifacts.put("b", summary="Error logs of the payment service")
    assert vault.artifacts.search("payment failures in the log")[0].ref == logs.ref
    assert vault.artifacts.search("how to bake sourdough") == []
    assert not vault.verify().problems


def test_lookup_follows_upstream_and_stops_where_the_content_is_the_same(vault, project):
    put, lookup = vault.artifacts.put, vault.artifacts.lookup
    assert lookup("report").state == "missing"
    count = put(2, name="count", depends_on=["src/**"])
    put(2, name="another count")
    report = put("two", name="report", depends_on=[count.ref])
    memory = vault.store("There are two modules.", depends_on=[report.ref]).memory
    (project / "src" / "a.py").write_text("edited")
    assert lookup("report").reasons == [f"src/a.py changed (through {count.ref})"]
    assert vault.artifacts.read(report.ref).stale
    assert vault.get(memory.id).stale
    put(2, name="count", depends_on=["src/**"])
    assert (lookup("report").state, lookup("report").ref) == ("fresh", report.ref)
    put(3, name="count", depends_on=["src/**"])
    assert lookup("report").reasons == [f"{count.ref} was replaced"]


def test_an_older_version_with_other_inputs_never_stands_in(vault, project):
    vault.artifacts.put("old", name="result")
    vault.artifacts.put("new", name="result", depends_on=["pyproject.toml"])
    (project / "pyproject.toml").unlink()
    assert vault.artifacts.lookup("result").state == "stale"


def test_an_artifact_expires(vault, clock):
    ref = vault.artifacts.put("soon gone", name="x", expires="24h").ref
    vault.artifacts.put("built on it", name="y", depends_on=[ref])
    clock.advance(hours=25)
    assert vault.artifacts.lookup("x").state == "missing"
    assert vault.artifacts.lookup("y").reasons == [f"{ref} is gone"]
    with pytest.raises(NotFound):
        vault.artifacts.read(ref)


def test_the_quota_clears_the_oldest_unreferenced_and_else_refuses(vault):
    vault.settings["artifact_quota_mb"] = 0.01
    cited, _, newer = (vault.artifacts.put(letter * 3000).ref for letter in "abc")
    vault.store("The first finding holds.", depends_on=[cited])
    newest = vault.artifacts.put("d" * 3000).ref
    assert [artifact.ref for artifact in vault.artifacts.list()] == [newest, newer, cited]
    with pytest.raises(TooLarge, match="artifact_quota_mb"):
        vault.artifacts.put("e" * 9000)
    first = vault.artifacts.list(limit=2)
    assert [artifact.ref for artifact in vault.artifacts.list(cursor=first.cursor)] == [cited]


def test_a_merge_brings_artifacts_and_adds_up_usage(path, tmp_path, passphrase):
    copy = shutil.copy(path, tmp_path / "copy.vault")
    for place in (copy, path):
        with Vault.open(place, passphrase, agent="a") as vault:
            vault.artifacts.put([str(place)], name=str(place), summary="Where it was")
            vault.add_usage("model", input_tokens=5)
    with Vault.open(path, passphrase) as vault:
        vault.merge(copy, passphrase)
        assert vault.artifacts.load(vault.artifacts.lookup(str(copy)).ref) == [str(copy)]
        assert vault.usage().total.input_tokens == 10


def test_counting_writes_nothing_until_the_vault_closes(path, passphrase, cli):
    with Vault.open(path, passphrase, agent="a") as vault:
        revision = vault.status().revision
        vault.artifacts.lookup("absent")
        vault.add_usage("memory_search", control_bytes=7, transport_bytes=90)
        assert vault.status().revision == revision
    total = cli("usage", "--json")["total"]
    assert (total["missing"], total["transport_bytes"], total["input_tokens"]) == (1, 90, None)
    assert "not measured" in cli("usage")


def test_through_the_keeper_reuse_computes_once_and_a_token_reaches_only_its_own(
    unlocked, project, passphrase
):
    owner = compartment.connect()
    computed = [np.eye(2)]
    for _ in range(2):
        value = owner.artifacts.reuse("matrix", computed.pop, depends_on=["src/*.py"], params={"n": 2})
        assert value.dtype == np.float32
        assert value.tolist() == [[1, 0], [0, 1]]
    ref = owner.artifacts.lookup("matrix", params={"n": 2}).ref
    secret = owner.tokens.grant("bot", passphrase=passphrase, scopes=["read:bot", "write:bot"]).secret
    bot = compartment.connect(token=secret).artifacts
    for use in (bot.read, bot.load, bot.get, bot.forget, lambda ref: bot.put("x", depends_on=[ref])):
        with pytest.raises(NotFound):
            use(ref)
    assert bot.list() == bot.search("matrix") == []
    owner.settings["allowed_folders"] = [str(project / "src")]
    with pytest.raises(Forbidden):
        bot.put(path="pyproject.toml")
    assert bot.load(bot.put(path="src/a.py").ref) == "a = 1\n"


def test_the_command_line_puts_reads_and_reuses(path, project, cli):
    ref = cli("artifact", "put", "-", "--kind", "table", "--json", input="a,b\n1,\x1b[2J\n2,y\n")["ref"]
    assert cli("artifact", "read", ref, "--where", "a < 2") == '["a","b"]\n["1","\\u001b[2J"]\n'
    command = ["artifact", "reuse", "copy", "-d", "src/a.py", "--", "cat", "src/a.py"]
    assert cli(*command).startswith("Computed")
    assert cli(*command).startswith("Reused")
    (project / "src" / "a.py").unlink()
    assert "a.py is gone" in cli("artifact", "lookup", "copy")
    assert "status 1" in cli(*command, status=2)
    assert "STALE" in cli("artifact", "list")
