import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from compartment import AsyncVault, Closed, KdfProfile, NotFound, Value, Vault


def test_it_has_every_method_of_a_vault(tmp_path, passphrase):
    async def use():
        async with await AsyncVault.create(
            tmp_path / "a.vault", passphrase, kdf=KdfProfile.INSECURE
        ) as vault:
            assert {name for name in dir(Vault) if name[0] != "_"} <= set(dir(vault))
            await asyncio.gather(*(vault.scoped(f"user-{n}").store(f"Locker {n} is mine.") for n in range(8)))
            await vault.graph.link("Ana", "owns", "billing")
            await vault.settings.update(min_relevance=0.2)
            assert await vault.settings.get("min_relevance") == 0.2
            assert [hit.memory.text for hit in await vault.scoped("user-3").search("locker")] == [
                "Locker 3 is mine."
            ]
            with pytest.raises(NotFound):
                await vault.get("ffffffff")
        with pytest.raises(Closed):
            await vault.list()
        async with await AsyncVault.open(tmp_path / "a.vault", passphrase) as again:
            assert len(await again.list()) == 8
        salvaged = await AsyncVault.salvage(tmp_path / "a.vault", tmp_path / "b.vault", passphrase)
        assert salvaged.copied["memories"] == 8

    asyncio.run(use())


def test_cancelling_returns_at_once_and_stops_long_work(vault):
    vault.store_many(f"Server {number} has the address 10.0.0.{number}." for number in range(250))
    began, go_on, steps = threading.Event(), threading.Event(), []

    def progress(done, _total):
        steps.append(done)
        began.set()
        go_on.wait(30)

    async def cancel():
        task = asyncio.create_task(AsyncVault(vault).retag(progress=progress))
        await asyncio.to_thread(began.wait, 30)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        go_on.set()

    asyncio.run(cancel())
    assert steps == [100]


def test_a_cancelled_batch_stores_nothing(vault):
    began, go_on = threading.Event(), threading.Event()

    def progress(_done, _total):
        began.set()
        go_on.wait(30)

    async def cancel():
        texts = [f"Desk {number} is free." for number in range(150)]
        task = asyncio.create_task(AsyncVault(vault).store_many(texts, progress=progress))
        await asyncio.to_thread(began.wait, 30)
        task.cancel()
        await asyncio.wait([task])
        go_on.set()

    asyncio.run(cancel())
    assert vault.list() == []


def test_reuse_awaits_a_computation_that_uses_the_vault_and_cancels_it(vault):
    async def use():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        awaited, began, ended = AsyncVault(vault), asyncio.Event(), asyncio.Event()

        async def count():
            return {"memories": len(await awaited.list())}

        async def for_ever():
            began.set()
            try:
                await asyncio.Event().wait()
            finally:
                ended.set()

        for compute in (count, for_ever):
            assert await awaited.artifacts.reuse("count", compute, depends_on=[Value(1)]) == {"memories": 0}
        task = asyncio.create_task(awaited.artifacts.reuse("count", for_ever, depends_on=[Value(2)]))
        await began.wait()
        task.cancel()
        await ended.wait()

    asyncio.run(asyncio.wait_for(use(), 60))
