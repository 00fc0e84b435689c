"""The vault against a plain model of it, through two handles that share the file."""

import shutil
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from compartment import Conflict, NotFound, Vault

pytestmark = pytest.mark.slow

WORDS = ["apple", "bridge", "копия", "缓存", "OPS-417"]
texts = st.lists(st.sampled_from(WORDS), min_size=1, max_size=2, unique=True).map(" ".join)
handles = st.integers(0, 1)
picks = st.integers(0, 50)


@dataclass
class Expected:
    text: str
    expires: datetime | None = None
    forgotten: datetime | None = None
    superseded: bool = False
    wordings: tuple[str, ...] = ()
    seen_in_bin: datetime | None = None

    def is_binned(self, now):
        return bool(self.forgotten or (self.expires and self.expires <= now))


class Machine(RuleBasedStateMachine):
    def __init__(self, path, passphrase):
        super().__init__()
        self.now = datetime(2031, 1, 1, tzinfo=UTC)
        self.open = lambda: Vault.open(path, passphrase, clock=lambda: self.now)
        self.vaults = [self.open(), self.open()]
        self.model = {}

    def teardown(self):
        for vault in self.vaults:
            vault.close()

    def live(self):
        return {id: it.text for id, it in self.model.items() if not (it.superseded or it.is_binned(self.now))}

    def pick(self, ids, number):
        return list(ids)[number % len(ids)]

    @rule(handle=handles, text=texts, expiring=st.booleans(), replaced=st.none() | picks)
    def store(self, handle, text, expiring, replaced):
        live = self.live()
        old = [self.pick(live, replaced)] if live and replaced is not None else []
        stored = self.vaults[handle].store(text, expires="48h" if expiring else None, supersedes=old)
        assert (stored.status == "duplicate") == (text in live.values())
        expires = self.now + timedelta(hours=48) if expiring else None
        expected = self.model.setdefault(stored.memory.id, Expected(text, expires))
        expected.expires = expected.expires and expires
        for id in old:
            self.model[id].superseded = id != stored.memory.id

    @precondition(live)
    @rule(handle=handles, number=picks, text=texts)
    def edit(self, handle, number, text):
        id = self.pick(self.live(), number)
        if any(other != id and theirs == text for other, theirs in self.live().items()):
            with pytest.raises(Conflict):
                self.vaults[handle].edit(id, text)
        else:
            self.model[id].wordings += (self.model[id].text,)
            self.model[id].text = self.vaults[handle].edit(id, text).text

    @precondition(lambda self: self.model)
    @rule(handle=handles, number=picks, shred=st.booleans())
    def forget(self, handle, number, shred):
        id = self.pick(self.model, number)
        self.vaults[handle].forget(id, shred=shred)
        it = self.model[id]
        it.forgotten, it.seen_in_bin = it.forgotten or self.now, it.seen_in_bin or self.now
        if shred:
            live, texts = self.live(), (it.text, *it.wordings)
            self.model = {id: it for id, it in self.model.items() if id in live or it.text not in texts}
            for other in self.model.values():
                other.wordings = tuple(text for text in other.wordings if text not in texts)

    @precondition(lambda self: self.model)
    @rule(handle=handles, number=picks)
    def restore(self, handle, number):
        id = self.pick(self.model, number)
        it = self.model[id]
        binned = it.is_binned(self.now)
        if it.text in self.live().values() and not (binned and it.superseded):
            with pytest.raises(Conflict):
                self.vaults[handle].restore(id)
            return
        self.vaults[handle].restore(id)
        it.superseded = it.superseded and binned
        it.seen_in_bin = None
        it.forgotten, it.expires = None, it.expires if it.expires and it.expires > self.now else None

    @rule(handle=handles, days=st.sampled_from([0, 1, 2, 29]))
    def wait_and_reopen(self, handle, days):
        self.now += timedelta(days=days)
        self.vaults[handle].close()
        self.vaults[handle] = self.open()
        self.vaults[handle].expire()
        for id, it in list(self.model.items()):
            it.seen_in_bin = it.seen_in_bin or (self.now if it.is_binned(self.now) else None)
            if (it.seen_in_bin or self.now) <= self.now - timedelta(days=30):
                del self.model[id]
                with pytest.raises(NotFound):
                    self.vaults[handle].restore(id)

    @rule(handle=handles, word=st.sampled_from(WORDS))
    def search(self, handle, word):
        hits = self.vaults[handle].search(word, top_k=100, min_relevance=0)
        assert {hit.memory.id for hit in hits} <= self.live().keys()
        worded = {hit.memory.id for hit in hits if hit.why["wording"]}
        assert worded == {id for id, text in self.live().items() if word in text}

    @invariant()
    def the_live_memories_are_the_models(self):
        assert {memory.id: memory.text for memory in self.vaults[0].list()} == self.live()


@pytest.mark.hypothesis
def test_any_sequence_of_calls_leaves_the_vault_as_a_plain_model_predicts(blank_vault, passphrase, tmp_path):
    run_state_machine_as_test(
        lambda: Machine(shutil.copy(blank_vault, tmp_path / "a.vault"), passphrase),
        settings=settings(
            max_examples=25, stateful_step_count=30, deadline=None, suppress_health_check=list(HealthCheck)
        ),
    )
