"""A page's address, which holds all of its state."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import urlencode

from starlette.requests import Request


def link(path: str, /, **values: object) -> str:
    """Return an address with the values that are not empty. A list repeats its name."""
    query = urlencode({name: value for name, value in values.items() if value}, doseq=True)
    return f"{path}?{query}" if query else path


@dataclass(frozen=True)
class Address:
    path: str
    values: Sequence[tuple[str, str]] = ()

    @classmethod
    def of(cls, request: Request) -> Self:
        given = [*request.path_params.items(), *request.query_params.multi_items()]
        return cls(request.scope["path"], [(name, value.strip()) for name, value in given if value.strip()])

    def get(self, name: str) -> Any:
        """Return a value as it was typed, or None. The vault checks it."""
        return next(iter(self.all(name)), None)

    def all(self, name: str) -> list[str]:
        return list(dict.fromkeys(value for given, value in self.values if given == name))

    def pick(self, *names: str) -> dict[str, Any]:
        return {name: self.get(name) for name in names}

    def but(self, **changes: object) -> str:
        """Return this address with some values changed. A cursor holds only for the listing that gave it."""
        kept = {name: self.all(name) for name, _ in self.values if name != "cursor"}
        return link(self.path, **{**kept, **changes})
