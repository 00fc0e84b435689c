"""Put vaults through kills and other faults, and check that nothing acknowledged is lost. Linux only.

    python benchmarks/soak.py [--kills 1000] [--seed 1] [--short]

The seed fixes the order of the work and the delay of each kill; the scheduler decides the rest. Workers are
forked from a process that has the model loaded, so a kill costs little more than the work it interrupts.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from unittest.mock import patch

import compartment
from compartment import DiskFull, FileUnusable, Vault, WrongPassphrase
from compartment.storage import migrations
from compartment.storage.connection import connect
from compartment.storage.keys import INSECURE, SALT_BYTES, Key
from compartment.transfer.records import ImportedMemory

PASSPHRASES = ("the first passphrase", "the second passphrase")
ZONES = ("UTC", "Pacific/Kiritimati", "Pacific/Pago_Pago", "Asia/Kathmandu", "America/St_Johns")
FIRST_FORMAT = Path(__file__).parents[1] / "tests" / "release" / "format_1"
BASE_MEMORIES, DONOR_MEMORIES, CLIENTS = 120, 450, 16
# The real migration is over too soon to be hit often, so kills also interrupt one that rewrites every memory.
MIGRATION = """CREATE TABLE migrated AS SELECT id, text, randomblob(8000) AS filler FROM memories;
CREATE INDEX migrated_by_text ON migrated (text);
UPDATE memories SET source = 'migrated';
"""

#: Yields each text once the vault has acknowledged it, and "" when the work that is to be killed begins.
Work = Callable[[], Iterator[str]]


class Failure(Exception):
    pass


def require(condition: object, fault: str) -> None:
    if not condition:
        raise Failure(fault)


class Worker:
    def __init__(self, work: Work) -> None:
        reading, writing = os.pipe()
        sys.stdout.flush()
        self._pid = os.fork()
        if not self._pid:
            try:
                for text in work():
                    os.write(writing, f"{text}\n".encode())
            except BaseException:  # noqa: BLE001 - the worker must never return into its parent's code
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        os.close(writing)
        self._pipe = os.fdopen(reading, "rb", buffering=0)

    def wait_for_start(self) -> None:
        self._pipe.readline()

    def kill_after(self, seconds: float) -> None:
        time.sleep(seconds)
        os.kill(self._pid, signal.SIGKILL)

    def finish(self) -> tuple[set[str], bool]:
        """Return what was acknowledged, and whether the worker was killed before its end."""
        with self._pipe:
            texts = set(self._pipe.readall().decode().splitlines()) - {""}
        status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        require(status <= 0, "A worker failed.")
        require(status in (0, -signal.SIGKILL), f"A worker crashed with signal {-status}.")
        return texts, status != 0


class Soak:
    def __init__(self, folder: Path, seed: int) -> None:
        self.folder, self.chance = folder, random.Random(seed)
        self.base, self.donor = folder / "base.vault", folder / "donor.vault"
        self.path = folder / "live" / "memory.vault"
        self.base_texts = self._fill(self.base, BASE_MEMORIES)
        self.donor_texts = self._fill(self.donor, DONOR_MEMORIES)
        self.carried = folder / "carried"
        with Vault.open(self.donor, PASSPHRASES[0]) as donor:
            donor.sync(self.carried)
        self.passphrase, self.owed, self.acknowledged = PASSPHRASES[0], set[str](), 0

    def _fill(self, path: Path, count: int) -> list[str]:
        with Vault.create(path, PASSPHRASES[0], kdf=INSECURE) as vault:
            items = ({"text": text, "supersedes": []} for text in self.texts(count))
            return [stored.memory.text for stored in vault.store_many(items)]

    def texts(self, count: int) -> list[str]:
        return [f"Build {self.chance.getrandbits(48):012x} passed its checks." for _ in range(count)]

    def start_over(self) -> None:
        for folder in (self.path.parent, self.folder / "live-carried"):
            shutil.rmtree(folder, ignore_errors=True)
        self.path.parent.mkdir()
        shutil.copy(self.base, self.path)
        shutil.copytree(self.carried, self.folder / "live-carried")
        self.passphrase, self.owed = PASSPHRASES[0], set(self.base_texts)

    def open(self) -> Vault:
        return Vault.open(self.path, self.passphrase)

    def collect(self, worker: Worker) -> bool:
        texts, killed = worker.finish()
        self.owed |= texts
        self.acknowledged += len(texts)
        return killed

    def check(self) -> None:
        """Exactly one passphrase opens the vault, it verifies, and it holds all that was acknowledged."""
        opening = []
        for passphrase in self.chance.sample(PASSPHRASES, 2):
            with suppress(WrongPassphrase), Vault.open(self.path, passphrase) as vault:
                opening.append(passphrase)
                require((checked := vault.verify()).ok, f"The vault does not verify: {checked.problems}")
                last = [vault.audit.log(action=action, limit=1) for action in ("shred", "scrub")]
                shred, scrub = (page[0].number if page else 0 for page in last)
                require(shred <= scrub, "A shred that was cut short was not finished.")
                held = {memory.text for state in ("live", "superseded") for memory in vault.list(state=state)}
                require(
                    all(it.newer_text for it in vault.list(state="superseded")), "A memory gave way to none."
                )
                require(self.owed <= held, f"{len(self.owed - held)} acknowledged writes are lost.")
                text = self.chance.choice(sorted(self.owed))
                require(
                    text in (hit.memory.text for hit in vault.search(text, history=True)),
                    "A search misses a memory.",
                )
        require(len(opening) == 1, f"{len(opening)} passphrases open the vault.")
        self.passphrase = opening[0]

    def store(self) -> Iterator[str]:
        with self.open() as vault:
            vault.search("warm up")
            yield ""
            for text in self.texts(10):
                yield vault.store(text).memory.text

    def import_(self) -> Iterator[str]:
        with self.open() as vault:
            yield ""
            for _ in range(4):
                texts = self.texts(8)
                vault.transfer.add([ImportedMemory(text=text) for text in texts])
                yield from texts

    def merge(self) -> Iterator[str]:
        with self.open() as vault:
            yield ""
            vault.merge(self.donor, PASSPHRASES[0], own_passphrase=self.passphrase)
            yield from self.donor_texts

    def judge(self) -> Iterator[str]:
        with self.open() as vault:
            texts = [f"The gateway listens on port {port}." for port in self.chance.sample(range(9999), 6)]
            vault.transfer.add([ImportedMemory(text=text) for text in texts[:4]])
            yield ""
            vault.review.scan()
            yield from (*texts[:4], *(vault.store(text).memory.text for text in texts[4:]))

    def sync(self) -> Iterator[str]:
        with self.open() as vault:
            yield ""
            vault.sync(
                self.folder / "live-carried", passphrase=PASSPHRASES[0], own_passphrase=self.passphrase
            )
            yield from self.donor_texts

    def upgrade(self) -> Iterator[str]:
        shutil.copy(FIRST_FORMAT / "frozen.vault", self.path.with_name("old.vault"))
        yield ""
        self._open_old().close()

    def _open_old(self) -> Vault:
        expected = json.loads((FIRST_FORMAT / "expected.json").read_bytes())
        then = datetime.fromisoformat(expected["now"])
        return Vault.open(
            self.path.with_name("old.vault"),
            expected["passphrase"],
            keyfile=FIRST_FORMAT / "keyfile",
            clock=lambda: then,
        )

    def check_upgrade(self) -> None:
        expected = json.loads((FIRST_FORMAT / "expected.json").read_bytes())["records"]["memories"]
        with self._open_old() as vault:
            held = {it.id for state in ("live", "superseded", "bin") for it in vault.list(state=state)}
            require(vault.verify().ok and held == expected.keys(), "An upgrade lost something.")

    def re_embed(self) -> Iterator[str]:
        with self.open() as vault:
            yield ""
            vault.reindex(re_embed=True)

    def shred(self) -> Iterator[str]:
        with self.open() as vault:
            id = vault.store(self.texts(1)[0]).memory.id
            yield ""
            vault.forget(id, shred=True)

    def change_passphrase(self) -> Iterator[str]:
        yield ""
        compartment.change_passphrase(self.passphrase, *set(PASSPHRASES) - {self.passphrase}, self.path)

    def migrate(self) -> Iterator[str]:
        with self._next_format():
            yield ""
            self.open().close()

    @contextmanager
    def _next_format(self) -> Iterator[None]:
        schema, following = self.folder / "schema", migrations.FORMAT + 1
        (schema / str(following)).mkdir(parents=True, exist_ok=True)
        (schema / "searchable.sql").touch()
        (schema / str(following) / "step.sql").write_text(MIGRATION)
        with patch.multiple(migrations, SCHEMA=schema, FORMAT=following):
            yield

    def check_migration(self) -> None:
        with self.path.open("rb") as file:
            key = Key.derive(self.passphrase, file.read(SALT_BYTES))
        with closing(connect(self.path, key)) as db:
            signs = [
                db.execute("PRAGMA user_version").fetchone()[0] > migrations.FORMAT,
                *db.execute("SELECT count(*) FROM sqlite_schema WHERE name = 'migrated'").fetchone(),
                *(sign for (sign,) in db.execute("SELECT DISTINCT source IS 'migrated' FROM memories")),
            ]
        require(len(set(signs)) == 1, "A migration was applied in part.")
        with self._next_format():
            self.check()


def kills(soak: Soak, wanted: int) -> str:
    """Each round runs every kind of work on one vault. Only a kill that finds its worker alive counts."""
    early: dict[str, Work] = {
        "store": soak.store,
        "import": soak.import_,
        "re-embed": soak.re_embed,
        "judging": soak.judge,
        "upgrade": soak.upgrade,
        "shred": soak.shred,
        "passphrase change": soak.change_passphrase,
    }
    works = {**early, "sync": soak.sync, "merge": soak.merge, "migration": soak.migrate}
    seconds: dict[str, float] = {}
    landed: Counter[str] = Counter()
    while landed.total() < wanted:
        soak.start_over()
        # A merge would make re-embedding slow, and a migrated vault is too new for the other workers.
        for name in [
            *soak.chance.sample(list(early), len(early)),
            soak.chance.choice(["merge", "sync"]),
            "migration",
        ]:
            if landed.total() == wanted:
                break
            worker = Worker(works[name])
            # Or the next worker would draw the same texts.
            soak.chance.seed(soak.chance.random())
            worker.wait_for_start()
            began = time.monotonic()
            if name in seconds:
                worker.kill_after(soak.chance.random() * seconds[name])
            if soak.collect(worker):
                landed[name] += 1
                # Creeping up keeps the end of the work within reach when the machine slows down.
                seconds[name] *= 1.02
            else:
                seconds[name] = (time.monotonic() - began) * (0.9 if name in seconds else 1)
            {"migration": soak.check_migration, "upgrade": soak.check_upgrade}.get(name, soak.check)()
    return f"{landed.total()} kills: " + ", ".join(f"{count} in {name}" for name, count in landed.items())


def full_disk(soak: Soak, rounds: int) -> str:
    """A limit on the size of files stands in for the disk."""

    def squeezed(work: Work, limit: int) -> Iterator[str]:
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        try:
            yield from work()
        except DiskFull:
            os.mkdir(soak.path.parent / "refused")

    works, refused = [soak.store, soak.import_, soak.merge, soak.re_embed, soak.change_passphrase], 0
    for work in works * rounds:
        soak.start_over()
        limit = soak.chance.randrange(40_000, soak.path.stat().st_size)
        soak.collect(Worker(partial(squeezed, work, limit)))
        refused += (soak.path.parent / "refused").exists()
        soak.check()
    require(refused, "The disk never filled.")
    return f"a full disk: {refused} of {len(works) * rounds} runs were refused as such, and the rest fitted"


def read_only_folder(soak: Soak) -> str:
    def work() -> Iterator[str]:
        with soak.open() as vault:
            # Whatever Python loads late is loaded while it still can be.
            vault.verify()
            yield vault.store(soak.texts(1)[0]).memory.text
        soak.folder.chmod(0o711)
        soak.path.chmod(0o444)
        soak.path.parent.chmod(0o555)
        os.seteuid(os.geteuid() or 65534)  # permissions do not bind root
        with soak.open() as vault:
            require(vault.verify().ok and vault.search(soak.base_texts[0]), "It cannot be read.")
            with suppress(FileUnusable):
                vault.store(soak.texts(1)[0])
                raise Failure("A write was acknowledged.")

    soak.start_over()
    try:
        soak.collect(Worker(work))
    finally:
        soak.path.parent.chmod(0o700)
        soak.path.chmod(0o600)
    soak.check()
    return "a read-only folder: read, and a write refused"


def mixed_clients(soak: Soak, calls: int) -> str:
    """Nine go through the keeper, six open the file themselves, and one runs the command line."""

    def client(number: int) -> Iterator[str]:
        soak.chance.seed(soak.chance.random() + number)
        with compartment.connect(soak.path) if number < 9 else soak.open() as vault:
            for text, other in zip(soak.texts(calls), soak.texts(calls), strict=True):
                id = vault.store(other, supersedes=[]).memory.id
                yield vault.edit(id, text=text).text
                require(
                    id in (hit.memory.id for hit in vault.search(text, history=True)),
                    "A client misses its own write.",
                )
                if soak.chance.random() < 0.05:
                    vault.backup(f"{soak.path.parent}/backups-{number}/")

    def commands() -> Iterator[str]:
        for text in soak.texts(calls // 3):
            command = [sys.executable, "-m", "compartment", "--vault", str(soak.path), "store", text]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            yield text

    soak.start_over()
    compartment.unlock(soak.passphrase, soak.path)
    workers = [*(Worker(partial(client, number)) for number in range(CLIENTS - 1)), Worker(commands)]
    try:
        for worker in workers:
            soak.collect(worker)
    finally:
        compartment.lock(soak.path)
    soak.check()
    return f"{CLIENTS} mixed clients: {len(soak.owed) - BASE_MEMORIES} memories, and no call refused"


def moving_clocks(soak: Soak, jumps: int) -> str:
    """An edit outlasts a merge with an older copy, though the clock went back in between."""

    def work() -> Iterator[str]:
        now = datetime.now(UTC)
        with Vault.open(soak.path, soak.passphrase, clock=lambda: now) as vault:
            for _ in range(jumps):
                first, second = soak.texts(2)
                stored = vault.store(first).memory
                older = vault.backup(soak.path.with_name("older.vault")).path
                now += timedelta(hours=soak.chance.uniform(-20_000, 20_000))
                os.environ["TZ"] = soak.chance.choice(ZONES)
                time.tzset()
                vault.edit(stored.id, text=second)
                vault.merge(older, soak.passphrase)
                older.unlink()
                held = vault.get(stored.id)
                require(
                    (held.created, held.discovered) == (stored.created, stored.discovered), "A date moved."
                )
                yield second

    soak.start_over()
    soak.collect(Worker(work))
    soak.check()
    return f"{jumps} changes of clock and time zone"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, help="how many; the default is 1000, or 18 with --short")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--short", action="store_true", help="a little of each fault")
    options = parser.parse_args()
    scale = 1 if options.short else 10
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(COMPARTMENT_HOME=folder, TOKENIZERS_PARALLELISM="false")
        # Loaded on one core, the model has no threads, which a fork would not carry over.
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, [min(cores)])
        soak = Soak(Path(folder), options.seed)
        os.sched_setaffinity(0, cores)
        for fault in (
            partial(kills, soak, options.kills or (18 if options.short else 1000)),
            partial(full_disk, soak, scale),
            partial(read_only_folder, soak),
            partial(mixed_clients, soak, 3 * scale),
            partial(moving_clocks, soak, 4 * scale),
        ):
            began = time.monotonic()
            print(f"{fault()} ({time.monotonic() - began:.0f} s)")
    print(
        f"Seed {options.seed}: none of {soak.acknowledged:,} acknowledged writes was lost, and all verified."
    )


if __name__ == "__main__":
    main()
