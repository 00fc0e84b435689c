"""The optional parts of an installation, and what to tell a user who lacks one."""

from __future__ import annotations

from importlib.util import find_spec

from compartment.errors import InvalidInput

_MODULES = {"multilingual": ("onnx", "huggingface_hub"), "panel": ("PIL", "pystray", "sv_ttk")}


def require_extra(extra: str, purpose: str) -> None:
    if not all(map(find_spec, _MODULES[extra])):
        raise InvalidInput(
            f"{purpose} needs the `{extra}` extra, which is not installed.",
            f"Install Compartment again as 'compartment-vault[{extra}]', or from its source as '.[{extra}]'.",
        )
