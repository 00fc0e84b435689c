"""The tool sets. Each module here defines a `TOOLSET`, and is found by its name."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Mapping
from functools import cache

from compartment_integrations.mcp.tools import ToolSet


@cache
def toolsets() -> Mapping[str, ToolSet]:
    """Return every set by name, `memory` first."""
    names = sorted((module.name for module in pkgutil.iter_modules(__path__)), key=lambda n: n != "memory")
    return {name: importlib.import_module(f"{__name__}.{name}").TOOLSET for name in names}
