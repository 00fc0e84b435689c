def fill(vault, it):
    vault.store(f"We decided to ship {it.mark} on Mondays.", project=it.mark, namespace=it.namespace)
    vault.settings["capture_conversations"] = True
    vault.briefing.learn("We've decided to drop Redis.", namespace=it.namespace)


CALLS = {
    "briefing.profile": lambda it: [{}, {"project": it.mark}],
    "briefing.brief": lambda it: [{}, {"project": it.mark}],
    "briefing.recall": lambda it: [{"prompt": f"When do we ship {it.mark}?", "project": it.mark}],
    "briefing.learn": lambda it: [{"prompt": "Never use npm. Remember that."}],
    "briefing.told": lambda it: [{}, {"memory": it.memory}],
}
