def fill(vault, it):
    guard = vault.guard
    it.anchor = guard.add(f"Never feed the {it.mark} after midnight.", namespace=it.namespace).id
    guard.add(f"Never wash the {it.mark}.", pattern="wash", action="deny", namespace=it.namespace)
    guard.add(f"Feed the {it.mark} at noon.", kind="follow", namespace=it.namespace)
    guard.add_starter(namespace=it.namespace)
    it.verdict = guard.check(f"Feed the {it.mark} at midnight", namespace=it.namespace).id
    guard.feedback(guard.check("Feed it after midnight", namespace=it.namespace).id, "confirmed")


CALLS = {
    "guard.add": lambda it: [{"text": "Never shout."}, {"text": f"Never feed the {it.mark} after midnight."}],
    "guard.add_starter": lambda it: [{"project": "zoo"}],
    "guard.check": lambda it: [{"text": f"Feed the {it.mark} after midnight"}, {"text": "wash it"}],
    "guard.feedback": lambda it: [{"id": it.verdict, "feedback": "dismissed"}],
    "guard.history": lambda it: [{}, {"limit": 1}],
    "guard.list": lambda it: [{}, {"blocking": True}],
    "guard.remove": lambda it: [{"id": it.anchor}],
    "guard.remove_starter": lambda it: [{}],
}
