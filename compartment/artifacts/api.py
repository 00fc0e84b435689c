"""The operations on artifacts, as `vault.artifacts`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from typing import Any, Literal

from compartment.arguments import conform
from compartment.artifacts.records import Artifact, ArtifactKind, Excerpt, Lookup
from compartment.core.operations import Capability, operation
from compartment.dependencies.names import literal, resolve, resolve_all
from compartment.dependencies.records import DependencyLike, File, Fingerprint
from compartment.errors import InvalidInput, NotFound
from compartment.paths import StrPath
from compartment.records import DateLike, Page

# None is a JSON value like any other.
_NOTHING: Any = object()


def _checked_params(params: Any) -> Any:
    """The way to the keeper would turn a set into a list, and so accept what `Vault.open` refuses."""
    if isinstance(params, Mapping):
        literal(dict(params), "`params`")
    return params


def _plain_numbers(near: Any) -> Any:
    return near.tolist() if hasattr(near, "tolist") else near


class Artifacts(Capability, name="artifacts"):
    def put(
        self,
        content: Any = _NOTHING,
        *,
        path: StrPath | File | None = None,
        kind: ArtifactKind | None = None,
        name: str | None = None,
        params: Mapping[str, Any] | None = None,
        summary: str | None = None,
        depends_on: Iterable[DependencyLike] = (),
        before: Iterable[Fingerprint] = (),
        expires: DateLike | timedelta | None = None,
        namespace: str | None = None,
    ) -> Artifact:
        """Keep a value, or the content of the file at `path`. Its `kind` follows from the type or suffix.

        With a `name`, `lookup` finds it while `depends_on` holds. `before` takes the `inputs` of the lookup
        that came before the computing, so that an edit in between leaves the result stale.
        """
        from compartment.artifacts.contents import as_file

        if (content is _NOTHING) == (path is None):
            raise InvalidInput("An artifact is made of `content` or of a `path`.", "Give one of the two.")
        source: Any
        if path is None:
            source, seeming = as_file(content)
            kind = kind or seeming
        else:
            source = resolve(path if isinstance(path, File) else File(path))
        return self._put(source, kind, name, params, summary, depends_on, before, expires, namespace)

    @operation("write", bulk="source", depends_on=resolve_all, params=_checked_params)
    def _put(
        self,
        source: bytes | File,
        kind: ArtifactKind | None = None,
        name: str | None = None,
        params: Mapping[str, Any] | None = None,
        summary: str | None = None,
        depends_on: Iterable[DependencyLike] = (),
        before: Iterable[Fingerprint] = (),
        expires: DateLike | timedelta | None = None,
        namespace: str | None = None,
    ) -> Artifact:
        from compartment.artifacts import versions
        from compartment.artifacts.table import Slot

        session = self._session
        slot = Slot.of(session.namespace_to_write(namespace), name, params)
        data, seeming = (
            versions.read_source(session, source) if isinstance(source, File) else (source, "text")
        )
        return versions.put(session, data, kind or seeming, slot, summary, depends_on, list(before), expires)

    @operation("read", near=_plain_numbers)
    def read(
        self,
        ref: str,
        *,
        lines: str | None = None,
        find: str | None = None,
        pointer: str | None = None,
        where: Iterable[str] | Mapping[str, Any] = (),
        sort: Iterable[str] = (),
        columns: Iterable[str] = (),
        count_by: str | None = None,
        node: Iterable[str] = (),
        direction: Literal["out", "in", "both"] | None = None,
        reachable: bool = False,
        above: float | None = None,
        below: float | None = None,
        near: int | str | Iterable[float] | None = None,
        metric: Literal["cosine", "euclidean"] | None = None,
        count: bool = False,
        offset: int = 0,
        limit: int = 200,
        max_chars: int = 8000,
    ) -> Excerpt:
        """Answer a query inside the vault, with at most `limit` items and `max_chars` characters of JSON.

        Text takes `lines="10-40"` and a literal `find`; JSON a `pointer`; a table `where=["ms > 500"]`,
        `sort="-ms"`, `columns` and `count_by`; a graph `node`, `direction` and `reachable`; vectors `above`,
        `below`, and `near` with its `metric`. `count` gives only the number of items.
        """
        from compartment.artifacts import lookup

        query = {
            "lines": lines,
            "find": find,
            "pointer": pointer,
            "where": where,
            "sort": sort,
            "columns": columns,
            "count_by": count_by,
            "node": node,
            "direction": direction,
            "reachable": reachable,
            "above": above,
            "below": below,
            "near": near,
            "metric": metric,
            "count": count,
        }
        return lookup.read(self._session, ref, query, offset, limit, max_chars)

    def load(self, ref: str) -> Any:
        """Return a whole artifact: text, a JSON value, a list of rows, a mapping of nodes, or an array."""
        from compartment.artifacts.contents import value_of

        return value_of(*self._content(ref))

    @operation("read")
    def _content(self, ref: str) -> tuple[bytes, ArtifactKind]:
        from compartment.artifacts.table import content_of
        from compartment.dependencies.fingerprints import find_artifact

        with self._session.read() as snapshot:
            row = find_artifact(snapshot, ref)
            return content_of(snapshot, row), row["kind"]

    @operation("read")
    def get(self, ref: str) -> Artifact:
        """Describe an artifact, and say whether it is still fresh."""
        from compartment.artifacts.table import to_artifact
        from compartment.dependencies.fingerprints import Inspector, find_artifact

        with self._session.read() as snapshot:
            row = find_artifact(snapshot, ref)
        return to_artifact(row, Inspector(self._session))

    @operation("read", depends_on=resolve_all, params=_checked_params)
    def lookup(
        self,
        name: str,
        *,
        params: Mapping[str, Any] | None = None,
        depends_on: Iterable[DependencyLike] | None = None,
        namespace: str | None = None,
    ) -> Lookup:
        """Say whether the result of this name and these parameters is fresh, stale or missing.

        Given `depends_on`, only a result that was made from those very dependencies is fresh.
        """
        from compartment.artifacts import lookup
        from compartment.artifacts.table import Slot

        session = self._session
        # A caller that only reads one namespace need not name it either.
        caller = session.caller._replace(writable=session.caller.writable or session.caller.readable)
        slot = Slot.of((namespace or "").strip() or caller.default_namespace, name, params)
        return lookup.lookup(session, slot, depends_on)

    def reuse(
        self,
        name: str,
        compute: Callable[[], Any],
        *,
        depends_on: Iterable[DependencyLike],
        params: Mapping[str, Any] | None = None,
        kind: ArtifactKind | None = None,
        summary: str | None = None,
        expires: DateLike | timedelta | None = None,
        namespace: str | None = None,
    ) -> Any:
        """Return the stored value if it is fresh. Otherwise call `compute` here, and keep what it returns.

        Either way the value is as `load` gives it: a tuple comes back as a list, an array as float32.
        """
        import copy
        from contextlib import suppress

        conform("compute", compute, Callable[[], Any])
        # `compute` may change the current folder, or the mapping.
        dependencies, params = resolve_all(depends_on) or [], copy.deepcopy(params)
        while True:
            found = self.lookup(name, params=params, depends_on=dependencies, namespace=namespace)
            if found.state != "fresh" or found.ref is None:
                break
            # It may have expired or been cleared in the meantime.
            with suppress(NotFound):
                return self.load(found.ref)
        artifact = self.put(
            compute(),
            kind=kind,
            name=name,
            params=params,
            summary=summary,
            depends_on=dependencies,
            before=found.inputs,
            expires=expires,
            namespace=namespace,
        )
        return self.load(artifact.ref)

    @operation("read")
    def search(self, query: str, *, top_k: int = 8, namespace: str | None = None) -> list[Artifact]:
        """Find artifacts by what their names and summaries say, best first."""
        from compartment.artifacts import lookup

        return lookup.search(self._session, query, top_k, namespace)

    @operation("write")
    def forget(self, ref: str) -> None:
        """Erase an artifact for good. What depends on it goes stale."""
        from compartment.artifacts.table import copies
        from compartment.artifacts.versions import erase
        from compartment.dependencies.fingerprints import find_artifact
        from compartment.memory.shred import finish_shred

        with self._session.write() as transaction:
            for row in copies(transaction, find_artifact(transaction, ref)):
                erase(transaction, row, "shred")
        finish_shred(self._session)

    # Last, because from here on `list` in this class's annotations would mean the method.
    @operation("read")
    def list(
        self,
        *,
        namespace: str | None = None,
        stale: bool = False,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Page[Artifact]:
        """Return the artifacts, or only the `stale` ones, the one put last first, each with its freshness."""
        from compartment.artifacts import lookup

        return lookup.list_page(self._session, namespace, stale, limit, cursor)
