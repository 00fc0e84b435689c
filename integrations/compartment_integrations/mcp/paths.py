"""Paths that a model names, as dependencies that cannot lead out of the project's folder."""

from __future__ import annotations

from compartment.dependencies.naming import classify
from compartment.dependencies.records import Dependency, File, Glob
from compartment_integrations.mcp.tools import Call


def dependency(call: Call, text: str) -> Dependency:
    named = classify(text)
    if not isinstance(named, File | Glob):
        return named
    call.path(text)
    within = (str(call.folder),)
    return (
        Glob(text, call.folder, within=within)
        if isinstance(named, Glob)
        else File(call.path(text), within=within)
    )
