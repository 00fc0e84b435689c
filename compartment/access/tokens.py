"""Granting tokens, recognising them and taking them back."""

from __future__ import annotations

import hashlib
import json
import secrets
from contextlib import suppress
from datetime import timedelta

from compartment.access.records import Granted, Token
from compartment.access.scopes import bearer
from compartment.caller import MAX_NAME_CHARS, Caller
from compartment.core.engine import Engine
from compartment.core.session import Session
from compartment.errors import Conflict, Forbidden, InvalidInput, NotFound, TooLarge, VaultError
from compartment.records import DateLike
from compartment.storage.connection import Row
from compartment.storage.instants import expiry_micros, from_micros, from_optional_micros
from compartment.storage.transactions import Snapshot, new_id
from compartment.text.cleaning import clean_label, normalise
from compartment.text.dates import refuse_bare_m

MAX_TOKENS = 1000

_PREFIX = "cmpt_"
_SECRET_BYTES = 32


def grant(session: Session, name: str, scopes: list[str], expires: DateLike | timedelta | None) -> Granted:
    if (label := clean_label(name, "token's name", MAX_NAME_CHARS)) is None:
        raise InvalidInput("A token needs a name.", "Name it after the agent that will use it.")
    # A guess of months would leave a token that was meant for minutes working.
    refuse_bare_m(expires)
    end = expiry_micros(expires, session.now())
    id, secret = new_id(), _PREFIX + secrets.token_hex(_SECRET_BYTES)
    with session.write() as transaction:
        db = transaction.db
        if db.execute("SELECT 1 FROM tokens WHERE name = ?", (label,)).fetchone():
            raise Conflict(f"There is a token named {label!r}.", "Revoke it first, or choose another name.")
        if db.execute("SELECT count(*) FROM tokens").fetchone()[0] >= MAX_TOKENS:
            raise TooLarge(f"A vault has at most {MAX_TOKENS:,} tokens.", "Revoke some.")
        db.execute(
            "INSERT INTO tokens (id, name, digest, scopes, created, expires) VALUES (?, ?, ?, ?, ?, ?)",
            (id, label, _digest(secret), json.dumps(scopes), transaction.micros, end),
        )
        transaction.log("grant", id=id)
        return Granted(named(transaction, label), secret)


def revoke(session: Session, name: str) -> Token:
    with session.write() as transaction:
        token = named(transaction, name)
        transaction.db.execute("DELETE FROM tokens WHERE id = ?", (token.id,))
        transaction.log("revoke", id=token.id)
    # Into the file at once, or the loss of the log would bring the token back. `status` shows a failure.
    with suppress(VaultError):
        session.engine.database.checkpoint()
    return token


def every_token(snapshot: Snapshot) -> list[Token]:
    return [_to_token(row, snapshot) for row in snapshot.db.execute("SELECT * FROM tokens ORDER BY name")]


def named(snapshot: Snapshot, name: str) -> Token:
    row = snapshot.db.execute("SELECT * FROM tokens WHERE name = ?", (normalise(name),)).fetchone()
    if row is None:
        raise NotFound(f"There is no token named {name[:80]!r}.", "`compartment token list` shows them.")
    return _to_token(row, snapshot)


def authenticate(engine: Engine, secret: str) -> Caller:
    """Return a token's bearer. Nothing is cached, so a revocation holds from the next call."""
    with Session(engine, Caller()).read() as snapshot:
        row = snapshot.db.execute("SELECT * FROM tokens WHERE digest = ?", (_digest(secret),)).fetchone()
    remedy = "Ask the vault's owner for a new one."
    if row is None:
        raise Forbidden("The token is unknown to this vault, or was revoked.", remedy)
    token = _to_token(row, snapshot)
    if token.expired:
        raise Forbidden("The token has expired.", remedy)
    return bearer(token.name, token.scopes)


def _digest(secret: str) -> bytes:
    # 256 random bits need no slow hash, and the time to look up their hash gives none of them away.
    return hashlib.sha256(secret.encode()).digest()


def _to_token(row: Row, snapshot: Snapshot) -> Token:
    return Token(
        id=row["id"],
        name=row["name"],
        scopes=tuple(json.loads(row["scopes"])),
        created=from_micros(row["created"]),
        expires=from_optional_micros(row["expires"]),
        expired=row["expires"] is not None and row["expires"] <= snapshot.micros,
    )
