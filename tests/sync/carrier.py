"""Machines with a folder each, and a carrier between the folders that does all that real ones do wrong."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

from compartment import Vault


@dataclass(eq=False)
class Machine:
    vault: Vault
    folder: Path
    #: What the carrier last saw in the folder.
    seen: set = field(default_factory=set)

    def names(self):
        return {file.name for file in self.folder.iterdir()}


class Carrier:
    """Each folder is compared with a store in the middle, as with a cloud drive."""

    def __init__(self, chance):
        self.chance, self.store, self.deleted = chance, {}, set()

    def carry(self, machine, faults=0.0):
        self._upload(machine, faults)
        for name in sorted(self.deleted & machine.names()):
            if self.chance.random() >= faults:
                (machine.folder / name).unlink()
                machine.seen.discard(name)
        for name, content in sorted(self.store.items()):
            self._download(machine, name, content, faults)

    def _upload(self, machine, faults):
        names = machine.names()
        for name in sorted(names - machine.seen):
            if self.chance.random() >= faults:
                self.store[name] = (machine.folder / name).read_bytes()
                machine.seen.add(name)
        for name in sorted(machine.seen - names):
            machine.seen.discard(name)
            self.store.pop(name, None)
            self.deleted.add(name)
        if self.store and self.chance.random() < faults / 4:
            name = self.chance.choice(sorted(self.store))
            if self.chance.random() < 0.5:
                del self.store[name]
            else:
                self.store[name] = self._altered(self.store[name])

    def _download(self, machine, name, content, faults):
        file, placeholder = machine.folder / name, machine.folder / f".{name}.icloud"
        if file.exists() and file.read_bytes() == content:
            return
        placeholder.unlink(missing_ok=True)
        machine.seen.discard(placeholder.name)
        fault = self.chance.randrange(4) if self.chance.random() < faults else None
        if fault == 0:
            return
        if fault == 1:
            file, content = placeholder, b"bplist00"
        elif fault == 2:
            content = content[: self.chance.randrange(len(content))]
        elif fault == 3:
            file = machine.folder / name.replace(".cms", " (conflicted copy).cms")
        file.write_bytes(content)
        machine.seen.add(file.name)

    def _altered(self, content):
        at = self.chance.randrange(len(content))
        return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


def clone(machine, folder, path, passphrase, clock):
    """Copy a machine's disk."""
    shutil.copytree(machine.folder, folder)
    copy = Vault.open(machine.vault.backup(path).path, passphrase, clock=clock)
    return Machine(copy, folder, set(machine.seen))
