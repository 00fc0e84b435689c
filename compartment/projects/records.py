"""What `vault.projects` gives back."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Project:
    """New records get `label`, and `aliases` are other labels that mean the same project.

    `folders` are where it was seen, on any machine. `counts`, in a listing, says how many records of each
    table it has, replaced and binned ones included.
    """

    label: str
    aliases: tuple[str, ...]
    folders: tuple[str, ...]
    counts: dict[str, int] = field(default_factory=dict)
