"""Five machines and a faulty carrier. SYNC_SEEDS=0:20 and SYNC_ROUNDS=1000 search further."""

import os
import random
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from compartment import Conflict, Vault
from sync.carrier import Carrier, Machine, clone
from sync.folders import plain_text

SEEDS = range(*map(int, os.environ.get("SYNC_SEEDS", "0:1").split(":")))
ROUNDS = int(os.environ.get("SYNC_ROUNDS", "1000"))


class World:
    def __init__(self, seed, root, vault, passphrase, stack):
        self.chance, self.root, self.passphrase, self.stack = random.Random(seed), root, passphrase, stack
        self.carrier, self.numbers, self.now = Carrier(self.chance), count(), datetime.now(UTC)
        self.kept, self.shredded, self.backups = {}, {}, []
        self.machines = [Machine(vault, self.place())]
        vault.sync(self.machines[0].folder)
        self.carrier.carry(self.machines[0])
        for skew in (0, 0, 400, -3):
            machine = Machine(None, self.place())
            machine.folder.mkdir()
            self.carrier.carry(machine)
            joined = Vault.join(machine.folder, self.place(), passphrase, clock=self.clock(skew))
            machine.vault = stack.enter_context(joined)
            self.machines.append(machine)

    def place(self):
        return self.root / str(next(self.numbers))

    def clock(self, days):
        return lambda: self.now + timedelta(days=days)

    def text(self):
        return f"Locker {next(self.numbers)} holds parcel {self.chance.getrandbits(40):x}."

    def work(self, vault):
        live, draw = vault.list(), self.chance.random()
        if draw < 0.55 or not live:
            memory = vault.store(self.text(), supersedes=[]).memory
            self.kept[memory.text] = memory.id
            return
        memory = self.chance.choice(sorted(live, key=lambda it: it.text))
        if draw < 0.7:
            self.kept[vault.edit(memory.id, self.text()).text] = memory.id
        elif draw < 0.8:
            vault.edit(memory.id, tags=[*memory.tags, f"t{self.chance.randrange(9)}"])
        elif draw < 0.93:
            memory = vault.store(self.text(), supersedes=[memory.id]).memory
            self.kept[memory.text] = memory.id
        else:
            self.shredded[memory.id] = vault.forget(memory.id, shred=True)

    def step(self):
        self.now += timedelta(minutes=self.chance.randrange(90))
        # The last one is away for most of the time.
        machine = self.chance.choices(self.machines, [30, 30, 20, 20, 1, 10][: len(self.machines)])[0]
        if self.chance.random() < 0.4:
            with suppress(Conflict):
                self.work(machine.vault)
        self.carrier.carry(machine, faults=0.25)
        machine.vault.sync(machine.folder)
        self.carrier.carry(machine, faults=0.25)

    def clone(self):
        copy = clone(self.machines[1], self.place(), self.place(), self.passphrase, self.clock(0))
        self.stack.enter_context(copy.vault)
        self.machines.append(copy)

    def restore(self, machine, backup):
        """What the machine had written is safe only once another has it."""
        self.settle()
        machine.vault.close()
        machine.vault = self.stack.enter_context(Vault.open(backup, self.passphrase, clock=self.clock(0)))

    def settle(self):
        for _ in range(8):
            for machine in self.machines:
                self.carrier.carry(machine)
                machine.vault.sync(machine.folder)
                self.carrier.carry(machine)


def everything(vault):
    return sorted(
        (it for state in ("live", "superseded") for it in vault.list(state=state)), key=lambda it: it.id
    )


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_all_converge_nothing_is_lost_and_nothing_shredded_returns(seed, tmp_path, vault, passphrase):
    with ExitStack() as stack:
        world = World(seed, tmp_path, vault, passphrase, stack)
        for round in range(ROUNDS):
            world.step()
            if round == ROUNDS // 5:
                backup = world.machines[2].vault.backup(world.place()).path
            elif round == ROUNDS // 3:
                world.clone()
            elif round == ROUNDS // 2:
                world.restore(world.machines[2], backup)
        world.settle()
        first, *others = (everything(machine.vault) for machine in world.machines)
        assert all(other == first for other in others)
        gone = {text for text, id in world.kept.items() if id in world.shredded}
        assert gone
        assert {memory.text for memory in first} == world.kept.keys() - gone
        for machine in world.machines:
            before = machine.names()
            assert machine.vault.sync().bytes_written == 0
            assert machine.names() == before
            assert machine.vault.verify()
            held = plain_text(machine.folder, passphrase)
            assert first[0].text in held
            assert [text for text in gone if text in held] == []
        with Vault.join(world.machines[0].folder, world.place(), passphrase) as newcomer:
            assert everything(newcomer) == first
