"""Scopes, such as `read:main`, and how far they reach."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from compartment.caller import DEFAULT_NAMESPACE, MAX_NAME_CHARS, Caller
from compartment.errors import InvalidInput, TooLarge
from compartment.text.cleaning import clean_label

EVERY_NAMESPACE = "*"
MAX_SCOPES = 200


def clean_scopes(given: Sequence[str] | None, all_namespaces: bool) -> list[str]:
    """Return the scopes to grant. None gives the least: reading one namespace."""
    if given is None:
        given = [f"read:{EVERY_NAMESPACE if all_namespaces else DEFAULT_NAMESPACE}"]
    if not given:
        raise InvalidInput("A token without scopes could do nothing.", "Give one, such as read:main.")
    if len(given) > MAX_SCOPES:
        raise TooLarge(f"A token has at most {MAX_SCOPES} scopes.", "Use fewer namespaces.")
    scopes = sorted({_clean(scope) for scope in given})
    reaches_all = _namespaces(scopes) is None
    if reaches_all and not all_namespaces:
        raise InvalidInput(
            "The scope `*` reaches every namespace, also those made later.",
            "If that is meant, add --all-namespaces (in Python, all_namespaces=True).",
        )
    if all_namespaces and not reaches_all:
        raise InvalidInput(
            "All namespaces were asked for, but the scopes name single ones.", "Add read:* or write:*."
        )
    return scopes


def bearer(name: str, scopes: Sequence[str]) -> Caller:
    """Writing includes reading, since the reply to a write shows its duplicates and neighbours."""
    writing = [scope for scope in scopes if scope.startswith("write:")]
    return Caller(
        name, owner=False, readable=_namespaces(scopes), writable=_namespaces(writing), bears_token=True
    )


def _clean(scope: str) -> str:
    action, _, rest = scope.strip().partition(":")
    namespace = clean_label(rest, "namespace", MAX_NAME_CHARS)
    if action not in ("read", "write") or namespace is None:
        raise InvalidInput(f"{scope[:80]!r} is not a scope.", "Use read:NAMESPACE or write:NAMESPACE.")
    if EVERY_NAMESPACE in namespace and namespace != EVERY_NAMESPACE:
        raise InvalidInput(f"{scope[:80]!r} looks like a pattern.", "Give a scope for each namespace.")
    return f"{action}:{namespace}"


def _namespaces(scopes: Iterable[str]) -> frozenset[str] | None:
    named = frozenset(scope.partition(":")[2] for scope in scopes)
    return None if EVERY_NAMESPACE in named else named
