from compartment import Vault
from compartment.core.engine import vector_bytes

WORD = "zyxwplanted"


def files_under(*folders):
    return [file for folder in folders for file in folder.rglob("*") if file.is_file()]


def test_no_text_tag_setting_or_vector_is_readable_in_any_file(home, path, passphrase, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    text = f"The secret word is {WORD}."
    with Vault.open(path, passphrase, agent=WORD) as vault:
        vault.settings["max_memory_chars"] = 300
        memory = vault.store(text, tags=[WORD], source=WORD, namespace=WORD, project=WORD).memory
        vault.graph.link(WORD, WORD, WORD, memory=memory.id)
        assert vault.search(WORD)
        vector = vector_bytes(vault._session.engine.embedder().embed([text])[0])
        while_open = b"".join(file.read_bytes() for file in files_under(home, tmp_path))
    written = while_open + b"".join(file.read_bytes() for file in files_under(home, tmp_path))
    assert len(while_open) > path.stat().st_size
    for secret in (WORD, "max_memory_chars", "CREATE TABLE", passphrase):
        assert secret.encode() not in written
        assert secret.encode("utf-16-le") not in written
    assert vector[:24] not in written
