"""Three copies of a vault, used at random and merged, against a plain model of what each has heard of."""

import os
import random
import shutil
from collections import Counter, defaultdict
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import NamedTuple

import pytest

from compartment import Conflict, ImportedMemory, Vault
from compartment_integrations.importers import import_file

pytestmark = pytest.mark.slow

SEEDS = range(*map(int, os.environ.get("MERGE_SEEDS", "0:4").split(":")))
STEPS = 90
TEXTS = [f"The {thing} is in room {number}." for number, thing in enumerate(["kiln", "loom", "safe", "harp"])]
SCOPES = [("main", "shop"), ("main", "blog"), ("team", "shop")]
LIVES = [None, None, timedelta(hours=30), timedelta(hours=2000)]


class Slot(NamedTuple):
    namespace: str
    project: str
    text: str


def slot_of(memory):
    return Slot(memory.namespace, memory.project, memory.text)


@dataclass(frozen=True, eq=False)
class Event:
    """Something that a copy acknowledged. `saw` is all that the copy had heard of by then."""

    verb: str
    id: str
    slot: Slot
    at: datetime
    saw: frozenset
    expires: datetime | None = None
    tag: str | None = None


class Copy:
    def __init__(self, vault, heard=()):
        self.vault, self.path, self.heard = vault, vault.status().path, set(heard)

    def memories(self, *states):
        found = [it for state in states for it in self.vault.list(state=state) if it.namespace != "scratch"]
        return sorted(found, key=lambda it: (slot_of(it), it.created))

    def view(self):
        """What agents can be told."""
        return [(slot_of(it), set(it.tags), it.expires, it.quarantined) for it in self.memories("live")]


