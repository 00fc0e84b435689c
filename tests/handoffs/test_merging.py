import shutil

from compartment import Vault


def test_a_later_edit_elsewhere_does_not_undo_a_closure(vault, blank_vault, passphrase, tmp_path):
    id = vault.handoffs.open("Write it").id
    with Vault.open(shutil.copy(blank_vault, tmp_path), passphrase) as other:
        other.merge(vault.status().path, passphrase)
        vault.handoffs.close(id, evidence=[vault.store("It is done.").memory.id])
        other.handoffs.edit(id, "Write it well")
        vault.merge(other.status().path, passphrase)
    merged = vault.handoffs.get(id)
    assert (merged.title, merged.state) == ("Write it well", "closed")
