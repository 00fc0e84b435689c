def fill(vault, it):
    vault.store(f"The {it.mark} shop opens at nine.", project=f"shop-{it.mark}", namespace=it.namespace)


CALLS = {"projects.are_personal": lambda it: [{"texts": ["The user is allergic to peanuts."]}]}
