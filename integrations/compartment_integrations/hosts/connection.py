"""Connect, disconnect and list hosts. A step that fails is reported in the outcome, not raised."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import compartment
from compartment import InvalidInput, VaultError, paths
from compartment.paths import StrPath
from compartment_integrations.hosts import hermes, plugins, server
from compartment_integrations.hosts import hooks as host_hooks
from compartment_integrations.hosts.hooks import HookState
from compartment_integrations.hosts.launch import Launch, server_launch
from compartment_integrations.hosts.memories import (
    OpenVault,
    capture_notice,
    import_memory_files,
    set_capture,
)
from compartment_integrations.hosts.steps import Ask, Outcome, Step
from compartment_integrations.hosts.table import Hook, Host, all_hosts, host_named


@dataclass(frozen=True)
class HostState:
    name: str
    title: str
    found: bool
    connected: bool
    vault: Path | None = None  # The vault that it is connected to.
    problem: str | None = None  # Why its settings could not be read.


def list_hosts() -> list[HostState]:
    """Return every known host, and whether it is found and connected."""
    states = []
    for host in all_hosts():
        servers, problems = configured_servers(host)
        vault = next((launch.vault for launch in servers.values()), None)
        problem = problems[0].message if problems else None
        states.append(HostState(host.name, host.title, host.found, bool(servers), vault, problem))
    return states


def configured_servers(host: Host) -> tuple[dict[Path, Launch], list[VaultError]]:
    """How the host starts Compartment's server, by settings file; and the files that cannot be read."""
    launches, problems = {}, []
    readers = {servers.path: partial(server.configured, servers) for servers in host.servers}
    if host.provider:
        readers[host.folder / "config.yaml"] = partial(hermes.configured, host.folder)
    for path, read in readers.items():
        try:
            if (launch := read()) and launch.is_our_server:
                launches[path] = launch
        except VaultError as error:
            problems.append(error)
    return launches, problems


def connect(
    name: str,
    vault_path: StrPath | None = None,
    *,
    hooks: bool = True,
    import_memories: bool = True,
    capture_conversations: bool | None = None,
    ask: Ask = lambda _question: False,
    open_vault: OpenVault | None = None,
    dry_run: bool = False,
) -> Outcome:
    """Write the host's settings, and copy its memory files into the vault if that is unlocked.

    `ask` decides whether another program's entry is replaced. With `capture_conversations=None`, capture
    stays as it is. `open_vault` takes an agent's name, and stands in for the keeper.
    """
    host, vault = host_named(name), Path(paths.vault_path(vault_path))
    steps = [
        server.add(
            servers,
            server_launch(vault, servers.caller or host.name),
            ask,
            dry_run=dry_run,
            beside_hooks=_holds_our_hooks(host, servers.path),
        )
        for servers in host.servers
        if servers.in_use
    ]
    if host.provider:
        steps += hermes.add(host.folder, vault, ask, dry_run=dry_run)
    # Without a server the skill has no tools to call, and the user may just have said no.
    if all(step.status == "failed" for step in steps if step.part != hermes.PLUGIN):
        return Outcome(host.name, host.title, tuple(steps))
    open_vault = open_vault or _keeper_of(vault)
    if hooks:
        steps += _add_hooks(host, vault, capture_conversations, dry_run)
    if host.skills:
        steps.append(server.add_skill(host.skills, dry_run=dry_run))
    if host.can_capture and capture_conversations is not None:
        steps.append(set_capture(open_vault, capture_conversations, dry_run=dry_run))
    elif host.provider or (hooks and host.plugin):
        steps += capture_notice(open_vault)
    if host.has_memory_files and import_memories:
        steps += import_memory_files(open_vault, host, dry_run=dry_run)
    return Outcome(host.name, host.title, tuple(steps))


def disconnect(name: str, *, dry_run: bool = False) -> Outcome:
    """Undo `connect`, last step first, so that each folder it created is empty in its turn. Memories stay."""
    host = host_named(name)
    steps: list[Step] = []
    if host.skills:
        steps += server.remove_skill(host.skills, dry_run=dry_run)
    steps += _remove_hooks(host, dry_run)
    if host.provider:
        steps += hermes.remove(host.folder, dry_run=dry_run)
    for servers in reversed(host.servers):
        steps += server.remove(servers, dry_run=dry_run)
    return Outcome(host.name, host.title, tuple(steps))


def hook_states(name: str = "claude") -> list[HookState]:
    """Return each of a host's hooks: whether it is installed, and when it last ran."""
    host = host_named(name)
    if host.provider:
        launch = hermes.configured(host.folder)
        return [
            host_hooks.state_of(Hook(it, it), host.name, launch)
            for it in ("session-start", "prompt", "capture")
        ]
    return plugins.states(host.plugin) if host.plugin else host_hooks.states(host.hooks) if host.hooks else []


def hooks_installed(name: str = "claude") -> bool:
    """Say whether a host has all our hooks, not counting those that capture conversations."""
    try:
        states = hook_states(name)
    except VaultError:
        return False
    return bool(states) and all(state.installed or state.optional for state in states)


def install_hooks(
    vault_path: StrPath | None = None,
    *,
    name: str = "claude",
    capture_conversations: bool | None = None,
    open_vault: OpenVault | None = None,
    dry_run: bool = False,
) -> Outcome:
    """Add the hooks to a host's settings, beside any others."""
    host, vault = _with_hooks(name), Path(paths.vault_path(vault_path))
    steps = _add_hooks(host, vault, capture_conversations, dry_run)
    if capture_conversations is not None:
        steps.append(set_capture(open_vault or _keeper_of(vault), capture_conversations, dry_run=dry_run))
    return Outcome(host.name, host.title, tuple(steps))


def uninstall_hooks(*, name: str = "claude", dry_run: bool = False) -> Outcome:
    """Take our hooks out, and leave all others."""
    host = _with_hooks(name)
    return Outcome(host.name, host.title, tuple(_remove_hooks(host, dry_run)))


def hooks_command(host: Host) -> str:
    return f"integrate {host.name}" if host.provider else f"hook install {host.name}".removesuffix(" claude")


def _with_hooks(name: str) -> Host:
    if not ((host := host_named(name)).hooks or host.plugin):
        raise InvalidInput(
            f"{host.title} has no hooks to add or remove.", f"Use `compartment integrate {host.name}`."
        )
    return host


def _holds_our_hooks(host: Host, path: Path) -> bool:
    settings = host.hooks.path if host.hooks else host.plugin and host.plugin.settings
    try:
        return path == settings and any(state.installed for state in hook_states(host.name))
    except VaultError:
        return False


def _add_hooks(host: Host, vault: Path, capture: bool | None, dry_run: bool) -> list[Step]:
    if not host.hooks:
        return plugins.add(host.plugin, vault, dry_run=dry_run) if host.plugin else []
    step = host_hooks.add(host.hooks, vault, capture=capture, dry_run=dry_run)
    return [replace(step, detail=host.hooks.approval or "") if step.status == "written" else step]


def _remove_hooks(host: Host, dry_run: bool) -> list[Step]:
    if host.hooks:
        return host_hooks.remove(host.hooks, dry_run=dry_run)
    return plugins.remove(host.plugin, dry_run=dry_run) if host.plugin else []


def _keeper_of(vault: StrPath) -> OpenVault:
    return lambda agent: compartment.connect(vault, agent=agent)
