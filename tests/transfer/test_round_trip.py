"""Whatever a vault was put through, importing its export gives the same records in every table."""

import shutil
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from compartment import Conflict, Forbidden, InvalidInput, NotFound, Vault
from compartment.storage.database import Database
from compartment.storage.tables import record_tables
from compartment_integrations.importers import import_file

pytestmark = pytest.mark.slow

AWKWARD = [
    "none",
    "=1",
    "a\u2028b\x85c",
    "\ufeffa",
    "a\r\nb",
    'a "b" \\',
    "a\xa0b",
    "\x1b[1ma",
    "茶 чай 🙂",
    "{",
]
TEXT = st.sampled_from(AWKWARD) | st.text(min_size=1, max_size=30)
LABEL = st.sampled_from(["null", "a, b", "Ünï"])
NAMESPACE = st.sampled_from(["main", "work/ß"])
ONE = st.integers(0, 9)
FIELDS = st.fixed_dictionaries(
    {"text": TEXT},
    optional={
        "source": LABEL,
        "project": LABEL,
        "namespace": NAMESPACE,
        "kind": st.just("opinion"),
        "tags": st.lists(LABEL, max_size=2),
        "importance": st.floats(0, 1),
        "discovered": st.dates(max_value=datetime(2030, 1, 1, tzinfo=UTC).date()),
        "expires": st.sampled_from(["1h", "1y"]),
        "quarantined": st.booleans(),
    },
)


def pick(vault, number):
    memories = [*vault.list(), *vault.list(state="superseded"), *vault.list(state="bin")]
    return memories[number % len(memories)].id


def step(action, *arguments):
    return st.tuples(st.just(action), st.tuples(*arguments))


STEP = st.one_of(
    step(lambda vault, fields: vault.store(**fields), FIELDS),
    step(lambda vault, text, one: vault.store(text, supersedes=[pick(vault, one)]), TEXT, ONE),
    step(lambda vault, text, one: vault.edit(pick(vault, one), text), TEXT, ONE),
    step(lambda vault, one, shred: vault.forget(pick(vault, one), shred=shred), ONE, st.booleans()),
    step(lambda vault, one: vault.restore(pick(vault, one)), ONE),
    step(lambda vault, name, one: vault.graph.link(name, "is", "b", memory=pick(vault, one)), LABEL, ONE),
    step(lambda vault, name: vault.graph.unlink(vault.graph.link(name, "was", "b").id), LABEL),
    step(
        lambda vault, id, text: vault.conversations.add(id, [{"speaker": "Ines", "text": text}]), LABEL, TEXT
    ),
    step(lambda vault, id: vault.conversations.forget(id), LABEL),
    step(lambda vault, title: vault.handoffs.claim(vault.handoffs.open(title, due="2w").id), LABEL),
    step(lambda vault, text, name: vault.artifacts.put(text, name=name), TEXT, LABEL),
    step(lambda vault, text: vault.guard.add(text, pattern="rm -rf", action="deny"), TEXT),
    step(lambda vault, limit: vault.settings.update(max_memory_chars=limit), st.sampled_from([0, 300])),
)


def contents(path, passphrase):
    """Read the file itself, so that nothing which the export forgets can hide."""
    with closing(Database.open(path, passphrase)) as database, database.read() as db:
        records = {
            name: {row["id"]: table.record(row) for row in db.execute(f"SELECT * FROM {name}")}
            for name, table in record_tables(db).items()
        }
        return records, {tuple(row) for row in db.execute("SELECT * FROM tombstones")}


@settings(max_examples=25, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(first=st.lists(FIELDS, max_size=4), steps=st.lists(STEP, min_size=4, max_size=12))
def test_export_then_import_restores_everything(
    blank_vault, tmp_path_factory, passphrase, clock, first, steps
):
    folder = tmp_path_factory.mktemp("round-trip")
    original, copy = (shutil.copy(blank_vault, folder / name) for name in ("original.vault", "copy.vault"))
    clock.now = datetime(2031, 1, 1, tzinfo=UTC)
    with Vault.open(original, passphrase, agent="author", clock=clock) as vault:
        vault.store_many(f"Kiln {number} is hot." for number in range(12))
        for action, arguments in [
            *((lambda vault, fields: vault.store(**fields), [fields]) for fields in first),
            *steps,
        ]:
            with suppress(Conflict, Forbidden, InvalidInput, NotFound):
                action(vault, *arguments)
            clock.now += timedelta(minutes=20)
        exported = vault.transfer.export(folder / "export.jsonl", passphrase)
        found = {hit.memory for hit in vault.search("kiln", top_k=100, min_relevance=0)}

    with Vault.open(copy, passphrase, agent="importer", clock=clock) as vault:
        report = import_file(vault, exported.path, passphrase=passphrase)
        again = import_file(vault, exported.path)
        assert {hit.memory for hit in vault.search("kiln", top_k=100, min_relevance=0)} == found

    assert (report.added, report.skipped, report.notices) == (exported.counts, [], [])
    assert (again.added, again.updated) == ({}, 0)
    assert contents(copy, passphrase) == contents(original, passphrase)
