import subprocess
import sys

from compartment import Vault
from compartment.engine import vector_bytes
from outside import program

WORD = "zyxwplanted"

STORE_AND_SEARCH = """
import sys, time
from compartment import Vault
with Vault.open(*sys.argv[1:]) as vault:
    vault.store("The door code is 4471.")
    assert vault.search("door code")
    time.sleep(1)
"""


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


def test_a_store_and_a_search_open_no_socket_and_leave_no_other_file(home, path, passphrase, tmp_path):
    """Native code could do either unseen by Python, so this watches the system calls."""
    strace = program("strace")
    trace = tmp_path / "trace"
    # onnxruntime keeps its telemetry quiet when it sees CI variables, so pass none.
    environment = {"HOME": str(home), "TMPDIR": str(home), "PYTHONDONTWRITEBYTECODE": "1"}
    watch = [strace, "-f", "-qq", "-o", trace, "-e", "trace=socket,connect,openat,mkdir"]
    subprocess.run(
        [*watch, sys.executable, "-c", STORE_AND_SEARCH, path, passphrase], env=environment, check=True
    )
    calls = trace.read_text().splitlines()
    assert [call for call in calls if "socket(" in call or "connect(" in call or "mkdir(" in call] == []
    created = [call for call in calls if "O_CREAT" in call]
    assert created
    assert all(str(path) in call for call in created)
    assert files_under(home) == [path]
