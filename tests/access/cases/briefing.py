def fill(vault, it):
    vault.store(f"We decided to ship {it.mark} on Mondays.", project=it.mark, namespace=it.namespace)


CALLS = {"briefing.profile": lambda it: [{}, {"project": it.mark}]}
