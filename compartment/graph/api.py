"""`vault.graph`."""

from __future__ import annotations

from typing import Literal

from compartment.core.operations import Capability, operation
from compartment.graph.records import About, Entity, Neighbourhood, Relation, TagMap
from compartment.records import DateLike, Page
from compartment.repositories import Side


class Graph(Capability, name="graph"):
    """It fills itself from the memories, and can be linked by hand. Names match whatever their case."""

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
        derived: bool = True,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Page[Relation]:
        """Return relations, newest first. `entity` may be at either end; without `as_of`, past ones count.

        Those linked by hand come first, and with `derived=False` alone.
        `scope="here"` keeps to what an agent in `project` sees by default, and "elsewhere" to the rest.
        """
        from compartment.core.scope import side_of_scope
        from compartment.graph import relations

        side = side_of_scope(self._session, scope, project, namespace)
        chosen = relations.Selection(entity, predicate, as_of, memory, namespace, side)
        return relations.relations(self._session, chosen, derived, limit, cursor)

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
        from compartment.graph import maps, relations

        chosen = relations.Selection(as_of=as_of, namespace=namespace)
        return maps.entities(self._session, chosen, containing, limit)

    @operation("read")
    def about(
        self, name: str, *, namespace: str | None = None, project: str | None = None, scope: Side = "all"
    ) -> About:
        """Return all that is known of a person, place, project, service or tool, with its timeline."""
        from compartment.core.scope import side_of_scope
        from compartment.graph import maps, relations

        side = side_of_scope(self._session, scope, project, namespace)
        return maps.about(self._session, name, relations.Selection(namespace=namespace, scope=side))

    @operation("write")
    def merge(self, name: str, into: str, *, namespace: str | None = None) -> None:
        """Say that a name means the same as another, by which both are shown from now on."""
        self._correct(name, "same", into, namespace, joins=True)

    @operation("write")
    def rename(self, name: str, new: str, *, namespace: str | None = None) -> None:
        """Show a thing under another name. Its memories stay as they are."""
        self._correct(name, "same", new, namespace)

    @operation("write")
    def split(self, name: str, *, namespace: str | None = None) -> None:
        """Say that a spelling is a thing of its own. This also undoes a merge, a renaming or a dismissal."""
        self._correct(name, "apart", None, namespace)

    @operation("write")
    def dismiss(self, name: str, *, namespace: str | None = None) -> None:
        """Say that what was taken for a name is none. Its memories stay."""
        self._correct(name, "dismissed", None, namespace)

    def _correct(
        self,
        name: str,
        verdict: Literal["same", "apart", "dismissed"],
        target: str | None,
        namespace: str | None,
        *,
        joins: bool = False,
    ) -> None:
        from compartment.graph.derived import correct

        correct(self._session, name, verdict, target, namespace, joins)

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
