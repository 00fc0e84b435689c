"""Adding up the counts."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import fields

from compartment.artifacts.versions import quota_bytes, used_bytes
from compartment.core.meter import meter_of
from compartment.core.session import Session
from compartment.dependencies.fingerprints import live_artifacts
from compartment.records import DateLike
from compartment.text.dates import parse_day
from compartment.text.periods import parse_since
from compartment.usage.records import Usage, UsageRow

_AMOUNTS = [field.name for field in fields(UsageRow)][2:]


def report(session: Session, since: DateLike | None) -> Usage:
    first = "" if since is None else parse_day(parse_since(since, session.now()), session.now()).isoformat()
    sums: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    total: Counter[str] = Counter()
    for (day, agent, tool), amounts in meter_of(session.engine).totals(session).items():
        if day >= first:
            # Only the MCP server counts its calls, and every lookup is one.
            amounts["calls"] = max(amounts["calls"], sum(amounts[it] for it in ("fresh", "stale", "missing")))
            sums[agent, tool].update(amounts)
            total.update(amounts)
    rows = [_row(agent, tool, sums[agent, tool]) for agent, tool in sorted(sums)]
    with session.read() as snapshot:
        count = len(live_artifacts(snapshot, "1", []))
        return Usage(
            rows, _row("all", "all", total), count, used_bytes(snapshot, None), quota_bytes(snapshot)
        )


def _row(agent: str, tool: str, amounts: Counter[str]) -> UsageRow:
    return UsageRow(agent, tool, **{name: amounts[name] for name in _AMOUNTS if name in amounts})
