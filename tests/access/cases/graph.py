def fill(vault, it):
    vault.store(f"Marek Novak owns the billing service, says {it.mark}.", namespace=it.namespace)
    vault.graph.rename("billing service", "Billing", namespace=it.namespace)
    vault.graph.link("Dana", "works on", "billing", namespace=it.namespace)
    it.relation = vault.graph.link("Dana", "owns", it.mark, memory=it.memory, namespace=it.namespace).id


CALLS = {
    "graph.about": lambda it: [{"name": "Marek Novak"}, {"name": it.mark}],
    "graph.merge": lambda it: [{"name": "Marek Novak", "into": it.mark}],
    "graph.rename": lambda it: [{"name": "Marek Novak", "new": "M. Novak"}],
    "graph.split": lambda it: [{"name": "Marek Novak"}],
    "graph.dismiss": lambda it: [{"name": "Marek Novak"}],
    "graph.entities": lambda it: [{}, {"containing": it.mark}],
    "graph.neighbourhood": lambda it: [{}, {"entity": "Dana"}, {"entity": it.mark}],
    "graph.tags": lambda it: [{}, {"tag": it.mark}],
    "graph.link": lambda it: [
        {"subject": "dana", "predicate": "owns", "object": it.mark, "valid_to": "2040-01-01"},
        {"subject": "Lee", "predicate": "runs", "object": "search", "memory": it.memory},
    ],
    "graph.relations": lambda it: [{}, {"entity": it.mark}, {"memory": it.memory}],
    "graph.unlink": lambda it: [{"id": it.relation}, {"id": it.relation, "shred": True}],
}
