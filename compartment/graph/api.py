"""`vault.graph`."""

from __future__ import annotations

from compartment.core.operations import Capability, operation
from compartment.graph.records import Entity, Neighbourhood, Relation, TagMap
from compartment.records import DateLike, Page
from compartment.repositories import Side


class Graph(Capability, name="graph"):
    """Names match whatever their case."""

    @operation("write")
    def link(
        self,
        subject: str,
        predicate: str,
        object: str,
        *,
        valid_from: DateLike | None = None,
        valid_to: DateLike | None = None,
        memory: str | None = None,
        namespace: str | None = None,
    ) -> Relation:
        """Record a relation, once. Linking it again with `valid_to` closes its window.

        A relation that names its source `memory` is hidden while that is in the bin, and erased with it.
        """
        from compartment.graph import relations

        return relations.link(
            self._session, (subject, predicate, object), valid_from, valid_to, memory, namespace
        )

    @operation("write")
    def unlink(self, id: str, *, shred: bool = False) -> Relation:
        """Take back a relation that was never true. For 30 days, linking it again restores it."""
        from compartment.graph import relations

        return relations.unlink(self._session, id, shred)

    @operation("read")
    def relations(
        self,
        entity: str | None = None,
        predicate: str | None = None,
        as_of: DateLike | None = None,
        *,
        memory: str | None = None,
        namespace: str | None = None,
        project: str | None = None,
        scope: Side = "all",
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Page[Relation]:
        """Return relations, newest first. `entity` may be at either end; without `as_of`, past ones count.

        `scope="here"` keeps to what an agent in `project` sees by default, and "elsewhere" to the rest.
        """
        from compartment.core.scope import side_of_scope
        from compartment.graph import relations

        side = side_of_scope(self._session, scope, project, namespace)
        chosen = relations.Selection(entity, predicate, as_of, memory, namespace, side)
        return relations.relations(self._session, chosen, limit, cursor)

    @operation("read")
    def entities(
        self,
        *,
        containing: str | None = None,
        as_of: DateLike | None = None,
        namespace: str | None = None,
        limit: int | None = None,
    ) -> list[Entity]:
        """Return the names in the graph, or those `containing` a text, the best connected first."""
        from compartment.graph import relations

        chosen = relations.Selection(as_of=as_of, namespace=namespace)
        return relations.entities(self._session, chosen, containing, limit)

    @operation("read")
    def neighbourhood(
        self,
        entity: str | None = None,
        *,
        as_of: DateLike | None = None,
        namespace: str | None = None,
        limit: int = 25,
    ) -> Neighbourhood:
        """Return at most `limit` entities within two steps of one, or else around the best connected."""
        from compartment.graph import maps, relations

        chosen = relations.Selection(as_of=as_of, namespace=namespace)
        return maps.neighbourhood(self._session, chosen, entity, limit)

    @operation("read")
    def tags(self, tag: str | None = None, *, namespace: str | None = None, limit: int = 25) -> TagMap:
        """Return the commonest tags, or a tag and those most often beside it, with how they go together."""
        from compartment.graph import maps

        return maps.tag_map(self._session, tag, namespace, limit)
