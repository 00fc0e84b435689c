"""The `integrate` and `hook` commands."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

import compartment
from compartment.cli.context import Context, pass_context
from compartment.cli.output import dry_run_option, json_option, report, table
from compartment.cli.passphrases import given_passphrase
from compartment.errors import InvalidInput, Locked
from compartment_integrations.hosts import claude_hooks, connection, terminal
from compartment_integrations.hosts.connection import HostState
from compartment_integrations.hosts.steps import Outcome
from compartment_integrations.hosts.table import all_hosts, host_named

if TYPE_CHECKING:
    from compartment_integrations.hosts.vault_steps import OpenVault

_capture_option = click.option(
    "--capture-conversations/--no-capture-conversations",
    "capture",
    default=None,
    help="Whether whole conversations are also kept in the vault. Off until you ask for it.",
)


@click.command()
@click.argument(
    "targets",
    metavar="[HOST]...",
    nargs=-1,
    shell_complete=lambda _c, _p, start: [host.name for host in all_hosts() if host.name.startswith(start)],
)
@click.option("--list", "listing", is_flag=True, help="Show the hosts, and which are found and connected.")
@click.option("--all", "everything", is_flag=True, help="Every host that is found on this machine.")
@click.option("--remove", is_flag=True, help="Disconnect. Your memories stay in the vault.")
@click.option("--replace", is_flag=True, help="Replace another program's entry without asking.")
@click.option("--no-hooks", is_flag=True, help="Do not install Claude Code's hooks.")
@click.option("--no-import", is_flag=True, help="Do not copy the host's own memory files into the vault.")
@_capture_option
@dry_run_option
@json_option
@pass_context
def integrate(
    context: Context,
    targets: tuple[str, ...],
    listing: bool,
    everything: bool,
    remove: bool,
    replace: bool,
    no_hooks: bool,
    no_import: bool,
    capture: bool | None,
    dry_run: bool,
) -> None:
    """Connect an agent to the vault.

    HOST is claude, hermes, openclaw, codex, cursor, gemini, cline, continue, zed or vscode.
    Each file is backed up first, and --remove undoes the changes.
    """
    names = list(dict.fromkeys(host_named(target).name for target in targets))
    if remove and not (names or everything):
        raise InvalidInput("--remove needs a host.", "Name one, or pass --all.")
    if capture and no_hooks and "claude" in names:
        raise InvalidInput("Claude's conversations are captured by its hooks.", "Leave out --no-hooks.")
    states = connection.list_hosts()
    if listing or not (names or everything):
        listed = [state for state in states if state.name in names or not names]
        report(listed, _listing(listed))
        return
    if everything:
        names += [
            state.name for state in states if (state.found or state.connected) and state.name not in names
        ]
    if remove:
        outcomes = [connection.disconnect(name, dry_run=dry_run) for name in names]
        _finish([outcome for outcome in outcomes if outcome.steps or not everything], dry_run=dry_run)
        return
    if not names:
        report([], "No host was found. Name one to connect it anyway; --list shows the names.")
        return
    if capture is None and not dry_run:
        new = [state.name for state in states if state.name in names and not state.connected]
        capture = terminal.offer_capture([name for name in new if not (no_hooks and name == "claude")])
    open_vault = _opener(context)
    outcomes = [
        connection.connect(
            name,
            context.path,
            hooks=not no_hooks,
            import_memories=not no_import,
            capture_conversations=capture,
            ask=lambda question: replace or (not dry_run and terminal.ask(question)),
            open_vault=open_vault,
            dry_run=dry_run,
        )
        for name in names
    ]
    _finish(outcomes, dry_run=dry_run, advice=terminal.next_steps(outcomes, context.path))


@click.group()
def hook() -> None:
    """Install, inspect or remove Claude Code's hooks."""


@hook.command()
@_capture_option
@dry_run_option
@json_option
@pass_context
def install(context: Context, capture: bool | None, dry_run: bool) -> None:
    """Add the hooks to Claude Code's settings, beside any others."""
    outcome = connection.install_hooks(
        context.path, capture_conversations=capture, open_vault=_opener(context), dry_run=dry_run
    )
    _finish([outcome], dry_run=dry_run, advice=terminal.next_steps([outcome], context.path))


@hook.command()
@dry_run_option
@json_option
def uninstall(dry_run: bool) -> None:
    """Take the hooks out, and leave all others."""
    _finish([connection.uninstall_hooks(dry_run=dry_run)], dry_run=dry_run)


@hook.command()
@json_option
def status() -> None:
    """Show which hooks are installed, and when each last ran."""
    settings = connection.claude_settings()
    hooks = claude_hooks.states(settings)
    lines = table(
        [("settings", terminal.short(settings)), *((state.event, state.summary) for state in hooks)]
    )
    installed = connection.hooks_installed()
    if not installed:
        lines.append("Run `compartment hook install` to add them.")
    report({"settings": settings, "installed": installed, "hooks": hooks}, lines)


def _opener(context: Context) -> OpenVault:
    """Connecting a host never stops to ask for the passphrase, but uses one that it is given."""
    passphrase = functools.cache(given_passphrase)

    def open_vault(agent: str) -> compartment.Vault:
        try:
            return compartment.connect(context.path, agent=agent)
        except Locked:
            if not (given := passphrase()):
                raise
        return compartment.Vault.open(context.path, given, keyfile=context.keyfile, agent=agent)

    return open_vault


def _listing(states: Sequence[HostState]) -> list[str]:
    def standing(state: HostState) -> str:
        if state.connected:
            return f"connected to {terminal.short(state.vault)}" if state.vault else "connected"
        return state.problem or ("found" if state.found else "not found")

    rows = table((state.name, f"{state.title:<12}{standing(state)}") for state in states)
    return [*rows, "", "Connect one with `compartment integrate HOST`, or all that are found with --all."]


def _finish(outcomes: Sequence[Outcome], *, dry_run: bool, advice: Sequence[str] = ()) -> None:
    lines = [terminal.describe(outcome, dry_run=dry_run) for outcome in outcomes] or ["No host is connected."]
    report(outcomes, [*lines, *(["This was a dry run: nothing was changed."] if dry_run else advice)])
    if not all(outcome.ok for outcome in outcomes):
        click.get_current_context().exit(1)
