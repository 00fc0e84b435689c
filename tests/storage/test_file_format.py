import hashlib
import json
import re
import subprocess
import sys
from pathlib import Path

from compartment import Vault

PAGE = Path(__file__).parents[2] / "docs" / "file-format.md"


def test_the_manuals_script_reads_a_vault_without_this_package(tmp_path):
    (script,) = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    path, keyfile = tmp_path / "memory.vault", tmp_path / "key"
    keyfile.write_bytes(b"k" * 32)
    with Vault.create(path, "caf\u00e9 au lait", keyfile=keyfile) as vault:
        id = vault.store("Tea is at four.", tags=["home"]).memory.id
        vault.edit(id, text="Чай в пять.")
        vault.forget(vault.store("Lunch is at noon.").memory.id)
    barred = "import sys; sys.modules['compartment'] = None\n"
    command = [sys.executable, "-c", barred + script, path, keyfile]
    output = subprocess.check_output(command, input="cafe\u0301 au lait\n".encode())
    assert json.loads(output) == {"id": id, "text": "Чай в пять.", "tags": ["home"]}


def test_the_chain_and_the_id_of_a_wording_are_as_documented(vault):
    id = vault.store("Tea is at four.").memory.id
    vault.edit(id, text="Tea is at five.")
    assert vault.history(id)[0].id == hashlib.sha256(f"{id}:".encode()).hexdigest()[:32]
    link = b""
    with vault._session.read() as snapshot:
        for entry in snapshot.db.execute("SELECT * FROM changes ORDER BY revision"):
            link = hashlib.sha256(
                link + json.dumps(list(entry)[1:7], separators=(",", ":")).encode()
            ).digest()
    assert vault.audit.verify().head == f"3:{link.hex()}"
