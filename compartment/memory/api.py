"""The operations on memories. `Vault` offers most as its own methods.

Bulk changes commit in small batches, so agents go on working and an interrupted run can simply be repeated.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Literal

from compartment.core.operations import DEFINED, Capability, Progress, operation
from compartment.dependencies.names import resolve_all, resolve_items
from compartment.dependencies.records import DependencyLike
from compartment.records import (
    DateLike,
    Hit,
    Judged,
    Kind,
    Memory,
    Page,
    Question,
    Stats,
    Status,
    Stored,
    Swept,
)
from compartment.repositories import Side, absolute_if_folder

if TYPE_CHECKING:
    from compartment.records import Atomized, Retagged


def _resolve_batch(items: Any) -> Any:
    if not isinstance(items := resolve_items(items), list):
        return items
    return [
        {**item, "project": absolute_if_folder(item["project"])}
        if isinstance(item, Mapping) and "project" in item
        else item
        for item in items
    ]


class Memories(Capability, name="memory"):
    @operation("write", depends_on=resolve_all)
    def store(
        self,
        text: str,
        *,
        source: str | None = None,
        kind: Kind = "fact",
        tags: Iterable[str] = (),
        namespace: str | None = None,
        importance: float | None = None,
        discovered: DateLike | None = None,
        expires: DateLike | timedelta | None = None,
        supersedes: Iterable[str] | None = None,
        quarantined: bool = False,
        project: str | None = None,
        depends_on: Iterable[DependencyLike] | None = (),
        key: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Stored:
        """Keep one claim. It is on the disk when this returns.

        It replaces, or marks as outdated, an older memory that it makes untrue. `supersedes` names the ids
        to replace instead; an empty list keeps all. `expires` is a date or a duration such as "2w".
        It is recalled as `stale` once something in `depends_on` changes, until it is stored again.

        A `key` names one slot in the namespace and project: the text may have any shape, replaces what the
        slot held, and is never replaced by a guess. `metadata` is JSON, and comes back as it was given.
        """
        from compartment.memory import store

        draft = store.Drafter(self._session).draft(
            text,
            source,
            kind,
            tags,
            namespace,
            importance,
            discovered,
            expires,
            supersedes,
            quarantined,
            project,
            depends_on,
            key,
            metadata,
        )
        return store.store(self._session, [draft])[0]

    @operation("write", bulk="items", items=_resolve_batch)
    def store_many(
        self,
        items: Iterable[str | Mapping[str, Any]],
        *,
        split: bool = False,
        progress: Progress | None = None,
    ) -> list[Stored]:
        """Keep several claims, all or none. Each is a text, or a mapping of `store`'s arguments.

        `split` cuts each text into claims, and keeps whole what cannot be cut without changing its meaning.
        """
        from compartment.memory import store

        drafts = store.draft_items(self._session, list(items), DEFINED["memory.store"].types, split)
        return store.store(self._session, drafts, progress)

    @operation("read")
    def search(
        self,
        query: str,
        *,
        top_k: int = 8,
        min_relevance: float | None = None,
        tags: Iterable[str] = (),
        namespace: str | None = None,
        kind: Kind | None = None,
        agent: str | None = None,
        project: str | None = None,
        since: DateLike | None = None,
        until: DateLike | None = None,
        history: bool = False,
        thorough: bool = False,
        scope: Side = "all",
        as_of: DateLike | None = None,
        key_prefix: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> list[Hit]:
        """Return at most `top_k` memories that fit the query by meaning or wording, best first.

        `project` favours and hides nothing; `history` takes in replaced memories. `min_relevance=0` turns
        off the cut that leaves out what is off the subject. `thorough` is slower and more often right.
        `scope="here"` keeps to what an agent in `project` sees by default, and "elsewhere" to the rest.
        `as_of` searches what was true on that day. A question about the past finds history by itself.
        """
        from compartment.core.scope import side_of_scope
        from compartment.memory import search, sources, table

        side = side_of_scope(self._session, scope, project, namespace)
        chosen = table.Filter(
            tags,
            namespace,
            kind,
            agent,
            None,
            since,
            until,
            scope=side,
            key_prefix=key_prefix,
            metadata=metadata,
        )
        hits = search.search(
            self._session,
            search.Search(query, chosen, top_k, min_relevance, project, history, thorough, as_of),
        )
        return sources.checked_hits(self._session, hits)

    @operation("read")
    def get(self, id: str) -> Memory:
        """Return a memory, live or replaced, by its id or the start of it."""
        from compartment.memory.sources import checked
        from compartment.memory.table import find_memory, to_memory

        with self._session.read() as snapshot:
            memory = to_memory(find_memory(snapshot, id))
        return checked(self._session, [memory])[0]

    @operation("read")
    def recent(self, limit: int = 10, *, namespace: str | None = None) -> list[Memory]:
        """Return the live memories that were stored last, newest first."""
        return list(self.list(namespace=namespace, limit=limit))

    @operation("read")
    def history(self, id: str) -> list[Memory]:
        """Return a memory with all that it replaced and all that replaced it, oldest first."""
        from compartment.memory import lists

        return lists.history(self._session, id)

    @operation("write", depends_on=resolve_all)
    def edit(
        self,
        id: str,
        text: str | None = None,
        *,
        source: str | None = None,
        kind: Kind | None = None,
        tags: Iterable[str] | None = None,
        importance: float | None = None,
        expires: DateLike | timedelta | None = None,
        quarantined: bool | None = None,
        project: str | None = None,
        depends_on: Iterable[DependencyLike] | None = None,
        pinned: bool | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Memory:
        """Correct the fields that are given. The id stays, and an earlier wording stays in `history`.

        `expires="never"` removes an expiry, and an empty `source`, `project` or `depends_on` removes that.
        A `pinned` memory opens every brief in its scope.
        """
        from compartment.memory import edits

        return edits.edit(
            self._session,
            id,
            text,
            source,
            kind,
            tags,
            importance,
            expires,
            quarantined,
            project,
            depends_on,
            pinned,
            metadata,
        )

    @operation("write")
    def forget(self, id: str, *, shred: bool = False) -> Memory:
        """Put a memory in the bin for 30 days. `shred` erases it now, from every page and index."""
        from compartment.memory import bin

        return bin.forget(self._session, id, shred)

    @operation("write", bulk="ids")
    def forget_many(
        self,
        ids: Iterable[str] = (),
        *,
        tags: Iterable[str] = (),
        namespace: str | None = None,
        kind: Kind | None = None,
        agent: str | None = None,
        project: str | None = None,
        since: DateLike | None = None,
        until: DateLike | None = None,
        shred: bool = False,
        dry_run: bool = False,
    ) -> int:
        """Forget these memories or all that meet a filter, replaced ones too, and return how many that is."""
        from compartment.memory import bin, table

        chosen = table.Filter(tags, namespace, kind, agent, project, since, until)
        return bin.forget_many(self._session, [*ids], chosen, shred, dry_run)

    @operation("read", bulk="ids")
    def would_forget(
        self,
        ids: Iterable[str] = (),
        *,
        tags: Iterable[str] = (),
        namespace: str | None = None,
        kind: Kind | None = None,
        agent: str | None = None,
        project: str | None = None,
        since: DateLike | None = None,
        until: DateLike | None = None,
        shred: bool = False,
    ) -> list[Memory]:
        """Return the memories that `forget_many` would take."""
        from compartment.memory import bin, table

        chosen = table.Filter(tags, namespace, kind, agent, project, since, until)
        return bin.would_forget(self._session, [*ids], chosen, shred)

    @operation("write")
    def undo_forget(self, id: str | None = None) -> list[Memory]:
        """Bring back all that one call forgot: the call that took this memory, or else the latest."""
        from compartment.memory import bin

        return bin.undo_forget(self._session, id)

    @operation("write")
    def replace(self, old_id: str, new_id: str) -> Memory:
        """Say that one memory replaces another, and return the old one, which is history now."""
        from compartment.memory import review

        return review.replace(self._session, old_id, new_id)

    @operation("write")
    def restore(self, id: str) -> Memory:
        """Take a memory out of the bin, dropping a past expiry; or undo its being replaced or outdated."""
        from compartment.memory import bin

        return bin.restore(self._session, id)

    @operation("owner")
    def expire(self) -> Swept:
        """Erase what has waited 30 days in the bin. So do the keeper, and closing after a write."""
        from compartment.memory import bin, shred

        erased = bin.sweep(self._session, asked=True)
        shred.scrub(self._session)
        return Swept(erased, self.status().in_bin)

    @operation("read")
    def status(self) -> Status:
        """Say where the vault is, how much it holds, and whether its model is at hand."""
        from compartment.memory import lists

        return lists.status(self._session)

    @operation("read")
    def stats(self, *, namespace: str | None = None) -> Stats:
        """Count the live memories by kind, agent, namespace, project, tag and day."""
        from compartment.memory import lists

        return lists.stats(self._session, namespace)

    # Last, because from here on `list` in this class's annotations would mean the method.
    @operation("read")
    def list(
        self,
        *,
        tags: Iterable[str] = (),
        namespace: str | None = None,
        kind: Kind | None = None,
        agent: str | None = None,
        project: str | None = None,
        since: DateLike | None = None,
        until: DateLike | None = None,
        state: Literal["live", "superseded", "bin"] = "live",
        order: Literal["newest", "expiring"] = "newest",
        stale: bool = False,
        scope: Side = "all",
        entity: str | None = None,
        key: str | None = None,
        key_prefix: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Page[Memory]:
        """Return the memories that meet a filter. "expiring" lists those with an expiry, soonest first.

        With a `scope`, as in `search`, `project` says where the agent works and is no filter.
        `entity` is a name that they speak of, in any spelling. Each field of `metadata` must be equal.
        """
        from compartment.core.scope import side_of_scope
        from compartment.memory import lists, table

        side = side_of_scope(self._session, scope, project, namespace)
        only = None if side else project
        chosen = table.Filter(
            tags,
            namespace,
            kind,
            agent,
            only,
            since,
            until,
            scope=side,
            entity=entity,
            key=key,
            key_prefix=key_prefix,
            metadata=metadata,
        )
        return lists.list_memories(self._session, chosen, state, order, limit, cursor, stale)


class Review(Capability, name="review"):
    """The changes that the judge noticed, for a person or an agent to confirm or undo."""

    @operation("write")
    def answer(self, id: str, yes: bool) -> Memory:
        """Say whether a question's newer memory replaces its older, for good, and return the older.

        Of a suggestion, say whether to keep it. That returns the new memory, or the one that was declined.
        The id of a memory that is in just one question will do.
        """
        from compartment.memory import keys, review

        memories = Memories(self._backend)
        if not yes and (stored := keys.prefer_older(self._session, id, memories)):
            return stored
        return review.answer(self._session, id, yes, memories)

    @operation("owner")
    def scan(self, *, progress: Progress | None = None) -> Judged:
        """Judge and read what came by upgrade, import, merge or a large batch. An idle keeper does too."""
        from compartment.memory import readings, review

        judged = review.scan(self._session, progress)
        readings.read_unread(self._session, progress=progress)
        return judged

    @operation("read")
    def list(
        self,
        *,
        namespace: str | None = None,
        project: str | None = None,
        scope: Side = "all",
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Page[Question]:
        """Return unsure changes, suggestions, then the sure ones of the last 30 days."""
        from compartment.core.scope import side_of_scope
        from compartment.memory import review

        side = side_of_scope(self._session, scope, project, namespace)
        return review.questions(self._session, namespace, side, limit, cursor)


class BulkChanges(Capability, name="bulk"):
    """These commit in small batches, so agents go on working and an interrupted run can be repeated."""

    @operation("owner")
    def retag(
        self,
        dry_run: bool = False,
        *,
        prune: bool = False,
        namespace: str | None = None,
        progress: Progress | None = None,
    ) -> list[Retagged]:
        """Work out each memory's `auto_tags` from the tags given to others. `prune` removes them."""
        from compartment.memory import tags

        return tags.retag(self._session, namespace, prune, dry_run, progress)

    @operation("owner", bulk="plan")
    def atomize(
        self,
        plan: Mapping[str, Any] | None = None,
        *,
        max_chars: int | None = None,
        namespace: str | None = None,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> list[Atomized]:
        """Split memories that hold several claims. The pieces keep dates and source, and replace it.

        A `plan` maps ids to the pieces that someone wrote for them, and is applied whole or not at all.
        """
        from compartment.memory import splits

        if plan is not None:
            return splits.apply_plan(self._session, plan, max_chars, dry_run)
        return splits.atomize(self._session, max_chars, namespace, dry_run, progress)


class Opinions(Capability, name="opinions"):
    @operation("owner")
    def audit(self, *, namespace: str | None = None, progress: Progress | None = None) -> list[list[Memory]]:
        """Return groups of live opinions that overlap, each with its newest first. This changes nothing."""
        from compartment.memory import opinions

        return opinions.overlapping(self._session, namespace, progress)

    @operation("owner")
    def settle(self, keep: str, retire: Iterable[str], *, dry_run: bool = False) -> list[Memory]:
        """Let one opinion replace others, which stay in its history, and return those."""
        from compartment.memory import opinions

        return opinions.settle(self._session, keep, list(retire), dry_run)
