"""All that a vault holds, read through the public API, in a form that JSON can keep."""

from compartment.records import plain

# Their wording is for people and may change, so only whether they are set is kept.
_PROSE = {"stale", "shape", "detail"}


def records_of(vault):
    """Return what is the same in each copy, merge and import of a vault."""
    listed = [memory for state in ("live", "superseded", "bin") for memory in vault.list(state=state)]
    artifacts, conversations = vault.artifacts.list(), vault.conversations.list()
    return _portable(
        {
            "memories": {memory.id: memory for memory in listed},
            "histories": {memory.id: [it.id for it in vault.history(memory.id)] for memory in vault.list()},
            "packs": {pack.name: pack for pack in vault.packs.list() if pack.installed},
            "relations": {relation.id: relation for relation in vault.graph.relations(derived=False)},
            "conversations": {it.id: it for it in conversations},
            "turns": {it.id: vault.conversations.read(it.id, namespace=it.namespace) for it in conversations},
            "artifacts": {it.ref: it for it in artifacts},
            "contents": {it.ref: _listed(vault.artifacts.load(it.ref)) for it in artifacts},
            "anchors": {anchor.id: anchor for anchor in vault.guard.list()},
            "verdicts": {verdict.id: verdict for verdict in vault.guard.history()},
            "handoffs": {handoff.id: handoff for handoff in vault.handoffs.list()},
            "findings": {f"{it.handoff_id} {it.problem}": it for it in vault.handoffs.audit()},
            "settings": dict(vault.settings),
            "usage": {f"{row.agent} {row.tool}": row for row in vault.usage().rows},
        }
    )


def own_of(vault):
    """Return what stays in one file."""
    status = vault.status()
    return _portable(
        {
            "vault": {"id": status.vault_id, "model": status.model, "model_sha256": status.model_sha256},
            "tokens": {token.name: token for token in vault.tokens.list()},
            "log": {entry.number: entry for entry in vault.audit.log(limit=1000)},
        }
    )


def _listed(value):
    if isinstance(value, dict):
        return {key: _listed(item) for key, item in value.items()}
    return value.tolist() if hasattr(value, "tolist") else value


def _portable(value):
    value = plain(value)
    if isinstance(value, dict):
        return {key: bool(item) if key in _PROSE else _portable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_portable(item) for item in value]
    # Windows joins a pattern to its folder with its own separator.
    return value.replace("\\", "/") if isinstance(value, str) else value


def narrowed(found, expected):
    """Drop the fields that `expected` lacks, since later releases may add some."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {key: narrowed(item, expected[key]) for key, item in found.items() if key in expected}
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return list(map(narrowed, found, expected))
    return found
