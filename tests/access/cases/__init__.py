"""What the walk over every operation needs to know, in one module for each capability.

`fill(vault, it)` adds records to the namespace `it.namespace`, and notes their ids on `it`. Two namespaces
get the same names and texts, but for `it.mark`. `CALLS` gives, for each "read" or "write" operation, the
arguments of some calls that succeed on `it`. The walk adds `namespace` itself.
"""

import importlib
import pkgutil
from types import SimpleNamespace

_NAMES = sorted((module.name for module in pkgutil.iter_modules(__path__)), key=lambda name: name != "memory")
_MODULES = [importlib.import_module(f"{__name__}.{name}") for name in _NAMES]

CALLS = {name: calls for module in _MODULES for name, calls in module.CALLS.items()}


def fill(vault, namespace, mark, folder):
    it = SimpleNamespace(namespace=namespace, mark=mark, folder=folder)
    for module in _MODULES:
        if hasattr(module, "fill"):
            module.fill(vault, it)
    return it
