def fill(vault, it):
    handoffs = vault.handoffs
    it.finished = handoffs.open(f"Find {it.mark}", namespace=it.namespace).id
    handoffs.close(it.finished, evidence=[it.memory])
    it.claimed = handoffs.claim(handoffs.open(f"Wash {it.mark}", namespace=it.namespace).id).id
    it.handoff = handoffs.open(
        f"Feed {it.mark}", due="2020-01-01", after=[it.finished], namespace=it.namespace
    ).id


CALLS = {
    "handoffs.audit": lambda it: [{}],
    "handoffs.cancel": lambda it: [{"id": it.handoff}],
    "handoffs.claim": lambda it: [{"id": it.handoff}],
    "handoffs.close": lambda it: [{"id": it.handoff, "evidence": [it.memory]}],
    "handoffs.edit": lambda it: [{"id": it.handoff, "title": "Renamed", "after": [it.finished]}],
    "handoffs.get": lambda it: [{"id": it.handoff}],
    "handoffs.list": lambda it: [{}],
    "handoffs.open": lambda it: [{"title": "Tidy up"}, {"title": "Tidy up", "after": [it.handoff]}],
    "handoffs.release": lambda it: [{"id": it.claimed}],
    "handoffs.reopen": lambda it: [{"id": it.finished}],
}
