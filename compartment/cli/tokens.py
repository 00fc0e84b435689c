"""`compartment token`."""

from __future__ import annotations

import click

from compartment.access.records import Token
from compartment.cli.context import Context, pass_context
from compartment.cli.output import dim, json_option, local_time, report, wants_json
from compartment.text.display import one_line


@click.group()
def token() -> None:
    """Confine an agent to some namespaces."""


@token.command()
@click.argument("name")
@click.option(
    "--scopes",
    multiple=True,
    metavar="LIST",
    help="As in read:main,write:notes. Writing includes reading. Default: read:main.",
)
@click.option("--expires", metavar="WHEN", help="A date, or a duration such as 12h, 30d or 3mo.")
@click.option("--all-namespaces", is_flag=True, help="Allow read:* (then the default) and write:*.")
@json_option
@pass_context
def grant(
    context: Context, name: str, scopes: tuple[str, ...], expires: str | None, all_namespaces: bool
) -> None:
    """Make a token, and print it this once. Asks for the passphrase."""
    vault, passphrase = context.open_with_passphrase()
    granted = vault.tokens.grant(
        name,
        passphrase=passphrase,
        scopes=",".join(scopes).split(",") if scopes else None,
        expires=expires,
        all_namespaces=all_namespaces,
    )
    if not wants_json():
        # The secret alone is on standard output, for `$(compartment token grant ...)`.
        click.echo(f"Granted: {_line(granted.token)}\nKeep the token now: it is not shown again.", err=True)
    report(granted, granted.secret)


@token.command("list")
@json_option
@pass_context
def list_tokens(context: Context) -> None:
    """List the tokens, without their secrets."""
    tokens = context.open().tokens.list()
    report({"tokens": tokens}, [_line(token) for token in tokens] or "No tokens.")


@token.command()
@click.argument("name")
@json_option
@pass_context
def revoke(context: Context, name: str) -> None:
    """End a token, from its next call on."""
    revoked = context.open().tokens.revoke(name)
    report(revoked, f"Revoked: {_line(revoked)}")


def _line(token: Token) -> str:
    end = f"{'expired' if token.expired else 'until'} {local_time(token.expires)}"
    details = f"granted {local_time(token.created)}, {end if token.expires else 'no expiry'}"
    return f"{one_line(token.name)}  {one_line(','.join(token.scopes))}  {dim(f'({details})')}"
