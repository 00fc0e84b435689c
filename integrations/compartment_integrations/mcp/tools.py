"""What a tool set is made of, and its JSON Schema. A tool points at a row of the table of operations."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from compartment import File, Forbidden, Glob, InvalidInput, Project, Ref, Vault, connect
from compartment.caller import Permission
from compartment.core.operations import Operation
from compartment.dependencies.fingerprints import require_within
from compartment.dependencies.names import classify
from compartment.dependencies.records import Dependency
from compartment.repositories import absolute_if_folder
from compartment.vault import operations

Schema = dict[str, Any]

_JSON_TYPES = {bool: "boolean", int: "integer", float: "number"}


@dataclass(frozen=True)
class Call:
    """One use of a tool. `folder` is the project's, if the server was started in one."""

    tool: Tool
    vault_path: str
    agent: str
    folder: Path | None
    token: str | None = field(default=None, repr=False)
    arguments: dict[str, Any] = field(default_factory=dict)
    #: The arguments as the model sent them.
    given: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def vault(self) -> Vault:
        return connect(self.vault_path, agent=self.agent, token=self.token)

    @cached_property
    def _project(self) -> Project | None:
        if self.folder is None:
            return None
        vault = self.vault
        # The user chose this folder, and a token's bearer may name none.
        owner = vault if self.token is None else connect(self.vault_path, background=True)
        return owner.projects.resolve(str(self.folder))

    @property
    def project(self) -> str | None:
        return self._project.label if self._project else None

    @property
    def labels(self) -> tuple[str, ...]:
        """Every label that the records of this folder's project may have."""
        return (self._project.label, *self._project.aliases) if self._project else ()

    def project_named(self, given: str) -> str:
        """A path starts at the project's folder, and that folder's name means no other project."""
        if self.folder and given.casefold() in (".", self.folder.name.casefold()):
            return self.project or given
        if absolute_if_folder(given) == given:
            return given
        if self.folder is None and not given.startswith("~") and not os.path.isabs(given):
            raise InvalidInput("This server was started in no project's folder.", "Give the project's name.")
        return os.path.join(self.folder or "", os.path.expanduser(given))

    @cached_property
    def folders(self) -> tuple[str, ...]:
        """Where the model may name files: `allowed_folders` and, but for a token's bearer, the project's."""
        allowed = connect(self.vault_path).settings["allowed_folders"]
        project = [str(self.folder)] if self.folder and self.token is None else []
        return (*project, *filter(os.path.isabs, map(os.path.expanduser, allowed)))

    def path(self, given: str) -> Path:
        """Return a path that the model named, made absolute, if it leads into one of `folders`."""
        if not self.folders:
            raise Forbidden(
                "This server may read no folder, so it takes no paths.",
                "Leave the path out, or ask the user to set `allowed_folders`.",
            )
        try:
            path = Path(self._start, os.path.expanduser(given))
            require_within(str(path), self.folders)
        except (OSError, ValueError):
            raise InvalidInput(f"{given[:200]!r} is not a usable path.") from None
        return path

    def dependency(self, given: str) -> Dependency:
        """Return a file, a pattern or an artifact, confined now and whenever it is looked at again."""
        if isinstance(named := classify(given), Ref):
            return named
        path = self.path(given)
        if isinstance(named, Glob):
            return Glob(given, self._start, within=self.folders)
        return File(path, within=self.folders)

    @property
    def _start(self) -> str:
        return str(self.folder or self.folders[0])


@dataclass(frozen=True)
class Parameter:
    """How a tool offers one argument of its operation. A plain string stands for a description alone."""

    description: str = ""
    #: In place of the operation's own default. A function of the call gives one that the schema cannot show.
    default: Any = None
    #: A larger number is lowered to this, and a longer list is refused.
    most: int | None = None
    #: In place of the operation's annotation; needed for an argument that only `Tool.run` knows.
    type: Any = None
    #: Makes each item of a list an object with these fields. A bare string is taken as the first field.
    fields: Mapping[str, Parameter] | None = None
    #: Turns the checked value into what the operation takes, as `Call.path` does for a path.
    prepare: Callable[[Call, Any], Any] | None = None
    #: Models fill unused parameters with "", which counts as left out unless this is set.
    blank: bool = False
    required: bool = False


