"""The one table of operations: name, typed arguments and needed permission.

A method marked `@operation` is a row. Its body runs only in the process that has the vault open; anywhere
else the same call travels to the keeper. So modules that define operations import their heavy parts inside
the bodies, and a thin client never loads them.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from functools import cached_property, wraps
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast, get_type_hints

from compartment.arguments import BULK, ORDINARY, bounded, conform
from compartment.caller import Permission
from compartment.errors import Forbidden
from compartment.repositories import absolute_if_folder

if TYPE_CHECKING:
    from compartment.core.session import Session

#: Called with the work done and, if it is known, the total. An exception from it stops the work unharmed.
Progress = Callable[[int, int | None], None]

Method = TypeVar("Method", bound=Callable[..., Any])

#: The operations of the capabilities that are imported so far. `vault.operations` returns them all.
DEFINED: dict[str, Operation] = {}

_DEEDS: dict[Permission, str] = {
    "read": "reading",
    "write": "writing",
    "owner": "what concerns the vault as a whole",
}


def no_progress(_done: int, _total: int | None) -> None:
    pass


class Operation:
    name: str
    capability: type[Capability]

    def __init__(
        self,
        method: Callable[..., Any],
        needs: Permission,
        bulk: str | None,
        resolve: Mapping[str, Callable[[Any], Any]],
    ) -> None:
        self.method = method
        self.needs = needs
        self.bulk = bulk
        self.resolve = resolve

    @cached_property
    def signature(self) -> inspect.Signature:
        """The method's signature without `self`."""
        whole = inspect.signature(self.method)
        return whole.replace(parameters=list(whole.parameters.values())[1:])

    @cached_property
    def types(self) -> dict[str, Any]:
        """The annotation of each argument."""
        written = {name: parameter.annotation for name, parameter in self.signature.parameters.items()}
        return get_type_hints(SimpleNamespace(__annotations__=written), self.method.__globals__)

    def bounded(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Refuse what is too large, before anything else reads it. The keeper does so again."""
        return {
            name: bounded(name, value, BULK if name == self.bulk else ORDINARY)
            for name, value in arguments.items()
        }

    def call(self, vault: Capability, arguments: Mapping[str, Any]) -> Any:
        """Run this row on a vault, as its method would."""
        return getattr(self.capability(vault._backend), self.method.__name__)(**arguments)


class Backend(Protocol):
    """Where operations run: in this process, or in the keeper."""

    def run(self, operation: Operation, arguments: dict[str, Any]) -> Any: ...

    def scoped(self, namespace: str) -> Backend: ...

    def close(self) -> None: ...


class Local:
    """The backend of a process that has the vault open. Every call is authorised and checked here."""

    def __init__(self, session: Session) -> None:
        self.session = session

    def run(self, operation: Operation, arguments: dict[str, Any]) -> Any:
        from compartment.text.cleaning import normalise

        caller = self.session.caller
        if not caller.may(operation.needs):
            raise Forbidden(f"This caller's token or scope does not allow {_DEEDS[operation.needs]}.")
        checked = {name: conform(name, value, operation.types[name]) for name, value in arguments.items()}
        if checked.get("namespace"):
            checked["namespace"] = normalise(checked["namespace"])
        reach = caller.reach(operation.needs)
        if reach is not None and checked.get("namespace") not in (None, *reach):
            raise Forbidden(
                f"This caller may not {operation.needs} the namespace {checked['namespace'][:80]!r}.",
                f"Use: {', '.join(sorted(reach))}.",
            )
        if checked.get("project"):
            from compartment.core.scope import resolve

            # Only what may change the vault, or what an agent is told, takes note of a folder that is new to
            # it.
            reads = checked.get("dry_run") or checked.get("preview")
            reads = reads or (operation.needs == "read" and "preview" not in operation.types)
            checked["project"] = resolve(self.session, checked["project"], note=not reads)
        return self.session.engine.with_one_model(
            lambda: operation.method(operation.capability(self), **checked),
            reads_only=operation.needs == "read",
        )

    def scoped(self, namespace: str) -> Backend:
        return Local(type(self.session)(self.session.engine, self.session.caller.confined_to(namespace)))

    def close(self) -> None:
        if self.session.caller.owner:
            self.session.engine.close()


class Capability:
    """A group of operations. `class Graph(Capability, name="graph")` gives `graph.link` and so on."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def __init_subclass__(cls, name: str | None = None) -> None:
        for attribute, member in vars(cls).items():
            if row := getattr(member, "operation", None):
                row.name, row.capability = f"{name}.{attribute.lstrip('_')}", cls
                DEFINED[row.name] = row

    @property
    def _session(self) -> Session:
        """For the bodies of operations only."""
        assert isinstance(self._backend, Local)
        return self._backend.session


def operation(
    needs: Permission, *, bulk: str | None = None, **resolve: Callable[[Any], Any]
) -> Callable[[Method], Method]:
    """Mark a method as an operation.

    Every argument is bounded in size. `bulk` names the one, a batch or a content, that may be far larger.

    `resolve` maps an argument's name to a function that runs on it in the caller's own process, for what
    only that process knows, such as the folder that a relative path starts from. An argument named
    `project` may be a label, a name or a folder, and reaches the body as a label.
    """

    resolve = {"project": absolute_if_folder, **resolve}

    def decorate(method: Method) -> Method:
        row = Operation(method, needs, bulk, resolve)

        @wraps(method)
        def call(self: Capability, /, *args: Any, **kwargs: Any) -> Any:
            arguments = row.bounded(row.signature.bind(*args, **kwargs).arguments)
            for name in resolve.keys() & arguments.keys():
                arguments[name] = resolve[name](arguments[name])
            return self._backend.run(row, arguments)

        call.operation = row  # type: ignore[attr-defined]
        return cast(Method, call)

    return decorate
