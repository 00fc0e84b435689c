"""The `status` command."""

from __future__ import annotations

import click

from compartment.cli.context import Context, pass_context
from compartment.cli.output import counted, json_option, report, table
from compartment.cli.passphrases import given_passphrase
from compartment.errors import Locked
from compartment.keeper.control import connect
from compartment.plain import plain
from compartment.records import Status
from compartment.vault import Vault


@click.command()
@json_option
@pass_context
def status(context: Context) -> None:
    """Show the vault's path, lock and contents."""
    try:
        vault, locked = connect(context.path), False
    except Locked:
        if not (passphrase := given_passphrase()):
            rows = [("vault", context.path), ("state", "locked: run `compartment unlock`")]
            report({"path": context.path, "locked": True}, table(rows))
            return
        vault, locked = Vault.open(context.path, passphrase, keyfile=context.keyfile), True
    with vault:
        found, advice = vault.status(), vault._model_advice()
    report({**plain(found), "locked": locked, "advice": advice}, _lines(found, locked, advice))


def _index(found: Status) -> str:
    building = "" if found.index_progress is None else f", until hnsw is built ({found.index_progress:.0%})"
    return found.index + building


def _unjudged(found: Status) -> str | None:
    waiting = counted(found.unjudged, "memory", "memories")
    return (
        f"{waiting}: in the keeper's idle time, or by `compartment review --scan`" if found.unjudged else None
    )


def _lines(found: Status, locked: bool, advice: str | None) -> list[str]:
    return table(
        [
            ("vault", f"{found.path} ({found.size / 1e6:,.1f} MB)"),
            ("state", "locked; opened for this command alone" if locked else "unlocked"),
            (
                "memories",
                f"{found.memories:,} live, {found.superseded:,} replaced, {found.in_bin:,} in the bin",
            ),
            (
                "to review",
                f"{counted(found.to_review, 'change')}: run `compartment review`"
                if found.to_review
                else None,
            ),
            ("to judge", _unjudged(found)),
            ("reference", counted(found.reference_facts, "fact") if found.reference_facts else None),
            ("model", f"{found.model} ({found.model_sha256[:12]})"),
            ("index", _index(found)),
            ("problem", found.model_problem),
            *(("problem", problem) for problem in found.problems),
            ("advice", advice),
        ]
    )
