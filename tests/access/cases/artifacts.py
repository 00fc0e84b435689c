def fill(vault, it):
    put = vault.artifacts.put
    common = put("common text", name="log", summary="Service log", namespace=it.namespace)
    it.artifact = put(it.mark, name="report", depends_on=[common.ref], namespace=it.namespace).ref


CALLS = {
    "artifacts.content": lambda it: [{"ref": it.artifact}],
    "artifacts.forget": lambda it: [{"ref": it.artifact}],
    "artifacts.get": lambda it: [{"ref": it.artifact}],
    "artifacts.list": lambda it: [{}, {"limit": 1}],
    "artifacts.lookup": lambda it: [{"name": "report"}, {"name": "report", "depends_on": [it.artifact]}],
    "artifacts.put": lambda it: [
        {"source": it.mark.encode(), "name": "report"},
        {"source": b"derived", "depends_on": [it.artifact]},
    ],
    "artifacts.read": lambda it: [{"ref": it.artifact}],
    "artifacts.search": lambda it: [{"query": "service log"}],
    "usage.add_usage": lambda it: [{"tool": "model", "input_tokens": 1}],
}