@dataclass(frozen=True)
class Tool:
    """`render` words the result for the model, with all stored text inside a `frame`.

    `run` replaces the plain call of `operation`. A tool is read-only if its operation needs "read".
    """

    name: str
    operation: str | None
    description: str
    parameters: Mapping[str, Parameter | str]
    render: Callable[[Any, Call], str]
    destructive: bool = False
    run: Callable[[Call], Any] | None = None
    #: Asks hosts that hide tools behind a search to show this one from the start.
    always_load: bool = False

    @property
    def row(self) -> Operation | None:
        return None if self.operation is None else operations()[self.operation]

    @property
    def needs(self) -> Permission:
        """The keeper cannot check a tool that has no operation, so that is for the owner alone."""
        return "owner" if self.row is None else self.row.needs

    @property
    def read_only(self) -> bool:
        return self.needs == "read"


@dataclass(frozen=True)
class ToolSet:
    """The `TOOLSET` of a module in `toolsets`, whose file gives the set its name.

    `instructions` join the server's while the set is offered. `observe` sees every answered call of any
    tool, with the text of its result, whether or not this set is offered.
    """

    tools: Sequence[Tool]
    instructions: str = ""
    observe: Callable[[Call, str], None] | None = None


def _this_project(call: Call) -> str | None:
    return call.project


#: For a `project` that labels or favours. One that filters should have no default.
PROJECT = Parameter(
    'Default: this folder\'s. "" for none', default=_this_project, blank=True, prepare=Call.project_named
)
EVERYWHERE = Parameter("Also other projects and namespaces", type=bool)
BARE_EVERYWHERE = replace(EVERYWHERE, description="")
QUERY = Parameter(
    'A question or keywords; may name a time, such as "last week". Optional with a filter',
    default=lambda call: "",
)
LIMIT = Parameter(default=20, most=50)
DEPENDS_ON = Parameter(
    "Files, globs or artifact refs; it is marked stale when they change",
    type=list[str],
    prepare=lambda call, given: [call.dependency(item) for item in given],
)


def completed(chosen: Mapping[str, Parameter | str], operation: Operation | None) -> dict[str, Parameter]:
    """Return the chosen parameters with their types, and `required` where nothing gives a default."""
    parameters = {}
    for name, given in chosen.items():
        parameter = Parameter(given) if isinstance(given, str) else given
        if operation is not None and (parameter.type is None or name in operation.types):
            needed = operation.signature.parameters[name].default is inspect.Parameter.empty
            parameter = replace(
                parameter,
                type=parameter.type or operation.types[name],
                required=parameter.required or (needed and parameter.default is None),
            )
        parameters[name] = parameter
    return parameters


def object_schema(parameters: Mapping[str, Parameter]) -> Schema:
    schema: Schema = {
        "type": "object",
        "properties": {name: schema_of(parameter) for name, parameter in parameters.items()},
    }
    if required := [name for name, parameter in parameters.items() if parameter.required]:
        schema["required"] = required
    return schema


def schema_of(parameter: Parameter) -> Schema:
    schema = _schema_of_type(parameter.type)
    if parameter.fields is not None:
        schema = {"type": "array", "items": object_schema(parameter.fields)}
    if parameter.description:
        schema["description"] = parameter.description
    if parameter.default is not None and not callable(parameter.default):
        schema["default"] = parameter.default
    if parameter.most is not None:
        schema["maxItems" if schema["type"] == "array" else "maximum"] = parameter.most
    return schema


def _schema_of_type(annotation: Any) -> Schema:
    """Give each parameter one plain type: several hosts refuse `anyOf`. Dates and paths travel as text."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        options = [_schema_of_type(option) for option in arguments if option is not NoneType]
        return next((option for option in options if option["type"] == "string"), options[0])
    if origin is Literal:
        return {**_schema_of_type(type(arguments[0])), "enum": list(arguments)}
    if isinstance(origin, type) and issubclass(origin, Mapping):
        return {"type": "object"}
    if isinstance(origin, type) and issubclass(origin, Iterable):
        return {"type": "array", "items": _schema_of_type(arguments[0])}
    return {"type": _JSON_TYPES.get(annotation, "string")}
