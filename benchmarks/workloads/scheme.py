"""What a workload is made of."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

#: Runs a shell command, or a query of `artifact_read`, and returns the lines of its answer.
Shell = Callable[[list[str]], list[str]]
Query = Callable[[dict[str, Any]], list[str]]


@dataclass(frozen=True)
class Task:
    """A result that the first agent makes, and a question about it that another agent answers.

    The answer is a set of strings. `truth` finds it from the inputs, with none of the other code.
    """

    name: str
    kind: str
    params: dict[str, Any]
    depends_on: list[str]
    compute: Callable[[], str]
    question: str
    from_whole: Callable[[str], set[str]]
    with_grep: Callable[[Shell, str], set[str]]
    with_query: Callable[[Query], set[str]]
    truth: Callable[[], set[str]]


class Workload(Protocol):
    def advance(self, round: int) -> list[Task]:
        """Make this round's change to the inputs or parameters, and return a task for each other agent."""
