"""Which modules a change affects, in a copy of the installed `mcp` package."""

from __future__ import annotations

import ast
import dis
import json
import shutil
from collections.abc import Iterator
from functools import cache, partial
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType

import mcp

from workloads.scheme import Query, Shell, Task

PACKAGE = "mcp"
_EDITS, _TOUCHES, _WITHOUT_CLIENT = (2, 5, 8), (3,), (6, 7)


class Impact:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        shutil.copytree(
            Path(mcp.__file__).parent, folder / PACKAGE, ignore=shutil.ignore_patterns("__pycache__")
        )
        imported = {target for _, target in self._true_edges("")}
        self._subjects = sorted(name for name in imported if name.startswith(f"{PACKAGE}.shared."))

    def advance(self, round: int) -> list[Task]:
        changed, other = (self._subjects[(round + shift) % len(self._subjects)] for shift in (0, 5))
        if round in _EDITS:
            (self._folder / PACKAGE / f"added_{round}.py").write_text(f"import {changed}\nimport {other}\n")
        if round in _TOUCHES:
            (self._folder / PACKAGE / "__init__.py").touch()
        skip = f"{PACKAGE}.client" if round in _WITHOUT_CLIENT else ""
        return [self._task(changed, skip, transitive=True), self._task(other, skip, transitive=False)]

    def _task(self, module: str, skip: str, *, transitive: bool) -> Task:
        def with_grep(shell: Shell, path: str) -> set[str]:
            found: set[str] = set()
            frontier = {module}
            while frontier:
                names = "|".join(sorted(frontier))
                lines = shell(["sed", "-nE", rf's/^"([^"]+)":.*"({names})".*/\1/p', path])
                frontier = set(lines) - found
                found |= frontier
                if not transitive:
                    break
            return found

        def with_query(query: Query) -> set[str]:
            lines = query({"node": [module], "direction": "in", "reachable": transitive})
            return {name for line in lines for name in json.loads(line)}

        def from_whole(text: str) -> set[str]:
            # Pages of a graph arrive as one object each.
            graph = json.loads(text.replace("}\n{", ","))
            found: set[str] = set()
            pending = [module]
            while pending:
                target = pending.pop()
                new = {name for name, imports in graph.items() if target in imports} - found
                found |= new
                pending += new if transitive else ()
            return found

        def truth() -> set[str]:
            edges = self._true_edges(skip)
            found = {source for source, target in edges if target == module}
            while transitive and (more := {source for source, target in edges if target in found} - found):
                found |= more
            return found

        question = f"Which modules {'does a change affect in' if transitive else 'import'} {module}?"
        inputs, compute = [f"{PACKAGE}/**/*.py"], partial(self._graph, skip)
        return Task(
            "imports",
            "graph",
            {"skip": skip},
            inputs,
            compute,
            question,
            from_whole,
            with_grep,
            with_query,
            truth,
        )

    def _modules(self, skip: str) -> dict[str, tuple[str, str]]:
        """Map each module to its package and its source."""
        modules = {}
        for path in sorted((self._folder / PACKAGE).rglob("*.py")):
            parts = path.relative_to(self._folder).with_suffix("").parts
            name = ".".join(parts).removesuffix(".__init__")
            if not (skip and name.startswith(skip)):
                modules[name] = ".".join(parts[:-1]), path.read_text(encoding="utf-8")
        return modules

    def _graph(self, skip: str) -> str:
        modules, lines = self._modules(skip), []
        for name, (package, source) in modules.items():
            named: set[str] = set()
            for node in ast.walk(ast.parse(source)):
                if isinstance(node, ast.Import):
                    named |= {alias.name for alias in node.names}
                elif isinstance(node, ast.ImportFrom):
                    base = resolve_name("." * node.level + (node.module or ""), package)
                    named |= {base, *(f"{base}.{alias.name}" for alias in node.names)}
            lines.append(f'"{name}":{json.dumps(sorted(named & modules.keys()), separators=(",", ":"))}')
        return "{\n" + ",\n".join(lines) + "\n}"

    def _true_edges(self, skip: str) -> set[tuple[str, str]]:
        modules = self._modules(skip)
        return {
            (name, to)
            for name, module in modules.items()
            for to in _compiled_imports(*module)
            if to in modules
        }


@cache
def _compiled_imports(package: str, source: str) -> frozenset[str]:
    """Read imports from bytecode, where the agents' tool reads the syntax tree."""
    return frozenset(_imports_in(compile(source, "module", "exec", dont_inherit=True), package))


def _imports_in(code: CodeType, package: str) -> Iterator[str]:
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for at, step in enumerate(steps):
        if step.opname == "IMPORT_NAME":
            yield (base := resolve_name("." * steps[at - 2].argval + step.argval, package))
            yield from (f"{base}.{name}" for name in steps[at - 1].argval or ())
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _imports_in(constant, package)