class World:
    def __init__(self, seed, folder, blank, passphrase, stack):
        self.chance, self.folder, self.passphrase, self.stack = random.Random(seed), folder, passphrase, stack
        self.now, self.numbers = datetime(2031, 1, 1, tzinfo=UTC), count()
        self.copies = [Copy(self.open(shutil.copy(blank, self.new_path()))) for _ in range(3)]
        self.backups, self.exports, self.checked = [], [], Counter()
        self.wordings = defaultdict(set)

    def new_path(self, suffix="vault"):
        return self.folder / f"{next(self.numbers)}.{suffix}"

    def open(self, path):
        return self.stack.enter_context(Vault.open(path, self.passphrase, clock=lambda: self.now))

    def clone(self, copy):
        return Copy(self.open(copy.vault.backup(self.new_path()).path), copy.heard)

    def acknowledge(self, copy, verb, memory, **terms):
        self.wordings[memory.id].add(slot_of(memory))
        copy.heard.add(Event(verb, memory.id, slot_of(memory), self.now, frozenset(copy.heard), **terms))

    def join(self, copy, other):
        merged = copy.vault.merge(other.path, self.passphrase)
        copy.heard |= other.heard
        return merged

    def step(self):
        self.now += timedelta(minutes=1)
        copy = self.chance.choice(self.copies)
        free = (
            [self.store] * 6
            + [self.merge] * 5
            + [self.wait, self.wait, self.leap, self.take_in, self.restore]
        )
        free += [self.back_up, self.merge_a_backup, self.export, self.import_an_export]
        aimed = [self.repeat, self.repeat, self.reword, self.retag, self.set_life, self.replace]
        aimed += [self.forget, self.forget, self.shred]
        live = copy.memories("live")
        action = self.chance.choice(free + aimed if live else free)
        with suppress(Conflict):
            action(copy, *([self.chance.choice(live)] if action in aimed else []))
        self.check(copy)

    def store(self, copy, slot=None, supersedes=()):
        slot = slot or Slot(*self.chance.choice(SCOPES), self.chance.choice(TEXTS))
        life, tag = self.chance.choice(LIVES), f"{slot.namespace}/{slot.project}/{self.chance.randrange(4)}"
        stored = copy.vault.store(**slot._asdict(), expires=life, tags=[tag], supersedes=supersedes)
        for old in stored.replaced:
            self.acknowledge(copy, "replace", old)
        self.acknowledge(copy, "store", stored.memory, expires=life and self.now + life, tag=tag)
        assert slot_of(stored.memory) == slot

    def repeat(self, copy, memory):
        self.store(copy, slot_of(memory))

    def replace(self, copy, memory):
        self.store(copy, slot_of(memory)._replace(text=self.chance.choice(TEXTS)), [memory.id])

    def reword(self, copy, memory):
        edited = copy.vault.edit(memory.id, self.chance.choice([it for it in TEXTS if it != memory.text]))
        self.acknowledge(copy, "edit", memory)
        self.acknowledge(copy, "store", edited, expires=edited.expires)

    def retag(self, copy, memory):
        self.acknowledge(copy, "retag", copy.vault.edit(memory.id, tags=memory.tags[1:]))

    def set_life(self, copy, memory):
        edited = copy.vault.edit(memory.id, expires=self.chance.choice(LIVES) or "never")
        self.acknowledge(copy, "edit", edited)
        self.acknowledge(copy, "set life", edited, expires=edited.expires)

    def forget(self, copy, memory):
        self.acknowledge(copy, "forget", copy.vault.forget(memory.id))

    def shred(self, copy, memory):
        self.acknowledge(copy, "shred", copy.vault.forget(memory.id, shred=True))
        # Another memory that says what this one once said is kept on purpose.
        for other in copy.memories("live"):
            if slot_of(other) in self.wordings[memory.id]:
                self.acknowledge(copy, "keep", other)

    def restore(self, copy):
        if binned := [it for it in copy.memories("bin") if not it.superseded_by]:
            restored = copy.vault.restore(self.chance.choice(binned).id)
            self.acknowledge(copy, "restore", restored, expires=restored.expires)

    def take_in(self, copy):
        """An import or a memory file."""
        slot = Slot(*self.chance.choice(SCOPES), self.chance.choice(TEXTS))
        record = ImportedMemory(**slot._asdict())
        before = {memory.id for memory in copy.memories("live")}
        if self.chance.random() < 0.5:
            copy.vault.transfer.add([record])
        else:
            copy.vault.briefing.mirror(str(self.new_path("md")), [record])
        for memory in (it for it in copy.memories("live") if it.id not in before):
            assert not any(it.verb in ("shred", "forget") and it.slot == slot for it in self.standing(copy))
            self.acknowledge(copy, "import", memory)

    def wait(self, copy):
        self.now += timedelta(days=self.chance.choice([2, 35]))
        copy.vault.expire()

    def leap(self, copy):
        """The clock is a year ahead for one run of a program."""
        before = copy.memories("live")
        with Vault.open(copy.path, self.passphrase, clock=lambda: self.now + timedelta(days=365)) as vault:
            vault.store(f"It is run {next(self.numbers)}.", namespace="scratch")
        assert copy.memories("live") == before

    def merge(self, copy):
        self.join(copy, self.chance.choice([other for other in self.copies if other is not copy]))

    def back_up(self, copy):
        self.backups.append(self.clone(copy))

    def merge_a_backup(self, copy):
        if self.backups:
            backup = self.chance.choice(self.backups)
            backup.vault.expire()
            self.join(copy, backup)

    def export(self, copy):
        path = copy.vault.transfer.export(self.new_path("jsonl"), self.passphrase).path
        self.exports.append((path, set(copy.heard)))

    def import_an_export(self, copy):
        """An import erases nothing, so only one that the copy is abreast of is known to change nothing."""
        if known := [path for path, heard in self.exports if heard <= copy.heard]:
            import_file(copy.vault, self.chance.choice(known), passphrase=self.passphrase)

    def standing(self, copy):
        """Yield each end of a text that nobody is known to have taken back."""
        for end in (it for it in copy.heard if it.verb in ("forget", "replace", "shred")):
            verbs = (
                ("store", "restore", "keep")
                if end.verb == "shred"
                else ("store", "restore", "keep", "import")
            )
            if not any(
                it.verb in verbs and it.at >= end.at and end.slot in self.wordings[it.id] for it in copy.heard
            ):
                yield end

    def unchallenged(self, copy, verbs):
        """Yield each write that was made in knowledge of all that could have undone it."""
        challenges = [it for it in copy.heard if it.verb in verbs]
        for write in (it for it in copy.heard if it.verb in ("store", "import", "restore", "set life")):
            if (write.expires is None or write.expires > self.now) and all(
                it in write.saw or self.wordings[it.id].isdisjoint(self.wordings[write.id])
                for it in challenges
            ):
                yield write

    def check(self, copy):
        live = {slot_of(memory): memory for memory in copy.memories("live")}
        held = copy.memories("live", "superseded", "bin")
        assert len(live) == len(copy.memories("live")), "one text is live twice"
        undoing = ("forget", "replace", "shred", "edit")
        for write in self.unchallenged(copy, undoing):
            self.checked["kept"] += 1
            assert write.slot in live, f"lost: {write.verb} at {write.at}"
            expires = live[write.slot].expires
            assert expires is None or (write.expires and expires >= write.expires), f"cut short: {write.at}"
        for write in self.unchallenged(copy, (*undoing, "retag")):
            assert write.tag in (None, *live[write.slot].tags), f"lost the tag of {write.at}"
        for end in self.standing(copy):
            self.checked[end.verb] += 1
            assert end.slot not in (map(slot_of, held) if end.verb == "shred" else live), (end.verb, end.at)
        for memory in held:
            assert slot_of(memory) in {event.slot for event in copy.heard}, "it crossed into another scope"
            assert all(tag.startswith(f"{memory.namespace}/{memory.project}/") for tag in memory.tags)

    def merged(self, first, *others):
        copy = self.clone(first)
        for other in others:
            self.join(copy, other)
        self.check(copy)
        return copy


@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_acknowledged_is_lost_nothing_shredded_returns_and_nothing_crosses_a_scope(
    seed, tmp_path, blank_vault, passphrase
):
    with ExitStack() as stack:
        world = World(seed, tmp_path, blank_vault, passphrase, stack)
        for _ in range(STEPS):
            world.step()
        assert world.checked["kept"] > STEPS / 2
        a, b, c = world.copies
        ab, bc = world.merged(a, b), world.merged(b, c)
        assert ab.view() == world.merged(b, a).view(), "a merge is commutative"
        whole = world.merged(ab, c)
        assert whole.view() == world.merged(a, bc).view(), "a merge is associative"
        for other in (a, b, c, ab, *world.backups):
            view = whole.view()
            world.join(whole, other)
            assert whole.view() == view, "what was merged before changes nothing"
        revision = whole.vault.status().revision
        world.join(whole, c)
        assert whole.vault.status().revision == revision, "a merge is idempotent"
        assert whole.vault.verify().ok
