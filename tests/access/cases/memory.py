def fill(vault, it):
    def store(text, **fields):
        labels = {"tags": ["ops", it.mark], "project": it.mark, "source": it.mark}
        return vault.store(text, namespace=it.namespace, **labels, **fields).memory.id

    store("Staging uses port 7100.")
    store(f"Prefers {it.mark} over spaces.", kind="opinion")
    it.older = store(f"The {it.mark} office is in Graz.")
    it.newer = store(f"We moved the {it.mark} office to Linz.")
    it.question = next(each.id for each in vault.review.list() if each.older and each.older.id == it.older)
    replaced = store(f"The {it.mark} server is in Oslo.", supersedes=[])
    it.memory = store(f"The {it.mark} server is in Bergen.", supersedes=[replaced], expires="2d")
    it.binned = vault.forget(store(f"The {it.mark} build takes nine minutes.")).id


CALLS = {
    "review.answer": lambda it: [{"id": it.question, "yes": False}, {"id": it.question, "yes": True}],
    "review.list": lambda it: [{}, {"limit": 1}],
    "memory.replace": lambda it: [{"old_id": it.older, "new_id": it.newer}],
    "memory.edit": lambda it: [{"id": it.memory, "text": "The server is in Bodø.", "tags": ["moved"]}],
    "memory.forget": lambda it: [{"id": it.memory}, {"id": it.binned, "shred": True}],
    "memory.forget_many": lambda it: [{"tags": [it.mark], "dry_run": True}, {"tags": ["ops"], "shred": True}],
    "memory.would_forget": lambda it: [{"tags": [it.mark]}, {"tags": ["ops"], "shred": True}],
    "memory.undo_forget": lambda it: [{"id": it.binned}],
    "memory.get": lambda it: [{"id": it.memory}, {"id": it.memory[:6]}],
    "memory.history": lambda it: [{"id": it.memory}],
    "memory.list": lambda it: [{}, {"tags": [it.mark], "limit": 1}, {"state": "bin"}, {"order": "expiring"}],
    "memory.recent": lambda it: [{}],
    "memory.restore": lambda it: [{"id": it.binned}],
    "memory.search": lambda it: [
        {"query": f"where is the {it.mark} server", "min_relevance": 0, "history": True},
        {"query": "7100"},
        {"query": "where was the office before?"},
        {"query": "where is the office", "as_of": "2100-01-01"},
        {"query": "which port does staging use", "thorough": True},
        {"query": "", "tags": [it.mark]},
    ],
    "memory.stats": lambda it: [{}],
    "memory.status": lambda it: [{}],
    "memory.store": lambda it: [
        {"text": f"The {it.mark} server is in Bergen."},
        {"text": "Staging uses port 7200."},
        {"text": f"Prefers spaces over {it.mark}.", "kind": "opinion"},
        {"text": "The server is in Bodø.", "supersedes": [it.memory]},
        {"text": "The report is done.", "depends_on": [it.artifact]},
    ],
    "memory.store_many": lambda it: [
        {"items": ["Staging uses port 7200.", {"text": "Staging uses port 7100.", "namespace": it.namespace}]}
    ],
}
