"""The vault for asyncio. Its methods are `Vault`'s, each run in a thread."""

from __future__ import annotations

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial, wraps
from typing import Any, Self, TypeVar

from compartment.arguments import conform
from compartment.artifacts.api import Artifacts
from compartment.backup.records import Salvaged
from compartment.core.operations import Capability, Progress
from compartment.paths import StrPath
from compartment.vault import Vault

T = TypeVar("T")


class _Cancelled(Exception):
    """Raised from `progress`, which stops long work unharmed."""


class AsyncCapability:
    """A part of the vault, such as `vault.graph`, whose methods are awaited."""

    def __init__(self, capability: Capability) -> None:
        self._capability = capability

    def __getattr__(self, name: str) -> Any:
        member = getattr(self.__dict__.get("_capability"), name)
        if isinstance(member, Capability):
            return (AsyncArtifacts if isinstance(member, Artifacts) else AsyncCapability)(member)
        if not callable(member):
            return member

        @wraps(member)
        async def call(*args: Any, **kwargs: Any) -> Any:
            return await _in_thread(member, *args, **kwargs)

        return call

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *(name for name in dir(self._capability) if name[0] != "_")})


class AsyncArtifacts(AsyncCapability):
    _capability: Artifacts

    async def reuse(self, name: str, compute: Callable[[], Any], **options: Any) -> Any:
        """As `Artifacts.reuse`. What `compute` returns is awaited, if it can be."""
        conform("compute", compute, Callable[[], Any])
        loop = asyncio.get_running_loop()
        cancelled = asyncio.Event()

        async def finish(pending: Awaitable[Any]) -> Any:
            work, watch = asyncio.ensure_future(pending), asyncio.create_task(cancelled.wait())
            watch.add_done_callback(lambda _: work.cancel())
            try:
                return await work
            finally:
                watch.cancel()

        def computed() -> Any:
            if inspect.isawaitable(value := compute()):
                return asyncio.run_coroutine_threadsafe(finish(value), loop).result()
            return value

        # In the loop's own pool, many that wait for a `compute` would leave it no thread to call the vault.
        pool = ThreadPoolExecutor(1)
        try:
            reuse = partial(self._capability.reuse, name, computed, **options)
            return await loop.run_in_executor(pool, copy_context().run, reuse)
        finally:
            cancelled.set()
            pool.shutdown(wait=False)


class AsyncVault(AsyncCapability):
    """`Vault` with every method awaited. `blocking` is the same vault for code that is not async.

    Cancelling returns at once. Work that reports `progress` stops at its next step, and a short write that
    has begun happens whole. Settings are read with `await settings.get(name)` and changed with `update`.
    """

    def __init__(self, blocking: Vault) -> None:
        super().__init__(blocking)
        self.blocking = blocking

    @classmethod
    async def create(cls, path: StrPath, passphrase: str, **options: Any) -> Self:
        """As `Vault.create`."""
        return cls(await _in_thread(Vault.create, path, passphrase, **options))

    @classmethod
    async def open(cls, path: StrPath, passphrase: str, **options: Any) -> Self:
        """As `Vault.open`."""
        return cls(await _in_thread(Vault.open, path, passphrase, **options))

    @classmethod
    async def join(cls, folder: StrPath, path: StrPath, passphrase: str, **options: Any) -> Self:
        """As `Vault.join`."""
        return cls(await _in_thread(Vault.join, folder, path, passphrase, **options))

    @staticmethod
    async def salvage(path: StrPath, target: StrPath, passphrase: str, **options: Any) -> Salvaged:
        """As `Vault.salvage`."""
        return await _in_thread(Vault.salvage, path, target, passphrase, **options)

    def scoped(self, namespace: str) -> Self:
        """As `Vault.scoped`. There is nothing to wait for."""
        return type(self)(self.blocking.scoped(namespace))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await asyncio.shield(self.close())


async def _in_thread(work: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    cancelled = threading.Event()
    if "progress" in inspect.signature(work).parameters:
        kwargs["progress"] = partial(_report, cancelled, kwargs.get("progress"))
    opened: list[Vault] = []

    def run() -> T:
        result = work(*args, **kwargs)
        if isinstance(result, Vault):
            opened.append(result)
            if cancelled.is_set():
                result.close()
        return result

    try:
        return await asyncio.to_thread(run)
    except asyncio.CancelledError:
        cancelled.set()
        # Nobody else can close a vault whose opening was cancelled.
        for vault in opened:
            vault.close()
        raise


def _report(cancelled: threading.Event, progress: Progress | None, done: int, total: int | None) -> None:
    if cancelled.is_set():
        raise _Cancelled
    if progress:
        progress(done, total)
