"""Packs that one vault signs with Ed25519 and others add, having trusted its key once.

The signature covers the content and not the file's bytes, so line endings and indentation may change on the
way.
"""

from __future__ import annotations

import hashlib
import json
from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from compartment.core.operations import Local
from compartment.core.session import Session
from compartment.core.settings import Settings
from compartment.errors import Forbidden, InvalidInput
from compartment.packs.records import SignedPack

_FORMAT = "compartment-pack 1"
_ASK_AGAIN = "Ask its signer for it again."


def sign(session: Session, name: str, facts: list[str]) -> SignedPack:
    with session.write() as transaction:
        db = transaction.db
        if not (row := db.execute("SELECT seed FROM signing_key").fetchone()):
            seed = Ed25519PrivateKey.generate().private_bytes_raw()
            db.execute("INSERT INTO signing_key VALUES (?)", row := (seed,))
    key = Ed25519PrivateKey.from_private_bytes(row[0])
    public = key.public_key().public_bytes_raw()
    content = {"format": _FORMAT, "name": name, "facts": facts, "key": public.hex()}
    document = json.dumps(
        {**content, "signature": key.sign(_signed(content)).hex()}, ensure_ascii=False, indent=2
    )
    return SignedPack(name, facts, _fingerprint(public), document + "\n")


def verified(document: str) -> SignedPack:
    try:
        content = json.loads(document)
        signature, public = bytes.fromhex(content.pop("signature")), bytes.fromhex(content["key"])
        name, facts = content["name"], content["facts"]
        if content["format"] != _FORMAT or type(facts) is not list or {*map(type, [name, *facts])} != {str}:
            raise ValueError
        Ed25519PublicKey.from_public_bytes(public).verify(signature, _signed(content))
    except InvalidSignature:
        raise InvalidInput("This pack was altered after it was signed.", _ASK_AGAIN) from None
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise InvalidInput("This is no signed pack, or only a part of one.", _ASK_AGAIN) from None
    return SignedPack(name, facts, _fingerprint(public), document)


def require_trust(session: Session, signer: str, trust: str | None, dry_run: bool) -> None:
    settings = Settings(Local(session))
    if trust is not None and trust.strip().lower() != signer:
        raise Forbidden(f"This pack was signed by {signer}, not by {trust[:60]}.", _ASK_AGAIN)
    if signer in (trusted := settings["trusted_signers"]):
        return
    if trust is None:
        raise Forbidden(
            f"This pack is signed by {signer}, whom you have not trusted yet.",
            "Ask its maker for their fingerprint by another way than the pack came, and pass it as "
            "`--trust`.",
        )
    if not dry_run:
        settings["trusted_signers"] = [*trusted, signer]


def _signed(content: dict[str, Any]) -> bytes:
    return json.dumps(content, sort_keys=True, separators=(",", ":")).encode()


def _fingerprint(public: bytes) -> str:
    return hashlib.sha256(public).digest()[:16].hex("-", 4)
