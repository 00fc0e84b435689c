"""Compartment as a Hermes memory provider.

`compartment integrate hermes` copies this folder into Hermes's plugins, beside a `launch.json`. It runs in
Hermes's Python, so it imports only the standard library and reaches the vault through Compartment's programs.
"""

from importlib import import_module
from pathlib import Path
from typing import Any

from .provider import CompartmentProvider


def register(context: Any) -> None:
    # Hermes's base class supplies the callbacks that we have no use for, including those of later versions.
    base = import_module("agent.memory_provider").MemoryProvider
    provider = type("Compartment", (CompartmentProvider, base), {})
    context.register_memory_provider(provider(Path(__file__).with_name("launch.json")))
