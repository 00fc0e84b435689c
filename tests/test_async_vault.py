import asyncio
import threading

import pytest

from compartment import AsyncVault, Closed, KdfProfile, NotFound, Vault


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
