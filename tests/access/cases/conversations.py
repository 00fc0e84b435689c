def fill(vault, it):
    turns = [
        {"speaker": "Dana", "text": f"Who owns {it.mark}?", "id": "1", "at": "2024-05-01"},
        {"speaker": it.mark, "text": "The billing team does.", "id": "2", "at": "2024-05-01"},
    ]
    for conversation in ("same-id", it.mark):
        vault.conversations.add(conversation, turns, title=it.mark, namespace=it.namespace)


CALLS = {
    "conversations.add": lambda it: [
        {"conversation_id": conversation, "turns": [{"speaker": "Dana", "text": "Thanks.", "id": "2"}]}
        for conversation in ("same-id", it.mark)
    ],
    "conversations.forget": lambda it: [{"conversation_id": it.mark}],
    "conversations.list": lambda it: [{}],
    "conversations.read": lambda it: [{"conversation_id": "same-id"}, {"conversation_id": it.mark}],
    "conversations.search": lambda it: [
        {"query": f"Who owns {it.mark}?", "min_relevance": 0},
        {"query": "billing", "conversation": it.mark},
    ],
}
