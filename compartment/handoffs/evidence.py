"""Recording what a closure rests on, and checking later that it still stands."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from typing import Any

from compartment.core.session import Session
from compartment.dependencies.fingerprints import Inspector, find_artifact, permitted, require_within
from compartment.dependencies.names import decode, encode, identity
from compartment.dependencies.records import Dependency, File, Fingerprint
from compartment.errors import NotFound
from compartment.handoffs import references
from compartment.handoffs.records import Commit, Problem
from compartment.memory.table import find_memory
from compartment.storage.connection import Row


def record_evidence(
    session: Session, given: Sequence[Dependency | Commit | str], *, strict: bool = True
) -> dict[str, Any]:
    """Return the `evidence` and `citations` columns. Unless `strict`, the missing is left to the audit."""
    fingerprints = Inspector(session).take(
        [item for item in given if isinstance(item, Dependency)], strict=strict
    )
    citations = []
    for item in given:
        try:
            if isinstance(item, Commit):
                citations.append(_cite_commit(session, item))
            elif isinstance(item, str):
                citations.append(_cite_memory(session, item))
        except NotFound:
            if strict:
                raise
            citations.append({"commit": item.hash} if isinstance(item, Commit) else {"memory": str(item)})
    return {"evidence": encode(fingerprints), "citations": json.dumps(citations)}


def evidence_names(row: Row) -> tuple[str, ...]:
    names = [identity(fingerprint)[1] for fingerprint in decode(row["evidence"])]
    for citation in json.loads(row["citations"]):
        kind = "commit" if "commit" in citation else "memory"
        names.append(f"{kind} {citation[kind][:12]}")
    return tuple(names)


def faults_of(session: Session, inspector: Inspector, row: Row) -> Iterator[tuple[Problem, str]]:
    fingerprints, citations = decode(row["evidence"]), json.loads(row["citations"])
    if not citations and all(it.kind == "value" for it in fingerprints):
        yield "evidence_missing", "it was closed with no evidence"
    for then in fingerprints:
        if reasons := inspector.changes([then]):
            gone = inspector.again(then).digest is None
            yield "evidence_missing" if gone else "evidence_changed", reasons[0]
        elif _is_empty(session, then):
            yield "evidence_empty", f"{identity(then)[1]} is empty"
    for citation in citations:
        yield from _commit_faults(citation) if "commit" in citation else _memory_faults(session, citation)


def _cite_commit(session: Session, commit: Commit) -> dict[str, str]:
    repository = os.fspath(commit.repository or ".")
    (allowed,) = permitted(session, [File(repository)])
    assert isinstance(allowed, File)
    require_within(repository, allowed.within)
    if not (hash := references.full_hash(commit)):
        raise NotFound(
            f"There is no commit {commit.hash[:64]!r} in {repository}.", "Check the hash and the folder."
        )
    return {"commit": hash, "repository": repository}


def _cite_memory(session: Session, id: str) -> dict[str, str]:
    with session.read() as snapshot:
        try:
            memory = find_memory(snapshot, id)
        except NotFound:
            raise NotFound(f"{id[:64]!r} names no file, commit or memory.", "Check the evidence.") from None
    # The stamp of its wording shows an edit, and unlike a hash of the text tells nothing after a shred.
    return {"memory": memory["id"], "wording": memory["wording"]}


def _commit_faults(citation: dict[str, str]) -> Iterator[tuple[Problem, str]]:
    commit = Commit(citation["commit"], citation.get("repository"))
    if commit.repository is None or not references.is_reachable(commit):
        yield "evidence_missing", f"commit {commit.hash[:12]} is on no branch"
    elif references.is_empty(commit):
        yield "evidence_empty", f"commit {commit.hash[:12]} changes nothing"


def _memory_faults(session: Session, citation: dict[str, str]) -> Iterator[tuple[Problem, str]]:
    short = citation["memory"][:8]
    try:
        with session.read() as snapshot:
            memory = find_memory(snapshot, citation["memory"])
    except NotFound:
        yield "evidence_missing", f"memory {short} is gone"
        return
    if memory["superseded_by"] or memory["wording"] != citation.get("wording"):
        yield "evidence_changed", f"memory {short} was {'replaced' if memory['superseded_by'] else 'edited'}"


def _is_empty(session: Session, fingerprint: Fingerprint) -> bool:
    match fingerprint.kind:
        case "file":
            return _has_no_bytes(fingerprint.target)
        case "glob":
            return all(_has_no_bytes(os.path.join(fingerprint.folder, name)) for name in fingerprint.members)
        case "ref":
            with session.read() as snapshot:
                return not find_artifact(snapshot, fingerprint.target)["size"]
        case "value":
            return False


def _has_no_bytes(path: str) -> bool:
    try:
        return not os.path.getsize(path)
    except OSError:
        return False
