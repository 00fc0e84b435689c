"""The tool sets. The module of each name defines its `TOOLSET`."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from functools import cache

from compartment_integrations.mcp.tools import ToolSet


@cache
def toolsets() -> Mapping[str, ToolSet]:
    """Return every set by name, `memory` first."""
    names = ("memory", "artifacts", "conversations", "guard", "handoffs")
    return {name: importlib.import_module(f"{__name__}.{name}").TOOLSET for name in names}
