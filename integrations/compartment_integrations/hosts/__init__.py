"""Connect agent hosts to a vault by editing their settings, and disconnect them again."""

from compartment_integrations.hosts.connection import (
    HostState,
    connect,
    disconnect,
    hooks_installed,
    install_hooks,
    list_hosts,
    uninstall_hooks,
)
from compartment_integrations.hosts.steps import Outcome, Step

__all__ = [
    "HostState",
    "Outcome",
    "Step",
    "connect",
    "disconnect",
    "hooks_installed",
    "install_hooks",
    "list_hosts",
    "uninstall_hooks",
]
